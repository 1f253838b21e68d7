"""What a mock model received, which is what every test is judged by."""

import json
from pathlib import Path
from typing import Any

from .waiting import until

Json = dict[str, Any]


def normal(prompt: str) -> str:
    """Agents trim a prompt's ends or pad them, and some spell a tab as spaces."""
    return prompt.replace("\t", "    ").strip()


class Model:
    def __init__(self, agent: str) -> None:
        self.log = Path.home() / f"mock/{agent}.jsonl"
        self.log.touch()
        self.start = 0

    def forget(self) -> None:
        """Leaves what came so far out of later answers."""
        self.start = self.log.read_bytes().rfind(b"\n") + 1

    def requests(self) -> list[Json]:
        with self.log.open("rb") as log:
            log.seek(self.start)
            return [json.loads(line) for line in log if line.endswith(b"\n")]

    def prompts(self) -> list[str]:
        return [normal(entry["prompt"]) for entry in self.requests() if entry["prompt"] is not None]

    def images(self) -> list[int]:
        """How many images came with each of the prompts."""
        return [entry["images"] for entry in self.requests() if entry["prompt"] is not None]

    def compactions(self) -> int:
        return sum(entry.get("kind") == "compaction" for entry in self.requests())

    def script(self, jobs: dict[str, list[list[str]]]) -> None:
        """See kits/jobs.py."""
        self.log.with_name("jobs.json").write_text(json.dumps(jobs))

    def lift_limit(self) -> None:
        """Ends the usage limit that LIMIT=n began, ahead of its time."""
        self.log.with_suffix(".lifted").touch()

    def allow_limit(self) -> None:
        """Undoes `lift_limit`."""
        self.log.with_suffix(".lifted").unlink(missing_ok=True)

    def gets(self, *prompts: str) -> None:
        """Waits until it has exactly these prompts, in this order."""
        until(f"the model to get {prompts!r:.300}", lambda: len(self.prompts()) >= len(prompts))
        got = self.prompts()
        assert got == [*map(normal, prompts)], f"the model got {got!r}, not {prompts!r}"

    def remembered(self) -> set[str]:
        """The REMEMBER=word marks in the conversation that came with the last prompt."""
        return set([entry for entry in self.requests() if entry["prompt"]][-1]["remembers"])
