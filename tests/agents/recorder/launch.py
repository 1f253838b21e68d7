"""Starts an agent as its profile does, with its hooks going to a file and no cuebar in between."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from harness.agents import AGENTS
from harness.pane import cuebar
from harness.profiles import shipped_profile
from harness.sandbox import HOME, PROJECT, write
from harness.waiting import until

HOOKS = HOME / "hooks.jsonl"
STAND_IN = f"""#!/usr/bin/env python3
import json, os, signal, sys
with open("{HOME}/launch.tmp", "w") as file:
    json.dump([sys.argv[1:], dict(os.environ)], file)
os.rename(file.name, "{HOME}/launch.json")
signal.pause()
"""
HOOK = f"""#!/usr/bin/env python3
import json, sys
event = json.load(sys.stdin)
if "--name" in sys.argv:
    event["hook"] = sys.argv[sys.argv.index("--name") + 1]
with open("{HOOKS}", "a") as file:
    file.write(json.dumps(event) + "\\n")
"""


@dataclass(frozen=True)
class Launch:
    command: list[str]
    files: list[str]  # Globs for the files of JSON that the profile follows.


def prepare(agent: str) -> Launch:
    """Has cuebar launch a stand-in, and takes over the arguments, variables and files it got."""
    stand_in, hook = write("stand-in", STAND_IN), write("hook", HOOK)
    cuebar("run", "--detach", "--name", "api", "--profile", agent, "--", str(stand_in))
    until("the stand-in to start", (HOME / "launch.json").exists)
    arguments, variables = json.loads((HOME / "launch.json").read_text())
    os.environ.update(variables)
    private = re.search(
        rf"{HOME}/cuebar/[\w/.-]+(?=/(plugin|status\.js|model\.log)\b)",
        json.dumps([arguments, variables]),
    )
    folder = private[0] if private else "/nonexistent"
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        file.write_text(re.sub(r'[^\s"]*/cuebar hook\b', str(hook), file.read_text()))

    profile = shipped_profile(agent)
    values = {"home": HOME, "cwd": PROJECT, "dir": folder, "pid": "*", "session": "*", "short": "*"}
    values["conversation"] = "*"
    values["agent"] = profile["launch"].get("folder", "").format(**values)
    followed = [rule for rule in profile["status"].get("follow", []) if "reply" not in rule]
    files = [rule["path"].format(**values) for rule in followed]
    return Launch([AGENTS[agent].program, *arguments], [str(HOOKS), *files])
