"""An agent's output, with its hooks, its files and the person's keys placed in it."""

import glob
import json
import threading
import time
from contextlib import suppress
from pathlib import Path

from harness.model import Json
from harness.screen import REPLIES
from harness.terminal import CTRL_C, ENTER, ESC, Terminal

from .launch import Launch

POLL = 0.005
# Output that has paused for this long is a frame, at which a replay reads the screen.
FRAME_GAP = 0.02
UPDATE_BEGINS, UPDATE_ENDS = b"\x1b[?2026h", b"\x1b[?2026l"
KEYS = {ESC: "stop", CTRL_C: "stop", ENTER: "enter"}
# Instructions and tool descriptions, which are long and say nothing of a turn, and a socket's key.
UNREAD = {"base_instructions", "instructions", "system_prompt", "tools", "transformedContent"}
UNREAD |= {"ipcToken"}
LONGEST_TEXT, LONGEST_LIST, LONGEST_RECORD = 240, 3, 4000

# Claude Code reports its status only to a terminal that answers this.
REPLIES[b"\x1b]7501;?"] = b"\x1b]7501;?\x1b\\"


def trimmed(value: object, depth: int) -> object:
    """Keeps the start of a text, the end of a list, and nothing below this depth."""
    if isinstance(value, dict):
        kept = [key for key in value if depth and key not in UNREAD]
        return {key: trimmed(value[key], depth - 1) for key in kept}
    if isinstance(value, list):
        return [trimmed(item, depth - 1) for item in value[-LONGEST_LIST:] if depth]
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


def small(record: object) -> object:
    whole = trimmed(record, 10)
    return whole if len(json.dumps(whole)) <= LONGEST_RECORD else trimmed(record, 2)


class Tape(Terminal):
    def __init__(self, launch: Launch, size: tuple[int, int]) -> None:
        self.files, self.size = launch.files, size
        self.output = bytearray()
        self.moments: list[Json] = []
        self.taken: dict[str, bytes] = {}  # What has been read of each file.
        self.began = self.last_output = time.monotonic()
        super().__init__(launch.command)
        self.resize(*size)
        threading.Thread(target=self.follow, daemon=True).start()

    def read(self) -> None:
        show = self.screen.feed

        def keep_and_show(data: bytes) -> None:
            self.output += data
            self.last_output = time.monotonic()
            show(data)

        self.screen.feed = keep_and_show
        super().read()

    def note(self, **what: object) -> int:
        """Returns how far the output has come."""
        with self.lock:
            elapsed = round(1000 * (time.monotonic() - self.began))
            self.moments.append({"offset": len(self.output), "ms": elapsed, **what})
            return len(self.output)

    def press(self, key: str) -> None:
        self.note(key=KEYS.get(key, "other"))
        self.write(key)

    def between_frames(self) -> bool:
        in_update = self.output.rfind(UPDATE_BEGINS) > self.output.rfind(UPDATE_ENDS)
        return time.monotonic() > self.last_output + FRAME_GAP and not in_update

    def follow(self) -> None:
        noted = 0
        while self.open:
            if len(self.output) > noted and self.between_frames():
                noted = self.note()
            for path in (path for pattern in self.files for path in glob.glob(pattern)):
                with suppress(OSError, ValueError):  # It is half written, and is read again.
                    self.catch_up(path)
            time.sleep(POLL)

    def catch_up(self, path: str) -> None:
        data, before = Path(path).read_bytes(), self.taken.get(path, b"")
        if path.endswith(".json"):
            records = [json.loads(data)] if data != before else []
        else:
            data = data[: data.rfind(b"\n") + 1]
            records = [json.loads(line) for line in data[len(before) :].splitlines()]
        self.taken[path] = data
        for record in records:
            self.note(record=small(record))
