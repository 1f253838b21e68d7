//! Describes a pane to its clients.

use std::fmt::Write;
use std::sync::Arc;

use super::Pane;
use crate::agent;
use crate::core::assessment::Situation;
use crate::gate::{ConditionKind, GateCondition};
use crate::protocol::{
    Button, Capture, Condition, CueInfo, InputState, Outcome, PaneDetails, PaneInfo, State, Status,
    Uptime,
};
use crate::term::{Area, Canvas, ColorDepth, Modes, View};

/// Work that is due within this time keeps the machine awake.
const KEEP_AWAKE_SECONDS: i64 = 12 * 3600;

impl Pane {
    pub fn details(&self) -> PaneDetails {
        self.details_and_situation().0
    }

    pub(super) fn details_and_situation(&self) -> (PaneDetails, Situation) {
        let (agent, checkout) = (self.agent_observation(), self.checkout());
        let offers = agent.profile.iter().flat_map(|profile| {
            Button::ALL.iter().map(|button| {
                (
                    *button,
                    agent::button_offer_and_cue(profile, *button, agent.is_plan_mode).0,
                )
            })
        });
        let mut details = PaneDetails {
            id: self.spec.id,
            info: self.info_without_state(),
            state_label: String::new(),
            next: None,
            status_since: self
                .run
                .exit_code_and_time()
                .map_or(agent.status_since, |(_, at)| at),
            repository: checkout.map(|checkout| checkout.repository.clone()),
            worktree: checkout
                .filter(|it| it.root != it.repository)
                .map(|it| it.root.clone()),
            offers: offers.collect(),
            catalog: Arc::clone(&self.command_catalog),
            review: Arc::clone(&self.review),
            send_now: self.gate.offers_send_now(),
            retry: self.gate.offers_retry(),
            continue_at: self.gate.limit_reset_for_continue_offer(),
            failed_check: self.gate.failed_check().cloned(),
            failed_landing: self.failed_landing(),
            runs_script: self.runs_script(),
            keeps_awake: false,
            suspended: self.run.is_suspended(),
            is_unstarted: self.is_unstarted(),
            has_setup: self.spec.setup.is_some(),
            runs: self.foreground_label.clone(),
            is_at_shell_prompt: self.is_at_shell_prompt(),
            shows_picker: self.shows_picker(),
            receipts: self.recent_receipts.iter().cloned().collect(),
            notice: self.notice.clone(),
            has_turns: self.profile().is_some_and(|it| it.can_extract_turns()),
            can_fork: self
                .profile()
                .is_some_and(|it| !it.launch.fork_arguments.is_empty()),
            last_reply: self.completed_reply_first_line(),
            last_cue: self.last_ended_turn_cue,
            needs_person: self.attention.needs_person_since(),
        };
        let assessment = self.assess_state(&details.info);
        let situation = assessment.situation;
        details.set_assessment(assessment);
        details.keeps_awake = matches!(details.info.state, State::Working | State::Waiting)
            && (self.runs_script() || self.gate.has_work_within(KEEP_AWAKE_SECONDS));
        (details, situation)
    }

    fn is_at_shell_prompt(&self) -> bool {
        agent::is_shell(&self.spec.command)
            && self.spec.setup.is_none()
            && self.profile().is_none()
            && self.foreground_label.is_none()
            // A job or a subshell has a process group of its own.
            && (self.run.pty()).is_some_and(|pty| pty.foreground() == Some(pty.pid()) && !pty.runs_command())
    }

    fn info_without_state(&self) -> PaneInfo {
        let (agent, facts) = (self.agent_observation(), self.run.tracker.facts());
        let is_alive = self.run.exit_code_and_time().is_none();
        let is_preparing = self.phase.is_preparing() || !self.run.has_started();
        let planned = self.spec.planned_worktree();
        let pause = self.gate.paused();
        PaneInfo {
            name: self.spec.name.clone(),
            host: None,
            connected: true,
            profile: (self.profile().map(|profile| profile.name.clone()))
                .or_else(|| planned.and(self.spec.profile.clone())),
            pid: self.run.pid().map(|pid| pid.as_raw_pid() as u32),
            cwd: self.folder().into(),
            branch: (planned.map(|it| it.branch.clone()))
                .or_else(|| self.checkout()?.branch.clone()),
            check: self.repository.check.clone(),
            changes: self.repository.changes,
            pull_request: self.pull_request(),
            state: State::default(),
            state_detail: String::new(),
            status: self.shown_status(),
            guessed: is_alive && agent.is_status_guessed && !is_preparing,
            background: if is_alive {
                agent.background_task_count
            } else {
                0
            },
            input: if is_alive {
                agent.input.state()
            } else {
                InputState::Unavailable
            },
            model: facts.model.clone(),
            context_percent: facts.context_used_percent(),
            context_tokens: facts.context_tokens,
            cost_usd: facts.cost_usd,
            limits: self.current_usage_limits().copied().collect(),
            plan: agent.is_plan_mode,
            exit_code: if is_preparing {
                None
            } else {
                self.run.exit_code_and_time().map(|(code, _)| code)
            },
            needs_you: self.attention.needs_person_since().is_some(),
            asks: if is_alive && agent.status.asks() {
                facts.pending_question.clone()
            } else {
                None
            },
            last_outcome: agent.turns.last.as_ref().map(|turn| {
                // A command such as `/context` does not make up for the turn that failed before it.
                let is_at_limit = self.gate.is_paused_for(crate::protocol::PauseReason::Limit);
                if is_at_limit && !turn.prompted && turn.outcome == Outcome::Completed {
                    Outcome::Limit
                } else {
                    turn.outcome
                }
            }),
            paused: pause.is_some(),
            pause_reason: pause.map(|pause| pause.reason),
            pause_detail: pause.map(|pause| pause.detail.clone()),
            held: self.gate.parked_text().map(str::to_owned),
            notice: self.notice.as_ref().map(|(_, notice)| notice.clone()),
            queue: self.queue_listing(),
        }
    }

