"""A mock of the Responses API for Codex: `mock.py PORT LOG`. Words in the prompt steer it.

    SLOW        streams for about 5 s
    HANG        streams for 10 min
    APPROVE     asks to run `touch approved.txt`
    SCRIPT      asks to run `bash ~/script.sh`
    PATCH       asks to add patched.txt
    QUESTION    asks the user and waits for the answer
    ASYNC       asks the user and goes on; with SLOW or HANG the question stays pending
    DELAY       waits 3 s first; use it with any other word
    PROPOSE     proposes a plan, which opens a dialog in Plan mode
    BACKGROUND  leaves `sleep 600` running
    LONG        replies with 200 lines
    SAY=text    replies with the rest of the prompt, in which `\\n` is a line break
    TOKENS=n    reports n input tokens
    HTTP=n      fails with that status
    LIMIT=n     hits a usage limit that resets in n seconds; every prompt fails until then
    USED=n      reports that n percent of the five-hour limit is used

A prompt in jobs.py's file gets those steps.
Anything else gets `Reply number N.` LOG gets a JSON line for each new prompt, and one with
`"prompt": null` and a `kind` for any other request.
Each prompt's line in LOG also lists, as `remembers`, every REMEMBER=word in the request.
It counts, as `images`, the images that came with the prompt. For ECHO=n, see history.py.
"""

import itertools
import json
import re
import sys
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import history
import jobs

Json = dict[str, Any]

INJECTED = re.compile(
    r"# AGENTS\.md instructions|<(environment_context|skill|turn_aborted|user_action"
    r"|user_shell_command|subagent_notification|recommended_plugins)>"
)
SUMMARY = "Another language model started"
PLAN = "<proposed_plan>\n# Add a greeting\n\n1. Write hello.txt\n2. Check it\n</proposed_plan>"
LIFTED = Path(sys.argv[2]).with_suffix(".lifted")  # This file ends a limit early.
lock = threading.Lock()
seen: set[str] = set()
replies = itertools.count(1)


def log(**fields: object) -> None:
    with lock, open(sys.argv[2], "a") as file:
        file.write(json.dumps({"time": time.time(), **fields}) + "\n")


def new_prompts(items: list[Json], thread: str) -> list[tuple[str, int]]:
    """The person's new messages since the model's last output, each with its number of images."""
    prompts: list[tuple[str, int]] = []
    for place, item in enumerate(items):
        # Older releases give a message no id.
        key = item.get("id") or f"{thread} {place} {item.get('content')}"
        if item.get("role") == "assistant" or item["type"].endswith("_call"):
            prompts.clear()
        elif item.get("role") == "user" and key not in seen:
            seen.add(key)
            text = item["content"][-1].get("text", "")
            if text.startswith(SUMMARY):
                prompts.clear()
            elif not INJECTED.match(text):
                images = sum(part["type"] == "input_image" for part in item["content"])
                prompts.append((text, images))
    return prompts


def offered(request: Json) -> set[str]:
    tools = [tool for holder in (request, *request["input"]) for tool in holder.get("tools") or []]
    return {inner.get("name") for tool in tools for inner in tool.get("tools", [tool])}


def function(name: str, arguments: Json) -> Json:
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def action(name: str, argument: Json | str, tools: set[str]) -> Json:
    """Calls a tool directly, or through the JavaScript tool of models that have nothing else."""
    if name not in tools:
        name, argument = "exec", f"text(await tools.{name}({json.dumps(argument)}))"
    if isinstance(argument, str):
        return {"type": "custom_tool_call", "name": name, "input": argument}
    return function(name, argument)


def tool_call(prompt: str, tools: set[str]) -> Json | None:
    if "APPROVE" in prompt:
        escalate = {
            "sandbox_permissions": "require_escalated",
            "justification": "May I create a file?",
        }
        return action("exec_command", {"cmd": "touch approved.txt", **escalate}, tools)
    if "SCRIPT" in prompt:
        escalate = {
            "sandbox_permissions": "require_escalated",
            "justification": "May I run a script?",
        }
        return action(
            "exec_command", {"cmd": "bash ~/script.sh", "yield_time_ms": 30000, **escalate}, tools
        )
    if "PATCH" in prompt:
        return action(
            "apply_patch",
            "*** Begin Patch\n*** Add File: patched.txt\n+hello\n*** End Patch",
            tools,
        )
    if "BACKGROUND" in prompt:
        return action("exec_command", {"cmd": "sleep 600", "yield_time_ms": 250}, tools)
    if "QUESTION" in prompt:
        options = [
            {"label": name, "description": f"Paint it {name.lower()}."} for name in ("Red", "Blue")
        ]
        question = {
            "id": "colour",
            "header": "Colour",
            "question": "Which colour?",
            "options": options,
        }
        return function("request_user_input", {"questions": [question]})
    if "ASYNC" in prompt:
        question = {"title": "Which colour?", "options": ["Red", "Blue"]}
        return function("request_user_input_async", {"questions": [question]})
    return None


