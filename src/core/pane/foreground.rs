//! Follows which program has a pane's terminal, and in which folder, so that a restart or a restore
//! brings that back. The processes are inspected only after input or output.

use std::path::Path;
use std::time::Duration;

use super::{Pane, PaneWork, Timer};
use crate::agent::{self, Account, Tracker};
use crate::protocol::Uptime;
use crate::system::running::{ForegroundGroup, RunningAgent};

/// A command that was typed has usually started by then, and a program that was ending has gone.
const IDENTIFY_DELAY: Duration = Duration::from_millis(300);
const MIN_IDENTIFY_INTERVAL: Duration = Duration::from_millis(50);

impl Pane {
    pub(super) fn identify_now(&mut self, now: Uptime) {
        let earliest = self
            .run
            .last_identified_at
            .map_or(now, |last| last + MIN_IDENTIFY_INTERVAL);
        self.timers
            .set_no_later_than(Timer::Identify, now.max(earliest));
    }

    pub(super) fn identify_soon(&mut self, now: Uptime) {
        self.timers.set(Timer::IdentifyAgain, now + IDENTIFY_DELAY);
    }

    pub(super) fn identify_if_due(&mut self, now: Uptime) {
        if self.timers.take_expired(Timer::Identify, now)
            | self.timers.take_expired(Timer::IdentifyAgain, now)
        {
            self.run.last_identified_at = Some(now);
            self.requested_work.push(PaneWork::Identify);
        }
    }

    /// Notices when another process group has taken the terminal.
    pub(super) fn check_foreground(&mut self, now: Uptime) {
        let Some(group) = self.run.read_foreground_group() else {
            return;
        };
        let looks_like_agent = std::mem::take(&mut self.run.looks_like_agent);
        if looks_like_agent && !self.run.is_identified {
            self.identify_now(now);
        }
        if self.spec.profile.is_some() {
            // A wrapper with job control gives the agent a group of its own, which is known by its reports.
            if looks_like_agent && self.agent_observation().turns.begun == 0 {
                self.run.foreground_group = Some(group);
            }
            return;
        }
        if self
            .run
            .guest_agent_group
            .is_some_and(|guest| guest != group)
        {
            return self.handle_guest_agent_exit(now);
        }
        if self.run.foreground_group.replace(group) == Some(group) {
            return;
        }
        if self.run.pid() == Some(group) && self.run.guest_agent_group.is_none() {
            // What a program reported is over once its shell is back.
            self.forget_agent(now);
        }
        self.identify_now(now);
        self.identify_soon(now);
    }

    pub(super) fn forget_agent(&mut self, now: Uptime) {
        let run = &mut self.run;
        run.is_identified = false;
        run.guest_agent_group = None;
        run.agent_files = None;
        run.tracker = Tracker::new(None, now);
        run.last_report = None;
        run.last_title = None;
        self.identify_now(now);
        self.read_screen_no_later_than(now);
    }

    /// Takes what a job has found in the terminal's foreground. `passes_arguments` says that the
    /// pane's command is a script that would hand more arguments to its agent.
    pub fn apply_identified_foreground(
        &mut self,
        foreground: ForegroundGroup,
        forwards_arguments: bool,
        now: Uptime,
    ) {
        if self.phase.is_stopping()
            || self.spec.setup.is_some()
            || self.run.read_foreground_group() != Some(foreground.group)
        {
            return;
        }
        let before = self.spec.clone();
        self.update_foreground_label(&foreground, now);
        match &foreground.agent {
            Some(agent) => {
                self.handle_agent_in_foreground(&foreground, agent, forwards_arguments, now)
            }
            None => self.handle_non_agent_in_foreground(&foreground, now),
        }
        if self.spec != before {
            self.read_screen_no_later_than(now);
        }
    }

