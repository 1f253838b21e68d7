"""The log of the chat-completions mocks, in whose requests one turn can bring several prompts."""

import json
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import history

Json = dict[str, Any]
SUMMARY = "A short summary."
# What stands for the conversation after a compaction, which Copilot words itself.
COMPACTED = re.compile(rf"{SUMMARY}|^The conversation history has been summarized")
logged: set[str | None] = set()


def images(message: Json) -> int:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    return sum(part["type"] == "image_url" for part in parts)


def log(request: Json, classify: Callable[[Json], tuple[str, str | None]]) -> None:
    """Logs the request, after any new prompts that came with no reply between them and the last."""
    kind, last = classify(request)
    *messages, newest = [message for message in request["messages"] if message["role"] != "system"]
    prompts = [(last if kind == "turn" else None, images(newest))]
    while kind == "turn" and messages and messages[-1]["role"] == "user":
        earlier_kind, text = classify({**request, "messages": messages})
        if earlier_kind == "turn" and text and text not in logged and not COMPACTED.search(text):
            prompts.insert(0, (text, images(messages[-1])))
        messages = messages[:-1]
    logged.update(prompt for prompt, _ in prompts)
    held = {
        "remembers": re.findall(r"REMEMBER=(\w+)", str(request)),
        "history": history.marks(request),
    }
    with open(sys.argv[2], "a") as file:
        for prompt, count in prompts:
            entry = {"time": time.time(), "prompt": prompt, "kind": kind, "images": count}
            print(json.dumps(entry | held), file=file)
