"""The log of the chat-completions mocks, in whose requests one turn can bring several prompts."""

import json
import re
import sys
import time
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
SUMMARY = "A short summary."
# What stands for the conversation after a compaction, which Copilot words itself.
COMPACTED = re.compile(rf"{SUMMARY}|^The conversation history has been summarized")
logged: set[str | None] = set()


def log(request: Json, classify: Callable[[Json], tuple[str, str | None]]) -> None:
    """Logs the request, after any new prompts that came with no reply between them and the last."""
    kind, last = classify(request)
    prompts = [last if kind == "turn" else None]
    messages = [message for message in request["messages"] if message["role"] != "system"][:-1]
    while kind == "turn" and messages and messages[-1]["role"] == "user":
        earlier_kind, text = classify({**request, "messages": messages})
        if earlier_kind == "turn" and text and text not in logged and not COMPACTED.search(text):
            prompts.insert(0, text)
        messages = messages[:-1]
    logged.update(prompts)
    remembers = re.findall(r"REMEMBER=(\w+)", str(request))
    with open(sys.argv[2], "a") as file:
        for prompt in prompts:
            entry = {"time": time.time(), "prompt": prompt, "kind": kind, "remembers": remembers}
            print(json.dumps(entry), file=file)
