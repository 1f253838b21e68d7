"""Chooses rounds of commands, runs them through disasters, and has each one judged."""

import random
import subprocess
import sys
import time
import traceback
from collections import Counter

from harness.pane import cuebar
from harness.waiting import PATIENCE, within

from . import people
from .disasters import DISASTERS, Machine, nearly_fill_disk
from .judges import JUDGES, Command, Round, judge_whole
from .repository import (
    FAIL_TEARDOWN,
    MEANWHILE,
    REFUSE,
    SHARED,
    TORN_DOWN,
    Checkout,
    Repository,
    passes_check,
)

TASKS = 3
COMMANDS_PER_REPOSITORY = 50
DISASTER_RATE = 0.5
# How many seconds a new server gets to put things right.
RECOVERY = 10.0


class Walk:
    """The walk through one repository."""

    def __init__(self, machine: Machine, name: str, judges: list[str], tally: Counter[str]) -> None:
        self.machine, self.judges, self.tally = machine, judges, tally
        self.rng = random.Random(name)
        self.repository = Repository(name, self.rng)
        self.history: list[str] = []
        self.commands = 0
        # How long the latest undisturbed command of each kind took. It bounds a disaster's delay.
        self.seconds = {"land": 0.2, "undo": 0.1, "remove": 0.1}

    def step(self) -> None:
        repository, rng = self.repository, self.rng
        while len(repository.tasks) < TASKS:
            people.start_task(repository, rng)
        if rng.random() < 0.6:
            [act] = rng.choices(list(people.WEIGHTS), list(people.WEIGHTS.values()))
            self.history.append(act.__name__)
            act(repository, rng)
        tasks = rng.sample(repository.tasks, rng.choice([1, 1, 1, 1, 2, 3]))
        round = self.new_round([self.choose_command(task) for task in tasks])
        round.hooks_refuse = repository.has_hooks and rng.random() < 0.15
        round.teardown_fails = rng.random() < 0.1
        TORN_DOWN.write_text("")
        self.play(round, has_disaster=rng.random() < DISASTER_RATE)

    def new_round(self, commands: list[Command]) -> Round:
        base = self.repository.main.git("rev-parse", "main").strip()
        round = Round(commands, base, len(self.repository.reflog()))
        round.forced = [command.task for command in commands if "--force" in command.arguments]
        return round

    def choose_command(self, task: Checkout) -> Command:
        repository, rng = self.repository, self.rng
        weights = [3 if task.is_stuck else 12, 5 if task.is_stuck else 3, repository.is_current]
        [kind] = rng.choices(["land", "remove", "undo"], weights)
        if kind == "undo":
            return Command(kind, ["land", "--undo"])
        if kind == "remove":
            force = ["--force"] if rng.random() < 0.4 else []
            return Command(kind, ["worktree", "remove", task.branch, *force], task)
        if rng.random() < 0.8:
            people.commit(repository, task, rng)
        by_pane = rng.random() < 0.5 or not repository.is_current
        if by_pane and not task.pane:
            people.open_pane(repository, task)
        squash = ["--squash"] if rng.random() < 0.4 else []
        tip = task.git("rev-parse", "HEAD").strip()
        return Command(kind, ["land", task.pane if by_pane else task.branch, *squash], task, tip)

    def nothing_is_in_the_way(self, command: Command, round: Round) -> bool:
        main, task = self.repository.main, command.task
        if command.kind == "remove":
            return task in round.forced or not (task.edits or round.teardown_fails)
        if command.kind == "undo" or task.uncommitted() or round.hooks_refuse:
            return False
        merged = main.attempt("merge-tree", "--write-tree", "main", command.tip)
        if merged.returncode:
            return False
        tree = merged.stdout.strip()
        changing = set(main.git("diff-tree", "--name-only", "main", tree).split())
        # Work that the origin has counts as landed, and a squash may not swallow its commits.
        own = changing - main.files("origin/main")
        return (
            any(file.startswith("work-") for file in own)
            and ("--squash" not in command.arguments or own >= changing - {*SHARED})
            and not changing & main.edits.keys()
            and passes_check(main.files(tree))
        )

    def play(self, round: Round, has_disaster: bool) -> None:
        repository, rng, main = self.repository, self.rng, self.repository.main
        for flag, is_set in (REFUSE, round.hooks_refuse), (FAIL_TEARDOWN, round.teardown_fails):
            flag.touch() if is_set else flag.unlink(missing_ok=True)
        edited, text = rng.choice(SHARED), repository.new_name("meanwhile")
        edits_meanwhile = not has_disaster and rng.random() < 0.1
        if edits_meanwhile:
            MEANWHILE.write_text(f"printf {text} >{main.folder / edited}\n")
        elif not has_disaster and len(round.commands) == 1:
            round.commands[0].must_succeed = self.nothing_is_in_the_way(round.commands[0], round)

        self.run(round, has_disaster)
        if edits_meanwhile and not MEANWHILE.exists():
            main.edits[edited] = text
        MEANWHILE.unlink(missing_ok=True)
        if round.disaster:
            self.recover(round)
        self.judge(round)

        for command in round.of_kind("land"):
            command.task.is_stuck = command.code != 0 and not round.disaster
        for command in round.of_kind("remove"):
            task = command.task
            if not task.folder.exists():
                repository.tasks.remove(task)
            elif round.disaster and (task in round.forced or not task.edits):
                # It may be half removed. The person asks again.
                again = Command("remove", ["worktree", "remove", task.branch, "--force"], task)
                self.play(self.new_round([again]), has_disaster=False)
            elif round.disaster or round.teardown_fails:
                task.pane = None

    def run(self, round: Round, has_disaster: bool) -> None:
        if has_disaster and self.rng.random() < 0.25:
            round.disaster = nearly_fill_disk.__name__
            self.tally[round.disaster] += 1
            nearly_fill_disk(self.machine, self.rng)
        began, kind = time.monotonic(), round.commands[0].kind
        running = [
            subprocess.Popen(
                ["cuebar", *command.arguments],
                cwd=self.repository.main.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for command in round.commands
        ]
        if has_disaster and not round.disaster:
            disaster = self.rng.choice(DISASTERS)
            round.disaster = disaster.__name__
            self.await_moment(kind, running)
            is_under_way = any(process.poll() is None for process in running)
            self.tally[f"{round.disaster} {'during' if is_under_way else 'after'} a command"] += 1
            disaster(self.machine, self.rng)
        for command, process in zip(round.commands, running, strict=True):
            command.output = process.communicate(timeout=PATIENCE)[0].strip()
            command.code = process.returncode
            self.commands += command.kind != "undo"
            self.tally[f"{command.kind} {'failed' if command.code else 'succeeded'}"] += 1
            met = round.disaster or ("refusing hooks" if round.hooks_refuse else "calm")
            line = (
                f"{' '.join(command.arguments)} [{met}] -> {command.code} {command.output!r:.300}"
            )
            self.history.append(line)
        if not has_disaster and [command.code for command in round.commands] == [0]:
            self.seconds[kind] = time.monotonic() - began

    def await_moment(self, kind: str, running: list[subprocess.Popen[str]]) -> None:
        """Half of the disasters wait for the short time in which the main checkout changes."""
        is_aimed, fraction = self.rng.random() < 0.5, self.rng.random()
        if kind == "remove" or not is_aimed:
            time.sleep(fraction * self.seconds[kind])
            return
        lock, end = self.repository.git_dir / "index.lock", time.monotonic() + PATIENCE
        while not lock.exists() and running[0].poll() is None and time.monotonic() < end:
            time.sleep(0.0005)
        time.sleep(fraction**2 * self.seconds[kind] / 8)

    def is_whole(self, round: Round) -> bool:
        try:
            judge_whole(self.repository, round)
        except AssertionError:
            return False
        return True

    def recover(self, round: Round) -> None:
        """What a full disk has left undone may wait for the next start."""
        self.machine.make_room()
        if self.machine.server and not self.is_whole(round):
            self.machine.shut_down()
        if not self.machine.server:
            self.machine.start()
            for task in self.repository.tasks:
                task.pane = None

    def judge(self, round: Round) -> None:
        # A new server may still be tidying up, and its own git may hold a lock for a moment.
        is_whole = "whole" in self.judges and within(RECOVERY, lambda: self.is_whole(round))
        for name in self.judges:
            if name != "whole" or not is_whole:
                JUDGES[name](self.repository, round)


def walk_landings(count: int, seed: int, judges: list[str]) -> int:
    """Walks through new repositories until `count` landings and removals are done."""
    machine, tally, began = Machine(), Counter[str](), time.monotonic()
    done = faults = number = 0
    while done < count:
        number += 1
        walk = Walk(machine, f"{seed}-{number}", judges, tally)
        machine.start()
        try:
            while walk.commands < min(COMMANDS_PER_REPOSITORY, count - done):
                walk.step()
        except Exception:
            faults += 1
            print(f"\nA fault in repository {number}:", *walk.history[-8:], sep="\n  ")
            traceback.print_exc(limit=-1, file=sys.stdout)
        done += max(walk.commands, 1)
        machine.make_room()
        cuebar("shutdown", exits=None)
        machine.await_end()
        walk.repository.delete()
    print(", ".join(f"{name} {times}" for name, times in sorted(tally.items())))
    seconds = time.monotonic() - began
    print(f"seed {seed}: {faults} faults in {done} landings and removals ({seconds:.0f} s)")
    return 1 if faults else 0
