"""Marks by which a mock's log shows the conversation that an agent sent.

A prompt with ECHO=n gets the reply `Echo n.` A summary names the turns that it stands for, as
GIST=n,n. Each prompt's line in the log has all of these that the request held, as `history`.
"""

import re

# Claude Code names a session after its first prompt, and quotes that: ("ECHO=1 (Branch)").
PROMPT = re.compile(r'(?<!\(")ECHO=(\d+)\b(?!(?: HANG)? \(Branch)')


def marks(request: object) -> dict[str, list[int]]:
    """The numbers of the prompts, replies and summarised turns in a request, each in order."""
    text = str(request)
    found = {
        "prompts": PROMPT.findall(text),
        "replies": re.findall(r"Echo (\d+)\.", text),
        "summarised": re.findall(r"\d+", " ".join(re.findall(r"GIST=([\d,]+)", text))),
    }
    return {name: sorted({*map(int, numbers)}) for name, numbers in found.items()}


def echo(prompt: str) -> str | None:
    numbers = re.findall(r"ECHO=(\d+)", prompt)
    return f"Echo {numbers[-1]}." if numbers else None


def gist(request: object) -> str:
    """What to add to the summary of this request."""
    numbers = sorted({number for numbers in marks(request).values() for number in numbers})
    return f" GIST={','.join(map(str, numbers))}" if numbers else ""
