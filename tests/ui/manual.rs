//! The manual's tables are those of the program.

use cuebar::config::{Config, Keymap};
use cuebar::ui::Action;

const USING: &str = include_str!("../../docs/using.md");
const CONFIG: &str = include_str!("../../docs/config.md");

/// The rows of the first table under a heading, as cells.
fn table<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let lines = page
        .lines()
        .skip_while(|line| !(line.starts_with('#') && line.ends_with(heading)));
    let rows = lines
        .skip_while(|line| !line.starts_with('|'))
        .take_while(|line| line.starts_with('|'))
        .skip(2);
    rows.map(|row| row.trim_matches('|').split(" | ").map(str::trim).collect())
        .collect()
}

fn keys(map: &Keymap, name: &str) -> String {
    map.keys(name)
        .iter()
        .map(|key| format!("`{key}`"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_table_of_actions_is_that_of_the_config_and_the_manual() {
    let config = Config::default();
    let row = |action: &Action| {
        [
            format!("`{}`", action.name()),
            keys(&config.keys, action.name()),
            action.title().to_owned(),
        ]
    };
    assert_eq!(
        table(USING, "After the leader"),
        Action::ALL.iter().map(row).collect::<Vec<_>>()
    );
    assert_eq!(config.keys.names().count(), Action::ALL.len());
    assert!(
        Action::ALL
            .iter()
            .all(|action| config.keys.names().any(|name| name == action.name()))
    );
}

#[test]
fn the_manual_lists_the_keys_of_menus_and_of_selecting() {
    let config = Config::default();
    for (heading, map) in [
        ("In menus", &config.menu_keys),
        ("While selecting text", &config.history_keys),
    ] {
        let mut listed: Vec<_> = table(USING, heading)
            .iter()
            .map(|row| (row[0].trim_matches('`'), row[1].to_owned()))
            .collect();
        listed.sort();
        assert_eq!(
            listed,
            map.names()
                .map(|name| (name, keys(map, name)))
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let defaults = include_str!("../../config/config.toml")
        .lines()
        .take_while(|line| !line.starts_with('['));
    let settings: Vec<_> = defaults
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let listed = table(CONFIG, "Settings")
        .into_iter()
        .map(|row| format!("{} = {}", row[0], row[1]).replace('`', ""));
    assert_eq!(listed.collect::<Vec<_>>(), settings);
}

#[test]
fn the_manual_lists_every_theme() {
    let themes = Config::default()
        .themes
        .into_iter()
        .map(|theme| [format!("`{}`", theme.name), theme.description]);
    assert_eq!(table(CONFIG, "Themes"), themes.collect::<Vec<_>>());
}

#[test]
fn the_manuals_example_of_a_command_works() {
    let example = CONFIG
        .split("```toml")
        .find(|block| block.contains("[[commands]]"))
        .unwrap();
    let config = crate::samples::config(example.split("```").next().unwrap());
    assert_eq!(config.commands[0].placeholders(), ["branch", "issue"]);
}
