//! Splitting the outer terminal's bytes, and spelling them for a pane.

use std::time::Duration;

use cuebar::term::{
    Code, Input, InputParser, Key, MAX_PASTE_BYTES, Mods, Mouse, MouseKind, encode,
};

use crate::{split, terminal};

const KITTY: &str = "\x1b[>1u";
const XTERM: &str = "\x1b[>4;2m";

fn key(code: Code, mods: Mods) -> Input {
    Input::Key(Key::new(code, mods))
}

/// Each row is what the outer terminal sends and what a program that wrote `asked` gets.
#[track_caller]
fn passes(asked: &str, rows: &[(&str, &str)]) {
    let modes = terminal(10, 2, asked).modes();
    for (sent, expected) in rows {
        let got: Vec<u8> = split(sent.as_bytes())
            .iter()
            .flat_map(|input| encode(input, &modes))
            .collect();
        assert_eq!(
            String::from_utf8_lossy(&got),
            *expected,
            "{sent:?} after {asked:?}"
        );
    }
}

#[test]
fn every_spelling_of_a_key_is_the_same_key() {
    for (spellings, code, mods) in [
        (
            &[
                "\x1c",
                "\x1b[92;5u",
                "\x1b[27;5;92~",
                "\x1b[92;133:1u",
                "\x1b[1105::92;5u",
            ][..],
            Code::Char('\\'),
            Mods::CTRL,
        ),
        (
            &["\x1b[Z", "\x1b[9;2u", "\x1b[27;2;9~"],
            Code::Tab,
            Mods::SHIFT,
        ),
        (
            &["A", "\x1b[97;2u", "\x1b[97;65u", "\x1b[27;2;65~"],
            Code::Char('A'),
            Mods::NONE,
        ),
        (
            &["?", "\x1b[47:63;2u", "\x1b[47;2;63u", "\x1b[27;2;63~"],
            Code::Char('?'),
            Mods::NONE,
        ),
        (&["\x1b\r", "\x1b[13;3u"], Code::Enter, Mods::ALT),
        (&["\r", "\x1bOM", "\x1b[57414u"], Code::Enter, Mods::NONE),
        (&["\x1b", "\x1b[27u"], Code::Esc, Mods::NONE),
        (
            &["\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~"],
            Code::Home,
            Mods::NONE,
        ),
        (&["\x1b[1;3A", "\x1b\x1b[A"], Code::Up, Mods::ALT),
        (&["\x1b[15~", "\x1b[[E"], Code::F(5), Mods::NONE),
        (&["\x1b["], Code::Char('['), Mods::ALT),
        (&["\x1b]"], Code::Char(']'), Mods::ALT),
    ] {
        for spelling in spellings {
            assert_eq!(
                split(spelling.as_bytes()),
                [key(code, mods)],
                "{spelling:?}"
            );
        }
    }
}

#[test]
fn shift_enter_reaches_an_agent_of_either_protocol_from_a_terminal_of_either() {
    let (kitty, xterm) = ("\x1b[13;2u", "\x1b[27;2;13~");
    passes(KITTY, &[(kitty, kitty), (xterm, kitty)]);
    passes(XTERM, &[(kitty, xterm), (xterm, xterm)]);
    passes("\x1b[>4;1m", &[(kitty, xterm), ("\x1b[99;5u", "\x03")]);
    passes("", &[(kitty, "\r"), (xterm, "\r")]);
}

#[test]
fn other_keys_are_spelled_as_the_pane_asked() {
    passes(
        KITTY,
        &[
            ("\x1b[27;5;99~", "\x1b[99;5u"),
            ("\x1b[27;6;65~", "\x1b[97;6u"),
            ("\x1b[27;2;65~", "A"),
        ],
    );
    passes(
        XTERM,
        &[
            ("\x1b[9;2u", "\x1b[Z"),
            ("\x1b[27u", "\x1b"),
            ("\x1b[99;5u", "\x1b[27;5;99~"),
        ],
    );
    passes(
        "",
        &[
            ("\x1b[99;5u", "\x03"),
            ("\x1b[13;3u", "\x1b\r"),
            ("\x1b[9;2u", "\x1b[Z"),
            ("\x1b[99;9u", ""),
        ],
    );
    passes(
        "",
        &[
            ("\x1bOA", "\x1b[A"),
            ("\x1bOp", "0"),
            ("\x1b[1;129A", "\x1b[A"),
        ],
    );
    passes(
        "\x1b[?1h\x1b=",
        &[
            ("\x1b[A", "\x1bOA"),
            ("\x1b[1~", "\x1bOH"),
            ("\x1bOp", "\x1bOp"),
        ],
    );
}

#[test]
fn legacy_keys_stay_the_bytes_that_they_were() {
    let keys = "aé漢\x03\x1b[Z\x1b\r\n\x08\x7f\x1b[1;5C\x1b[3~\x1bOP\x1bb\x1b\x1b";
    for asked in ["", KITTY, XTERM] {
        passes(asked, &[(keys, keys)]);
    }
}

