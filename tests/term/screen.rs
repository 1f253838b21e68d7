//! What output does to the screen, with a test for each thing that vt100 gets wrong by itself.

use cuebar::term::{Color, CursorShape, Pen, Size, Terminal, Underline};

use crate::{pen, terminal};

#[track_caller]
fn shows(cols: u16, output: &str, rows: &[&str]) {
    let mut terminal = terminal(cols, rows.len() as u16, output);
    assert_eq!(terminal.text(false), rows.join("\n"), "{output:?}");
    assert_eq!(terminal.take_events(), []);
}

#[test]
fn an_emoji_selector_in_the_last_column_is_dropped() {
    shows(3, "\x1b[999;999H❤\u{fe0f}\x1b[A\x1b[999Gx", &["  x", "  ❤"]);
    shows(1, "❤\u{fe0f}漢", &["❤"]);
}

#[test]
fn a_character_cut_between_reads_loses_no_byte() {
    let mut terminal = terminal(9, 1, "");
    terminal.feed(b"\xc3");
    assert!(terminal.frame_open());
    terminal.feed(b"\xa9 \xc3\xa9");
    assert_eq!(terminal.row_text(0), "é é");
}

#[test]
fn bad_bytes_and_the_replacement_character_take_a_cell_each() {
    let mut terminal = terminal(9, 1, "a\u{fffd}b");
    terminal.feed(b"\xffc\xe2\x82\x1b[1md");
    assert_eq!(terminal.row_text(0), "a\u{fffd}b\u{fffd}c\u{fffd}d");
    assert!(pen(&terminal, 6, 0).bold);
}

#[test]
fn an_underline_colour_sets_nothing_else() {
    let terminal = terminal(9, 1, "\x1b[58;5;2ma\x1b[58;2;1;2;3mb\x1b[58:2::7:8:9;3mc");
    assert_eq!(
        pen(&terminal, 0, 0),
        Pen {
            underline_color: Color::Indexed(2),
            ..Pen::PLAIN
        }
    );
    assert_eq!(
        pen(&terminal, 1, 0),
        Pen {
            underline_color: Color::Rgb(1, 2, 3),
            ..Pen::PLAIN
        }
    );
    assert_eq!(
        pen(&terminal, 2, 0),
        Pen {
            underline_color: Color::Rgb(7, 8, 9),
            italic: true,
            ..Pen::PLAIN
        }
    );
}

#[test]
fn styles_that_vt100_cannot_hold_are_kept() {
    let terminal = terminal(
        9,
        1,
        "\x1b[1;2;8;9;4:3;38:2::1:2:3;48:5:9ma\x1b[4:0;22;28;29;39;49mb",
    );
    let (fg, bg, underline) = (Color::Rgb(1, 2, 3), Color::Indexed(9), Underline::Curly);
    let expected = Pen {
        bold: true,
        dim: true,
        conceal: true,
        strike: true,
        fg,
        bg,
        underline,
        ..Pen::PLAIN
    };
    assert_eq!(pen(&terminal, 0, 0), expected);
    assert_eq!(pen(&terminal, 1, 0), Pen::PLAIN);
}

#[test]
fn a_link_outlasts_a_reset_of_styles() {
    let terminal = terminal(
        9,
        1,
        "\x1b]8;id=7;https://example.com/a;b\x07a\x1b[mb\x1b]8;;\x1b\\c",
    );
    let link = pen(&terminal, 1, 0).link.unwrap();
    assert_eq!(
        (link.id.as_str(), link.uri.as_str()),
        ("7", "https://example.com/a;b")
    );
    assert_eq!(pen(&terminal, 2, 0).link, None);
}

#[test]
fn a_link_of_nothing_but_control_characters_is_no_link() {
    assert_eq!(pen(&terminal(9, 1, "\x1b]8;;\x01\x07a"), 0, 0).link, None);
}

#[test]
fn pens_on_both_screens_survive_many_thousands_of_others() {
    let mut terminal = terminal(9, 2, "\x1b[9;31ma\x1b[?1049h\x1b[H\x1b[0;32mb");
    for n in 0..20_000 {
        terminal.feed(format!("\x1b[2H\x1b[38;2;{};{};0mx", n / 256, n % 256).as_bytes());
    }
    assert_eq!(pen(&terminal, 0, 0).fg, Color::Indexed(2));
    assert_eq!(pen(&terminal, 0, 1).fg, Color::Rgb(78, 31, 0));
    terminal.feed(b"\x1b[?1049l");
    assert_eq!(
        pen(&terminal, 0, 0),
        Pen {
            strike: true,
            fg: Color::Indexed(1),
            ..Pen::PLAIN
        }
    );
}

