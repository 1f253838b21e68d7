"""A queue or a backlog that is left alone: checks, a usage limit and a server that is killed."""

import json
import os
import re
import shlex
import signal
import time
from pathlib import Path

from harness import photos, processes
from harness.agents import FLAGSHIPS
from harness.pane import Pane, close_dialog, cuebar, panes
from harness.sandbox import HOME, PROJECT, write
from harness.terminal import DOWN, ENTER, ESC, UP, Terminal
from harness.waiting import lasts, until

from . import shop
from .case import on, sit_at
from .queue import subscribe
from .task import LEADER, UNATTENDED

CONFIG = """after_limit = "continue"
[[commands]]
name = "ship"
steps = ["Implement", { check = "sh ~/check", fix = "Fix:" }, "Document LIMIT=5", "Commit"]
"""
# Its second run lasts until it is killed. The first and third fail.
CHECK = 'echo >>~/runs; n=$(wc -l <~/runs); [ $n != 2 ] || sleep 600; echo "run $n"; [ $n = 4 ]'
GO_ON = "Your usage limit has reset. Go on from where you stopped."


def fix(run: int) -> str:
    return f"Fix:\n\n`sh ~/check` exited with 1. The end of its output:\n```\nrun {run}\n```"


@on(FLAGSHIPS)
def a_night(api: Pane) -> None:
    subscribe(api)
    write("cuebar/config.toml", CONFIG)
    write("check", CHECK)
    web = Pane(api.agent, "web").start()
    api.start().ready()
    cuebar("do", api.name, "ship", "--no-wait")
    cuebar("send", web.name, "Use it", "--after", api.name, "--no-wait")

    runs = HOME / "runs"
    until("the second run", lambda: runs.exists() and len(runs.read_text()) == 2)
    os.kill(processes.parent(api.info()["pid"]), signal.SIGKILL)
    until("the server to go", lambda: cuebar("restore", exits=None).stdout)
    for pane in web, api:
        cuebar("resume", pane.name)

    api.becomes(last_outcome="limit")
    until("the rest of the night", lambda: "Use it" in api.model.prompts(), 150)
    own = ["Implement", fix(1), fix(3), "Document LIMIT=5", GO_ON, "Commit"]
    api.model.gets(*own, "Use it")
    times = {entry["prompt"]: entry["time"] for entry in api.model.requests()}
    assert times[GO_ON] - times["Document LIMIT=5"] > 30

    turns = [json.loads(line) for line in cuebar("turns", api.name, "--json").stdout.splitlines()]
    outcomes = ["limit" if "LIMIT" in prompt else "completed" for prompt in own]
    assert [(turn["prompt"], turn["outcome"]) for turn in turns] == [
        *zip(own, outcomes, strict=True)
    ], turns
    person = Terminal(["cuebar"])
    person.click(rf" ({api.name}) +(done|idle)")
    person.type("\x1cT")
    person.see(r"(?s)Commit.*Go on from.*usage limit.*Document")


@on(FLAGSHIPS)
def the_bar_shows_the_limit_that_the_agent_reports(api: Pane) -> None:
    subscribe(api)
    person = sit_at(api)
    assert api.has(limits=[])
    api.turn("USED=62")
    person.see(r"5h 62%")
    [limit] = api.info()["limits"]
    assert abs(limit["resets_at"] - time.time() - 3600) < 120
    api.send("LIMIT=7200")
    person.click(r"Continue at")
    api.waits_for("limit")


@on(["claude"])
def an_agent_that_continues_by_itself_is_only_waited_for(api: Pane) -> None:
    subscribe(api)
    api.start().ready()
    for text in "LIMIT=3", "afterwards":
        api.queue(text)
    api.becomes(pause_reason="limit")
    until("the queue to follow", lambda: "afterwards" in api.model.prompts(), 200)
    assert GO_ON not in api.model.prompts(), api.model.prompts()


