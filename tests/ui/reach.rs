//! Every action of the table can be had by keyboard alone and by mouse alone, and does the same.

use cuebar::protocol::{Command, Status};
use cuebar::ui::{Action, UiEffect};

use crate::desk::Desk;
use crate::samples::{API, WEB, config, cue, restorable};

/// A desk on which `action` makes sense and changes something.
fn ready_for(action: Action) -> Desk {
    let mut desk = Desk::busy(50, 24);
    desk.open("spare");
    desk.lead("v\r").lead("-\r");
    desk.ui.show(match action {
        Action::FocusRight => API,
        Action::FocusUp => desk.ui.focused().unwrap(),
        _ => WEB,
    });
    desk.restorable = restorable();
    desk.problems.push("config.toml:1: a mistake".into());
    for pane in &mut desk.panes {
        (pane.send_now, pane.suspended, pane.info.paused) = (true, true, true);
        pane.worktree = Some(pane.info.cwd.clone());
        pane.continue_at = Some(3600);
        pane.failed_check = Some(
            cuebar::protocol::FailedCheck {
                cue: cue(9, "").id,
                verdict: "`make` exited with 2".into(),
                output: String::new(),
            }
            .into(),
        );
        pane.retry = true;
        pane.info.pause_detail = Some("you interrupted the turn".into());
        (pane.info.status, pane.info.queue) = (Status::Exited, vec![cue(1, "next")]);
        pane.info.held = (action == Action::InsertHeld).then(|| "held".into());
    }
    desk.click("Hide")
        .lead("*")
        .print(WEB, &"history\r\n".repeat(100));
    if action == Action::ScrollDown {
        desk.lead("\x1b[5~");
    }
    desk.done();
    desk
}

/// What came of it, whoever asked.
fn outcome(desk: &mut Desk) -> (Vec<String>, String) {
    let describe = |effect| match effect {
        UiEffect::Command(_, Command::Send(order)) => format!("{:?} {:?}", order.panes, order.what),
        other => format!("{other:?}"),
    };
    (
        desk.done().into_iter().map(describe).collect(),
        desk.mouse(35, (999, 999)).screen(),
    )
}

fn by_mouse(desk: &mut Desk, action: Action) {
    desk.click(" keys");
    let title = format!("{}  ", action.title());
    for _ in 0..Action::ALL.len() {
        if desk.find(&title).is_some() {
            break;
        }
        desk.keys(&"\x1b[<65;20;10M".repeat(3));
    }
    desk.click(&title);
}

#[test]
fn every_action_does_the_same_by_mouse_as_from_the_keyboard() {
    for &action in Action::ALL {
        let untouched = outcome(&mut ready_for(action));
        let mut desk = ready_for(action);
        desk.lead("?").keys(action.title()).keys("\r");
        let by_keyboard = outcome(&mut desk);
        assert_ne!(by_keyboard, untouched, "{action:?}");
        let mut desk = ready_for(action);
        by_mouse(&mut desk, action);
        let by_mouse = outcome(&mut desk);
        assert!(
            by_mouse == by_keyboard,
            "{action:?}\n{}{}",
            by_mouse.1,
            by_keyboard.1
        );
    }
}

#[test]
fn every_action_can_be_given_a_key() {
    for &action in Action::ALL {
        let mut desk = ready_for(action);
        desk.config = config(&format!("[keys]\n{} = 'f5'", action.name()));
        let untouched = outcome(&mut desk);
        assert_ne!(
            outcome(desk.lead("\x1b[15~").lacks("does nothing")),
            untouched,
            "{action:?}"
        );
    }
}

#[test]
fn without_the_hint_line_the_mouse_still_reaches_the_palette_at_any_width() {
    for cols in [16, 30, 40, 80] {
        let mut desk = Desk::new(cols, 40, &["api"]);
        desk.config = config("hint_line = false");
        desk.click("▾").click("Search e").shows("Pal");
    }
}
