//! Snapshots of each screen in a narrow, a usual and a wide window.

use cuebar::protocol::{CueInfo, CueState, Status};

use crate::desk::Desk;
use crate::samples::{cue, restorable};

pub type Scene = (&'static str, fn(&mut Desk));

pub const SCENES: [Scene; 16] = [
    ("a cue waits", |_| {}),
    ("commands", |desk| _ = desk.lead("/")),
    ("palette", |desk| _ = desk.lead(" ").keys("re")),
    ("prompts", |desk| _ = desk.lead("p")),
    ("composer", |desk| {
        _ = desk
            .lead("e")
            .keys("When the tests pass, update the changelog and tell me what a user would notice.")
    }),
    ("queue", |desk| {
        desk.panes[0].receipts.push((
            desk.now,
            CueInfo {
                state: CueState::Delivered,
                detail: "a turn began".into(),
                ..cue(0, "/review")
            },
        ));
        desk.lead("q");
    }),
    ("new task", |desk| _ = desk.lead("n").keys("Add sales tax")),
    ("new agent", |desk| _ = desk.lead("N")),
    ("stop", |desk| _ = desk.lead("x")),
    ("help", |desk| _ = desk.lead("?")),
    ("overview", |desk| _ = desk.lead("*").lead("o")),
    ("split", |desk| {
        _ = desk.lead("v").keys("\r").lead("-").keys("\r")
    }),
    ("context", |desk| _ = desk.lead("i")),
    ("search", |desk| _ = desk.lead("f").keys("code")),
    ("trouble", |desk| {
        let pane = &mut desk.panes[0];
        let unconfirmed = CueInfo {
            state: CueState::Unconfirmed,
            detail: "no receipt came".into(),
            ..cue(0, "/review")
        };
        (
            pane.info.status,
            pane.info.guessed,
            pane.info.paused,
            pane.info.context_percent,
        ) = (Status::Idle, true, true, None);
        (pane.info.held, pane.receipts) = (
            Some("and the docs too".into()),
            vec![(desk.now, unconfirmed)],
        );
        pane.info
            .queue
            .iter_mut()
            .for_each(|cue| cue.reason = Some(cuebar::protocol::Reason::Paused));
        pane.info.pause_reason = Some(cuebar::protocol::PauseReason::Unconfirmed);
        pane.info.pause_detail = Some("a cue may not have arrived".into());
        desk.problems
            .push("config.toml:3: unknown setting `them`; did you mean `theme`?".into());
    }),
    ("first run", |desk| {
        desk.panes.clear();
        desk.restorable = restorable();
    }),
];

fn screens(cols: u16) -> String {
    let screens = SCENES.map(|(name, arrange)| {
        let mut desk = Desk::busy(cols, 24);
        arrange(&mut desk);
        format!("# {name}\n{}", desk.screen())
    });
    screens.join("\n")
}

#[test]
fn screens_at_40_columns() {
    insta::assert_snapshot!(screens(40));
}

#[test]
fn screens_at_80_columns() {
    insta::assert_snapshot!(screens(80));
}

#[test]
fn screens_at_200_columns() {
    insta::assert_snapshot!(screens(200));
}

#[test]
fn without_colour_every_screen_says_the_same() {
    for (name, arrange) in SCENES {
        let [mut coloured, mut plain] = [false, true].map(|no_color| {
            let mut desk = Desk::busy(100, 24);
            desk.reattach(no_color);
            arrange(&mut desk);
            desk
        });
        assert_eq!(coloured.screen(), plain.screen(), "{name}");
        let reset = ratatui::style::Color::Reset;
        assert!(
            plain
                .draw()
                .buffer
                .content
                .iter()
                .all(|cell| (cell.fg, cell.bg) == (reset, reset)),
            "{name}"
        );
    }
}

#[test]
fn drawing_twice_gives_the_same_frame() {
    for (name, arrange) in SCENES {
        let mut desk = Desk::busy(40, 24);
        arrange(&mut desk);
        let presented = desk.draw();
        for _ in 0..2 {
            let again = desk.with_model(|ui, model, prefs| ui.draw(model, prefs));
            assert_eq!(again.buffer, presented.buffer, "{name}");
            assert_eq!(again.cursor, presented.cursor, "{name}");
            assert_eq!(again.redraw_at, presented.redraw_at, "{name}");
        }
    }
}
