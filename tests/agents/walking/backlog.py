"""A walk over tasks that wait for a place, with a model that knows nothing of cuebar's code."""

import os
import random
import re
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness import processes
from harness.pane import cuebar, panes
from harness.sandbox import HOME, write
from harness.terminal import ESC, Terminal
from harness.waiting import until

from .judges import SHAPES, agree
from .world import DEMO, LEADER, git

MAX_TASKS = 10
TRIES = 3
# The setup stands for the agent's edits too.
CONFIG = """max_working = {}
[worktree]
setup = "basename $PWD | tee work >>~/setups"
check = "~/check"
"""
CHECK = """#!/bin/sh
until [ -s ~/verdicts/"$CUEBAR_PANE" ]; do sleep 0.05; done
date +%s%N
exit "$(cat ~/verdicts/"$CUEBAR_PANE")"
"""
# For each word in a prompt, the stage at which its turn leaves the task.
STAGES = {"Work": "checking", "FAIL": "failed", "HANG": "hanging", "APPROVE": "needs-you"}


@dataclass
class Task:
    name: str
    word: str
    stage: str = "waiting"  # A state, or for `working` one of `checking` and `hanging`.
    has_started: bool = False
    has_check_to_run: bool = True
    is_open: bool = True
    was_turn_cut: bool = False  # A check that passes does not make such work `done`.
    prompts: int = 0

    def state(self) -> str:
        return "working" if self.stage in ("checking", "hanging") else self.stage

    def stop_short(self) -> None:
        self.was_turn_cut |= self.stage != "checking"
        self.stage = "stopped"


