"""Each agent's own ways to change a conversation. `harness/agents.py` has compact and interrupt."""

from dataclasses import dataclass

from harness.terminal import DOWN, ESC, LEFT, UP


@dataclass(frozen=True)
class Way:
    """What the person types, and the dialogs that they then confirm with Enter."""

    keys: str  # A slash command, in which {folder} is another folder, or keys to press.
    dialogs: tuple[str, ...] = ()  # Patterns for the screen, in the order in which they show.
    arrow: str = ""  # The key that goes to an earlier entry of the first dialog.
    skip: int = 0  # How many entries at its start would change nothing.
    done: str = (
        ""  # A pattern for the screen once the change is made, if the agent looks idle meanwhile.
    )


OPENCODE = {
    "rewind": Way("/undo"),
    "clear": Way("/new"),
    "resume": Way("/sessions", ("pin/unpin",), DOWN, 1),
    "fork": Way("/fork", ("Fork session",), DOWN),
}
WAYS: dict[str, dict[str, Way]] = {
    "claude": {
        "rewind": Way("/rewind", ("Restore the code and/or", "Restore conversation"), UP, 1),
        "clear": Way("/clear"),
        "resume": Way("/resume", ("enter to resume",), DOWN),
        "fork": Way("/branch"),
        "folder": Way("/cd {folder}"),
    },
    "codex": {
        "rewind": Way(ESC + ESC, ("↵ rewind",), LEFT),
        "clear": Way("/new", ("Use current Git worktree",)),
        "resume": Way("/resume", (r"\d ago.*\n(.*\n)*.*enter resume",), DOWN, 1),
        "fork": Way("/fork", ("Use current Git worktree",)),
        "folder": Way("/cd {folder}"),
    },
    "gemini": {
        "rewind": Way("/rewind", ("Stay at current position", "Confirm Rewind"), UP, 1),
        "clear": Way("/clear"),
        "resume": Way("/resume", ("Resume: Enter",), DOWN, 1),
    },
    "opencode": OPENCODE,
    "opencode2": {**OPENCODE, "rewind": Way("/undo", done="messages? reverted")},
    "kilo": OPENCODE,
    "pi": {
        "rewind": Way("/tree", ("Session Tree", r"Summarize branch\?"), UP, 1),
        "clear": Way("/new"),
        "resume": Way("/resume", ("Resume Session",), DOWN, 1),
        "fork": Way("/fork", ("Fork from Message",), UP),
    },
    "cline": {
        "rewind": Way("/undo", ("Restore to Checkpoint", "Restore chat only"), UP),
        "clear": Way("/clear"),
        "resume": Way("/history", ("Session History",), DOWN, 1),
        "fork": Way("/fork", ("Create a fork of",)),
    },
    "copilot": {
        "rewind": Way("/rewind", ("Rewind to a previous point", "Conversation only"), DOWN),
        "clear": Way("/clear"),
        "resume": Way("/resume", ("enter open",), DOWN, 1),
        "fork": Way("/fork"),
        "folder": Way("/cwd {folder} "),
    },
    "qwen": {
        "rewind": Way(ESC + ESC, ("Rewind Conversation", "(?i)conversation only|Y to confirm"), UP),
        "clear": Way("/clear"),
        "resume": Way("/resume", ("Resume Session",), DOWN, 1),
        "fork": Way("/branch"),
        "folder": Way("/cd {folder} "),
    },
    "vibe": {
        "rewind": Way("/rewind", ("Edit message from here", "Keep in current session"), LEFT),
        "clear": Way("/clear"),
        "resume": Way("/resume", ("Enter select",), DOWN, 1),
        "fork": Way("/branch"),
    },
    "kimi": {
        "rewind": Way("/undo", ("(?i)select messages to undo",), UP),
        "clear": Way("/new"),
        "resume": Way("/sessions", ("(?i)enter select",), DOWN, 1),
        "fork": Way("/fork"),
    },
    "aider": {"clear": Way("/clear")},
}
