"""Conversations and queues come back after the server has ended."""

import os
import signal
from pathlib import Path

from harness import processes
from harness.agents import AGENTS, OTHERS
from harness.pane import Pane, cuebar
from harness.waiting import lasts, until

from .case import on, reach_approval, sit_at


@on(AGENTS)
def a_conversation_resumes_after_shutdown_and_restore(api: Pane) -> None:
    api.start().ready()
    api.turn("REMEMBER=walrus")
    cuebar("shutdown")
    cuebar("restore")
    api.ready()
    api.turn("what was it")
    api.model.gets("REMEMBER=walrus", "what was it")
    assert api.model.remembered() == {"walrus"}


@on(AGENTS)
def two_agents_in_one_folder_each_get_their_own_conversation_back(api: Pane) -> None:
    both = api.start(), Pane(api.agent, "web").start()
    for pane in both:
        pane.turn(f"REMEMBER={pane.name}")
    cuebar("shutdown")
    cuebar("restore")
    for pane in both:
        pane.turn(f"who is {pane.name}")
        assert pane.model.remembered() == {pane.name}


@on(["claude"], beside=("codex",))
def both_conversations_and_a_paused_queue_come_back_after_sigkill(api: Pane) -> None:
    person = sit_at(api)
    web = Pane(AGENTS["codex"], "web").start()
    for pane in api, web:
        pane.turn(f"REMEMBER={pane.name}")
    reach_approval(web)
    person.see("web .*approval")
    api.send("HANG")
    api.model.gets("REMEMBER=api", "HANG")
    api.queue("afterwards")
    api.waits_for("working")

    server = processes.parent(api.info()["pid"])
    assert Path(f"/proc/{server}/exe").resolve().name == "cuebar"
    os.kill(server, signal.SIGKILL)
    until("the client to notice", lambda: person.process.poll() is not None)
    cuebar("restore")
    api.becomes(paused=True, input="empty")
    api.see("REMEMBER=api")
    lasts(
        "the paused queue", lambda: [cue["text"] for cue in api.info()["queue"]] == ["afterwards"]
    )
    api.model.forget()
    cuebar("resume", api.name)
    until("the cue to arrive", lambda: "afterwards" in api.model.prompts())
    web.turn("and you")
    assert (api.model.remembered(), web.model.remembered()) == ({"api"}, {"web"})


@on(name for name in OTHERS if name != "aider")
def the_conversation_after_a_clear_is_the_one_that_is_asked_and_resumed(api: Pane) -> None:
    api.start().ready()
    api.turn("REMEMBER=old")
    api.send(api.agent.clear_command)
    assert cuebar("ask", api.name, "REMEMBER=new").stdout.strip() == "Reply number 2."
    cuebar("shutdown")
    cuebar("restore")
    api.turn("what was it")
    assert api.model.remembered() == {"new"}


@on(["kimi", "opencode2"])
def a_clear_after_a_restart_is_followed(api: Pane) -> None:
    api.start().ready()
    api.turn("ECHO=1")
    cuebar("restart", api.name)
    api.send(api.agent.clear_command)
    assert cuebar("ask", api.name, "ECHO=2").stdout.strip() == "Echo 2."
    assert "ECHO=1" not in cuebar("turns", api.name).stdout
