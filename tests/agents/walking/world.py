"""The real things that a walk acts on: the panes, the window, the checks and the repository."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import processes
from harness.agents import AGENTS, Agent
from harness.model import Json, Model
from harness.pane import cuebar, panes
from harness.sandbox import HOME, PROJECT, write
from harness.terminal import Terminal
from harness.waiting import until

from .model import Task

LEADER = "\x1c"
NAMES = "one", "two", "three"
DEMO = Agent(
    name="demo",
    ready="",
    approval="touch approved.txt",
    question=None,
    model_shown="",
    plan_shown=None,
    compacted=None,
)
CONFIG = """notify_command = ["sh", "-c", "cat >>~/calls"]
[worktree]
check = "[ ! -e ~/flags/$CUEBAR_PANE-landing ]"
[[commands]]
name = "ship"
steps = ["Build {{n}}", { check = "~/check lint" }, { check = "~/check test" }, "Commit {{n}}"]
[[commands]]
name = "mend"
steps = [{ check = "~/check unit", fix = "Fix:", tries = 2 }, "Commit {{n}}"]
[[commands]]
name = "gated"
steps = [{ wait = "me" }, "Release {{n}}"]
"""
CHECK = """#!/bin/sh
while [ -e ~/flags/"$CUEBAR_PANE"-slow ]; do sleep 0.05; done
[ ! -e ~/flags/"$CUEBAR_PANE-$1" ] || { echo "$1 failed at $(date +%s%N)"; exit 1; }
"""


def git(*arguments: str, cwd: Path = PROJECT) -> str:
    return subprocess.check_output(["git", *arguments], cwd=cwd, text=True)


class World:
    def __init__(self, agent: str) -> None:
        self.agent = AGENTS.get(agent, DEMO)
        self.is_demo = self.agent is DEMO
        self.model = None if self.is_demo else Model(agent)
        self.tasks = [Task(name) for name in NAMES]
        # The pane that the window shows. `desk` is a shell, so that no agent is watched.
        self.shown = "desk"
        self.calls_read = 0
        write("cuebar/config.toml", CONFIG)
        write("check", CHECK)
        write("calls", "")
        write("flags/.keep", "")
        # An approved command makes this file.
        (PROJECT / ".git/info/exclude").write_text("approved.txt\n")
        if agent == "claude":  # It has usage limits only on a subscription.
            del os.environ["ANTHROPIC_API_KEY"]
            os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "offline-not-a-token"
            os.environ["CLAUDE_CODE_SUBSCRIPTION_TYPE"] = "max"
        cuebar("run", "--detach", "--name", "desk", "--cwd", str(HOME), "sh")
        for task in self.tasks:
            self.open(task)
        self.attach()

    def open(self, task: Task) -> None:
        command = [self.agent.name]
        if self.is_demo:
            # cuebar deletes the log with its pane, so it gets a second name.
            keep = 'rm -f "$CUEBAR_DEMO_LOG"; ln "$(mktemp ~/mock/demo.XXXXXX)" "$CUEBAR_DEMO_LOG"'
            command = ["--profile", "demo", "sh", "-c", f"{keep}; exec cuebar demo-agent"]
        cuebar("run", "--detach", "--name", task.name, "--worktree", task.name, *command)

    def attach(self) -> None:
        self.window = Terminal(["cuebar"])
        self.window.see("AGENTS")
        self.show("desk")

    def show(self, name: str) -> None:
        if not self.window.shows(rf"│  {name} ▾"):  # A second click would rename it.
            self.window.click(rf"^.[^ ☐] ({name}) ")
        self.window.see(rf"│  {name} ▾")
        self.shown = name

    def kill(self) -> None:
        """Kills the server, as a power cut would, and restores its panes."""
        pids = [pane["pid"] for pane in panes().values()]
        server = processes.parent(pids[0])
        processes.signal_all(processes.tree(server), signal.SIGKILL)
        until("the window to end", lambda: self.window.process.poll() is not None)
        self.window.close()
        until("the panes to be restored", lambda: cuebar("restore", exits=None).stdout)
        self.attach()

    def flag(self, task: Task, name: str, is_set: bool) -> None:
        file = HOME / f"flags/{task.name}-{name}"
        file.touch() if is_set else file.unlink(missing_ok=True)

    def commit(self, task: Task, file: str) -> None:
        tree = HOME / "app.worktrees" / task.name
        (tree / file).write_text("work\n")
        git("add", file, cwd=tree)
        git("commit", "-qm", file, cwd=tree)

    def files_on_base(self) -> set[str]:
        return set(git("ls-tree", "--name-only", "main").split()) - {"README.md"}

    def prompts(self) -> int:
        """How many prompts the agents have really got."""
        if self.model:
            return len(self.model.prompts())
        lines = [line for log in HOME.glob("mock/demo.*") for line in log.read_text().splitlines()]
        return sum('"prompt":' in line and '"prompt":"/' not in line for line in lines)

    def sidebar(self) -> dict[str, str]:
        """Each pane's shape."""
        rows = re.findall(rf"(?m)^.([^ ☐]) ({'|'.join(NAMES)}) ", self.window.text())
        return {name: shape for shape, name in rows}

    def new_calls(self) -> list[Json]:
        lines = (HOME / "calls").read_text().splitlines(keepends=True)
        fresh = [json.loads(line) for line in lines[self.calls_read :] if line.endswith("\n")]
        self.calls_read += len(fresh)
        return fresh
