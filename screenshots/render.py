"""Draws a terminal's cells as a picture. Needs Pillow and the fonts DejaVu and Symbola."""

import subprocess
from dataclasses import dataclass
from functools import cache

import pyte
from PIL import Image, ImageColor, ImageDraw, ImageFont

WIDTH, HEIGHT, POINTS, MARGIN = 12, 25, 20, 14
NAMES = "black red green brown blue magenta cyan white"
# Where each half or quarter of a block lies, as left, top, right and bottom in halves of a cell.
QUARTERS = {"a": (0, 0, 1, 1), "b": (1, 0, 2, 1), "c": (0, 1, 1, 2), "d": (1, 1, 2, 2)}
BLOCKS = dict(
    zip("█▀▄▌▐▘▝▖▗▛▜▙▟", "abcd ab cd ac bd a b c d abc abd acd bcd".split(), strict=True)  # noqa: SIM905
)


@dataclass(frozen=True)
class Colours:
    text: str
    background: str
    eight: str

    def find(self, name: str, default: str) -> tuple[int, ...]:
        named = dict(zip(NAMES.split(), self.eight.split(), strict=True))
        named |= {"default": default, "brightblack": "7f848e"}
        return ImageColor.getrgb("#" + named.get(name, named.get(name[len("bright") :], name)))


DARK = Colours("d8dce3", "16181d", "282c34 ef6b73 8fcb7a e8c170 6cb0f5 c792ea 5fc6d0 d8dce3")
LIGHT = Colours("24292f", "ffffff", "24292f cf222e 1a7f37 9a6700 0969da 8250df 1b7c83 d0d7de")


def keep_dimness() -> None:
    """pyte has no dim text, so its blinking stands in."""
    original = pyte.Screen.select_graphic_rendition

    def select(self: pyte.Screen, *codes: int) -> None:
        rest, plain = list(codes), []
        while rest:
            length = (5 if rest[1:2] == [2] else 3) if rest[0] in (38, 48) else 1
            group, rest = rest[:length], rest[length:]
            plain += {(2,): [5], (22,): [22, 25]}.get(tuple(group), group)
        original(self, *plain)

    pyte.Screen.select_graphic_rendition = select


@cache
def font(character: str, bold: bool) -> ImageFont.FreeTypeFont:
    wanted = f"DejaVu Sans Mono{':bold' * bold}:charset={ord(character):x}"
    path = subprocess.check_output(["fc-match", "--format=%{file}", wanted], text=True)
    if "Emoji" in path:
        path = subprocess.check_output(["fc-match", "--format=%{file}", "Symbola"], text=True)
    return ImageFont.truetype(path, POINTS)


def picture(grid: pyte.Screen, colours: Colours = DARK, caption: str = "") -> Image.Image:
    top = MARGIN + 2 * HEIGHT * bool(caption)
    size = grid.columns * WIDTH + 2 * MARGIN, grid.lines * HEIGHT + top + MARGIN
    image = Image.new("RGB", size, "#" + colours.background)
    draw = ImageDraw.Draw(image)
    draw.text((MARGIN, MARGIN), caption, "#e8c170", font("A", True))
    for y in range(grid.lines):
        for x in reversed(range(grid.columns)):
            cell, left, upper = grid.buffer[y][x], MARGIN + x * WIDTH, top + y * HEIGHT
            ink = colours.find(cell.fg, colours.text)
            paper = colours.find(cell.bg, colours.background)
            at_cursor = not grid.cursor.hidden and (x, y) == (grid.cursor.x, grid.cursor.y)
            if cell.reverse != at_cursor:
                ink, paper = paper, ink
            if cell.blink:
                ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True))
            draw.rectangle((left, upper, left + WIDTH - 1, upper + HEIGHT - 1), paper)
            for quarter in BLOCKS.get(cell.data, ""):
                x0, y0, x1, y1 = QUARTERS[quarter]
                corner = left + x0 * WIDTH // 2, upper + y0 * HEIGHT // 2
                draw.rectangle((*corner, left + x1 * WIDTH // 2, upper + y1 * HEIGHT // 2), ink)
            if cell.data.strip() and cell.data not in BLOCKS:
                face = font(cell.data[0], cell.bold)
                draw.text((left + WIDTH / 2, upper + 19), cell.data, ink, face, anchor="ms")
    return image
