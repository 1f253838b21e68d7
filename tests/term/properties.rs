//! Seeded random streams. `CUEBAR_FUZZ_ROUNDS=100000` makes a long fuzz run of them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use cuebar::term::{
    Canvas, ColorDepth, Event, Input, InputParser, Motion, Size, Terminal, Unit, View, encode,
};
use fastrand::Rng;

use crate::oracle::recordings;
use crate::{draw, split, terminal};

thread_local!(static HELD: Cell<isize> = const { Cell::new(0) });

/// Counts the bytes that each thread holds.
struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const OUTPUT: &str = "word |a longer run of text|\r\n|\r\n|\n|\r|\t|\x08|漢字|e\u{301}|❤\u{fe0f}|👩\u{200d}💻|\u{200d}|🇳|🏽|\
    \u{fffd}|\x1b[#;#H|\x1b[#A|\x1b[#B|\x1b[#C|\x1b[#D|\x1b[#J|\x1b[#K|\x1b[#L|\x1b[#M|\x1b[#P|\x1b[#@|\x1b[#X|\x1b[#S|\
    \x1b[#T|\x1b[#b|\x1b[#;#r|\x1b[r|\x1b[#m|\x1b[4#m|\x1b[m|\x1b[38;2;#;#;#m|\x1b[4:#m|\x1b7|\x1b8|\x1bM|\x1bc|\x1b(0|\
    \x1b(B|\x1b[4h|\x1b[4l|\x1b[?#h|\x1b[?#l|\x1b[?1049h|\x1b[?1049l|\x1b[?2026h|\x1b[?2026l|\x1b[6n|\x1b[>#u|\x1bH|\
    \x1b[#Z|\x1b[#g|\x1b]8;;https://example.com/#\x07|\x1b]8;;\x1b\\|\x1b]0;title\x07|\x1b]11;?\x1b\\|\x1bP$qm\x1b\\";
const INPUT: &str = "a|é|漢|\r|\x1b|\x1b[|\x1b]|\x1bP|\x1bO|\x1b[A|\x1b[#;#u|\x1b[#:#;#:#;#u|\x1b[27;#;#~|\x1b[#~|\x1b[<#;#;#M|\
    \x1b[M|\x1b[200~|\x1b[201~|\x1b[I|\x1b]11;rgb:#/#/#\x07|\x1bP>|\x1b\\|\x1b[?#;#$y|\x1b[5740#u";

fn rounds() -> impl Iterator<Item = (u64, Rng)> {
    let count = std::env::var("CUEBAR_FUZZ_ROUNDS").map_or(200, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, Rng::with_seed(seed)))
}

/// Pieces of `grammar`, which are parted by `|` and have `#` for a number.
fn stream(rng: &mut Rng, grammar: &str) -> Vec<u8> {
    let pieces: Vec<&str> = grammar.split('|').collect();
    let chosen: String = (0..rng.usize(..150))
        .map(|_| pieces[rng.usize(..pieces.len())])
        .collect();
    let mut fill = |c| match c {
        '#' if rng.u8(..20) == 0 => rng.u32(..100_000).to_string(),
        '#' => rng.u8(..10).to_string(),
        _ => c.to_string(),
    };
    let bytes = chosen
        .chars()
        .map(&mut fill)
        .collect::<String>()
        .into_bytes();
    mutated(rng, bytes)
}

fn mutated(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    let rarity = [2, 30, u32::MAX, u32::MAX][rng.usize(..4)];
    for byte in &mut bytes {
        *byte = if rng.u32(..rarity) == 0 {
            rng.u8(..)
        } else {
            *byte
        };
    }
    bytes
}

fn cut<'a>(rng: &mut Rng, bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let rarity = rng.u8(1..30);
    bytes.split_inclusive(|_| rng.u8(..rarity) == 0).collect()
}

fn size(rng: &mut Rng) -> Size {
    Size {
        cols: rng.u16(1..24),
        rows: rng.u16(1..8),
    }
}

