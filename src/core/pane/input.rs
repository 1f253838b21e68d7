//! What the person does to a pane: their keys, their focus and their terminal's size.

use std::time::Duration;

use super::{AfterStop, Pane, Phase, Timer};
use crate::agent::{InputBox, TrackerInput, Typed, classify, classify_in_box};
use crate::protocol::{Fault, Uptime, Viewing};
use crate::system::pty::Pty;
use crate::term::{Code, Input, Size};

const MAX_INPUT_BACKLOG: usize = 64 << 20;
/// Of resizes that follow each other this closely, only the first and the last reach the program.
const RESIZE_DEBOUNCE: Duration = Duration::from_millis(150);
/// An agent that suspends itself has no shell to bring it back, so the pane does, after this long.
const WAKE_DELAY: Duration = Duration::from_millis(400);

impl Pane {
    /// Takes a key, a paste or a mouse event of the person's.
    pub fn handle_user_input(&mut self, input: &Input, now: Uptime) {
        if self.run.pty().is_none() {
            return;
        }
        if self.run.input_backlog_bytes() > MAX_INPUT_BACKLOG {
            return self.show_notice("your input was refused: the program has 64 MiB unread", now);
        }
        let typed = self.classify_input(input);
        if matches!(
            self.phase,
            Phase::Stopping(AfterStop::Restart | AfterStop::KeepForRestore)
        ) {
            // The agent is about to be ended, and would take the text with it.
            if let Typed::Text(text) = &typed {
                self.gate.park_typed_text(text);
            }
            return self.read_screen_no_later_than(now);
        }
        if typed.is_abort() || typed == Typed::Enter {
            // What this key means depends on the screen of this moment.
            self.update_agent_observation(now);
        }
        if !self
            .gate
            .handle_input(&typed, self.run.snapshot_for_gate(false, now))
        {
            return self.read_screen_no_later_than(now);
        }
        // Keys can come in one read with the switch to this pane, before it has been drawn.
        if typed != Typed::Passive && self.run.last_sent_focus == Some(false) {
            self.send_focus(true);
        }
        self.run.was_typed_in |= matches!(input, Input::Key(_) | Input::Paste(_));
        self.run.send_input(input);
        self.send_to_tracker(TrackerInput::Key(&typed), now);
        let is_ctrl_z = matches!(input, Input::Key(key) if key.code == Code::Char('z') && key.mods.ctrl && !key.release);
        let is_guest_without_shell =
            self.run.guest_agent_group.is_some() && self.run.guest_agent_group == self.run.pid();
        if is_ctrl_z && (self.spec.profile.is_some() || is_guest_without_shell) {
            self.timers.set(Timer::Wake, now + WAKE_DELAY);
        }
    }

    /// What the input does to the agent's draft.
    fn classify_input(&self, input: &Input) -> Typed {
        let (agent, modes) = (self.agent_observation(), self.run.terminal.modes());
        let is_delivering = self.gate.is_delivering();
        if is_delivering || agent.input.is_focused() && !agent.status.asks() {
            let has_popup = !is_delivering && !agent.selected_popup_commands.is_empty();
            classify_in_box(input, &modes, agent.active_bindings(), has_popup)
        } else {
            classify(input, &modes)
        }
    }

    pub fn set_viewing(&mut self, viewing: Viewing, now: Uptime) {
        self.viewing = viewing;
        let own_size = if viewing.anyone_attached {
            None
        } else {
            self.spec.size
        };
        let size = viewing
            .room
            .or(own_size.map(|(cols, rows)| Size { cols, rows }));
        // Squeezed to one row or column, an agent would lose its screen for no one's benefit.
        let Some(size) = size.filter(|size| size.cols > 1 && size.rows > 1) else {
            return;
        };
        if std::mem::replace(&mut self.run.wanted_size, size) != size {
            let last = self.run.last_resize_request.replace(now);
            let is_in_burst = last.is_some_and(|last| now < last + RESIZE_DEBOUNCE);
            self.timers.set(
                Timer::Resize,
                if is_in_burst {
                    now + RESIZE_DEBOUNCE
                } else {
                    now
                },
            );
        }
    }

