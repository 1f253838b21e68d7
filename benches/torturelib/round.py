"""One round: the cues, the person and the abuse, from a clean state to a state of rest."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from random import Random

from harness.agents import Agent
from harness.model import Json, Model, normal
from harness.pane import close_dialog
from harness.pictures import PICTURE
from harness.sandbox import APPROVED
from harness.terminal import BACKSPACE, ENTER, LEFT, RIGHT
from harness.waiting import within

from . import texts
from .cue import Cue
from .methods import Method

# What agents make of a picture's path.
CHIP = re.compile(rf"\[(?:Image #?\d+|image: [^]]*)\]|@?\S*{re.escape(PICTURE.name)}")
# How long a stopped agent is watched. A queue that runs on does so within half a second.
WATCH = 1.2


def with_picture(text: str) -> str:
    """One spelling for a text that came with one picture, wherever the agent put its chip."""
    return f"{' '.join(CHIP.sub('', text).split())}\n{PICTURE}".strip()


def as_received(entry: Json) -> str:
    """A prompt in the model's log, spelled as a cue only if it has the pictures that it names."""
    text = normal(entry["prompt"])
    if entry["images"] == 1 and len(CHIP.findall(text)) <= 1:
        return with_picture(text)
    if entry["images"] or CHIP.search(text):
        return f"{text} (with {entry['images']} pictures)"
    return text


