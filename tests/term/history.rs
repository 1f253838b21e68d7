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

fn finish_chores(terminal: &mut Terminal) {
    while terminal.has_deferred_work() {
        terminal.do_deferred_work();
    }
}

fn with_long_history(output: &str) -> Terminal {
    let mut terminal = Terminal::new(Size { cols: 20, rows: 3 }, 100_000);
    terminal.feed(output.as_bytes());
    terminal
}

#[test]
fn a_copy_of_the_text_stays_as_it_was_and_is_read_on_another_thread() {
    let mut terminal = terminal(20, 5, &numbered(0..900));
    let copy = terminal.text_snapshot();
    terminal.feed(numbered(900..3000).as_bytes());
    let text = std::thread::spawn(|| copy.text()).join().unwrap();
    assert_eq!(text, numbered(0..900).replace('\r', "").trim_end());
}

#[test]
fn a_long_history_is_rewrapped_in_shares_and_loses_nothing_meanwhile() {
    for output in [
        numbered(0..9000),
        "line 0".to_owned() + &"漢x".repeat(30_000),
    ] {
        let mut terminal = with_long_history(&output);
        let before = terminal.text(true);
        for cols in [4, 33, 6] {
            terminal = resized(terminal, cols, 3);
            assert!(terminal.has_deferred_work());
            terminal.do_deferred_work();
            assert_eq!(terminal.text(true), before);
        }
        finish_chores(&mut terminal);
        assert_eq!(terminal.text(true), before);
        let mut view = View::default();
        view.scroll(&terminal, i32::MAX);
        assert!(crate::view::shown(&terminal, &view).starts_with("line 0\n"));
    }
}

#[test]
fn a_search_goes_in_steps_and_waits_for_rows_that_are_being_rewrapped() {
    for backwards in [true, false] {
        let output = format!("a Needle\r\n{}", numbered(0..9000));
        let mut terminal = resized(with_long_history(&output), 5, 3);
        let mut view = View::default();
        let mut search = view.begin_search(&terminal, "needle", backwards);
        assert_eq!(search.step(&mut view, &terminal), None);
        while search.step(&mut view, &terminal).is_none() {
            terminal.do_deferred_work();
            terminal.feed(b"more\r\n");
        }
        assert_eq!(view.selected_text(&terminal).unwrap(), "Needle");
    }
}

#[test]
fn a_lower_limit_and_a_clearing_reach_rows_that_await_rewrapping() {
    let mut terminal = resized(with_long_history(&numbered(0..50_000)), 10, 3);
    terminal.set_history_limit(30_000);
    terminal = resized(terminal, 11, 3);
    assert!(terminal.text(true).starts_with("line 19998\n"));
    terminal.feed(b"\x1b[3J");
    assert_eq!(terminal.text(true), "line 49998\nline 49999");
    finish_chores(&mut terminal);
}

#[test]
fn padding_gets_no_rows_of_its_own() {
    let terminal = resized(terminal(12, 3, "\x1b[44mab    \x1b[K\x1b[m\r\nc"), 4, 3);
    assert_eq!(terminal.text(false), "ab\nc\n");
}

#[test]
fn a_compressed_history_behaves_as_a_plain_one() {
    let [mut plain, mut compressed] =
        [(); 2].map(|()| Terminal::new(Size { cols: 30, rows: 5 }, 4000));
    let mut random = fastrand::Rng::with_seed(1);
    let mut compressions = 0;
    for _ in 0..60 {
        let first = random.u32(..100_000);
        let lines =
            numbered(first..first + random.u32(..1500)).replace("line", "\x1b[31mliné\x1b[m");
        let size = Size {
            cols: random.u16(6..40),
            rows: random.u16(2..200),
        };
        let resizes = random.bool();
        for terminal in [&mut plain, &mut compressed] {
            if resizes {
                terminal.resize(size);
            }
            terminal.feed(lines.as_bytes());
            while terminal.has_deferred_work() {
                terminal.do_deferred_work();
            }
        }
        assert_eq!(compressed.text(true), plain.text(true));
        while compressed.can_compress_history() {
            compressed.compress_history();
            compressions += 1;
        }
    }
    assert!(compressions > 30);
    let handed_over = |terminal| {
        let mut bytes = Vec::new();
        ciborium::into_writer(terminal, &mut bytes).unwrap();
        bytes
    };
    let bytes = handed_over(&compressed);
    assert!(bytes.len() < handed_over(&plain).len() * 3 / 4);
    let taken_over: Terminal = ciborium::from_reader(&*bytes).unwrap();
    assert_eq!(taken_over.text(true), plain.text(true));
}
