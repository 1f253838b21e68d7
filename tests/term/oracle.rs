//! Real programs' output, compared cell by cell with an independent emulator: Alacritty's.

use std::fs;
use std::path::Path;

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{self, Processor};
use cuebar::term::{Canvas, Color, ColorDepth, Pen, Size, Terminal, Underline, View};

use crate::draw;

pub struct Oracle {
    term: Term<VoidListener>,
    parser: Processor,
}

impl Oracle {
    pub fn new(size: Size) -> Self {
        let size = TermSize::new(size.cols.into(), size.rows.into());
        let config = Config {
            scrolling_history: 0,
            ..Config::default()
        };
        Self {
            term: Term::new(config, &size, VoidListener),
            parser: Processor::new(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.term, bytes);
        self.parser.stop_sync(&mut self.term);
    }

    /// A cell's text, pen and link. Alacritty holds a space in an empty cell and a tab where one
    /// began, and has no blink or overline.
    pub fn cell(&self, x: u16, y: u16) -> (String, Pen, Option<String>) {
        let cell = &self.term.grid()[Line(y.into())][Column(x.into())];
        let has = |flag| cell.flags.contains(flag);
        let underlines = [
            (Flags::UNDERLINE, Underline::Single),
            (Flags::DOUBLE_UNDERLINE, Underline::Double),
            (Flags::UNDERCURL, Underline::Curly),
            (Flags::DOTTED_UNDERLINE, Underline::Dotted),
            (Flags::DASHED_UNDERLINE, Underline::Dashed),
        ];
        let pen = Pen {
            fg: color(cell.fg),
            bg: color(cell.bg),
            bold: has(Flags::BOLD),
            dim: has(Flags::DIM),
            italic: has(Flags::ITALIC),
            inverse: has(Flags::INVERSE),
            strike: has(Flags::STRIKEOUT),
            conceal: has(Flags::HIDDEN),
            underline: underlines
                .iter()
                .find(|(flag, _)| has(*flag))
                .map_or(Underline::None, |found| found.1),
            underline_color: cell.underline_color().map_or(Color::Default, color),
            ..Pen::PLAIN
        };
        let first = if cell.c == '\t' { ' ' } else { cell.c };
        let text = [first]
            .iter()
            .chain(cell.zerowidth().unwrap_or_default())
            .collect();
        (
            text,
            pen,
            cell.hyperlink().map(|link| link.uri().to_owned()),
        )
    }

    pub fn differences(&self, ours: &Terminal) -> Vec<String> {
        let mut found = Vec::new();
        let Size { cols, rows } = ours.size();
        for (x, y) in (0..rows).flat_map(|y| (0..cols).map(move |x| (x, y))) {
            let cell = ours.cell(x, y).unwrap();
            let text = if cell.text.is_empty() { " " } else { cell.text };
            let pen = Pen {
                link: None,
                blink: false,
                overline: false,
                ..cell.pen.clone()
            };
            let cell = (
                text.to_owned(),
                pen,
                cell.pen.link.as_ref().map(|link| link.uri.clone()),
            );
            if cell != self.cell(x, y) {
                found.push(format!(
                    "{x},{y}: ours {cell:?}, theirs {:?}",
                    self.cell(x, y)
                ));
            }
        }
        let (cursor, point) = (ours.cursor(), self.term.grid().cursor.point);
        let theirs = (
            point.column.0 as u16,
            point.line.0 as u16,
            self.term.mode().contains(TermMode::SHOW_CURSOR),
        );
        if (cursor.x, cursor.y, cursor.visible) != theirs {
            found.push(format!("ours {cursor:?}, theirs {theirs:?}"));
        }
        found
    }
}

fn color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(name) => {
            u8::try_from(name as usize).map_or(Color::Default, Color::Indexed)
        }
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    }
}

pub struct Recording {
    pub name: String,
    pub bytes: Vec<u8>,
    pub size: Size,
    offsets: Vec<usize>,
}

