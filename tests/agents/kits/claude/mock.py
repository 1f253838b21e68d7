"""A mock of the Messages API for Claude Code: `mock.py PORT LOG`.

Words in the prompt steer the reply:

    SLOW       streams for about 5 s         HANG       streams for 10 minutes
    APPROVE    runs `touch approved.txt`     WRITE      writes notes.txt
    QUESTION   asks the user                 PLAN       in plan mode, asks to leave it
    BGBASH     starts a background shell     AGENT      starts a subagent that takes 5 s
    MIMIC      imitates the input box        FAKEDIALOG imitates an approval
    SCRIPT     runs `bash ~/script.sh`
    DELAY      waits 3 s before it answers
    TOKENS=n   reports n input tokens        HTTP=n     fails with that status
    LIMIT=n    hits a usage limit that resets in n seconds; every prompt fails until then
    USED=n     reports that n percent of the five-hour limit is used

A prompt in jobs.py's file gets those steps.
Anything else gets `Reply number N.` LOG gets one JSON line for each prompt that the user submitted,
and one with a null `prompt` and a `kind` for every other request. Built-in commands log no prompt.
Each prompt's line in LOG also lists, as `remembers`, every REMEMBER=word in the request.
It counts, as `images`, the images that came with the prompt. For ECHO=n, see history.py.
"""

import itertools
import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import history
import jobs

Json = dict[str, Any]
LIFTED = Path(sys.argv[2]).with_suffix(".lifted")  # This file ends a limit early.
RULE = "─" * 60
TEXTS = {
    "MIMIC": f"The box looks like this:\n\n```\n{RULE}\n❯\u00a0\n{RULE}\n  ? for shortcuts\n```",
    "FAKEDIALOG": "It would ask:\n\n```\n"
    "Do you want to proceed?\n❯ 1. Yes\n  2. No\n\nEsc to cancel\n```",
}
ASIDES = {
    "side": '{"title": "Mock work"}',
    "suggestion": "run the tests",
}
OPTIONS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "options": OPTIONS,
    "multiSelect": False,
}
TOOLS: dict[str, tuple[str, Json]] = {
    "APPROVE": ("Bash", {"command": "touch approved.txt", "description": "Create a file"}),
    "SCRIPT": ("Bash", {"command": "bash ~/script.sh", "description": "Run a script"}),
    "BGBASH": ("Bash", {"command": "sleep 600", "description": "Wait", "run_in_background": True}),
    "WRITE": ("Write", {"file_path": "/home/me/app/notes.txt", "content": "one\ntwo\n"}),
    "QUESTION": ("AskUserQuestion", {"questions": [QUESTION]}),
    "PLAN": ("ExitPlanMode", {}),
    "AGENT": ("Agent", {"description": "Look around", "prompt": "Subtask: SLOW"}),
}
INJECTED = (
    "<system-reminder>",
    "<local-command",
    "<command-",
    "<bash-",
    "[Request interrupted",
    "This session is being continued",
    "## Context Usage",
    "[Image: source:",
)
PASTE = re.compile(r'\n*<pasted_content id="\w+">\n(.*?)\n</pasted_content id="\w+">\n*', re.S)
MID_TURN = re.compile(
    r"\AThe user sent a new message while you were working:\n(.*)\n\nThis is how.*", re.S
)
unanswered: dict[
    str, list[str]
] = {}  # By conversation: prompts that failed and will be sent again.
replies = itertools.count(1)
calls = itertools.count(1)


def new_blocks(messages: list[Json]) -> list[Json]:
    """Returns the user's content blocks since the last reply."""
    blocks: list[Json] = []
    for message in messages:
        content = message["content"]
        if message["role"] == "assistant":
            blocks = []
        elif message["role"] == "user":
            blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
    return blocks


def classify(request: Json) -> tuple[str, list[str]]:
    """Returns the kind of request and the prompts in it. Queued prompts arrive together."""
    texts = [block["text"] for block in new_blocks(request["messages"]) if block["type"] == "text"]
    if not request.get("tools"):
        return "side", []
    if texts and texts[-1].startswith("CRITICAL: Respond with TEXT ONLY"):
        return "compaction", []
    if texts and texts[-1].startswith("[SUGGESTION MODE"):
        return "suggestion", []
    prompts = []
    for before, text in itertools.pairwise(["", *texts]):
        if before.startswith("<command-message>"):  # This text is what the command expands to.
            prompts.append(" ".join(re.findall(r"<command-(?:name|args)>(.+?)</", before, re.S)))
        elif not text.startswith(INJECTED) and not before.startswith("<local-command-caveat>"):
            prompts.append(PASTE.sub(r"\1", MID_TURN.sub(r"\1", text)).removesuffix("\n"))
    return "turn" if prompts else "continuation", prompts


def log(kind: str, prompts: list[str], images: int = 0, **more: object) -> None:
    """Prompts that arrive together share a message, so its images go by the chips in each."""
    with open(sys.argv[2], "a") as file:
        for number, prompt in enumerate(prompts or [None], 1):
            own = min(images, prompt.count("[Image #")) if number < len(prompts) else images
            images -= own
            entry = {"time": time.time(), "prompt": prompt, "kind": kind, "images": own}
            print(json.dumps(entry | more), file=file)


