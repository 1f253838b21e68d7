"""The steps. Each ends with a prompt, whose request shows what conversation the agent had."""

import random
import re
import shutil
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness import waiting
from harness.agents import Agent
from harness.pane import WAITING, Pane, cuebar, interrupt
from harness.sandbox import HOME, PROJECT
from harness.terminal import BACKSPACE, CTRL_E, ENTER, ESC, Terminal
from harness.waiting import until, within

from .judges import History, Reading, judge_reply, judge_turns
from .ways import WAYS, Way

CHANGES = {
    "prompt": 6,
    "interrupt": 2,
    "rewind": 4,
    "compact": 2,
    "clear": 1,
    "resume": 2,
    "fork": 2,
    "folder": 2,
}
BREAKS = {"": 6, "restart": 1, "reboot": 1}
FOLDERS = PROJECT, PROJECT / "sub"
# How long cuebar may take to catch up with the agent, in seconds.
LAG = 3.0
# How long an agent may take to open or close a dialog.
DRAWING = 8.0


class Walk:
    """One pane of one agent, and the person at it."""

    def __init__(self, agent: Agent, seed: int, judges: list[str]) -> None:
        self.agent, self.judges, self.rng = agent, judges, random.Random(seed)
        self.pane, self.ways = Pane(agent), WAYS[agent.name]
        self.person: Terminal | None = None
        self.number = 0  # Of the latest prompt.
        self.stopped: set[int] = set()  # The prompts whose turns were interrupted.
        self.sent = History()  # The conversation, as of the latest prompt.
        self.folder = PROJECT
        self.trail: list[str] = []  # The steps since the pane opened.
        self.taken, self.effective = Counter[str](), Counter[str]()
        FOLDERS[1].mkdir()

    def open(self) -> None:
        """Starts again in a new pane, so that one fault is not counted at every later step."""
        self.leave()
        cuebar("stop", self.pane.name, exits=None)
        self.pane = Pane(self.agent, f"api{self.number}").start()
        self.sent, self.folder, self.trail = History(), PROJECT, []
        # A first start in an empty home is slow, above all on a busy machine.
        within(2 * waiting.PATIENCE, lambda: self.pane.has(input="empty"))
        self.pane.ready()

    def sit(self) -> Terminal:
        if not self.person:
            self.person = Terminal(["cuebar", "attach"])
            self.person.see("Commands")
        return self.person

    def leave(self) -> None:
        if person := self.person:
            self.person = None
            person.close()

    def settle(self) -> None:
        """Waits for an idle agent and an empty box. A prompt that came back is erased."""

        def is_ready() -> bool:
            info = self.pane.info()
            if info["input"] == "draft":
                self.sit().type(CTRL_E + BACKSPACE * 14)
            return info["status"] in WAITING and info["input"] == "empty" and not info["queue"]

        until("an idle agent with an empty box", is_ready)

    def rest(self) -> None:
        """Waits until the screen's words have stopped changing."""

        def words() -> list[str]:
            return re.findall(r"\w+", self.pane.text())

        for _ in range(10):
            before = words()
            time.sleep(0.4)
            if words() == before:
                return

    def follow(self, way: Way, further: int) -> None:
        """A dialog may not show, as when there is nothing to go back to."""
        person = self.sit()
        self.rest()
        if way.keys.startswith("/"):
            if "{folder}" in way.keys:
                self.folder = FOLDERS[self.folder == FOLDERS[0]]
            command = way.keys.format(folder=self.folder)
            person.type(command)
            self.pane.see(re.escape(command.strip()))
            time.sleep(0.3)
            person.write(ENTER)
        else:
            interrupt(person, way.keys)
        arrows = way.skip + further if way.arrow else 0
        for dialog in way.dialogs:
            if not within(DRAWING, lambda dialog=dialog: self.pane.shows(dialog)):
                break
            time.sleep(0.3)
            for key in [way.arrow] * arrows + [ENTER]:
                person.write(key)
                time.sleep(0.15)
            arrows = 0
            within(DRAWING, lambda dialog=dialog: not self.pane.shows(dialog))
        if way.done:
            within(2 * DRAWING, lambda: self.pane.shows(way.done))
        self.rest()
        for _ in range(3):
            if within(LAG, lambda: not self.pane.has(input="unavailable")):
                break
            person.write(ESC)

    def compact(self) -> None:
        before = self.pane.model.compactions()
        self.pane.send(self.agent.compact_command, timeout=10, exits=None)
        within(LAG, lambda: self.pane.model.compactions() > before)
        self.rest()

    def take_break(self, kind: str, follows_rewind: bool) -> None:
        if kind == "restart":
            done = cuebar("restart", self.pane.name, "--timeout", "40", exits=None)
            # A restart may refuse to undo a rewind, if it says so.
            spares_rewind = follows_rewind and "rewind" in done.stderr
            assert done.returncode == 0 or spares_rewind, done.stderr
            self.taken["refused restart"] += bool(done.returncode)
        else:
            self.leave()
            cuebar("shutdown")
            cuebar("restore")
        self.pane.ready()

    def prompt(self, stops: bool, keys: str) -> tuple[History, str | None]:
        """Returns what the model got beside the prompt, and what is wrong with `ask`'s answer."""
        self.number += 1
        text, wrong = f"ECHO={self.number}" + " HANG" * stops, None
        model = self.pane.model
        model.forget()
        if stops:
            self.stopped.add(self.number)
            person = self.sit()
            self.pane.send(text)
        else:
            asked = cuebar("ask", self.pane.name, text, "--timeout", "60", exits=None)
            if asked.stdout.strip() != f"Echo {self.number}.":
                wrong = f"`ask` prints {asked.stdout.strip()!r:.60} {asked.stderr.strip()}"
        requests = until(
            f"the model to get {text}",
            lambda: [entry for entry in model.requests() if text in (entry["prompt"] or "")],
        )
        if stops:
            time.sleep(1.2)  # Part of the reply has come.
            interrupt(person, keys)
            self.pane.becomes(status=WAITING)
            self.rest()
            cuebar("resume", self.pane.name, exits=None)
        self.settle()
        return History.before(self.number, requests[-1]["history"]), wrong

    def choose(self) -> tuple[str, str]:
        able = {"prompt", "interrupt", *self.ways, *(["compact"] if self.agent.compacted else [])}
        changes = [name for name in CHANGES if name in able]
        [change] = self.rng.choices(changes, [CHANGES[name] for name in changes])
        [pause] = self.rng.choices(list(BREAKS), list(BREAKS.values()))
        return (change, pause) if len(self.trail) >= 2 else ("prompt", "")

    def step(self) -> list[str]:
        """Takes one step, and returns the disagreements."""
        change, pause = self.choose()
        further, keys = self.rng.choice([0, 0, 1]), self.rng.choice(self.agent.interrupts)
        self.trail.append(f"{change}{'+' * bool(pause)}{pause}:{self.number + 1}")
        self.taken.update(filter(None, [change, pause]))
        early: list[Reading] = []
        taken_back = None
        if change not in ("prompt", "interrupt"):
            if change == "compact":
                self.compact()
            else:
                self.follow(self.ways[change], further)
            if change == "rewind" and self.pane.has(input="draft"):  # The prompt has come back.
                taken_back = self.number
            self.settle()
            early.append(Reading.take(self.pane, f"after the {change}"))
        if pause:
            self.take_break(pause, change == "rewind")
            self.rest()
            early.append(Reading.take(self.pane, f"after the {pause}"))
        before, wrong = self.prompt(change == "interrupt", keys)
        faults = [("ask", wrong)]
        differs = (before.all() ^ self.sent.all()) - self.stopped
        if differs and change in ("prompt", "interrupt", "compact", "folder"):
            faults.append(("kept", f"the model had {self.sent}, and now has {before}"))
        if taken_back in before.all():
            faults.append(("kept", f"turn {taken_back} was taken back, and the model has it again"))
        self.effective[change] += before != self.sent
        self.sent = before.then(self.number)
        for reading in early:
            faults += [("early", fault) for _, fault in self.compare(reading, before)][:1]

        def late() -> list[tuple[str, str]]:
            return self.compare(Reading.take(self.pane, "after the prompt"), self.sent)

        if not within(LAG, lambda: not late()):
            faults += late()
        return [f"{judge}: {fault}" for judge, fault in faults if fault and judge in self.judges]

    def compare(self, reading: Reading, sent: History) -> list[tuple[str, str]]:
        verdicts = {
            "turns": judge_turns(reading, sent, self.stopped),
            "reply": judge_reply(reading, sent, self.stopped),
        }
        return [
            (judge, f"{reading.when}, {fault}\n  model: {sent}\n  {reading}")
            for judge, fault in verdicts.items()
            if fault
        ]


