"""The person's own hooks, in the agent's own settings."""

import json

from .agents import Agent
from .sandbox import HOME, write

BLOCKED = "FORBIDDEN"
BLOCK_BY_EXIT = f"if grep -q {BLOCKED}; then echo 'Not this one.' >&2; exit 2; fi"


def add(agent: Agent, event: str, script: str) -> None:
    """Makes a shell script the agent's hook for an event. Start it with its `hook_arguments`."""
    file = HOME / agent.hooks_file
    settings = json.loads(file.read_text()) if file.exists() else {}
    command = write(f"hooks/{event}", f"#!/bin/sh\n{script}\n")
    entry = {"hooks": [{"type": "command", "command": str(command)}]}
    settings.setdefault("hooks", {})[event] = [entry]
    file.write_text(json.dumps(settings))
