"""What ten times the output, history and panes cost cuebar, and a key in a long palette."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing

from .basics import add_long_panes, settled, text_file
from .session import END, LEADER, Session


def scale(cuebar: str, runs: int) -> None:
    def printing(copies: int, history: int) -> tuple[float, float]:
        with closing(Session(cuebar, history)) as session:
            terminal = settled(session, text_file(session, copies))
            return terminal.timed("\r", END), session.mebibytes()

    def opening(panes: int) -> tuple[float, float]:
        with closing(Session(cuebar)) as session:
            settled(session)
            return session.add_panes(panes, "exec cat"), session.mebibytes()

    def reloading(panes: int) -> tuple[float, float]:
        with closing(Session(cuebar)) as session:
            settled(session)
            add_long_panes(session, panes - 1)
            began = time.perf_counter()
            session.run(cuebar, "reload")
            return time.perf_counter() - began, session.mebibytes()

    cases: dict[str, Callable[[int], tuple[float, float]]] = {
        "30 and 300 MB of output": lambda factor: printing(29 * factor, 10_000),
        "10,000 and 100,000 lines of history": lambda factor: printing(factor, 10_000 * factor),
        "5 and 50 more panes": lambda factor: opening(5 * factor),
        "A reload with 10 and 100 panes of 10,000 lines": lambda factor: reloading(10 * factor),
    }
    for name, case in cases.items():
        rounds = [[*case(1), *case(10)] for _ in range(runs)]
        figures = map(statistics.median, zip(*rounds, strict=True))
        print("{}: {:.3f} s {:.1f} MiB, then {:.3f} s {:.1f} MiB".format(name, *figures))


def palette(cuebar: str) -> None:
    with closing(Session(cuebar)) as session:
        terminal = settled(session)
        entry = '[[commands]]\nname = "check-{0}"\ntext = "Check module {0} for faults"\n'
        config = "".join(entry.format(number) for number in range(2000))
        (session.home / "config.toml").write_text(config)
        terminal.drain(1)
        terminal.timed(f"{LEADER} check", "check-1")
        times = []
        for key in "1\x7f" * 50:
            terminal.drain(0.05)
            times.append(terminal.timed(key, "\x1b[?2026l") * 1000)
    print(
        f"A key in the palette: median {statistics.median(times):.1f} ms, most {max(times):.1f} ms"
    )
