//! Queries, events, modes and frames.

use cuebar::term::{Event, Input, Modes, Palette, Terminal};

use crate::{split, terminal};

fn replies(terminal: &mut Terminal) -> String {
    String::from_utf8(terminal.take_replies()).unwrap()
}

#[test]
fn queries_are_answered_in_order_with_the_state_at_their_place() {
    let version = format!("\x1bP>|cuebar {}\x1b\\", env!("CARGO_PKG_VERSION"));
    let exchanges = [
        ("\x1b]7501;?\x07", "\x1b]7501;?\x07"),
        ("\x1b]7501;?\x1b\\", "\x1b]7501;?\x1b\\"),
        ("\x1b[c\x1b[>c", "\x1b[?62;22c\x1b[>1;10;0c"),
        ("\x1b[>0q", &version),
        (
            "\x1b[5n\x1b[6n\x1b[2;10Hx\x1b[6n",
            "\x1b[0n\x1b[1;1R\x1b[2;10R",
        ),
        (
            "\x1b[?2026$p\x1b[?1004h\x1b[?1004$p\x1b[?77$p",
            "\x1b[?2026;2$y\x1b[?1004;1$y\x1b[?77;0$y",
        ),
        ("\x1b[?u\x1b[>5u\x1b[?u", "\x1b[?0u\x1b[?5u"),
        ("\x1b[18t\x1b[14t", "\x1b[8;3;10t\x1b[4;48;80t"),
        (
            "\x1b]4;1;?;17;?\x07",
            "\x1b]4;1;rgb:cdcd/0000/0000\x07\x1b]4;17;rgb:0000/0000/5f5f\x07",
        ),
        (
            "\x1b[4:3m\x1bP$qm\x1b\\\x1bP+q544e\x1b\\",
            "\x1bP1$r0;4:3m\x1b\\\x1bP0+r\x1b\\",
        ),
        ("\x1b]52;c;?\x07\x1b[21t", ""),
    ];
    let mut terminal = terminal(10, 3, &exchanges.map(|(query, _)| query).concat());
    assert_eq!(
        replies(&mut terminal),
        exchanges.map(|(_, reply)| reply).concat()
    );
    assert_eq!(terminal.take_events(), []);
}

#[test]
fn a_program_is_told_the_outer_terminals_background() {
    let [Input::Reply(reply)] = &split(b"\x1b]11;rgb:fdfd/f6f6/e3e3\x1b\\")[..] else {
        panic!("not a reply")
    };
    let mut palette = Palette::default();
    assert!(palette.learn(reply) && !palette.learn(reply) && palette.is_light());
    let mut terminal = terminal(10, 3, "\x1b[?2031h");
    terminal.set_palette(&palette);
    terminal.feed(b"\x1b]10;?;?\x07");
    assert_eq!(
        replies(&mut terminal),
        "\x1b[?997;2n\x1b]10;rgb:0000/0000/0000\x07\x1b]11;rgb:fdfd/f6f6/e3e3\x07"
    );
}

#[test]
fn events_come_in_order() {
    let output = "\x1b]0;a;b\u{9b}\x07\x1b[?2004h\x1b]7501;state=idle\x1b\\\x07\x1b]9;4;1;50\x07\
        \x1b]9;done\x07\x1b]777;notify;Codex;ready\x07\x1b]52;c;aGk=\x07\x1bc";
    let expected = [
        Event::Title("a;b".into()),
        Event::PasteMode(true),
        Event::Status("state=idle".into()),
        Event::Bell,
        Event::Notification("done".into()),
        Event::Notification("Codex: ready".into()),
        Event::Clipboard("hi".into()),
        Event::PasteMode(false),
    ];
    assert_eq!(terminal(10, 3, output).take_events(), expected);
}

#[test]
fn a_string_that_is_cut_short_or_too_long_is_dropped_whole() {
    let long = "x".repeat(5000);
    for output in [
        "\x1b]7501;state=idle\x18".to_owned(),
        "\x1b]7501;state=idle\x1b[m".to_owned(),
        format!("\x1b]7501;state=idle:a={long}\x07"),
        format!("\x1b]0;{long}{long}\x07"),
    ] {
        let mut terminal = terminal(10, 1, &format!("{output}ok"));
        assert_eq!(
            (terminal.take_events(), terminal.text(false)),
            (vec![], "ok".to_owned())
        );
    }
}