#[test]
fn releases_and_lone_modifiers_go_only_to_a_program_that_asked() {
    let (release, shift) = ("\x1b[97;1:3u", "\x1b[57441;2u");
    passes("\x1b[>3u", &[(release, release), (shift, "")]);
    passes("\x1b[>11u", &[(release, release), (shift, shift)]);
    passes(
        KITTY,
        &[
            (release, ""),
            ("\x1b[1;1:3A", ""),
            ("\x1b[1;1:2A", "\x1b[A"),
        ],
    );
}

#[test]
fn mouse_and_focus_reports_go_only_to_a_program_that_asked() {
    let (press, drag, motion, wheel) = (
        "\x1b[<16;3;4M",
        "\x1b[<32;3;4M",
        "\x1b[<35;3;4M",
        "\x1b[<64;3;4M",
    );
    passes("", &[(press, ""), (wheel, ""), ("\x1b[I", "")]);
    passes(
        "\x1b[?1002;1006;1004h",
        &[
            (press, press),
            (drag, drag),
            (motion, ""),
            ("\x1b[O", "\x1b[O"),
        ],
    );
    passes(
        "\x1b[?1000h",
        &[
            (press, "\x1b[M0#$"),
            ("\x1b[<0;3;4m", "\x1b[M##$"),
            ("\x1b[<0;300;4M", ""),
        ],
    );
    passes(
        "\x1b[?1049;1h",
        &[(wheel, "\x1bOA\x1bOA\x1bOA"), (press, "")],
    );
}

#[test]
fn a_mouse_report_cut_after_any_byte_is_waited_for() {
    let expected = Input::Mouse(Mouse {
        kind: MouseKind::WheelUp,
        x: 11,
        y: 6,
        mods: Mods::NONE,
    });
    for report in [&b"\x1b[<64;12;7M"[..], b"\x1b[M`,'"] {
        for cut in 1..report.len() {
            let mut input_parser = InputParser::default();
            assert_eq!(input_parser.feed(&report[..cut]), []);
            assert!(input_parser.flush_timeout() >= Some(Duration::from_millis(40)));
            assert_eq!(
                input_parser.feed(&report[cut..]),
                std::slice::from_ref(&expected)
            );
            assert_eq!(input_parser.flush_timeout(), None);
        }
    }
}

#[test]
fn a_lone_esc_is_not_slow_and_a_late_mouse_report_types_nothing() {
    let mut input_parser = InputParser::default();
    input_parser.feed(b"\x1b");
    assert!(input_parser.flush_timeout().unwrap() <= Duration::from_millis(50));
    assert_eq!(input_parser.flush(), [key(Code::Esc, Mods::NONE)]);
    assert!(matches!(
        input_parser.feed(b"[<35;1;1M")[..],
        [Input::Mouse(_)]
    ));
}

#[test]
fn replies_never_become_keys_nor_swallow_them() {
    let long = format!("\x1b]52;c;{}\x07", "A".repeat(100_000));
    let replies = [
        "\x1b[?2026;2$y",
        "\x1b[4;2$y",
        "\x1b[?997;1n",
        "\x1b[12;40R",
        "\x1b[>1;2;0c",
        "\x1b[8;9;9t",
    ];
    let strings = [
        "\x1b]11;rgb:0/0/0\x1b\\",
        "\x1bP>|tmux 3.5\x1b\\",
        "\x1bP1$r0m\x1b\\",
        "\x1b_Gi=1;OK\x1b\\",
        &long,
    ];
    for reply in replies.iter().chain(&strings) {
        let inputs = split(format!("{reply}x").as_bytes());
        assert!(
            matches!(&inputs[..], [Input::Reply(_), x] if *x == key(Code::Char('x'), Mods::NONE)),
            "{inputs:?}"
        );
    }
}

#[test]
fn a_paste_is_one_input_up_to_the_limit_and_is_dropped_whole_beyond_it() {
    for length in [
        MAX_PASTE_BYTES,
        MAX_PASTE_BYTES + 1,
        MAX_PASTE_BYTES + 100_000,
    ] {
        let text = "\r\x1c".to_owned() + &"x".repeat(length - 2);
        let mut input_parser = InputParser::default();
        let bytes = format!("\x1b[200~{text}\x1b[201~\r").into_bytes();
        let inputs: Vec<Input> = bytes
            .chunks(4096)
            .flat_map(|chunk| input_parser.feed(chunk))
            .collect();
        let paste = if length == MAX_PASTE_BYTES {
            Input::Paste(text)
        } else {
            Input::PasteTooLong
        };
        assert!(inputs == [paste, key(Code::Enter, Mods::NONE)], "{length}");
    }
}

#[test]
fn a_paste_cannot_end_its_own_brackets() {
    let paste = Input::Paste("a\x1b[20\x1b[201~1~\u{9b}201~\rb~".into());
    assert_eq!(
        encode(&paste, &terminal(10, 2, "\x1b[?2004h").modes()),
        b"\x1b[200~a\rb~\x1b[201~"
    );
}
