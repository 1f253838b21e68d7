"""The queue goes on only after a turn that completed, and a command's steps fall together."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from harness.agents import AGENTS, FLAGSHIPS
from harness.pane import WAITING, Pane, close_dialog, cuebar, interrupt
from harness.sandbox import APPROVED, write
from harness.terminal import BACKSPACE, END, ESC
from harness.waiting import lasts, until

from .case import answer, on, queue_behind_a_turn, reach_approval, sit_at, stays_paused


def queued(api: Pane) -> list[str]:
    return [cue["text"] for cue in api.info()["queue"]]


def define_two_steps(first: str) -> None:
    write("cuebar/config.toml", f'[[commands]]\nname = "both"\nsteps = ["{first}", "second"]\n')


def subscribe(api: Pane) -> None:
    """Claude Code has usage limits only on a subscription, which a made-up token imitates."""
    if api.agent.name == "claude":
        del os.environ["ANTHROPIC_API_KEY"]
        os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "offline-not-a-token"
        os.environ["CLAUDE_CODE_SUBSCRIPTION_TYPE"] = "max"


@on(["kimi"])
def a_cue_stays_behind_the_persons_first_prompt_if_that_fails(api: Pane) -> None:
    person = sit_at(api)
    api.type_draft(person, "HTTP=400")
    api.queue("afterwards")
    api.waits_for("draft")
    person.write(api.agent.submit_key)
    stays_paused(api, "error", "HTTP=400")


@on(["aider"])
def a_command_that_carries_a_prompt_is_a_turn_like_any_other(api: Pane) -> None:
    person = sit_at(api)
    api.send("/ask HANG")
    api.see("word1")
    api.queue("/code Now push it")
    interrupt(person, api.agent.interrupts[0])
    stays_paused(api, "interrupted", "HANG")
    assert json.loads(cuebar("turns", "--json", api.name).stdout)["cue"] == "1"
    cuebar("retry", api.name)
    api.model.gets("HANG", "HANG")


@on(AGENTS)
def an_interrupt_pauses_the_queue_until_a_click_on_resume(api: Pane) -> None:
    person = sit_at(api)
    for keys in api.agent.interrupts:
        api.model.forget()
        queue_behind_a_turn(api, "Now push it")
        interrupt(person, keys)
        stays_paused(api, "interrupted", "HANG")
        assert api.has(last_outcome="interrupted")
        cuebar("wait", api.name, exits=5)
        if api.agent.gives_back:
            person.type(BACKSPACE * len("HANG"))
        person.click("Resume")
        api.model.gets("HANG", "Now push it")
        api.becomes(last_outcome="completed", paused=False, status=WAITING)


@on(AGENTS)
def a_refused_approval_pauses_the_queue(api: Pane) -> None:
    person = sit_at(api)
    reach_approval(api)
    api.queue("Now push it")
    assert close_dialog(person, api.agent, api.agent.approval, api, api.agent.refusal)
    stays_paused(api, "refused", "APPROVE")
    assert api.has(last_outcome="refused") and not APPROVED.exists()
    cuebar("wait", api.name, exits=5)
    person.click(r"paused:.*(More)")
    person.click("Cancel all cues")
    api.becomes(queue=[], paused=False)
    api.turn("something else")
    api.model.gets("APPROVE", "something else")


@on(FLAGSHIPS)
def the_row_that_says_no_is_a_refusal_too_and_of_the_persons_own_prompt(api: Pane) -> None:
    person = sit_at(api)
    api.submit(person, "APPROVE")
    api.see(api.agent.approval)
    api.queue("Now push it")
    digit = until("the row that says no", lambda: api.shows(r"(\d)\. No\b"))[1]
    assert close_dialog(person, api.agent, api.agent.approval, api, digit)
    stays_paused(api, "refused", "APPROVE")


@on(FLAGSHIPS)
def an_interrupt_fails_ask_and_leaves_an_empty_queue_running(api: Pane) -> None:
    person = sit_at(api)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(cuebar, "ask", "--timeout", "20", api.name, "HANG", exits=5)
        api.see(r"(?i)(word|step) ?1")
        person.write(ESC)
        assert not asked.result().stdout.strip()
    api.becomes(last_outcome="interrupted", paused=False, pause_reason=None)
    api.turn("afresh")
    api.model.gets("HANG", "afresh")


@on(FLAGSHIPS)
def model_still_opens_after_an_interrupt_and_the_prompt_behind_it_waits(api: Pane) -> None:
    person = sit_at(api)
    queue_behind_a_turn(api, api.agent.model_command, "Now push it")
    person.write(ESC)
    answer(api, person, api.agent.model_shown)
    stays_paused(api, "interrupted", "HANG")


@on(["claude"])
def a_prompt_that_an_early_interrupt_puts_back_does_not_free_the_queue(api: Pane) -> None:
    person = sit_at(api)
    api.send("DELAY")
    api.queue("Now push it")
    api.model.gets("DELAY")
    person.write(ESC)
    api.becomes(input="draft")
    person.type(BACKSPACE * len("DELAY "))
    api.becomes(input="empty")
    stays_paused(api, "interrupted", "DELAY")


@on(["codex"])
def closing_the_review_picker_keeps_the_commit_behind_it_waiting(api: Pane) -> None:
    person = sit_at(api)
    api.send("/review")
    api.queue("commit it")
    answer(api, person, api.agent.review_shown)
    lasts("the model's silence", lambda: not api.model.requests())
    assert api.has(paused=True) and queued(api) == ["commit it"]


@on(FLAGSHIPS)
def a_picker_that_nobody_watches_needs_the_person(api: Pane) -> None:
    api.start().ready()
    api.send(api.agent.model_command)
    api.see(api.agent.model_shown)
    until("the pane to need the person", lambda: api.has(needs_you=True), 3)


@on(FLAGSHIPS)
def a_failed_step_takes_the_later_ones_with_it(api: Pane) -> None:
    define_two_steps("/nonesuch x")
    person = sit_at(api)

    def delete_last_letter() -> bool:
        person.write(END + BACKSPACE)
        return api.has(input="empty")

    cuebar("do", "--no-wait", api.name, "both")
    until("the first step to end", lambda: "/nonesuch x" not in queued(api))
    # Codex leaves an unknown command in its box, and keys are held just after a command.
    if api.agent.name == "codex":
        api.becomes(input="draft")
        until("an empty box", delete_last_letter, 10)
    cuebar("resume", api.name, exits=None)
    api.turn("the end")
    assert "second" not in api.model.prompts()


@on(FLAGSHIPS)
def a_step_cancelled_after_a_restore_takes_the_later_ones_with_it(api: Pane) -> None:
    define_two_steps("first")
    api.start().ready()
    queue_behind_a_turn(api, "unrelated")
    cuebar("do", "--no-wait", api.name, "both")
    cuebar("shutdown")
    cuebar("restore")
    api.becomes(paused=True, input="empty")
    assert queued(api) == ["unrelated", "first", "second"]
    cuebar("cancel", api.name, api.info()["queue"][1]["id"])
    assert queued(api) == ["unrelated"]


@on(FLAGSHIPS)
def the_persons_own_pause_outlasts_a_turn_and_an_empty_queue(api: Pane) -> None:
    person = sit_at(api)
    cuebar("pause", api.name)
    api.submit(person, "mine")
    api.becomes(last_outcome="completed")
    api.queue("later")
    stays_paused(api, "person", "mine")
    cuebar("resume", api.name)
    api.model.gets("mine", "later")


@on(FLAGSHIPS)
def a_limit_pauses_the_queue_and_a_command_after_resume_does_not(api: Pane) -> None:
    subscribe(api)
    person = sit_at(api)
    api.type_draft(person, "x")
    for text in "LIMIT=600", api.agent.context_command, "afterwards":
        api.queue(text)
    person.write(BACKSPACE)
    stays_paused(api, "limit", "LIMIT=600")
    assert api.has(last_outcome="limit")
    person.see("Continue at")
    assert "the limit resets at" in cuebar("explain", api.name).stdout
    cuebar("wait", api.name, exits=5)

    # Claude Code reports the error again after a command, which is no new turn.
    api.model.lift_limit()
    cuebar("resume", api.name)
    api.see(api.agent.context_shown)
    if api.agent.name == "codex":  # It shows this in a dialog.
        answer(api, person, api.agent.context_shown)
    api.model.gets("LIMIT=600", "afterwards")


@on(FLAGSHIPS)
def retry_sends_the_cue_that_met_the_limit_before_those_behind_it(api: Pane) -> None:
    subscribe(api)
    api.start().ready()
    cuebar("pause", api.name)
    api.queue("LIMIT=600")
    api.queue("afterwards")
    cuebar("resume", api.name)
    api.becomes(pause_reason="limit")
    api.model.lift_limit()
    cuebar("retry", api.name)
    api.model.gets("LIMIT=600", "LIMIT=600", "afterwards")
