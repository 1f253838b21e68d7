"""The longest wait for a key's echo in a quiet pane, while cuebar has slow work for another."""

import itertools
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from .basics import add_long_panes, settled, text_file
from .session import COLS, END, LEADER, Session, Terminal, echoing

# Seconds after which a key is given up on, and counted as having taken that long.
PATIENCE = 5
HISTORY_LINES = 250_000
AGENT = ("--profile", "claude")

# A stall sets its scene, unmeasured, and returns what provokes it.
Provoke = Callable[[], None]
Stall = Callable[[Session], Provoke]


def longest_wait(session: Session, stall: Stall) -> float:
    (session.home / "config.toml").write_text(
        f"history_lines = {HISTORY_LINES}\n"
        '[[commands]]\nname = "push"\ntext = "Push {{branch}}"\n'
    )
    (session.home / "bin").mkdir()
    session.env["PATH"] = f"{session.home}/bin:{session.env['PATH']}"
    quiet = settled(session)
    provoke = stall(session)
    quiet.drain(0.5)
    # Each key is another character, so that a redrawn row is not taken for an echo.
    keys = map(chr, itertools.cycle(range(0x4E00, 0x9FFF)))
    with ThreadPoolExecutor() as pool:
        provoking, longest = pool.submit(provoke), 0.0
        while not provoking.done() and longest < PATIENCE:
            key = next(keys)
            try:
                longest = max(longest, quiet.timed(key, key, PATIENCE))
            except TimeoutError:
                longest = PATIENCE
            quiet.drain(0.005)
        provoking.result()
    return longest * 1000


def cuebar(session: Session, *arguments: str, text: bytes = b"", timeout: float = 20) -> None:
    """Runs a command for what it costs the server. One that fails is noted beside the figure."""
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            [session.peer, *arguments],
            env=session.env,
            cwd=session.home,
            input=text,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=timeout,
        )
        if done.returncode:
            print(f"`{arguments[0]}` failed: {done.stderr.decode().strip()}", file=sys.stderr)
    # The server may go on with the work after it has answered.
    time.sleep(0.5)


def press(terminal: Terminal, keys: list[str]) -> None:
    for key in keys:
        terminal.type(key)
        terminal.drain(0.15)
    terminal.drain(1.5)


def project(session: Session) -> Path:
    folder = session.home / "project"
    author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    session.run("git", "init", "-q", "-b", "main", str(folder))
    session.run("git", "-C", str(folder), *author, "commit", "-q", "--allow-empty", "-m", "Start")
    return folder


def long_history(session: Session) -> Terminal:
    text = text_file(session, HISTORY_LINES // 10_000)
    terminal = session.attach(echoing(text), "--name", "long")
    terminal.timed("\r", END)
    return terminal


def floods(session: Session) -> Provoke:
    signal = session.home / "go"
    session.add_panes(20, f"until [ -e {signal} ]; do sleep 0.2; done; exec yes")

    def provoke() -> None:
        signal.touch()
        time.sleep(3)

    return provoke


def prompts(session: Session) -> Provoke:
    folder = project(session)
    entry = '[[prompts]]\nname = "Prompt {0}"\ntext = "Check module {0} for faults"\n'
    (folder / ".cuebar.toml").write_text("".join(map(entry.format, range(3000))))
    keys = ["\x01", "\x05", "\x02", LEADER, "p"]
    return lambda: press(session.attach(echoing(), *AGENT, cwd=folder), keys)


def links(session: Session) -> Provoke:
    folder = project(session)
    commands = folder / ".claude/commands"
    commands.mkdir(parents=True)
    (commands / "check.md").write_text("Check for faults\n")
    for number in range(40):
        (commands / f"link{number}").symlink_to(".")
    return lambda: press(session.attach(echoing(), *AGENT, cwd=folder), [LEADER, "/"])


def search(session: Session) -> Provoke:
    return partial(press, long_history(session), [LEADER, "f", *"zebra"])


def resize(session: Session) -> Provoke:
    terminal = long_history(session)

    def provoke() -> None:
        for cols in [70, COLS, 90]:
            terminal.resize(cols)
            terminal.drain(1)

    return provoke


def read(session: Session) -> Provoke:
    long_history(session)
    return partial(cuebar, session, "read", "long", "--history")


def git(session: Session, seconds: int, arguments: list[str]) -> Provoke:
    """Runs a command while each call of git takes so many seconds."""
    folder, signal = project(session), session.home / "go"
    script = f'[ -e {signal} ] && sleep {seconds}; exec {shutil.which("git")} "$@"'
    Path(session.program(script)).rename(session.home / "bin/git")
    session.add_panes(1, echoing(), *AGENT, "--name", "agent", "--cwd", str(folder))

    def provoke() -> None:
        signal.touch()
        cuebar(session, *arguments, timeout=PATIENCE + 2)

    return provoke


def send(session: Session) -> Provoke:
    session.add_panes(20, echoing(), *AGENT)

    def provoke() -> None:
        cuebar(session, "send", "--all", "--no-wait", "-", text=b"word " * 200_000)
        cuebar(session, "list", "--json")

    return provoke


def reload(session: Session, panes: int) -> Provoke:
    add_long_panes(session, panes)
    return partial(cuebar, session, "reload")


WORKTREE = ["run", "--detach", "--cwd", "project", "--worktree", "task", "--", "cat"]
BRANCH = ["do", "--no-wait", "agent", "push"]
STALLS: dict[str, Stall] = {
    "floods": floods,
    "prompts": prompts,
    "links": links,
    "search": search,
    "resize": resize,
    "read": read,
    "worktree-slow": partial(git, seconds=1, arguments=WORKTREE),
    "worktree-hung": partial(git, seconds=60, arguments=WORKTREE),
    "branch-slow": partial(git, seconds=1, arguments=BRANCH),
    "branch-hung": partial(git, seconds=60, arguments=BRANCH),
    "send": send,
    "reload10": partial(reload, panes=10),
    "reload100": partial(reload, panes=99),
}
