"""A task from a new worktree to merged, with no shell. The agent works with its own tools."""

import subprocess

from harness.agents import FLAGSHIPS
from harness.pane import Pane, cuebar, panes
from harness.sandbox import HOME, PROJECT
from harness.terminal import ENTER, Terminal
from harness.waiting import until

from .case import on

LEADER, TAB = "\x1c", "\t"
TASK = "Add sales tax"
NOTE = "Please address this review note.\n\ntax.py:1\n> +RATE = 0.8\nIt is 8 percent"
UNATTENDED = {
    "claude": "--permission-mode acceptEdits --allowedTools Bash",
    "codex": "-s danger-full-access",
}
JOBS = {
    TASK: [
        ["write", "tax.py", "RATE = 0.8\n\ndef tax(amount):\n    return amount * RATE\n"],
        ["bash", "git add . && git commit -qm 'Add sales tax'"],
        ["say", "Sales tax is in `tax.py`."],
    ],
    "review note": [
        ["edit", "tax.py", "RATE = 0.8", "RATE = 0.08"],
        [
            "bash",
            "python3 -Bc 'import tax; assert tax.tax(100) == 8' && git commit -qam Fix",
        ],
        ["say", "The rate is 0.08 now, and the test passes."],
    ],
}


def begin(api: Pane) -> Terminal:
    api.model.script(JOBS)
    person = Terminal(["cuebar"])
    person.see("Shell")
    return person


def worked(api: Pane, person: Terminal, *prompts: str, commits: int) -> None:
    api.model.gets(*prompts)
    until("the figures", lambda: (api.info()["changes"] or {}).get("ahead") == commits)
    api.ready()
    person.see(f"↑{commits}")


def is_merged_and_gone(api: Pane, commits: int) -> None:
    until("the worktree to go", lambda: not (HOME / "app.worktrees").exists() and not panes())
    assert (PROJECT / "tax.py").read_text().startswith("RATE = 0.08\n")
    assert (
        subprocess.check_output(["git", "rev-list", "--count", "main"], text=True) == f"{commits}\n"
    )
    until("the branch to go", lambda: subprocess.check_output(["git", "branch"]) == b"* main\n")
    api.model.gets(TASK, NOTE)


@on(FLAGSHIPS)
def a_whole_task_by_keyboard(api: Pane) -> None:
    person = begin(api)
    person.type(LEADER + "N")
    person.see("Worktree")
    person.type(f"\x15{api.agent.name}{TAB}{TAB}{UNATTENDED[api.agent.name]}{TAB}feat/tax")
    person.see(r"Base +main")
    person.type(f"{TAB}{TAB}{TAB}api{TAB}{TASK}{ENTER}")
    worked(api, person, TASK, commits=1)
    person.type(LEADER + "g")
    person.see("RATE = 0.8")
    person.type(f"/rate{ENTER}cIt is 8 percent{ENTER}")
    person.see("Send 1")
    person.type("s")
    worked(api, person, TASK, NOTE, commits=2)
    person.type(LEADER + "L")
    person.see("No conflicts")
    person.type(ENTER)
    person.see("which is merged")
    person.type(ENTER)
    is_merged_and_gone(api, commits=3)


@on(FLAGSHIPS)
def a_whole_task_by_mouse(api: Pane) -> None:
    person = begin(api)
    person.click("More options")
    for field, text in {
        "Flags": UNATTENDED[api.agent.name],
        "Name": "api",
        "Prompt": TASK,
        "Worktree": "feat/tax",
    }.items():
        person.click(rf"│ {field} +(\S)")
        person.type(text)
    person.see(r"Base +main")
    person.click(r"(Start) +Cancel")
    worked(api, person, TASK, commits=1)
    person.click(r"(Changes) \+4")
    person.click(r"\+ (RATE = 0.8)")
    person.click(r"c (note)")
    person.type("It is 8 percent")
    person.click(r"(Keep) +Cancel")
    person.click("Send 1")
    worked(api, person, TASK, NOTE, commits=2)
    person.click(r"(Turns) +Changes")
    person.see(r"(?s)the test passes.*tax\.py.*Sales tax is in")
    person.click(r"Turns +(Changes)")
    person.click("Land…")
    person.click("Squash")
    person.click(r"(Remove) +Undo +Keep")
    is_merged_and_gone(api, commits=2)


@on(FLAGSHIPS)
def a_fork_knows_the_conversation_and_a_restart_keeps_it(api: Pane) -> None:
    api.start().ready()
    api.turn("REMEMBER=walrus")
    cuebar("fork", api.name, "--name", "copy")
    Pane(api.agent, "copy").ready()
    assert cuebar("ask", "copy", "ECHO=2").stdout.strip() == "Echo 2."
    Pane(api.agent, "copy").turn("REMEMBER=otter")
    assert api.model.remembered() == {"walrus", "otter"}
    pid = api.info()["pid"]
    cuebar("reload")
    cuebar("restart", api.name)
    api.turn("what was it")
    assert api.model.remembered() == {"walrus"} and api.info()["pid"] != pid
