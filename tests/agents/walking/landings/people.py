"""What agents, the person and a colleague do with plain git, between two rounds of commands."""

import random
from collections.abc import Callable

from harness.pane import cuebar, panes
from harness.waiting import until

from .repository import IGNORED, SHARED, Checkout, Repository, long_text


def open_pane(repository: Repository, task: Checkout) -> None:
    task.pane = repository.new_name("pane")
    place = ["--name", task.pane, "--cwd", str(repository.main.folder), "--worktree", task.branch]
    cuebar("run", "--detach", *place, "sleep", "9999")


def start_task(repository: Repository, rng: random.Random) -> None:
    branch = repository.new_name("task")
    task = Checkout(branch, repository.main.folder.with_suffix(".worktrees") / branch)
    open_pane(repository, task)
    repository.tasks.append(task)
    commit(repository, task, rng)


def commit(repository: Repository, task: Checkout, rng: random.Random) -> None:
    """Two tasks that each add the next migration pass the check alone, and fail it together."""
    more = rng.sample(SHARED, rng.choice([0, 1, 1, 2]))
    if rng.random() < 0.4:
        numbers = [int(file.stem[-3:]) for file in task.folder.glob("migration-*")]
        more.append(f"migration-{max(numbers, default=0) + 1:03}.{task.branch}")
    repository.commit(task, "work", more)


def any_checkout(repository: Repository, rng: random.Random) -> Checkout:
    return repository.main if rng.random() < 0.6 else rng.choice(repository.tasks)


def edit(repository: Repository, rng: random.Random) -> None:
    """Edits a file, and may stage it. A later edit may leave the staged text in the index alone."""
    checkout, word = any_checkout(repository, rng), repository.new_name("edit")
    name = rng.choice([rng.choice(SHARED), rng.choice([*checkout.edits, word]), word, IGNORED])
    checkout.edits[name] = long_text(word)
    (checkout.folder / name).write_text(long_text(word))
    if name != IGNORED and rng.random() < 0.4:
        checkout.git("add", name)
        checkout.staged[name] = long_text(word)


def stash(repository: Repository, rng: random.Random) -> None:
    dirty = [it for it in (repository.main, *repository.tasks) if it.uncommitted()]
    if dirty:
        checkout = rng.choice(dirty)
        checkout.git("stash", "push", "--include-untracked")
        repository.stashes.add(checkout.git("rev-parse", "stash").strip())
        checkout.edits = {name: text for name, text in checkout.edits.items() if name == IGNORED}
        checkout.staged = {}


def commit_on_base(repository: Repository, rng: random.Random) -> None:
    repository.commit(repository.main, "own", rng.sample(SHARED, rng.choice([0, 1])))


def move_origin(repository: Repository, _: random.Random) -> None:
    repository.commit(repository.colleague, "theirs", [])


def pull_and_push(repository: Repository, rng: random.Random) -> None:
    """Git refuses the pull while something is staged, and then the push too."""
    if not repository.main.staged:
        repository.main.git("pull", "-q", "--no-rebase", "--no-edit")
        if rng.random() < 0.6:
            repository.main.git("push", "-q")


def catch_up(repository: Repository, rng: random.Random) -> None:
    task, how = rng.choice(repository.tasks), rng.choice(["merge", "rebase"])
    onto = rng.choice(["main", "origin/main"])
    if not task.uncommitted() and task.attempt(how, onto).returncode:
        task.git(how, "--abort")


def close_pane(repository: Repository, rng: random.Random) -> None:
    task = rng.choice(repository.tasks)
    if task.pane:
        cuebar("stop", task.pane)
        until("the pane to close", lambda: task.pane not in panes())
        task.pane = None


WEIGHTS: dict[Callable[[Repository, random.Random], None], int] = {
    edit: 8,
    stash: 4,
    commit_on_base: 1,
    move_origin: 2,
    pull_and_push: 2,
    catch_up: 3,
    close_pane: 1,
}
