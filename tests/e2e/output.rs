//! What a pane's program prints, as it reaches the outer terminal.

use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Color, CursorShape, Rgb};

use crate::harness::*;

#[test]
fn colours_styles_links_and_the_cursor_reach_the_terminal() {
    let mut home = Home::new();
    let styled = r"\033[38;2;1;2;3mtrue\033[0;1;2;3;9;4:3mstyled\033[m\033]8;;https://example.com/a\033\\link\033]8;;\033\\\033[6 q";
    home.recorder("out", styled);
    let terminal = home.attach();
    let (x, y) = terminal.sees("truestyledlinkrecording");
    assert_eq!(
        terminal.cell((x, y)).fg,
        Color::Spec(Rgb { r: 1, g: 2, b: 3 })
    );
    assert_eq!(
        terminal.cell((x + 4, y)).flags,
        Flags::DIM_BOLD | Flags::ITALIC | Flags::STRIKEOUT | Flags::UNDERCURL
    );
    assert_eq!(
        terminal.cell((x + 10, y)).hyperlink().unwrap().uri(),
        "https://example.com/a"
    );
    assert_eq!(terminal.cell((x + 14, y)).hyperlink(), None);
    assert_eq!(terminal.seen().term.cursor_style().shape, CursorShape::Beam);
    let cursor = terminal.seen().term.grid().cursor.point;
    assert_eq!((cursor.column.0, cursor.line.0 as usize), (x + 23, y));

    home.env.remove("COLORTERM");
    let poorer = home.attach();
    assert!(matches!(
        poorer.cell(poorer.sees("truestyled")).fg,
        Color::Indexed(_)
    ));
}

#[test]
fn wide_characters_keep_a_border_straight_and_leave_no_stale_cell() {
    let home = Home::new();
    let lines = r"printf '%s\033[9G|\r\n' 日本語 ❤️x 1️⃣x 👩‍👩‍👧x plain";
    home.script(
        "out",
        &format!(
            r"stty -echo; {lines}; read _; printf '\033[H'; printf 'ab%s\033[K\r\n' 1 2 3 4 5; cat"
        ),
    );
    let terminal = home.attach();
    let (_, top) = terminal.sees("plain");
    assert_eq!(
        terminal.find("|"),
        (top - 4..=top).map(|y| (8, y)).collect::<Vec<_>>()
    );
    terminal.keys("\r");
    terminal.sees("ab5");
    has(&terminal.screen(), "\nab1\nab2\nab3\nab4\nab5\n");
}

#[test]
fn typing_beside_a_stream_is_drawn_in_synchronized_updates_with_no_clear() {
    let home = Home::new();
    home.script("stream", "while :; do seq 20; sleep 0.01; done");
    home.demo("api", &[]);
    let terminal = home.attach();
    terminal.leader("1");
    terminal.leader("v\r");
    terminal.sees("Ask the demo anything");
    let start = terminal.output().rfind("\x1b[?2026h").unwrap();
    for (count, key) in "steady".char_indices() {
        terminal.keys(&key.to_string());
        terminal.sees(&format!("> {}", &"steady"[..=count]));
    }
    let output = terminal.output();
    lacks(&output[start..], "\x1b[2J");
    let updates: Vec<&str> = output[start..].split("\x1b[?2026l").collect();
    assert!(updates.len() > 6);
    for update in &updates[..updates.len() - 1] {
        assert!(update.starts_with("\x1b[?2026h"), "{update:?}");
    }
}

#[test]
fn programs_are_told_the_colour_of_the_last_terminal_attached() {
    let home = Home::new();
    home.script("first", "cat");
    let mut light = Terminal::on_background(
        home.command("cuebar", &[]),
        120,
        36,
        Rgb {
            r: 0xff,
            g: 0xfe,
            b: 0xee,
        },
    );
    light.hears("\x1b[c");
    light.leader("d");
    light.ends();
    home.recorder("asks", r"\033]11;?\033\\");
    becomes(|| home.read("asks"), "\x1b]11;rgb:ffff/fefe/eeee\x1b\\");
}

