//! Describes a pane to its clients.

use std::fmt::Write;
use std::sync::Arc;

use super::{Pane, progress};
use crate::agent;
use crate::core::assessment::Situation;
use crate::gate::Subject;
use crate::protocol::{
    Button, Capture, Condition, InputState, Outcome, PaneDetails, PaneInfo, Status, Uptime,
};
use crate::term::{Area, Canvas, Depth, Modes, View};

impl Pane {
    fn info(&self) -> PaneInfo {
        let (agent, facts) = (self.run.tracker.seen(), self.run.tracker.facts());
        let alive = self.run.exit().is_none();
        let is_setting_up = super::setup::is_under_way(self);
        let pause = self.gate.paused();
        let mut queue = self.gate.listing();
        if let Some(profile) = (agent.profile.as_ref()).filter(|_| self.gate.offers_send_now()) {
            for cue in &mut queue {
                self.misfit.explain(cue, profile);
            }
        }
        PaneInfo {
            name: self.spec.name.clone(),
            host: None,
            connected: true,
            profile: agent.profile.as_ref().map(|profile| profile.name.clone()),
            pid: self.run.pid().map(|pid| pid.as_raw_pid() as u32),
            cwd: self.spec.folder().into(),
            branch: self
                .workplace
                .checkout
                .as_ref()
                .and_then(|checkout| checkout.branch.clone()),
            changes: self.workplace.changes,
            pull_request: self.workplace.pull.shown(self.workplace.head.as_ref()),
            state: Default::default(),
            state_detail: String::new(),
            status: if is_setting_up {
                Status::Starting
            } else {
                self.attention.status(&self.run)
            },
            guessed: alive && agent.guessed && !is_setting_up,
            background: if alive { agent.background } else { 0 },
            input: if alive {
                agent.input.state()
            } else {
                InputState::Unavailable
            },
            model: facts.model.clone(),
            context_percent: facts.percent(),
            context_tokens: facts.tokens,
            cost_usd: facts.cost,
            limits: super::waiting::limits(self).copied().collect(),
            plan: agent.plan,
            exit_code: self
                .run
                .exit()
                .filter(|_| !is_setting_up)
                .map(|(code, _)| code),
            needs_you: self.attention.need.is_some(),
            asks: facts
                .asking
                .clone()
                .filter(|_| alive && agent.status.asks()),
            last_outcome: agent.turns.last.as_ref().map(|turn| turn.outcome),
            paused: pause.is_some(),
            pause_reason: pause.map(|pause| pause.reason),
            pause_detail: pause.map(|pause| pause.detail.clone()),
            held: self.gate.held().map(str::to_owned),
            notice: self.notice.as_ref().map(|(_, notice)| notice.clone()),
            queue,
        }
    }

    pub fn state(&self) -> PaneDetails {
        self.assessed_state().0
    }

    pub(super) fn assessed_state(&self) -> (PaneDetails, Situation) {
        let agent = self.run.tracker.seen();
        let offers = agent.profile.iter().flat_map(|profile| {
            Button::ALL
                .iter()
                .map(|button| (*button, agent::press(profile, *button, agent.plan).0))
        });
        let checkout = self.workplace.checkout.as_ref();
        let mut state = PaneDetails {
            id: self.spec.id,
            info: self.info(),
            label: String::new(),
            next: None,
            status_since: self.run.exit().map_or(agent.since, |(_, at)| at),
            repository: checkout.map(|checkout| checkout.repository.clone()),
            worktree: checkout
                .filter(|it| it.root != it.repository)
                .map(|it| it.root.clone()),
            offers: offers.collect(),
            catalog: Arc::clone(&self.workplace.catalog),
            review: Arc::clone(&self.reading),
            send_now: self.gate.offers_send_now(),
            retry: self.gate.offers_retry(),
            continue_at: self.gate.offers_continue(),
            failed_check: self.gate.failed_check().cloned(),
            suspended: self.run.is_suspended(),
            has_setup: self.spec.setup.is_some(),
            runs: self.workplace.runs.clone(),
            shows_picker: progress::shows_picker(self),
            receipts: self.receipts.iter().cloned().collect(),
            notice: self.notice.clone(),
            has_turns: agent.profile.as_ref().is_some_and(|it| it.reads_turns()),
            can_fork: (agent.profile.as_ref()).is_some_and(|it| !it.launch.fork.is_empty()),
            last_reply: self.last_reply(),
            last_cue: self.last_cue,
            needs_person: self.attention.need.map(|(_, since)| since),
        };
        let assessment = progress::assess_pane(self, &state.info);
        let situation = assessment.situation;
        state.set_assessment(assessment);
        (state, situation)
    }

