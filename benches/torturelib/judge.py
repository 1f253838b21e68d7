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
    *("cues_lost", "cues_doubled", "cues_stuck", "wrong_receipts", "ran_after_stop", "ran_early"),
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
    if missing and not cue.blocked and cue.state in ("delivered", "unconfirmed"):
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
    if round.drafts:
        if mixed or Counter(others) - Counter(round.drafts):
            yield "drafts_changed"
        elif Counter(round.drafts) - Counter(others):
            yield "keys_lost"
        return
    if round.sentence is None:
        if others != mixed:  # Nobody typed, so an earlier round's prompt ran again.
            yield "cues_doubled"
        return
    # Text in the bar and arrows that had no effect are counted apart. Every letter must be there.
    allowed = [round.sentence, round.sentence_without_arrows]
    submitted, held = "".join(others), round.held.rstrip("\r\n")
    # Among arrows, an Enter that did nothing is one more dropped key.
    lost_enter = round.enter_lost and not held and not round.sentence_without_arrows
    if mixed or len(others) > 1:
        yield "drafts_changed"
    elif lost_enter or not {held + submitted, submitted + held} & {*allowed}:
        yield "keys_lost"


def keys_dropped(round: Round) -> int:
    """The person's keys other than text that had no effect, by what the model got."""
    prompts = round.prompts()
    if round.recalls:
        return 0 if len(prompts) > len(round.cues) else len(["Up", "Enter"])
    if not round.sentence_without_arrows:
        return 0
    cued = {normal(cue.text) for cue in round.cues}
    typed = "".join(prompt for prompt in prompts if prompt not in cued)
    held = round.held.rstrip("\r\n")
    arrows_worked = round.sentence in (held + typed, typed + held)
    return (0 if arrows_worked else len(["Left", "Right"])) + round.enter_lost


def ran_after_stop(round: Round) -> int:
    """The cues that reached the model between the person's stop and their Resume."""
    if not round.stopped:
        return 0
    since, until = round.stopped
    late = [entry for entry in round.model.requests() if since < entry["time"] < until]
    prompts = "\n".join(entry["prompt"] or "" for entry in late)
    return sum(cue.tag in prompts for cue in round.cues[1:])


def ran_early(round: Round) -> int:
    """The cues that reached the model before what they waited for."""
    asked = [entry for entry in round.model.requests() if entry["prompt"]]
    waiting = [cue for cue in round.cues if cue.wait]
    return sum(
        cue.tag in entry["prompt"] and entry["time"] < cue.due for cue in waiting for entry in asked
    )


def faults(round: Round) -> list[str]:
    prompts = round.prompts()
    found = [*typing_faults(round, prompts), *["dialogs_answered"] * round.dialogs_answered]
    found += ["ran_after_stop"] * ran_after_stop(round)
    found += ["ran_early"] * ran_early(round)
    for cue in round.cues:
        found += cue_faults(cue, prompts, round.method.gives_receipts)
    return found


def missed(round: Round) -> list[Cue]:
    """The cues that nobody aborted and that did not end as they should, without help."""
    prompts = round.prompts()

    def ended_well(cue: Cue) -> bool:
        if cue.blocked:
            return cue.state == "failed"
        return cue.state == "delivered" and 0 < arrivals(cue, prompts)[0] <= 1 + cue.recalled

    return [cue for cue in round.cues if not cue.aborted and (cue.helped or not ended_well(cue))]


class Tally:
    def __init__(self, receipts: bool) -> None:
        self.receipts = receipts
        self.faults: Counter[str] = Counter()
        self.upsets: Counter[str] = Counter()
        self.rounds = self.cues = self.aborted = self.missed = 0
        self.keys_dropped = self.left_in_bar = 0
        self.faults_by_scenario: dict[str, Counter[str]] = {}
        self.delays: list[float] = []
        self.began = time.monotonic()

    def add(self, round: Round, scenario: str, found: list[str], misses: int) -> None:
        self.faults.update(found)
        if found:
            self.faults_by_scenario.setdefault(scenario, Counter()).update(found)
        self.keys_dropped += keys_dropped(round)
        self.left_in_bar += bool(round.held)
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
            **self.upsets,
            "aborted_by_the_person": self.aborted,
            **{fault: self.faults[fault] for fault in FAULTS},
            **({} if self.receipts else {"wrong_receipts": None}),
            "keys_dropped": self.keys_dropped,
            "text_left_in_the_bar": self.left_in_bar,
            "percent_without_help": round(100 * self.share(), 1),
            "median_ms_to_enter": median,
            "cues_timed": len(self.delays),
            "seconds": round(time.monotonic() - self.began),
            "faults_by_scenario": {
                scenario: dict(counts) for scenario, counts in self.faults_by_scenario.items()
            },
        }
