"""Cues with paths, which an agent may turn into chips as it takes the paste."""

import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.agents import AGENTS
from harness.pane import Pane, cuebar
from harness.sandbox import PROJECT, write
from harness.terminal import ESC
from harness.waiting import until

from .case import on, sit_at

ONE, TWO, SPACED, MISSING = (PROJECT / f"{name}.png" for name in ("one", "two", "my shot", "gone"))
LONG = "\n".join(f"line {number} of a long text" for number in range(14))
# These attach a path that is pasted alone, and the others take it for plain words.
ATTACHING = [name for name, agent in AGENTS.items() if agent.attaches_images or name == "gemini"]
# Each text, and how many images it carries on the agents that attach any of them.
TEXTS: list[tuple[str, dict[str, int]]] = [
    (f"{ONE}", dict.fromkeys(ATTACHING, 1)),
    (f'"{SPACED}"', dict.fromkeys(ATTACHING, 1)),
    (str(SPACED).replace(" ", "\\ "), dict.fromkeys(ATTACHING, 1)),
    (f"look at\n{ONE}\nand say", {"claude": 1, "vibe": 1}),
    (f"{ONE} {TWO}", {"claude": 2, "gemini": 2, "opencode2": 2, "vibe": 2}),
    (f"{ONE} {PROJECT}/README.md", {"claude": 1, "gemini": 1, "vibe": 1}),
    (f"compare\n{MISSING}\n{TWO}", {"claude": 1, "vibe": 1}),
    (f"{LONG}\n{ONE}\nthe end", {"claude": 1}),
    (f"{MISSING}", {}),
    (f"{PROJECT}/README.md", {}),
    (f"{ONE} is what broke", {"vibe": 1}),
]


def png(side: int) -> bytes:
    """A square of noise, which does not compress."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    head = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + os.urandom(3 * side) for _ in range(side)), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def make_images() -> None:
    for path in ONE, TWO, SPACED:
        path.write_bytes(png(16))


def arrives(api: Pane, text: str, images: int) -> None:
    """The model gets one prompt, with these images and with every word that is not in a path."""
    api.model.forget()
    api.turn(text)
    prompts = until(f"the model to get {text!r}", api.model.prompts)
    # Gemini CLI 0.72 mentions the file and then leaves it out, also when a person pastes the path.
    mentions = api.agent.name == "gemini"
    came = [prompt.count(".png") for prompt in prompts] if mentions else api.model.images()
    wanted = text.count(".png") if mentions else images
    assert came == [wanted], f"{text!r} came as {api.model.requests()}"
    words = [word for word in text.split() if "/" not in word and ".png" not in word]
    assert [word for word in prompts[0].split() if word in words] == words, prompts
    assert images or text in prompts[0] or prompts == [f"@{Path(text).name}"], prompts


@on(ATTACHING)
def paths_arrive_with_the_images_that_the_agent_attaches(api: Pane) -> None:
    make_images()
    api.start().ready()
    for text, images in TEXTS:
        if (api.agent.name, text) != ("vibe", str(MISSING)):
            arrives(api, text, images.get(api.agent.name, 0))


@on(["vibe"])
def a_missing_image_that_the_agent_turns_down_is_not_delivered(api: Pane) -> None:
    api.start().ready()
    assert api.send(str(MISSING), exits=None)["state"] != "delivered"
    api.see("Failed to read image")
    api.model.gets()


@on(["qwen"])
def a_path_that_would_only_be_attached_is_refused_and_a_mention_arrives(api: Pane) -> None:
    make_images()
    api.start().ready()
    for text in f"{ONE}", f'"{SPACED}"', f"{ONE} {TWO}":
        assert "add some words" in cuebar("send", api.name, text, exits=None).stderr
    api.model.gets()
    for text in f"look at @{ONE}", f"{PROJECT}/README.md":
        api.model.forget()
        api.turn(text)
        assert Path(text).name in until("the prompt", api.model.prompts)[0]


@on(AGENTS)
def a_cue_that_starts_with_a_path_is_a_prompt(api: Pane) -> None:
    texts = "/var/log/app.log is full", "/var/log/app.log"
    api.start().ready()
    for text in texts:
        api.turn(text)
    api.model.gets(*texts)


@on(["claude"])
def enter_waits_for_an_image_that_is_slow_to_attach(api: Pane) -> None:
    ONE.write_bytes(png(1200))
    api.start().ready()
    arrives(api, f"what is this\n{ONE}", 1)


@on(ATTACHING)
def a_cancelled_cue_takes_its_images_back(api: Pane) -> None:
    make_images()
    # This leaves the person time between the paste and its Enter.
    write(f"cuebar/agents/{api.agent.name}.toml", "[send]\nleast_delay_ms = 2000\n")
    person = sit_at(api)
    for text in f"{ONE}", f"{ONE} {TWO}", f"look at\n{ONE}\nand say", f"{LONG}\n{ONE}":
        with ThreadPoolExecutor() as pool:
            sent = pool.submit(api.send, text, exits=None)
            api.becomes(input="draft")
            person.write(ESC)
            assert sent.result()["state"] == "cancelled", sent.result()
        api.ready()
    arrives(api, "only this", 0)
    api.model.gets("only this")
