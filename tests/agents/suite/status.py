"""The status that cuebar shows is the agent's true one."""

import os

from harness.agents import AGENTS, FLAGSHIPS
from harness.pane import WAITING, Pane, cuebar
from harness.sandbox import HOME, write
from harness.terminal import ENTER
from harness.waiting import lasts, until

from .case import answer, on, reach_approval, sit_at


@on(FLAGSHIPS)
def a_silent_tool_and_an_agent_within_it_change_nothing(api: Pane) -> None:
    path = f"PATH={os.environ['PATH']}"  # Codex runs commands in a login shell, which resets it.
    inner = f"{api.agent.headless} 'inner TOKENS=90000' </dev/null >~/inner.log 2>&1"
    write(
        "script.sh", f"{path}\n{inner}\ntouch ~/inner-done\nuntil [ -e ~/go ]; do sleep 0.1; done\n"
    )
    tokens, percent = api.agent.tokens_low
    outer = f"REMEMBER=outer TOKENS={tokens}"
    person = sit_at(api)
    api.turn(outer)
    api.becomes(context_percent=percent)
    reach_approval(api, f"SCRIPT TOKENS={tokens}")
    model = api.info()["model"]
    api.queue("afterwards")
    answer(api, person, api.agent.approval)
    until("the inner agent to finish", (HOME / "inner-done").exists)
    same = {"status": "working", "model": model, "context_percent": percent}
    lasts(f"{same}", lambda: api.has(**same) and api.reasons() == ["working"], 3)
    (HOME / "go").touch()
    api.model.gets(outer, f"SCRIPT TOKENS={tokens}", "inner TOKENS=90000", "afterwards")

    api.ready()
    cuebar("shutdown")
    cuebar("restore")
    api.turn("and now")
    assert api.model.remembered() == {"outer"}


@on(FLAGSHIPS)
def a_background_command_is_counted_and_holds_no_cue(api: Pane) -> None:
    api.start().ready()
    api.turn(api.agent.background_word)
    api.becomes(status=WAITING, background=1)
    api.turn("meanwhile")
    api.model.gets(api.agent.background_word, "meanwhile")


@on(FLAGSHIPS)
def an_agent_behind_a_wrapper_takes_cues(api: Pane) -> None:
    wrapper = write("bin/wrapper", f'#!/bin/sh\n{api.agent.name} "$@"\necho ended\n')
    api.start(program=str(wrapper)).ready()
    api.turn("hello")
    api.model.gets("hello")
    api.becomes(profile=api.agent.name, status=WAITING, guessed=False)


@on(FLAGSHIPS)
def an_agent_started_by_hand_takes_cues_and_the_shell_gets_none(api: Pane) -> None:
    os.environ["PS1"] = "shell> "
    person = api.start_attached("--norc", program="bash")
    person.see("shell>")
    person.type(api.agent.name + ENTER)
    api.becomes(profile=api.agent.name)
    api.turn("hello")
    api.model.gets("hello")

    api.submit(person, "/exit")
    api.see(r"^shell>\s*\Z")
    assert api.send("touch reached-the-shell", timeout=2, exits=3)["state"] != "delivered"
    assert not api.shows("reached-the-shell")


@on(FLAGSHIPS)
def a_model_changed_by_hand_shows_by_the_next_turn(api: Pane) -> None:
    person = sit_at(api)
    before = until("the first model", lambda: api.info()["model"])
    api.submit(person, f"/model {api.agent.other_model}")
    api.ready()
    api.turn("hello")
    until("the new model", lambda: api.agent.other_model in (api.info()["model"] or "").lower())
    assert api.info()["model"] != before
    person.see(rf"{api.name}.*{api.info()['model']}")


@on(AGENTS)
def an_error_keeps_the_cues_behind_it_queued(api: Pane) -> None:
    person = sit_at(api)
    api.type_draft(person, "HTTP=")
    for text in "one", "two", "three":
        api.queue(text)
    api.submit(person, "400")
    api.becomes(status="error", paused=True, pause_reason="error", last_outcome="error")
    lasts("the queue", lambda: len(api.reasons()) == 3)
    cuebar("wait", api.name, exits=5)
    api.model.gets("HTTP=400")
    cuebar("resume", api.name)
    api.model.gets("HTTP=400", "one", "two", "three")


@on(FLAGSHIPS)
def only_a_pane_out_of_sight_rings_and_once_a_change(api: Pane) -> None:
    person = sit_at(api)
    api.turn("watched")
    cuebar("run", "--detach", "--name", "other", "--", "sh", "-c", "echo Somewhere else; exec cat")
    person.click("other")
    person.see("Somewhere else")
    assert person.screen.bells == 0
    api.turn("unwatched")
    until("a bell for the finished turn", lambda: person.screen.bells == 1)
    reach_approval(api)
    until("a bell for the approval", lambda: person.screen.bells == 2)
    lasts("two bells", lambda: person.screen.bells == 2)


@on(FLAGSHIPS)
def wait_never_takes_the_previous_turn_for_this_one(api: Pane) -> None:
    api.start().ready()
    api.turn("quick")
    api.turn("SLOW")
    assert api.shows("Reply number 2")
