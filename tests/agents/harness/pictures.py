"""A picture for prompts to carry, as a file and on a slow clipboard."""

import os
import struct
import zlib
from pathlib import Path

from .sandbox import HOME, PROJECT, write

SIDE = 32
PICTURE = PROJECT / "shot.png"
CLIPBOARD_DELAY = HOME / "clipboard-delay"


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def draw() -> Path:
    """Writes a black square into the project, as a PNG."""
    header = struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0)
    rows = bytes((1 + 3 * SIDE) * SIDE)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    PICTURE.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    return PICTURE


def put_on_clipboard() -> None:
    """Stands in for xclip. Call it before the agent starts, which must see a display."""
    os.environ["DISPLAY"] = ":99"
    slow_down_clipboard(0)
    script = f"""#!/bin/sh
case "$*" in
  *TARGETS*) echo image/png ;;
  *image/png*) sleep "$(cat {CLIPBOARD_DELAY})"; cat {draw()} ;;
  *) exit 1 ;;
esac
"""
    write(".local/bin/xclip", script)


def slow_down_clipboard(seconds: float) -> None:
    CLIPBOARD_DELAY.write_text(f"{seconds:.3f}")
