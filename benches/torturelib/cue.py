"""One cue of the benchmark, and what became of it."""

import threading
import time
from dataclasses import dataclass, field

STEPS = "asked", "sending", "enter", "ended"
ENDS = "delivered", "unconfirmed", "failed", "cancelled"


@dataclass(eq=False)
class Cue:
    text: str
    tag: str | None  # Occurs in no other text. A slash command has none: the model never sees it.
    state: str = "queued"
    exit_code: int | None = None  # Of a sender that waited for the receipt.
    gate_open: bool = False
    aborted: bool = False  # The person pressed Esc around its delivery.
    recalled: bool = False  # The person ran it again, late enough for that to be their own doing.
    blocked: bool = False  # The person's own hook turns it down.
    wait: tuple[str, ...] = ()  # Flags of `send` that hold it.
    due: float = 0  # When that wait ends, on the log's clock.
    helped: bool = False
    effects: int = 0  # How often a slash command was seen to run.
    notes: list[str] = field(default_factory=list)
    times: dict[str, float] = field(default_factory=dict)
    steps: dict[str, threading.Event] = field(
        default_factory=lambda: {step: threading.Event() for step in STEPS}
    )

    def reach(self, step: str, note: str = "") -> None:
        now = time.monotonic()
        self.times.setdefault(step, now)
        self.notes.append(f"{now - self.times['asked']:6.3f} {step} {note}")
        if step in ("queued", "sending", *ENDS):
            self.state = step
        if step in ENDS:  # A cue that ends early releases whoever waits for a step that it skipped.
            for event in self.steps.values():
                event.set()
        elif step in self.steps:
            self.steps[step].set()

    def is_due(self) -> bool:
        """Whether the person meant the model to get it."""
        return not (self.aborted or self.blocked)

    def ended(self) -> bool:
        return self.state in ENDS