def keep_transcripts(folder: Path, number: int) -> None:
    """Copies the files that hold this prompt or the one before it out of the scratch home."""
    mark = re.compile(rb"ECHO=(%d|%d)\b" % (number, number - 1))
    for file in HOME.rglob("*.json*"):
        with suppress(OSError):  # The agent may be moving it.
            if mark.search(file.read_bytes()):
                copy = folder / file.relative_to(HOME)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)


def walk_conversation(
    agent: Agent, steps: int, seed: int, judges: list[str], keep: Path | None
) -> int:
    waiting.POLL = 0.1  # Each look starts a process, and no step here is a race.
    walk, began = Walk(agent, seed, judges), time.monotonic()
    disagreements = unfinished = 0
    walk.open()
    for number in range(1, steps + 1):
        try:
            faults = walk.step()
            disagreements += bool(faults)
        except AssertionError:
            unfinished += 1
            faults = ["unfinished: " + traceback.format_exc(limit=-3)]
            with suppress(AssertionError):
                info = walk.pane.info()
                faults.append(str({key: info[key] for key in ("status", "guessed", "input")}))
                faults.append(re.sub(r"\s*\n\s*", "\n", walk.pane.text())[-1500:])
        if faults:
            print(f"--- step {number}, after", *walk.trail[-12:])
            print(*faults, sep="\n")
            if keep:
                keep_transcripts(keep / f"{agent.name}-{seed}-{number}", walk.number)
            # What only shows before the next prompt has no effect on later steps.
            if not all(fault.startswith("early") for fault in faults):
                walk.open()
    print("steps:", ", ".join(f"{name} {count}" for name, count in walk.taken.most_common()))
    effective = (f"{name} {count}" for name, count in walk.effective.most_common() if count)
    print("changed what the model was sent:", ", ".join(effective))
    print(
        f"{agent.name}, seed {seed}: {disagreements} disagreements and {unfinished} unfinished"
        f" in {steps} steps ({time.monotonic() - began:.0f} s)"
    )
    return int(bool(disagreements or unfinished))
