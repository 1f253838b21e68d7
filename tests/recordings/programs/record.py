#!/usr/bin/env python3
"""Records vim, less and htop into this folder. Linux, as root.

They run in namespaces of their own, so that no name, path or process of the machine shows.
"""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
COLS, ROWS = 100, 30
SAMPLE = "".join(
    f"fn step_{n}(name: &str) -> u32 {{\n\t// 漢字 cafe\u0301 {'and so on ' * (n % 14)}\n"
    f'\tprintln!("{{name}}"); {n}\n}}\n'
    for n in range(60)
)
VIM = [
    "vim",
    "-N",
    "-u",
    "NONE",
    "-i",
    "NONE",
    "-n",
    "-c",
    "syntax on | set number cursorline",
    "sample.rs",
]
VIM_KEYS = [
    *[
        "\x06",
        "\x05\x05\x05",
        "\x19\x19",
        "/step_4\r",
        "5dd",
        "Onew 行 line",
        "\x1b",
        ":vsplit\r",
        "\x04",
    ],
    *[
        ":colorscheme blue\r",
        "\x05\x05",
        ":split\r",
        "Vjjj",
        "x",
        ":set termguicolors\r",
        "G",
        ":qa!\r",
    ],
]
HTOP_KEYS = ["\x1bOB", "t", "\x1bOQ", "\x1bOB", "\x1b[21~", "h", " ", "/sl", "\r", "q"]
LESS_KEYS = [" ", "jjj", "kk", "/step_3\r", "n", "G", "b", "-S\r", "\x1bOC", "g", "q"]
SESSIONS = {
    "vim": ("C.UTF-8", VIM, VIM_KEYS),
    "less": ("C.UTF-8", ["less", "sample.rs"], LESS_KEYS),
    "less-inline": ("C.UTF-8", ["less", "-X", "sample.rs"], LESS_KEYS),
    "htop": ("C.UTF-8", ["htop"], HTOP_KEYS),
    "htop-ascii": ("C", ["htop"], HTOP_KEYS),
}


def drain(terminal: int) -> bytes:
    output, end = b"", time.monotonic() + 0.5
    while select.select([terminal], [], [], max(0, end - time.monotonic()))[0]:
        output += os.read(terminal, 1 << 16)
    return output


def record(name: str) -> list[int]:
    """Writes NAME.raw, and returns its length after each key."""
    language, command, keys = SESSIONS[name]
    terminal, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLS, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        Path(home, "sample.rs").write_text(SAMPLE)
        env = {"PATH": "/usr/bin:/bin", "HOME": home, "TERM": "xterm-256color", "LANG": language}
        isolated = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", *command]
        child = subprocess.Popen(
            ["setsid", "-c", *isolated], cwd=home, env=env, stdin=inner, stdout=inner, stderr=inner
        )
        output, offsets = drain(terminal) + drain(terminal), []
        for key in keys:
            offsets.append(len(output))
            os.write(terminal, key.encode())
            output += drain(terminal)
        try:
            child.wait(5)
        except subprocess.TimeoutExpired:
            child.kill()
            sys.exit(f"{name} did not quit")
    (HERE / f"{name}.raw").write_bytes(output)
    return sorted({*offsets, len(output)})


if __name__ == "__main__":
    rows = [
        f"{name}-{step}\t{name}.raw\t{offset}\t{COLS}\t{ROWS}\n"
        for name in SESSIONS
        for step, offset in enumerate(record(name))
    ]
    (HERE / "screens.tsv").write_text("name\trecording\toffset\tcols\trows\n" + "".join(rows))