fn cells(terminal: &Terminal) -> Vec<cuebar::term::Cell<'_>> {
    let Size { cols, rows } = terminal.size();
    (0..rows)
        .flat_map(|y| (0..cols).map(move |x| terminal.cell(x, y).unwrap()))
        .collect()
}

#[test]
fn however_output_is_cut_into_reads_the_result_is_the_same() {
    let recordings = recordings();
    for (seed, mut rng) in rounds() {
        let recording = &recordings[rng.usize(..recordings.len())].bytes;
        let excerpt = recording[rng.usize(..recording.len())..]
            .iter()
            .take(1000)
            .copied()
            .collect();
        let bytes = [stream(&mut rng, OUTPUT), mutated(&mut rng, excerpt)].concat();
        let size = size(&mut rng);
        let [mut whole, mut pieces] = [(); 2].map(|()| Terminal::new(size, 1000));
        whole.feed(&bytes);
        cut(&mut rng, &bytes)
            .iter()
            .for_each(|piece| pieces.feed(piece));
        assert_eq!(cells(&whole), cells(&pieces), "seed {seed}");
        let rest = |t: &mut Terminal| {
            (
                t.text(true),
                t.cursor(),
                t.modes(),
                t.frame_open(),
                t.take_replies(),
                t.take_events(),
            )
        };
        let result = rest(&mut whole);
        assert_eq!(result, rest(&mut pieces), "seed {seed}");
        assert!(!result.5.contains(&Event::Crashed), "seed {seed}");
    }
}

fn wander(rng: &mut Rng, view: &mut View, pane: &Terminal) {
    use Motion::*;
    let motions = [
        Left, Right, Up, Down, WordLeft, WordRight, LineStart, LineEnd, PageUp, PageDown, Top,
        Bottom,
    ];
    let (x, y, unit) = (
        rng.u16(..30),
        rng.u16(..10),
        [Unit::Cell, Unit::Word, Unit::Line][rng.usize(..3)],
    );
    match rng.u8(..6) {
        0 => view.scroll(pane, rng.i32(-9..20)),
        1 => view.select_from(pane, x, y, unit),
        2 => view.select_to(pane, x, y),
        3 => view.toggle_selection(pane, unit),
        4 => view.move_caret(pane, motions[rng.usize(..motions.len())]),
        _ => _ = view.search(pane, "word", rng.bool()),
    }
    let copied = view.selected_text(pane).unwrap_or_default();
    assert!(!copied.contains(|c: char| c.is_control() && c != '\n'));
}

/// Whether an outer terminal may join into one emoji cells that the pane holds apart.
fn may_join(pane: &Terminal) -> bool {
    cells(pane)
        .iter()
        .any(|cell| cell.text.ends_with('\u{200d}') || cell.text.contains(['🇳', '🏽']))
}

#[test]
fn updates_of_changed_rows_always_add_up_to_the_pane() {
    for (seed, mut rng) in rounds() {
        let mut pane = Terminal::new(size(&mut rng), 20);
        let (mut canvas, mut view) = (Canvas::new(pane.size(), ColorDepth::True), View::default());
        for _ in 0..3 {
            pane.resize(size(&mut rng));
            canvas.resize(pane.size());
            let mut outer = Terminal::new(pane.size(), 0);
            wander(&mut rng, &mut view, &pane);
            let update = draw(&mut canvas, &pane, &view, None);
            if may_join(&pane) || view.lines_above_bottom(&pane) > 0 {
                canvas.resize(pane.size());
            } else {
                outer.feed(update.as_bytes());
            }
            let (bytes, mut since) = (stream(&mut rng, OUTPUT), None);
            for piece in bytes.chunks(rng.usize(5..60)) {
                pane.feed(piece);
                outer.feed(draw(&mut canvas, &pane, &View::default(), since).as_bytes());
                since = Some(pane.version());
                wander(&mut rng, &mut view, &pane);
                if may_join(&pane) {
                    outer = Terminal::new(pane.size(), 0);
                    canvas.resize(pane.size());
                    since = None;
                    continue;
                }
                let looks = |t| {
                    cells(t)
                        .iter()
                        .map(|cell| (cell.text.trim().to_owned(), cell.width, cell.pen.clone()))
                        .collect::<Vec<_>>()
                };
                assert_eq!(looks(&outer), looks(&pane), "seed {seed}");
            }
        }
        assert!(!pane.take_events().contains(&Event::Crashed), "seed {seed}");
    }
}

