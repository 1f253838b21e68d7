"""The measures that play the agents' recorded output."""

import csv
import itertools
import json
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from .session import END, READY, Session

RECORDINGS = Path(__file__).resolve().parents[2] / "tests/recordings"
SPINNERS = ["claude", "codex", "gemini", "opencode", "copilot", "cline", "aider"]
AGENTS = [*SPINNERS, "pi", "qwen", "kilo", "vibe"]
# What a frame begins with. The other agents mark theirs as synchronized updates.
FRAME_STARTS = {"claude": b"\x1b[H\r", "aider": b"\r\x1b[2K"}
SPINNING_PANES = 10
SPINNING_FRAMES = 12
REPLAY_BYTES = 10_000_000


@dataclass
class Recording:
    """The one that has an agent's screen named `working`, which it shows at `offset`."""

    output: bytes
    offset: int
    cols: str
    rows: str


def recording(agent: str) -> Recording:
    with (RECORDINGS / agent / "labels.tsv").open() as table:
        labels = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        label = next(label for label in labels if label["name"] == "working")
    output = (RECORDINGS / agent / label["recording"]).read_bytes()
    return Recording(output, int(label["offset"]), label["cols"], label["rows"])


def spinning(session: Session, agent: str) -> str:
    """A script that draws the agent's working screen, and then its last frames over and over."""
    played = recording(agent)
    output = played.output[: played.offset]
    mark = re.escape(FRAME_STARTS.get(agent, b"\x1b[?2026h"))
    starts = [found.start() for found in re.finditer(mark, output)][-SPINNING_FRAMES:]
    frames = [output[start:end] for start, end in itertools.pairwise([*starts, len(output)])]
    path = session.home / f"{agent}{session.scripts}.json"
    path.write_text(json.dumps([piece.decode("latin-1") for piece in [output, *frames]]))
    spinner = Path(__file__).with_name("spinner.py")
    return "exec " + shlex.join([sys.executable, "-I", str(spinner), str(path)])


def spin(session: Session, attached: bool) -> float:
    """The first agent is on show. The others have the sizes at which they were recorded."""
    shown, *hidden = itertools.islice(itertools.cycle(SPINNERS), SPINNING_PANES)
    script = f"printf {READY}; read -r _; clear; {spinning(session, shown)}"
    terminal = session.attach(script, "--profile", shown)
    terminal.type("\r")
    for window, agent in enumerate(hidden, 1):
        played = recording(agent)
        size = f"{played.cols}x{played.rows}"
        session.add_panes(1, spinning(session, agent), "--profile", agent, "--size", size)
        if session.peer == "tmux":
            target = ["-t", f":{window}", "-x", played.cols, "-y", played.rows]
            session.run(*session.tmux, "resize-window", *target)
    session.wait(1)
    if not attached:
        session.detach()
    return session.cpu_percent()


def replay(session: Session, agent: str) -> float:
    output = recording(agent).output
    path = session.home / "replay"
    # The end is marked on a screen that is in no frame and no region.
    ending = f"\x1b[?2026l\x1b[r\x1b[m\x1b[2J\x1b[H{END}".encode()
    path.write_bytes(output * (REPLAY_BYTES // len(output)) + ending)
    # The second `cat` reads the answers to the recording's queries.
    script = (
        f"stty -icanon -echo -opost -isig -ixon; printf {READY}; read -r _; "
        f"cat {path} & exec cat >/dev/null"
    )
    terminal = session.attach(script, "--profile", agent)
    terminal.drain(0.3)
    return terminal.timed("\r", END)
