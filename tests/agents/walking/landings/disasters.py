"""The server, and what can befall it while it works."""

import os
import random
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness import processes
from harness.pane import cuebar, panes
from harness.sandbox import HOME
from harness.waiting import until

from .repository import DISK

STATE_DISK = HOME / "cuebar"
BLOCK = 4096


def has_ended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


class Machine:
    """Mounts a small disk for the repositories, and one for cuebar's state."""

    def __init__(self) -> None:
        for disk in DISK, STATE_DISK:
            disk.mkdir()
            mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "small", disk]
            subprocess.run(mount, check=True)
        self.server = self.starts = 0

    def start(self) -> None:
        self.starts += 1
        name = f"desk-{self.starts}"
        cuebar("run", "--detach", "--name", name, "--cwd", str(HOME), "sleep", "9999")
        self.server = processes.parent(panes()[name]["pid"])

    def await_end(self) -> None:
        until("the server to end", lambda: has_ended(self.server))
        self.server = 0

    def make_room(self) -> None:
        for disk in DISK, STATE_DISK:
            (disk / "filler").unlink(missing_ok=True)

    def shut_down(self) -> None:
        cuebar("shutdown")
        self.await_end()


def kill_server(machine: Machine, _: random.Random) -> None:
    os.kill(machine.server, signal.SIGKILL)
    machine.await_end()


def kill_all(machine: Machine, _: random.Random) -> None:
    """All are stopped first, so that none starts a child that is missed."""
    stopped: set[int] = set()
    while fresh := set(processes.tree(machine.server)) - stopped:
        processes.signal_all(list(fresh), signal.SIGSTOP)
        stopped |= fresh
    processes.signal_all(list(stopped), signal.SIGKILL)
    machine.await_end()


def shut_down(machine: Machine, _: random.Random) -> None:
    machine.shut_down()


def fill(disk: Path, free_blocks: int) -> None:
    with open(disk / "filler", "wb", buffering=0) as filler:
        with suppress(OSError):
            os.posix_fallocate(filler.fileno(), 0, (os.statvfs(disk).f_bavail - 64) * BLOCK)
            filler.seek(0, os.SEEK_END)
        with suppress(OSError):
            while True:
                filler.write(bytes(BLOCK))
        filler.truncate(max(0, filler.tell() - free_blocks * BLOCK))


def fill_disk(_: Machine, rng: random.Random) -> None:
    fill(DISK, rng.choice([0, 0, 1, 2, 4, 8, 16]))


def nearly_fill_disk(_: Machine, rng: random.Random) -> None:
    """This comes before the commands, so that any one of their writes may be the first to fail."""
    fill(DISK, rng.randrange(rng.choice([24, 24, 120])))


def fill_both_disks(machine: Machine, rng: random.Random) -> None:
    fill_disk(machine, rng)
    fill(STATE_DISK, 0)


Disaster = Callable[[Machine, random.Random], None]
DISASTERS: list[Disaster] = [kill_server, kill_all, kill_all, shut_down, fill_disk, fill_both_disks]
