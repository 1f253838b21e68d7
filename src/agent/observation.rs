//! What is known about an agent at one moment, in words that name no agent.

use std::sync::Arc;

use super::{Bindings, InputBox, Profile, Turns};
use crate::protocol::{Status, Uptime};
use crate::term::Modes;

#[derive(Clone, Debug)]
pub struct Observation {
    pub profile: Option<Arc<Profile>>,
    pub status: Status,
    pub guessed: bool,
    /// Since when the status has held. The statuses that mean waiting count as one.
    pub since: Uptime,
    pub input: InputBox,
    /// The words after the caret that have a hint's style.
    pub hint: String,
    /// Whether a survey shows that takes its answer from the box.
    pub survey: bool,
    /// The names on the chosen row of the command popup.
    pub chosen: Vec<String>,
    pub plan: Option<bool>,
    /// The agent's name for its mode, and the one that the person was in before plan mode.
    pub mode: Option<String>,
    pub mode_before_plan: Option<String>,
    /// Tasks that run while the agent waits.
    pub background: u32,
    pub bracketed_paste: bool,
    /// Those of the person's settings, and those of a mode that the box is in.
    pub keys: Arc<Bindings>,
    pub mode_keys: Option<Bindings>,
    /// How it wants keys spelled.
    pub modes: Modes,
    /// Whether it has work for the CPU. This is asked only after a command, and of an agent with a least delay.
    pub computing: bool,
    /// Complaints about an unknown command that are on the screen.
    pub rejections: Vec<String>,
    /// Only grows, so that evidence can be told to be newer than an Enter.
    pub prompts_taken: u64,
    pub turns: Turns,
}

impl Observation {
    /// What to write to submit the box, if any key does that.
    pub fn submit_key(&self) -> Option<Vec<u8>> {
        let rules = (self.profile.as_ref()).and_then(|profile| profile.send.keys.as_ref());
        if rules.is_some_and(|rules| rules.popup_takes_enter) && !self.chosen.is_empty() {
            return Some(b"\r".to_vec());
        }
        self.keys_in_force().submit_bytes(&self.modes)
    }

    pub fn keys_in_force(&self) -> &Bindings {
        self.mode_keys.as_ref().unwrap_or(&self.keys)
    }

    pub fn new(profile: Option<Arc<Profile>>, now: Uptime) -> Self {
        Self {
            status: if profile.is_some() {
                Status::Starting
            } else {
                Status::Unknown
            },
            guessed: profile.is_none(),
            profile,
            since: now,
            input: InputBox::Unrecognised,
            hint: String::new(),
            survey: false,
            chosen: Vec::new(),
            plan: None,
            mode: None,
            mode_before_plan: None,
            background: 0,
            bracketed_paste: false,
            keys: Arc::default(),
            mode_keys: None,
            modes: Modes::default(),
            computing: false,
            rejections: Vec::new(),
            prompts_taken: 0,
            turns: Turns::default(),
        }
    }
}
