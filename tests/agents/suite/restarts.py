"""A restart brings back the agent as it is now."""

from harness.agents import AGENTS
from harness.pane import Pane, cuebar
from harness.sandbox import PROJECT
from walking.conversations.walk import Walk

from .case import on

WIDE_FLAGS = {
    "claude": ("--permission-mode", "acceptEdits"),
    "codex": ("--yolo",),
    "gemini": ("--approval-mode", "auto_edit"),
    "qwen": ("--approval-mode", "auto-edit"),
    "copilot": ("--allow-all",),
    "opencode": ("--agent", "build"),
}


@on(name for name, agent in AGENTS.items() if agent.plan_shown)
def plan_mode_lasts_through_a_restart(api: Pane) -> None:
    api.start(*WIDE_FLAGS.get(api.agent.name, ())).ready()
    api.turn("REMEMBER=walrus")
    cuebar("do", api.name, "plan")
    api.becomes(plan=True)
    cuebar("restart", api.name)
    api.ready()
    api.becomes(plan=True, paused=False)
    api.turn("what was it")
    assert api.model.remembered() == {"walrus"}


@on(["opencode2"])
def plan_mode_lasts_through_a_restart_before_the_first_prompt(api: Pane) -> None:
    api.start().ready()
    cuebar("do", api.name, "plan")
    api.becomes(plan=True)
    cuebar("restart", api.name)
    api.ready()
    api.becomes(plan=True, paused=False)


@on(["claude"])
def a_model_that_was_chosen_later_outlasts_the_flag(api: Pane) -> None:
    api.start("--model", "opus").ready()
    api.send("/model sonnet")
    api.turn("hello")
    chosen = api.info()["model"]
    assert "Sonnet" in chosen
    cuebar("restart", api.name)
    api.turn("again")
    api.becomes(model=chosen)


def walk_of(api: Pane, prompts: int) -> Walk:
    walk = Walk(api.agent, 0, [])
    walk.open()
    for _ in range(prompts):
        walk.prompt(False, "")
    return walk


@on(["claude"])
def a_rewind_shows_at_once_and_no_restart_undoes_it_in_silence(api: Pane) -> None:
    walk = walk_of(api, 2)
    name = walk.pane.name
    walk.follow(walk.ways["rewind"], 0)
    walk.settle()
    assert cuebar("reply", name).stdout.strip() == "Echo 1."
    for command, code in ("restart", 3), ("fork", 1):
        assert "rewind" in cuebar(command, name, exits=code).stderr
    walk.leave()
    cuebar("shutdown")
    restored = cuebar("restore")
    assert "had not recorded your rewind" in restored.stdout + restored.stderr


@on(["codex"])
def a_folder_that_was_chosen_after_the_last_prompt_is_restored(api: Pane) -> None:
    walk = walk_of(api, 1)
    walk.follow(walk.ways["folder"], 0)
    walk.pane.becomes(cwd=str(PROJECT / "sub"))
    walk.take_break("reboot", False)
    assert walk.prompt(False, "")[0].all() == {1}


@on(["claude"])
def plan_mode_lasts_through_a_restart_in_screen_reader_mode(api: Pane) -> None:
    api.start("--ax-screen-reader").ready()
    api.turn("hello")
    cuebar("do", api.name, "plan")
    api.see("^plan mode on")
    cuebar("restart", api.name)
    api.turn("again")
    api.see("^plan mode on")
