"""All that differs between the agents. Patterns are regular expressions for the screen."""

import os
from dataclasses import dataclass, replace

from .terminal import CTRL_C, ENTER, ESC


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    command: str | None = None  # What starts it, if that is not its name.
    ready: str  # Its first prompt, for runs without cuebar.
    approval: str
    question: str | None
    submit_key: str = ENTER
    answer: str = ENTER  # The keys that close an approval.
    refusal: str = ESC  # The keys that turn one down.
    interrupts: tuple[str, ...] = (ESC, CTRL_C)  # Each of these runs of keys stops a turn.
    gives_back: bool = False  # The prompt of a turn that is stopped can return to the box.
    model_command: str = "/model"
    model_shown: str  # What that command brings up.
    has_picker: bool = True
    refocus: str | None = None  # What to click when a closed picker keeps the keyboard.
    plan_shown: str | None  # None: it has no plan mode.
    review_shown: str | None = None  # The picker that a bare /review opens.
    context_shown: str | None = None  # None: Context opens cuebar's own popover.
    compacted: str | None  # None: it cannot compact.
    compact_command: str = "/compact"
    project_skills: str | None = ".agents/skills"
    skill_prefix: str = "/"
    clear_command: str = "/clear"
    enter_gap: float = 0.05  # It takes an Enter that follows a key sooner for part of a paste.
    allow_rules: str | None = None  # Where "always allow" is saved, from the home folder.
    attaches_images: bool = True  # It sends the picture whose path is pasted.
    finds_images_in_text: bool = False  # It does so too when other lines are pasted with the path.
    pastes_images: bool = False  # Ctrl+V gets a picture from xclip.
    stashes: bool = False  # Ctrl+S puts the draft aside until the next prompt has gone.
    hooks_file: str | None = None  # From the home folder. None: no hook of its can block a prompt.
    hook_arguments: tuple[str, ...] = ()  # What it needs to run hooks without asking first.
    prompt_hook: str = "UserPromptSubmit"

    @property
    def program(self) -> str:
        return self.command or self.name


@dataclass(frozen=True, kw_only=True)
class Flagship(Agent):
    """An agent that the whole suite runs on."""

    settings: str  # From the home folder.
    folder_variable: str
    trust: str
    distrust: str  # The key that declines and exits.
    offer: str  # A start-up dialog, which these arguments or this entry in its state bring up.
    offer_arguments: tuple[str, ...] = ()
    offer_state: tuple[str, str, str] | None = None  # A file, some text in it and a replacement.
    hint: str  # Greyed words in the empty box after two turns.
    hint_environment: tuple[tuple[str, str], ...] = ()
    background_word: str
    headless: str  # A shell command that runs a second agent, with another model, on a prompt.
    other_model: str
    context_command: str
    tokens_low: tuple[int, int]  # Tokens, and the percentage that the agent makes of them.
    tokens_high: tuple[int, int]
    has_commands: bool  # Markdown files in `commands/`.


def is_before(*version: int) -> bool:
    """Whether `releases` has chosen an older release than this."""
    release = os.environ.get("RELEASE")
    return bool(release) and tuple(map(int, release.split("-")[0].split("."))) < version


