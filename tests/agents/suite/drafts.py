"""Drafts that the box does not show, and keys that are pressed during a delivery."""

import os
import re
from base64 import b64decode

from harness.pane import Pane, cuebar
from harness.sandbox import HOME, in_home, write
from harness.terminal import BACKSPACE, ENTER, ESC, LEFT, UP
from harness.waiting import lasts, until, within

from .case import on, sit_at

BOTH = "claude", "codex"
CTRL_G, CTRL_K, CTRL_S, CTRL_U, CTRL_V = "\x07", "\x0b", "\x13", "\x15", "\x16"
HOME_KEY, END, DELETE = "\x1b[H", "\x1b[F", "\x1b[3~"
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PICTURE = HOME / "picture.png"


def is_held(api: Pane) -> None:
    """Queues a cue, and sees that it stays out of the agent."""
    api.queue("the cue")
    api.waits_for("draft")
    lasts("the cue's wait", lambda: api.reasons() == ["draft"], 1)


@on(["claude"])
def a_stashed_draft_is_not_submitted_with_the_next_prompt(api: Pane) -> None:
    person = sit_at(api)
    api.type_draft(person, "drop the table")
    person.write(CTRL_S)
    api.see("draft stashed")
    is_held(api)
    person.see("the cue.*stashed")
    api.submit(person, "what time is it")
    api.see(r"❯\sdrop the table")
    api.model.gets("what time is it")
    person.write(CTRL_U)
    api.model.gets("what time is it", "the cue")


@on(["claude"])
def a_cue_waits_for_an_image_from_a_slow_clipboard(api: Pane) -> None:
    PICTURE.write_bytes(b64decode(PNG))
    write(
        ".local/bin/xclip",
        '#!/bin/sh\ncase "$*" in\n'
        "*TARGETS*) until [ -e ~/copied ]; do sleep 0.1; done; echo image/png;;\n"
        f"*image/png*) cat {PICTURE};;\nesac\n",
    )
    person = sit_at(api)
    person.write(CTRL_V)
    api.see("Pasting…")
    api.becomes(input="draft")
    is_held(api)
    write("copied", "")
    api.see(r"❯\s\[Image #1\]\s*$")
    person.write(CTRL_U)
    api.model.gets("the cue")


@on(BOTH)
def a_cue_waits_for_the_external_editor_and_its_text(api: Pane) -> None:
    editor = '#!/bin/sh\nuntil [ -e ~/saved ]; do sleep 0.1; done\nprintf edited > "$1"\n'
    os.environ["VISUAL"] = str(write("editor", editor))
    person = sit_at(api)
    person.write(CTRL_G)
    api.becomes(input="unavailable")
    api.queue("the cue")
    write("saved", "")
    api.waits_for("draft")
    api.submit(person, " text")
    api.model.gets("edited text", "the cue")


@on(BOTH)
def spaces_behind_the_caret_are_a_draft(api: Pane) -> None:
    person = sit_at(api)
    person.type("  ")
    api.becomes(input="draft")
    person.write(HOME_KEY)
    is_held(api)
    person.write(CTRL_K)
    api.model.gets("the cue")


@on(["codex"])
def an_image_above_the_box_does_not_go_with_a_cue(api: Pane) -> None:
    PICTURE.write_bytes(b64decode(PNG))
    person = sit_at(api)
    person.paste(str(PICTURE))
    api.submit(person, "look")
    api.see("Reply number 1")
    api.ready()
    cuebar("stop", api.name)
    # Only an image that another client sent as a URL comes back as a row above the box.
    (rollout,) = in_home(".codex").glob("sessions/*/*/*/*.jsonl")
    by_url = f'{{"type":"image","image_url":"data:image/png;base64,{PNG}"}}'
    text = re.sub(r'\{"type":"local_image".*?\}', by_url, rollout.read_text())
    text = re.sub(r'"text_elements":\[.*?"\}\]', '"text_elements":[]', text)
    rollout.write_text(text.replace("[Image #1] look", "look"))
    for index in in_home(".codex").glob("*.sqlite*"):
        index.unlink()

    api = Pane(api.agent, "resumed")
    api.model.forget()
    person = sit_at(api, "resume", rollout.stem[-36:])
    # Codex ignores Esc until it has replayed the conversation.
    api.see("Reply number 1")
    until("Esc to be taken", lambda: person.write(ESC) or within(3, lambda: api.shows("esc again")))
    person.write(ESC)
    api.see("rewind")
    person.write(ENTER)
    api.becomes(input="draft")
    person.write(CTRL_U)
    api.see(r"\[Image #1\]\s+›.Ask Codex")
    is_held(api)
    person.write(UP)
    person.write(BACKSPACE)
    api.model.gets("the cue")


@on(BOTH)
def editing_keys_during_a_delivery_reach_the_box_in_order(api: Pane) -> None:
    person = sit_at(api)
    # After a command, keys are held for half a second and for as long as the person types.
    api.send("/plan")
    for key in "xmne", LEFT, LEFT, "i", HOME_KEY, DELETE, END, " too", api.agent.submit_key:
        person.write(key)
    api.model.gets("mine too")


@on(["qwen"])
def a_mention_behind_the_caret_is_a_draft_although_it_has_a_hints_colour(api: Pane) -> None:
    person = sit_at(api)
    person.paste(" @README.md")
    api.see("@README.md")
    person.write("\x01")
    is_held(api)
    person.write(CTRL_K)
    api.model.gets("the cue")
