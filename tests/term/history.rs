//! History, and what a resize does to it.

use cuebar::term::{Size, Terminal, View};

use crate::{numbered, pen, terminal};

fn resized(mut terminal: Terminal, cols: u16, rows: u16) -> Terminal {
    terminal.resize(Size { cols, rows });
    terminal
}

#[test]
fn history_keeps_the_newest_lines_up_to_its_limit() {
    let terminal = terminal(20, 5, &numbered(0..3000));
    assert_eq!(
        terminal.text(true),
        numbered(1996..3000).replace('\r', "").trim_end()
    );
}

#[test]
fn lines_printed_through_a_scroll_region_are_there_once_while_the_view_holds_still() {
    let print = |lines| format!("\x1b[1;4r\x1b[4H{}\x1b[r\x1b[6H> draft", numbered(lines));
    let mut terminal = terminal(20, 6, &print(0..250));
    let mut view = View::default();
    view.scroll(&terminal, 100);
    let before = crate::view::shown(&terminal, &view);
    terminal.feed(print(250..500).as_bytes());
    assert_eq!(crate::view::shown(&terminal, &view), before);
    assert_eq!(view.lines_above_bottom(&terminal), 350);
    assert_eq!(
        terminal.text(true).trim_start(),
        numbered(0..500).replace('\r', "") + "\n\n> draft"
    );
}

#[test]
fn a_reprinted_transcript_is_not_doubled() {
    let transcript = numbered(0..30);
    let terminal = terminal(
        20,
        5,
        &format!("{transcript}\x1b[2J\x1b[3J\x1b[H{transcript}"),
    );
    assert_eq!(terminal.text(true), transcript.replace('\r', "").trim_end());
}

#[test]
fn the_alternate_screen_adds_nothing_to_history() {
    let terminal = terminal(
        20,
        3,
        &format!("main\x1b[?1049h{}\x1b[?1049l", numbered(0..30)),
    );
    assert_eq!(terminal.text(true), "main");
}

#[test]
fn narrowing_and_widening_loses_no_text_or_style() {
    let line = "\x1b[1;2;31mone 漢字 \x1b]8;;https://example.com\x07👩\u{200d}💻 two\x1b]8;;\x07\x1b[m three\r\n";
    let mut terminal = terminal(30, 4, &format!("{}$ x", line.repeat(900)));
    let before = (
        terminal.text(true),
        terminal.text(false),
        terminal.cursor(),
        pen(&terminal, 9, 0),
    );
    for cols in [7, 2, 11, 100, 30] {
        terminal = resized(terminal, cols, 4);
        assert_eq!(terminal.text(true), before.0, "{cols}");
    }
    assert_eq!(
        (
            terminal.text(true),
            terminal.text(false),
            terminal.cursor(),
            pen(&terminal, 9, 0)
        ),
        before
    );
}

#[test]
fn a_taller_screen_is_filled_from_history_unless_it_was_cleared() {
    let full = resized(terminal(20, 2, &numbered(0..9)), 20, 4);
    assert_eq!(
        (full.text(false).as_str(), full.cursor().y),
        ("line 6\nline 7\nline 8\n", 3)
    );
    let cleared = resized(terminal(20, 2, &(numbered(0..9) + "\x1b[H\x1b[2J$")), 20, 4);
    assert_eq!(cleared.text(false), "$\n\n\n");
}

#[test]
fn the_main_screen_is_rewrapped_behind_the_alternate_one() {
    let mut terminal = resized(terminal(8, 3, "abcdefg\x1b[?1049h\x1b[H1234567"), 4, 3);
    assert_eq!(terminal.text(false), "1234\n\n");
    terminal.feed(b"\x1b[?1049lh");
    assert_eq!(terminal.text(false), "abcd\nefgh\n");
}

#[test]
fn padding_gets_no_rows_of_its_own() {
    let terminal = resized(terminal(12, 3, "\x1b[44mab    \x1b[K\x1b[m\r\nc"), 4, 3);
    assert_eq!(terminal.text(false), "ab\nc\n");
}
