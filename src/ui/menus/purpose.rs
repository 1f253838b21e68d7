//! The forms that there are, and what each asks.

use std::collections::BTreeMap;

use super::{Field, Form};
use crate::agent::Command;
use crate::config::CustomCommand;
use crate::protocol::PaneId;
use crate::ui::intent::Intent;
use crate::ui::layout::Axis;
use crate::ui::text::count;
use crate::ui::{PaneView, Prefs, World};

#[derive(Clone)]
pub enum Purpose {
    Confirm(Intent),
    Rename(PaneId),
    Arguments {
        panes: Vec<PaneId>,
        command: String,
    },
    /// The fields are the placeholders that are not known for every pane.
    Fill {
        panes: Vec<PaneId>,
        command: CustomCommand,
    },
    /// `kept` means that its text lives in `Prefs`.
    Compose {
        panes: Vec<PaneId>,
        kept: bool,
        saved_as: Option<String>,
    },
    Save {
        text: String,
        replaces: Option<String>,
    },
    EditCue {
        pane: PaneId,
        cue: String,
    },
    NewAgent {
        split: Option<Axis>,
    },
}

fn line(text: &str) -> Field {
    let mut field = Field::new(text, false);
    field.select_all();
    field
}

fn addressee(panes: &[PaneId], world: &World) -> String {
    match panes {
        [pane] => world
            .pane(*pane)
            .map_or(String::new(), |pane| pane.info.name.clone()),
        _ => count(panes.len(), "pane"),
    }
}

impl Form {
    /// The fields of the New agent form.
    pub const PROGRAM: usize = 0;
    pub const FOLDER: usize = 1;
    pub const FLAGS: usize = 2;
    pub const BRANCH: usize = 3;

    pub fn confirm(title: String, body: String, verb: &'static str, then: Intent) -> Self {
        Self {
            body,
            ..Self::new(Purpose::Confirm(then), title, verb)
        }
    }

    pub fn report(title: &str, body: String) -> Self {
        Self {
            buttons: vec![("close", "Close")],
            ..Self::confirm(title.to_owned(), body, "", Intent::Nothing)
        }
    }

    pub fn rename(pane: &PaneView) -> Self {
        Self::new(
            Purpose::Rename(pane.id),
            format!("Rename {}", pane.info.name),
            "Rename",
        )
        .asking("", line(&pane.info.name), "Name")
    }

    /// Asks for a command's arguments, shows its warning, or both.
    pub fn command(panes: Vec<PaneId>, command: &Command, world: &World) -> Self {
        let title = format!("Run {} in {}", command.text, addressee(&panes, world));
        let warning = command
            .warning
            .as_ref()
            .map(|warning| format!("▲ {warning}"));
        let body = warning.unwrap_or_else(|| command.description.clone());
        let form = Self {
            body,
            ..Self::new(
                Purpose::Arguments {
                    panes,
                    command: command.text.clone(),
                },
                title,
                "Run",
            )
        };
        match &command.arguments {
            Some(hint) => form.asking("Arguments (optional)", line(""), hint),
            None => form,
        }
    }

    /// Asks for a command's values, and shows what will be sent.
    pub fn fill(
        panes: Vec<PaneId>,
        command: &CustomCommand,
        from_project: bool,
        world: &World,
    ) -> Self {
        let known: Vec<_> = panes
            .iter()
            .filter_map(|pane| world.pane(*pane))
            .map(PaneView::known_values)
            .collect();
        let origin = if from_project { "The project's " } else { "" };
        let title = format!(
            "{origin}“{}” for {}",
            command.name,
            addressee(&panes, world)
        );
        let form = Self::new(
            Purpose::Fill {
                panes,
                command: command.clone(),
            },
            title,
            "Queue",
        );
        let asked = command
            .placeholders()
            .into_iter()
            .filter(|name| !known.iter().all(|values| values.contains_key(*name)));
        asked.fold(form, |form, name| form.asking(name, line(""), ""))
    }

    pub fn asks_anything(&self) -> bool {
        !self.questions.is_empty()
    }

    /// The answers by their labels, under the pane's own values.
    pub fn values(&self, pane: Option<&PaneView>) -> BTreeMap<String, String> {
        let answers = self
            .questions
            .iter()
            .map(|question| (question.label.clone(), question.field.text()));
        let mut values: BTreeMap<_, _> = answers
            .filter(|(_, answer)| !answer.trim().is_empty())
            .collect();
        values.extend(pane.map(PaneView::known_values).unwrap_or_default());
        values
    }

