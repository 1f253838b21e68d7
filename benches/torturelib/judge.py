"""Decides from the mock model's log what went wrong in a round, and adds rounds up."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator

from harness.model import normal

from .cue import Cue
from .round import Round

FAULTS = (
    *("drafts_changed", "keys_lost", "dialogs_answered"),
    *("cues_lost", "cues_doubled", "cues_stuck", "wrong_receipts"),
)
# What `send` claims with each exit code: whether the agent took the cue.
CLAIMS = {0: "delivered", 3: "failed", 4: "unconfirmed"}


def arrivals(cue: Cue, prompts: list[str]) -> tuple[int, int]:
    """How often the cue ran as written, and how often in any form."""
    if not cue.tag:
        return cue.effects, cue.effects
    return prompts.count(normal(cue.text)), sum(prompt.count(cue.tag) for prompt in prompts)


def cue_faults(cue: Cue, prompts: list[str], receipts: bool) -> Iterator[str]:
    whole, at_all = arrivals(cue, prompts)
    if at_all > 1 + cue.recalled:
        yield "cues_doubled"
    if not cue.ended():
        yield "cues_stuck"
    # An Esc just after the Enter interrupts the turn, perhaps before the model has heard of it.
    missing = not whole and (at_all or not cue.aborted)
    if missing and cue.state in ("delivered", "unconfirmed"):
        yield "cues_lost"
    claims = {cue.state, CLAIMS.get(cue.exit_code)}
    if receipts and (
        "delivered" in claims and missing or claims & {"failed", "cancelled"} and at_all
    ):
        yield "wrong_receipts"


def typing_faults(round: Round, prompts: list[str]) -> Iterator[str]:
    cued = {normal(cue.text) for cue in round.cues}
    others = [prompt for prompt in prompts if prompt not in cued]
    marks = [cue.tag or cue.text for cue in round.cues]
    mixed = [prompt for prompt in others if any(mark in prompt for mark in marks)]
    if round.sentence is None:
        if others != mixed:  # Nobody typed, so an earlier round's prompt ran again.
            yield "cues_doubled"
        return
    # Text that cuebar holds and shows is not lost, nor is an arrow that it says it dropped.
    allowed = [round.sentence, *([round.sentence_without_arrows] if round.notice else [])]
    submitted, held = "".join(others), round.held.rstrip("\r\n")
    # After a dropped arrow the sentence is not what was meant, so cuebar holds its Enter back too.
    spoiled = round.sentence != round.sentence_without_arrows and "Enter" in round.notice
    lost_enter = round.enter_lost and not held and not spoiled
    if mixed or len(others) > 1:
        yield "drafts_changed"
    elif lost_enter or not {held + submitted, submitted + held} & {*allowed}:
        yield "keys_lost"


def faults(round: Round) -> list[str]:
    prompts = round.prompts()
    found = [*typing_faults(round, prompts), *["dialogs_answered"] * round.dialogs_answered]
    for cue in round.cues:
        found += cue_faults(cue, prompts, round.method.gives_receipts)
    return found


def missed(round: Round) -> list[Cue]:
    """The cues that nobody aborted and that were not delivered, once and without help."""
    prompts = round.prompts()
    return [
        cue
        for cue in round.cues
        if not cue.aborted
        and (
            cue.state != "delivered"
            or cue.helped
            or not 0 < arrivals(cue, prompts)[0] <= 1 + cue.recalled
        )
    ]


class Tally:
    def __init__(self, receipts: bool) -> None:
        self.receipts = receipts
        self.faults: Counter[str] = Counter()
        self.rounds = self.cues = self.aborted = self.missed = 0
        self.delays: list[float] = []
        self.began = time.monotonic()

    def add(self, round: Round, found: list[str], misses: int) -> None:
        self.faults.update(found)
        self.rounds += 1
        self.cues += len(round.cues)
        self.aborted += sum(cue.aborted for cue in round.cues)
        self.missed += misses
        timed = [cue.times for cue in round.cues if cue.gate_open and "enter" in cue.times]
        self.delays += [times["enter"] - times["asked"] for times in timed]

    def share(self) -> float:
        return 1 - self.missed / (self.cues - self.aborted)

    def passes(self) -> bool:
        return not self.faults and (self.share() >= 0.99 or self.missed <= 1)

    def figures(self) -> dict[str, object]:
        median = round(1000 * statistics.median(self.delays), 1) if self.delays else None
        return {
            "rounds": self.rounds,
            "cues": self.cues,
            "aborted_by_the_person": self.aborted,
            **{fault: self.faults[fault] for fault in FAULTS},
            **({} if self.receipts else {"wrong_receipts": None}),
            "percent_without_help": round(100 * self.share(), 1),
            "median_ms_to_enter": median,
            "cues_timed": len(self.delays),
            "seconds": round(time.monotonic() - self.began),
        }
