"""The measures that any terminal multiplexer can be put to."""

import functools
import random
import shutil
import statistics
import time
from pathlib import Path

from .session import END, Session, Terminal, echoing

TMUX_COMMANDS = {"read": ["capture-pane", "-p"], "list": ["list-panes", "-a"]}


@functools.cache
def coloured_lines(count: int) -> bytes:
    chance = random.Random(1)
    words = "let pane queue error match value return struct while draft result 0x1f src/main.rs"
    lines = (
        " ".join(
            f"\x1b[{chance.randint(31, 36)}m{word}\x1b[0m" if chance.random() < 0.25 else word
            for word in chance.choices(words.split(), k=chance.randint(4, 20))
        )
        + "\n"
        for _ in range(count)
    )
    return "".join(lines).encode()


def text_file(session: Session, copies: int) -> Path:
    """Holds 10,000 coloured lines for each copy."""
    path = session.home / "text"
    path.write_bytes(coloured_lines(10_000) * copies)
    return path


def flood_file(session: Session) -> Path:
    return text_file(session, 30_000_000 // len(coloured_lines(10_000)))


def settled(session: Session, text: Path | None = None) -> Terminal:
    terminal = session.attach(echoing(text))
    terminal.drain(0.3)
    return terminal


def add_long_panes(session: Session, count: int) -> None:
    """Opens panes with 10,000 lines each, and lets them come to rest."""
    session.add_panes(count, f"cat {text_file(session, 1)}; exec cat")
    session.wait(2)


def start(session: Session) -> float:
    terminal = session.attach(echoing())
    return (time.perf_counter() - terminal.began) * 1000


def echo(session: Session) -> float:
    return statistics.median(settled(session).echoes(60))


def flood(session: Session) -> float:
    return settled(session, flood_file(session)).timed("\r", END)


def command(session: Session, name: str) -> float:
    settled(session, text_file(session, 1)).timed("\r", END)
    if session.peer == "tmux":
        words = [*session.tmux, *TMUX_COMMANDS[name]]
        words[0] = shutil.which("tmux")
    else:
        words = [session.peer, name, *(["program1"] if name == "read" else [])]
    times = []
    for _ in range(100):
        began = time.perf_counter()
        session.run(*words)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def memory(session: Session, panes: int = 1, field: str = "Pss") -> float:
    settled(session, text_file(session, 1)).timed("\r", END)
    add_long_panes(session, panes - 1)
    return session.mebibytes(field)


def idle(session: Session, panes: int = 1) -> float:
    settled(session)
    session.add_panes(panes - 1, "exec cat")
    return session.cpu_percent()


def busy(session: Session) -> float:
    terminal = settled(session)
    session.add_panes(1, f"while :; do cat {flood_file(session)}; done")
    terminal.drain(0.3)
    return statistics.quantiles(terminal.echoes(300), n=100)[98]
