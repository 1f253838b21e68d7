"""A restart brings back the agent as it is now."""

from harness.agents import AGENTS
from harness.pane import Pane, cuebar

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
