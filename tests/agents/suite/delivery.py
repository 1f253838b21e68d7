"""Cues that meet dialogs, stalls, hints and awkward endings."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import processes
from harness.agents import AGENTS, FLAGSHIPS
from harness.pane import Pane, cuebar
from harness.sandbox import APPROVED, HOME
from harness.terminal import ESC, Terminal
from harness.waiting import lasts, until

from .case import answer, on, sit_at


@on(name for name, agent in AGENTS.items() if agent.question)
def a_question_is_left_for_the_person(api: Pane) -> None:
    person = sit_at(api)
    api.send("QUESTION")
    api.see(api.agent.question)
    api.becomes(status="question")
    api.queue("1 more thing")
    api.waits_for("dialog")
    lasts("the question", lambda: api.shows(api.agent.question) and not api.shows("more thing"))
    answer(api, person, api.agent.question)
    api.model.gets("QUESTION", "1 more thing")


@on(FLAGSHIPS)
def send_exits_3_when_trust_is_declined(api: Pane) -> None:
    subprocess.run(["git", "init", "-q", HOME / "stranger"], check=True)
    api.start(cwd=HOME / "stranger")
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(api.send, "touch approved.txt", exits=3)
        person = Terminal(["cuebar"])
        person.see(api.agent.trust)
        until("the cue to be queued", api.reasons)
        lasts("the trust dialog", lambda: api.shows(api.agent.trust) and not api.shows("approved"))
        person.write(api.agent.distrust)
        assert sent.result()["state"] in ("failed", "cancelled")
    api.becomes(status="exited")
    assert not api.shows("approved")
    api.model.gets()


@on(FLAGSHIPS)
def send_times_out_at_an_offer_and_leaves_it_alone(api: Pane) -> None:
    if api.agent.offer_state:
        name, old, new = api.agent.offer_state
        (HOME / name).write_text((HOME / name).read_text().replace(old, new))
    api.start(*api.agent.offer_arguments).see(api.agent.offer)
    api.becomes(input="unavailable")
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(api.send, "1 yes please", timeout=3, exits=3)
        assert until("the cue to be queued", api.reasons)[0] in (
            "dialog",
            "starting",
            "unknown-screen",
        )
        assert sent.result()["detail"]
    assert api.shows(api.agent.offer) and not api.shows("yes please")
    assert api.has(queue=[])


@on(FLAGSHIPS)
def a_cue_to_a_stalled_agent_arrives_once(api: Pane) -> None:
    api.start().ready()
    with processes.stopped(processes.tree(api.info()["pid"])):
        api.queue("are you there")
        lasts("the cue, with no receipt", lambda: api.info()["queue"], 3)
    api.turn("good")
    api.model.gets("are you there", "good")


@on(FLAGSHIPS)
def awkward_texts_arrive_as_written(api: Pane) -> None:
    texts = [
        "say !touch approved.txt twice",
        "look at @src",
        "look at @READ",
        "ends in a backslash \\",
        "ends in $skill",
        "修正して 🙂 café\n\tשלום",
    ]
    api.start().ready()
    for text in texts:
        api.send(text)
    for refused in "!touch approved.txt", "an escape \x1b[201~\r":
        assert cuebar("send", api.name, refused, exits=None).returncode in (1, 2, 3)
    api.turn("the end")
    api.model.gets(*texts, "the end")
    assert not APPROVED.exists()


@on(["claude"])
def vim_normal_mode_gets_the_cue_once_or_a_reason(api: Pane) -> None:
    person = sit_at(api, "--settings", '{"editorMode": "vim"}')
    api.see("INSERT")
    person.write(ESC)
    until("normal mode", lambda: not api.shows("INSERT"))
    receipt = api.send("did it arrive", timeout=5, exits=None)
    if receipt["state"] == "delivered":
        api.model.gets("did it arrive")
    else:
        assert receipt["state"] == "cancelled" and receipt["detail"] and not api.shows("arrive")


@on(FLAGSHIPS)
def a_greyed_hint_is_no_draft_but_the_same_words_typed_are(api: Pane) -> None:
    os.environ.update(api.agent.hint_environment)
    person = sit_at(api)
    api.turn("hello")
    api.turn("again")
    api.see(api.agent.hint)
    api.becomes(input="empty")
    api.turn("only this")
    api.model.gets("hello", "again", "only this")
    api.see(api.agent.hint)
    api.type_draft(person, api.agent.hint)
    api.queue("and later this")
    api.waits_for("draft")
    lasts("the wait", lambda: api.reasons() == ["draft"])


@on(AGENTS)
def a_pane_out_of_focus_takes_a_cue_and_the_view_stays(api: Pane) -> None:
    person = sit_at(api)
    person.write("\x1b[O")
    api.turn("while the window is unfocused")
    person.write("\x1b[I")
    cuebar("run", "--detach", "--name", "other", "--", "sh", "-c", "echo Somewhere else; exec cat")
    person.click("other")
    person.see("Somewhere else")
    api.turn("while another pane shows")
    api.model.gets("while the window is unfocused", "while another pane shows")
    # The sidebar quotes the reply.
    assert person.shows("Somewhere else") and not person.shows("(?<!“)Reply number")


@on(AGENTS)
def a_narrow_window_takes_cues_and_keeps_its_draft(api: Pane) -> None:
    person = sit_at(api)
    person.resize(40, 20)
    until("the agent to redraw", lambda: max(map(len, api.text().splitlines())) <= 40)
    api.turn("a cue that is longer than one row of this window")
    api.type_draft(person, "mine")
    api.queue("later")
    api.waits_for("draft")
    api.submit(person, " too")
    api.model.gets("a cue that is longer than one row of this window", "mine too", "later")