OPENCODE = Agent(
    name="opencode",
    ready="Ask anything",
    approval="Permission required",
    question="Type your own answer",
    interrupts=(ESC + ESC,),
    model_command="/models",
    clear_command="/new",
    model_shown="Select model",
    plan_shown="┃  Plan · ",
    compacted="Compaction",
)
TABLE = [
    Flagship(
        name="claude",
        ready=r"^❯\s*\n─+\n.*\S",
        approval="Do you want to proceed",
        question="Type something",
        model_shown="Select model",
        plan_shown="plan mode on",
        context_shown="(?i)Context usage",
        compacted="Compacted",
        allow_rules="app/.claude/settings.local.json",
        finds_images_in_text=True,
        pastes_images=True,
        stashes=True,
        hooks_file=".claude/settings.json",
        settings=".claude/settings.json",
        folder_variable="CLAUDE_CONFIG_DIR",
        trust="Trust this folder",
        distrust=ENTER,
        offer="Make auto mode",
        offer_state=(".claude.json", 'Nudge": true', 'Nudge": false'),
        hint="run the tests",
        hint_environment=(("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "1"),),
        background_word="BGBASH",
        headless="claude --model haiku -p",
        other_model="sonnet",
        context_command="/context",
        tokens_low=(150_000, 38),
        tokens_high=(320_000, 80),
        project_skills=".claude/skills",
        has_commands=True,
    ),
    Flagship(
        name="codex",
        # Older releases ignore Esc while a reply streams.
        interrupts=(CTRL_C,) if is_before(0, 160) else (ESC, CTRL_C),
        ready=r"GPT.* ~/app",
        approval="Would you like to run",
        question="enter to submit answer",
        model_shown="Select Model and Effort",
        plan_shown="Plan mode",
        review_shown="Select a review preset",
        context_shown="Session status",
        compacted="Context compacted",
        allow_rules=".codex/rules/*",
        hooks_file=".codex/hooks.json",
        hook_arguments=("--dangerously-bypass-hook-trust",),
        settings=".codex/config.toml",
        folder_variable="CODEX_HOME",
        trust="Trust this folder",
        distrust=CTRL_C,
        offer="Try new model",
        offer_arguments=("-m", "gpt-5.5"),
        hint="Ask Codex to do anything",
        background_word="BACKGROUND",
        headless="codex exec -m gpt-6-luna",
        other_model="gpt-6.2-sol",
        context_command="/status",
        tokens_low=(60_000, 19),
        tokens_high=(200_000, 76),
        skill_prefix="$",
        has_commands=False,
    ),
    Agent(
        name="gemini",
        ready="Type your message",
        approval="Allow execution of",
        question="Enter a custom value",
        model_shown="Select Model",
        plan_shown=r"plan Shift\+Tab",
        compacted="(?i)Chat history compress|Compression was not beneficial",
        compact_command="/compress",
        enter_gap=0.15,
        attaches_images=False,
        hooks_file=".gemini/settings.json",
        prompt_hook="BeforeAgent",
    ),
    OPENCODE,
    replace(OPENCODE, name="opencode2", command="opencode", ready="· Mock Large"),
    Agent(
        name="cline",
        ready="What can I do for you",
        approval="Approve tool call",
        question="is asking a question",
        answer="y",
        refusal="n",
        interrupts=(ESC,),
        model_shown="Select Model",
        refocus="❯ (What can I do|Ask anything)",
        plan_shown="● Plan",
        compacted="Context compacted|(?i:nothing to compact|no compaction)",
        enter_gap=0.1,
    ),
    Agent(
        name="copilot",
        ready=r"╹▀+\n.*/ commands",
        approval="Do you want to run this command",
        question="Copilot needs information",
        interrupts=(CTRL_C, ESC + ESC),
        model_shown="Search models",
        plan_shown="Execution mode: Plan",
        context_shown="Context Usage",
        compacted="(?i)compacted|compaction",
        enter_gap=0.1,
    ),
    Agent(
        name="aider",
        ready=r"^>\s*\Z",
        approval=r"\[Yes\]:\s*\Z",
        question=None,
        answer="n" + ENTER,  # After a yes it asks about the command's output too.
        refusal="n" + ENTER,
        interrupts=(CTRL_C,),
        model_shown=r"/model\n(.*\n)*.*[Mm]odel: openai/mock-model",
        has_picker=False,
        plan_shown="^ask>",
        context_shown="tokens total",
        compacted=None,
        project_skills=None,
        attaches_images=False,
    ),
    Agent(
        name="pi",
        ready=r"%/128k.*mock-model",
        approval=r"Run this command\?",
        question="Pi asks:",
        interrupts=(ESC,),
        model_shown="Model Name:",
        plan_shown=None,
        compacted="(?i)Compacted from",
        skill_prefix="/skill:",
        clear_command="/new",
        attaches_images=False,
    ),
    Agent(
        name="qwen",
        ready="Type your message",
        approval="Allow execution of",
        question="Type something",
        gives_back=True,
        model_shown="Select Model",
        plan_shown=r"plan mode \(shift",
        context_shown="Context Usage",
        compacted="(?i)Chat history compress|Compression was not beneficial",
        compact_command="/compress",
        attaches_images=False,
    ),
    replace(
        OPENCODE,
        name="kilo",
        approval="Permission required|Reject permission",
        refusal="h" + ENTER + ENTER,  # A No asks what to do instead.
        plan_shown="┃  Plan +· ",
    ),
    Agent(
        name="vibe",
        ready=r"^>\s*\n─+\n.*tokens",
        approval="Permission for the",
        question="Type your answer",
        model_shown="Select Model",
        plan_shown=None,
        context_shown="Last Turn Tokens",
        compacted="Compaction completed",
        finds_images_in_text=True,
    ),
    Agent(
        name="kimi",
        ready=r"│ > .*\n.*\n.*mock-model",
        approval=r"Run this command\?",
        question="Which colour.*\n(.*\n)*.*esc cancel",
        model_shown="Select a model",
        plan_shown="^.{0,40} plan  mock",
        context_shown="Context window",
        compacted="Compaction complete",
        skill_prefix="/skill:",
        clear_command="/new",
        attaches_images=False,
    ),
]
AGENTS = {agent.name: agent for agent in TABLE}
FLAGSHIPS = [agent.name for agent in TABLE if isinstance(agent, Flagship)]
OTHERS = [name for name in AGENTS if name not in FLAGSHIPS]
