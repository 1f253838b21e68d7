"""cuebar's command line, and one pane as a script sees it."""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import ClassVar

from .agents import Agent
from .link import Link
from .model import Json, Model
from .sandbox import HOME
from .terminal import ENTER, ESC, Terminal
from .waiting import PATIENCE, until, within

WAITING = "idle", "done", "error"


def cuebar(*arguments: str, stdin: str = "", exits: int | None = 0) -> subprocess.CompletedProcess:
    command = ["cuebar", *arguments]
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=3 * PATIENCE
    )
    assert exits in (None, done.returncode), (
        f"{command} exited with {done.returncode}, not {exits}: {done.stdout:.500} {done.stderr}"
    )
    return done


def panes() -> dict[str, Json]:
    return {pane["name"]: pane for pane in json.loads(cuebar("list", "--json").stdout)}


class Pane:
    link: ClassVar[Link | None] = None

    @classmethod
    def go_through_ssh(cls) -> None:
        """From now on panes open on another server, behind 100 ms of delay."""
        cls.link = Link(HOME / "far", HOME / ".local/bin", os.environ, 0.1)

    def __init__(self, agent: Agent, name: str = "api") -> None:
        self.agent, self.name = agent, f"box:{name}" if self.link else name
        self.place = ["--name", name, *(["--on", "box"] if self.link else [])]
        self.model = Model(agent.name)

    def start(self, *arguments: str, program: str = "", cwd: Path = Path()) -> "Pane":
        """Opens it with nobody attached, and does not wait for the agent."""
        options = [*self.place, "--cwd", str(cwd.absolute()), "--size", "110x36"]
        options += ["--profile", self.agent.name] if program else []
        cuebar("run", "--detach", *options, "--", program or self.agent.program, *arguments)
        return self

    def start_attached(self, *arguments: str, program: str = "") -> Terminal:
        command = [program or self.agent.program, *arguments]
        person = Terminal(["cuebar", "run", *self.place, "--cwd", str(Path.cwd()), "--", *command])
        person.see("Commands" if not program else self.name)
        return person

    def info(self) -> Json:
        return panes()[self.name]

    def has(self, **fields: object) -> bool:
        """Whether `list --json` says so. A tuple allows any of its values."""
        info = self.info()
        assert fields.keys() <= info.keys(), f"`list --json` lacks {fields.keys() - info.keys()}"
        return all(
            info[key] in (value if isinstance(value, tuple) else (value,))
            for key, value in fields.items()
        )

    def becomes(self, **fields: object) -> None:
        until(f"{self.name} to have {fields}", lambda: self.has(**fields))

    def ready(self) -> None:
        self.becomes(status=WAITING, guessed=False, input="empty", queue=[])

    def reasons(self) -> list[str | None]:
        return [cue["reason"] for cue in self.info()["queue"]]

    def waits_for(self, reason: str) -> None:
        until(f"the first cue to wait for {reason}", lambda: self.reasons()[:1] == [reason])

    def text(self) -> str:
        return cuebar("read", self.name).stdout

    def shows(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.text(), re.M)

    def see(self, pattern: str) -> None:
        until(f"{pattern!r} in {self.name}", lambda: self.shows(pattern))

    def send(self, text: str, timeout: float = PATIENCE, exits: int | None = 0) -> Json:
        options = "--json", "--timeout", f"{timeout:.0f}"
        return json.loads(cuebar("send", *options, self.name, "-", stdin=text, exits=exits).stdout)

    def queue(self, text: str) -> None:
        cuebar("send", "--no-wait", self.name, "-", stdin=text)

    def turn(self, text: str) -> None:
        self.send(text)
        cuebar("wait", "--timeout", f"{PATIENCE:.0f}", self.name)

    def type_draft(self, person: Terminal, text: str) -> None:
        person.type(text)
        self.see(re.escape(text.strip()))
        self.becomes(input="draft")

    def submit(self, person: Terminal, text: str) -> None:
        """Types the text and presses Enter once it shows, as a careful person does."""
        self.type_draft(person, text)
        time.sleep(max(self.agent.enter_gap, 0.2))
        person.write(self.agent.submit_key)

    def report(self) -> str:
        """What to look at when something went wrong."""
        asked = ("read", self.name), ("explain", self.name), ("log", self.name), ("list", "--json")
        answers = [(words[0], cuebar(*words, exits=None)) for words in asked]
        parts = [f"--- cuebar {word}\n{done.stdout[-6000:]}{done.stderr}" for word, done in answers]
        parts += [f"--- {log}\n{log.read_text()[-2000:]}" for log in HOME.glob("**/server.log")]
        return re.sub(r"\n{3,}", "\n\n", "\n".join(parts))


def interrupt(person: Terminal, keys: str) -> None:
    """Presses the keys far enough apart that two of Esc are not read as one sequence."""
    for key in keys:
        person.write(key)
        time.sleep(0.15)


def close_dialog(
    person: Terminal, agent: Agent, dialog: str, screen: Pane | Terminal, keys: str = ""
) -> bool:
    """The person's own answer. Agents ignore keys in a dialog's first moments, so it may repeat."""
    keys = keys or {agent.approval: agent.answer, agent.question: ENTER}.get(dialog, ESC)
    for _ in range(4):
        person.type(keys)
        if within(3, lambda: not screen.shows(dialog)):
            if keys == ESC and agent.refocus:
                person.click(agent.refocus)
            return True
    return False
