"""Work that a test scripts for a mock model, which the agent then does with its own tools.

~/mock/jobs.json maps a regular expression for a prompt to the steps of its turn:
["say", text], ["bash", command], ["write", path, text] or ["edit", path, old lines, new lines].
["tokens", count] and ["title", text] set what the model reports from then on.
"""

import json
import re
from pathlib import Path

Step = list[str]
pending: dict[str, list[Step]] = {}
told: dict[str, str] = {"tokens": "1000", "title": "Mock title"}


def begin(conversation: str, prompt: str, reads_first: bool = False) -> None:
    file = Path.home() / "mock/jobs.json"
    jobs = json.loads(file.read_text()) if file.exists() else {}
    pending[conversation] = steps = []
    for step in next((jobs[pattern] for pattern in jobs if re.search(pattern, prompt)), []):
        if step[0] in told:
            told[step[0]] = step[1]
            continue
        steps += [["read", step[1]], step] if step[0] == "edit" and reads_first else [step]


def take(conversation: str) -> Step | None:
    steps = pending.get(conversation)
    return steps.pop(0) if steps else None
