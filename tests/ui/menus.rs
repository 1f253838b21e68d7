//! Commands, the palette, prompts, the queue and themes.

use std::sync::Arc;

use cuebar::config::CustomCommand;
use cuebar::protocol::{Catalog, CueId, DefinedIn, PaneCommand, Source, What};

use crate::desk::{DOWN, Desk, ESC, order, to_pane};
use crate::samples::{API, command, config, cue};

fn desk() -> Desk {
    Desk::new(100, 32, &["api"])
}

#[test]
fn commands_are_scanned_again_and_listed_in_order() {
    let mut desk = desk();
    assert_eq!(
        desk.click("/ Commands").effects,
        [to_pane(API, PaneCommand::Rescan { commands: true })]
    );
    let rows =
        ["Choose the model", "lint ", "$ship", "/migrate", "/usage"].map(|text| desk.place(text).1);
    assert!(rows.is_sorted(), "{rows:?}");
    assert_eq!(desk.click("$ship").lacks("Pinned").queue(0), ["$ship"]);
}

#[test]
fn the_palette_ranks_whole_words_first_and_knows_synonyms() {
    for (query, first) in [
        ("changes", "Changes, and notes"),
        ("quit", "Detach and leave"),
        ("kill", "Stop and close"),
        ("close", "Stop and close"),
        ("disconnect", "Detach and leave"),
        ("grep", "Search the history"),
        ("compose", "Write a follow-up"),
    ] {
        let mut desk = desk();
        let top = desk.lead(" ").keys(query).place("Palette").1;
        assert_eq!(desk.place(first).1, top + 3, "{query}");
    }
}

#[test]
fn a_pin_moves_a_command_to_the_top_and_is_kept() {
    let mut desk = desk();
    desk.click("/ Commands").hover("$ship").click("Pin ");
    desk.reattach(false);
    desk.lead("/");
    assert!(desk.place("$ship").1 < desk.place("The bar").1);
    desk.keys("ship\x14").keys(ESC).lead("/");
    assert!(desk.place("$ship").1 > desk.place("The bar").1);
}

#[test]
fn a_command_that_drops_the_conversation_asks_first() {
    let mut desk = desk();
    assert_eq!(
        desk.lead(" clear\r")
            .shows("drops the conversation")
            .keys(ESC)
            .done(),
        []
    );
    let cue = order(API, What::Text("/clear".into()), Source::Palette);
    assert_eq!(desk.lead(" clear\r\r").done(), [cue]);
    desk.config =
        config("commands = [{ name = 'fresh', steps = ['/clear', 'Read TODO'], key = 'k' }]");
    assert_eq!(desk.lead("k").shows("drops the conversation").done(), []);
}

#[test]
fn arguments_are_typed_in_cuebar_and_never_reach_the_agents_box() {
    let mut desk = desk();
    desk.lead("/add-dir\r../\x1b[200~lib\x07\n\x1b[201~\r");
    assert_eq!(
        desk.done(),
        [order(
            API,
            What::Text("/add-dir ../lib".into()),
            Source::Key
        )]
    );
}

#[test]
fn the_palette_puts_recent_entries_first_and_shows_keys() {
    let mut desk = desk();
    desk.lead(" usage\r").lead(" ").shows("Recent").keys("\r");
    assert_eq!(desk.queue(0), ["/usage", "/usage"]);
    desk.lead(" detach").shows("Ctrl+\\ d");
}

#[test]
fn the_palette_finds_one_command_among_two_thousand() {
    let mut desk = desk();
    let commands = (0..2000)
        .map(|number| command(&format!("/skill-{number}"), "A skill", DefinedIn::Home))
        .collect();
    desk.panes[0].catalog = Arc::new(Catalog {
        commands,
        ..Catalog::default()
    });
    assert_eq!(
        desk.lead(" ").keys("sk1234").keys("\r").queue(0),
        ["/skill-1234"]
    );
}

#[test]
fn a_custom_command_asks_only_for_what_is_not_known() {
    let mut desk = desk();
    desk.config = config(
        "commands = [
            { name = 'ship', steps = ['Test {{what}} on {{branch}}', 'Tell {{who}}'], bar = true },
            { name = 'other', text = 'x', agents = ['codex'], bar = true },
        ]",
    );
    desk.lacks("other")
        .click("ship")
        .keys("{{who}}\r")
        .keys("Ada")
        .shows("2. Tell Ada")
        .keys("\r");
    assert_eq!(desk.queue(0), ["Test {{who}} on main", "Tell Ada"]);
}