    /// A finished turn has the status `done` only until somebody looks.
    fn shown_status(&self) -> Status {
        let agent = self.agent_observation();
        match agent.status {
            _ if self.phase.is_preparing() || !self.run.has_started() => Status::Starting,
            _ if self.run.exit_code_and_time().is_some() => Status::Exited,
            Status::Done if self.attention.seen_turns() == agent.turns.ended => Status::Idle,
            status => status,
        }
    }

    fn queue_listing(&self) -> Vec<CueInfo> {
        let mut queue = self.gate.list_cues();
        if self.gate.offers_send_now()
            && let Some(profile) = self.profile()
        {
            for cue in &mut queue {
                self.version_hint.add_hint_to_cue(cue, profile);
            }
        }
        queue
    }

    fn completed_reply_first_line(&self) -> Option<String> {
        let turns = &self.agent_observation().turns;
        let has_ended_well = turns
            .last
            .as_ref()
            .is_none_or(|it| it.outcome == Outcome::Completed);
        if !has_ended_well || turns.begun != turns.ended {
            return None;
        }
        let facts = self.run.tracker.facts();
        (facts.closing_question()).or_else(|| facts.reply_first_line.clone())
    }

    /// The gate's conditions at this moment, for `cuebar explain`.
    pub fn explain_gate_conditions(&mut self, now: Uptime) -> Vec<Condition> {
        self.update_agent_observation(now);
        let snapshot = self.run.snapshot_for_gate(true, now);
        let agent = snapshot.agent;
        let source = agent
            .profile
            .as_ref()
            .map_or("OSC 7501", |profile| &profile.status.source_description);
        let describe = |check: GateCondition| {
            let (more, since) = match check.kind {
                ConditionKind::Queue => (self.gate.explain_queue(check.blocker), None),
                ConditionKind::Process => (None, None),
                ConditionKind::Status if agent.is_status_guessed => (
                    Some(format!(" ({}?)", agent.status)),
                    Some(agent.status_since),
                ),
                ConditionKind::Status => (
                    Some(format!(" ({}; source: {source})", agent.status)),
                    Some(agent.status_since),
                ),
                ConditionKind::Box => (None, Some(self.run.last_output)),
                ConditionKind::Keys => (None, self.gate.last_key_at()),
            };
            Condition {
                condition: check.kind.description().into(),
                holds: check.blocker.is_none(),
                evidence: format!("{}{}", check.evidence, more.unwrap_or_default()),
                age_seconds: since.map(|since| now.since(since).as_millis() as f64 / 1000.0),
                reason: check.blocker.map(|wait| wait.reason),
                remedy: check.blocker.map(|wait| wait.remedy.into()),
            }
        };
        self.gate
            .conditions(snapshot)
            .into_iter()
            .map(describe)
            .collect()
    }

    /// Terminal output that draws the screen again, for `cuebar capture`.
    pub fn capture_for_diagnosis(&mut self, now: Uptime) -> Capture {
        self.update_agent_observation(now);
        let terminal = &self.run.terminal;
        let (size, cursor, info) = (
            terminal.size(),
            terminal.cursor(),
            self.info_without_state(),
        );
        let (mut canvas, mut bytes) = (Canvas::new(size, ColorDepth::True), Vec::new());
        canvas.blit(
            terminal,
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
            switch(terminal.modes().bracketed_paste),
            switch(cursor.visible),
        );
        let _ = write!(
            recording,
            "\x1b[?2004{paste}\x1b[?25{visible}\x1b[{};{}H",
            cursor.y + 1,
            cursor.x + 1
        );
        for (code, text) in [(7501, &self.run.last_report), (0, &self.run.last_title)] {
            recording.extend(text.iter().map(|text| format!("\x1b]{code};{text}\x1b\\")));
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

impl Pane {
    /// Whether the agent's box holds text that has not been sent.
    pub fn has_draft(&self) -> bool {
        self.run.exit_code_and_time().is_none()
            && self.run.tracker.observation().input.state() == InputState::Draft
    }
}
