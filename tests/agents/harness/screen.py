"""A pyte screen that also answers a program's queries and counts bells."""

import re
from collections.abc import Callable

import pyte

ST = rb"(?:\x07|\x1b\\)"
SEQUENCE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_][^\x07\x1b]*" + ST)
UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|[\]P_][^\x07\x1b]*\x1b?)?\Z")
BEYOND_PYTE = re.compile(rb"\x1b\[[<=>]|\x1b\[.*(?:[ $:]|[unt]\Z)|\x1b\[\?.*m|\x1b[P_\]]")
SCROLL = re.compile(rb"\x1b\[(\d*)([ST])")
REPLIES = {
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b[0c": b"\x1b[?62;22c",
    b"\x1b]10;?": b"\x1b]10;rgb:dddd/dddd/dddd\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:1111/1111/1111\x1b\\",
    b"\x1b[?2026$p": b"\x1b[?2026;2$y",
}


class Screen:
    def __init__(self, cols: int, rows: int, reply: Callable[[bytes], None]) -> None:
        self.grid = pyte.Screen(cols, rows)
        self.stream = pyte.ByteStream(self.grid)
        self.reply = reply
        self.bells = 0
        self.pending = b""
        self.lines: list[str] = []

    def feed(self, data: bytes) -> None:
        data = self.pending + data
        cut = UNFINISHED.search(data)
        data, self.pending = (data[: cut.start()], cut[0]) if cut else (data, b"")
        done = 0
        for found in SEQUENCE.finditer(data):
            self.print(data[done : found.start()])
            self.apply(found[0])
            done = found.end()
        self.print(data[done:])

    def print(self, text: bytes) -> None:
        self.bells += text.count(b"\x07")
        self.stream.feed(text)

    def apply(self, sequence: bytes) -> None:
        if answer := REPLIES.get(sequence.rstrip(b"\x07\x1b\\")):
            self.reply(answer)
        elif sequence == b"\x1b[6n":
            self.reply(b"\x1b[%d;%dR" % (self.grid.cursor.y + 1, self.grid.cursor.x + 1))
        elif scroll := SCROLL.fullmatch(sequence):
            self.scroll(int(scroll[1] or 1), up=scroll[2] == b"S")
        elif sequence == b"\x1b[?1049h":
            self.grid.erase_in_display(2)
        elif not BEYOND_PYTE.match(sequence):
            self.stream.feed(sequence)

    def scroll(self, lines: int, up: bool) -> None:
        top, bottom = self.grid.margins or (0, self.grid.lines - 1)
        row, self.grid.cursor.y = self.grid.cursor.y, bottom if up else top
        for _ in range(lines):
            (self.grid.index if up else self.grid.reverse_index)()
        self.grid.cursor.y = row

    def text(self) -> str:
        """One character a cell, so that an index in a line is a column."""
        if self.grid.dirty:
            self.grid.dirty.clear()
            rows = (self.grid.buffer[y] for y in range(self.grid.lines))
            columns = range(self.grid.columns)
            self.lines = ["".join(row[x].data[:1] or " " for x in columns).rstrip() for row in rows]
        return "\n".join(self.lines)
