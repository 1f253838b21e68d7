//! Whatever comes in, at whatever size, the interface stays whole.

use cuebar::protocol::Status;
use cuebar::term::{Input, Size};
use cuebar::ui::{CursorPlacement, UiEffect};
use fastrand::Rng;

use crate::desk::{Desk, LEADER};
use crate::samples::{config, cue, restorable};

const KEYS: [&str; 26] = [
    "\r",
    "\r",
    "\r",
    "\t",
    "\x1b",
    "\x7f",
    "\n",
    "\x13",
    "\x14",
    "\x0f",
    "\x18",
    "\x15",
    "\x1a",
    "\x17",
    "\x19",
    "\x1b[A",
    "\x1b[B",
    "\x1b[C",
    "\x1b[D",
    "\x1b[Z",
    "\x1b[5~",
    "\x1b[6~",
    "\x1b[1;2A",
    "\x1b[1;2C",
    "\x1b[H",
    "\x1b[3~",
];
const TEXTS: [&str; 8] = [
    "",
    " ",
    "日本語のテキスト",
    "e\u{301}👩‍👩‍👧❤️",
    "\x1b[2J\x07\u{9b}\u{202e}",
    "a\tb\r\nc",
    "İẞ{{x}}'",
    "ｶﾞ\u{200b}",
];

fn text(rng: &mut Rng) -> String {
    TEXTS[rng.usize(..TEXTS.len())].repeat(rng.usize(1..20))
}

fn size(rng: &mut Rng) -> Size {
    let most = [3, 12, 50, 110][rng.usize(..4)];
    Size {
        cols: rng.u16(1..=most),
        rows: rng.u16(1..=most.min(36)),
    }
}

fn change_model(desk: &mut Desk, rng: &mut Rng) {
    let (now, index) = (desk.now, rng.usize(..5));
    match (rng.u8(..8), desk.panes.get_mut(index)) {
        (_, None) => _ = desk.open(&text(rng)),
        (0, _) => _ = desk.panes.remove(index),
        (1, _) => desk.problems = vec![text(rng); rng.usize(..3)],
        (2, _) => desk.restorable = if rng.bool() { restorable() } else { Vec::new() },
        (3, _) => {
            desk.refusal = rng.bool().then_some("refused");
            desk.is_slow = rng.bool();
        }
        (4, Some(pane)) => {
            let id = pane.id;
            desk.print(id, &format!("{}\r\n", text(rng)).repeat(10));
        }
        (_, Some(pane)) => {
            pane.info.status = Status::ALL[rng.usize(..Status::ALL.len())];
            pane.info.context_percent = rng.bool().then(|| rng.u8(..));
            pane.info.queue = (0..rng.usize(..4)).map(|id| cue(id, &text(rng))).collect();
            (pane.info.model, pane.info.branch) = (Some(text(rng)), Some(text(rng)));
            (pane.info.paused, pane.send_now) = (rng.bool(), rng.bool());
            (pane.info.held, pane.notice) = (rng.bool().then(|| text(rng)), Some((now, text(rng))));
            pane.receipts = vec![(now, cue(9, &text(rng)))];
        }
    }
}

#[test]
fn random_input_at_random_sizes_never_panics_or_draws_a_control_character() {
    let config =
        config("commands = [{ name = '日本', text = '{{a}} {{b}}', key = 'k', bar = true }]");
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let mut window = size(rng);
        let mut desk = Desk::busy(window.cols, window.rows);
        desk.config = config.clone();
        for _ in 0..250 {
            let place = (rng.u16(..=window.cols), rng.u16(..=window.rows));
            match rng.u8(..16) {
                0 => {
                    window = size(rng);
                    desk.ui.resize(window);
                }
                1 => change_model(&mut desk, rng),
                2 if !desk.unanswered.is_empty() => {
                    _ = desk.answer_late(rng.usize(..desk.unanswered.len()))
                }
                2 => desk.input(Input::Paste(text(rng))),
                3..6 => {
                    _ = desk.keys(LEADER).keys(
                        &char::from(*rng.choice(b" /peqnkvv--o[ftb*?.,zwsi").unwrap()).to_string(),
                    )
                }
                6..10 => _ = desk.keys(KEYS[rng.usize(..KEYS.len())]),
                10 => _ = desk.keys(&rng.char(' '..='~').to_string()),
                11 => _ = desk.lead(&rng.char(' '..='~').to_string()),
                12 => _ = desk.mouse(0, place).release(place),
                _ => _ = desk.mouse([0, 2, 32, 35, 64, 65][rng.usize(..6)], place),
            }
            let chrome = desk.draw();
            let fits = |area: &cuebar::term::Area| {
                area.x + area.cols <= window.cols && area.y + area.rows <= window.rows
            };
            assert!(chrome.covered.iter().all(fits), "seed {seed}");
            assert!(
                chrome
                    .viewports
                    .iter()
                    .all(|port| fits(&port.area) && port.area.cols * port.area.rows > 0),
                "seed {seed}"
            );
            assert!(
                !matches!(chrome.cursor, CursorPlacement::At(x, y) if x >= window.cols || y >= window.rows),
                "seed {seed}"
            );
            assert!(
                !chrome
                    .buffer
                    .content
                    .iter()
                    .any(|cell| cell.symbol().contains(char::is_control)),
                "seed {seed}"
            );
            for effect in desk.done() {
                assert!(
                    !matches!(effect, UiEffect::Input(pane, _) if desk.panes.iter().all(|open| open.id != pane)),
                    "seed {seed}"
                );
            }
        }
    }
}