    pub fn first_unanswered(&self) -> Option<usize> {
        self.questions
            .iter()
            .position(|question| question.field.text().trim().is_empty())
    }

    pub fn compose(
        panes: Vec<PaneId>,
        text: &str,
        kept: bool,
        saved_as: Option<String>,
        world: &World,
    ) -> Self {
        let title = format!(
            "{} for {}",
            saved_as.as_deref().unwrap_or("Follow-up"),
            addressee(&panes, world)
        );
        let buttons = vec![
            ("accept", "Queue"),
            ("save", "Save…"),
            ("close", if kept { "Close" } else { "Cancel" }),
        ];
        let form = Self {
            buttons,
            ..Self::new(
                Purpose::Compose {
                    panes,
                    kept,
                    saved_as,
                },
                title,
                "",
            )
        };
        form.asking(
            "",
            Field::new(text, true),
            "It is sent once the agent waits and its box is empty.",
        )
    }

    pub fn save(text: String, replaces: Option<String>) -> Self {
        let first_words = text
            .split_whitespace()
            .take(4)
            .collect::<Vec<_>>()
            .join(" ");
        let name = line(
            replaces
                .as_deref()
                .unwrap_or(&crate::ui::text::fit(&first_words, 40)),
        );
        Self::new(
            Purpose::Save { text, replaces },
            "Save the prompt".to_owned(),
            "Save",
        )
        .asking("Name", name, "")
    }

    pub fn edit_cue(pane: PaneId, cue: String, text: &str) -> Self {
        Self::new(
            Purpose::EditCue { pane, cue },
            "Edit the cue".to_owned(),
            "Keep changes",
        )
        .asking("", Field::new(text, true), "")
    }

    pub fn new_agent(
        split: Option<Axis>,
        beside: Option<&PaneView>,
        world: &World,
        prefs: &Prefs,
    ) -> Self {
        let titles = || world.machine.programs.iter().map(|program| &program.title);
        let last = titles().find(|title| Some(*title) == prefs.program.as_ref());
        let folder = beside.map_or(&world.machine.cwd, |pane| &pane.info.cwd);
        Self::new(Purpose::NewAgent { split }, "New agent".to_owned(), "Start")
            .asking(
                "Program",
                line(last.or(titles().next()).map_or("", |title| title)),
                "An agent, or any command",
            )
            .asking("Folder", Field::new(&world.short_path(folder), false), "")
            .asking("Flags", line(""), "None")
            .asking(
                "Worktree",
                line(""),
                "None, or a branch for a new git worktree",
            )
    }

    /// Brings suggestions and previews up to date.
    pub fn refresh(&mut self, world: &World, prefs: &Prefs) {
        match &self.purpose {
            Purpose::Fill { panes, command } => {
                let pane = panes
                    .first()
                    .filter(|_| panes.len() == 1)
                    .and_then(|pane| world.pane(*pane));
                let steps = command.preview(&self.values(pane));
                let warnings = world
                    .warnings(panes, &steps)
                    .into_iter()
                    .map(|warning| format!("▲ {warning}"));
                let numbered = |(index, step): (usize, &String)| {
                    if steps.len() > 1 {
                        format!("{}. {step}", index + 1)
                    } else {
                        step.clone()
                    }
                };
                self.body = warnings
                    .chain(steps.iter().enumerate().map(numbered))
                    .collect::<Vec<_>>()
                    .join("\n");
            }
            Purpose::NewAgent { .. } => {
                let mut folders = Vec::new();
                let open = world.panes.iter().map(PaneView::home);
                for folder in prefs
                    .folders
                    .iter()
                    .chain([&world.machine.cwd])
                    .map(AsRef::as_ref)
                    .chain(open)
                {
                    let folder = world.short_path(folder);
                    if !folders.contains(&folder) && folders.len() < 8 {
                        folders.push(folder);
                    }
                }
                let programs = world
                    .machine
                    .programs
                    .iter()
                    .map(|program| program.title.clone())
                    .collect();
                let flags = prefs
                    .flags
                    .get(self.answer(Self::PROGRAM).trim())
                    .cloned()
                    .unwrap_or_default();
                for (question, suggestions) in
                    self.questions.iter_mut().zip([programs, folders, flags])
                {
                    question.suggestions = suggestions;
                }
            }
            _ => {}
        }
    }
}
