"""The agent with the person's own keys and settings, which cuebar follows and leaves alone."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path

from harness.agents import AGENTS
from harness.looks import LOOKS, Look
from harness.pane import Pane
from harness.sandbox import HOME, PROJECT, write
from harness.terminal import BACKSPACE, CTRL_C, CTRL_J, CTRL_S, CTRL_U, ENTER, ESC, LEFT
from harness.waiting import lasts

from .case import on, sit_at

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
    "opencode2": (
        ".config/opencode/cli.json",
        '{"keybinds": {"input.submit": "ctrl+j", "input.newline": "return"}}',
    ),
    "pi": (
        ".pi/agent/keybindings.json",
        '{"tui.input.submit": "ctrl+j", "tui.input.newLine": "enter"}',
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
SWAPPED["kilo"] = ".config/kilo/tui.jsonc", SWAPPED["opencode"][1]


def swap_enter_and_ctrl_j(agent: str) -> None:
    path, text = SWAPPED[agent]
    if AGENTS[agent].submit_key == ENTER:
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


@on(["aider"])
def cues_arrive_in_multiline_mode(api: Pane) -> None:
    person = sit_at(api, "--multiline")
    api.turn("first")
    api.type_draft(person, "one")
    person.write(ENTER)
    api.type_draft(person, "two")
    api.queue("third")
    api.waits_for("draft")
    person.write(ESC + ENTER)
    api.model.gets("first", "one\ntwo", "third")
    api.send("/tokens")
    person.type("held" + ENTER + "too")
    api.see("multi> too")
    person.write(ESC + ENTER)
    api.turn("/multiline-mode")
    api.turn("last")
    api.model.gets("first", "one\ntwo", "third", "held\ntoo", "last")


@on(["aider"])
def a_repl_does_not_pass_for_a_plain_prompt(api: Pane) -> None:
    repl = "printf '\\n\\033[?2004h> '; read -r line; printf '\\033[?2004l'"
    script = write("repl", f"#!/bin/sh\n{repl}\n")
    person = sit_at(api, "--no-pretty", "--yes-always")
    api.turn("first")
    api.submit(person, f"/run {script}")
    api.see(r"/run .*\n+> *\n*\Z")
    api.queue("second")
    lasts("the hold", lambda: api.has(input="unavailable") and api.reasons(), 3)
    person.write(ENTER)
    api.model.gets("first", "second")


def cues_arrive_and_drafts_hold_them(api: Pane, look: Look) -> None:
    look.apply()
    person = sit_at(api, *look.arguments)
    api.turn("first")
    api.ready()
    api.type_draft(person, "mine")
    person.write("\x01")  # The caret now stands where it does before a hint.
    api.queue("two\nrows")
    api.waits_for("draft")
    lasts("the draft", lambda: api.has(input="draft"), 1.5)
    person.write(api.agent.submit_key)
    api.model.gets("first", "mine", "two\nrows")
    api.ready()
    api.send(api.agent.model_command)
    api.see(api.agent.model_shown)


for agent, looks in LOOKS.items():
    for name, look in looks.items():
        test = partial(cues_arrive_and_drafts_hold_them, look=look)
        test.__name__ = f"cues_arrive_on_{agent}_with_{name.replace('-', '_')}"
        on([agent])(test)


# In screen reader mode, each of these leaves the cursor on a row that has only the prompt, or none.
DRAFTS_AND_MODES = [
    (["foo", "\x01", ESC + ENTER, LEFT], "draft"),
    (["foo", ESC + ENTER, "$"], "draft"),
    ([ESC + ENTER, "$"], "draft"),
    (["!"], "unavailable"),
    (["\x12"], "unavailable"),
    (["\x12", "zebra"], "unavailable"),
]


@on(["claude"])
def cues_arrive_in_screen_reader_mode(api: Pane) -> None:
    person = sit_at(api, "--ax-screen-reader")
    api.turn("first")
    api.type_draft(person, "mine")
    api.queue("last")
    api.waits_for("draft")
    person.write(api.agent.submit_key)
    api.model.gets("first", "mine", "last")
    api.turn("two\nrows " + "and words " * 30)
    api.turn("run\n$ npm test\n$")
    for keys, state in DRAFTS_AND_MODES:
        api.ready()
        for key in keys:
            person.write(key)
            time.sleep(0.3)
        api.becomes(input=state)
        lasts(f"{state} after {keys}", lambda state=state: api.has(input=state), 1.5)
        person.write(CTRL_C if keys != ["!"] else BACKSPACE)
        api.becomes(input="empty")
        time.sleep(1.5)  # A second Ctrl+C at once would end Claude Code.
    api.type_draft(person, "aside")
    person.write(CTRL_S)
    api.see("draft stashed")
    api.queue(api.agent.model_command)
    api.waits_for("draft")
    person.write(CTRL_S)
    api.see("aside")
    person.write(CTRL_U)
    api.see("Select model")
    api.becomes(input="unavailable")


def set_status_line(path: str, words: str) -> Path:
    line = {"type": "command", "command": f"touch ~/{words}; echo {words}"}
    return write(path, json.dumps({"statusLine": line}))


def manage(settings: dict[str, object]) -> None:
    """Gives this sandbox, and only it, a company's settings."""
    write("etc/upper/claude-code/managed-settings.json", json.dumps(settings))
    (HOME / "etc/work").mkdir()
    layers = f"lowerdir=/etc,upperdir={HOME}/etc/upper,workdir={HOME}/etc/work"
    subprocess.run(["mount", "-t", "overlay", "etc", "-o", layers, "/etc"], check=True)


@on(["claude"])
def the_status_line_follows_the_settings_in_a_managed_worktree(api: Pane) -> None:
    manage({"disableSideloadFlags": True})
    subprocess.run(["git", "worktree", "add", "-q", "../otter"], cwd=PROJECT, check=True)
    main = set_status_line("app/.claude/settings.local.json", "from-main")
    api.start(cwd=HOME / "otter").ready()
    api.see("from-main")
    main.unlink()
    set_status_line("otter/.claude/settings.json", "from-otter")
    tokens, percent = api.agent.tokens_low
    api.turn(f"TOKENS={tokens}")
    api.see("from-otter")
    api.becomes(context_percent=percent)


@on(["claude"])
def a_status_line_that_a_wrapper_rules_out_does_not_run(api: Pane) -> None:
    set_status_line("app/.claude/settings.json", "theirs")
    set_status_line(".claude/settings.json", "mine")
    wrapper = write("careful", '#!/bin/sh\nexec claude --setting-sources user "$@"\n')
    api.start(program=str(wrapper)).see("mine")
    assert not (HOME / "theirs").exists()


@on(["claude"])
def a_wrappers_own_settings_stay_in_force(api: Pane) -> None:
    own = set_status_line("work.json", "at-work")
    wrapper = write("work", f'#!/bin/sh\nexec claude --settings {own} "$@"\n')
    api.start(program=str(wrapper)).see("at-work")
    api.turn("first")
    swap_enter_and_ctrl_j("claude")
    time.sleep(3)  # Claude Code reloads the file with no sign of it.
    api.turn("second")
    api.model.gets("first", "second")


@on(["codex"])
def keys_from_a_profile_and_a_flag_count(api: Pane) -> None:
    write(".codex/mine.config.toml", SWAPPED["codex"][1])
    api.start("-p", "mine", "-c", "tui.keymap.composer.submit=ctrl-enter").turn("first")
    api.model.gets("first")
