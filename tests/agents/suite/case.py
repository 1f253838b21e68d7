"""How a test is declared, and the steps that many tests share."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.pane import Pane, close_dialog
from harness.terminal import Terminal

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
    person.click(on_bar(label))


def reach_approval(api: Pane, word: str = "APPROVE") -> None:
    api.send(word)
    api.see(api.agent.approval)
    api.becomes(status="approval", guessed=False)


def answer(api: Pane, person: Terminal, dialog: str) -> None:
    api.see(dialog)
    assert close_dialog(person, api.agent, dialog, api), "the person's keys left the dialog up"
