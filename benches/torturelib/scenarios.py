"""The kinds of round. Chances are drawn on the main thread only, so that a seed fixes them."""

import subprocess
import sys
import time
from collections.abc import Callable

from harness import hooks, pictures, processes
from harness.agents import Agent
from harness.pane import interrupt as press_in_turn
from harness.terminal import CTRL_S, CTRL_V, ENTER, ESC, SIZE, UP
from harness.waiting import within

from . import texts
from .cue import Cue
from .round import Round, with_picture

# The gate stays shut for half a second after the person's last key.
REST = 0.6
# Up and Enter are the person's own doing from one second after a cue's Enter. The rest is a margin
# for the time that the news of that Enter and the key take on their ways.
RECALL_GUARD = 0.9


def in_turn(*steps: Callable[[], object]) -> None:
    for step in steps:
        step()


def quiet(round: Round) -> None:
    """Cues to an agent that waits, which gives the time from a cue to its Enter."""
    time.sleep(REST)
    for _ in range(3):
        cue = round.new_cue()
        cue.gate_open = True
        round.send(cue)
        round.finish()
        time.sleep(0.3)


def awkward(round: Round) -> None:
    round.send(*(round.new_cue(texts.awkward(round.random)) for _ in range(6)))


def concurrent(round: Round) -> None:
    for cue in round.new_cues(5, 8):
        round.meanwhile(round.method.send, cue, True)


def typist(round: Round, **manner: bool) -> None:
    """The person starts a sentence around one of several deliveries."""
    cues = round.new_cues(2, 4)
    moment = round.moment(round.random.choice(cues), "asked sending sending enter ended", 0.4)
    round.meanwhile(in_turn, moment, round.typist(**manner))
    round.send(*cues)


def arrows(round: Round) -> None:
    typist(round, arrows=True)


def draft(round: Round) -> None:
    """The cues come when a sentence is half typed."""
    round.meanwhile(round.typist())
    time.sleep(round.random.uniform(0.005, 0.06))
    round.send(*round.new_cues(2, 4))


def escape(round: Round) -> None:
    *earlier, last = round.new_cues(3, 4)
    last.aborted = True
    moment = round.moment(last, "sending sending enter", 0.15)
    round.meanwhile(in_turn, moment, lambda: round.person.write(ESC), lambda: time.sleep(0.3))
    round.send(*earlier, last)


def recall(round: Round) -> None:
    """The person means to repeat their own last prompt, just as a cue takes its place."""
    *earlier, last = round.new_cues(2, 4)
    moment = round.moment(last, "sending enter enter", 0.8)
    round.recalls = True
    gap = round.agent.enter_gap + round.random.uniform(0, 0.3)

    def up_and_enter() -> None:
        round.person.write(UP)
        now = time.monotonic()
        last.recalled = now - last.times.get("enter", now) > RECALL_GUARD
        time.sleep(gap)
        round.person.write(ENTER)
        round.tell("pressed Up and Enter")
        time.sleep(REST)

    round.meanwhile(in_turn, moment, up_and_enter)
    round.send(*earlier, last)


def dialog(round: Round, word: str, pattern: str) -> None:
    """Some cues are behind the turn that opens a dialog, and more come while it is up."""
    round.send(round.new_cue(word), *round.new_cues(0, 1))
    later = [round.new_cue("yes 1 please"), *round.new_cues(1, 2)]
    round.watch_dialog(pattern, round.random.uniform(0.6, 1), lambda: round.send(*later))


def approval(round: Round) -> None:
    dialog(round, "APPROVE", round.agent.approval)
    round.close_dialog(round.agent.approval)


def refusal(round: Round) -> None:
    agent = round.agent
    dialog(round, "APPROVE", agent.approval)
    round.stop(lambda: round.close_dialog(agent.approval, agent.refusal), round.cues[0])


def interrupt(round: Round) -> None:
    """The person stops a turn that has cues behind it, before its first word or after."""
    turn = round.new_cue("HANG")
    keys = round.random.choice(round.agent.interrupts)
    delay = 0.8 * round.random.random() ** 2
    round.send(turn, *round.new_cues(3, 5))
    within(round.method.patience, lambda: turn.ended() and turn.text in round.prompts())
    time.sleep(delay)
    round.stop(lambda: press_in_turn(round.person, keys), turn)


def question(round: Round) -> None:
    dialog(round, "QUESTION", round.agent.question)
    round.close_dialog(round.agent.question)


def picker(round: Round) -> None:
    """A cue opens a picker, perhaps under the person's fingers, and more cues wait behind it."""
    command = round.new_cue(round.agent.model_command)
    if round.random.random() < 0.5:
        moment = round.moment(command, "sending enter", 0.25)
        round.meanwhile(in_turn, moment, round.typist())
    round.send(command)
    later = round.new_cues(2, 3)
    shown = round.agent.model_shown
    command.effects = int(round.watch_dialog(shown, REST * 2, lambda: round.send(*later)))
    round.close_dialog(shown)

    def count_another() -> None:
        if round.method.screen.shows(shown):
            command.effects += 1
            round.close_dialog(shown)

    round.finish(count_another)


def compact(round: Round) -> None:
    """A compaction between other cues, perhaps under the person's fingers."""
    before = round.new_cues(2, 3)
    command = round.new_cue(round.agent.compact_command)
    if round.random.random() < 0.5:
        moment = round.moment(command, "sending enter", 0.25)
        round.meanwhile(in_turn, moment, round.typist())
    round.send(*before, command, *round.new_cues(2, 3))
    round.finish()
    command.effects = round.model.compactions()


