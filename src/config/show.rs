//! Serializes the effective settings, for `cuebar config check --show`.

use toml::{Table, Value};

use super::{Chord, Config, CustomCommand, Keymap};

impl Config {
    /// Returns the settings as the text of a `config.toml` that would produce the same settings.
    pub fn to_toml(&self) -> String {
        let sidebar = format!("{:?}", self.sidebar).to_lowercase();
        let history_lines = i64::try_from(self.history_lines).unwrap_or(i64::MAX);
        let commands: Vec<_> = self.commands.iter().map(command_to_toml).collect();
        let prompts: Vec<_> = self.prompts.iter().map(prompt_to_toml).collect();
        toml_table([
            ("leader", chord_to_toml(&self.leader)),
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
            ("fetch", self.fetch.into()),
            ("keep_awake", self.keep_awake.into()),
            ("max_working", (self.max_working as i64).into()),
            (
                "worktree",
                toml_table(
                    [
                        ("setup", &self.worktree.setup),
                        ("check", &self.worktree.check),
                        ("teardown", &self.worktree.teardown),
                    ]
                    .map(|(name, text)| (name, text.clone().unwrap_or_default().into())),
                )
                .into(),
            ),
            ("keys", keymap_to_toml(&self.keys)),
            ("menu_keys", keymap_to_toml(&self.menu_keys)),
            ("history_keys", keymap_to_toml(&self.history_keys)),
            ("view_keys", keymap_to_toml(&self.view_keys)),
            ("commands", commands.into()),
            ("prompts", prompts.into()),
        ])
        .to_string()
    }
}

fn toml_table<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Table {
    entries
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn chord_to_toml(chord: &Chord) -> Value {
    String::from(*chord).into()
}

fn keymap_to_toml(map: &Keymap) -> Value {
    let chords = |name| Value::Array(map.keys(name).iter().map(chord_to_toml).collect());
    toml_table(map.names().map(|name| (name, chords(name)))).into()
}

fn command_to_toml(command: &CustomCommand) -> Table {
    let entries = [
        ("name", command.name.as_str().into()),
        ("description", command.description.as_str().into()),
        match &command.run {
            Some(tool) => ("run", tool.as_str().into()),
            None => (
                "steps",
                Value::Array(command.steps.iter().map(super::step::to_toml).collect()),
            ),
        },
        ("agents", command.agents.clone().into()),
        ("bar", command.bar.into()),
    ];
    let key = command.key.map(|chord| ("key", chord_to_toml(&chord)));
    toml_table(entries.into_iter().chain(key))
}

fn prompt_to_toml(prompt: &CustomCommand) -> Table {
    toml_table([
        ("name", prompt.name.as_str().into()),
        ("description", prompt.description.as_str().into()),
        ("text", prompt.text().into()),
    ])
}
