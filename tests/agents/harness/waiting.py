"""Waiting for a condition, and checking that one lasts."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
PATIENCE = 45.0
POLL = 0.025


def within(seconds: float, look: Callable[[], T]) -> T:
    """The first true result of `look`, or its last one when the time is up."""
    end = time.monotonic() + seconds
    while not (found := look()) and time.monotonic() < end:
        time.sleep(POLL)
    return found


def until(what: str, look: Callable[[], T | None], seconds: float = PATIENCE) -> T:
    found = within(seconds, look)
    assert found, f"waited {seconds} s for {what}"
    return found


def lasts(what: str, look: Callable[[], object], seconds: float = 1.5) -> None:
    """For things that must not happen. The default outlasts the gate's pause after a key."""
    assert not within(seconds, lambda: not look()), f"this did not last: {what}"
