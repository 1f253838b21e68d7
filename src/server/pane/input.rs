//! The two ways to a pane's writer: the person's own input, and the gate.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::Pane;
use crate::agent::{InputBox, Signal, Typed, classify};
use crate::gate::{Look, Out};
use crate::term::{self, Code, Input};

const MAX_BACKLOG: usize = 64 << 20;
/// An agent that suspends itself has no shell to bring it back, so the pane does.
const WAKE_AFTER_SUSPEND: Duration = Duration::from_millis(400);

impl Pane {
    pub fn person(&mut self, input: &Input, now: Instant) {
        let Some(pty) = &self.pty else { return };
        if pty.channel.backlog() > MAX_BACKLOG {
            return self.notify(
                "your input was refused: the program has 64 MiB unread".into(),
                now,
            );
        }
        let (typed, process) = (classify(input, &self.terminal.modes()), self.process(false));
        if self.gate.person(
            &typed,
            Look {
                agent: self.watch.seen(),
                process,
                now,
            },
        ) {
            // Keys can come in one read with the switch to this pane, before it has been drawn.
            if self.told_focus == Some(false) && typed != Typed::Passive {
                self.attention.focused = true;
                self.report_focus();
            }
            self.write(&term::encode(input, &self.terminal.modes()));
            self.watch.apply(Signal::Key(&typed), now);
            let suspends = matches!(input, Input::Key(key) if key.code == Code::Char('z') && key.mods.ctrl && !key.release);
            if suspends && self.spec.profile.is_some() {
                self.due.wake = Some(now + WAKE_AFTER_SUSPEND);
            }
        }
        if typed != Typed::Passive {
            self.stirred = true;
        }
    }

    /// An agent that has yet to read its Ctrl+Z needs waking again once it has.
    pub(super) fn wake_after_suspend(&mut self, now: Instant) {
        if self.process(true).unread {
            self.due.wake = Some(now + WAKE_AFTER_SUSPEND);
        }
        self.wake();
    }

    pub fn notify(&mut self, notice: String, now: Instant) {
        self.notice = Some((now, notice));
        self.look_again(now);
    }

    pub fn write_out(&mut self, outs: &[Out]) {
        for out in outs {
            if let Out::Write(bytes) = out {
                self.write(bytes);
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        if let Some(pty) = self.pty.as_mut().filter(|_| !bytes.is_empty()) {
            pty.channel.write(bytes);
        }
    }

    pub fn send_now(&mut self, now: Instant) -> Result<()> {
        let process = self.look(now);
        self.gate
            .send_now(Look {
                agent: self.watch.seen(),
                process,
                now,
            })
            .map_err(|why| anyhow!(why))
    }

    pub fn insert_held(&mut self, now: Instant) -> Result<()> {
        self.look(now);
        let agent = self.watch.seen();
        ensure!(
            self.pty.is_some(),
            "the program has exited; restart it first"
        );
        ensure!(
            !agent.status.asks() && agent.input != InputBox::Dialog,
            "close the dialog first; your text is kept"
        );
        let has_box = agent
            .profile
            .as_ref()
            .is_some_and(|profile| profile.has_box());
        ensure!(
            agent.bracketed_paste || !has_box,
            "the agent is not reading input yet; your text is kept"
        );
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
            .watch
            .profile()
            .is_some_and(|profile| profile.launch.keep_focus);
        let focused = self.attention.focused
            || keeps_focus
            || self.gate.has_cues()
            || self.gate.is_delivering();
        // A program takes it that it has the focus until it is told otherwise.
        let before = if self.attention.focused || self.told_focus.is_some() {
            self.told_focus.replace(focused)
        } else {
            None
        };
        if before.is_some_and(|before| before != focused) {
            self.write(&term::encode(
                &Input::Focus(focused),
                &self.terminal.modes(),
            ));
        }
    }
}
