//! A *guest* is an agent that cuebar did not start: one that the person started by hand in a pane's
//! shell, or that a wrapper script started.

use std::sync::Arc;

use rustix::process::Pid;

use super::Pane;
use super::agent_files::AgentFiles;
use super::life::REBOOT_GRACE;
use crate::agent::{self, Account, Profiles, Tracker, TrackerInput};
use crate::persist::handover::GuestLaunch;
use crate::persist::{DetectedAgent, Spec};
use crate::protocol::{Caller, Uptime};
use crate::system::launch::SSH_AGENT_VARIABLE;
use crate::system::running::RunningAgent;
use crate::term::Event;

impl Pane {
    /// Begins to track a guest. `is_wrapped` says that the pane's own command would start it again.
    pub(super) fn adopt_agent_started_in_shell(
        &mut self,
        group: Pid,
        agent: &RunningAgent,
        is_wrapped: bool,
        now: Uptime,
    ) {
        let run = &mut self.run;
        run.guest_agent_group = Some(group);
        run.foreground_group = Some(group);
        run.agent_files = Some(AgentFiles::new(
            &agent.profile,
            agent.values.clone(),
            Some(agent.process.started),
        ));
        run.tracker = Tracker::new(Some(Arc::clone(&agent.profile)), now);
        // It may have reported before it was recognised.
        let reports = [
            run.last_report.clone().map(Event::Status),
            run.last_title.clone().map(Event::Title),
        ];
        for event in reports.iter().flatten() {
            self.send_to_tracker(TrackerInput::Terminal(event), now);
        }
        self.gate.reset_for_new_agent();
        self.record_guest_agent_in_spec(agent, is_wrapped);
        self.read_screen_no_later_than(now);
    }

    fn record_guest_agent_in_spec(&mut self, agent: &RunningAgent, is_wrapped: bool) {
        let (rules, process) = (&agent.profile.launch, &agent.process);
        let (program, arguments) = process.command.split_at(agent.program_words);
        let mut choices = rules.account_variables(&process.env);
        self.spec.conversation = None;
        self.spec.account_seen = Some(Account::new(&choices));
        let mut env = &process.env;
        let mut command = None;
        if is_wrapped {
            // The wrapper makes its own choices again, from the environment that it is given.
            env = &self.caller.env;
            choices = rules.account_variables(env);
            self.spec.wrapper_words = Some(agent::wrapper_word_count(
                &agent.profile,
                &self.spec.command,
                arguments,
            ));
        } else {
            let (public, secret) = rules.without_secrets(arguments);
            choices.extend(secret);
            command = Some([program, &public].concat());
            self.guest_launch = Some(GuestLaunch {
                profile: agent.profile.name.clone(),
                command: process.command.clone(),
                env: process.env.clone(),
            });
        }
        self.spec.agent_folder = rules
            .config_folder_variable
            .as_ref()
            .and_then(|name| env.get(name))
            .cloned();
        self.spec.account = Some(Account::new(&choices));
        self.spec.guest = Some(DetectedAgent {
            profile: agent.profile.name.clone(),
            command,
            cwd: process.cwd.clone().unwrap_or_else(|| agent.folder.clone()),
        });
    }

    pub(super) fn handle_guest_agent_exit(&mut self, now: Uptime) {
        const WHY: &str = "the agent left the pane's shell";
        self.gate
            .update_turns(self.run.snapshot_for_gate(false, now));
        self.gate.record_interrupted_turn(WHY);
        self.handle_agent_exit(WHY);
        self.awaited_replies.abandon_all();
        self.forget_agent(now);
        self.guest_agent_left_at = Some(now);
    }

    /// A guest stays in the spec for a while after it has left, since a reboot can end it before the server.
    pub(super) fn forget_exited_guest_agent_if_due(&mut self, now: Uptime) {
        let Some(left) = self.guest_agent_left_at else {
            return;
        };
        if self.run.guest_agent_group.is_some() {
            self.guest_agent_left_at = None;
        } else if now < left + REBOOT_GRACE {
            self.read_screen_no_later_than(left + REBOOT_GRACE);
        } else if !self.phase.is_stopping() {
            self.forget_exited_guest_agent();
        }
    }

    pub(super) fn forget_exited_guest_agent(&mut self) {
        if self.run.exit_code_and_time().is_none() && self.guest_agent_left_at.take().is_some() {
            self.guest_launch = None;
            self.spec.forget_guest();
        }
    }

    /// What a restart launches. A guest gets the very variables and flags that it had.
    pub fn spec_for_relaunch(&self, profiles: &Profiles) -> (Spec, Arc<Caller>) {
        let mut spec = Spec {
            account: None,
            ..self.spec.clone()
        };
        let mut caller = Caller::clone(&self.caller);
        if let (Some(guest), Some(launch)) = (&mut spec.guest, &self.guest_launch) {
            let profile = profiles.find_by_name(&launch.profile).ok();
            guest.command = Some(launch.command.clone());
            // These describe the old run, and the new one gets its own.
            let is_of_old_run = |name: &str| {
                name.starts_with("CUEBAR_")
                    || ["PWD", "OLDPWD", "SHLVL", "_", SSH_AGENT_VARIABLE].contains(&name)
                    || profile
                        .as_ref()
                        .is_some_and(|profile| profile.launch.env.contains_key(name))
            };
            caller.env.retain(|name, _| is_of_old_run(name));
            let kept = launch.env.iter().filter(|(name, _)| !is_of_old_run(name));
            caller
                .env
                .extend(kept.map(|(name, value)| (name.clone(), value.clone())));
        }
        (spec, Arc::new(caller))
    }
}
