//! Each folder of `src` uses only what it may, as `docs/architecture.md` says.

use std::path::PathBuf;

use regex_lite::Regex;

/// What each folder may use besides `protocol` and `persist`, which all but these two may.
const MAY_USE: [(&str, &[&str]); 16] = [
    ("cli", &["client", "server", "demo", "config"]),
    ("client", &["config"]),
    (
        "server",
        &[
            "ui", "remote", "core", "git", "system", "gate", "agent", "term", "config",
        ],
    ),
    ("ui", &["agent", "term", "config", "key"]),
    ("remote", &["core", "system", "term"]),
    (
        "core",
        &["git", "system", "gate", "agent", "term", "config"],
    ),
    ("git", &["system", "config"]),
    ("system", &["agent", "term", "config"]),
    ("gate", &["agent"]),
    ("agent", &["term", "config"]),
    ("term", &["key"]),
    ("config", &["key"]),
    ("demo", &["key"]),
    ("key", &[]),
    ("persist", &[]),
    ("protocol", &[]),
];

fn files(pattern: &str) -> Vec<PathBuf> {
    let found: Vec<_> = glob::glob(pattern).unwrap().flatten().collect();
    assert!(!found.is_empty(), "{pattern}");
    found
}

/// Each file of a folder, without its comments and its tests.
fn code(folder: &str) -> Vec<(PathBuf, String)> {
    let (comments, tests) = (
        Regex::new(r"(?m)^\s*//.*").unwrap(),
        Regex::new(r"(?s)#\[cfg\(test\)\]\s*mod \w+ \{.*").unwrap(),
    );
    let is_test = |file: &PathBuf| file.with_extension("").iter().any(|part| part == "tests");
    let read = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        (
            file,
            tests
                .replace(&comments.replace_all(&text, ""), "")
                .into_owned(),
        )
    };
    files(&format!("src/{folder}/**/*.rs"))
        .into_iter()
        .filter(|file| !is_test(file))
        .map(read)
        .collect()
}

#[track_caller]
fn never_in(folder: &str, pattern: &str, allowed: impl Fn(&str) -> bool) {
    let pattern = Regex::new(pattern).unwrap();
    for (file, text) in code(folder) {
        let found = pattern
            .find_iter(&text)
            .map(|found| found.as_str())
            .find(|found| !allowed(found));
        assert_eq!(found, None, "{}", file.display());
    }
}

#[test]
fn every_folder_has_a_rule() {
    for entry in files("src/*") {
        let name = entry.file_stem().unwrap();
        assert!(
            name == "lib" || name == "main" || MAY_USE.iter().any(|(folder, _)| name == *folder),
            "{entry:?}"
        );
    }
}

#[test]
fn each_folder_uses_only_what_it_may() {
    for (folder, allowed) in MAY_USE {
        let others = MAY_USE.map(|(other, _)| other).into_iter().filter(|other| {
            let is_shared = *other == "protocol" || *other == "persist" && folder != "protocol";
            *other != folder && !is_shared && !allowed.contains(other)
        });
        let others = others.collect::<Vec<_>>().join("|");
        never_in(
            folder,
            &format!(r"crate::(\{{([^;]*,)?\s*)?({others})\b|crate::\*"),
            |_| false,
        );
        for (file, text) in code(folder) {
            let depth = file.iter().count() - 1 - usize::from(file.ends_with("mod.rs"));
            assert!(
                !text.contains(&"super::".repeat(depth)),
                "{file:?} climbs out of its folder"
            );
        }
    }
}

#[test]
fn the_gate_the_views_the_emulator_and_the_agents_have_no_io_and_no_clock() {
    let outside = r"\b(fs|net|io|env|thread)::|std::process|Instant::now|SystemTime|\.elapsed\(|\b(tokio|rustix|libc)::";
    for folder in ["gate", "ui", "term", "agent"] {
        never_in(folder, outside, |_| false);
    }
}

/// What waits is in `system` or `git`, and takes an `OffLoop` that only a job is given.
#[test]
fn the_core_and_the_link_have_no_clock_and_do_no_io_of_their_own() {
    let outside = r"\b(fs|net|io|env|thread)::|std::process|(Instant|SystemTime)::now|\.elapsed\(|\btokio::|OffLoop::|system::now";
    never_in("core", outside, |_| false);
    never_in("remote", outside, |_| false);
}

#[test]
fn only_declared_formats_and_files_that_people_or_other_programs_write_are_deserialized() {
    // The emulator is one blob in the handover. The others read TOML, recordings, or the JSON of `gh`.
    let readers = [
        "protocol",
        "persist",
        "term",
        "config",
        "agent/profile/",
        "agent/replay.rs",
        "agent/wrapped.rs",
        "git/pull_request/",
        "remote/decode.rs",
    ];
    let derive = Regex::new(r"derive\([^)]*Deserialize").unwrap();
    for (folder, _) in MAY_USE {
        for (file, text) in code(folder) {
            let is_reader = readers
                .iter()
                .any(|reader| file.starts_with(format!("src/{reader}")));
            assert!(is_reader || !derive.is_match(&text), "{file:?}");
        }
    }
}

#[test]
fn no_code_outside_agent_names_an_agent() {
    let profiles = files("config/agents/*.toml");
    let names = profiles
        .iter()
        .filter_map(|file| file.file_stem()?.to_str())
        .filter(|name| *name != "demo");
    let names = names.collect::<Vec<_>>().join("|");
    for (folder, _) in MAY_USE.into_iter().filter(|(folder, _)| *folder != "agent") {
        // The examples in `--help` are for people.
        let is_example = |line: &str| folder == "cli" && line.starts_with("  cuebar run ");
        never_in(
            folder,
            &format!(r"(?im)^.*(\b|_)({names})(\b|_).*$"),
            is_example,
        );
    }
}
