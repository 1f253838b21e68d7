//! Scrolling, selecting and searching.

use cuebar::term::{Canvas, ColorDepth, Motion, Terminal, Unit, View};

use crate::{draw, numbered, pen, terminal};

fn outer(pane: &Terminal, view: &View) -> Terminal {
    let size = pane.size();
    terminal(
        size.cols,
        size.rows,
        &draw(&mut Canvas::new(size, ColorDepth::True), pane, view, None),
    )
}

pub fn shown(pane: &Terminal, view: &View) -> String {
    outer(pane, view).text(false)
}

#[test]
fn scrolling_stops_at_both_ends_and_is_live_again_at_the_bottom() {
    let (pane, mut view) = (terminal(10, 2, &numbered(0..9)), View::default());
    view.scroll(&pane, i32::MAX);
    assert_eq!(shown(&pane, &view), "line 0\nline 1");
    assert!(!outer(&pane, &view).cursor().visible);
    view.scroll(&pane, i32::MIN);
    assert_eq!(view, View::default());
}

#[test]
fn a_view_whose_rows_are_gone_follows_the_output_again() {
    let (mut pane, mut view) = (terminal(10, 2, &numbered(0..9)), View::default());
    view.scroll(&pane, 3);
    view.select_from(&pane, 0, 0, Unit::Line);
    pane.feed(format!("\x1b[3J{}", numbered(9..20)).as_bytes());
    assert_eq!(
        (view.lines_above_bottom(&pane), view.selected_text(&pane)),
        (0, None)
    );
}

#[test]
fn a_drag_across_a_wrap_copies_one_line_and_a_click_copies_nothing() {
    let (pane, mut view) = (terminal(6, 4, "one two three\r\nfour"), View::default());
    view.select_from(&pane, 1, 3, Unit::Cell);
    view.select_to(&pane, 1, 3);
    assert_eq!(view.selected_text(&pane), None);
    view.select_to(&pane, 4, 0);
    assert_eq!(view.selected_text(&pane).unwrap(), "two three\nfo");
    let outer = outer(&pane, &view);
    assert_eq!(
        [(3, 0), (4, 0), (1, 3), (2, 3)].map(|(x, y)| pen(&outer, x, y).inverse),
        [false, true, true, false]
    );
}

#[test]
fn a_double_click_takes_a_url_three_rows_long_and_a_triple_its_line() {
    let url = "https://example.com/login?code=12&state=漢字";
    let (pane, mut view) = (
        terminal(20, 4, &format!("Open ({url}) now")),
        View::default(),
    );
    view.select_from(&pane, 3, 1, Unit::Word);
    assert_eq!(view.selected_text(&pane).unwrap(), url);
    view.select_from(&pane, 19, 2, Unit::Word);
    assert_eq!(view.selected_text(&pane), None);
    view.select_from(&pane, 3, 1, Unit::Line);
    assert_eq!(
        view.selected_text(&pane).unwrap(),
        format!("Open ({url}) now")
    );
}

#[test]
fn a_selection_stays_on_its_text_while_output_goes_on() {
    let (mut pane, mut view) = (terminal(10, 3, &numbered(0..2)), View::default());
    view.select_from(&pane, 0, 1, Unit::Line);
    pane.feed(numbered(2..50).as_bytes());
    assert_eq!(view.selected_text(&pane).unwrap(), "line 1");
}

#[test]
fn the_caret_selects_by_keyboard_and_takes_the_view_along() {
    let (pane, mut view) = (
        terminal(12, 2, &format!("a 漢字 word\r\n{}", numbered(0..9))),
        View::default(),
    );
    view.show_caret(&pane);
    for (motion, place, above) in [
        (Motion::PageUp, (0, 1), 2),
        (Motion::Top, (0, 0), 9),
        (Motion::WordRight, (2, 0), 9),
        (Motion::Right, (4, 0), 9),
        (Motion::LineEnd, (10, 0), 9),
        (Motion::WordLeft, (7, 0), 9),
    ] {
        view.move_caret(&pane, motion);
        assert_eq!(
            (view.caret(&pane), view.lines_above_bottom(&pane)),
            (Some(place), above),
            "{motion:?}"
        );
    }
    view.toggle_selection(&pane, Unit::Cell);
    view.move_caret(&pane, Motion::Down);
    view.move_caret(&pane, Motion::Down);
    assert_eq!(view.selected_text(&pane).unwrap(), "word\nline 0\nline 1");
    view.toggle_selection(&pane, Unit::Cell);
    assert_eq!(view.selected_text(&pane), None);
}

#[test]
fn search_has_smart_case_crosses_wraps_and_goes_round() {
    let pane = terminal(8, 2, &format!("first Error\r\n{}error\r\n", numbered(0..9)));
    let mut view = View::default();
    let mut find = |needle, backwards| {
        view.search(&pane, needle, backwards)
            .then(|| view.selected_text(&pane).unwrap())
    };
    assert_eq!(find("error", true).unwrap(), "error");
    assert_eq!(find("error", true).unwrap(), "Error");
    assert_eq!(find("error", true).unwrap(), "error");
    assert_eq!(find("Error", false).unwrap(), "Error");
    assert_eq!((find("ERROR", false), find("", true)), (None, None));
    assert_eq!(shown(&pane, &view), "first Er\nror");
}
