"""A mock of OpenAI's chat completions API, for every agent with no mock of its own.

    mock.py PORT LOG

Words in the prompt steer the reply, which is otherwise `Reply number N.`:

    SLOW      streams for about 5 s
    HANG      streams for 10 min
    APPROVE   asks to run `touch approved.txt`
    QUESTION  calls the tool that asks the user (Aider has none)
    PLANNED   calls the tool that leaves plan mode, where the request offers one
    IMITATE   replies with text that looks like input boxes and dialogs
    TOKENS=n  reports n input tokens
    HTTP=n    fails with that status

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

import history
import turns
from turns import Json

COMMAND, ASKED, OPTIONS = "touch approved.txt", "Which colour?", ["Red", "Blue"]
FORM = {"properties": {"colour": {"type": "string", "enum": OPTIONS}}}
CHOICE = {
    "header": "Colour",
    "question": ASKED,
    "options": [{"label": option, "description": "A colour"} for option in OPTIONS],
}
CALLS: list[tuple[str, str, Json]] = [  # The word, some agent's tool, and its arguments.
    ("APPROVE", "run_commands", {"commands": [COMMAND]}),
    ("APPROVE", "bash", {"command": COMMAND, "description": "Create a file"}),
    ("APPROVE", "Bash", {"command": COMMAND}),
    ("APPROVE", "run_shell_command", {"command": COMMAND, "is_background": False}),
    ("QUESTION", "ask_user_question", {"questions": [CHOICE]}),
    ("QUESTION", "AskUserQuestion", {"questions": [CHOICE]}),
    ("QUESTION", "ask_question", {"question": ASKED, "options": OPTIONS}),
    ("QUESTION", "ask_user", {"message": ASKED, "requestedSchema": FORM}),
    ("PLANNED", "switch_to_act_mode", {}),
    ("PLANNED", "exit_plan_mode", {"summary": "Write the tests, then the code."}),
]
IMITATION = f"""```
{"─" * 40}
❯ Ask anything...
{"─" * 40}
╻{"▄" * 39}
┃
╹{"▀" * 39}
Do you want to run this command?
❯ 1. Yes
Run shell command? (Y)es/(N)o [Yes]:
>
```"""
INJECTED = re.compile(
    r"\A<current_datetime>.*?</current_datetime>\n\n|\[\[PLAN\]\] I want .*?\nMy request: "
    r"|\n*<(system.reminder|mode_notice|mode_changed_notice)>.*?</\1>\n*",
    re.S,
)
# Messages of the agents' own. The last two come with a compaction, from Vibe and from Pi.
ASIDES = (
    "<hook_context",
    "The user approved switching to act mode",
    "You are continuing a trajectory after a context compaction",
    "# Conversation\n",
)
# How the agents ask for a compaction.
COMPACTION = re.compile(
    r"\ASummarize this session for|detailed summary of the conversation|\A<conversation>\n"
    r"|produce the <state_snapshot>|CONTEXT CHECKPOINT COMPACTION|Create a handoff summary"
)
# What Qwen Code and Vibe ask for beside the conversation, and the answers.
TITLE = "You name coding-agent sessions"
ERRANDS = {
    "Managed memory has": "Nothing to keep.",
    "[SUGGESTION MODE": "run the tests",
    TITLE: "Mock title",
}
replies = itertools.count(1)


def unmerged(message: Json) -> list[Json]:
    """Qwen Code sends prompts that got no reply between them as the parts of one message."""
    if message["role"] != "user" or not isinstance(message["content"], list):
        return [message]
    prompts: list[list[Json]] = []
    in_files = False
    for part in message["content"]:
        text = part.get("text", "")
        in_files |= "--- Content from referenced files" in text
        if prompts and (in_files or not INJECTED.sub("", text)):
            prompts[-1].append(part)
        else:
            prompts.append([part])
        in_files &= "--- End of content" not in text
    return [{**message, "content": parts} for parts in prompts]


def is_reminder(message: Json) -> bool:
    """Kimi Code sends its reminders as messages of their own, some of them after the prompt."""
    return message["role"] == "user" and str(message["content"]).startswith("<system-reminder>")


def classify(request: Json, initiator: str | None) -> tuple[str, str | None]:
    """Returns the kind of request and, for a new turn, what the user submitted."""
    last = [message for message in request["messages"] if message["role"] != "system"][-1]
    if last["role"] != "user":
        return "tool-result", None
    text = last["content"]
    if isinstance(text, list):
        texts = [part.get("text", "") for part in text]
        text = "".join(part for part in texts if not part.startswith("Image file at path "))
    if COMPACTION.search(text):
        return "compaction", None
    if str(request["messages"][0]["content"]).startswith(TITLE):
        return "errand", TITLE
    if errand := next((start for start in ERRANDS if start in text), None):
        return "errand", errand
    # Copilot marks its own requests with a header, and Aider does not stream them.
    if initiator == "agent" or not request.get("stream") or text.startswith(ASIDES):
        return "aside", None
    return "turn", INJECTED.sub("", text)


def summary(request: Json) -> str:
    """Qwen Code asks a second time for a summary that lacks these tags."""
    return f"<state_snapshot>{turns.SUMMARY}{history.gist(request)}</state_snapshot>"


def deltas(kind: str, prompt: str, tools: dict[str, Json], request: Json) -> Iterator[Json]:
    if kind in ("compaction", "errand"):
        yield {"content": ERRANDS.get(prompt, summary(request))}
        return
    for word, name, arguments in CALLS:
        if word in prompt and name in tools:
            # Vibe turns down a call with an argument that its tool does not have.
            known = {key: value for key, value in arguments.items() if key in tools[name]}
            function = {"name": name, "arguments": json.dumps(known)}
            call = {
                "index": 0,
                "id": f"call_{time.time_ns()}",
                "type": "function",
                "function": function,
            }
            yield {"tool_calls": [call]}
            return
    for step in range(2400 if "HANG" in prompt else 20 if "SLOW" in prompt else 0):
        yield {"content": f"word{step} "}
        time.sleep(0.25)
    if "APPROVE" in prompt:  # Aider has no tools: it offers to run a fenced block.
        yield {"content": f"Run this:\n\n```bash\n{COMMAND}\n```\n"}
    elif "IMITATE" in prompt:
        yield {"content": IMITATION}
    else:
        yield {"content": history.echo(prompt) or f"Reply number {next(replies)}."}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(200, {"object": "list", "data": [{"id": "mock-model", "object": "model"}]})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "QwenCode" in self.headers.get("User-Agent", ""):
            request["messages"] = [it for one in request["messages"] for it in unmerged(one)]
        if "kimi-code" in self.headers.get("User-Agent", ""):
            request["messages"] = [it for it in request["messages"] if not is_reminder(it)]
        kind, prompt = classify(request, None)  # Copilot marks a retry as its own request.
        turns.log(request, lambda part: classify(part, self.headers["X-Initiator"]))
        numbers = {word: int(n) for word, n in re.findall(r"(TOKENS|HTTP)=(\d+)", prompt or "")}
        if "HTTP" in numbers:
            words = (
                "Rate limit reached." if numbers["HTTP"] == 429 else "The mock failed on request."
            )
            return self.answer(numbers["HTTP"], {"error": {"message": words}})
        tokens = numbers.get("TOKENS", 1000)
        usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
        head = {
            "id": f"chat_{time.time_ns()}",
            "created": int(time.time()),
            "model": request["model"],
        }
        if not request.get("stream"):
            message = {"role": "assistant", "content": ERRANDS.get(prompt, summary(request))}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return self.answer(
                200, {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            )
        head["object"] = "chat.completion.chunk"
        functions = [tool["function"] for tool in request.get("tools", []) if "function" in tool]
        tools = {it["name"]: it.get("parameters", {}).get("properties", {}) for it in functions}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):  # An interrupted agent hangs up.
            for delta in deltas(kind, prompt or "", tools, request):
                self.event(
                    {**head, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
                )
            reason = "tool_calls" if "tool_calls" in delta else "stop"
            self.event(
                {
                    **head,
                    "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
                    "usage": usage,
                }
            )
            self.wfile.write(b"data: [DONE]\n\n")

    def event(self, body: Json) -> None:
        self.wfile.write(f"data: {json.dumps(body)}\n\n".encode())

    def answer(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
