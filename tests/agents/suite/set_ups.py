"""However an agent was started, cuebar knows where it works and brings its conversation back."""

import os
import shutil
import subprocess

from harness.agents import FLAGSHIPS
from harness.pane import Pane, cuebar
from harness.sandbox import HOME, PROJECT, write
from harness.terminal import ENTER

from .case import on


def comes_back_remembering(api: Pane, word: str) -> None:
    cuebar("shutdown")
    cuebar("restore")
    api.ready()
    api.turn("what was it")
    assert api.model.remembered() == {word}


@on([*FLAGSHIPS, "gemini"])
def an_agent_started_in_a_shell_answers_and_comes_back_in_its_folder(api: Pane) -> None:
    (PROJECT / "web").mkdir()
    os.environ["PS1"] = "shell> "
    person = api.start_attached("--norc", program="bash")
    person.see("shell>")
    person.type(f"cd web; alias ai='env A=1 {api.agent.name}'" + ENTER)
    api.becomes(cwd=str(PROJECT / "web"))
    person.type("ai" + ENTER)
    api.ready()
    assert cuebar("ask", api.name, "REMEMBER=walrus").stdout.strip()
    comes_back_remembering(api, "walrus")
    api.becomes(cwd=str(PROJECT / "web"), profile=api.agent.name)
    api.send("/quit" if api.agent.name == "gemini" else "/exit", exits=None)
    api.see(r"^shell>\s*\Z")
    api.becomes(profile=None)


@on(FLAGSHIPS)
def a_wrapper_that_chooses_the_config_folder_needs_no_profile(api: Pane) -> None:
    name, variable = api.agent.name, api.agent.folder_variable
    shutil.copytree((HOME / api.agent.settings).parent, HOME / "work")
    for state in HOME.glob(f".{name}.json"):
        shutil.copy(state, HOME / "work")
    script = f'#!/bin/sh\nexport {variable}=~/"${{1:?}}"\nshift\n{name} "$@"\necho ended\n'
    cuebar("run", "--detach", "--name", api.name, "--", str(write("bin/as", script)), "work")
    api.ready()
    assert cuebar("ask", api.name, "REMEMBER=walrus").stdout.strip()
    comes_back_remembering(api, "walrus")


@on(FLAGSHIPS)
def the_branch_is_that_of_the_folder_in_which_the_agent_works(api: Pane) -> None:
    if api.agent.name == "claude":
        flags, branch = ("--worktree", "otter"), "worktree-otter"
    else:
        subprocess.run(["git", "worktree", "add", "-q", "../otter"], check=True)
        flags, branch = ("--cd", "../otter"), "otter"
    cuebar("run", "--detach", "--name", api.name, "--", "env", "A=1", api.agent.name, *flags)
    api.turn("REMEMBER=walrus")
    api.becomes(branch=branch)
    comes_back_remembering(api, "walrus")
    api.becomes(branch=branch)


@on(["claude"])
def a_conversation_goes_to_another_endpoint_only_by_consent(api: Pane) -> None:
    api.start().ready()
    api.turn("REMEMBER=walrus")
    cuebar("shutdown")
    for file in (HOME / "cuebar").rglob("state.json"):
        assert os.environ["ANTHROPIC_API_KEY"] not in file.read_text()
    os.environ["ANTHROPIC_BASE_URL"] += "/"
    assert "ANTHROPIC_BASE_URL has another value" in cuebar("restore", exits=1).stderr
    cuebar("restore", "--allow-other-account")
    api.turn("what was it")
    assert api.model.remembered() == {"walrus"}


@on(["gemini"])
def a_conversation_that_the_person_picked_is_the_one_that_comes_back(api: Pane) -> None:
    api.start().ready()
    api.turn("REMEMBER=walrus")
    cuebar("stop", api.name)
    api.start("--resume", "latest").ready()
    assert cuebar("ask", api.name, "and now").stdout.strip() == "Reply number 2."
    comes_back_remembering(api, "walrus")
