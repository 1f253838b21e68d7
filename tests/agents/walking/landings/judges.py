"""Asks git and the file system what some commands did. Each judge raises an AssertionError."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from .repository import IGNORED, TORN_DOWN, Checkout, Repository, passes_check


@dataclass
class Command:
    """One `land`, `land --undo` or `worktree remove`."""

    kind: str
    arguments: list[str]
    task: Checkout | None = None
    # The task's commit when the command began.
    tip: str = ""
    # Whether git sees nothing in its way, so that it may not be refused.
    must_succeed: bool = False
    code: int | None = None
    output: str = ""


@dataclass
class Round:
    """Commands that ran at once, and what they met."""

    commands: list[Command]
    # The base's commit and the length of its reflog, before.
    base: str
    reflog_length: int
    hooks_refuse: bool = False
    teardown_fails: bool = False
    disaster: str | None = None
    # The worktrees whose uncommitted work the person agreed to lose.
    forced: list[Checkout] = field(default_factory=list)

    def of_kind(self, kind: str) -> list[Command]:
        return [command for command in self.commands if command.kind == kind]

    def moves(self, repository: Repository) -> list[str]:
        """The commits that the base was moved to."""
        return repository.reflog()[self.reflog_length :]


def judge_check(repository: Repository, round: Round) -> None:
    """The base passes its check at every commit that it was moved to."""
    for commit in round.moves(repository) if repository.has_check else ():
        assert passes_check(repository.main.files(commit)), f"the base fails its check at {commit}"


def judge_hooks(repository: Repository, round: Round) -> None:
    """While the hooks refuse, no commit is made. As for `git merge`, a fast-forward needs none."""
    if round.hooks_refuse and not round.of_kind("undo"):
        made = set(round.moves(repository)) - {command.tip for command in round.commands}
        assert not made, f"the hooks refuse, and the base was moved to {made}"


def judge_answers(repository: Repository, round: Round) -> None:
    """An exit code is true, and nothing is refused without a reason."""
    main = repository.main
    for command in round.commands:
        assert command.code == 0 or not command.must_succeed, f"refused: {command.output}"
        if command.code == 0 and command.kind == "remove":
            assert not command.task.folder.exists(), f"{command.task.folder} is still there"
        if command.code == 0 and command.kind == "land" and not round.of_kind("undo"):
            work = main.files(command.tip) & repository.commits
            lacking = work - main.files(round.base) - main.files("main")
            assert not lacking, f"{command.task.branch} has landed, and the base lacks {lacking}"
    if not round.disaster:
        said = sum(it.code == 0 for it in round.commands if it.kind != "remove")
        moves = len(round.moves(repository))
        assert said == moves, f"{said} commands say that they moved the base, and {moves} did"


def blob_id(text: str) -> str:
    return hashlib.sha1(f"blob {len(text)}\0{text}".encode()).hexdigest()


def assert_edits_are_kept(checkout: Checkout) -> None:
    for name, text in checkout.edits.items():
        file = checkout.folder / name
        assert file.exists() and file.read_text() == text, f"the edit of {file} is lost"
    for name, text in checkout.staged.items():
        found = checkout.attempt("rev-parse", f":{name}").stdout.strip()
        assert found == blob_id(text), f"what was staged of {checkout.folder / name} is lost"


def judge_work(repository: Repository, round: Round) -> None:
    """No commit, edit or stash is lost. A commit is on a branch, or squashed into the base."""
    main = repository.main
    lost = repository.commits - set(main.git("log", "--branches", "--format=%s").splitlines())
    lost = lost and lost - main.files("main")
    assert not lost, f"these commits are lost: {lost}"
    if repository.stashes:
        lost = repository.stashes - set(main.git("stash", "list", "--format=%H").split())
        assert not lost, f"these stashes are lost: {lost}"
    for checkout in main, *repository.tasks:
        if checkout not in round.forced:
            assert_edits_are_kept(checkout)


def judge_teardown(repository: Repository, round: Round) -> None:
    """It runs once the losses are agreed, and its failure keeps the worktree."""
    torn_down = TORN_DOWN.read_text().splitlines()
    for task in (command.task for command in round.of_kind("remove")):
        has_run, is_forced = str(task.folder) in torn_down, task in round.forced
        assert has_run or task.folder.exists(), f"{task.branch} is gone without its teardown"
        if not is_forced:
            assert not (has_run and task.edits), f"{task.branch} was torn down with work in it"
            assert task.folder.exists() or not round.teardown_fails, "its teardown failed"


def judge_whole(repository: Repository, round: Round) -> None:
    """The main checkout differs from the base in the person's edits alone, and nothing is left."""
    main = repository.main
    head, *lines = main.git("status", "--porcelain", "--branch", "--no-ahead-behind").splitlines()
    assert head.startswith("## main..."), f"the main checkout is at {head}"
    changed = {line[3:] for line in lines}
    assert changed == main.edits.keys() - {IGNORED}, f"the main checkout's status is {lines}"
    staged = {line[3:] for line in lines if line[0] not in " ?"}
    assert staged == main.staged.keys(), f"the main checkout has staged {lines}"
    locks = []
    for folder, folders, files in os.walk(repository.git_dir):
        folders[:] = set(folders) - {"objects"}
        locks += [Path(folder, file) for file in files if file.endswith(".lock")]
    assert not locks, f"lock files are left: {[str(lock) for lock in locks]}"
    known = {task.folder.name for task in repository.tasks}
    for folder in repository.git_dir / "worktrees", main.folder.with_suffix(".worktrees"):
        left = {entry.name for entry in folder.glob("*")} - known - {".gitignore"}
        assert not left, f"{folder} still has {left}"


JUDGES = {
    "whole": judge_whole,
    "check": judge_check,
    "hooks": judge_hooks,
    "work": judge_work,
    "answers": judge_answers,
    "teardown": judge_teardown,
}