@on(["claude"])
def esc_at_the_agents_own_countdown_stops_a_queue_that_was_set_to_continue(api: Pane) -> None:
    subscribe(api)
    write("cuebar/config.toml", CONFIG)
    person = sit_at(api)
    for text in "LIMIT=600", "afterwards":
        api.queue(text)
    api.becomes(state="waiting")
    api.see("(?i)esc to cancel")
    person.write(ESC)
    api.becomes(state="stopped", paused=True)


SHAPES = {"needs-you": "▲", "failed": "✗", "stopped": "‖", "done": "✓"}
OVERVIEW = "^ Tasks .*New task"


class Keyboard:
    """A person at the overview who uses only keys, and counts them."""

    def __init__(self, window: Terminal) -> None:
        self.window, self.keys = window, 0

    def press(self, key: str, button: str) -> None:
        """Does what the button on screen does."""
        self.window.see(button)
        self.window.write(key)
        self.keys += 1

    def open_overview(self) -> None:
        self.window.type(LEADER + "o")

    def chosen(self) -> str:
        return self.window.see(r"^❯. (\S+)")[1]

    def choose(self, name: str) -> None:
        while (now := self.chosen()) != name:
            is_below = self.window.shows(rf"(?s)^❯. {now} .*^ . {name} ")
            self.window.write(DOWN if is_below else UP)
            until("the choice to move", lambda: self.chosen() != now)

    def take_next_step(self, name: str, label: str = r"\w") -> None:
        self.choose(name)
        self.keys = 0
        self.press(ENTER, rf"─ {name}: .*\n +(\S+ {label})")


class Mouse(Keyboard):
    """The same person with only a mouse. Clicks count as keys."""

    def press(self, key: str, button: str) -> None:
        self.window.click(button)
        self.keys += 1

    def open_overview(self) -> None:
        self.window.click("⊞")

    def choose(self, name: str) -> None:
        self.window.click(rf"^.. ({name}) ")


def queue_ten_tasks(api: Pane) -> Terminal:
    """The second to the fourth are typed in the window, and get the first one's agent."""
    agent = [api.agent.name, *shlex.split(UNATTENDED[api.agent.name])]
    cuebar("task", shop.TASKS[0].prompt, "--", *agent)
    window = Terminal(["cuebar"])
    window.see("Commands")
    for task in shop.TASKS[1:4]:
        person = Keyboard(window)
        person.press(LEADER, "Commands")
        person.press("n", "Commands")
        window.see("What should be done")
        window.type(task.prompt)
        person.press(ENTER, "Start")
        until(f"{task.name} to be queued", lambda task=task: task.name in panes())
        until("the form to close", lambda: not window.shows("Repository"))
        assert person.keys <= 3
    for task in shop.TASKS[4:]:
        command = agent[:1] if task.name == "date-picker" else agent
        cuebar("task", task.prompt, "--name", task.name, "--", *command)
    return window


def pass_the_night(api: Pane) -> None:
    subscribe(api)
    shop.furnish(api.model)
    checks = [shop.hold(name, "check") for name in ("sales-tax", "euro-prices")]
    # The limit is the whole account's, so it comes when the other tasks have had their turns.
    last_setup = shop.hold("search-box", "setup")
    window = queue_ten_tasks(api)

    until("a turn that hangs", lambda: shop.TASKS[1].prompt in api.model.prompts())
    for name in "sales-tax", "euro-prices":
        until(f"the check of {name}", lambda name=name: shop.journal(name, "check"))
    lasts("six tasks with no worktree", lambda: shop.only_these_exist(shop.NAMES[:4]))
    server = processes.parent(panes()[shop.NAMES[0]]["pid"])
    killed_at = time.time()
    processes.signal_all(processes.tree(server), signal.SIGKILL)
    window.close()
    for file in checks:
        file.unlink()
    shop.commit("NEWS", "The base has moved.\n")
    until("the server to go", lambda: cuebar("restore", exits=None).stdout)

    for task in shop.TASKS[:-1]:
        Pane(api.agent, task.name).becomes(state=task.state)
    last_setup.unlink()
    Pane(api.agent, "search-box").becomes(state="failed")
    shop.judge_night(api.model, killed_at)
    moved = [name for name in shop.NAMES if (shop.tree(name) / "NEWS").exists()]
    assert moved == shop.NAMES[4:], f"only {moved} started from the base as it was then"