    pub(super) fn resize_if_due(&mut self, now: Uptime) {
        if !self.timers.take_expired(Timer::Resize, now) || !self.run.has_started() {
            return;
        }
        if self.gate.is_delivering() {
            return self.timers.set(Timer::Resize, now + RESIZE_DEBOUNCE);
        }
        if self.run.wanted_size != self.run.terminal.size() {
            self.run.terminal.resize(self.run.wanted_size);
            let size = self.run.terminal.size();
            if let Some(pty) = self.run.pty_mut() {
                pty.resize(size);
            }
            self.gate.expect_redraw(now);
        }
    }

    /// Continues a suspended program.
    pub fn continue_suspended_program(&mut self, now: Uptime) {
        if let Some(pty) = self.run.pty_mut() {
            pty.wake();
        }
        self.read_screen_no_later_than(now);
    }

    pub(super) fn continue_suspended_program_if_due(&mut self, now: Uptime) {
        if self.timers.take_expired(Timer::Wake, now) {
            // An agent that has yet to read its Ctrl+Z needs waking again once it has.
            if self.run.pty().is_some_and(Pty::has_unread) {
                self.timers.set(Timer::Wake, now + WAKE_DELAY);
            }
            self.continue_suspended_program(now);
        }
    }

    /// Sends the first cue although cuebar cannot tell that the agent is ready.
    pub fn send_next_cue_now(&mut self, now: Uptime) -> Result<(), Fault> {
        self.update_agent_observation(now);
        self.gate.send_now(self.run.snapshot_for_gate(true, now))
    }

    /// Keeps text in the bar that the person typed and that did not reach the agent.
    pub fn hold_undelivered_text(&mut self, text: &str) {
        // What is typed at any other program may be a password.
        if self.profile().is_some() {
            self.gate.park_typed_text(text);
        }
    }

    /// Pastes the text that is kept in the bar into the agent's box.
    pub fn insert_held_text(&mut self, now: Uptime) -> Result<(), Fault> {
        self.update_agent_observation(now);
        let agent = self.run.tracker.observation();
        let has_box = agent
            .profile
            .as_ref()
            .is_some_and(|profile| profile.describes_input_box());
        if self.run.exit_code_and_time().is_some() {
            return Err(Fault::refused("the program has exited; restart it first"));
        }
        if agent.status.asks() || agent.input == InputBox::Dialog {
            return Err(Fault::refused("close the dialog first; your text is kept"));
        }
        if has_box && !agent.bracketed_paste {
            return Err(Fault::refused(
                "the agent is not reading input yet; your text is kept",
            ));
        }
        let held = self.gate.take_parked_text();
        // Without bracketed paste, a line's end would be an Enter.
        let text = if agent.bracketed_paste {
            held.trim_end_matches('\n').to_owned()
        } else {
            held.replace('\n', " ")
        };
        self.handle_user_input(&Input::Paste(text), now);
        Ok(())
    }

    /// Tells the program whether it has the focus. Some agents ignore keys without it, so a pane with
    /// cues has it.
    pub(super) fn update_focus(&mut self) {
        // A program assumes that it has the focus, so nothing is sent before a person has been here.
        if self.viewing.focused || self.run.last_sent_focus.is_some() {
            let keeps_focus = self
                .profile()
                .is_some_and(|profile| profile.launch.withholds_focus_out);
            self.send_focus(
                self.viewing.focused
                    || keeps_focus
                    || self.gate.has_work()
                    || self.gate.is_delivering(),
            );
        }
    }

    fn send_focus(&mut self, has_focus: bool) {
        if self.run.last_sent_focus.replace(has_focus) == Some(!has_focus) {
            self.run.send_input(&Input::Focus(has_focus));
        }
    }
}
