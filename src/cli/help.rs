//! Groups the subcommands in `cuebar --help`, which clap would print as one long list.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::arguments::Arguments;

/// The headings of the help, each with the names of its subcommands in order.
const GROUPS: &[(&str, &str)] = &[
    ("Start here", "task run attach list land demo"),
    ("Talk to an agent", "send ask do wait reply"),
    ("Look at a pane", "read turns search log explain events"),
    (
        "Queues and panes",
        "resume retry pause cancel restart fork stop",
    ),
    ("Worktrees and machines", "worktree allow host"),
    ("The server", "restore reload shutdown"),
    (
        "Setup and diagnosis",
        "doctor config profile capture completions man skill",
    ),
];
/// The heading of any subcommand that `GROUPS` lacks.
const UNGROUPED_HEADING: &str = "Other";

/// clap's own layout, with the groups as `before-help` in place of its list of subcommands.
const TEMPLATE: &str =
    "{about-with-newline}\n{usage-heading} {usage}\n\n{before-help}Options:\n{options}{after-help}";

/// Returns cuebar's command line, with the grouped help.
pub fn command() -> Command {
    let command = Arguments::command();
    let groups = format_groups(&command);
    command.before_help(groups).help_template(TEMPLATE)
}

fn format_groups(command: &Command) -> String {
    let position = |subcommand: &Command| {
        let found = GROUPS.iter().enumerate().find_map(|(group, (_, names))| {
            let place = names
                .split(' ')
                .position(|name| name == subcommand.get_name())?;
            Some((group, place))
        });
        found.unwrap_or((GROUPS.len(), 0))
    };
    let visible = command.get_subcommands().filter(|it| !it.is_hide_set());
    let mut subcommands: Vec<_> = visible.map(|it| (position(it), it)).collect();
    subcommands.sort_by_key(|(position, _)| *position);
    let names = subcommands.iter().map(|(_, it)| it.get_name().len());
    let columns = names.max().unwrap_or(0);
    let mut text = String::new();
    for group in subcommands.chunk_by(|one, other| one.0.0 == other.0.0) {
        let heading = GROUPS
            .get(group[0].0.0)
            .map_or(UNGROUPED_HEADING, |it| it.0);
        let _ = writeln!(text, "\n{heading}:");
        for (_, subcommand) in group {
            let about = subcommand
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default();
            let _ = writeln!(text, "  {:columns$}  {about}", subcommand.get_name());
        }
    }
    text.trim().to_owned()
}
