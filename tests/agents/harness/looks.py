"""The person's settings that change how an agent draws its input box."""

import json
import os
from dataclasses import dataclass, field

from .model import Json
from .sandbox import HOME, write


@dataclass(frozen=True, kw_only=True)
class Look:
    """One way to set an agent up."""

    arguments: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, Json] = field(default_factory=dict)  # Merged into JSON files of the home.
    columns: int = 100

    def apply(self) -> None:
        os.environ.update(self.variables)
        for path, settings in self.files.items():
            before = json.loads((HOME / path).read_text()) if (HOME / path).exists() else {}
            write(path, json.dumps(before | settings))


NO_COLOR = Look(variables={"NO_COLOR": "1"})
# Offline, Claude Code shows the usual hint in its empty box only with this.
HINTS = {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "1"}
LOOKS: dict[str, dict[str, Look]] = {
    "claude": {"no-color": Look(variables=NO_COLOR.variables | HINTS)},
    "codex": {"no-color": NO_COLOR},
    "gemini": {"no-color": NO_COLOR, "screen-reader": Look(arguments=("--screen-reader",))},
    "opencode": {
        "no-color": NO_COLOR,
        "transparent": Look(files={".config/opencode/tui.json": {"theme": "lucent-orng"}}),
    },
    "cline": {"no-color": NO_COLOR},
    "copilot": {"no-color": NO_COLOR, "screen-reader": Look(arguments=("--screen-reader",))},
    "pi": {
        "no-color": NO_COLOR,
        "padding": Look(files={".pi/agent/settings.json": {"editorPaddingX": 2}}),
    },
    "qwen": {"no-color": NO_COLOR, "screen-reader": Look(arguments=("--screen-reader",))},
    "kilo": {
        "no-color": NO_COLOR,
        "transparent": Look(files={".config/kilo/tui.json": {"theme": "lucent-orng"}}, columns=140),
        "narrow": Look(columns=30),
    },
    "aider": {"no-color": NO_COLOR, "plain": Look(arguments=("--no-pretty",))},
    "vibe": {"no-color": NO_COLOR},
}
