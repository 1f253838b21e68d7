//! Notes the agent's mode, model, wake-ups and rewinds for a restart, and checks that a restart has kept them.

use std::sync::Arc;

use super::Pane;
use crate::agent::{Choice, InputBox};
use crate::protocol::{Status, Uptime};

impl Pane {
    pub(super) fn update_choices(&mut self, now: Uptime) {
        if !self.run.launch_notes.is_empty() {
            let notes = std::mem::take(&mut self.run.launch_notes);
            self.show_notice(&notes.join("; "), now);
        }
        let (facts, agent) = (self.run.tracker.facts(), self.run.tracker.observation());
        self.spec.has_wake_up = facts.has_wake_up.unwrap_or(self.spec.has_wake_up);
        self.spec.has_unrecorded_rewind = facts.rewound_prompt.is_some();
        // An agent may draw its defaults while it starts.
        if agent.status == Status::Starting || self.run.is_setup {
            return;
        }
        let Some(profile) = agent.profile.as_ref().map(Arc::clone) else {
            return;
        };
        let mut differences = Vec::new();
        for (name, rule) in &profile.launch.choices {
            let Some(value) = rule.value(name, facts) else {
                continue;
            };
            // Only the screen shows a value before the user can have changed it.
            if agent.input == InputBox::Empty
                && let Some(before) = self.run.expected_choices.remove(name)
                && rule.governs_permissions()
                && rule.pointers.is_empty()
                && before.now != value
            {
                differences.push(format!("its {name} is {value:?}, and was {:?}", before.now));
            }
            match self.spec.choices.get_mut(name) {
                Some(choice) => value.clone_into(&mut choice.now),
                None => {
                    let (first, now) = (value.to_owned(), value.to_owned());
                    self.spec
                        .choices
                        .insert(name.clone(), Choice { first, now });
                }
            }
        }
        if !differences.is_empty() {
            self.gate.pause();
            let notice = format!("cues are paused: {}", differences.join("; "));
            self.show_notice(&notice, now);
        }
    }
}
