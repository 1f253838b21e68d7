"""A tiny repository on a small disk, and a record of all the work that was done in it."""

import random
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness.pane import cuebar
from harness.sandbox import HOME, write

DISK = HOME / "disk"
# Tasks and the person both edit these. Most fill several blocks, so that a write can be cut off.
SHARED = [f"shared-{number}" for number in range(12)]
IGNORED = "local.env"
# While such a file exists, the hooks refuse, or the teardown fails.
REFUSE, FAIL_TEARDOWN = HOME / "refuse", HOME / "fail-teardown"
# The check runs this script once, as a person who edits the main checkout meanwhile.
MEANWHILE = HOME / "meanwhile"
TORN_DOWN = HOME / "torn-down"
HOOKS = "pre-commit", "pre-merge-commit", "commit-msg"
CHECK = """[ ! -e ~/meanwhile ] || { . ~/meanwhile; rm ~/meanwhile; }
seen=
for file in migration-*; do
  [ "${file%.*}" != "$seen" ] || { echo "two files are $seen"; exit 1; }
  seen=${file%.*}
done
"""
TEARDOWN = "pwd >>~/torn-down; [ ! -e ~/fail-teardown ]"


def passes_check(files: set[str]) -> bool:
    """What `CHECK` asks: no two migrations have one number."""
    numbers = [file.partition(".")[0] for file in files if file.startswith("migration-")]
    return len(numbers) == len(set(numbers))


def long_text(word: str) -> str:
    """Lengths differ widely, so that a checkout often needs more room than its commit does."""
    return f"{word}\n" * random.Random(word).choice([500, 500, 15_000])


@dataclass
class Checkout:
    """The main checkout or a task's worktree, with the uncommitted work that it must hold."""

    branch: str
    folder: Path
    # The content of each edited, untracked or ignored file, and of each staged one in the index.
    edits: dict[str, str] = field(default_factory=dict)
    staged: dict[str, str] = field(default_factory=dict)
    pane: str | None = None
    # Whether its latest landing was refused, after which it is more likely to be removed.
    is_stuck: bool = False

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = ["git", "--no-optional-locks", "-c", "core.hooksPath=/dev/null", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def git(self, *arguments: str) -> str:
        done = self.attempt(*arguments)
        assert done.returncode == 0, f"git {arguments} fails in {self.folder}: {done.stderr}"
        return done.stdout

    def files(self, commit: str) -> set[str]:
        return set(self.git("ls-tree", "-r", "--name-only", commit).split())

    def uncommitted(self) -> set[str]:
        return self.edits.keys() - {IGNORED}


class Repository:
    def __init__(self, name: str, rng: random.Random) -> None:
        self.main = Checkout("main", DISK / name / "app")
        self.colleague = Checkout("main", HOME / "elsewhere" / name)
        self.git_dir = self.main.folder / ".git"
        self.tasks: list[Checkout] = []
        # Each commit adds one file, whose name is also the commit's subject.
        self.commits: set[str] = set()
        self.stashes: set[str] = set()
        self.names = 0
        self.has_check, self.has_hooks = rng.random() < 0.8, rng.random() < 0.5
        # A release that cannot take a landing back also has no check and lands only by pane.
        self.is_current = "--undo" in cuebar("land", "--help").stdout
        self.configure()
        self.create()

    def configure(self) -> None:
        lines = ["[worktree]", 'setup = "true"']
        if self.is_current:
            lines += [f"teardown = '{TEARDOWN}'"]
            lines += [f"check = '''\n{CHECK}'''"] if self.has_check else []
        write("cuebar/config.toml", "\n".join(lines) + "\n")

    def create(self) -> None:
        main, origin = self.main, str(self.colleague.folder)
        main.folder.mkdir(parents=True)
        main.git("init", "-qb", "main", "--template=")
        for file in SHARED:
            (main.folder / file).write_text(long_text(file))
        (main.folder / ".gitignore").write_text(f"{IGNORED}\n")
        main.git("add", ".")
        main.git("commit", "-qm", "Start")
        main.git("config", "maintenance.auto", "false")
        main.git("clone", "-q", ".", origin)
        self.colleague.git("config", "receive.denyCurrentBranch", "updateInstead")
        main.git("remote", "add", "origin", origin)
        main.git("push", "-qu", "origin", "main")
        for hook in HOOKS if self.has_hooks else ():
            write(f"{self.git_dir}/hooks/{hook}", f"#!/bin/sh\n[ ! -e {REFUSE} ]\n")

    def new_name(self, kind: str) -> str:
        self.names += 1
        return f"{kind}-{self.names}"

    def commit(self, checkout: Checkout, kind: str, more: list[str]) -> None:
        """Commits a new file of this kind, and new content in the files `more`."""
        name = self.new_name(kind)
        files = [name, *(file for file in more if file not in checkout.edits)]
        for file in files:
            (checkout.folder / file).write_text(long_text(name) if file in SHARED else name)
        checkout.git("add", *files)
        checkout.git("commit", "-qm", name, "--", *files)
        if checkout is not self.colleague:
            self.commits.add(name)

    def reflog(self) -> list[str]:
        """The commits that the base has been at, the oldest first."""
        lines = (self.git_dir / "logs/refs/heads/main").read_text().splitlines()
        return [line.split()[1] for line in lines if "\t" in line]

    def delete(self) -> None:
        for folder in self.main.folder.parent, self.colleague.folder:
            shutil.rmtree(folder, ignore_errors=True)