#[test]
fn all_of_a_projects_command_can_be_read_before_it_runs() {
    let mut desk = desk();
    desk.lead(" lint")
        .shows("project")
        .keys("\r")
        .shows("Run the linter on main");
    assert_eq!(desk.done(), []);
    assert_eq!(desk.keys("\r").queue(0).len(), 1);

    let mut catalog = Catalog::default();
    catalog.project.prompts.push(CustomCommand::prompt(
        "long",
        &format!("Say hi{}and push", "\n".repeat(40)),
    ));
    desk.panes[0].catalog = Arc::new(catalog);
    desk.lead("plong\r")
        .shows("lines more")
        .lacks("and push")
        .keys(&DOWN.repeat(20))
        .shows("and push");
}

#[test]
fn the_composer_keeps_its_text_until_a_pane_has_it() {
    let mut desk = desk();
    desk.lead("eone\ntwo").keys(ESC).reattach(false);
    desk.refusal = Some("a cue may not begin so");
    desk.lead("e\r")
        .shows("a cue may not begin so")
        .shows("two")
        .keys(ESC)
        .reattach(false);
    desk.refusal = None;
    assert_eq!(desk.lead("e\r").queue(0), ["one\ntwo"]);
    desk.lead("e").shows("It is sent once");
}

#[test]
fn follow_ups_typed_in_one_burst_stay_apart() {
    let mut desk = desk();
    assert_eq!(desk.keys("\x1ceone\r\x1cetwo\r").queue(0), ["one", "two"]);
}

#[test]
fn a_paste_too_long_for_the_composer_is_refused_whole() {
    let mut desk = desk();
    desk.lead("ekept")
        .keys(&format!("\x1b[200~{}\x1b[201~", "x".repeat(70_000)))
        .shows("over 60 kB");
    assert_eq!(desk.keys("\r").queue(0), ["kept"]);
}

#[test]
fn a_prompt_can_be_saved_used_and_deleted() {
    let mut desk = desk();
    desk.lead("eCheck the logs")
        .click("Save…")
        .keys("Logs\r")
        .reattach(false);
    desk.lead("eOther text\x13Logs\r")
        .shows("already saved")
        .keys(ESC)
        .keys(ESC);
    assert_eq!(
        desk.click("Prompts").click("Logs").queue(0),
        ["Check the logs"]
    );
    desk.lead("pLogs\x18\r").keys(ESC).lead("p").lacks("Logs");
}

#[test]
fn the_queue_view_reorders_edits_and_cancels() {
    let mut desk = desk();
    desk.panes[0].info.queue = vec![cue(1, "test"), cue(2, "review"), cue(3, "commit")];
    desk.click("+2")
        .keys(DOWN)
        .keys("\x1b[1;2A")
        .keys("\r it\r");
    let expected = [
        to_pane(API, PaneCommand::MoveCue(CueId(2), 0)),
        to_pane(
            API,
            PaneCommand::EditCue(CueId(2), "review it".into(), None),
        ),
    ];
    assert_eq!(desk.done(), expected);
    let (_, y) = desk.hover("commit").place("❯");
    let x = desk.screen().lines().nth(y.into()).unwrap().chars().count() as u16 - 4;
    assert_eq!(
        desk.mouse(0, (x, y)).done(),
        [to_pane(API, PaneCommand::Cancel(Some(CueId(3))))]
    );
    // The choice stays with its cue when the one before it leaves.
    desk.hover("review").panes[0].info.queue.remove(0);
    assert_eq!(
        desk.shows("Waiting").keys("\x18").done(),
        [to_pane(API, PaneCommand::Cancel(Some(CueId(2))))]
    );
}

#[test]
fn a_theme_is_previewed_and_kept_until_the_config_names_another() {
    let mut desk = desk();
    let ground = |desk: &mut Desk| desk.draw().buffer[(0, 0)].bg;
    let at_first = ground(&mut desk);
    let previewed = ground(desk.lead("t").keys(DOWN));
    assert_ne!(previewed, at_first);
    assert_eq!(ground(desk.keys(ESC)), at_first);
    desk.lead("t").keys(DOWN).keys("\r").reattach(false);
    assert_eq!(ground(&mut desk), previewed);
    desk.config = config("theme = 'paper'");
    assert!(![at_first, previewed].contains(&ground(&mut desk)));
}

#[test]
fn undo_stops_at_the_text_that_the_composer_opened_with() {
    let mut desk = desk();
    desk.lead("elong note").keys(ESC);
    assert_eq!(desk.lead("e\x1a\r").queue(0), ["long note"]);
}
