"""A heavy user's home: a wrapper, another config folder, hooks, a status line, a plugin, keys."""

import dataclasses
import json
import os
import shutil
import subprocess

from . import hooks
from .agents import AGENTS, Flagship
from .sandbox import HOME, MOVED, write
from .terminal import CTRL_J


def furnish(name: str) -> None:
    agent = AGENTS[name]
    if not isinstance(agent, Flagship):
        return
    usual, folder = f".{name}", f"accounts/work {name}"
    (HOME / "accounts").mkdir(exist_ok=True)
    (HOME / usual).rename(HOME / folder)
    MOVED[usual] = folder
    agent = AGENTS[name] = dataclasses.replace(
        agent,
        settings=agent.settings.replace(usual, folder),
        hooks_file=agent.hooks_file.replace(usual, folder),
        allow_rules=agent.allow_rules.replace(usual, folder)
        if agent.allow_rules.startswith(usual)
        else agent.allow_rules,
        submit_key=CTRL_J,
    )
    wrap(agent, folder)
    {"claude": furnish_claude, "codex": furnish_codex}[name](agent, folder)
    for event in "SessionStart", "Stop":
        hooks.add(agent, event, "cat >> ~/hooks.log")


def wrap(agent: Flagship, folder: str) -> None:
    """Only the wrapper knows the config folder, and it stays as the agent's parent."""
    variable, flags = agent.folder_variable, " ".join(agent.hook_arguments)
    script = f"""#!/bin/sh
export {variable}="${{{variable}:-$HOME/{folder}}}"
case " $* " in *" {flags} "* | " plugin "* | " sandbox "*) ;; *) set -- "$@" {flags} ;; esac
{shutil.which(agent.name)} "$@"
"""
    wrapper = write(f"wrappers/{agent.name}", script)
    os.environ["PATH"] = f"{wrapper.parent}:{os.environ['PATH']}"


def furnish_claude(agent: Flagship, folder: str) -> None:
    (HOME / ".claude.json").rename(HOME / folder / ".claude.json")
    (HOME / ".claude.json").symlink_to(HOME / folder / ".claude.json")
    os.environ["CLAUDE_CODE_TMPDIR"] = str(HOME / folder / "tmp")
    file = HOME / agent.settings
    line = write("bin/status-line", "#!/bin/sh\ncat > /dev/null\necho my own line\n")
    status_line = {"statusLine": {"type": "command", "command": str(line)}}
    file.write_text(json.dumps(json.loads(file.read_text()) | status_line))
    keys = {"context": "Chat", "bindings": {"enter": "chat:newline", "ctrl+j": "chat:submit"}}
    write(f"{folder}/keybindings.json", json.dumps({"bindings": [keys]}))
    install_plugin("claude", "install")


def furnish_codex(agent: Flagship, folder: str) -> None:
    with open(HOME / agent.settings, "a") as config:
        config.write('[tui]\nstatus_line = ["model-with-reasoning", "current-dir", "git-branch"]\n')
        config.write('[tui.keymap]\ncomposer.submit = "ctrl-j"\neditor.insert_newline = "enter"\n')
    install_plugin("codex", "add")


def install_plugin(program: str, verb: str) -> None:
    plugin = {"name": "tools", "source": "./tools"}
    market = {"name": "mine", "owner": {"name": "me"}, "plugins": [plugin]}
    write("market/.claude-plugin/marketplace.json", json.dumps(market))
    write("market/tools/.claude-plugin/plugin.json", '{"name": "tools", "version": "1.0.0"}')
    write(
        "market/tools/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\n---\nTidy.\n"
    )
    for words in ("marketplace", "add", str(HOME / "market")), (verb, "tools@mine"):
        subprocess.run([program, "plugin", *words], check=True, timeout=60)
