"""A private display with one real terminal on it, and a scratch home for cuebar."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

PATIENCE = 60
TERMINALS = {
    "kitty": "kitty -o remember_window_size=no -o initial_window_width=100c"
    " -o initial_window_height=30c -o update_check_interval=0",
    "xterm": "xterm -fa Monospace -fs 11 -geometry 100x30 -e",
    "xfce4-terminal": "xfce4-terminal --disable-server --hide-menubar --hide-scrollbar"
    " --geometry 100x30 -x",
}
PACKAGES = {
    "Xvfb": "xvfb",
    "xdotool": "xdotool",
    "xclip": "xclip",
    "setxkbmap": "x11-xkb-utils",
    "import": "imagemagick",
    "kitty": "kitty libgl1-mesa-dri",
    "xterm": "xterm fonts-dejavu-core",
    "xfce4-terminal": "xfce4-terminal",
}


def until(look: Callable[[], object], wanted: object) -> None:
    end = time.monotonic() + PATIENCE
    while (found := look()) != wanted:
        assert time.monotonic() < end, f"wanted {wanted!r}, found {found!r}"
        time.sleep(0.1)


@contextmanager
def display() -> Iterator[str]:
    command = "Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 1100x700x24"
    with subprocess.Popen(
        command.split(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()


class Desk:
    def __init__(self, binary: Path, terminal: str, display: str) -> None:
        self.binary = str(binary)
        self.terminal = terminal
        self.folder = tempfile.TemporaryDirectory(prefix="cuebar-", ignore_cleanup_errors=True)
        self.home = Path(self.folder.name)
        self.process: subprocess.Popen[bytes] | None = None
        self.window = ""
        self.env = {
            "PATH": os.defpath,
            "HOME": str(self.home),
            "CUEBAR_HOME": str(self.home / "cuebar"),
            "CUEBAR_DEMO_LOG": str(self.home / "demo.jsonl"),
            "DISPLAY": display,
            "LANG": "C.UTF-8",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "NO_AT_BRIDGE": "1",
        }

    def __enter__(self) -> Self:
        # The first key from xdotool resets the layout.
        self.key("shift")
        self.run("setxkbmap", "us")
        return self

    def __exit__(self, *_: object) -> None:
        self.cuebar("shutdown")
        if self.process:
            self.process.terminate()
            self.process.wait()
        self.folder.cleanup()

    def run(self, *command: str) -> str:
        done = subprocess.run(
            command, env=self.env, cwd=self.home, capture_output=True, text=True, timeout=60
        )
        return done.stdout

    def cuebar(self, *arguments: str) -> str:
        return self.run(self.binary, *arguments)

    def open(self, *program: str) -> None:
        """Starts the terminal, with cuebar showing a pane named api."""
        attach = shlex.join([self.binary, "run", "--name", "api", "--", *program])
        script = f"{attach} && touch detached; exec cat"
        self.process = subprocess.Popen(
            [*TERMINALS[self.terminal].split(), "sh", "-c", script],
            env=self.env,
            cwd=self.home,
            stderr=subprocess.DEVNULL,
        )
        # cuebar sets the title with its first frame.
        search = ("xdotool", "search", "--onlyvisible", "--name", "cuebar$")
        until(lambda: bool(self.run(*search)), True)
        self.window = self.run(*search).split()[0]
        self.run("xdotool", "windowfocus", "--sync", self.window)

    def open_demo(self) -> None:
        self.open(self.binary, "demo-agent")
        until(lambda: "Ask the demo anything" in self.cuebar("read", "api"), True)

    def key(self, *keys: str) -> None:
        self.run("xdotool", "key", "--delay", "60", *keys)

    def type(self, text: str) -> None:
        self.run("xdotool", "type", text)

    def click(self, column: int, row: int, button: int = 1, times: int = 1) -> None:
        lines = self.run("xdotool", "getwindowgeometry", "--shell", self.window).split()
        size = dict(line.split("=") for line in lines)
        x = int((column + 0.5) * int(size["WIDTH"]) / 100)
        y = int((row + 0.5) * int(size["HEIGHT"]) / 30)
        move = f"mousemove --window {self.window} {x} {y}"
        self.run("xdotool", *f"{move} click --repeat {times} --delay 40 {button}".split())

    def clipboard(self) -> str:
        return self.run("xclip", "-selection", "clipboard", "-out")

    def prompts(self) -> list[str]:
        log = self.home / "demo.jsonl"
        lines = log.read_text().splitlines() if log.exists() else []
        return [entry["prompt"] for entry in map(json.loads, lines) if "prompt" in entry]

    def has_detached(self) -> bool:
        return (self.home / "detached").exists()

    def screenshot(self, file: Path) -> None:
        self.run("import", "-window", "root", str(file.resolve()))