def read_the_morning(person: Keyboard) -> None:
    window = person.window
    window.see("Commands")
    person.open_overview()
    window.see("2 for you.*2 failed.*3 stopped.*3 done")
    for task in shop.TASKS:
        added, removed = shop.changed_lines(task.name)
        figures = rf" \+{added}" * bool(added) + rf" −{removed}" * bool(removed)
        row = window.see(rf"^.{SHAPES[task.state]} {task.name} +.*({task.reason}).*{figures}.*")[0]
        assert added or not re.search(r" [+−][1-9]", row), row
        assert ("passed" in row) == (task.state == "done"), row
        assert task.state != "done" or shop.passes(shop.tree(task.name)), row
    assert not shop.passes(shop.tree("coupons"))
    assert not (shop.tree("date-picker") / "picker.py").exists()
    shapes = re.findall(rf"(?m)^.(.) (?:{'|'.join(shop.NAMES)}) ", window.text())
    assert shapes == sorted(shapes, key=[*SHAPES.values()].index), shapes


def review_and_merge(person: Keyboard, name: str, line: str) -> None:
    person.window.see(rf"^.✓ {name} ")
    person.take_next_step(name, "Review")
    person.window.see(rf"\+ ?{line}")
    person.press("L", "Land…")
    person.press(ENTER, "Commit and merge")


def land(person: Keyboard, name: str, line: str) -> None:
    review_and_merge(person, name, line)
    person.press(ENTER, "(Remove) +Undo +Keep")
    assert person.keys <= 4
    until("the worktree to go", lambda: not shop.tree(name).exists() and name not in panes())
    person.window.see(OVERVIEW)
    until("its row to go", lambda: not person.window.shows(rf"^.. {name} "))
    assert line in shop.git("diff", "main^", "main") and shop.passes(PROJECT)


def ten_tasks(api: Pane, hands: type[Keyboard]) -> None:
    pass_the_night(api)
    if folder := os.environ["PICTURES"]:
        photos.save_at_each_size(Path(folder, f"morning-{api.agent.name}"), LEADER + "o", OVERVIEW)
    person = hands(window := Terminal(["cuebar"]))
    read_the_morning(person)

    api.model.lift_limit()
    person.take_next_step("date-picker", "Answer")
    until("its pane", lambda: not window.shows(OVERVIEW))
    window.see(api.agent.approval)
    assert close_dialog(window, api.agent, api.agent.approval, Pane(api.agent, "date-picker"))
    window.see(OVERVIEW)
    for name in "sales-tax", "euro-prices":
        person.take_next_step(name)
        until(f"the check of {name}", lambda name=name: shop.results(name) == "passed")
        window.see(rf"^.✓ {name} ")

    good = {
        "rename-price": "UNIT_PRICE = 5",
        "free-shipping": "FROM = 50",
        "sales-tax": "RATE = 0.08",
        "euro-prices": "SIGN = 'EUR'",
        "date-picker": 'FORMAT = "ISO"',
    }
    for name, line in good.items():
        land(person, name, line)
    base = shop.git("rev-parse", "main")
    review_and_merge(person, "invoices", "from shop import PRICE")
    window.see("(?s)On the merged result.*FAILED invoices.py")
    Pane(api.agent, "invoices").becomes(state="failed")
    assert shop.git("rev-parse", "main") == base and not shop.git("status", "--porcelain")
    assert shop.passes(PROJECT) and shop.passes(shop.tree("invoices"))
    assert shop.only_these_exist([name for name in shop.NAMES if name not in good])
    assert len(api.model.prompts()) == len(shop.TASKS) + 3


@on(["claude"])
def ten_tasks_at_night_land_by_keyboard(api: Pane) -> None:
    ten_tasks(api, Keyboard)


@on(["codex"])
def ten_tasks_at_night_land_by_mouse(api: Pane) -> None:
    ten_tasks(api, Mouse)
