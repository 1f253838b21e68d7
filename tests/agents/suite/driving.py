"""Agents that drive agents, and a release that cuebar cannot read."""

import json
import re
import subprocess

from harness.model import Model
from harness.pane import Pane, cuebar, panes
from harness.sandbox import write

from .case import on


@on(["codex"])
def in_a_sandbox_the_error_names_it(api: Pane) -> None:
    api.start().ready()
    command = ["codex", "sandbox", "--", "cuebar", "send", api.name, "hello"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "a sandbox blocks the socket" in done.stderr, done
    assert api.model.prompts() == []


@on(["claude"], beside=("codex",))
def an_agent_with_the_skill_asks_another_and_the_receipt_names_it(api: Pane) -> None:
    skill = cuebar("skill").stdout
    write(".claude/skills/cuebar/SKILL.md", skill)
    write("script.sh", "set -e\n" + skill.split("```")[1].removeprefix("sh"))
    api.start("--allowedTools", "Bash").ready()
    cuebar("do", api.name, "cuebar")
    api.turn("SCRIPT")
    Model("codex").gets("Review src/tax.rs", "Now fix the first finding")
    log = map(json.loads, cuebar("log", "--json", "helper").stdout.splitlines())
    assert [cue["from"] for cue in log if cue["source"] != "stop"] == [api.name] * 2
    assert list(panes()) == [api.name]


@on(["claude", "codex"])
def when_the_profile_stops_fitting_the_bar_names_the_release(api: Pane) -> None:
    said = subprocess.check_output([api.agent.name, "--version"], text=True)
    override = 'tested = "0.0.1"\n[box]\nprompt = "nothing like it"\n'
    write(f"cuebar/agents/{api.agent.name}.toml", override)
    person = api.start_attached()
    api.queue("hello")
    person.see(re.escape(re.search(r"\d+\.[\d.]+", said)[0] + " (tested: 0.0.1)"))
    assert api.model.prompts() == []