#[test]
fn however_input_is_cut_into_reads_the_inputs_are_the_same() {
    let panes = [
        "",
        "\x1b[>31u\x1b[?1003;1005h",
        "\x1b[>4;2m\x1b[?2004;1000h",
    ]
    .map(|asked| terminal(2, 2, asked).modes());
    for (seed, mut rng) in rounds() {
        let bytes = stream(&mut rng, INPUT);
        let mut input_parser = InputParser::default();
        let mut pieces: Vec<Input> = cut(&mut rng, &bytes)
            .iter()
            .flat_map(|piece| input_parser.feed(piece))
            .collect();
        pieces.extend(input_parser.flush());
        let whole = split(&bytes);
        assert_eq!(pieces, whole, "seed {seed}");
        for pane in &panes {
            assert!(
                pieces
                    .iter()
                    .zip(&whole)
                    .all(|(a, b)| encode(a, pane) == encode(b, pane)),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn endless_output_of_any_kind_stops_costing_memory() {
    let long = "x".repeat(300);
    let kinds: [(&str, &dyn Fn(u32) -> String); 9] = [
        ("\x1b]0;", &|_| long.clone()),
        ("\x1bP", &|_| long.clone()),
        ("\x1b[", &|n| format!("{n};")),
        ("\x1b[?2026h\x1b_", &|_| long.clone()),
        ("", &|_| long.clone()),
        ("e", &|_| "\u{301}\u{302}\u{303}".into()),
        ("", &|n| {
            format!("\x1b]8;;https://example.com/{n}{long}\x07x")
        }),
        ("", &|n| {
            format!("\x1b[38;2;{};{};0mx", n / 256 % 256, n % 256)
        }),
        ("", &|n| format!("\x1b[>1u\x1b[6n\x1b]2;{n}{long}\x07")),
    ];
    for (index, (start, piece)) in kinds.iter().enumerate() {
        let before = HELD.get();
        let mut terminal = Terminal::new(Size { cols: 80, rows: 5 }, 100);
        terminal.feed(start.as_bytes());
        (0..30_000).for_each(|n| terminal.feed(piece(n).as_bytes()));
        let held = HELD.get() - before;
        assert!(held < 5 << 19, "kind {index} holds {held} bytes");
    }
}

#[test]
fn random_bytes_stop_costing_memory() {
    let before = HELD.get();
    let (mut terminal, mut input_parser) = (
        Terminal::new(Size { cols: 40, rows: 10 }, 100),
        InputParser::default(),
    );
    for (seed, mut rng) in rounds() {
        let bytes: Vec<u8> = (0..1000).map(|_| rng.u8(..)).collect();
        terminal.feed(&bytes);
        input_parser.feed(&bytes);
        assert!(HELD.get() - before < 2 << 20, "seed {seed}");
    }
    assert!(!terminal.take_events().contains(&Event::Crashed));
}

#[test]
fn ten_thousand_lines_of_history_take_little_more_than_their_text() {
    let line = "let pane \x1b[31mqueue\x1b[0m error match \x1b[32mvalue\x1b[0m return struct while \x1b[33mdraft\x1b[0m result src/main.rs\r\n";
    let mut terminal = Terminal::new(
        Size {
            cols: 200,
            rows: 50,
        },
        10_000,
    );
    let before = HELD.get();
    (0..12_000).for_each(|_| terminal.feed(line.as_bytes()));
    assert!(HELD.get() - before < 1_400_000, "{}", HELD.get() - before);
}
