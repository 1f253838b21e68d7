//! A pane across a reload.

use anyhow::{Context, Result};
use rustix::process::Pid;

use super::agent_files::AgentFiles;
use super::pull_request::PullRequestPoll;
use super::run::Child;
use super::{Attention, AwaitedReplies, Pane, Phase, RepositoryInfo, Run, Timer};
use crate::agent::{Profiles, Tracker, TrackerInput};
use crate::gate::Gate;
use crate::persist::Spec;
use crate::persist::handover::{
    Blob, PaneHandover, ProcessHandover, RepositoryHandover, RunHandover, Screens,
};
use crate::protocol::Uptime;
use crate::system::inherit::InheritedFds;
use crate::system::pty::SystemPty;
use crate::system::settings::Settings;
use crate::term::{Size, Terminal};

impl Pane {
    pub fn export(&self, screens: Screens) -> Result<PaneHandover> {
        let (repository, poll) = (&self.repository, &self.repository.pull_request);
        Ok(PaneHandover {
            spec: self.spec.clone(),
            caller: self.caller(),
            run: self.run.export(screens)?,
            gate: self.gate.export(),
            is_not_started: self.phase == Phase::NotStarted,
            closes_when_done: self.closes_when_done,
            is_one_shot: self.is_one_shot,
            review: self.review.clone(),
            reviewers: self.reviewers.clone(),
            awaited_replies: self.awaited_replies.0.clone(),
            guest_launch: self.guest_launch.clone(),
            guest_left: self.guest_agent_left_at,
            repository: RepositoryHandover {
                checkout: repository.checkout.clone(),
                changes: repository.changes,
                head: repository.head_commit.clone(),
                is_landed: repository.is_landed,
                pull_request: poll.last_known.clone(),
                recorded_ci_failure: poll.recorded_failure.clone(),
                poll_interval: poll.interval,
                last_poll: poll.last_poll,
                next_poll: poll.next_poll,
            },
            foreground_label: self.foreground_label.clone(),
            attention: self.attention.export(self.attention_revision()),
            cue_held_since: self.time_dependent_facts.cue_held_since,
            last_cue: self.last_ended_turn_cue,
            receipts: self.recent_receipts.iter().cloned().collect(),
            notice: self.notice.clone(),
        })
    }

    pub fn import(
        old: PaneHandover,
        settings: &Settings,
        fds: &mut InheritedFds,
        now: Uptime,
    ) -> Result<Self> {
        let run = Run::import(old.run, &old.spec, &settings.profiles, fds, now)?;
        let phase = match run.exit_code_and_time() {
            _ if old.is_not_started => Phase::NotStarted,
            Some(_) => Phase::Exited,
            None => Phase::of_new_run(&old.spec),
        };
        let repository = old.repository;
        let mut pane = Self {
            phase,
            gate: Gate::import(
                old.gate,
                run.tracker.observation(),
                run.exit_code_and_time().is_none(),
            ),
            closes_when_done: old.closes_when_done,
            is_one_shot: old.is_one_shot,
            review: old.review,
            reviewers: old.reviewers,
            awaited_replies: AwaitedReplies(old.awaited_replies),
            guest_launch: old.guest_launch,
            guest_agent_left_at: old.guest_left,
            repository: RepositoryInfo {
                checkout: repository.checkout,
                changes: repository.changes,
                head_commit: repository.head,
                is_landed: repository.is_landed,
                pull_request: PullRequestPoll {
                    last_known: repository.pull_request,
                    recorded_failure: repository.recorded_ci_failure,
                    interval: repository.poll_interval,
                    last_poll: repository.last_poll,
                    next_poll: repository.next_poll,
                },
                ..RepositoryInfo::not_yet_read()
            },
            foreground_label: old.foreground_label,
            last_ended_turn_cue: old.last_cue,
            recent_receipts: old.receipts.into(),
            notice: old.notice,
            ..Self::new(old.spec, old.caller, run)
        };
        pane.apply_settings(settings);
        pane.restore_timed_facts(old.cue_held_since, now);
        if !pane.run.terminal.shows_partial_frame() {
            pane.run
                .tracker
                .apply(TrackerInput::Screen(&pane.run.terminal), now);
        }
        pane.attention = Attention::import(
            old.attention,
            pane.details_and_situation().1,
            pane.attention_revision(),
        );
        pane.timers.set(Timer::Resize, now);
        if pane.run.terminal.frame_open() {
            pane.handle_parsed_output(now);
        }
        pane.identify_now(now);
        Ok(pane)
    }
}

impl Run {
    fn export(&self, screens: Screens) -> Result<RunHandover> {
        Ok(RunHandover {
            process: match &self.child {
                Child::Running(pty) => ProcessHandover::Running(
                    pty.export().context("a terminal cannot be handed over")?,
                ),
                &Child::Exited { code, at } => ProcessHandover::Exited { code, at },
                Child::NotStarted => ProcessHandover::NotStarted,
            },
            terminal: match screens {
                Screens::Included => Blob::new(&self.terminal)?,
                Screens::Blank => {
                    // With a row of history, the trial reads that format too.
                    let mut blank = Terminal::new(Size { cols: 1, rows: 1 }, 1);
                    blank.feed(&[b'\n'; 10]);
                    Blob::new(&blank)?
                }
            },
            agent: self.tracker.export(),
            files: self
                .agent_files
                .as_ref()
                .map(AgentFiles::export)
                .transpose()?,
            name_at_launch: self.name_at_launch.clone(),
            token: self.token.clone(),
            last_report: self.last_report.clone(),
            last_title: self.last_title.clone(),
            last_output: self.last_output,
            foreground_group: self.foreground_group.map(Pid::as_raw_pid),
            guest_group: self.guest_agent_group.map(Pid::as_raw_pid),
            is_identified: self.is_identified,
            resumed: self.resumed_conversation.clone(),
            told_focus: self.last_sent_focus,
            wanted_size: self.wanted_size,
        })
    }

    fn import(
        old: RunHandover,
        spec: &Spec,
        profiles: &Profiles,
        fds: &mut InheritedFds,
        now: Uptime,
    ) -> Result<Self> {
        let child = match old.process {
            ProcessHandover::Running(pty) => Child::Running(Box::new(SystemPty::import(pty, fds)?)),
            ProcessHandover::Exited { code, at } => Child::Exited { code, at },
            ProcessHandover::NotStarted => Child::NotStarted,
        };
        let find_profile = |name: &String| {
            let why =
                || format!("a pane uses the profile {name:?}, which is gone or has a mistake");
            profiles.find_by_name(name).ok().with_context(why)
        };
        let profile = old.agent.profile.as_ref().map(find_profile).transpose()?;
        let files = old
            .files
            .zip(profile.as_ref())
            .map(|(files, profile)| AgentFiles::import(files, profile));
        let tracker = Tracker::import(old.agent, profile, now);
        let to_pid = |raw: i32| Pid::from_raw(raw.max(0));
        Ok(Self {
            agent_files: files,
            name_at_launch: old.name_at_launch,
            last_report: old.last_report,
            last_title: old.last_title,
            last_output: old.last_output,
            foreground_group: old.foreground_group.and_then(to_pid),
            guest_agent_group: old.guest_group.and_then(to_pid),
            is_identified: old.is_identified,
            resumed_conversation: old.resumed,
            last_sent_focus: old.told_focus,
            wanted_size: old.wanted_size,
            ..Self::from_parts(child, old.terminal.read()?, tracker, spec, old.token, now)
        })
    }
}
