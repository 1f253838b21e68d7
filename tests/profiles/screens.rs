//! Recorded screens, and the manual's examples of a person's own profiles.

use std::path::Path;

use cuebar::agent::{Payload, button_offer_and_cue, read_labels};
use cuebar::config::Paths;
use cuebar::protocol::{Button, Offer};
use cuebar::server::inspect::{ScreenVerdict, check_profile};
use cuebar::system::settings;

use crate::{AGENTS, off_loop, shipped, write};

const MANUAL: &str = include_str!("../../docs/agents.md");
const PROFILES: &str = include_str!("../../docs/profiles.md");

fn check(config: &Path, name: &str, recordings: &Path) -> Vec<ScreenVerdict> {
    let paths = Paths {
        lock: Default::default(),
        config: config.into(),
        state: config.into(),
        run: config.into(),
    };
    check_profile(&paths, name, recordings).unwrap()
}

/// Saves the manual's example that opens with this file's name.
fn follow_manual(config: &Path, file: &str) {
    let (_, rest) = PROFILES
        .split_once(&format!("```toml\n# {file}\n"))
        .unwrap();
    write(config.join(file), rest.split_once("```").unwrap().0);
}

#[test]
fn every_recorded_screen_opens_or_shuts_the_gate_as_labelled() {
    let config = tempfile::tempdir().unwrap();
    for name in AGENTS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/recordings")
            .join(name);
        let (labels, verdicts) = (
            read_labels(&folder, &off_loop()).unwrap(),
            check(config.path(), name, &folder),
        );
        assert!(labels.len() >= 15 && labels.len() == verdicts.len());
        for (label, verdict) in labels.iter().zip(verdicts) {
            assert_ne!(
                label.may_write_cue,
                Some(!verdict.opens),
                "{name}: {verdict:?}"
            );
            assert_eq!(verdict.fault, None, "{name}: {verdict:?}");
        }
    }
}

#[test]
fn no_recorded_setting_hides_an_empty_box_or_a_draft() {
    let config = tempfile::tempdir().unwrap();
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    for name in AGENTS {
        let looks = [
            "no-color",
            "screen-reader",
            "padding",
            "transparent",
            "narrow",
        ];
        let folders = looks.map(|look| recordings.join(name).join(look));
        for folder in folders.iter().filter(|folder| folder.exists()) {
            for verdict in check(config.path(), name, folder) {
                assert_eq!(verdict.fault, None, "{}: {verdict:?}", folder.display());
            }
        }
    }
}

#[test]
fn every_recorded_turn_has_the_status_and_the_outcome_of_its_label() {
    let config = tempfile::tempdir().unwrap();
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    for name in AGENTS {
        let folder = recordings.join(name).join("turns");
        let labels = read_labels(&folder, &off_loop()).unwrap();
        for outcome in ["completed", "interrupted", "refused", "error", "limit"] {
            let labelled = Some(Some(outcome.parse().unwrap()));
            let is_played = labels.iter().any(|label| label.outcome == labelled);
            assert!(is_played, "{name} has no turn that ends {outcome}");
        }
        for verdict in check(config.path(), name, &folder) {
            assert!(verdict.status_judged, "{name}: {verdict:?}");
            assert_eq!(verdict.fault, None, "{name}: {verdict:?}");
        }
    }
}

#[test]
fn the_manuals_new_agent_takes_cues_only_at_its_empty_box() {
    let home = tempfile::tempdir().unwrap();
    follow_manual(home.path(), "agents/pilot.toml");
    let boxed = |text: &str| format!("──────────\r\n\r\n──────────\x1b[2H> {text}");
    let screens = [
        (
            "ready (m1)",
            boxed("\x1b[2mAsk me\x1b[2;3H"),
            "idle\tempty\tyes",
        ),
        ("ready (m1)", boxed("Ask me\x1b[2;3H"), "idle\tdraft\tnever"),
        ("busy", boxed(""), "working\tempty\tnever"),
        (
            "ready (m1)",
            "Allow this? ".into(),
            "idle\tunavailable\tnever",
        ),
    ];
    let mut rows = String::from("header\n");
    for (number, (title, screen, label)) in screens.iter().enumerate() {
        let bytes = format!("\x1b[?2004h\x1b]0;pilot: {title}\x07{screen}");
        write(home.path().join(format!("{number}.raw")), &bytes);
        rows += &format!("{number}\t{number}.raw\t{}\t40\t10\t{label}\n", bytes.len());
    }
    write(home.path().join("labels.tsv"), &rows);
    let verdicts = check(home.path(), "pilot", home.path());
    let read: Vec<_> = verdicts
        .iter()
        .map(|verdict| (verdict.opens, verdict.fault.is_some()))
        .collect();
    assert_eq!(
        read,
        [
            (true, false),
            (false, false),
            (false, false),
            (false, false)
        ]
    );

    let pilot = settings::profiles(&off_loop(), home.path())
        .for_command(&["/bin/pilot".into()])
        .unwrap();
    assert_eq!(
        button_offer_and_cue(&pilot, Button::Compact, None).0,
        Offer::Unavailable("Pilot cannot compact".into())
    );
}

#[test]
fn the_manuals_override_changes_one_key_and_keeps_the_rest() {
    let home = tempfile::tempdir().unwrap();
    follow_manual(home.path(), "agents/gemini.toml");
    let gemini = settings::profiles(&off_loop(), home.path())
        .find_by_name("gemini")
        .unwrap();
    for (button, text) in [
        (Button::Review, "/code-review"),
        (Button::Compact, "/compress"),
    ] {
        assert_eq!(
            button_offer_and_cue(&gemini, button, None).1,
            Some(Payload::Text(text.into()))
        );
    }
    assert!(gemini.describes_input_box());
}

#[test]
fn a_profile_that_extends_another_gets_its_keys_and_not_its_programs() {
    let home = tempfile::tempdir().unwrap();
    write(home.path().join("agents/twin.toml"), "extends = 'kilo'");
    write(home.path().join("agents/stray.toml"), "extends = 'nobody'");
    let profiles = settings::profiles(&off_loop(), home.path());
    let twin = profiles.find_by_name("twin").unwrap();
    assert!(twin.describes_input_box() && twin.programs.is_empty());
    let [problem] = &profiles.load_errors[..] else {
        panic!("{:?}", profiles.load_errors)
    };
    assert!(problem.contains("stray.toml") && problem.contains("nobody"));
}

#[test]
fn a_broken_override_is_named_and_the_shipped_profile_stays() {
    for (text, cause) in [
        ("[box]\nprompt = '('", "not a valid pattern"),
        ("[box]\npromt = '>'", "promt"),
    ] {
        let home = tempfile::tempdir().unwrap();
        write(home.path().join("agents/aider.toml"), text);
        let profiles = settings::profiles(&off_loop(), home.path());
        let [problem] = &profiles.load_errors[..] else {
            panic!("{:?}", profiles.load_errors)
        };
        assert!(
            problem.contains("aider.toml") && problem.contains(cause),
            "{problem}"
        );
        assert!(
            profiles
                .find_by_name("aider")
                .unwrap()
                .describes_input_box()
        );
    }
}

#[test]
fn the_manual_names_each_tested_version_and_every_agent_can_be_asked() {
    for profile in AGENTS.map(shipped) {
        assert!(
            MANUAL.contains(&format!("{} {}", profile.title, profile.tested_version)),
            "{}",
            profile.name
        );
        assert!(profile.can_extract_replies(), "{}", profile.name);
    }
}