#[test]
fn a_program_may_set_the_clipboard_and_never_read_it() {
    let home = Home::new();
    let terminal = home.attach();
    home.script("out", r"stty raw -echo; printf waiting; until [ -e go ]; do sleep 0.05; done; printf '\033]52;c;?\007\033]52;c;aGVsbG8=\007\033[5n'; exec cat >out");
    terminal.sees("waiting");
    home.write("go", "");
    becomes(|| terminal.seen().clipboard.clone(), ["hello"]);
    becomes(|| home.read("out"), "\x1b[0n");
    lacks(&terminal.output(), "52;c;?");
}

#[test]
fn hostile_output_reaches_no_terminal_and_stalls_no_other_pane() {
    let home = Home::with_demo(&[]);
    let mut random = fastrand::Rng::with_seed(4);
    std::fs::write(
        home.path("noise"),
        (0..300_000).map(|_| random.u8(..)).collect::<Vec<_>>(),
    )
    .unwrap();
    let strings = [
        "]0;SMUGGLED\x07",
        "]1337;SMUGGLED\x07",
        "Ptmux;SMUGGLED\x1b\\",
        "_GSMUGGLED\x1b\\",
        "]7;SMUGGLED\x07",
    ];
    let counts = ["b", "@", "L", "S", "T", "X", ";999999999H", ";9999;9999t"]
        .map(|end| format!("x\x1b[999999999{end}"));
    let endless = format!("\x1b]2;{}\x07", "SMUGGLED".repeat(500_000));
    home.write(
        "tricks",
        &[
            strings.map(|string| format!("\x1b{string}")).concat(),
            counts.concat(),
            "\x1b[6n\x1b[c".repeat(50_000),
            endless,
        ]
        .concat(),
    );
    let terminal = home.terminal("cuebar", &["run", "sh", "-c", r"stty raw -echo; cat noise; printf '\030\033c'; cat tricks; printf '\033cit is over\033[?2026h'; sleep 600"]);
    terminal.hears("\x1b[?2026l");
    home.ok(&["send", "api", "meanwhile"]);
    terminal.sees("it is over");
    lacks(&terminal.output(), "SMUGGLED");
    lacks(&terminal.output(), "9999");
    assert!(process(home.server(), sysinfo::Process::memory).unwrap() < 200 << 20);
    terminal.leader("1");
    terminal.sees("You said: meanwhile");
}

#[test]
fn vim_edits_a_file() {
    let home = Home::new();
    if !home.offers("vim") {
        return;
    }
    let terminal = home.terminal("cuebar", &["run", "vim", "--clean", "note"]);
    terminal.sees("[New]");
    terminal.keys("iworld 日本\x1bOHhello \x1b[200~pasted \x1b[201~");
    terminal.sees("hello pasted world 日本");
    terminal.keys("\x1b");
    terminal.loses("INSERT");
    terminal.keys(":wq\r");
    assert_eq!(home.lines_in("note"), "hello pasted world 日本");
    terminal.sees("exited");
}

#[test]
fn less_pages_and_takes_the_wheel() {
    let home = Home::new();
    if !home.offers("less") {
        return;
    }
    home.sh("seq -f 'line %03g' 300 >text");
    let terminal = home.terminal("cuebar", &["run", "less", "text"]);
    let top = terminal.sees("line 001");
    terminal.keys(&mouse(65, top, 'M'));
    terminal.loses("line 001");
    terminal.keys("G");
    terminal.sees("line 300");
    terminal.keys("q");
    home.expect("less", "/exit_code", 0);
}

#[test]
fn htop_draws_and_takes_a_click() {
    let home = Home::new();
    if !home.offers("htop") {
        return;
    }
    home.script("watched", "cat");
    let terminal = home.terminal(
        "cuebar",
        &[
            "run",
            "htop",
            "--readonly",
            "--pid",
            &home.pid("watched").to_string(),
        ],
    );
    terminal.sees("Mem[");
    terminal.click("Help");
    terminal.sees("Released under");
}
