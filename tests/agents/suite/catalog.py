"""Commands lists what the agent itself offers, judged by the agent's own popup."""

import json
import os
import re
import subprocess
import time

from harness.agents import AGENTS
from harness.extras import SET_UPS
from harness.pane import Pane, cuebar
from harness.profiles import shipped_profile
from harness.sandbox import PROJECT
from harness.terminal import BACKSPACE, ESC, Terminal
from harness.waiting import until, within

from .case import on, press, sit_at

DOWN = "\x1b[B"
MINE = r"[\w:/-]*zq[\w:-]+"
# Names in a popup, and the names under which they run. None: the name cannot be typed.
SPELLINGS: dict[str, dict[str, str | None]] = {
    "claude": {"zqTwo": None},
    "codex": {
        "zqTwo": None,
        "zqonskill": "on:zqonskill",
        "source-command-zqoncomman": "on:source-command-zqoncommand",
    },
    "opencode": {"zqTwo": None},
}
# The ways of naming that differ from a plain skill's.
TO_RUN = {
    "claude": ["on:zqoncommand", "on:zqonskill", "zqinside"],
    "codex": ["on:zqonskill", "zqdeep"],
    "gemini": ["zqoncommand", "zqtwo_words", "on:zqonskill"],
    "opencode": ["git/zqnested", "zqjsonc", "zqrenamed", "zqdeep"],
    "cline": ["zqtwo-words", "zqrenamed"],
    "copilot": ["on:zqonskill"],
}


def scroll_through(person: Terminal, pattern: str) -> set[str]:
    """All that matches while the choice goes down the open list, until nothing new comes."""
    person.see(pattern)
    found: set[str] = set()
    stale = 0
    while stale < 24:
        shown = {name.lstrip("/") for name in re.findall(pattern, person.text(), re.M)}
        stale = stale + 1 if shown <= found else 0
        found |= shown
        before = person.text()
        person.write(DOWN)
        within(0.5, lambda before=before: person.text() != before)
        time.sleep(0.03)
    return found


def offered(api: Pane, person: Terminal) -> set[str]:
    if api.agent.name == "opencode":  # Its popup stops at ten matches, and shows no skills.
        config, skills = (
            json.loads(subprocess.check_output(["opencode", "debug", what]))
            for what in ("config", "skill")
        )
        names = [*config["command"], *(skill["name"] for skill in skills)]
        return {name.split()[0] for name in names if "zq" in name}
    person.type(api.agent.skill_prefix + "zq")
    names = scroll_through(person, rf"(?<!\S)({MINE})(?!\.toml)\b")
    person.type(BACKSPACE * 3)
    api.ready()
    return names


@on(SET_UPS)
def commands_lists_what_the_agent_offers_and_do_runs_it(api: Pane) -> None:
    SET_UPS[api.agent.name]()
    os.chdir(PROJECT / "web/ui")
    person = sit_at(api)
    press(person, "/ Commands")
    person.type("zq")
    listed = scroll_through(person, rf"│.{{1,4}}[/$]({MINE})")
    person.write(ESC)
    until("the list to close", lambda: not person.shows("Commands for"))

    spellings = SPELLINGS.get(api.agent.name, {})
    names = {name for name in offered(api, person) if not name.startswith("home/")}
    expected = {spellings.get(name, name) for name in names} - {None}
    assert listed == expected, f"missing {expected - listed}, too many {listed - expected}"

    for name in TO_RUN[api.agent.name]:
        api.model.forget()
        cuebar("do", api.name, name)
        until(f"{name} to reach the model", api.model.requests)
        api.ready()


@on(name for name in AGENTS if name != "aider")
def every_built_in_command_is_in_the_agents_popup(api: Pane) -> None:
    person = sit_at(api)
    api.turn("hello")  # Some need a conversation.
    person.type("/")
    row = r"^[ │┃❯›→]*(/?[a-z][\w-]*)\S*(?: [(/]\S+)* {2,}\S"
    if api.agent.name == "qwen":  # Its rows give arguments in any words.
        row = r"^  [> ] ([a-z][\w-]*) .* {2,}\S"
    until("the popup", lambda: len(re.findall(row, person.text(), re.M)) >= 4)
    missing = built_in(api) - scroll_through(person, row) - {"redo"}  # It shows only after /undo.
    for name in missing:  # The whole list may have a command under another of its names.
        person.type(name)
        person.see(rf"^[ │┃❯›→]*/?{name} {{2,}}\S")
        person.type(BACKSPACE * len(name))


@on(["aider"])
def every_built_in_command_is_in_the_agents_help(api: Pane) -> None:
    api.start().ready()
    api.send("/help")
    api.see("^/web ")
    text = cuebar("read", "--history", api.name).stdout
    shown = set(re.findall(r"^/(\S+) ", text, re.M))
    assert not built_in(api) - shown, built_in(api) - shown


def built_in(api: Pane) -> set[str]:
    return {name[1:] for name in shipped_profile(api.agent.name)["commands"]}
