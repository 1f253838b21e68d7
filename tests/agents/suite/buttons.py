"""Each button of the bar does its job. Model's is the first story in `promises`."""

from harness.agents import AGENTS, FLAGSHIPS
from harness.pane import WAITING, Pane, cuebar
from harness.sandbox import PROJECT, write
from harness.terminal import SHIFT_TAB, Terminal
from harness.waiting import lasts, until

from .case import on, on_bar, press, sit_at


@on(name for name, agent in AGENTS.items() if not agent.plan_shown)
def plan_says_that_there_is_no_such_mode(api: Pane) -> None:
    api.start().ready()
    assert "no plan mode" in cuebar("do", api.name, "plan", exits=None).stderr
    api.model.gets()


@on(name for name, agent in AGENTS.items() if agent.plan_shown)
def plan_turns_plan_mode_on(api: Pane) -> None:
    person = sit_at(api)
    assert not api.shows(api.agent.plan_shown)
    press(person, "Plan")
    api.see(api.agent.plan_shown)
    api.becomes(plan=True, queue=[], paused=False)
    api.model.gets()


def plan_goes_on_and_off(api: Pane, person: Terminal, earlier: str) -> None:
    api.see(earlier)
    press(person, "Plan")
    api.becomes(plan=True, queue=[], status=WAITING)
    press(person, "Plan")
    until("plan mode to end", lambda: api.has(plan=False, queue=[]) and api.shows(earlier), 15)
    lasts("the earlier mode", lambda: api.shows(earlier) and api.has(paused=False), 1)


@on(["claude"])
def plan_turns_off_into_the_mode_that_was_on(api: Pane) -> None:
    person = sit_at(api)
    plan_goes_on_and_off(api, person, "manual mode on")
    person.write(SHIFT_TAB)
    plan_goes_on_and_off(api, person, "accept edits on")
    api.model.gets()


@on(["kilo", "opencode"])
def plan_goes_past_other_agents_and_back(api: Pane) -> None:
    folder = ".config/kilo" if api.agent.name == "kilo" else ".config/opencode"
    for name in "otter", "zebra":
        write(
            f"{folder}/agent/{name}.md", "---\ndescription: Mine\nmode: primary\n---\nBe brief.\n"
        )
    person = sit_at(api)
    plan_goes_on_and_off(api, person, "┃  (Code|Build) +· ")
    person.write(SHIFT_TAB)
    plan_goes_on_and_off(api, person, "┃  Zebra +· ")
    api.model.gets()


@on(["copilot"])
def plan_turns_off_without_stopping_in_autopilot(api: Pane) -> None:
    plan_goes_on_and_off(api, sit_at(api), "· Interactive ·")
    api.model.gets()


@on(["codex"])
def review_runs_with_nobody_there_and_the_next_cue_follows_it(api: Pane) -> None:
    (PROJECT / "README.md").write_text("# app\n\nA change to review.\n")
    api.start().ready()
    cuebar("do", "--no-wait", api.name, "review")
    api.queue("commit it")
    until("the review", lambda: api.model.requests(), 15)
    api.model.gets("commit it")
    kinds = [entry.get("kind") for entry in api.model.requests()]
    assert kinds.index("review") < kinds.index(None), kinds


@on(AGENTS)
def review_starts_a_review(api: Pane) -> None:
    (PROJECT / "README.md").write_text("# app\n\nA change to review.\n")
    press(sit_at(api), "Review")
    until("a request to the model", api.model.requests)
    api.see("(?i)review")
    api.becomes(queue=[], paused=False)


@on(AGENTS)
def context_shows_what_is_used(api: Pane) -> None:
    person = sit_at(api)
    api.turn("hello")
    press(person, "Context")
    person.see(api.agent.context_shown or r"\d% used|\d tokens|Tokens +\d")
    api.becomes(queue=[], paused=False)
    api.model.gets("hello")


@on(AGENTS)
def compact_compacts_or_says_why_not(api: Pane) -> None:
    api.start().ready()
    api.turn("hello TOKENS=60000")
    api.turn("more TOKENS=60000")
    if api.agent.compacted:
        cuebar("do", api.name, "compact")
        api.see(api.agent.compacted)
    else:
        refusal = cuebar("do", api.name, "compact", exits=None)
        assert refusal.returncode and refusal.stderr.strip()
    api.turn("afterwards")
    api.model.gets("hello TOKENS=60000", "more TOKENS=60000", "afterwards")


@on(FLAGSHIPS)
def the_meter_fills_and_a_click_on_compact_brings_it_down(api: Pane) -> None:
    person = sit_at(api)
    tokens, low = api.agent.tokens_low
    api.turn(f"TOKENS={tokens}")
    api.becomes(context_percent=low)
    person.see(on_bar(f"{low}%"))
    assert not person.shows(on_bar("Compact"))
    model_column = person.see(on_bar("Model")).end(1) - person.see(on_bar("Prompts")).end(1)

    tokens, high = api.agent.tokens_high
    api.turn(f"TOKENS={tokens}")
    person.see(on_bar(f"{high}%"))
    assert model_column == person.see(on_bar("Model")).end(1) - person.see(on_bar("Prompts")).end(1)
    press(person, "Compact")
    api.see(api.agent.compacted)
    until("a low figure, or none", lambda: (api.info()["context_percent"] or 0) < low)
    until("Compact to go", lambda: not person.shows(on_bar("Compact")))
