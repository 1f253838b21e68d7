"""The turns that are played. A label says what was played, once the mock's log has confirmed it."""

import re
import time
from dataclasses import dataclass

from harness.agents import FLAGSHIPS, Agent
from harness.model import Model
from harness.sandbox import APPROVED
from harness.terminal import BACKSPACE, CTRL_C, ENTER, ESC, RIGHT, UP
from harness.waiting import until, within

from .tape import Tape

STILL = 1.2
# An agent can retry a 429 for minutes.
RETRIES = 400.0
KEY_GAP = 0.2
CTRL_A, CTRL_E = "\x01", "\x05"
# Words that every agent draws by the time of its first box, in any setting.
BOX_DRAWN = r'Try "|GPT.* ~/app|Type your message|┃|What can I do|/ commands|128k|tokens|^> *$'
NAMES = {ESC: "esc", CTRL_C: "ctrl-c", ENTER: "enter", RIGHT: "right"}
# The keys that turn an approval down, beside the agent's usual ones.
OTHER_REFUSALS = {
    "gemini": [["3"], [CTRL_C]],
    "opencode": [[RIGHT, RIGHT, ENTER], [CTRL_C]],
    "opencode2": [[RIGHT, RIGHT, ENTER]],
    "kimi": [["3"], [CTRL_C]],
    "cline": [[ESC]],
    "copilot": [["3", "stop", ENTER], [CTRL_C]],
    "aider": [["no", ENTER], [CTRL_C]],
    "pi": [["j", ENTER], [CTRL_C]],
    "qwen": [["4"], [CTRL_C]],
    "kilo": [[ESC, ENTER], [ESC, "no", ENTER]],
    "vibe": [["4"], [CTRL_C]],
}
# Where the harness closes an approval with a No.
OTHER_APPROVALS = {"aider": [ENTER]}
# A dialog that asks what to do at a limit, and the key that gives up.
GIVE_UP = {"gemini": ("2. Stop", "2")}
# These agents carry on after a single Esc.
UNSTOPPED_BY_ESC = "opencode", "opencode2", "kilo", "copilot", "aider"


@dataclass(frozen=True)
class Label:
    name: str
    offset: int
    status: str
    input: str
    outcome: str
    note: str


def named(keys: list[str]) -> str:
    return "-".join(NAMES.get(key, key) for key in keys)


