"""A mock chat-completions API for OpenCode 1 and 2: `mock.py PORT LOG`. Prompts steer it.

SLOW      streams for about 5 s
HANG      streams for 10 min
APPROVE   runs `touch approved.txt`, which needs approval
QUESTION  asks a multiple-choice question
SUBAGENT  hands a task of about 5 s to a subagent
IMITATE   replies with a picture of the input box and of an approval
TOKENS=n  reports n input tokens
HTTP=n    fails with that status
Anything else gets `Reply number N.` A compaction takes about 1 s.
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

import history
import turns
from turns import Json

INJECTED = ("<system-reminder>", "Called the Read tool with", "<path>")
NUDGES = ("Summarize the task tool output", "Continue if you have next steps")
TITLE = re.compile("title generator|^You name conversations")
SUBTASK = "Look around, as a subagent. SLOW"
IMITATION = f"""```
┃  △ Permission required
┃   Allow once   Allow always   Reject

┃
┃
┃
┃  Build · Mock Large Mock
╹{"▀" * 50}
```"""
QUESTION = {
    "header": "Colour",
    "question": "Which colour?",
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}
replies = itertools.count(1)
failed: list[list[Json]] = []  # Conversations that got an error, to tell a retry from a new turn.


def tool_names(request: Json) -> set[str]:
    return {tool["function"]["name"] for tool in request.get("tools") or []}


def classify(request: Json) -> tuple[str, str]:
    """Returns the kind of request and the last message's text, less what the agent added."""
    first, last = request["messages"][0], request["messages"][-1]
    if not request.get("tools"):
        return "title" if TITLE.search(str(first["content"])) else "compaction", ""
    if last["role"] != "user":
        return "tool", ""
    content = last["content"]
    texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    text = next((text for text in texts if not text.lstrip().startswith(INJECTED)), "")
    if text.startswith(("You MUST summarize the conversation", "Update the existing checkpoint")):
        return "compaction", ""
    if text.startswith(NUDGES):
        return "nudge", ""
    # Subagents cannot start subagents, so only the main conversation has that tool.
    return "turn" if tool_names(request) & {"task", "subagent"} else "subagent", text


def call(name: str, **arguments: object) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "tool_calls": [
            {"index": 0, "id": f"call_{time.time_ns()}", "type": "function", "function": function}
        ]
    }


def answer(kind: str, prompt: str, request: Json) -> Iterator[Json]:
    tools = tool_names(request)
    if kind == "title":
        yield {"content": "Mock title"}
    elif kind == "compaction":
        time.sleep(1)
        # OpenCode 2 needs a heading.
        yield {"content": f"## Objective\n- {turns.SUMMARY}{history.gist(request)}"}
    elif kind == "tool":
        yield {"content": "Tool finished."}
    elif "APPROVE" in prompt and "shell" in tools:
        yield call("shell", command="touch approved.txt")
    elif "APPROVE" in prompt:
        yield call("bash", command="touch approved.txt", description="Create a file")
    elif "QUESTION" in prompt:
        yield call("question", questions=[QUESTION])
    elif "SUBAGENT" in prompt and "subagent" in tools:
        yield call("subagent", description="Look around", prompt=SUBTASK, agent="general")
    elif "SUBAGENT" in prompt:
        yield call("task", description="Look around", prompt=SUBTASK, subagent_type="general")
    elif "IMITATE" in prompt:
        yield {"content": IMITATION}
    else:
        for step in range(1200 if "HANG" in prompt else 10 if "SLOW" in prompt else 0):
            yield {"content": f"step{step} "}
            time.sleep(0.5)
        yield {"content": history.echo(prompt) or f"Reply number {next(replies)}."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kind, prompt = classify(request)
        if request["messages"] in failed:
            kind = "retry"
        turns.log(
            request, lambda part: ("retry", "") if part["messages"] in failed else classify(part)
        )
        numbers = {word: int(n) for word, n in re.findall(r"(TOKENS|HTTP)=(\d+)", prompt)}
        if status := numbers.get("HTTP"):
            failed.append(request["messages"])
            return self.begin(status, "application/json", b'{"error": {"message": "Mock failure"}}')
        tokens = numbers.get("TOKENS", 12000)
        usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        self.begin(200, "text/event-stream")
        try:
            for delta in answer(kind, prompt, request):
                self.event({"delta": {"role": "assistant"} | delta})
            reason = "tool_calls" if "tool_calls" in delta else "stop"
            self.event({"delta": {}, "finish_reason": reason}, usage=usage)
            self.wfile.write(b"data: [DONE]\n\n")
        except ConnectionError:
            pass  # The person interrupted the turn.

    def event(self, choice: Json, **more: object) -> None:
        chunk = {
            "id": "mock",
            "object": "chat.completion.chunk",
            "choices": [{"index": 0} | choice],
        }
        self.wfile.write(f"data: {json.dumps(chunk | more)}\n\n".encode())

    def begin(self, status: int, content_type: str, body: bytes = b"") -> None:
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
