"""A program in a PTY, as a person has it: a screen, a keyboard and a mouse."""

import os
import re
import select
import subprocess
import termios
import threading
import time
from contextlib import suppress
from typing import ClassVar

from .screen import Screen
from .waiting import until

ENTER, ESC, BACKSPACE, CTRL_C = "\r", "\x1b", "\x7f", "\x03"
CTRL_E, CTRL_S, CTRL_U, CTRL_V, SHIFT_TAB = "\x05", "\x13", "\x15", "\x16", "\x1b[Z"
# Claude Code takes a bare line feed for a new line, whatever is bound.
CTRL_J = "\x1b[106;5u"
UP, DOWN, RIGHT, LEFT, END = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[F"
SIZE = 140, 42
# Codex takes keys that come faster than a person's for a paste.
KEY_GAP = 0.025


class Terminal:
    opened: ClassVar[list["Terminal"]] = []

    def __init__(self, command: list[str]) -> None:
        self.fd, inner = os.openpty()
        self.lock = threading.Lock()
        self.screen = Screen(*SIZE, self.write)
        self.resize(*SIZE)
        # A background job inherits an ignored SIGINT, which would disable Aider's Ctrl+C.
        command = ["setsid", "--ctty", "env", "--default-signal", *command]
        self.process = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)
        self.open = True
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()
        self.opened.append(self)

    def read(self) -> None:
        with suppress(OSError):  # The program has ended.
            while self.open:
                if select.select([self.fd], [], [], 0.1)[0]:
                    data = os.read(self.fd, 65536)
                    with self.lock:
                        self.screen.feed(data)

    def close(self) -> None:
        """Hangs up, as closing the window does."""
        self.opened.remove(self)
        self.open = False
        self.reader.join()
        os.close(self.fd)
        until("the program to end with its terminal", lambda: self.process.poll() is not None)

    def resize(self, cols: int, rows: int) -> None:
        with self.lock:
            self.screen.grid.resize(rows, cols)
            termios.tcsetwinsize(self.fd, (rows, cols))

    def write(self, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        while data:
            data = data[os.write(self.fd, data) :]

    def type(self, text: str) -> None:
        for character in text:
            self.write(character)
            time.sleep(KEY_GAP)

    def paste(self, text: str) -> None:
        self.write(f"\x1b[200~{text}\x1b[201~")

    def text(self) -> str:
        with self.lock:
            return self.screen.text()

    def shows(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.text(), re.M)

    def see(self, pattern: str) -> re.Match[str]:
        return until(f"{pattern!r} on the person's screen", lambda: self.shows(pattern))

    def click(self, pattern: str) -> None:
        """Clicks where the pattern's first group starts on screen, or else the pattern itself."""
        found = self.see(pattern)
        *above, left = found.string[: found.start(1 if found.re.groups else 0)].split("\n")
        place = f"0;{len(left) + 1};{len(above) + 1}"
        self.write(f"\x1b[<{place}M\x1b[<{place}m")
