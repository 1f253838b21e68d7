"""A pane's program: prints the first piece in a JSON file, then the others in a circle."""

import itertools
import json
import os
import select
import sys
import time
import tty
from pathlib import Path

FRAMES_A_SECOND = 12


def main() -> None:
    opening, *frames = (
        piece.encode("latin-1") for piece in json.loads(Path(sys.argv[1]).read_text())
    )
    tty.setraw(sys.stdin)
    began = time.monotonic()
    for number, piece in enumerate(itertools.chain([opening], itertools.cycle(frames)), 1):
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        # The answers to the recording's queries are read, as an agent would read them.
        while (left := began + number / FRAMES_A_SECOND - time.monotonic()) > 0:
            if select.select([sys.stdin], [], [], left)[0] and not os.read(0, 4096):
                return


if __name__ == "__main__":
    main()
