"""The steps of a walk. Each does one thing to cuebar, and tells the model the same."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from harness.pane import Pane, close_dialog, cuebar, interrupt
from harness.terminal import ENTER, ESC
from harness.waiting import until, within

from .model import Cue, Task
from .world import LEADER, World

MAX_QUEUE = 5


@dataclass
class Turn:
    """What a step works with."""

    world: World
    task: Task
    rng: random.Random
    number: int

    @property
    def pane(self) -> Pane:
        pane = Pane.__new__(Pane)
        pane.agent, pane.name = self.world.agent, self.task.name
        return pane

    def text(self, turn: str) -> str:
        words = {"ok": "Work", "hang": "HANG", "approval": "APPROVE", "limit": "LIMIT=7200"}
        error = "FAIL" if self.world.is_demo else "HTTP=400"
        return f"{words.get(turn, error)} {self.task.name} {self.number}"

    def commit(self) -> None:
        """Stands for what the agent commits in the turn that is being asked for."""
        file = f"{self.task.name}-{self.number}"
        self.world.commit(self.task, file)
        self.task.files.add(file)

    def in_window(self) -> None:
        self.world.show(self.task.name)


@dataclass
class Step:
    weight: int
    applies: Callable[[Task], object]
    take: Callable[[Turn], None]


STEPS: list[Step] = []


def step(weight: int, applies: Callable[[Task], object] = lambda _: True) -> Callable:
    return lambda take: STEPS.append(Step(weight, applies, take))


def has_room(task: Task) -> bool:
    return len(task.queue) < MAX_QUEUE


def takes_waits(task: Task) -> bool:
    """Only plain prompts are queued at a usage limit, or before a turn that will reach one."""
    return has_room(task) and not task.is_at_limit


def takes_steps(task: Task) -> bool:
    return takes_waits(task) and not any(cue.is_step for cue in task.queue)


def is_free(task: Task) -> bool:
    return not (task.running or task.queue or task.pauses or task.is_at_limit)


def queue(it: Turn, cue: Cue, *flags: str) -> None:
    cuebar("send", it.task.name, it.text(cue.turn), "--no-wait", *flags, exits=None)
    it.task.add(cue)


@step(20, has_room)
def send(it: Turn) -> None:
    if is_free(it.task):
        it.commit()
    queue(it, Cue(it.rng.choice(["ok", "ok", "ok", "error", "hang", "approval"])))


@step(2, is_free)
def reach_a_limit(it: Turn) -> None:
    if it.world.model:
        it.world.model.allow_limit()
    queue(it, Cue("limit"))
    if it.world.model:
        it.pane.becomes(state="failed", last_outcome="limit")
        it.world.model.lift_limit()


@step(5, takes_waits)
def send_if(it: Turn) -> None:
    queue(it, Cue(checks=[["if", 1]], is_if=True), "--if", "~/check if")


@step(2, takes_waits)
def send_later(it: Turn) -> None:
    queue(it, Cue(is_timed=True), "--in", "10h")


@step(4, lambda task: takes_waits(task) and task.name != "one")
def send_after(it: Turn) -> None:
    other = it.world.tasks[0]
    queue(it, Cue(after=other), "--after", other.name)


def steps_of(name: str) -> list[Cue]:
    build = Cue(is_step=True)
    return {
        "ship": [build, Cue(checks=[["lint", 1], ["test", 1]], is_step=True, follows=build)],
        "mend": [Cue(checks=[["unit", 2]], is_step=True)],
        "gated": [Cue(needs_go_ahead=True, is_step=True)],
    }[name]


@step(10, takes_steps)
def do(it: Turn) -> None:
    name = it.rng.choice(["ship", "mend", "gated"])
    cuebar("do", it.task.name, name, "--set", f"n={it.number}", "--no-wait", exits=None)
    it.task.add(*steps_of(name))


@step(5, lambda task: is_free(task) and not task.are_checks_slow)
def do_and_stay(it: Turn) -> None:
    name = it.rng.choice(["ship", "mend"])
    it.commit()
    it.task.add(*steps_of(name))
    it.task.advance()
    code = 1 if it.task.queue else 0
    it.task.give_up()
    cuebar("do", it.task.name, name, "--set", f"n={it.number}", exits=code)


@step(3, lambda task: is_free(task) and task.last_turn and not task.was_cue_cancelled)
def run_a_command(it: Turn) -> None:
    if it.world.agent.name != "codex":  # It shows its status in a dialog.
        cuebar("do", it.task.name, "compact" if it.world.is_demo else "context")


@step(8, lambda task: not task.is_checking)
def break_or_mend(it: Turn) -> None:
    name = it.rng.choice(["lint", "test", "unit", "if"])
    it.task.broken ^= {name}
    it.world.flag(it.task, name, name in it.task.broken)


@step(2)
def slow_checks_down(it: Turn) -> None:
    it.task.are_checks_slow = True
    it.world.flag(it.task, "slow", True)


@step(12, lambda task: task.are_checks_slow)
def let_checks_end(it: Turn) -> None:
    it.task.are_checks_slow = False
    it.world.flag(it.task, "slow", False)


@step(4, lambda task: not task.running and not task.is_checking and (task.pauses or not task.queue))
def type_a_prompt(it: Turn) -> None:
    it.in_window()
    it.pane.becomes(input="empty")
    it.pane.submit(it.world.window, it.text("ok"))
    it.task.begin_turn(Cue())
    until(
        "the prompt to arrive", lambda: it.world.prompts() == sum(t.prompts for t in it.world.tasks)
    )
    it.pane.becomes(input="empty")


@step(40, lambda task: task.running and task.running.turn == "hang")
def press_esc(it: Turn) -> None:
    it.in_window()
    time.sleep(
        0 if it.world.is_demo else 1
    )  # Before its reply starts, an agent gives the prompt back.
    interrupt(it.world.window, it.world.agent.interrupts[0])
    it.task.end_turn("stop")
    it.pane.becomes(last_outcome="interrupted", status=("idle", "done"))


@step(40, lambda task: task.running and task.running.turn == "approval")
def answer(it: Turn) -> None:
    agent, says_yes = it.world.agent, it.rng.random() < 0.5
    it.in_window()
    it.pane.see(agent.approval)
    time.sleep(0 if it.world.is_demo else 0.6)
    keys = agent.answer if says_yes else agent.refusal
    if it.task.queue:  # The next turn may open the same dialog at once.
        it.world.window.type(keys)
        within(3, lambda: not it.pane.shows(agent.approval))
    else:
        assert close_dialog(it.world.window, agent, agent.approval, it.pane, keys)
    it.task.end_turn("completed" if says_yes else "stop")


@step(5, lambda task: task.queue)
def cancel(it: Turn) -> None:
    cuebar("cancel", it.task.name)
    it.task.cancel()


@step(2)
def pause(it: Turn) -> None:
    cuebar("pause", it.task.name)
    it.task.pause()


@step(
    16, lambda task: task.state() in ("failed", "stopped") or task.pauses or task.awaits_go_ahead()
)
def resume(it: Turn) -> None:
    # After an error or a limit, and with no pause, the bar's main button does something else.
    is_main_button = it.task.pauses and it.task.last_turn not in ("error", "limit")
    if it.rng.random() < 0.3 and is_main_button and not it.task.awaits_go_ahead():
        it.in_window()
        it.world.window.write(f"{LEADER}u")
        time.sleep(0.2)
    else:
        cuebar("resume", it.task.name)
    it.task.resume()


def held_by(task: Task) -> list[str]:
    cue = task.first()
    names = [name for name, _ in cue.checks] if cue and not cue.after else []
    return [name for name in names if task.failed_checks.get(name) == "holding"]


@step(
    15,
    lambda task: task.pauses and len(held_by(task)) == 1 and not any(c.after for c in task.queue),
)
def skip(it: Turn) -> None:
    it.in_window()
    it.world.window.click("Skip the check")
    time.sleep(0.2)
    it.task.skip(*held_by(it.task))


@step(
    6,
    lambda task: (
        task.retryable
        and task.retryable.is_plain()
        and task.retryable.turn != "limit"
        and not task.running
        and not task.is_checking
    ),
)
def retry(it: Turn) -> None:
    cuebar("retry", it.task.name)
    it.task.retry()


@step(6)
def look(it: Turn) -> None:
    it.world.show(it.rng.choice([it.task.name, "desk", "desk"]))


@step(10)
def land(it: Turn) -> None:
    may_land = it.task.may_land()
    if it.rng.random() < 0.3:
        window = it.world.window
        it.in_window()
        window.write(f"{LEADER}L")
        offered = window.see(r"(Merge) +Squash|Clean up…")
        assert bool(offered[1]) == may_land, f"Land offers {offered[0]!r}"
        if may_land:
            # After a failed landing, Enter sends the failure to the agent.
            if window.shows("Send to the agent"):
                window.click("(Merge) +Squash")
            else:
                window.write(ENTER)
            window.see("Clean up the worktree")
        window.write(ESC)
        until("the dialog to close", lambda: not window.shows("Clean up"))
    else:
        cuebar("land", it.task.name, exits=0 if may_land else 1)
    if may_land:
        it.task.landed = set(it.task.files)
        it.task.setbacks.discard("landing")


@step(8, Task.may_land)
def fail_to_land(it: Turn) -> None:
    it.world.flag(it.task, "landing", True)
    cuebar("land", it.task.name, exits=1)
    it.world.flag(it.task, "landing", False)
    if "landing" not in it.task.setbacks:
        it.task.news += 1
    it.task.setbacks.add("landing")


@step(2)
def reload(it: Turn) -> None:
    cuebar("reload")


@step(1)
def kill(it: Turn) -> None:
    it.world.kill()
    for task in it.world.tasks:
        task.restore()


@step(1, lambda task: task.name != "one")
def stop_and_open_again(it: Turn) -> None:
    it.world.show("desk")
    cuebar("stop", it.task.name)
    it.world.open(it.task)
    it.task.reopen()