pub fn recordings() -> Vec<Recording> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    let mut all: Vec<Recording> = Vec::new();
    for table in glob::glob(&format!(
        "{}/*/*.tsv",
        glob::Pattern::escape(&root.to_string_lossy())
    ))
    .unwrap()
    {
        let table = table.unwrap();
        for row in fs::read_to_string(&table).unwrap().lines().skip(1) {
            let fields: Vec<&str> = row.split('\t').collect();
            let path = table.with_file_name(fields[1]);
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            let size = Size {
                cols: fields[3].parse().unwrap(),
                rows: fields[4].parse().unwrap(),
            };
            let offset = fields[2].parse().unwrap();
            match all
                .iter_mut()
                .find(|known| known.name == name && known.size == size)
            {
                Some(known) => known.offsets.push(offset),
                None => all.push(Recording {
                    name,
                    bytes: fs::read(path).unwrap(),
                    size,
                    offsets: vec![offset],
                }),
            }
        }
    }
    all
}

/// Each screen is checked twice: against Alacritty given the program's bytes, and against
/// Alacritty given what the canvas wrote to show it.
#[test]
fn every_recorded_screen_matches_alacritty_directly_and_through_the_canvas() {
    let (mut screens, mut failures) = (0, Vec::new());
    for mut recording in recordings() {
        let mut ours = Terminal::new(recording.size, 100);
        let mut canvas = Canvas::new(recording.size, ColorDepth::True);
        let (mut direct, mut outer) = (Oracle::new(recording.size), Oracle::new(recording.size));
        let (mut done, mut since) = (0, None);
        recording.offsets.sort();
        for offset in recording.offsets {
            let bytes = &recording.bytes[std::mem::replace(&mut done, offset)..offset];
            ours.feed(bytes);
            ours.end_frame();
            direct.feed(bytes);
            outer.feed(draw(&mut canvas, &ours, &View::default(), since).as_bytes());
            since = Some(ours.version());
            screens += 1;
            for (way, oracle) in [("directly", &direct), ("through the canvas", &outer)] {
                let found = oracle.differences(&ours);
                if let Some(first) = found.first() {
                    failures.push(format!(
                        "{} at {offset}, {way}: {} like {first}",
                        recording.name,
                        found.len()
                    ));
                }
            }
        }
    }
    println!("compared {screens} screens");
    assert!(screens > 200, "only {screens} screens were found");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_alignment_test_and_each_screens_saved_cursor_match_alacritty() {
    for output in [
        "\x1b[31;44m漢字 and on past the edge\x1b#8x",
        "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n9\r\n\x1b#8",
        "\x1b[?1049h\x1b[3;4H\x1b[1m\x1b7\x1b[?1049l\x1b[2;2H\x1b[?1049h\x1b8x",
        "\x1b[2;2H\x1b[?1049h\x1b[3;4H\x1b7\x1b[?1049l\x1b[H\x1b8x",
        "\x1b[?1049h\x1b[3;4H\x1b7\x1bc\x1b[?1049h\x1b8x",
    ] {
        let ours = crate::terminal(10, 4, output);
        let mut theirs = Oracle::new(ours.size());
        theirs.feed(output.as_bytes());
        assert_eq!(theirs.differences(&ours), [""; 0], "{output:?}");
    }
}

/// Alacritty gives each character its own width. The agents, and most other terminals, give a
/// whole emoji two cells, and a pane must agree with the program that draws in it.
#[test]
fn emoji_of_several_characters_differ_from_alacritty_on_purpose() {
    for (emoji, their_width) in [
        ("❤\u{fe0f}", 1),
        ("1\u{fe0f}\u{20e3}", 1),
        ("👩\u{200d}💻", 4),
        ("👍🏽", 4),
    ] {
        let output = format!("{emoji}|");
        let ours = crate::terminal(10, 1, &output);
        let mut theirs = Oracle::new(ours.size());
        theirs.feed(output.as_bytes());
        assert_eq!(ours.cell(2, 0).unwrap().text, "|");
        assert_eq!(theirs.cell(their_width, 0).0, "|");
    }
}