def stash(round: Round) -> None:
    """The person puts a draft aside with cues waiting, asks something else, and then sends it."""
    first, second = f"p{round.number} drop it", f"q{round.number} what now"
    round.drafts = [first, second]
    away = round.random.uniform(0.2, 1.4)
    screen = round.method.screen
    round.person.type(first)
    within(5, lambda: screen.shows(first))
    round.send(*round.new_cues(3, 5))
    round.person.write(CTRL_S)
    round.tell(f"stashed {first!r}")
    time.sleep(away)
    round.submit(second)
    within(10, lambda: any(second in prompt for prompt in round.prompts()))
    within(3, lambda: screen.shows(first))
    time.sleep(0.2)
    round.person.write(ENTER)


def image(round: Round) -> None:
    """The last cue has a picture's path on a line of its own, below words if the agent allows."""
    cues = round.new_cues(3, 5)
    if round.agent.finds_images_in_text:
        cues[-1].text = with_picture(cues[-1].text)
    else:
        cues[-1].text = cues[-1].tag = str(pictures.PICTURE)
    round.send(*cues)


def clipboard(round: Round) -> None:
    """Cues come while the agent fetches the picture that the person pasted."""
    words = f"p{round.number} look"
    round.drafts = [with_picture(words)]
    fetch = round.random.uniform(0.6, 1.2)
    # Without a gate, the picture would land about when a cue is in the box.
    aim = max(0, fetch - round.random.uniform(0, 0.3))
    pictures.slow_down_clipboard(fetch)
    cues = round.new_cues(3, 5)
    round.person.write(CTRL_V)
    round.tell(f"pasted a picture that takes {fetch:.3f} s")
    time.sleep(aim)
    round.send(*cues)
    within(fetch + 3, lambda: round.method.screen.shows(r"^❯.\[Image #\d+\]\s*\n─"))
    round.submit(f" {words}")


def hook(round: Round) -> None:
    """The person's own hook turns one cue down, and they let the others go on."""
    before = round.new_cues(1, 2)
    blocked = round.new_cue(f"is {hooks.BLOCKED}")
    blocked.blocked = True
    round.send(*before, blocked, *round.new_cues(2, 3))
    within(round.method.patience, blocked.ended)
    round.method.resume()
    round.finish(lambda: clear_if_back(round, blocked))


def clear_if_back(round: Round, cue: Cue) -> None:
    """A cue's text that comes back into the box and stays there needs the person's help."""

    def is_back() -> bool:
        return round.look()["input"] == "draft" and not round.is_sending()

    if not cue.helped and not within(2, lambda: not is_back()):
        cue.helped = True
        round.clear_box(cue)


def stall(round: Round) -> None:
    """The agent's whole process tree stops at a step of a delivery, perhaps while keys come."""
    cues = round.new_cues(2, 4)
    moment = round.moment(round.random.choice(cues), "asked sending sending enter ended", 0.03)
    seconds = round.random.choice([0.1, 0.3, 0.3, 0.8, 0.8, 1.5, 6])
    typing = round.typist(careful=True) if round.random.random() < 0.5 else None
    pids = processes.tree(round.method.pid)

    def stop() -> None:
        with processes.stopped(pids):
            round.tell(f"stopped the agent for {seconds} s")
            if typing:
                round.meanwhile(typing)
            time.sleep(seconds)

    round.meanwhile(in_turn, moment, stop)
    round.send(*cues)


def hog(round: Round) -> None:
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(3)]
    try:
        typist(round, careful=True)
        round.finish()
    finally:
        for process in hogs:
            process.kill()
            process.wait()


def resize(round: Round) -> None:
    cues = round.new_cues(3, 4) + [round.new_cue(texts.awkward(round.random))]
    draw = round.random.randint
    sizes = [(draw(70, 180), draw(26, 50), draw(10, 400) / 1000) for _ in range(10)]

    def drag() -> None:
        for cols, rows, pause in sizes:
            round.person.resize(cols, rows)
            within(pause, cues[-1].ended)
        round.person.resize(*SIZE)

    round.meanwhile(drag)
    round.send(*cues)


def waiting(round: Round) -> None:
    """A time comes and a check passes, among other cues and perhaps under the person's fingers."""
    timed, _, checked, *_ = cues = round.new_cues(4, 5)
    timed.wait, timed.due = ("--in", "2s"), time.time() + 2
    checked.due = time.time() + round.random.uniform(0.5, 3)
    checked.wait = (
        "--if",
        f"until [ $(date +%s%3N) -gt {checked.due * 1000 + 1:.0f} ]; do sleep 0.02; done",
    )
    round.meanwhile(
        in_turn,
        round.moment(round.random.choice([timed, checked]), "asked sending enter", 0.4),
        round.typist(),
    )
    round.send(*cues)


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(quiet, awkward, concurrent, typist, arrows, draft, escape, recall),
        *(approval, question, picker, stall, hog, resize),
        *(interrupt, refusal, compact, stash, image, clipboard, hook, waiting),
    )
}
# Where most can go wrong, a deck has more than one card.
DECK = [*SCENARIOS, "typist", "typist", "stall", "awkward", "interrupt"]
# Those in which the person presses no key.
KEYLESS = "quiet", "awkward", "concurrent", "image", "resize"


def applies(name: str, agent: Agent) -> bool:
    needs = {
        "approval": agent.answer != agent.refusal,
        "question": agent.question,
        "picker": agent.has_picker,
        "compact": agent.compacted,
        "stash": agent.stashes,
        "image": agent.attaches_images,
        "clipboard": agent.pastes_images,
        "hook": agent.hooks_file,
    }
    return bool(needs.get(name, True))