class Walk:
    def __init__(self, seed: int) -> None:
        self.rng, self.cap = random.Random(seed), 2
        self.all: list[Task] = []
        write("cuebar/config.toml", CONFIG.format(self.cap))
        write("check", CHECK)
        write("setups", "")
        # It is no task, so it takes no place, and it keeps the server up.
        cuebar("run", "--detach", "--name", "desk", "--cwd", str(HOME), "sh")
        self.attach()

    def attach(self) -> None:
        self.window = Terminal(["cuebar"])
        self.window.see("palette")
        self.open_overview()

    def open_overview(self) -> None:
        self.window.type(LEADER + "o")
        self.window.see("^ Tasks ")

    def choose(self, task: Task) -> None:
        self.window.click(rf"^.. ({task.name}) ")
        self.window.see(rf"^❯. {task.name} ")

    def tasks(self, *stages: str) -> list[Task]:
        return [it for it in self.all if it.is_open and (not stages or it.stage in stages)]

    def advance(self) -> None:
        """The first waiting task starts whenever fewer than the cap work."""
        for task in self.tasks("waiting"):
            if len(self.tasks("checking", "hanging")) < self.cap:
                task.stage, task.has_started, task.prompts = STAGES[task.word], True, 1

    def prompts(self) -> Counter[str]:
        """What the agents really got. A log goes with its pane, so each gets a second name."""
        for name, pane in panes().items():
            with suppress(OSError, TypeError):
                environment = Path(f"/proc/{pane['pid']}/environ").read_text()
                log = Path(re.search("CUEBAR_DEMO_LOG=([^\0]+)", environment)[1])
                os.link(log, HOME / f"mock/demo.{name}.{log.stat().st_ino}")
        counts = Counter[str]()
        for log in HOME.glob("mock/demo.*"):
            counts[log.name.split(".")[1]] += log.read_text().count('"prompt":')
        return +counts

    def judge(self) -> None:
        def listed() -> dict[str, tuple[str, bool]]:
            now = panes()
            return {n: (now[n]["state"], bool(now[n]["pid"])) for n in now if n != "desk"}

        def rows() -> dict[str, str]:
            return {n: shape for shape, n in re.findall(r"(?m)^.(.) (t\d+) ", self.window.text())}

        def waiting_rows() -> list[str]:
            return [name for name, shape in rows().items() if shape == SHAPES["waiting"]]

        def worktrees() -> list[str]:
            return sorted(
                re.findall(r"(?m)^worktree .*/(t\d+)$", git("worktree", "list", "--porcelain"))
            )

        started = sorted(task.name for task in self.all if task.has_started)
        agree("the prompts", self.prompts, +Counter({it.name: it.prompts for it in self.all}))
        agree("`list`", listed, {it.name: (it.state(), it.has_started) for it in self.tasks()})
        agree("the overview", rows, {it.name: SHAPES[it.state()] for it in self.tasks()})
        agree("the backlog", waiting_rows, [task.name for task in self.tasks("waiting")])
        agree("the worktrees", worktrees, started)
        agree("the branches", lambda: sorted(re.findall(r"t\d+", git("branch"))), started)
        agree("the setups", lambda: sorted((HOME / "setups").read_text().split()), started)
        for task in self.tasks("checking"):
            agree(
                f"{task.name}'s check",
                lambda t=task: "check" in panes()[t.name]["state_detail"],
                True,
            )

    def add(self) -> None:
        [word] = self.rng.choices(list(STAGES), [6, 1, 2, 1])
        task = Task(f"t{len(self.all)}", word)
        write(f"verdicts/{task.name}", "")
        cuebar("task", f"{word} {task.name}", "--name", task.name, "--", "cuebar", "demo-agent")
        self.all.append(task)

    def pass_check(self, task: Task) -> None:
        write(f"verdicts/{task.name}", "0")
        task.stage, task.has_check_to_run = "idle" if task.was_turn_cut else "done", False

    def fail_check(self, task: Task) -> None:
        write(f"verdicts/{task.name}", "1")
        task.stage = "failed"
        task.prompts += TRIES - 1

    def press_in_pane(self, task: Task, keys: str) -> None:
        window = Terminal(["cuebar"])
        if window.see(r"│  (\S+) ▾")[1] != task.name:
            window.click(rf"^.[^ ☐] ({task.name}) ")
        window.see(rf"│  {task.name} ▾")
        window.write(keys)
        until("the key to act", lambda: panes()[task.name]["state"] != task.state())
        window.close()

    def interrupt(self, task: Task) -> None:
        self.press_in_pane(task, ESC)
        task.stop_short()

    def approve(self, task: Task) -> None:
        self.press_in_pane(task, DEMO.answer)
        task.stage = "checking"

    def resume(self, task: Task) -> None:
        cuebar("resume", task.name)
        task.stage = "checking"

    def send(self, task: Task) -> None:
        """The cap does not hold it."""
        cuebar("send", task.name, "HANG")
        task.stage = "hanging"
        task.prompts += 1

    def stop(self, task: Task) -> None:
        cuebar("stop", task.name)
        task.is_open = False

    def cancel(self, task: Task) -> None:
        cuebar(self.rng.choice(["cancel", "stop"]), task.name)
        task.is_open = False

    def move_up(self, task: Task) -> None:
        waiting = self.tasks("waiting")
        above = waiting[max(waiting.index(task) - 1, 0)]
        self.choose(task)
        self.window.click("sooner")
        own, other = self.all.index(task), self.all.index(above)
        self.all[own], self.all[other] = above, task

    def change_cap(self) -> None:
        self.cap = self.rng.randint(1, 3)
        write("cuebar/config.new", CONFIG.format(self.cap)).replace(HOME / "cuebar/config.toml")
        self.reload()

    def reload(self) -> None:
        cuebar("reload")
        self.window.close()
        self.attach()

    def kill(self) -> None:
        server = processes.parent(panes()["desk"]["pid"])
        processes.signal_all(processes.tree(server), signal.SIGKILL)
        self.window.close()
        until("the panes to be restored", lambda: cuebar("restore", exits=None).stdout)
        self.attach()
        for task in self.tasks("checking", "hanging", "needs-you"):
            task.stop_short()

    def choices(self) -> list[tuple[int, Callable[..., None], list[Task] | None]]:
        """The steps that apply now, each with its weight and the tasks that it can act on."""
        is_full = len(self.tasks()) >= MAX_TASKS
        steps = [
            (0 if is_full else 45, self.add, None),
            (12, self.pass_check, self.tasks("checking")),
            (4, self.fail_check, self.tasks("checking")),
            (8, self.interrupt, self.tasks("hanging")),
            (6, self.approve, self.tasks("needs-you")),
            (4, self.resume, [it for it in self.tasks("stopped") if it.has_check_to_run]),
            (3, self.send, self.tasks("done")),
            (12, self.stop, self.tasks("done", "idle", "failed", "stopped")),
            (2, self.stop, self.tasks("checking", "hanging", "needs-you")),
            (5, self.cancel, self.tasks("waiting")),
            (6, self.move_up, self.tasks("waiting")),
            (3, self.change_cap, None),
            (4, self.reload, None),
            (3, self.kill, None),
        ]
        return [step for step in steps if step[2] != []]

    def take_step(self, history: list[str]) -> str:
        choices = self.choices()
        [(_, take, tasks)] = self.rng.choices(choices, [choice[0] for choice in choices])
        chosen = [self.rng.choice(tasks)] if tasks else []
        history.append(" ".join([take.__name__, *(task.name for task in chosen)]))
        take(*chosen)
        self.advance()
        history[-1] += f" -> {self.cap}: " + ", ".join(f"{t.name} {t.stage}" for t in self.tasks())
        return take.__name__


def walk_backlog(steps: int, seed: int) -> int:
    walk, began = Walk(seed), time.monotonic()
    history: list[str] = []
    taken, with_backlog = Counter[str](), 0
    try:
        for _ in range(steps):
            with_backlog += bool(walk.tasks("waiting"))
            taken[walk.take_step(history)] += 1
            walk.judge()
    except Exception:
        traceback.print_exc(limit=-3, file=sys.stdout)
        print(
            *history[-12:], walk.window.text().rstrip(), cuebar("list", exits=None).stdout, sep="\n"
        )
        print(f"backlog, seed {seed}: a disagreement at step {len(history)}")
        return 1
    print("steps:", ", ".join(f"{name} {count}" for name, count in taken.most_common()))
    seconds = time.monotonic() - began
    print(f"backlog, seed {seed}: no disagreement in {steps} steps ({seconds:.0f} s)")
    print(f"Tasks were waiting at {with_backlog} of them")
    return 0
