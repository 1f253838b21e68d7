//! Accounts for the person's text from their keys alone. What went into the box, and was neither
//! submitted nor deleted, is still a draft when the box looks empty.

use serde::{Deserialize, Serialize};

use crate::agent::{Edit, InputBox, Line, Observation, StopKey, Typed, Unseen};

/// What the last key leaves open.
#[derive(Default, Serialize, Deserialize)]
enum LastKey {
    #[default]
    Understood,
    /// It may have moved the caret, or put the draft aside. If a turn has begun since, it sent it.
    Unknown { turns_begun: u64 },
    /// An earlier prompt may have taken the place of this hint.
    Recall { hint: String },
    /// A second one clears the box.
    Escape,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    line: Line,
    last: LastKey,
}

impl Ledger {
    /// Takes a key that reaches the agent.
    pub fn key(&mut self, typed: &Typed, agent: &Observation) {
        let last = std::mem::take(&mut self.last);
        if !agent.input.is_focused() || agent.status.asks() {
            return;
        }
        match typed {
            Typed::Text(text) => self.line.insert(text),
            Typed::Backspace => self.line.backspace(),
            Typed::Edit(edit, _) => self.line.edit(*edit),
            // Agents do not submit blanks, and some keep them.
            Typed::Enter if self.is_blank() => {}
            Typed::Abort(StopKey::Esc) if !matches!(last, LastKey::Escape) => {
                self.last = LastKey::Escape
            }
            Typed::Enter | Typed::Abort(_) => self.line = Line::default(),
            Typed::Rewrite | Typed::Fetch if self.is_blank() => {}
            Typed::Rewrite | Typed::Fetch => self.line = Line::default(),
            Typed::Recall if !self.line.is_empty() => self.line.edit(Edit::Home),
            Typed::Recall if matches!(last, LastKey::Recall { .. }) => self.last = last,
            Typed::Recall => {
                let hint = agent.hint.clone();
                self.last = LastKey::Recall { hint };
            }
            Typed::Other => {
                let turns_begun = agent.turns.begun;
                self.last = LastKey::Unknown { turns_begun };
            }
            Typed::Passive => self.last = last,
        }
    }

    /// Takes the screen's word wherever it can tell. Every key must have been drawn by now.
    pub fn reconcile(&mut self, agent: &Observation) {
        match &agent.input {
            InputBox::Empty if self.unseen(agent).is_none() => *self = Self::default(),
            InputBox::Draft(draft) => {
                let shown = Line {
                    before_caret: draft.before_caret.clone(),
                    after_caret: draft.after_caret.clone(),
                };
                // The screen does not show the spaces after the caret, which the keys do.
                if shown.before_caret.is_empty() && !shown.ink().eq(self.line.ink()) {
                    // Words that nobody typed, behind the caret, may be an overlay's.
                    self.line = Line::default();
                } else if self.line.is_empty() || !shown.ink().eq(self.line.ink()) {
                    self.line = shown;
                }
                self.last = LastKey::Understood;
            }
            _ => {}
        }
    }

    /// The draft that an agent has although its box looks empty.
    pub fn unseen(&self, agent: &Observation) -> Option<Unseen> {
        if agent.input != InputBox::Empty {
            return None;
        }
        if self.line.is_empty() {
            let recalled = matches!(&self.last, LastKey::Recall { hint } if *hint != agent.hint);
            return (recalled && starts_like_placeholder(&agent.hint, agent))
                .then_some(Unseen::LooksEmpty);
        }
        let can_hide = self.is_blank() || starts_like_placeholder(&self.line.text(), agent);
        match self.last {
            LastKey::Unknown { .. } if can_hide => Some(Unseen::LooksEmpty),
            LastKey::Unknown { turns_begun } if turns_begun == agent.turns.begun => {
                Some(Unseen::Vanished)
            }
            _ if can_hide && self.line.before_caret.is_empty() => Some(Unseen::LooksEmpty),
            _ => None,
        }
    }

    fn is_blank(&self) -> bool {
        self.line.ink().next().is_none()
    }
}

fn starts_like_placeholder(text: &str, agent: &Observation) -> bool {
    let profile = agent.profile.as_ref();
    profile
        .and_then(|profile| profile.input_box.placeholder.as_ref())
        .is_some_and(|words| words.prefix_of(text.trim_start()) > Some(0))
}
