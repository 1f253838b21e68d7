//! Tests that need the terminal's private state. The others are in `tests/term/`.

use super::*;

/// Lists every non-blank cell of the history and the screen, and whether each row wraps.
fn contents(terminal: &Terminal) -> Vec<String> {
    let mut found = Vec::new();
    for row in terminal.screen.row_numbers() {
        found.push(format!("{row} {}", terminal.screen.is_wrapped(row)));
        terminal.screen.for_each_cell(row, |x, cell| {
            if cell != Cell::BLANK {
                found.push(format!("{x} {cell:?}"));
            }
        });
    }
    found
}

#[test]
fn the_flood_shortcut_gives_what_the_slow_path_gives() {
    let usual = [
        "\r\n",
        "\r\n",
        "\r\r\n",
        "word ",
        "\t",
        "a longer run of text",
        "漢字",
        "é",
        "\x1b[31m",
        "\x1b[1;4:3m",
        "\x1b[m",
        "\x1b[K",
    ];
    let rare: Vec<&str> = "\n|\r|\t|\x08|\x7f|e\u{301}|\u{301}|❤\u{fe0f}|👩\u{200d}|👍🏽|\u{fffd}|\u{85}|\x1b[44m|\x1b[A|\x1b[H|\
        \x1b[2J|\x1b[3J|\x1bM|\x1bH|\x1b[1K|\x1b[P|\x1b[2b|\x1b[L|\x1b[S|\x1b[1;2r|\x1b[r|\x1b7|\x1b8|\x1b(0|\x1b(B|\x1b[4h|\x1b[?7l|\
        \x1b[?7h|\x1b[?1049h\x1b[?1049l|\x1b]8;;https://example.com\x07|\x1b]8;;\x07|\x1b_x\x1b\\|\x1bc|\x1b[3\r1m"
        .split('|')
        .collect();
    let rounds = std::env::var("CUEBAR_FUZZ_ROUNDS").map_or(200, |count| count.parse().unwrap());
    let mut floods = 0;
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = Size {
            cols: rng.u16(1..40),
            rows: rng.u16(1..6),
        };
        let [mut quick, mut slow] = [(); 2].map(|()| Terminal::new(size, 1000));
        slow.screen.shelf.disabled = true;
        let mut piece = || {
            let pieces = if rng.u8(..25) == 0 { &rare[..] } else { &usual };
            pieces[rng.usize(..pieces.len())]
        };
        let output: String = (0..200).map(|_| piece()).collect();
        for chunk in output.as_bytes().chunks(rng.usize(1..400)) {
            quick.feed(chunk);
            slow.feed(chunk);
            let (x, y) = (rng.u16(..=size.cols), rng.u16(..=size.rows));
            assert_eq!(
                (quick.cell(x, y), quick.cursor()),
                (slow.cell(x, y), slow.cursor()),
                "seed {seed}"
            );
        }
        floods += u64::from(quick.screen.shelf.row(0).is_some());
        assert_eq!(contents(&quick), contents(&slow), "seed {seed}");
        let cols = rng.u16(1..40);
        quick.resize(Size { cols, ..size });
        slow.resize(Size { cols, ..size });
        assert_eq!(contents(&quick), contents(&slow), "seed {seed}");
    }
    assert!(floods > rounds / 4, "only {floods} rounds ended in a flood");
}

#[test]
fn a_panic_costs_the_screen_and_nothing_else() {
    let mut terminal = Terminal::new(Size { cols: 9, rows: 1 }, 10);
    terminal.feed(b"\x1b[?2004hkept\r\nlost");
    terminal.take_events();
    terminal.screen.corrupt_grid();
    terminal.feed(b"x");
    assert_eq!(terminal.take_events(), [Event::Crashed]);
    terminal.feed(b"new");
    assert_eq!(terminal.text(true), "kept\nnew");
    assert!(terminal.modes().bracketed_paste);
}

#[test]
fn costly_output_takes_many_shares_and_ends_on_the_same_screen() {
    let clears = "\x1b[41m\x1b[2J\x1b[42m\x1b[2J".repeat(300);
    for (open, close) in [("", ""), ("\x1b[?2026h", "\x1b[?2026l")] {
        let mut terminal = Terminal::new(
            Size {
                cols: 200,
                rows: 50,
            },
            0,
        );
        terminal.feed_bounded(format!("{open}{clears}one{close} two").as_bytes());
        assert!(terminal.has_unprocessed_output() && terminal.frame_open());
        assert_eq!(terminal.shows_partial_frame(), !open.is_empty());
        terminal.feed_bounded(b" three");
        terminal.feed(b"");
        assert_eq!(terminal.row_text(0), "one two three");
        assert!(!terminal.frame_open());
    }
}

#[test]
fn a_region_of_the_height_before_a_resize_is_the_whole_screen_until_a_clear() {
    for (output, last_row) in [("\x1b[1;3r\x1b[2J", 4), ("\x1b[2J\x1b[1;3r", 2)] {
        let mut terminal = Terminal::new(Size { cols: 9, rows: 3 }, 0);
        terminal.feed(b"\x1b[?1049h");
        terminal.resize(Size { cols: 9, rows: 5 });
        terminal.feed(format!("{output}\n\n\n\nend").as_bytes());
        assert_eq!(terminal.row_text(last_row), "end");
    }
}
