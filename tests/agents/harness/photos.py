"""Saves cuebar's window as pictures, for a person to look at. Needs what screenshots/make does."""

import sys
import time
from pathlib import Path

from . import screen
from .sandbox import OFFLINE
from .terminal import Terminal

SIZES = (150, 40), (80, 24), (45, 30)


def save_at_each_size(stem: Path, keys: str, pattern: str) -> None:
    """Opens a dark and a light window, presses the keys in each, and waits for the pattern."""
    sys.path.append(str(OFFLINE.parents[2] / "screenshots"))
    import render

    render.keep_dimness()
    stem.parent.mkdir(parents=True, exist_ok=True)
    usual = dict(screen.REPLIES)
    for shade, colours in ("dark", render.DARK), ("light", render.LIGHT):
        for code, colour in (10, colours.text), (11, colours.background):
            rgb = "/".join(colour[at : at + 2] * 2 for at in (0, 2, 4))
            screen.REPLIES[b"\x1b]%d;?" % code] = f"\x1b]{code};rgb:{rgb}\x1b\\".encode()
        window = Terminal(["cuebar"])
        window.see("AGENTS")
        window.type(keys)
        window.see(pattern)
        for cols, rows in SIZES:
            window.resize(cols, rows)
            time.sleep(1.5)
            with window.lock:
                picture = render.picture(window.screen.grid, colours)
            picture.save(f"{stem}-{cols}x{rows}-{shade}.png")
        window.close()
    screen.REPLIES.update(usual)
