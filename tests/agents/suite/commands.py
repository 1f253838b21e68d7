"""The person's own settings, commands and skills."""

import json
import os
import shutil
import subprocess

from harness.agents import AGENTS, FLAGSHIPS, OTHERS
from harness.pane import WAITING, Pane, cuebar
from harness.sandbox import HOME, PROJECT, write
from harness.terminal import Terminal
from harness.waiting import until

from .case import answer, on, press, sit_at


def choose(person: Terminal, name: str, description: str) -> None:
    """Finds a command in the list under the button, and clicks it."""
    press(person, "/ Commands")
    person.type(name.lstrip("/$"))
    person.see(f"› {name.lstrip('/$')}")
    # Only a row of the list counts, since an agent's tip of the day can name the same command.
    until("the list to be filtered", lambda: not person.shows("│.{1,4}/compact"))
    person.click(rf"({name.replace('$', '[$]')}) .*{description}")


def describe(name: str, description: str) -> str:
    return f"---\nname: {name}\ndescription: {description}\n---\nSay that you did it.\n"


@on(FLAGSHIPS)
def settings_behind_a_symlink_and_the_project_stay_as_they_were(api: Pane) -> None:
    settings = HOME / api.agent.settings
    before = settings.read_text()
    target = write(f"dotfiles/{settings.name}", before)
    # Permissions do not bind root.
    subprocess.run(["mount", "--bind", "-o", "ro", target.parent, target.parent], check=True)
    settings.unlink()
    settings.symlink_to(target)
    api.start().ready()
    api.turn("hello")
    api.model.gets("hello")
    api.becomes(status=WAITING, guessed=False)
    cuebar("shutdown")
    assert settings.is_symlink() and settings.read_text() == before
    assert not subprocess.check_output(["git", "status", "--porcelain", "--ignored"])


@on(["claude"])
def own_settings_hooks_and_status_line_work_beside_cuebars(api: Pane) -> None:
    def hook(event: str) -> dict:
        return {"hooks": {event: [{"hooks": [{"type": "command", "command": f"touch ~/{event}"}]}]}}

    saved = json.loads((HOME / api.agent.settings).read_text())
    write(api.agent.settings, json.dumps(saved | hook("UserPromptSubmit")))
    line = {"type": "command", "command": "grep -q session_id && echo My own line"}
    own = write("own.json", json.dumps({"statusLine": line} | hook("Stop")))
    api.start("--settings", str(own)).ready()
    tokens, percent = api.agent.tokens_low
    api.turn(f"TOKENS={tokens}")
    api.becomes(context_percent=percent, status=WAITING, guessed=False)
    api.see("My own line")
    until("both hooks", lambda: (HOME / "Stop").exists() and (HOME / "UserPromptSubmit").exists())


@on(["claude"])
def model_in_one_pane_warns_of_the_default_and_spares_the_other(api: Pane) -> None:
    person = sit_at(api)
    web = Pane(api.agent, "web").start()
    model = until("the other pane's model", lambda: web.info()["model"])
    settings = (HOME / api.agent.settings).read_text()
    api.type_draft(person, "wait")
    press(person, "Model")
    person.see("(?i)saves .*default")
    api.submit(person, " for it")
    api.see(api.agent.model_shown)
    answer(api, person, api.agent.model_shown)
    assert web.has(model=model) and not web.shows(api.agent.model_shown)
    assert (HOME / api.agent.settings).read_text() == settings


@on(FLAGSHIPS)
def a_skill_and_a_custom_command_run_from_the_list(api: Pane) -> None:
    write(f"app/{api.agent.project_skills}/ship/SKILL.md", describe("ship", "Ship the release"))
    command = 'name = "tidy"\ndescription = "Tidy the branch"\ntext = "tidy {{branch}} now"'
    write("cuebar/config.toml", f"[[commands]]\n{command}\n")
    person = sit_at(api)
    skill = api.agent.skill_prefix + "ship"
    choose(person, skill, "Ship the release")
    api.model.gets(skill)
    choose(person, "tidy", "Tidy the branch")
    api.model.gets(skill, "tidy main now")
    cuebar("do", api.name, "tidy")
    api.model.gets(skill, "tidy main now", "tidy main now")


@on(FLAGSHIPS)
def new_commands_and_skills_are_listed_with_the_config_folder_moved(api: Pane) -> None:
    moved = HOME / "moved"
    shutil.copytree((HOME / api.agent.settings).parent, moved)
    for state in HOME.glob(f".{api.agent.name}.json"):
        shutil.copy(state, moved)
    os.environ[api.agent.folder_variable] = str(moved)
    person = sit_at(api)

    prefix = api.agent.skill_prefix
    files = {
        f"{prefix}zship": PROJECT / api.agent.project_skills / "zship/SKILL.md",
        f"{prefix}zmine": moved / "skills/zmine/SKILL.md",
    }
    if api.agent.has_commands:
        files |= {"/zgit:tidy": moved / "commands/zgit/tidy.md", "/zlink": HOME / "linked.md"}
    for number, (name, path) in enumerate(files.items()):
        write(str(path), describe(name[1:], f"Description {number}"))
    if api.agent.has_commands:
        (moved / "commands/zlink.md").symlink_to(files["/zlink"])

    press(person, "/ Commands")
    person.type("z")
    for number, name in enumerate(files):
        person.see(rf"[{name[0]}]{name[1:]} .*Description {number}")


@on(name for name in OTHERS if AGENTS[name].project_skills)
def a_skill_from_the_list_reaches_the_model(api: Pane) -> None:
    write(f"app/{api.agent.project_skills}/ship/SKILL.md", describe("ship", "Ship the release"))
    choose(sit_at(api), api.agent.skill_prefix + "ship", "Ship the release")
    until("a request to the model", api.model.requests)
    api.becomes(queue=[], paused=False)