    fn update_foreground_label(&mut self, foreground: &ForegroundGroup, now: Uptime) {
        let is_plain_command = foreground.agent.is_none()
            && self.spec.agent().is_none()
            && !agent::is_shell(&foreground.leader_command);
        let label = is_plain_command.then(|| command_label(&foreground.leader_command));
        if label != self.foreground_label {
            // A command that has ended may have committed, or changed files.
            self.repository.is_stale |= label.is_none();
            self.foreground_label = label;
            self.read_screen_no_later_than(now);
        }
    }

    fn handle_non_agent_in_foreground(&mut self, foreground: &ForegroundGroup, now: Uptime) {
        let is_shell_back = foreground.leader_command == self.spec.command;
        if self.run.guest_agent_group.is_some() && (self.run.is_identified || is_shell_back) {
            self.handle_guest_agent_exit(now);
        }
        let is_shell =
            self.run.pid() == Some(foreground.group) || agent::is_shell(&foreground.leader_command);
        if let Some(folder) = &foreground.leader_folder
            && is_shell
            && self.profile().is_none()
        {
            self.set_working_folder(folder);
        }
    }

    fn handle_agent_in_foreground(
        &mut self,
        foreground: &ForegroundGroup,
        agent: &RunningAgent,
        forwards_arguments: bool,
        now: Uptime,
    ) {
        match self.profile() {
            Some(profile) if profile.name != agent.profile.name => return,
            Some(_) if self.run.is_identified => {}
            Some(_) => self.compare_with_launch(agent, now),
            None => {
                let is_wrapper = self.run.pid() == Some(foreground.group)
                    && !agent::is_shell(&self.spec.command);
                self.adopt_agent_started_in_shell(
                    foreground.group,
                    agent,
                    is_wrapper && forwards_arguments,
                    now,
                );
                self.reread_project();
            }
        }
        if !std::mem::replace(&mut self.run.is_identified, true) {
            self.read_screen_no_later_than(now);
        }
        if self.update_profile_values(&agent.values, now) {
            self.reread_project();
        }
        if self.run.tracker.facts().folder.is_none() {
            self.set_working_folder(&agent.folder);
        }
    }

    /// Compares an agent that cuebar started with what was meant, since a wrapper can change anything.
    fn compare_with_launch(&mut self, agent: &RunningAgent, now: Uptime) {
        let arguments = &agent.process.command[agent.program_words..];
        let choices = agent.profile.launch.account_variables(&agent.process.env);
        let before = self.spec.account_seen.replace(Account::new(&choices));
        let Some(id) = self.run.resumed_conversation.clone() else {
            if !arguments.is_empty() && self.spec.guest.is_none() {
                let kept = agent::wrapper_word_count(&agent.profile, &self.spec.command, arguments);
                self.spec.wrapper_words.get_or_insert(kept);
            }
            return;
        };
        if let Some(changes) = before.and_then(|before| before.describe_changes(&choices)) {
            self.gate.pause();
            let notice = format!(
                "cues are paused: your next prompt may take this conversation to another endpoint or account ({changes})"
            );
            self.show_notice(&notice, now);
        } else if !arguments.is_empty() && !arguments.iter().any(|word| word.contains(&id)) {
            self.show_notice(
                &format!("the command did not pass on conversation {id} to the agent"),
                now,
            );
        }
    }

    /// Notes that the agent or the shell works in this folder.
    pub(super) fn set_working_folder(&mut self, folder: &Path) {
        if self.spec.folder() != folder {
            self.spec.moved_to = (folder != self.spec.cwd).then(|| folder.to_owned());
            self.repository.is_stale = true;
        }
    }
}

/// The program's name, with the next word if that looks like a subcommand, as in `cargo test`.
fn command_label(command: &[String]) -> String {
    let program = command
        .first()
        .and_then(|word| word.rsplit('/').next())
        .unwrap_or_default();
    let is_subcommand = |word: &&String| {
        word.len() <= 24 && word.starts_with(char::is_alphabetic) && !word.contains(['=', ' '])
    };
    command
        .get(1)
        .filter(is_subcommand)
        .map_or(program.to_owned(), |word| format!("{program} {word}"))
}
