"""How a test is declared, and the steps that many tests share."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.pane import WAITING, Pane, close_dialog
from harness.terminal import Terminal
from harness.waiting import lasts, until

Test = Callable[[Pane], None]


@dataclass(frozen=True)
class Case:
    name: str
    test: Test
    agents: tuple[str, ...]
    beside: tuple[str, ...]  # Other agents that the test starts.


CASES: dict[str, Case] = {}


def on(agents: Iterable[str], beside: tuple[str, ...] = ()) -> Callable[[Test], Test]:
    """Declares a test. It gets a pane of each of these agents in turn, not yet started."""

    def declare(test: Test) -> Test:
        CASES[test.__name__] = Case(test.__name__, test, tuple(agents), beside)
        return test

    return declare


def sit_at(api: Pane, *arguments: str) -> Terminal:
    """Starts the agent in the person's terminal, and waits for its prompt."""
    person = api.start_attached(*arguments)
    api.ready()
    return person


def on_bar(label: str) -> str:
    """A pattern for a button, which the same word in the conversation does not match."""
    return rf"^(?=.*Prompts.*/ Commands).*?({re.escape(label)})"


def press(person: Terminal, label: str) -> None:
    # Sooner after a click on the same button, this would be half of a double click.
    time.sleep(0.5)
    person.click(on_bar(label))


def reach_approval(api: Pane, word: str = "APPROVE") -> None:
    api.send(word)
    api.see(api.agent.approval)
    api.becomes(status="approval", guessed=False)


def queue_behind_a_turn(api: Pane, *texts: str) -> None:
    """Starts a turn that does not end by itself, and queues the texts once the model answers."""
    api.send("HANG")
    until("the model to get it", lambda: "HANG" in api.model.prompts())
    api.see(r"(?i)(word|step) ?1")
    for text in texts:
        api.queue(text)
    api.waits_for("working")


def stays_paused(api: Pane, reason: str, *prompts: str) -> None:
    """The model gets these prompts and no more, and cuebar says why."""
    api.model.gets(*prompts)
    until("the turn to end", lambda: api.has(status=WAITING), 15)
    lasts("the model's silence", lambda: len(api.model.prompts()) == len(prompts))
    api.becomes(paused=True, pause_reason=reason)
    assert api.info()["pause_detail"]


def answer(api: Pane, person: Terminal, dialog: str) -> None:
    api.see(dialog)
    assert close_dialog(person, api.agent, dialog, api), "the person's keys left the dialog up"
