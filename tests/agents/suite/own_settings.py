"""The agent with the person's own keys and settings, which cuebar follows and leaves alone."""

import json

from harness.pane import Pane
from harness.sandbox import HOME, write
from harness.terminal import ENTER

from .case import on, sit_at

CTRL_J = "\n"
SWAPPED = {
    "claude": (
        ".claude/keybindings.json",
        '{"bindings": [{"context": "Chat",'
        ' "bindings": {"enter": "chat:newline", "ctrl+j": "chat:submit"}}]}',
    ),
    "codex": (
        ".codex/config.toml",
        '[tui.keymap]\ncomposer.submit = "ctrl-j"\neditor.insert_newline = "enter"\n',
    ),
    "opencode": (
        ".config/opencode/tui.jsonc",
        '// Mine\n{"keybinds": {"input_submit": "ctrl+j", "input_newline": "return",}}',
    ),
    "gemini": (
        ".gemini/keybindings.json",
        json.dumps(
            [
                {"command": "-input.submit", "key": "enter"},
                {"command": "-input.newline", "key": "ctrl+j"},
                {"command": "input.submit", "key": "ctrl+j"},
                {"command": "input.newline", "key": "enter"},
            ]
        ),
    ),
}


def swap_enter_and_ctrl_j(agent: str) -> None:
    path, text = SWAPPED[agent]
    write(path, ((HOME / path).read_text() if (HOME / path).exists() else "") + text)


@on(SWAPPED)
def the_persons_own_key_submits(api: Pane) -> None:
    swap_enter_and_ctrl_j(api.agent.name)
    ultra = ("-c", "model_reasoning_effort=ultra") if api.agent.name == "codex" else ()
    person = sit_at(api, *ultra)
    api.turn("first")
    api.type_draft(person, "one")
    person.write(ENTER)
    api.type_draft(person, "two")
    api.queue("last")
    api.waits_for("draft")
    person.write(CTRL_J)
    api.model.gets("first", "one\ntwo", "last")
    api.ready()
    api.send(api.agent.model_command)
    api.see(api.agent.model_shown)
