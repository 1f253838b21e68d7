//! Writes the settings in force as a `config.toml` that means the same.

use toml::{Table, Value};

use super::{Chord, Config, CustomCommand, Keymap};

impl Config {
    pub fn to_toml(&self) -> String {
        let sidebar = format!("{:?}", self.sidebar).to_lowercase();
        let history_lines = i64::try_from(self.history_lines).unwrap_or(i64::MAX);
        let commands: Vec<_> = self.commands.iter().map(command).collect();
        let prompts: Vec<_> = self.prompts.iter().map(prompt).collect();
        table([
            ("leader", key(&self.leader)),
            ("theme", self.theme.as_str().into()),
            ("compact_from", self.compact_from.into()),
            ("history_lines", history_lines.into()),
            ("wheel_lines", self.wheel_lines.into()),
            ("notifications", self.notifications.into()),
            ("notify_command", self.notify_command.clone().into()),
            ("notify_with_text", self.notify_with_text.into()),
            (
                "after_limit",
                format!("{:?}", self.after_limit).to_lowercase().into(),
            ),
            ("sidebar", sidebar.into()),
            ("sidebar_width", i64::from(self.sidebar_width).into()),
            ("hint_line", self.hint_line.into()),
            ("shipped_prompts", self.shipped_prompts.into()),
            (
                "worktree",
                table([(
                    "setup",
                    self.worktree_setup.clone().unwrap_or_default().into(),
                )])
                .into(),
            ),
            ("keys", keys(&self.keys)),
            ("menu_keys", keys(&self.menu_keys)),
            ("history_keys", keys(&self.history_keys)),
            ("view_keys", keys(&self.view_keys)),
            ("commands", commands.into()),
            ("prompts", prompts.into()),
        ])
        .to_string()
    }
}

fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Table {
    entries
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn key(chord: &Chord) -> Value {
    String::from(*chord).into()
}

fn keys(map: &Keymap) -> Value {
    let chords = |name| Value::Array(map.keys(name).iter().map(key).collect());
    table(map.names().map(|name| (name, chords(name)))).into()
}

fn command(command: &CustomCommand) -> Table {
    let always = [
        ("name", command.name.as_str().into()),
        ("description", command.description.as_str().into()),
        (
            "steps",
            Value::Array(command.steps.iter().map(super::step::to_toml).collect()),
        ),
        ("agents", command.agents.clone().into()),
        ("bar", command.bar.into()),
    ];
    let key = command.key.map(|chord| ("key", key(&chord)));
    table(always.into_iter().chain(key))
}

fn prompt(prompt: &CustomCommand) -> Table {
    table([
        ("name", prompt.name.as_str().into()),
        ("description", prompt.description.as_str().into()),
        ("text", prompt.text().into()),
    ])
}
