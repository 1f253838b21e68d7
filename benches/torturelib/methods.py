"""The ways to get a cue into an agent: through cuebar, or as scripts do without it."""

import json
import signal
import subprocess
import threading
import time

from harness import processes
from harness.agents import Agent
from harness.pane import WAITING, Pane, cuebar
from harness.terminal import ENTER, Terminal
from harness.waiting import PATIENCE, within

from .cue import Cue


class Gated:
    """The agent in a cuebar pane, with the person at an attached client."""

    gives_receipts = True
    patience = 30.0

    def __init__(self, agent: Agent) -> None:
        self.screen = self.pane = Pane(agent)
        self.person = self.pane.start_attached(*agent.hook_arguments)
        self.pane.ready()
        self.pid = self.pane.info()["pid"]
        self.unnumbered: list[Cue] = []
        command = ["cuebar", "events", self.pane.name]
        self.events = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.events.stdout.readline()
        threading.Thread(target=self.follow, daemon=True).start()

    def follow(self) -> None:
        cues: dict[str, Cue] = {}
        for event in map(json.loads, self.events.stdout):
            if event.get("source") == "stop":
                return
            if event["event"] == "cue":
                if event["id"] not in cues:
                    start = event["text"][:12]
                    cues[event["id"]] = next(c for c in self.unnumbered if c.text[:12] == start)
                    self.unnumbered.remove(cues[event["id"]])
                cues[event["id"]].reach(event["state"], event["detail"])
            elif event["event"] == "enter":
                cues[event["id"]].reach("enter")

    def send(self, cue: Cue, wait: bool = False) -> None:
        self.unnumbered.append(cue)
        cue.reach("asked")
        options = ["--timeout", f"{2 * PATIENCE:.0f}"] if wait else ["--no-wait"]
        done = cuebar("send", *options, *cue.wait, self.pane.name, "-", stdin=cue.text, exits=None)
        if wait:
            cue.exit_code = done.returncode
        elif done.returncode and not cue.ended():
            cue.reach("failed", done.stderr)

    def look(self) -> dict:
        return self.pane.info()

    def at_rest(self) -> bool:
        return self.pane.has(status=WAITING, queue=[])

    def resume(self) -> None:
        cuebar("resume", self.pane.name, exits=None)

    def report(self) -> str:
        return self.pane.report()

    def close(self) -> None:
        self.events.terminate()  # First, since a shutdown may cue the agent's exit command.
        self.events.wait()
        if Pane.link:
            cuebar("stop", self.pane.name)
        cuebar("shutdown")
        self.person.close()


class AtOnce:
    """The agent in a bare PTY, which gets text and Enter in one write, as from `send-keys`."""

    gives_receipts = False
    patience = 5.0

    def __init__(self, agent: Agent) -> None:
        self.screen = self.person = Terminal([agent.program, *agent.hook_arguments])
        self.person.see(agent.ready)
        self.pid = self.person.process.pid
        self.last_seen = "", 0.0
        # With no gate to hold the first cue, start-up would be blamed on the method.
        time.sleep(1.5)

    def deliver(self, cue: Cue) -> None:
        self.person.write(cue.text + ENTER)

    def send(self, cue: Cue, wait: bool = False) -> None:
        cue.reach("asked")
        cue.reach("sending")
        self.deliver(cue)
        cue.reach("enter")
        cue.reach("delivered")
        self.last_seen = "", 0.0

    def look(self) -> dict:
        """Without cuebar there is nothing but the screen."""
        return {"status": None, "input": None, "paused": False, "held": None}

    def at_rest(self) -> bool:
        # Codex animates its empty box with braille dots.
        text = "".join(c for c in self.person.text() if not (c.isspace() or "⠀" <= c <= "⣿"))
        if text != self.last_seen[0]:
            self.last_seen = text, time.monotonic()
        return time.monotonic() - self.last_seen[1] > 0.6

    def resume(self) -> None:
        """A bare agent has no queue."""

    def report(self) -> str:
        return f"--- screen\n{self.person.text().rstrip()}"

    def close(self) -> None:
        pids = processes.tree(self.pid)
        processes.signal_all(pids, signal.SIGTERM)
        within(3, lambda: self.person.process.poll() is not None)
        processes.signal_all(pids, signal.SIGKILL)
        self.person.close()


class PasteWait(AtOnce):
    """The same with a bracketed paste, 300 ms and Enter."""

    def deliver(self, cue: Cue) -> None:
        self.person.paste(cue.text)
        time.sleep(0.3)
        self.person.write(ENTER)


Method = Gated | AtOnce
METHODS = {"cuebar": Gated, "at-once": AtOnce, "paste-wait": PasteWait}
