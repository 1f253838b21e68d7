"""A mock Gemini API for Gemini CLI: `mock.py PORT LOG`. Words in the prompt steer it.

SLOW        streams for about 5 s
HANG        streams for 10 min
APPROVE     runs `touch approved.txt`, which needs approval
QUESTION    asks a multiple-choice question
PLAN        in plan mode, writes a plan and asks for its approval
BACKGROUND  starts `sleep 600` in the background, after an approval
IMITATE     replies with a picture of the input box and of an approval
TOKENS=n    reports n input tokens
HTTP=n      fails with that status
Anything else gets `Reply number N.` A compaction takes about 2 s, in two requests.
Each prompt's line in LOG also lists, as `remembers`, every REMEMBER=word in the request.
It counts, as `images`, the images that came with the prompt. For ECHO=n, see history.py.
"""

import itertools
import json
import re
import sys
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import history

Json = dict[str, Any]
INJECTED = ("<session_context>", "<hook_context>")
SNAPSHOT = "<state_snapshot>A short summary."
MENTIONED = "\n--- Content from referenced files"
IMITATION = f"""```
Allow execution of [Shell]?
● 1. Allow once
  2. Allow for this session
{"▄" * 50}
 >   Type your message or @path/to/file
{"▀" * 50}
```"""
QUESTION = {
    "header": "Colour",
    "question": "Which colour?",
    "type": "choice",
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}
replies = itertools.count(1)
retried: list[list[Json]] = []  # Conversations that got an error which the agent retries by itself.


def classify(path: str, request: Json) -> tuple[str, str | None]:
    """Returns the kind of request and, for a new turn, the text that the person submitted."""
    if "<state_snapshot>" in json.dumps(request.get("systemInstruction")):
        # The second request shows the model its summary, to be checked.
        checks = SNAPSHOT in json.dumps(request["contents"][-2:-1])
        checks = checks and request["contents"][-2]["role"] == "model"
        return "compaction-check" if checks else "compaction", None
    if "streamGenerateContent" not in path:
        return "side", None
    # A turn that was interrupted or failed can share its message with the next one.
    for part in reversed(request["contents"][-1]["parts"]):
        if "functionResponse" in part:
            return part["functionResponse"]["name"], None
        if "text" in part and not part["text"].startswith(INJECTED):
            return "turn", part["text"]
    return "side", None


def drop_mentioned_files(request: Json) -> None:
    """Drops the file contents that the agent appends for an @mention."""
    for message in request.get("contents", [])[-1:]:
        message["parts"] = list(
            itertools.takewhile(
                lambda part: not part.get("text", "").startswith(MENTIONED), message["parts"]
            )
        )


def call(name: str, **arguments: object) -> Json:
    return {"functionCall": {"name": name, "args": arguments}}


def answer(kind: str, prompt: str, request: Json) -> Iterator[Json]:
    if kind.startswith("compaction"):
        time.sleep(1)
        yield {"text": f"{SNAPSHOT}{history.gist(request)}</state_snapshot>"}
    elif kind == "side":
        yield {"text": "{}"}
    elif kind == "write_file":
        yield call("exit_plan_mode", plan_filename="plan.md")
    elif kind != "turn":
        yield {"text": "Tool finished."}
    elif "APPROVE" in prompt:
        yield call("run_shell_command", command="touch approved.txt", description="Create a file")
    elif "BACKGROUND" in prompt:
        yield call("run_shell_command", command="sleep 600", is_background=True)
    elif "QUESTION" in prompt:
        yield call("ask_user", questions=[QUESTION])
    elif "PLAN" in prompt:
        yield call("write_file", file_path="plan.md", content="# Plan\n\n1. Read.\n2. Write.\n")
    elif "IMITATE" in prompt:
        yield {"text": IMITATION}
    else:
        for step in range(1200 if "HANG" in prompt else 10 if "SLOW" in prompt else 0):
            yield {"text": f"step{step} "}
            time.sleep(0.5)
        yield {"text": history.echo(prompt) or f"Reply number {next(replies)}."}


def chunk(part: Json, tokens: int, last: bool) -> bytes:
    candidate = {"content": {"role": "model", "parts": [part]}} | (
        {"finishReason": "STOP"} if last else {}
    )
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5}
    return json.dumps({"candidates": [candidate], "usageMetadata": usage}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "countTokens" in self.path:
            return self.begin(200, "application/json", b'{"totalTokens": 1000}')
        images = sum("inlineData" in part for part in request["contents"][-1]["parts"])
        drop_mentioned_files(request)
        kind, prompt = classify(self.path, request)
        with open(sys.argv[2], "a") as log:
            entry = {"prompt": None, "kind": "retry"} if request["contents"] in retried else {}
            entry["images"], entry["history"] = images, history.marks(request)
            entry["remembers"] = re.findall(r"REMEMBER=(\w+)", str(request))
            print(
                json.dumps({"time": time.time(), "prompt": prompt, "kind": kind} | entry), file=log
            )
        numbers = {word: int(n) for word, n in re.findall(r"(TOKENS|HTTP)=(\d+)", prompt or "")}
        tokens, parts = numbers.get("TOKENS", 12000), answer(kind, prompt or "", request)
        if status := numbers.get("HTTP"):
            if status >= 429:
                retried.append(request["contents"])
            # Without these words, it retries a 429 for many minutes.
            words = "Quota exceeded. Please retry in 3600s." if status == 429 else "Mock failure"
            error = {"error": {"code": status, "message": words, "status": "UNKNOWN"}}
            self.begin(status, "application/json", json.dumps(error).encode())
        elif "streamGenerateContent" not in self.path:
            self.begin(200, "application/json", chunk(next(parts), tokens, last=True))
        else:
            self.begin(200, "text/event-stream")
            try:
                for part in parts:
                    self.wfile.write(b"data: %s\n\n" % chunk(part, tokens, last=False))
                self.wfile.write(b"data: %s\n\n" % chunk({"text": ""}, tokens, last=True))
            except ConnectionError:
                pass  # The person interrupted the turn.

    def begin(self, status: int, content_type: str, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
