//! What reaches the outer terminal.

use cuebar::term::{
    Area, Canvas, Color, ColorDepth, Cursor, Input, Modes, Pen, Size, TerminalReply, View,
};

use crate::oracle::Oracle;
use crate::{draw, numbered, pen, terminal};

const SIZE: Size = Size { cols: 12, rows: 4 };

fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).unwrap()
}

/// The update for `output`, in a pane that showed `before`.
fn update(depth: ColorDepth, before: &str, output: &str) -> String {
    let (mut pane, mut canvas) = (
        terminal(SIZE.cols, SIZE.rows, before),
        Canvas::new(SIZE, depth),
    );
    draw(&mut canvas, &pane, &View::default(), None);
    let since = Some(pane.version());
    pane.feed(output.as_bytes());
    draw(&mut canvas, &pane, &View::default(), since)
}

#[test]
fn an_echo_is_its_own_bytes_in_one_synchronized_update() {
    assert_eq!(
        update(ColorDepth::True, "§§§§", "é ─¶漢"),
        "\x1b[?2026hé ─¶漢\x1b[?2026l"
    );
}

#[test]
fn a_screen_that_is_cleared_and_drawn_the_same_writes_nothing() {
    assert_eq!(
        update(ColorDepth::True, "a\r\nb", "\x1b[2J\x1b[Ha\r\nb"),
        ""
    );
}

#[test]
fn a_spinner_elsewhere_leaves_the_cursor_where_it_was() {
    let update = update(ColorDepth::True, "-\r\n> ", "\x1b7\x1b[H/\x1b8");
    assert_eq!(
        update,
        "\x1b[?2026h\x1b[?25l\x1b[1;1H/\x1b[2;3H\x1b[?25h\x1b[?2026l"
    );
}

#[test]
fn colours_are_brought_down_only_for_a_terminal_that_lacks_them() {
    for (term, colorterm, sgr) in [
        ("xterm-256color", "truecolor", "[0;4:3;38;2;255;135;135m"),
        ("xterm-kitty", "", "[0;4:3;38;2;255;135;135m"),
        ("tmux-256color", "", "[0;4;38;5;210m"),
        ("linux", "", "[0;4;91m"),
    ] {
        let update = update(
            ColorDepth::detect(term, colorterm),
            "",
            "\x1b[4:3;38;2;255;135;135mx",
        );
        assert!(update.contains(sgr), "{term}: {update:?}");
    }
}

#[test]
fn links_and_cursor_shapes_are_passed_on_and_other_sequences_are_not() {
    let output = "\x1b]8;id=1;https://example.com\x07a\x1b[5 q\x1b]1337;x\x07\x1bPq\x1b\\\x1b[?5h\x1b[3;1t\u{9b}";
    let expected =
        "\x1b[?2026h\x1b]8;id=1;https://example.com\x1b\\a\x1b]8;;\x1b\\\x1b[5 q\x1b[?2026l";
    assert_eq!(update(ColorDepth::True, "", output), expected);
}

#[test]
fn borders_stay_straight_in_a_terminal_that_measures_emoji_otherwise() {
    let (mut pane, mut canvas, mut outer) = (
        terminal(12, 4, ""),
        Canvas::new(SIZE, ColorDepth::True),
        Oracle::new(SIZE),
    );
    for inside in [
        "ab",
        "❤\u{fe0f}",
        "cd",
        "1\u{fe0f}\u{20e3}",
        "👩\u{200d}💻",
        "漢",
        "👍🏽",
        "ef",
    ] {
        pane.feed(format!("\x1b[H│{inside}│x\x1b[4;11H{inside}").as_bytes());
        outer.feed(draw(&mut canvas, &pane, &View::default(), None).as_bytes());
        let row = [0, 2, 3, 4, 5].map(|x| outer.cell(x, 0).0).concat();
        let second = inside.get(1..).filter(|_| inside.is_ascii()).unwrap_or(" ");
        assert_eq!(row, format!("│{second}│x "), "{inside}");
    }
}