#[test]
fn a_large_copy_arrives_whole() {
    let mut terminal = terminal(10, 1, &format!("\x1b]52;c;{}\x07", "YWJj".repeat(100_000)));
    assert!(terminal.take_events() == [Event::Clipboard("abc".repeat(100_000))]);
}

#[test]
fn unread_replies_and_events_are_bounded_and_keep_the_last_report() {
    let storm = "\x1b[c\x1b]0;t\x07".repeat(20_000);
    let mut terminal = terminal(10, 1, &format!("\x1b]7501;state=blocked\x07{storm}"));
    let (replies, events) = (replies(&mut terminal), terminal.take_events());
    assert!(replies.len() <= 64 << 10 && replies.ends_with('c'));
    assert_eq!(
        (events.len(), &events[0]),
        (512, &Event::Status("state=blocked".into()))
    );
}

#[test]
fn each_screen_has_its_own_keyboard_flags_and_a_reset_clears_all_modes() {
    let mut terminal = terminal(10, 3, "");
    for (output, flags) in [
        ("\x1b[>1u\x1b[>5u", 5),
        ("\x1b[?1049h", 0),
        ("\x1b[=8u\x1b[=2;2u", 10),
        ("\x1b[?1049l", 5),
        ("\x1b[<u", 1),
    ] {
        terminal.feed(output.as_bytes());
        assert_eq!(terminal.modes().kitty_flags, flags, "{output:?}");
    }
    terminal.feed(b"\x1b[>4;2m\x1b[?1002;1004;1006;1049h");
    assert!(terminal.modes().wants_mouse() && terminal.modes().modify_other_keys == 2);
    terminal.feed(b"\x1bc");
    assert_eq!(terminal.modes(), Modes::default());
}

#[test]
fn a_read_that_ends_one_frame_and_begins_the_next_shows_the_first() {
    let mut terminal = terminal(10, 1, "\x1b[?2026hone");
    assert_eq!(terminal.text(false), "");
    terminal.feed(b"\x1b[?2026l\x1b[?2026h\r\x1b[Ktw");
    assert_eq!(terminal.text(false), "one");
    assert!(terminal.frame_open() && !terminal.shows_partial_frame());
    terminal.feed(b"o\x1b[?25;2026l");
    assert_eq!(terminal.text(false), "two");
    assert!(!terminal.frame_open());
}

#[test]
fn a_query_in_a_frame_is_answered_at_once_and_tears_it_only_after_drawing() {
    let mut terminal = terminal(10, 1, "\x1b[?2026h\x1b[c");
    assert!(!terminal.take_replies().is_empty() && !terminal.shows_partial_frame());
    terminal.feed(b"ab\x1b[6n");
    assert_eq!(replies(&mut terminal), "\x1b[1;3R");
    assert!(terminal.shows_partial_frame());
    terminal.feed(b"\x1b[?2026l");
    assert!(!terminal.shows_partial_frame());
}

#[test]
fn a_frame_or_sequence_that_never_ends_can_be_given_up_on() {
    let mut terminal = terminal(10, 1, "\x1b[?2026hab\x1b[3");
    terminal.end_frame();
    assert!(!terminal.frame_open());
    terminal.feed(b"1mc");
    assert_eq!(terminal.text(false), "abc");
}

#[test]
fn a_notification_of_kittys_kind_comes_once_it_is_whole() {
    let parts = [
        ";Done",
        "i=1:d=0;Bu",
        "i=2:p=?;",
        "i=1:d=0:p=title;ild",
        "i=1:p=body:e=1;cGFzc2Vk",
        "i=1:p=close;",
        "i=3:d=0;never ended",
    ];
    let output = parts.map(|part| format!("\x1b]99;{part}\x1b\\")).concat();
    assert_eq!(
        terminal(10, 2, &output).take_events(),
        ["Done", "Build: passed"].map(|text| Event::Notification(text.into()))
    );
}
