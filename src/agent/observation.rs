//! A snapshot of an agent's state, in a form that is the same for every agent.

use std::sync::Arc;

use super::{InputBox, InputKeyBindings, Profile, Turns};
use crate::protocol::{Status, Uptime};
use crate::term::Modes;

/// What is known about an agent at one moment: its status, input box, keys and turns.
#[derive(Clone, Debug)]
pub struct Observation {
    pub profile: Option<Arc<Profile>>,
    pub status: Status,
    /// Whether the status is a guess rather than a report from the agent.
    pub is_status_guessed: bool,
    /// When the current status began. Changes among idle, done and error do not reset it.
    pub status_since: Uptime,
    pub input: InputBox,
    /// The agent's own hint text after the caret.
    pub hint_text: String,
    /// Whether a survey shows that takes its answer from the box.
    pub shows_survey: bool,
    /// The command names on the selected row of the command popup.
    pub selected_popup_commands: Vec<String>,
    /// Whether plan mode is on, if known.
    pub is_plan_mode: Option<bool>,
    /// The agent's name for its current mode.
    pub mode: Option<String>,
    /// The mode that the user was in before plan mode.
    pub mode_before_plan: Option<String>,
    /// The number of running background tasks.
    pub background_task_count: u32,
    pub bracketed_paste: bool,
    /// The key bindings from the user's settings for the agent.
    pub key_bindings: Arc<InputKeyBindings>,
    /// The key bindings of a special input mode, which override `key_bindings` while it is on.
    pub alternate_mode_bindings: Option<InputKeyBindings>,
    /// The terminal modes, which decide how keys are encoded for the agent.
    pub terminal_modes: Modes,
    /// Whether the agent's process is using the CPU. Measured only while the gate waits for a picker, or
    /// delivers a cue to an agent whose profile sets `least_delay_ms`.
    pub is_using_cpu: bool,
    /// The rows on the screen that show an "unknown command" error.
    pub unknown_command_errors: Vec<String>,
    /// How many prompts the agent has reported receiving. An increase after an Enter proves that the prompt
    /// arrived.
    pub prompts_received: u64,
    pub turns: Turns,
}

impl Observation {
    /// The bytes that would submit the input box now, or `None` if no key is bound to that.
    pub fn submit_key(&self) -> Option<Vec<u8>> {
        let rules = (self.profile.as_ref()).and_then(|profile| profile.send.keys.as_ref());
        if rules.is_some_and(|rules| rules.popup_takes_enter)
            && !self.selected_popup_commands.is_empty()
        {
            return Some(b"\r".to_vec());
        }
        self.active_bindings().submit_bytes(&self.terminal_modes)
    }

    pub fn active_bindings(&self) -> &InputKeyBindings {
        self.alternate_mode_bindings
            .as_ref()
            .unwrap_or(&self.key_bindings)
    }

    pub fn new(profile: Option<Arc<Profile>>, now: Uptime) -> Self {
        Self {
            status: if profile.is_some() {
                Status::Starting
            } else {
                Status::Unknown
            },
            is_status_guessed: profile.is_none(),
            profile,
            status_since: now,
            input: InputBox::Unrecognised,
            hint_text: String::new(),
            shows_survey: false,
            selected_popup_commands: Vec::new(),
            is_plan_mode: None,
            mode: None,
            mode_before_plan: None,
            background_task_count: 0,
            bracketed_paste: false,
            key_bindings: Arc::default(),
            alternate_mode_bindings: None,
            terminal_modes: Modes::default(),
            is_using_cpu: false,
            unknown_command_errors: Vec::new(),
            prompts_received: 0,
            turns: Turns::default(),
        }
    }
}
