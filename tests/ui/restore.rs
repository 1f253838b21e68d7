//! Choosing which earlier panes come back.

use cuebar::protocol::{Command, PaneId, PaneRef, Restorable};

use crate::desk::{Desk, sent};
use crate::samples::{API, WEB, restorable};

const OLDER: PaneId = PaneId(9);

fn desk() -> Desk {
    let mut desk = Desk::new(80, 24, &[]);
    desk.restorable = restorable();
    desk.restorable.push(Restorable {
        id: OLDER,
        superseded: true,
        ..restorable().remove(1)
    });
    desk
}

#[test]
fn one_click_restores_the_latest_of_each_name() {
    assert_eq!(
        desk().click("Restore 2 panes").done(),
        [sent(Command::Restore(Vec::new()))]
    );
}

#[test]
fn only_ticked_panes_are_restored_and_superseded_ones_start_unticked() {
    let mut desk = desk();
    desk.click("Restore only some")
        .click("☐ web")
        .click("☑ api")
        .click("Restore 2 ticked panes");
    assert_eq!(
        desk.done(),
        [sent(Command::Restore([WEB, OLDER].map(PaneRef::Id).into()))]
    );
}

#[test]
fn a_single_pane_is_forgotten_after_asking() {
    let mut desk = desk();
    desk.click("Restore only some")
        .keys("\x18")
        .shows("Forget api?");
    assert_eq!(
        desk.keys("\r").shows("Earlier panes").done(),
        [sent(Command::Forget(vec![PaneRef::Id(API)]))]
    );
}
