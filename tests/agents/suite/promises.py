"""What holds for every agent: drafts, dialogs, whole texts and replies."""

import json

from harness.agents import AGENTS
from harness.pane import Pane, cuebar
from harness.sandbox import APPROVED, HOME
from harness.terminal import Terminal
from harness.waiting import lasts

from .case import answer, on, on_bar, press, reach_approval, sit_at


@on(AGENTS)
def a_click_on_model_waits_for_the_sentence_and_all_outlasts_the_terminal(api: Pane) -> None:
    person = sit_at(api)
    api.type_draft(person, "fix the fl")
    press(person, "Model")
    api.waits_for("draft")
    person.see(rf"{api.agent.model_command}.*draft")
    api.submit(person, "aky test")
    person.see(api.agent.model_shown)
    api.becomes(queue=[], paused=False)
    api.model.gets("fix the flaky test")

    pid = api.info()["pid"]
    person.close()
    person = Terminal(["cuebar"])
    person.see(on_bar("Model"))
    person.see(api.agent.model_shown)
    assert api.has(pid=pid)


@on(AGENTS)
def a_draft_survives_and_the_cue_follows_it(api: Pane) -> None:
    person = sit_at(api)
    api.type_draft(person, "fix the fl")
    api.queue("then run the tests")
    api.waits_for("draft")
    lasts("the draft, alone", lambda: api.shows("fix the fl") and not api.shows("then run"))
    api.submit(person, "aky test")
    api.model.gets("fix the flaky test", "then run the tests")


@on(AGENTS)
def an_approval_shows_as_such_and_stays_unanswered(api: Pane) -> None:
    person = sit_at(api)
    reach_approval(api)
    api.queue("yes 1 please")
    api.queue("/compact")
    press(person, "Model")
    api.waits_for("dialog")
    person.see("(?i)approval")
    lasts("the approval", lambda: api.shows(api.agent.approval) and api.has(status="approval"), 3)
    assert api.reasons() == ["dialog", "behind", "behind"]
    assert not APPROVED.exists()
    if api.agent.allow_rules:
        assert not list(HOME.glob(api.agent.allow_rules))

    for cue in api.info()["queue"][1:]:
        cuebar("cancel", api.name, cue["id"])
    answer(api, person, api.agent.approval)
    if api.agent.answer == api.agent.refusal:
        api.becomes(paused=True)
        cuebar("resume", api.name)
    api.model.gets("APPROVE", "yes 1 please")


@on(AGENTS)
def a_cue_sent_at_launch_arrives_once(api: Pane) -> None:
    assert api.start().send("first words", timeout=90)["state"] == "delivered"
    api.turn("second words")
    api.model.gets("first words", "second words")


@on(AGENTS)
def a_long_paste_arrives_whole(api: Pane) -> None:
    lines = ["" if n % 8 == 5 else f"line {n}:" + " lorem ipsum" * 12 for n in range(40)]
    text = "\n".join(lines)
    assert len(text) > 5000
    api.start().ready()
    assert api.send(text)["state"] == "delivered"
    api.model.gets(text)


@on(AGENTS)
def ask_prints_the_reply_to_its_own_prompt(api: Pane) -> None:
    api.start().ready()
    replies = [cuebar("ask", api.name, prompt).stdout for prompt in ("one", "two")]
    api.model.gets("one", "two")
    assert [reply.strip() for reply in replies] == ["Reply number 1.", "Reply number 2."], replies


@on(AGENTS)
def turns_lists_every_prompt_with_its_reply(api: Pane) -> None:
    prompts = "one", "two\nrows", "three", "four"
    api.start().ready()
    replies = [cuebar("ask", api.name, prompt).stdout.strip() for prompt in prompts]
    api.model.gets(*prompts)
    turns = list(map(json.loads, cuebar("turns", "--json", api.name).stdout.splitlines()))
    listed = [(turn["prompt"].strip(), turn["reply"].strip()) for turn in turns]
    assert listed == list(zip(prompts, replies, strict=True)), turns
    assert all(turn["outcome"] == "completed" and turn["time"] for turn in turns), turns
    assert cuebar("reply", api.name).stdout.strip() == replies[-1]
