//! What the person does to a pane: their keys, their focus and their terminal's size.

use super::{Pane, Viewing};
use crate::agent::{InputBox, Signal, Typed, classify, classify_in_box};
use crate::protocol::{Fault, Uptime};
use crate::term::{Code, Input, Size};

const MAX_BACKLOG: usize = 64 << 20;

impl Pane {
    pub fn person(&mut self, input: &Input, now: Uptime) {
        if self.run.exit().is_some() {
            return;
        }
        if self.run.backlog() > MAX_BACKLOG {
            return self.notify("your input was refused: the program has 64 MiB unread", now);
        }
        let (agent, modes) = (self.run.tracker.seen(), self.run.terminal.modes());
        let is_delivering = self.gate.is_delivering();
        let typed = if is_delivering || agent.input.is_focused() && !agent.status.asks() {
            let has_popup = !is_delivering && !agent.chosen.is_empty();
            classify_in_box(input, &modes, agent.keys_in_force(), has_popup)
        } else {
            classify(input, &modes)
        };
        // The agent is about to be ended, and would take the text with it.
        if self.stopping && self.gate.is_set_aside() {
            if let Typed::Text(text) = &typed {
                self.gate.park(text);
            }
            return self.run.observe_by(now);
        }
        if typed.is_abort() || typed == Typed::Enter {
            // What this key means depends on the screen of this moment.
            self.observe(now);
        }
        if !self.gate.person(&typed, self.run.snapshot(false, now)) {
            return self.run.observe_by(now);
        }
        // Keys can come in one read with the switch to this pane, before it has been drawn.
        if typed != Typed::Passive && self.run.lacks_focus() {
            self.run.tell_focus(true, true);
        }
        self.run.send(input);
        self.run.apply(Signal::Key(&typed), now);
        let suspends = matches!(input, Input::Key(key) if key.code == Code::Char('z') && key.mods.ctrl && !key.release);
        if suspends && (self.spec.profile.is_some() || self.run.has_guest_without_shell()) {
            self.run.wake_soon(now);
        }
    }

    pub fn view(&mut self, viewing: Viewing, now: Uptime) {
        let own_size = self
            .spec
            .size
            .filter(|_| !viewing.anyone_attached)
            .map(|(cols, rows)| Size { cols, rows });
        // Squeezed to nothing, an agent would lose its screen for no one's benefit.
        if let Some(size) = viewing
            .room
            .or(own_size)
            .filter(|size| size.cols > 1 && size.rows > 1)
        {
            self.run.want_size(size, now);
        }
        self.viewing = viewing;
        self.run.observe_by(now);
    }

    pub fn send_now(&mut self, now: Uptime) -> Result<(), Fault> {
        self.observe(now);
        self.gate.send_now(self.run.snapshot(true, now))
    }

    pub fn insert_held(&mut self, now: Uptime) -> Result<(), Fault> {
        self.observe(now);
        let agent = self.run.tracker.seen();
        let has_box = agent
            .profile
            .as_ref()
            .is_some_and(|profile| profile.has_box());
        if self.run.exit().is_some() {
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
        let held = self.gate.take_held();
        // Without brackets, a line's end would be an Enter.
        let text = if agent.bracketed_paste {
            held.trim_end_matches('\n').to_owned()
        } else {
            held.replace('\n', " ")
        };
        self.person(&Input::Paste(text), now);
        Ok(())
    }

    /// Some agents ignore keys while they lack the focus, so a pane with cues has it.
    pub(super) fn report_focus(&mut self) {
        let keeps_focus = self
            .run
            .tracker
            .profile()
            .is_some_and(|profile| profile.launch.keep_focus);
        let focused = self.viewing.focused
            || keeps_focus
            || self.gate.has_work()
            || self.gate.is_delivering();
        self.run.tell_focus(focused, self.viewing.focused);
    }
}
