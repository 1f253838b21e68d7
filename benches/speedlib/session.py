"""A multiplexer in a home of its own, and the terminals that are attached to it."""

import fcntl
import os
import pty
import select
import shlex
import shutil
import signal
import struct
import subprocess
import tempfile
import termios
import time
from contextlib import suppress
from pathlib import Path

READY, END, KEY = "§§§§", "¶¶¶¶", "é"
LEADER = "\x1c"
COLS, ROWS = 200, 50
# util-linux's `script` only copies bytes between two terminals, so no multiplexer can be faster.
SCRIPT = ["script", "-qO", "/dev/null", "-c"]


def echoing(text: Path | None = None) -> str:
    """A script that prints `text` at the first Enter, and then echoes."""
    printing = f"read -r _; cat {shlex.quote(str(text))}; printf {END}; " if text else ""
    return f"stty -icanon -echo; printf {READY}; {printing}exec cat"


class Terminal:
    """A command in a terminal that reads as fast as it can."""

    def __init__(self, command: list[str], env: dict[str, str], cwd: Path) -> None:
        self.fd, inner = pty.openpty()
        self.resize(COLS)
        self.began = time.perf_counter()
        self.client = subprocess.Popen(
            ["setsid", "-c", *command], env=env, cwd=cwd, stdin=inner, stdout=inner, stderr=inner
        )
        os.close(inner)

    def resize(self, cols: int) -> None:
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, cols, 0, 0))

    def type(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def read(self, timeout: float) -> bytes:
        if not select.select([self.fd], [], [], timeout)[0]:
            return b""
        data = os.read(self.fd, 1 << 20)
        if b"\x1b[c" in data:
            self.type("\x1b[?62;22c")
        return data

    def until(self, marker: str, timeout: float = 120) -> None:
        seen, deadline = b"", time.monotonic() + timeout
        while marker.encode() not in seen:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"{marker} never reached the screen")
            seen = seen[-16:] + self.read(left)

    def drain(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def timed(self, keys: str, marker: str, timeout: float = 120) -> float:
        began = time.perf_counter()
        self.type(keys)
        self.until(marker, timeout)
        return time.perf_counter() - began

    def echoes(self, count: int) -> list[float]:
        times = []
        for _ in range(count):
            times.append(self.timed(KEY, KEY) * 1000)
            self.drain(0.025)
        return times

    def close(self) -> None:
        self.client.kill()
        self.client.wait()
        os.close(self.fd)


class Session:
    """`peer` is `script`, `tmux` or the path of cuebar. It starts with the first `attach`."""

    def __init__(self, peer: str, history: int = 10_000) -> None:
        self.peer = peer
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.home = home = Path(self.folder.name)
        self.terminals: list[Terminal] = []
        self.scripts = 0
        (home / "conf").write_text(f"set -g history-limit {history}\n")
        (home / "config.toml").write_text(f"history_lines = {history}\n")
        self.tmux = ["tmux", "-S", f"{home}/socket", "-f", f"{home}/conf"]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "CUEBAR_HOME": str(home)}
        self.env |= {"TERM": "xterm-256color", "LANG": "C.UTF-8", "SHELL": "/bin/sh"}

    def program(self, script: str) -> str:
        """A program that runs `script`, and ignores the arguments that a profile gives it."""
        self.scripts += 1
        path = self.home / f"program{self.scripts}"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    def attach(self, script: str, *options: str, cwd: Path | None = None) -> Terminal:
        """Opens a pane in a new terminal, and waits for `READY`. `options` are for cuebar."""
        launchers = {"script": SCRIPT, "tmux": [*self.tmux, "new-session"]}
        launcher = launchers.get(self.peer, [self.peer, "run", *options, "--"])
        terminal = Terminal([*launcher, self.program(script)], self.env, cwd or self.home)
        self.terminals.append(terminal)
        terminal.until(READY)
        return terminal

    def detach(self) -> None:
        while self.terminals:
            self.terminals.pop().close()

    def run(self, *command: str) -> None:
        null = subprocess.DEVNULL
        subprocess.run(command, env=self.env, cwd=self.home, stdin=null, stdout=null, check=True)

    def add_panes(self, count: int, script: str, *options: str) -> float:
        """Opens panes that are not on show, and returns how long that took."""
        launchers = {
            "script": ["setsid", "-f", *SCRIPT],
            "tmux": [*self.tmux, "new-window", "-d"],
        }
        launcher = launchers.get(self.peer, [self.peer, "run", "--detach", *options, "--"])
        program, began = self.program(script), time.perf_counter()
        for _ in range(count):
            self.run(*launcher, program)
            self.terminals[0].read(0)
        return time.perf_counter() - began

    def wait(self, seconds: float) -> None:
        if self.terminals:
            self.terminals[0].drain(seconds)
        else:
            time.sleep(seconds)

    def processes(self) -> list[Path]:
        """All that this session started, known by its home in their environment."""
        tag, found = f"CUEBAR_HOME={self.home}".encode(), []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if tag in (process / "environ").read_bytes().split(b"\0"):
                    found.append(process)
        return found

    def multiplexer(self) -> list[Path]:
        """Its server and clients, without the programs in the panes."""
        binary, found = shutil.which(self.peer), []
        for process in self.processes():
            with suppress(OSError):
                if binary and (process / "exe").samefile(binary):
                    found.append(process)
        return found

    def cpu_percent(self) -> float:
        self.wait(1)
        # Linux's clock of a whole process's CPU time also counts the threads that have ended.
        clocks = [~int(process.name) << 3 | 2 for process in self.multiplexer()]
        before, began = sum(map(time.clock_gettime, clocks)), time.monotonic()
        self.wait(4)
        return (sum(map(time.clock_gettime, clocks)) - before) / (time.monotonic() - began) * 100

    def mebibytes(self, field: str = "Pss") -> float:
        """The sum of a field of /proc/PID/smaps_rollup over the server and its clients."""
        self.wait(0.5)
        rollups = "".join((process / "smaps_rollup").read_text() for process in self.multiplexer())
        shares = (line.split()[1] for line in rollups.splitlines() if line.startswith(f"{field}:"))
        return sum(map(int, shares)) / 1024

    def close(self) -> None:
        for process in self.processes():
            with suppress(ProcessLookupError):
                os.kill(int(process.name), signal.SIGKILL)
        self.detach()
        self.folder.cleanup()
