"""Plays rounds until there have been enough cues, with a clean state before each."""

import itertools
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from random import Random

from harness.agents import AGENTS, Agent
from harness.pane import Pane, cuebar
from harness.waiting import within

from . import home, judge
from .methods import METHODS
from .round import Round
from .scenarios import DECK, KEYLESS, SCENARIOS, applies

# Agents slow down as a conversation grows, and in the end compact it unasked.
CUES_PER_CONVERSATION = 80


def deal(options: Namespace, agent: Agent) -> Iterator[tuple[int, str]]:
    """Numbered scenarios, from a deck that is shuffled whenever it runs out."""
    deck = [name for name in options.scenario or DECK if applies(name, agent)]
    if not deck:
        sys.exit(f"{agent.name} cannot play that scenario")
    random = Random(options.seed)
    cards = itertools.chain.from_iterable(random.sample(deck, len(deck)) for _ in itertools.count())
    # Two digits at least, so that the start of a typed sentence is never a whole one.
    numbered = enumerate(cards, 10)
    if options.round is None:
        return numbered
    return itertools.repeat(next(card for card in numbered if card[0] >= options.round))


def tidy(round: Round) -> bool:
    """Drops held text and what an interrupt put in the box. Returns whether the state is clean."""
    if not round.method.gives_receipts:
        return not any(cue.aborted for cue in round.cues)
    # The agent can put an interrupted prompt back some time after it has reported that it waits.
    refills = 2 * any(cue.aborted and "enter" in cue.times for cue in round.cues)
    if within(refills, lambda: round.look()["input"] == "draft"):
        round.clear_box(round.cues[-1])
    if round.look()["held"]:
        round.person.click("Discard")
    clean = {"input": "empty", "paused": False, "held": None}
    return within(2, lambda: clean.items() <= round.look().items())


def explain(round: Round, scenario: str, verdict: str, options: Namespace) -> str:
    only = "".join(f" --scenario {name}" for name in options.scenario or [])
    only += " --reloads" * options.reloads + " --remote" * options.remote
    again = f"--agent {options.agent} --seed {options.seed}{only} --round {round.number}"
    lines = [f"=== {scenario}: {verdict}", f"again: benches/torture {again}", *round.story]
    lines += [f"typed {round.sentence!r}, held {round.held!r}"]
    for cue in round.cues:
        asked = cue.times.get("asked", round.began) - round.began
        lines += [f"--- cue at {asked:.3f}, {cue.text!r:.200}", *cue.notes]
    lines += ["--- the model got", *(f"{prompt!r:.200}" for prompt in round.model.prompts())]
    return "\n".join([*lines, round.method.report()])


def upset(round: Round, scenario: str, options: Namespace) -> list[tuple[str, Future]]:
    """Has the server reloaded, or the link cut, at random moments of the round."""
    chance = Random(f"{options.seed}/{round.number}/upsets")

    def later(what: str, act: Callable[[], object], seconds: float) -> None:
        time.sleep(seconds)
        round.tell(what)
        act()

    acts = [("reloads", lambda: cuebar("reload"))] * 2 * options.reloads
    # A key that meets a dead link is dropped, as the manual says, so no judge could expect it.
    if options.remote and scenario in KEYLESS:
        acts += [("cuts", Pane.link.cut)] * 2
    return [
        (name, round.pool.submit(later, name, act, chance.uniform(0, 2.5))) for name, act in acts
    ]


def run(options: Namespace) -> judge.Tally:
    agent, start = AGENTS[options.agent], METHODS[options.method]
    home.furnish(agent)
    if options.remote:
        Pane.go_through_ssh()
    tally = judge.Tally(start.gives_receipts)
    method, started_at, overdue = None, 0, []
    for number, scenario in deal(options, agent):
        if not method:
            method, started_at = start(agent), tally.cues
        round = Round(number, Random(f"{options.seed}/{number}"), agent, method)
        round.overdue = overdue
        try:
            upsets = upset(round, scenario, options)
            SCENARIOS[scenario](round)
            round.finish()
            for name, task in upsets:
                task.result()
                tally.upsets[name] += 1
        except BaseException as error:
            print(explain(round, scenario, repr(error), options), file=sys.stderr)
            raise
        finally:
            round.close()
        faults, missed = judge.faults(round), len(judge.missed(round))
        tally.add(round, scenario, faults, missed)
        overdue = round.unheard()
        if (faults or missed) and (method.gives_receipts or options.verbose):
            verdict = ", ".join(faults) or f"no fault, but {missed} not delivered without help"
            print(explain(round, scenario, verdict, options), file=sys.stderr)
        enough = tally.cues >= options.cues
        long = tally.cues - started_at >= CUES_PER_CONVERSATION
        if enough or long or faults or missed or not tidy(round):
            method.close()
            method = None
        if enough:
            break
    return tally
