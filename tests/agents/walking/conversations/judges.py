"""What cuebar says of a conversation, compared with what the agent then sent to its model."""

import json
import re
from dataclasses import dataclass

from harness.model import Json
from harness.pane import Pane, cuebar

JUDGES = "turns", "reply", "ask", "early", "kept"


@dataclass(frozen=True)
class History:
    """The turns in one request to the model, by the numbers in their prompts (kits/history.py)."""

    whole: frozenset[int] = frozenset()
    summarised: frozenset[int] = frozenset()
    # The whole turns of which a compaction has kept the reply, and only summarised the prompt.
    unprompted: frozenset[int] = frozenset()

    @staticmethod
    def before(number: int, marks: Json) -> "History":
        """What came with this prompt. Of a summarised turn, Codex still sends the prompt."""
        summarised = frozenset(marks["summarised"]) - set(marks["replies"])
        whole = frozenset(marks["prompts"] + marks["replies"]) - summarised - {number}
        return History(whole, summarised, whole - set(marks["prompts"]))

    def then(self, number: int) -> "History":
        return History(self.whole | {number}, self.summarised, self.unprompted)

    def all(self) -> frozenset[int]:
        return self.whole | self.summarised

    def __str__(self) -> str:
        summary = f" and a summary of {sorted(self.summarised)}" if self.summarised else ""
        return f"{sorted(self.whole)}{summary}"


@dataclass(frozen=True)
class Reading:
    """What `turns` and `reply` printed at one moment."""

    when: str
    turns: list[Json]
    reply: str
    errors: str

    @staticmethod
    def take(pane: Pane, when: str) -> "Reading":
        turns = cuebar("turns", pane.name, "--json", exits=None)
        reply = cuebar("reply", pane.name, exits=None)
        listed = [json.loads(line) for line in turns.stdout.splitlines()]
        standing = [turn for turn in listed if not turn.get("rewound")]
        return Reading(when, standing, reply.stdout.strip(), turns.stderr.strip())

    def __str__(self) -> str:
        turns = [f"{t['prompt']:.40} -> {t['reply']!s:.30} ({t['outcome']})" for t in self.turns]
        return f"turns: {turns} {self.errors}\n  reply: {self.reply:.60}"


def number_of(turn: Json) -> int | None:
    found = re.fullmatch(r"ECHO=(\d+)( HANG)?", turn["prompt"].strip())
    return int(found[1]) if found else None


def judge_turns(reading: Reading, sent: History, stopped: set[int]) -> str | None:
    """Every whole turn is listed once, in order, with its own reply. A summarised one may be.

    Some agents do not send an interrupted turn again, so that may be listed too, as interrupted.
    """
    numbers = []
    for turn in reading.turns:
        number = number_of(turn)
        if not turn["prompt"]:
            number = next((n for n in sent.unprompted if turn["reply"] == f"Echo {n}."), None)
        if number is None:
            if turn["reply"] or not turn["prompt"].startswith("/"):
                return f"it lists a turn that nobody took: {turn['prompt']!r:.60}"
        elif number in stopped:
            if turn["outcome"] == "completed" or "Echo" in (turn["reply"] or ""):
                return f"turn {number} was interrupted, and is listed as answered"
        elif number not in sent.all():
            return f"it lists turn {number}, which the model does not have"
        elif (turn["reply"] or "").strip() != f"Echo {number}.":
            return f"turn {number} has the reply {turn['reply']!r:.60}"
        numbers += [number] if number else []
    if missing := sent.whole - set(numbers):
        return f"it leaves out {sorted(missing)}"
    if numbers != sorted(set(numbers)):
        return "turns are doubled or out of order"
    return None


def judge_reply(reading: Reading, sent: History, stopped: set[int]) -> str | None:
    """It is the last turn's reply. A summarised turn may have none, an interrupted one a part."""
    last = max(sent.all(), default=0)
    allowed = {f"Echo {last}."} if last and last not in stopped else set()
    if last not in sent.whole:
        allowed.add("")
    if reading.reply in allowed:
        return None
    listed = number_of(reading.turns[-1]) if reading.turns else None
    interrupted = last in stopped or (listed in stopped and (listed or 0) > last)
    if interrupted and re.fullmatch(r"(?i)((word|step) ?\d*\.?\s*)*", reading.reply):
        return None
    return f"`reply` prints {reading.reply!r:.60}, and the last turn is {last or 'none'}"
