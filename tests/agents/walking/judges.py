"""Compares all that tells of a pane with the model. Each judge raises an AssertionError."""

from collections.abc import Callable
from functools import partial

from harness.pane import cuebar, panes
from harness.waiting import PATIENCE, within

from .model import EXIT_CODES, Task
from .world import World

SHAPES = {
    "needs-you": "▲",
    "working": "●",
    "failed": "✗",
    "stopped": "‖",
    "waiting": "◷",
    "landed": "◆",
    "done": "✓",
    "idle": "○",
}
# A pane's state and its count of news, before the step.
Before = dict[str, tuple[str, int]]


def agree(what: str, look: Callable[[], object], wanted: object) -> None:
    within(PATIENCE, lambda: look() == wanted)
    assert (found := look()) == wanted, f"{what} is {found}, and must be {wanted}"


def judge_wait(world: World, before: Before) -> None:
    """This comes first and is asked once, so that an early answer is a wrong one."""
    for task in world.tasks:
        code = EXIT_CODES[task.state()]
        # Another pane, or a check that is let go, moves a pane on with no command to it.
        if before[task.name] != (task.state(), task.news) and EXIT_CODES[before[task.name][0]] == 5:
            within(PATIENCE, partial(has_state, task))
        timeout = "0" if code == 3 else f"{PATIENCE:.0f}"
        done = cuebar("wait", task.name, "--timeout", timeout, exits=None)
        assert done.returncode == code, (
            f"`wait {task.name}` exits with {done.returncode}, and must with {code}: {done.stderr}"
        )


def has_state(task: Task) -> bool:
    """A release without states has nothing to wait for."""
    return panes()[task.name].get("state", task.state()) == task.state()


def total_prompts(world: World) -> int:
    return sum(task.prompts for task in world.tasks)


def judge_prompts(world: World, _: Before) -> None:
    agree("the number of prompts", world.prompts, total_prompts(world))


def judge_list(world: World, _: Before) -> None:
    def listed() -> dict[str, tuple[str | None, int]]:
        now = panes()
        return {t.name: (now[t.name].get("state"), len(now[t.name]["queue"])) for t in world.tasks}

    agree("`list`", listed, {task.name: (task.state(), len(task.queue)) for task in world.tasks})


def judge_sidebar(world: World, _: Before) -> None:
    agree("the sidebar", world.sidebar, {task.name: SHAPES[task.state()] for task in world.tasks})


def judge_base(world: World, _: Before) -> None:
    landed = {file for task in world.tasks for file in task.landed}
    assert (found := world.files_on_base()) == landed, f"the base differs in {found ^ landed}"


def judge_calls(world: World, before: Before) -> None:
    """Each notification is true, and one comes whenever a pane that nobody watches has news."""
    due = {
        task.name
        for task in world.tasks
        if task.name != world.shown
        and task.news != before[task.name][1]
        and task.state() in ("failed", "done", "landed")
    }
    calls = world.new_calls()

    def all_have_come() -> bool:
        calls.extend(world.new_calls())
        return due <= {call["pane"] for call in calls}

    assert within(PATIENCE, all_have_come), f"{due} must call, and only these did: {calls}"
    for task in world.tasks:
        true = {task.state(), before[task.name][0]}
        # Whether the base has its commits is known a moment after a turn's end.
        true |= (
            {"done", "landed"} if "landed" in true or (task.landed and "done" in true) else set()
        )
        for call in calls:
            assert call["pane"] != task.name or call.get("state") in true, f"this is false: {call}"


JUDGES = {
    "wait": judge_wait,
    "prompts": judge_prompts,
    "list": judge_list,
    "sidebar": judge_sidebar,
    "base": judge_base,
    "notifications": judge_calls,
}
