//! A snapshot of an agent's state, in a form that is the same for every agent.

use std::sync::Arc;

use super::{Bindings, InputBox, Profile, Turns};
use crate::protocol::{Status, Uptime};
use crate::term::Modes;

/// What is known about an agent at one moment: its status, input box, keys and turns.
#[derive(Clone, Debug)]
pub struct Observation {
    pub profile: Option<Arc<Profile>>,
    pub status: Status,
    /// Whether the status is a guess rather than a report from the agent.
    pub guessed: bool,
    /// When the current status began. Changes among idle, done and error do not reset it.
    pub since: Uptime,
    pub input: InputBox,
    /// The agent's own hint text after the caret, recognised by its style.
    pub hint: String,
    /// Whether a survey shows that takes its answer from the box.
    pub survey: bool,
    /// The command names on the selected row of the command popup.
    pub chosen: Vec<String>,
    /// Whether plan mode is on, if known.
    pub plan: Option<bool>,
    /// The agent's name for its current mode.
    pub mode: Option<String>,
    /// The mode that the user was in before plan mode.
    pub mode_before_plan: Option<String>,
    /// The number of running background tasks.
    pub background: u32,
    pub bracketed_paste: bool,
    /// The key bindings from the user's settings for the agent.
    pub keys: Arc<Bindings>,
    /// The key bindings of a special input mode, which override `keys` while it is on.
    pub mode_keys: Option<Bindings>,
    /// The terminal modes, which decide how keys are encoded for the agent.
    pub modes: Modes,
    /// Whether the agent's process is using the CPU. Measured only while the gate waits for a picker, or
    /// delivers a cue to an agent whose profile sets `least_delay_ms`.
    pub computing: bool,
    /// The rows on the screen that show an "unknown command" error.
    pub rejections: Vec<String>,
    /// How many prompts the agent has reported receiving. An increase after an Enter proves that the prompt
    /// arrived.
    pub prompts_taken: u64,
    pub turns: Turns,
}

impl Observation {
    /// The bytes that would submit the input box now, or `None` if no key is bound to that.
    pub fn submit_key(&self) -> Option<Vec<u8>> {
        let rules = (self.profile.as_ref()).and_then(|profile| profile.send.keys.as_ref());
        if rules.is_some_and(|rules| rules.popup_takes_enter) && !self.chosen.is_empty() {
            return Some(b"\r".to_vec());
        }
        self.active_bindings().submit_bytes(&self.modes)
    }

    pub fn active_bindings(&self) -> &Bindings {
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