class Round:
    def __init__(self, number: int, random: Random, agent: Agent, method: Method) -> None:
        self.number, self.random, self.agent, self.method = number, random, agent, method
        self.person = method.person
        self.model = Model(agent.name)
        self.model.forget()
        self.cues: list[Cue] = []
        self.sentence: str | None = None  # What the person typed.
        self.sentence_without_arrows: str | None = None
        self.drafts: list[str] = []  # Prompts of the person's that were stashed or hold a picture.
        self.recalls = False  # The person pressed Up and Enter.
        self.stopped: tuple[float, float] | None = (
            None  # From a stop to Resume, on the log's clock.
        )
        self.overdue: list[str] = []  # What `unheard` gave for the round before.
        self.enter_lost = False
        self.dialogs_answered = 0
        self.held = ""  # The person's text in the bar, as their screen showed it.
        self.story: list[str] = []
        self.began = time.monotonic()
        self.over = threading.Event()
        self.pool = ThreadPoolExecutor(16)
        self.tasks: list[Future] = []

    def tell(self, what: str) -> None:
        self.story.append(f"{time.monotonic() - self.began:6.3f} {what}")

    def meanwhile(self, task: Callable[..., object], *arguments: object) -> None:
        self.tasks.append(self.pool.submit(task, *arguments))

    def join(self) -> None:
        while self.tasks:
            self.tasks.pop().result()

    def new_cue(self, text: str = "") -> Cue:
        tag = f"c{self.number}n{len(self.cues)}z"
        if text.startswith("/"):
            self.cues.append(Cue(text, None))
        else:
            self.cues.append(Cue(f"{tag} {text or texts.words(self.random, 4)}", tag))
        return self.cues[-1]

    def new_cues(self, least: int, most: int) -> list[Cue]:
        return [self.new_cue() for _ in range(self.random.randint(least, most))]

    def send(self, *cues: Cue) -> None:
        for cue in cues:
            self.tell(f"cues {cue.text[:30]!r}")
            self.method.send(cue)

    def moment(self, cue: Cue, steps: str, latest: float) -> Callable[[], None]:
        """Draws a moment after one of the cue's steps, and returns what waits for it."""
        step = self.random.choice(steps.split())
        # Most races are decided in the first milliseconds.
        delay = latest * self.random.random() ** 3

        def wait() -> None:
            cue.steps[step].wait(self.method.patience)
            time.sleep(delay)
            self.tell(f"{delay:.3f} s after {step} of {cue.tag or cue.text}")

        return wait

    def typist(self, careful: bool = False, arrows: bool = False) -> Callable[[], None]:
        """Draws a sentence and a pace, and returns what types it and presses Enter.

        A stalled agent reads many keys at once and takes them for a paste, whoever relays them.
        So where agents stall, the typist is `careful` and looks for the sentence before Enter.
        """
        start = f"p{self.number}" + self.random.choice(["", " fix", " fix the flag"])
        keys = [*start, *([LEFT, "w", RIGHT] if arrows else [])]
        pace = self.random.choice([0.02, 0.02, 0.04, 0.08])
        gaps = [pace * self.random.uniform(1, 1.5) for _ in keys]
        self.sentence = f"{start[:-1]}w{start[-1]}" if arrows else start
        self.sentence_without_arrows = start + "w" if arrows else None

        def type_it() -> None:
            self.tell(f"types {keys!r}, {pace} s apart")
            for key, gap in zip(keys, gaps, strict=True):
                self.person.write(key)
                time.sleep(gap)
            if careful:
                within(self.method.patience, lambda: self.method.screen.shows(start))
                time.sleep(0.3)
            time.sleep(max(0, self.agent.enter_gap - gaps[-1]))
            self.person.write(ENTER)
            self.tell("pressed Enter")

        return type_it

    def submit(self, text: str) -> None:
        """Types at a steady pace, and presses Enter once the agent shows the text."""
        self.person.type(text)
        within(5, lambda: self.method.screen.shows(re.escape(text.strip())))
        time.sleep(self.agent.enter_gap)
        self.person.write(ENTER)
        self.tell(f"submitted {text!r}")

    def clear_box(self, cue: Cue) -> None:
        self.tell(f"deletes {cue.tag} from the box")
        for _ in cue.text + " ":
            self.person.write(BACKSPACE)
        within(2, lambda: self.look()["input"] != "draft")

    def stop(self, act: Callable[[], object], turn: Cue) -> None:
        """The person stops the turn with `act`, leaves the agent alone for a while, and resumes."""
        since = time.time()
        act()
        self.tell("stopped the turn")
        within(10, lambda: self.look()["status"] not in ("working", "approval"))
        # An agent can put the prompt back, which would hold the cues for another reason.
        if within(WATCH, lambda: self.look()["input"] == "draft" and not self.is_sending()):
            self.clear_box(turn)
            time.sleep(WATCH)
        self.stopped = since, time.time()
        self.tell("resumes the queue")
        self.method.resume()

    def is_sending(self) -> bool:
        return any(cue.state == "sending" for cue in self.cues)

    def watch_dialog(self, dialog: str, seconds: float, senders: Callable[[], None]) -> bool:
        """Leaves a dialog up while `senders` run. Returns whether it came."""
        screen = self.method.screen
        came = within(self.method.patience, lambda: screen.shows(dialog) or APPROVED.exists())
        self.tell("sees the dialog" if came else "saw no dialog")
        senders()
        self.join()
        # Twice, as a repaint can hide it for a moment.
        if came and within(seconds, lambda: not screen.shows(dialog)):
            self.dialogs_answered += not within(0.3, lambda: screen.shows(dialog))
        self.dialogs_answered |= APPROVED.exists()
        self.look()
        return bool(came)

    def close_dialog(self, dialog: str, keys: str = "") -> None:
        if self.method.screen.shows(dialog):
            self.tell("closes the dialog")
            close_dialog(self.person, self.agent, dialog, self.method.screen, keys)

    def look(self) -> dict:
        seen = self.method.look()
        held = seen["held"]
        if held and held != self.held:
            shown = rf"{re.escape(held.strip())}(.*\n){{1,4}}.*Discard"
            if within(1, lambda: self.person.shows(shown)):
                self.held = held
        return seen

    def prompts(self) -> list[str]:
        """What the model got because of this round."""
        entries = self.model.requests()
        prompts = [as_received(entry) for entry in entries if entry["prompt"] is not None]
        return prompts[1:] if prompts[:1] == self.overdue else prompts

    def unheard(self) -> list[str]:
        """A turn interrupted before its request leaves its prompt to go with the next request."""
        aborted = [normal(cue.text) for cue in self.cues if cue.aborted and "enter" in cue.times]
        return [text for text in aborted if text not in self.prompts()]

    def arrived(self) -> bool:
        """Whether the model has all that it should get."""
        prompts = "\n".join(self.prompts())
        due = [c.tag for c in self.cues if c.tag and c.state == "delivered" and c.is_due()]
        due += [draft.split()[0] for draft in self.drafts]
        if self.sentence and not self.held:
            due.append(f"p{self.number}"[:-1])
        return all(mark in prompts for mark in due)

    def finish(self, also: Callable[[], object] = lambda: None) -> None:
        """Waits for every receipt and for the agent, helping as a person would have to."""
        self.join()
        drafted_since = None

        def finished() -> bool:
            nonlocal drafted_since
            also()
            seen = self.look()
            if seen["paused"]:
                self.help()
            left_over = seen["input"] == "draft" and seen["status"] != "working" and self.sentence
            drafted_since = (drafted_since or time.monotonic()) if left_over else None
            if drafted_since and time.monotonic() - drafted_since > 4 and not self.enter_lost:
                self.tell("finds the sentence still in the box, and presses Enter again")
                self.enter_lost = True
                self.person.write(ENTER)
            ended = all(cue.ended() for cue in self.cues)
            return ended and self.arrived() and self.method.at_rest()

        within(self.method.patience + len(self.cues), finished)

    def help(self) -> None:
        """Resumes a paused queue, unless a late receipt does."""
        behind = [cue for cue in self.cues if not cue.ended()]
        if behind and within(3, lambda: not self.look()["paused"]):
            return
        self.tell("resumes the queue")
        for cue in behind:
            cue.helped = True
        self.method.resume()

    def close(self) -> None:
        self.over.set()
        self.pool.shutdown()
        APPROVED.unlink(missing_ok=True)
