"""Receipts and replies are true when the person's hooks block, refuse or prolong something."""

import json

from harness import hooks
from harness.agents import AGENTS, FLAGSHIPS
from harness.hooks import BLOCKED
from harness.pane import WAITING, Pane, cuebar
from harness.sandbox import APPROVED, HOME
from harness.waiting import lasts, until

from .case import on

BLOCK = {"decision": "block", "reason": "Not this one."}
HALT = {"continue": False, "stopReason": "That will do."}
RAN = HOME / "hook-ran"


def says(output: dict, when: str = "") -> str:
    """A hook that prints this, if its input holds the word."""
    return f"if grep -q '{when}'; then touch {RAN}; echo '{json.dumps(output)}'; fi"


def start_with(api: Pane, event: str, script: str) -> None:
    hooks.add(api.agent, event, script)
    api.start(*api.agent.hook_arguments).ready()


def ask(api: Pane, prompt: str, exits: int | None = 0) -> str:
    return cuebar("ask", "--timeout", "25", api.name, prompt, exits=exits).stdout.strip()


def a_blocked_prompt_fails(api: Pane, script: str) -> None:
    start_with(api, api.agent.prompt_hook, script)
    assert ask(api, "one") == "Reply number 1."
    assert api.send(f"{BLOCKED} words", timeout=20, exits=3)["state"] == "failed"
    until("the box to be empty", lambda: api.has(input="empty", status=WAITING), 5)
    assert not ask(api, f"{BLOCKED} again", exits=3)
    api.model.gets("one")
    assert ask(api, "two") == "Reply number 2."
    api.model.gets("one", "two")


@on(name for name, agent in AGENTS.items() if agent.hooks_file)
def a_prompt_hook_that_exits_with_2_fails_the_cue(api: Pane) -> None:
    a_blocked_prompt_fails(api, hooks.BLOCK_BY_EXIT)


@on(FLAGSHIPS)
def a_prompt_hook_that_decides_to_block_fails_the_cue(api: Pane) -> None:
    a_blocked_prompt_fails(api, says(BLOCK, when=BLOCKED))


@on(["codex"])
def a_prompt_hook_that_says_not_to_continue_fails_the_cue(api: Pane) -> None:
    a_blocked_prompt_fails(api, says(HALT, when=BLOCKED))


@on(["claude"])
def a_halted_prompt_that_the_model_reads_later_is_not_called_safe_to_send_again(api: Pane) -> None:
    start_with(api, "UserPromptSubmit", says(HALT, when=BLOCKED))
    assert api.send(f"{BLOCKED} words")["state"] == "delivered"
    cuebar("wait", api.name, "--timeout", "20", exits=5)
    assert api.has(state="stopped", last_outcome="refused")
    assert ask(api, "two") == "Reply number 1."
    api.model.gets(f"{BLOCKED} words", "two")


@on(FLAGSHIPS)
def a_slow_prompt_hook_gets_its_say_before_the_receipt(api: Pane) -> None:
    start_with(api, "UserPromptSubmit", f"sleep 3\n{hooks.BLOCK_BY_EXIT}")
    assert ask(api, "one") == "Reply number 1."
    assert api.send(f"{BLOCKED} words", timeout=20, exits=3)["state"] == "failed"
    api.model.gets("one")


@on(FLAGSHIPS)
def a_blocked_prompt_pauses_the_cues_behind_it(api: Pane) -> None:
    start_with(api, "UserPromptSubmit", f"sleep 0.5\n{hooks.BLOCK_BY_EXIT}")
    api.queue(f"{BLOCKED} words")
    api.queue("Now push it")
    until("the first cue to end", lambda: len(api.reasons()) < 2)
    lasts("the model's silence", lambda: not api.model.prompts(), 2.5)
    assert api.has(paused=True)
    cuebar("resume", api.name)
    api.model.gets("Now push it")


@on(FLAGSHIPS)
def a_tool_that_a_hook_denies_leaves_the_turn_to_complete(api: Pane) -> None:
    denial = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "Not this one.",
    }
    start_with(api, "PreToolUse", says({"hookSpecificOutput": denial}))
    assert ask(api, "APPROVE") == "Reply number 1."
    assert RAN.exists() and not APPROVED.exists()
    assert api.has(last_outcome="completed")


@on(["claude"])
def a_tool_hook_that_ends_the_turn_gives_ask_no_reply(api: Pane) -> None:
    start_with(api, "PostToolUse", f"sleep 1\n{says(HALT)}")
    assert ask(api, "one") == "Reply number 1."
    assert not ask(api, "BGBASH", exits=5)
    assert RAN.exists() and not api.has(last_outcome="completed")


@on(FLAGSHIPS)
def a_stop_hook_that_blocks_prolongs_the_turn_and_its_last_reply_counts(api: Pane) -> None:
    more = {"decision": "block", "reason": "Run the tests first."}
    start_with(api, "Stop", f"[ -e {RAN} ] && exit\nsleep 1.5\n{says(more)}")
    assert ask(api, "one") == "Reply number 2."

    RAN.unlink()
    api.send("two")
    assert ask(api, "three") == "Reply number 5."
    assert api.has(last_outcome="completed")


@on(FLAGSHIPS)
def a_stop_hook_that_says_not_to_continue_keeps_the_reply(api: Pane) -> None:
    start_with(api, "Stop", says(HALT))
    assert [ask(api, "one"), ask(api, "two")] == ["Reply number 1.", "Reply number 2."]
    assert RAN.exists() and api.has(last_outcome="completed")


@on(FLAGSHIPS)
def a_compaction_that_a_hook_blocks_is_no_success(api: Pane) -> None:
    start_with(api, "PreCompact", says(BLOCK if api.agent.name == "claude" else HALT))
    api.turn("hello")
    sent = cuebar("send", "--timeout", "20", api.name, "/compact", exits=None)
    until("the hook", RAN.exists)
    waited = cuebar("wait", "--timeout", "20", api.name, exits=None)
    assert not api.model.compactions()
    assert sent.returncode or waited.returncode or not api.has(last_outcome="completed")
    assert ask(api, "afterwards") == "Reply number 2."