#[test]
fn erased_and_scrolled_in_cells_keep_only_the_background() {
    let terminal = terminal(4, 2, "ab\x1b[1;4;7;44m\x1b[D\x1b[K\n\n");
    let blue = Pen {
        bg: Color::Indexed(4),
        ..Pen::PLAIN
    };
    assert_eq!(
        (pen(&terminal, 0, 0), pen(&terminal, 0, 1)),
        (Pen::PLAIN, blue.clone())
    );
    let terminal = crate::terminal(4, 1, "ab\x1b[1;4;7;44m\x1b[D\x1b[K");
    assert_eq!(
        (terminal.cell(1, 0).unwrap().text, pen(&terminal, 1, 0)),
        ("", blue)
    );
}

#[test]
fn the_cursor_is_saved_and_moved_in_every_spelling() {
    shows(5, "a\x1b[s\x1bEb\x1bDc\x1b[ud", &["ad", "b", " c"]);
    shows(5, "a\x1b[?1048h\n\x1b[?1048lb", &["ab", ""]);
    shows(3, "abc\x1b7\x1b[H\x1b8d", &["abc", "d"]);
    shows(3, "\x1b[2;3r\x1b[?6h\x1b[Ha\x1b[9Hb", &["", "a", "b", ""]);
}

#[test]
fn line_drawing_insert_mode_and_no_wrap_work() {
    shows(9, "\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx", &["┌─┐q│x"]);
    shows(5, "abcd\r\x1b[4hXY\x1b[4lZ", &["XYZbc"]);
    shows(4, "\x1b[?7labcdef\x1b[?7h\r\n12345", &["abcf", "1234", "5"]);
}

#[test]
fn tab_stops_can_be_set_and_cleared() {
    shows(20, "a\tb\tc\td", &["a       b       c  d"]);
    shows(20, "\x1b[3g\x1b[4G\x1bH\ra\tb\t\x1b[Zc", &["a  c"]);
}

#[test]
fn the_alternate_screen_leaves_the_main_one_as_it_was() {
    for mode in [47, 1047, 1049] {
        shows(
            9,
            &format!("main\x1b[?{mode}h\rother\n\n\n\x1b[?{mode}l"),
            &["main", ""],
        );
        shows(9, &format!("main\x1b[?{mode}h\rx"), &["x", ""]);
    }
}

#[test]
fn wide_characters_and_whole_emoji_take_two_cells() {
    for wide in [
        "漢",
        "❤\u{fe0f}",
        "1\u{fe0f}\u{20e3}",
        "👩\u{200d}💻",
        "👍🏽",
        "🇳🇴",
    ] {
        let terminal = terminal(9, 1, &format!("{wide}|"));
        let cells = [0, 1, 2].map(|x| {
            terminal
                .cell(x, 0)
                .map(|cell| (cell.text, cell.width))
                .unwrap()
        });
        assert_eq!(cells, [(wide, 2), ("", 0), ("|", 1)]);
        shows(9, &format!("{wide}|\rx"), &["x |"]);
        shows(9, &format!("{wide}|\x1b[2Gx"), &[" x|"]);
    }
}

#[test]
fn huge_counts_are_cut_to_the_screen() {
    shows(4, "x\x1b[99999999999b", &["xxxx", "x"]);
    for last in "@LMPSTX".chars() {
        shows(4, &format!("ab\r\x1b[65535{last}"), &["", ""]);
    }
}

#[test]
fn strings_never_reach_the_screen() {
    shows(
        9,
        "a\x1bPq#0\x07;2\x1b\\b\x1b_Gf=1\x1b\\c\x1b]1337;x\x07d\x1b^x\x1b\\e",
        &["abcde"],
    );
}

#[test]
fn sizes_are_brought_into_range() {
    let mut terminal = Terminal::new(Size { cols: 0, rows: 0 }, 0);
    terminal.feed("ab漢\r\n\tc".as_bytes());
    assert_eq!(terminal.text(true), "c");
    terminal.resize(Size {
        cols: u16::MAX,
        rows: 2,
    });
    assert_eq!(
        terminal.size(),
        Size {
            cols: 1000,
            rows: 2
        }
    );
}

#[test]
fn the_version_grows_with_the_cursor_and_not_with_a_title() {
    let mut terminal = terminal(9, 2, "a");
    let version = terminal.version();
    terminal.feed(b"\x1b]0;title\x07\x1b[1m");
    assert_eq!(terminal.version(), version);
    terminal.feed(b"\x1b[6 q");
    assert!(terminal.version() > version);
    assert_eq!(terminal.cursor().shape, CursorShape::Bar);
}

#[test]
fn joined_consonants_keep_their_two_columns_and_are_erased_as_one() {
    shows(9, "स्तेx\x1b[3Gy", &["स्तेy"]);
    shows(9, "स्ते\ra", &["a"]);
}