    fn last_reply(&self) -> Option<String> {
        let turns = &self.run.tracker.seen().turns;
        let ended_well = (turns.last.as_ref()).is_none_or(|it| it.outcome == Outcome::Completed);
        let headline = self.run.tracker.facts().headline.as_ref();
        headline
            .filter(|_| ended_well && turns.begun == turns.ended)
            .cloned()
    }

    pub fn explain(&mut self, now: Uptime) -> Vec<Condition> {
        self.observe(now);
        let snapshot = self.run.snapshot(true, now);
        let agent = snapshot.agent;
        let source = agent
            .profile
            .as_ref()
            .map_or("OSC 7501", |profile| &profile.status.source);
        let describe = |check: crate::gate::Check| {
            let (more, since) = match check.subject {
                Subject::Queue => (
                    self.gate
                        .paused()
                        .map(|pause| format!(": {}", pause.detail)),
                    None,
                ),
                Subject::Process => (None, None),
                Subject::Status if agent.guessed => {
                    (Some(format!(" ({}?)", agent.status)), Some(agent.since))
                }
                Subject::Status => (
                    Some(format!(" ({}; source: {source})", agent.status)),
                    Some(agent.since),
                ),
                Subject::Box => (None, Some(self.run.last_output)),
                Subject::Keys => (None, self.gate.last_key()),
            };
            Condition {
                condition: check.subject.condition().into(),
                holds: check.wait.is_none(),
                evidence: format!("{}{}", check.evidence, more.unwrap_or_default()),
                age_seconds: since.map(|since| now.since(since).as_millis() as f64 / 1000.0),
                reason: check.wait.map(|wait| wait.reason),
                remedy: check.wait.map(|wait| wait.remedy.into()),
            }
        };
        self.gate
            .checks(snapshot)
            .into_iter()
            .map(describe)
            .collect()
    }

    pub fn capture(&mut self, now: Uptime) -> Capture {
        self.observe(now);
        let (size, cursor, info) = (
            self.run.terminal.size(),
            self.run.terminal.cursor(),
            self.info(),
        );
        let (mut canvas, mut bytes) = (Canvas::new(size, Depth::True), Vec::new());
        canvas.blit(
            &self.run.terminal,
            &View::default(),
            Area {
                x: 0,
                y: 0,
                cols: size.cols,
                rows: size.rows,
            },
            &[],
            None,
        );
        canvas.finish(None, &Modes::default(), &mut bytes);
        let mut recording = String::from_utf8_lossy(&bytes).into_owned();
        let switch = |on: bool| if on { 'h' } else { 'l' };
        let (paste, visible) = (
            switch(self.run.terminal.modes().bracketed_paste),
            switch(cursor.visible),
        );
        let _ = write!(
            recording,
            "\x1b[?2004{paste}\x1b[?25{visible}\x1b[{};{}H",
            cursor.y + 1,
            cursor.x + 1
        );
        for (code, said) in [7501, 0].into_iter().zip(&self.run.last_said) {
            recording.extend(said.iter().map(|said| format!("\x1b]{code};{said}\x1b\\")));
        }
        Capture {
            recording,
            size: (size.cols, size.rows),
            profile: info.profile,
            status: info.status,
            input: info.input,
        }
    }
}
