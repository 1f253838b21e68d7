//! Scrolling back, searching and copying.

use crate::harness::*;

fn numbered(lines: std::ops::RangeInclusive<u32>) -> String {
    lines.map(|line| format!("line {line:05}\n")).collect()
}

#[test]
fn lines_printed_through_a_scroll_region_are_kept_and_the_view_holds_still() {
    let home = Home::new();
    let print = "seq -f 'line %05g'";
    home.script("out", &format!(r"printf '\033[1;20r'; {print} 500; until [ -e go ]; do sleep 0.05; done; {print} 501 600; cat"));
    let terminal = home.attach();
    let place = terminal.sees("line 00500");
    terminal.keys(&mouse(64, place, 'M').repeat(20));
    terminal.leader("\x1b[5~");
    let shown = || {
        terminal
            .screen()
            .lines()
            .filter_map(|row| Some(row.strip_prefix("line ")?.get(..5)?.to_owned()))
            .collect::<Vec<_>>()
    };
    until("it has scrolled", || {
        shown().first().is_some_and(|first| **first < *"00405")
    });
    let before = shown();
    home.write("go", "");
    home.shows("out", "line 00600");
    home.queue("out", "a change in the bar");
    terminal.sees("a change in the bar");
    assert_eq!(shown(), before);
    terminal.keys("x");
    terminal.sees("line 00600");
    assert!(
        home.ok(&["read", "out", "--history"])
            .starts_with(&numbered(1..=600))
    );
}

#[test]
fn read_history_prints_ten_thousand_lines_with_wraps_joined() {
    let home = Home::new();
    home.script(
        "out",
        "seq -f 'line %05g' 12000; printf '%0300d\nend' 0; cat",
    );
    home.shows("out", "end");
    let history = home.ok(&["read", "out", "--history"]);
    assert!(history.ends_with(&format!("{}{:0300}\nend\n", numbered(2001..=12000), 0)));
    lacks(&history, "line 00001");
    assert!(home.ok(&["read", "out"]).lines().count() <= 36);
}

#[test]
fn a_drag_or_a_double_click_copies_a_wrapped_address_whole_and_no_sidebar() {
    let home = Home::new();
    let address = format!(
        "https://example.com/login?code={}END",
        "0123456789".repeat(20)
    );
    home.script("other", "cat");
    let terminal = home.terminal(
        "cuebar",
        &[
            "run",
            "sh",
            "-c",
            &format!("echo 'open {address}'; echo next line; cat"),
        ],
    );
    terminal.sees("other");
    let (from, (x, y)) = (terminal.sees("open https"), terminal.sees("next line"));
    terminal.drag(from, Some((x + 3, y)));
    becomes(
        || terminal.seen().clipboard.clone(),
        [format!("open {address}\nnext")],
    );
    let inside = (from.0 + 10, from.1 + 1);
    // In one write, so that the clicks are a double one on any machine.
    terminal.keys(
        &[mouse(0, inside, 'M'), mouse(0, inside, 'm')]
            .concat()
            .repeat(2),
    );
    becomes(|| terminal.seen().clipboard.pop(), Some(address));
}

#[test]
fn a_search_finds_an_old_line_and_the_keyboard_copies_it() {
    let home = Home::new();
    home.script("out", "seq -f 'line %05g' 500; cat");
    let terminal = home.attach();
    terminal.sees("line 00500");
    terminal.leader("fLine 9\x15line 00042\r");
    terminal.sees("line 00043");
    terminal.keys("y");
    becomes(|| terminal.seen().clipboard.clone(), ["line 00042"]);
}