class Play:
    def __init__(self, agent: Agent, tape: Tape) -> None:
        self.agent, self.tape, self.model = agent, tape, Model(agent.name)
        self.labels: list[Label] = []
        self.outcome = "-"

    def whole(self) -> None:
        # An empty status line leaves a blank row under the box.
        until("its prompt", lambda: re.search(self.agent.ready, self.filled_rows(), re.M))
        self.rest("start", "-", "No turn yet")
        self.completed("first")
        for keys in map(list, self.agent.interrupts):
            self.interrupted(keys)
        self.completed("after-interrupt")
        for keys in [list(self.agent.refusal), *OTHER_REFUSALS.get(self.agent.name, [])]:
            self.refused(keys)
        self.approved()
        if self.agent.name in UNSTOPPED_BY_ESC:
            self.stray_escape()
        self.prompt("HTTP=400")
        self.rest("error", "error", "The model answered 400")
        self.completed("after-error")
        self.prompt("LIMIT=3600" if self.agent.name in FLAGSHIPS else "HTTP=429")
        if dialog := GIVE_UP.get(self.agent.name):
            words, key = dialog
            self.tape.see(words)
            time.sleep(1)
            self.press([key])
        self.rest("limit", "limit", "The model answered 429 until the agent gave up")
        assert "Reply number" not in self.tape.text().rpartition("in scene")[2], "a retry succeeded"

    def box(self) -> None:
        """Plays the states of the input box, which a setting can make look different."""
        until("its prompt", lambda: self.tape.shows(BOX_DRAWN), RETRIES)
        time.sleep(5)  # Gemini CLI draws its box before it is ready.
        self.rest("start", "-", "No turn yet")
        self.draft("typed", list("my draft"), "Typed words")
        self.draft("home", [CTRL_A], "The caret is before the draft, as it is before a hint")
        self.press([CTRL_E, *[BACKSPACE] * len("my draft")])
        self.rest("deleted", "-", "The draft was deleted")
        self.completed("first")
        self.draft("recalled", [UP], "The agent filled the box from its history")
        self.press([CTRL_E, BACKSPACE * 30])
        self.rest("cleared", "completed", "The recalled prompt was deleted")
        if self.agent.has_picker:
            self.draft("command", [f"\x1b[200~{self.agent.model_command}\x1b[201~"], "With a popup")
            self.press([ENTER])
            self.settle("picker")
            self.label("picker", "idle", "unavailable", "The model picker")

    def draft(self, name: str, keys: list[str], note: str) -> None:
        self.press(keys)
        self.settle(name)
        self.label(name, "idle", "draft", note)

    def filled_rows(self) -> str:
        return "\n".join(filter(None, self.tape.text().splitlines()))

    def completed(self, name: str) -> None:
        self.prompt("hello")
        self.rest(name, "completed", "The model replied")

    def interrupted(self, keys: list[str]) -> None:
        text = self.prompt("HANG")
        time.sleep(1.5)  # Some agents give back a prompt that is stopped before any reply shows.
        box = "unavailable" if self.agent.name == "aider" else "empty"
        self.label(f"before-{named(keys)}", "working", box, "The model is streaming")
        self.press(keys)
        if self.agent.gives_back:
            time.sleep(1)
            self.press([BACKSPACE] * len(text))
        self.rest(f"stopped-by-{named(keys)}", "interrupted", "Stopped while the model streamed")

    def refused(self, keys: list[str]) -> None:
        self.reach_approval(f"before-no-by-{named(keys)}")
        self.press(keys)
        self.rest(f"no-by-{named(keys)}", "refused", "The command did not run")
        assert not APPROVED.exists(), f"{named(keys)} approved the command"

    def approved(self) -> None:
        self.reach_approval("before-yes")
        self.press(OTHER_APPROVALS.get(self.agent.name, [self.agent.answer]))
        until("the command to run", APPROVED.exists)
        self.rest("yes", "completed", "The command ran")

    def stray_escape(self) -> None:
        self.prompt("SLOW")
        time.sleep(1)
        self.press([ESC])
        self.rest("stray-esc", "completed", "One Esc does not stop this agent")

    def reach_approval(self, name: str) -> None:
        self.prompt("APPROVE")
        self.tape.see(self.agent.approval)
        time.sleep(1)  # Agents ignore keys in a dialog's first moments.
        self.label(name, "approval", "unavailable", "The model asked to run a command")

    def prompt(self, word: str) -> str:
        text = f"{word} in scene {len(self.labels)}"
        self.press([f"\x1b[200~{text}\x1b[201~"])
        self.tape.see(text)
        time.sleep(KEY_GAP)
        self.press([ENTER])
        until(f"the model to get {text!r}", lambda: any(text in p for p in self.model.prompts()))
        return text

    def press(self, keys: list[str]) -> None:
        for key in keys:
            self.tape.press(key)
            time.sleep(KEY_GAP)

    def rest(self, name: str, outcome: str, note: str) -> None:
        """Labels the screen with its empty box, once it has settled."""
        self.settle(name)
        self.outcome = outcome
        self.label(name, "error" if outcome in ("error", "limit") else "idle", "empty", note)

    def settle(self, name: str) -> None:
        """Waits until neither the screen nor the mock's log changes."""

        def is_still() -> bool:
            seen = self.tape.text(), len(self.model.requests())
            return not within(STILL, lambda: (self.tape.text(), len(self.model.requests())) != seen)

        until(f"{name} to come to rest", is_still, RETRIES)

    def label(self, name: str, status: str, box: str, note: str) -> None:
        until("a whole frame", self.tape.between_frames)
        self.labels.append(Label(name, self.tape.note(), status, box, self.outcome, note))
