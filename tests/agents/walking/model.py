"""What each pane's state must be, by the rules of the manual. It knows nothing of cuebar's code."""

from dataclasses import dataclass, field, replace

EXIT_CODES = {
    **dict.fromkeys(("needs-you", "failed", "stopped"), 5),
    **dict.fromkeys(("working", "waiting"), 3),
    **dict.fromkeys(("landed", "done", "idle"), 0),
}


@dataclass
class Cue:
    # How its turn goes: ok, error, limit, hang or approval.
    turn: str = "ok"
    # Each check's name, with the runs that it has left.
    checks: list[list] = field(default_factory=list)
    is_if: bool = False
    is_timed: bool = False
    needs_go_ahead: bool = False
    after: "Task | None" = None
    is_step: bool = False
    # The step before it, and the checks that have failed for it.
    follows: "Cue | None" = None
    has_failed: set[str] = field(default_factory=set)

    def is_plain(self) -> bool:
        waits = self.checks or self.is_timed or self.needs_go_ahead or self.after
        return not waits and not self.is_step


@dataclass
class Task:
    """One pane in a worktree of its own."""

    name: str
    queue: list[Cue] = field(default_factory=list)
    # The cue whose turn has not ended: it hangs, or waits for an approval.
    running: Cue | None = None
    retryable: Cue | None = None
    # Why the queue is paused: turn, check, person or restored.
    pauses: set[str] = field(default_factory=set)
    # What has gone wrong: error, limit, cue, landing, stop or pause.
    setbacks: set[str] = field(default_factory=set)
    # Each failed check's stage: fixing, holding, abandoned or if.
    failed_checks: dict[str, str] = field(default_factory=dict)
    # Those of them, and of the setbacks, that the running turn can make up for.
    mendable_checks: set[str] = field(default_factory=set)
    mendable: set[str] = field(default_factory=set)
    # The checks of the first cue that have passed since the last turn.
    passed: set[str] = field(default_factory=set)
    # The checks that fail at present.
    broken: set[str] = field(default_factory=set)
    are_checks_slow: bool = False
    is_checking: bool = False
    is_at_limit: bool = False
    last_turn: str | None = None
    was_cue_cancelled: bool = False
    # The files of its commits, and those of them that have landed.
    files: set[str] = field(default_factory=set)
    landed: set[str] = field(default_factory=set)
    # How many prompts the agent must have got, and how often something new came to rest.
    prompts: int = 0
    news: int = 0

    def first(self) -> Cue | None:
        return next((cue for cue in self.queue if not cue.is_timed), None)

    def awaits_go_ahead(self) -> bool:
        cue = self.first()
        return bool(cue and cue.needs_go_ahead and not self.pauses and not self.running)

    def state(self) -> str:
        if (self.running and self.running.turn == "approval") or self.awaits_go_ahead():
            return "needs-you"
        if self.running or self.is_checking:
            return "working"
        failures = self.setbacks & {"error", "limit", "cue", "landing"}
        if self.is_at_limit and not self.pauses and any(not c.is_timed for c in self.queue):
            failures -= {"limit"}
        if failures or set(self.failed_checks.values()) - {"fixing"}:
            return "failed"
        if self.pauses or self.setbacks & {"stop", "pause"}:
            return "stopped"
        if self.queue:
            return "waiting"
        if self.files and self.files == self.landed:
            return "landed"
        return "done" if self.last_turn == "completed" else "idle"

    def may_land(self) -> bool:
        is_troubled = self.setbacks - {"landing"} or self.failed_checks or self.pauses
        return not (is_troubled or self.running or self.is_checking) and self.files != self.landed

    def add(self, *cues: Cue) -> None:
        passes = len(cues) == 1 and cues[0].is_plain() and self.awaits_go_ahead()
        place = self.place_of(self.first()) if passes else len(self.queue)
        self.queue[place:place] = cues

    def place_of(self, cue: Cue | None) -> int:
        return next(place for place, other in enumerate(self.queue) if other is cue)

    def remove(self, cue: Cue) -> None:
        del self.queue[self.place_of(cue)]

    def pause_behind(self, why: str) -> None:
        if self.queue:
            self.pauses.add(why)

    def begin_turn(self, cue: Cue) -> None:
        self.prompts += 1
        self.passed.clear()
        self.was_cue_cancelled = False
        self.mendable = self.setbacks - {"pause"}
        self.mendable_checks = {n for n, stage in self.failed_checks.items() if stage == "if"}
        self.running = cue
        if cue.turn not in ("hang", "approval"):
            self.end_turn({"ok": "completed"}.get(cue.turn, cue.turn))

    def end_turn(self, outcome: str) -> None:
        cue, self.running = self.running, None
        self.last_turn, self.was_cue_cancelled = outcome, False
        self.is_at_limit = outcome == "limit"
        self.news += 1
        if outcome == "completed":
            self.retryable = None
            self.setbacks -= self.mendable
            for name in self.mendable_checks:
                self.failed_checks.pop(name, None)
            return
        if outcome != "stop":
            self.setbacks -= {"error", "limit"}
        self.setbacks.add(outcome)
        self.retryable = replace(cue, checks=[], needs_go_ahead=False)
        self.pause_behind("turn")

    def fall(self, cue: Cue) -> None:
        """The cue is cancelled by what it waited for."""
        self.remove(cue)
        self.was_cue_cancelled = True
        self.news += 1
        if not self.queue:
            self.pauses &= {"person"}
        self.abandon_checks()
        self.pause_behind("check")

    def abandon_checks(self) -> None:
        queued = {name for cue in self.queue for name, _ in cue.checks}
        for name, stage in self.failed_checks.items():
            if stage in ("fixing", "holding") and name not in queued:
                self.failed_checks[name] = "abandoned"

    def run_checks(self, cue: Cue) -> bool:
        """Returns whether they all passed."""
        checks = [check for check in cue.checks if check[0] not in self.passed]
        self.is_checking = self.are_checks_slow and bool(checks)
        if self.is_checking:
            return False
        for check in checks:
            name, runs = check
            if name not in self.broken:
                self.passed.add(name)
                self.failed_checks.pop(name, None)
                continue
            cue.has_failed.add(name)
            if cue.is_if:
                self.failed_checks[name] = "if"
                self.fall(cue)
            elif runs > 1:
                check[1] -= 1
                self.failed_checks[name] = "fixing"
                self.queue.insert(self.place_of(cue), Cue(is_step=True))
            else:
                self.failed_checks[name] = "holding"
                self.news += 1
                self.pauses.add("check")
            return False
        return True

    def finish(self) -> str | None:
        """For a cue that waits for this pane: well, badly, or None if that is still open."""
        if self.state() in ("needs-you", "working", "waiting") or "restored" in self.pauses:
            return None
        has_lost_cue = "cue" in self.setbacks or {"if", "abandoned"} & {
            *self.failed_checks.values()
        }
        if self.setbacks & {"stop", "error", "limit"} or self.was_cue_cancelled or has_lost_cue:
            return "badly"
        return "well" if self.last_turn == "completed" and not self.queue else None

    def advance(self) -> None:
        """Does all that happens by itself."""
        for cue in [cue for cue in self.queue if cue.after and "restored" not in self.pauses]:
            finish = cue.after.finish()
            if finish == "well":
                cue.after = None
            elif finish == "badly":
                self.setbacks.add("cue")
                if self.running:
                    self.mendable.discard("cue")
                self.fall(cue)
        self.is_checking = False
        while not self.running and not self.pauses and (cue := self.first()):
            if cue.after or cue.needs_go_ahead or (self.is_at_limit and not cue.checks):
                return
            if cue.is_if and self.setbacks & {"error", "limit", "stop"}:
                self.fall(cue)
                self.news -= 1
            elif self.run_checks(cue):
                self.remove(cue)
                self.begin_turn(cue)
            elif self.is_checking:
                return

    def pause(self) -> None:
        self.pauses.add("person")
        self.setbacks.add("pause")

    def resume(self) -> None:
        if not self.pauses or (self.is_at_limit and "turn" in self.pauses):
            self.is_at_limit = False
        if self.awaits_go_ahead():
            self.first().needs_go_ahead = False
            return
        self.pauses.clear()
        self.passed.clear()
        self.setbacks.clear()
        self.was_cue_cancelled = False
        kept = ("fixing", "holding")
        self.failed_checks = {n: stage for n, stage in self.failed_checks.items() if stage in kept}

    def skip(self, name: str) -> None:
        cue = self.first()
        cue.checks = [check for check in cue.checks if check[0] != name]
        del self.failed_checks[name]
        self.pauses.discard("check")

    def retry(self) -> None:
        self.queue.insert(0, self.retryable)
        self.retryable, self.is_at_limit = None, False
        self.pauses -= {"turn", "check"}

    def cancel(self) -> None:
        if self.has_unchecked_work():
            self.setbacks.add("stop")
            self.mendable.discard("stop")
        if self.queue:
            self.was_cue_cancelled = True
            self.pauses &= {"person"}
        self.queue.clear()
        self.passed.clear()
        self.abandon_checks()

    def has_unchecked_work(self) -> bool:
        """Whether a check that has not failed runs, or follows a step that has been sent."""
        for cue in self.queue:
            is_running = self.is_checking and cue is self.first()
            has_begun = cue.follows and all(other is not cue.follows for other in self.queue)
            if (
                cue.checks
                and not cue.has_failed & self.failed_checks.keys()
                and (is_running or has_begun)
            ):
                return True
        return False

    def give_up(self) -> None:
        """`do` has withdrawn its steps, which were all of the queue."""
        self.cancel()

    def lose_program(self) -> None:
        if self.running:
            self.setbacks.add("stop")
        self.passed.clear()
        self.running = self.retryable = None
        self.is_at_limit = self.was_cue_cancelled = False

    def restore(self) -> None:
        self.lose_program()
        self.pauses &= {"person"}
        self.pause_behind("restored")

    def reopen(self) -> None:
        """The pane is stopped, and a new agent opens in its worktree."""
        self.cancel()
        self.lose_program()
        self.pauses.clear()
        self.setbacks -= {"pause", "landing"}
        self.last_turn = None
