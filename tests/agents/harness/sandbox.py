"""Getting into `offline`, and making sure of being there."""

import argparse
import os
import shutil
import sys
from pathlib import Path

OFFLINE = Path(__file__).resolve().parents[1] / "offline"
DEBUG_BINARY = OFFLINE.parents[2] / "target/debug/cuebar"
HOME = Path("/home/me")
PROJECT = HOME / "app"
APPROVED = PROJECT / "approved.txt"
# Config folders that are not in their usual place.
MOVED: dict[str, str] = {}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--binary",
        type=os.path.abspath,
        default=str(DEBUG_BINARY),
        help="the cuebar to run (default: target/debug/cuebar)",
    )
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)


def command(agents: list[str], *arguments: str) -> list[str]:
    """The command that runs the current script again, in a sandbox with these agents."""
    script = [sys.executable, "-u", os.path.abspath(sys.argv[0]), "--inside", *arguments]
    return [sys.executable, str(OFFLINE), ",".join(agents), *script]


def settle_in(binary: str | None) -> None:
    """Puts a copy of the binary on PATH, so that a rebuild does not disturb a long run."""
    if Path.home() != HOME or os.getppid() != 1 or not (HOME / "mock").is_dir():
        sys.exit("--inside works only under tests/agents/offline")
    os.environ["CUEBAR_HOME"] = str(HOME / "cuebar")
    if binary:
        shutil.copy(binary, HOME / ".local/bin/cuebar")


def in_home(path: str) -> Path:
    """A path that is named from the scratch home, in the folder to which its own has moved."""
    first, _, rest = path.partition("/")
    return HOME / MOVED.get(first, first) / rest


def write(path: str, text: str) -> Path:
    """Writes an executable file, named from the scratch home."""
    file = Path(path) if path.startswith("/") else in_home(path)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)
    return file
