//! Scrolling, selecting and the mouse inside a pane.

use cuebar::term::{Input, MouseKind};
use cuebar::ui::{ClipboardContent, UiEffect};

use crate::desk::{Desk, ESC, UP};
use crate::samples::API;

fn desk() -> Desk {
    let mut desk = Desk::new(120, 24, &["api", "web"]);
    (1..=100).for_each(|number| desk.print(API, &format!("line {number} of many\r\n")));
    desk
}

fn copied(text: &str) -> [UiEffect; 1] {
    [UiEffect::Copy(
        Default::default(),
        ClipboardContent::Text(text.into()),
    )]
}

#[test]
fn the_view_holds_still_under_output_and_typing_returns_to_the_bottom() {
    let mut desk = desk();
    desk.mouse(64, (60, 10))
        .shows("↑ 3 lines")
        .print(API, "more\r\n");
    desk.shows("↑ 4 lines").keys("\x1b[5~").shows("↑ 23 lines");
    assert_eq!(desk.keys("a").lacks("↑").typed(API), "a");
    assert_eq!(
        desk.lead("\x1b[5~")
            .click("Bottom")
            .lacks("↑")
            .keys("\x1b[5~")
            .done()
            .len(),
        1
    );
}

#[test]
fn a_drag_a_double_click_and_a_triple_click_copy_only_the_panes_text() {
    let mut desk = desk();
    let (x, y) = desk.place("99 of");
    assert_eq!(desk.click("98 of").done(), []);
    assert_eq!(
        desk.mouse(0, (x, y))
            .mouse(32, (0, y + 1))
            .release((0, y + 1))
            .done(),
        copied("99 of many\nl")
    );
    let word = desk.place("many");
    assert_eq!(
        desk.click("many").mouse(0, word).release(word).done(),
        copied("many")
    );
    assert_eq!(
        desk.mouse(0, word).release(word).done(),
        copied("line 100 of many")
    );
}

#[test]
fn the_keyboard_selects_and_searches_without_typing_into_the_pane() {
    let mut desk = desk();
    assert_eq!(
        desk.lead("[").keys(UP).keys("Vy").done(),
        copied("line 100 of many")
    );
    assert_eq!(desk.lead("fline 1\rnnVy").done(), copied("line 18 of many"));
    assert_eq!(
        desk.lead("fnowhere")
            .shows("no match")
            .keys(ESC)
            .keys("z")
            .typed(API),
        "z"
    );
}

#[test]
fn mouse_reports_go_to_a_program_that_asked_unless_shift_is_held() {
    let mut desk = desk();
    desk.print(API, "\x1b[?1002h\x1b[?1006h");
    desk.mouse(0, (30, 5))
        .mouse(32, (3, 0))
        .release((3, 0))
        .mouse(65, (28, 3));
    let report = |effect| match effect {
        UiEffect::Input(API, Input::Mouse(mouse)) => (mouse.kind, mouse.x, mouse.y),
        other => panic!("{other:?}"),
    };
    let reports: Vec<_> = desk.done().into_iter().map(report).collect();
    let expected = [
        (MouseKind::Press(0), 2, 2),
        (MouseKind::Drag(0), 0, 0),
        (MouseKind::Release(0), 0, 0),
        (MouseKind::WheelDown, 0, 0),
    ];
    assert_eq!(reports, expected);
    assert_eq!(
        desk.mouse(4, (28, 3))
            .mouse(36, (31, 3))
            .release((31, 3))
            .done(),
        copied("line")
    );
}

#[test]
fn the_click_that_focuses_a_pane_or_closes_a_menu_does_not_reach_its_program() {
    let mut desk = desk();
    desk.print(API, "\x1b[?1000h");
    desk.lead("v\r")
        .click("line 100")
        .lead("t")
        .click("line 100");
    assert_eq!((desk.ui.focused(), desk.done()), (Some(API), vec![]));
}