def work(step: jobs.Step, tools: set[str]) -> Json:
    def marked(sign: str, text: str) -> str:
        return "".join(f"{sign}{line}\n" for line in text.splitlines())

    if step[0] == "bash":
        return action("exec_command", {"cmd": step[1]}, tools)
    if step[0] == "write":
        patch = f"*** Add File: {step[1]}\n{marked('+', step[2])}"
    else:
        patch = f"*** Update File: {step[1]}\n@@\n{marked('-', step[2])}{marked('+', step[3])}"
    return action("apply_patch", f"*** Begin Patch\n{patch}*** End Patch", tools)


def ticks(count: int) -> Iterable[str]:
    for number in range(1, count + 1):
        yield f"Step {number}.\n\n"
        time.sleep(0.5)


def reply(prompt: str) -> Iterable[str]:
    if said := re.search(r"SAY=(.*)", prompt, re.S):
        return [said[1].replace("\\n", "\n")]
    if "PROPOSE" in prompt:
        return [PLAN]
    last = [history.echo(prompt) or f"Reply number {next(replies)}."]
    if "LONG" in prompt:
        return [f"- Line {number} of a long reply\n" for number in range(1, 201)] + ["\n"] + last
    return itertools.chain(ticks(1200 if "HANG" in prompt else 10 if "SLOW" in prompt else 0), last)


class Handler(BaseHTTPRequestHandler):
    resets_at = 0

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        about = json.loads(self.headers.get("x-codex-turn-metadata", "{}"))
        kind = about.get("request_kind", "turn")
        if kind == "turn":
            kind = self.headers.get("x-openai-subagent") or about.get("thread_source", "user")
        thread = request.get("prompt_cache_key", "")
        prompts = new_prompts(request["input"], thread) if kind == "user" else []
        for prompt, images in prompts:
            remembers = re.findall(r"REMEMBER=(\w+)", str(request))
            log(prompt=prompt, images=images, remembers=remembers, history=history.marks(request))
        if not prompts:
            log(prompt=None, kind="continuation" if kind == "user" else kind)
        with suppress(ConnectionError):  # The turn was interrupted.
            self.answer(request, kind, prompts[-1][0] if prompts else "")

    def answer(self, request: Json, kind: str, prompt: str) -> None:
        if "DELAY" in prompt:
            time.sleep(3)
        if (limit := re.search(r"LIMIT=(\d+)", prompt)) and not Handler.resets_at:
            Handler.resets_at = int(time.time()) + int(limit[1])
        if time.time() < Handler.resets_at and not LIFTED.exists():
            error = {
                "type": "usage_limit_reached",
                "plan_type": "plus",
                "resets_at": Handler.resets_at,
            }
            self.begin(429, "application/json", (100, Handler.resets_at))
            self.wfile.write(json.dumps({"error": error}).encode())
            return
        if status := re.search(r"HTTP=(\d+)", prompt):
            self.begin(int(status[1]), "application/json")
            self.wfile.write(
                json.dumps({"error": {"message": "The mock failed on request."}}).encode()
            )
            return
        used = re.search(r"USED=(\d+)", prompt)
        self.begin(200, "text/event-stream", used and (int(used[1]), int(time.time()) + 3600))
        key = uuid.uuid4().hex
        self.event("created", response={"id": f"resp_{key}"})
        conversation = str(request.get("prompt_cache_key"))
        if prompt:
            jobs.begin(conversation, prompt)
        step = jobs.take(conversation) if kind == "user" else None
        if step and step[0] == "say":
            self.message(key, step[1:])
        elif call := work(step, offered(request)) if step else tool_call(prompt, offered(request)):
            self.event("output_item.done", item={**call, "call_id": f"call_{key}"})
            if "SLOW" in prompt or "HANG" in prompt:
                self.message(key, reply(prompt))
        elif kind == "thread_title":
            self.message(key, [json.dumps({"title": jobs.told["title"]})])
        elif kind == "compaction":
            self.message(key, [f"Mock compaction.{history.gist(request)}"])
        else:
            self.message(key, reply(prompt) if kind == "user" else [f"Mock {kind}."])
        asked = re.search(r"TOKENS=(\d+)", prompt)
        tokens = int(asked[1] if asked else jobs.told["tokens"])
        usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
        self.event("completed", response={"id": f"resp_{key}", "usage": usage})

    def message(self, key: str, parts: Iterable[str]) -> None:
        item = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": []}
        self.event("output_item.added", item=item)
        text = ""
        for part in parts:
            self.event("output_text.delta", item_id=item["id"], delta=part)
            text += part
        self.event(
            "output_item.done", item={**item, "content": [{"type": "output_text", "text": text}]}
        )

    def begin(self, status: int, content_type: str, usage: tuple[int, int] | None = None) -> None:
        """`usage` is the percent of the five-hour window that is used, and when that resets."""
        self.send_response(status)
        if usage:
            self.send_header("x-codex-primary-used-percent", str(usage[0]))
            self.send_header("x-codex-primary-window-minutes", "300")
            self.send_header("x-codex-primary-reset-at", str(usage[1]))
        if usage and status == 429:
            # A ChatGPT account's refusal names its limit, and Codex then records no windows.
            self.send_header("x-codex-active-limit", "premium")
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def event(self, name: str, **fields: object) -> None:
        data = json.dumps({"type": f"response.{name}", **fields})
        self.wfile.write(f"event: response.{name}\ndata: {data}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
