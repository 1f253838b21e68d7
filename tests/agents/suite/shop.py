"""A small project with ten tasks, and their judges: git, the mock's log and a journal."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness.model import Model
from harness.sandbox import HOME, PROJECT, write

MAX_WORKING = 3
CONFIG = f"""max_working = {MAX_WORKING}
[worktree]
setup = "~/note setup"
check = "./test"
"""
# Adds a line to the journal, and stays for as long as the test holds that stage of that task.
NOTE = """#!/bin/sh
task=$(basename "$PWD")
echo "$(date +%s.%N) $task $1" >>~/journal
while [ -e ~/"hold-$task-$1" ]; do sleep 0.1; done
"""
TEST = """#!/bin/sh
~/note check
for file in *.py; do
    python3 -B "$file" || { ~/note failed; echo "FAILED $file"; exit 1; }
done
~/note passed
"""
FIX = "The project's check fails"


@dataclass(frozen=True)
class Task:
    """A prompt, what the mock model does about it, and its row in the morning."""

    name: str
    prompt: str
    state: str
    reason: str  # A pattern.
    steps: list[list[str]] = field(default_factory=list)
    checks: str = ""  # The results of its checks, in order.


def adds(file: str, text: str, reply: str) -> list[list[str]]:
    return [["write", file, text], ["say", reply]]


CUT_SHORT = "(server|cuebar) ended"
TASKS = [
    Task(
        "rename-price",
        "Rename price",
        "done",
        "`./test` passed.*It is",
        [["edit", "shop.py", "PRICE = 5", "UNIT_PRICE = 5"], ["say", "It is UNIT_PRICE now."]],
        "passed",
    ),
    Task("migrate-orders-postgres", "Migrate orders to Postgres, and HANG", "stopped", CUT_SHORT),
    Task(
        "sales-tax",
        "Add a sales tax",
        "stopped",
        CUT_SHORT,
        adds("tax.py", "RATE = 0.08\n", "Added a sales tax of 8 percent."),
    ),
    Task(
        "euro-prices",
        "Add euro prices",
        "stopped",
        CUT_SHORT,
        adds("euro.py", "SIGN = 'EUR'\n", "Prices can be in euros."),
    ),
    Task("date-picker", "Install a date picker with the SCRIPT", "needs-you", "approval.*script"),
    Task(
        "dark-mode",
        "Add dark mode",
        "needs-you",
        "Should it follow the system.s setting",
        [["say", "There are two ways to do this.\n\nShould it follow the system's setting?"]],
    ),
    Task(
        "coupons",
        "Add coupons",
        "failed",
        "`./test`",
        adds("coupons.py", "OFF = 110\nassert OFF <= 100, 'more than free'\n", "Added coupons."),
        "failed failed failed",
    ),
    Task(
        "free-shipping",
        "Add free shipping",
        "done",
        "`./test` passed.*Shipping is",
        adds("shipping.py", "FROM = -50\nassert FROM > 0\n", "Added free shipping."),
        "failed passed",
    ),
    Task(
        "invoices",
        "Add invoices",
        "done",
        "`./test` passed.*Invoices",
        adds("invoices.py", "from shop import PRICE\n", "Invoices list each price."),
        "passed",
    ),
    Task("search-box", "Add a search box LIMIT=7200", "failed", "limit"),
]
NAMES = [task.name for task in TASKS]
FIXES = {
    "FAILED shipping.py": [
        ["edit", "shipping.py", "FROM = -50", "FROM = 50"],
        ["say", "Shipping is free from 50."],
    ],
    "FAILED coupons.py": [["say", "I cannot find the cause."]],
}


def git(*arguments: str, cwd: Path = PROJECT) -> str:
    return subprocess.check_output(["git", *arguments], cwd=cwd, text=True).strip()


def commit(file: str, text: str) -> None:
    write(f"app/{file}", text)
    git("add", file)
    git("commit", "-qm", f"Add {file}")


def furnish(model: Model) -> None:
    write("cuebar/config.toml", CONFIG)
    write("note", NOTE)
    write("journal", "")
    write("script.sh", "echo 'FORMAT = \"ISO\"' >picker.py\n")
    commit("shop.py", "PRICE = 5\n")
    commit("test", TEST)
    model.script(FIXES | {f"^{task.prompt}": task.steps for task in TASKS})


def hold(name: str, stage: str) -> Path:
    """Keeps a task in its setup or its check until the file is deleted."""
    return write(f"hold-{name}-{stage}", "")


def tree(name: str) -> Path:
    return HOME / "app.worktrees" / name


def journal(name: str, *stages: str) -> list[tuple[float, str]]:
    lines = map(str.split, (HOME / "journal").read_text().splitlines())
    return [(float(at), stage) for at, task, stage in lines if task == name and stage in stages]


def results(name: str) -> str:
    return " ".join(stage for _, stage in journal(name, "passed", "failed"))


def only_these_exist(names: list[str]) -> bool:
    """Whether these tasks, and no others, have a branch and a worktree."""
    branches = git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
    folders = [folder.name for folder in tree("").glob("[!.]*")]
    return sorted(branches) == sorted(["main", *names]) and sorted(folders) == sorted(names)


def judge_night(model: Model, killed_at: float) -> None:
    """Each prompt ran once, each check as often as it must, and no task started before its turn."""
    prompts = model.prompts()
    own = [prompt for prompt in prompts if not prompt.startswith(FIX)]
    assert sorted(own) == sorted(task.prompt for task in TASKS), own
    fixes = [sum(failure in prompt for prompt in prompts) for failure in FIXES]
    assert fixes == [1, 2] and len(prompts) == len(own) + 3, prompts

    asked = {
        entry["prompt"].strip(): entry["time"] for entry in model.requests() if entry["prompt"]
    }
    ends: list[float] = []
    for task in TASKS:
        assert results(task.name) == task.checks, f"{task.name}: {results(task.name)}"
        [(began, _)] = journal(task.name, "setup")
        # An earlier task that has yet to start counts too, so this also judges the order.
        ahead = [name for name, end in zip(NAMES, ends, strict=False) if end > began]
        assert len(ahead) < MAX_WORKING, f"{task.name} started with {ahead} unfinished"
        signs = [asked[task.prompt], *(at for at, _ in journal(task.name, "passed", "failed"))]
        ends.append(killed_at if task.state == "stopped" else max(signs))


def changed_lines(name: str) -> tuple[int, int]:
    """How many lines a task has added and removed, none of which it commits."""
    rows = [row.split() for row in git("diff", "--numstat", cwd=tree(name)).splitlines()]
    new = git("ls-files", "--others", "--exclude-standard", cwd=tree(name)).split()
    added = sum((tree(name) / file).read_text().count("\n") for file in new)
    return added + sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)


def passes(folder: Path) -> bool:
    return subprocess.run(["./test"], cwd=folder, capture_output=True).returncode == 0
