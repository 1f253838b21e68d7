"""A queue that is left alone: checks, a usage limit, a second pane and a server that is killed."""

import json
import os
import signal
import time

from harness import processes
from harness.agents import FLAGSHIPS
from harness.pane import Pane, cuebar
from harness.sandbox import HOME, write
from harness.terminal import ESC, Terminal
from harness.waiting import until

from .case import on, sit_at
from .queue import subscribe

CONFIG = """after_limit = "continue"
[[commands]]
name = "ship"
steps = ["Implement", { check = "sh ~/check", fix = "Fix:" }, "Document LIMIT=5", "Commit"]
"""
# Its second run lasts until it is killed. The first and third fail.
CHECK = 'echo >>~/runs; n=$(wc -l <~/runs); [ $n != 2 ] || sleep 600; echo "run $n"; [ $n = 4 ]'
GO_ON = "Your usage limit has reset. Go on from where you stopped."


def fix(run: int) -> str:
    return f"Fix:\n\n`sh ~/check` exited with 1. The end of its output:\n```\nrun {run}\n```"


@on(FLAGSHIPS)
def a_night(api: Pane) -> None:
    subscribe(api)
    write("cuebar/config.toml", CONFIG)
    write("check", CHECK)
    web = Pane(api.agent, "web").start()
    api.start().ready()
    cuebar("do", api.name, "ship", "--no-wait")
    cuebar("send", web.name, "Use it", "--after", api.name, "--no-wait")

    runs = HOME / "runs"
    until("the second run", lambda: runs.exists() and len(runs.read_text()) == 2)
    os.kill(processes.parent(api.info()["pid"]), signal.SIGKILL)
    until("the server to go", lambda: cuebar("restore", exits=None).stdout)
    for pane in web, api:
        cuebar("resume", pane.name)

    api.becomes(last_outcome="limit")
    until("the rest of the night", lambda: "Use it" in api.model.prompts(), 150)
    own = ["Implement", fix(1), fix(3), "Document LIMIT=5", GO_ON, "Commit"]
    api.model.gets(*own, "Use it")
    times = {entry["prompt"]: entry["time"] for entry in api.model.requests()}
    assert times[GO_ON] - times["Document LIMIT=5"] > 30

    turns = [json.loads(line) for line in cuebar("turns", api.name, "--json").stdout.splitlines()]
    outcomes = ["limit" if "LIMIT" in prompt else "completed" for prompt in own]
    assert [(turn["prompt"], turn["outcome"]) for turn in turns] == [
        *zip(own, outcomes, strict=True)
    ], turns
    person = Terminal(["cuebar"])
    person.click(rf" ({api.name}) +(done|idle)")
    person.type("\x1cT")
    person.see(r"(?s)Commit.*Go on from.*usage limit.*Document")


@on(FLAGSHIPS)
def the_bar_shows_the_limit_that_the_agent_reports(api: Pane) -> None:
    subscribe(api)
    person = sit_at(api)
    assert api.has(limits=[])
    api.turn("USED=62")
    person.see(r"5h 62%")
    [limit] = api.info()["limits"]
    assert abs(limit["resets_at"] - time.time() - 3600) < 120
    api.send("LIMIT=7200")
    person.click(r"Continue at")
    api.waits_for("limit")


@on(["claude"])
def an_agent_that_continues_by_itself_is_only_waited_for(api: Pane) -> None:
    subscribe(api)
    api.start().ready()
    for text in "LIMIT=3", "afterwards":
        api.queue(text)
    api.becomes(pause_reason="limit")
    until("the queue to follow", lambda: "afterwards" in api.model.prompts(), 200)
    assert GO_ON not in api.model.prompts(), api.model.prompts()


@on(["claude"])
def esc_at_the_agents_own_countdown_stops_a_queue_that_was_set_to_continue(api: Pane) -> None:
    subscribe(api)
    write("cuebar/config.toml", CONFIG)
    person = sit_at(api)
    for text in "LIMIT=600", "afterwards":
        api.queue(text)
    api.becomes(state="waiting")
    api.see("(?i)esc to cancel")
    person.write(ESC)
    api.becomes(state="stopped", paused=True)