#[test]
fn a_larger_pane_is_cropped_to_its_cursor_and_keeps_off_overlays_and_chrome() {
    let pane = terminal(20, 6, &format!("{}a漢字漢字", numbered(0..5)));
    let mut canvas = Canvas::new(SIZE, ColorDepth::True);
    for (x, y) in (0..12).flat_map(|x| (0..4).map(move |y| (x, y))) {
        canvas.put(x, y, ".", &Pen::PLAIN);
    }
    let (area, overlay) = (
        Area {
            x: 2,
            y: 1,
            cols: 8,
            rows: 2,
        },
        Area {
            x: 0,
            y: 2,
            cols: 4,
            rows: 1,
        },
    );
    assert_eq!(
        canvas.blit(&pane, &View::default(), area, &[overlay], None),
        None
    );
    let outer = terminal(
        12,
        4,
        &written(|out| canvas.finish(None, &Modes::default(), out)),
    );
    assert_eq!(
        outer.text(false),
        "............\n..line 4  ..\n.... 字漢 ..\n............"
    );
}

#[test]
fn chrome_is_text_and_survives_the_blank_after_a_wide_cell() {
    let mut canvas = Canvas::new(SIZE, ColorDepth::True);
    let red = Pen {
        fg: Color::Indexed(1),
        ..Pen::PLAIN
    };
    for (x, text) in [
        (0, "漢"),
        (1, " "),
        (2, "\x1b[2J"),
        (3, "a"),
        (11, "字"),
        (99, "b"),
    ] {
        canvas.put(x, 0, text, &red);
    }
    let outer = terminal(
        12,
        4,
        &written(|out| canvas.finish(Some(Cursor::at(3, 2)), &Modes::default(), out)),
    );
    assert_eq!(
        (
            outer.row_text(0).as_str(),
            pen(&outer, 3, 0),
            outer.cursor()
        ),
        ("漢 a", red, Cursor::at(3, 2))
    );
}

#[test]
fn a_resize_writes_every_row_again() {
    let (pane, mut canvas) = (terminal(12, 4, "a"), Canvas::new(SIZE, ColorDepth::True));
    draw(&mut canvas, &pane, &View::default(), None);
    canvas.resize(SIZE);
    let outer = terminal(
        12,
        4,
        &("stale\r\n".repeat(3) + &draw(&mut canvas, &pane, &View::default(), None)),
    );
    assert_eq!(outer.text(false), "a\n\n\n");
}

#[test]
fn the_outer_keyboard_follows_the_focused_pane_and_one_pop_undoes_it() {
    for replies in [&[][..], &[TerminalReply::Keyboard]] {
        let (mut canvas, mut outer) = (
            Canvas::new(SIZE, ColorDepth::True),
            terminal(12, 4, "\x1b[>16u"),
        );
        replies.iter().for_each(|reply| canvas.learn(reply));
        for (asked, flags, level) in [
            ("\x1b[>1u", 5, 2),
            ("\x1b[>4;2m", 5, 2),
            ("", 0, 0),
            ("\x1b[>7u", 7, 2),
        ] {
            outer.feed(
                draw(&mut canvas, &terminal(12, 4, asked), &View::default(), None).as_bytes(),
            );
            assert_eq!(
                (outer.modes().kitty_flags, outer.modes().modify_other_keys),
                (flags, level)
            );
        }
        outer.feed(b"\x1b[<u");
        assert_eq!(outer.modes().kitty_flags, 16);
    }
}

#[test]
fn titles_copies_and_notifications_carry_no_control_characters() {
    let mut canvas = Canvas::new(SIZE, ColorDepth::True);
    assert_eq!(
        written(|out| canvas.set_title("a\x07\x1b[2J\u{9c}", out)),
        "\x1b]2;a[2J\x1b\\"
    );
    assert_eq!(Canvas::copy("hi\n"), "\x1b]52;c;aGkK\x07");
    assert_eq!(written(|out| canvas.notify("api", "done", out)), "\x07");
    canvas.learn(&TerminalReply::Version("ghostty 1.2".into()));
    assert_eq!(
        written(|out| canvas.notify("a;b", "done\x07", out)),
        "\x1b]777;notify;a,b;done\x1b\\"
    );
}

#[test]
fn every_answer_to_the_greeting_is_read_as_a_reply() {
    let mut outer = terminal(12, 4, "");
    outer.feed(Canvas::greeting());
    let inputs = crate::split(&outer.take_replies());
    let is_understood =
        |input: &Input| matches!(input, Input::Reply(reply) if *reply != TerminalReply::Other);
    assert_eq!((inputs.len(), inputs.iter().all(is_understood)), (23, true));
}
