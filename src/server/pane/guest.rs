//! Notices an agent that is started by hand in a pane's shell, and its leaving.

use std::time::Instant;

use super::Pane;
use crate::agent::{Profiles, Signal, Tracker, Values};
use crate::server::follow::Followers;
use crate::server::os::processes;
use crate::term::Event;

impl Pane {
    pub(super) fn notice_guest(&mut self, profiles: &Profiles, now: Instant) {
        let Some(group) = self.pty.as_ref().and_then(|pty| pty.foreground()) else {
            return;
        };
        let stranger = std::mem::take(&mut self.stranger);
        if self.spec.profile.is_some() {
            // A wrapper with job control gives the agent a group of its own, which is known by its reports.
            if stranger && self.watch.seen().turns.begun == 0 {
                self.foreground = Some(group);
            }
            return;
        }
        let changed = self.foreground.replace(group) != Some(group);
        self.checkout_stale |= changed;
        if self.guest.is_some_and(|guest| guest != group) {
            self.gate
                .agent_left("the agent left the pane's shell", self.watch.seen());
            (self.guest, self.followers, self.watch) = (None, None, Tracker::new(None, now));
            self.last_said = [None, None];
        } else if changed && self.guest.is_none() && self.pid() == Some(group) {
            // What a program reported is over once its shell is back.
            self.watch = Tracker::new(None, now);
            self.last_said = [None, None];
        }
        if self.guest.is_some() || !(changed || stranger) {
            return;
        }
        let Some((command, cwd)) = processes::describe(group) else {
            return;
        };
        let Some(profile) = profiles.for_command(&command) else {
            return;
        };
        let mut values = Values::new(
            &profile,
            cwd.as_ref().unwrap_or(&self.spec.cwd),
            &self.caller.env,
        );
        values.set("pid", group.as_raw_pid().to_string());
        (self.guest, self.followers) = (
            Some(group),
            Some(Followers::new(&profile.status.follow, values)),
        );
        self.watch = Tracker::new(Some(profile), now);
        self.gate.agent_came();
        // It may have reported before it was recognised.
        let [status, title] = self.last_said.clone();
        for event in status
            .map(Event::Status)
            .into_iter()
            .chain(title.map(Event::Title))
        {
            self.watch.apply(Signal::Terminal(&event), now);
        }
    }
}