def pieces(text: str, kind: str, request: Json) -> Iterator[str]:
    """Yields the reply's text at the pace that the prompt asks for."""
    for tick in range(2400 if "HANG" in text else 20 if "SLOW" in text else 0):
        yield f"word{tick}" + ("\n\n" if tick % 8 == 7 else " ")
        time.sleep(0.25)
    fixed = ASIDES.get(kind) or next((TEXTS[word] for word in TEXTS if word in text), None)
    if kind == "compaction":
        fixed = f"<summary>Some work was done.{history.gist(request)}</summary>"
    yield fixed or history.echo(text) or f"Reply number {next(replies)}."


def tool_for(step: jobs.Step | None, request: Json) -> tuple[str, Json] | None:
    if not step or step[0] == "say":
        return None
    if step[0] == "bash":
        return "Bash", {"command": step[1]}
    folder = re.findall(r"orking directory: (/[\w./-]+)", json.dumps(request))[-1]
    names = ["content"] if step[0] == "write" else ["old_string", "new_string"]
    return step[0].title(), {
        "file_path": f"{folder}/{step[1]}",
        **dict(zip(names, step[2:], strict=False)),
    }


class Handler(BaseHTTPRequestHandler):
    resets_at = 0

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.answer(200, {"input_tokens": 100})
        kind, prompts = classify(request)
        text = prompts[-1] if prompts else ""
        conversation = self.headers.get("X-Claude-Code-Session-Id", "")
        if "X-Claude-Code-Agent-Id" in self.headers:
            log("subagent", [])
        elif prompts:
            old = unanswered.pop(conversation, [])
            new = prompts[len(old) :] if prompts[: len(old)] == old else prompts
            remembers = re.findall(r"REMEMBER=(\w+)", str(request))
            blocks = new_blocks(request["messages"])
            images = sum(block["type"] == "image" for block in blocks)
            log(
                "turn" if new else "retry",
                new,
                images,
                remembers=remembers,
                history=history.marks(request),
            )
        else:
            log(kind, [])
        if (limit := re.search(r"LIMIT=(\d+)", text)) and not Handler.resets_at:
            Handler.resets_at = int(time.time()) + int(limit[1])
        if prompts and time.time() < Handler.resets_at and not LIFTED.exists():
            unanswered[conversation] = prompts
            return self.refuse_at_limit()
        if status := re.search(r"HTTP=(\d+)", text):
            unanswered[conversation] = prompts
            error = {"type": "api_error", "message": "The mock was told to fail."}
            return self.answer(int(status[1]), {"type": "error", "error": error})
        if "DELAY" in text:
            time.sleep(3)
        if "PLAN" in text and (
            plans := re.findall(r"/home/me/\.claude/plans/[\w-]+\.md", str(request))
        ):
            Path(plans[-1]).parent.mkdir(exist_ok=True)  # The dialog shows this file.
            Path(plans[-1]).write_text("1. Read the code.\n2. Change it.\n")
        if kind == "turn":
            jobs.begin(conversation, text, reads_first=True)
        step = jobs.take(conversation) if kind in ("turn", "continuation") else None
        with suppress(ConnectionError):  # The user interrupted.
            self.stream(request, text, kind, step, tool_for(step, request))

    def refuse_at_limit(self) -> None:
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(Handler.resets_at),
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "x-should-retry": "false",
            **self.usage(1.0, Handler.resets_at),
        }
        error = {"type": "rate_limit_error", "message": "The mock is at its limit."}
        self.answer(429, {"type": "error", "error": error}, headers)

    def usage(self, share: float, resets_at: int) -> dict[str, str]:
        """What a subscriber is told of the five-hour window."""
        window = "anthropic-ratelimit-unified-5h"
        return {f"{window}-utilization": str(share), f"{window}-reset": str(resets_at)}

    def answer(self, status: int, body: Json, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def event(self, name: str, **fields: object) -> None:
        self.wfile.write(
            f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode()
        )

    def stream(
        self,
        request: Json,
        text: str,
        kind: str,
        step: jobs.Step | None,
        tool: tuple[str, Json] | None,
    ) -> None:
        time.sleep(0.2)  # A turn that is faster than any real one may go unreported.
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        if used := re.search(r"USED=(\d+)", text):
            self.send_header("anthropic-ratelimit-unified-status", "allowed")
            for name, value in self.usage(int(used[1]) / 100, int(time.time()) + 3600).items():
                self.send_header(name, value)
        self.end_headers()
        number, tokens = next(calls), re.search(r"TOKENS=(\d+)", text)
        usage = {
            "input_tokens": int(tokens[1] if tokens else jobs.told["tokens"] if step else 1000),
            "output_tokens": 1,
        }
        model = request["model"]
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
        self.event("message_start", message={**message, "content": [], "usage": usage})
        tool = tool or next((TOOLS[word] for word in TOOLS if word in text), None)
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool[0], "input": {}}
            deltas = iter([{"type": "input_json_delta", "partial_json": json.dumps(tool[1])}])
        else:
            block = {"type": "text", "text": ""}
            deltas = (
                {"type": "text_delta", "text": piece}
                for piece in (step[1:] if step else pieces(text, kind, request))
            )
        self.event("content_block_start", index=0, content_block=block)
        for delta in deltas:
            self.event("content_block_delta", index=0, delta=delta)
        self.event("content_block_stop", index=0)
        self.event(
            "message_delta", delta={"stop_reason": "tool_use" if tool else "end_turn"}, usage=usage
        )
        self.event("message_stop")


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
