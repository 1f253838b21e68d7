//! Keeps a pane's spec true to what runs in it, so that a restart or a restore brings that back.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Pane;
use crate::agent::{self, Account};
use crate::protocol::{Caller, Uptime, carry};
use crate::system::launch::{Guest, Spec};
use crate::system::running::{RunningAgent, Sighting};

/// How a guest was started, secrets included. This is never stored.
#[derive(Serialize, Deserialize)]
pub struct GuestStart {
    #[serde(with = "carry")]
    profile: Arc<agent::Profile>,
    command: Vec<String>,
    env: BTreeMap<String, String>,
}

/// `passes_arguments` says that the pane's command would hand more arguments to its agent.
pub fn take_sighting(pane: &mut Pane, sighting: Sighting, passes_arguments: bool, now: Uptime) {
    if pane.stopping || pane.spec.setup.is_some() || pane.run.group() != Some(sighting.group) {
        return;
    }
    let is_plain = sighting.agent.is_none()
        && pane.spec.agent().is_none()
        && !agent::is_shell(&sighting.leader_command);
    let runs = is_plain.then(|| label(&sighting.leader_command));
    if std::mem::replace(&mut pane.workplace.runs, runs) != pane.workplace.runs {
        // A command in a shell may have committed, or changed files.
        pane.workplace.stale |= pane.workplace.runs.is_none();
        pane.run.observe_by(now);
    }
    let is_own_group = pane.run.pid() == Some(sighting.group);
    let Some(agent) = sighting.agent else {
        let is_back = sighting.leader_command == pane.spec.command;
        if pane.run.has_guest() && (pane.run.was_sighted() || is_back) {
            see_guest_off(pane, now);
        }
        let is_shell = is_own_group || agent::is_shell(&sighting.leader_command);
        if let Some(folder) = sighting.leader_folder
            && is_shell
            && pane.run.tracker.profile().is_none()
        {
            move_to(pane, &folder);
        }
        return;
    };
    match pane.run.tracker.profile() {
        Some(profile) if profile.name != agent.profile.name => return,
        Some(_) if pane.run.was_sighted() => {}
        Some(_) => check_launch(pane, &agent, now),
        None => {
            pane.run.adopt(sighting.group, &agent, now);
            pane.gate.agent_came();
            pane.workplace.project_file = None;
            pane.workplace.stale = true;
            let is_wrapper = is_own_group && !agent::is_shell(&pane.spec.command);
            note_guest(pane, &agent, is_wrapper && passes_arguments);
        }
    }
    if pane.run.learn(&agent.values, now) {
        pane.workplace.project_file = None;
        pane.workplace.stale = true;
    }
    if pane.run.tracker.facts().folder.is_none() {
        move_to(pane, &agent.folder);
    }
}

/// The program's name, with the next word if that is a plain one, as in `cargo test`.
fn label(command: &[String]) -> String {
    let program = command
        .first()
        .and_then(|word| word.rsplit('/').next())
        .unwrap_or_default();
    let is_plain = |word: &&String| {
        word.len() <= 24 && word.starts_with(char::is_alphabetic) && !word.contains(['=', ' '])
    };
    command
        .get(1)
        .filter(is_plain)
        .map_or(program.to_owned(), |word| format!("{program} {word}"))
}

pub(super) fn move_to(pane: &mut Pane, folder: &Path) {
    if pane.spec.folder() != folder {
        pane.spec.moved_to = (folder != pane.spec.cwd).then(|| folder.to_owned());
        pane.workplace.stale = true;
    }
}

/// Takes note of an agent that cuebar did not start.
fn note_guest(pane: &mut Pane, agent: &RunningAgent, is_wrapped: bool) {
    let (rules, process) = (&agent.profile.launch, &agent.process);
    let (program, arguments) = process.command.split_at(agent.program_words);
    let mut choices = rules.account_in(&process.env);
    pane.spec.conversation = None;
    pane.spec.account_seen = Some(Account::new(&choices));
    let mut env = &process.env;
    let mut command = None;
    if is_wrapped {
        // The wrapper makes its own choices again, from what it is given.
        env = &pane.caller.env;
        choices = rules.account_in(env);
        pane.spec.wrapper_words = Some(agent::words_kept_back(
            &agent.profile,
            &pane.spec.command,
            arguments,
        ));
    } else {
        let (public, secret) = rules.without_secrets(arguments);
        choices.extend(secret);
        command = Some([program, &public].concat());
        pane.guest_start = Some(GuestStart {
            profile: Arc::clone(&agent.profile),
            command: process.command.clone(),
            env: process.env.clone(),
        });
    }
    let variable = rules.folder_variable.as_ref();
    pane.spec.agent_folder = variable.and_then(|name| env.get(name)).cloned();
    pane.spec.account = Some(Account::new(&choices));
    pane.spec.guest = Some(Guest {
        profile: agent.profile.name.clone(),
        command,
        cwd: process.cwd.clone().unwrap_or_else(|| agent.folder.clone()),
    });
}

/// Compares an agent that cuebar started with what was meant, since a wrapper has the last word.
fn check_launch(pane: &mut Pane, agent: &RunningAgent, now: Uptime) {
    let process = &agent.process;
    let arguments = &process.command[agent.program_words..];
    let choices = agent.profile.launch.account_in(&process.env);
    let before = pane.spec.account_seen.replace(Account::new(&choices));
    let Some(id) = pane.run.resumed.clone() else {
        if !arguments.is_empty() && pane.spec.guest.is_none() {
            let kept = agent::words_kept_back(&agent.profile, &pane.spec.command, arguments);
            pane.spec.wrapper_words.get_or_insert(kept);
        }
        return;
    };
    if let Some(changes) = before.and_then(|before| before.changes(&choices)) {
        pane.gate.pause();
        let notice = format!(
            "cues are paused: your next prompt may take this conversation to another endpoint or account ({changes})"
        );
        pane.notify(&notice, now);
    } else if !arguments.is_empty() && !arguments.iter().any(|word| word.contains(&id)) {
        let notice = format!("the command did not pass on conversation {id} to the agent");
        pane.notify(&notice, now);
    }
}

pub(super) fn see_guest_off(pane: &mut Pane, now: Uptime) {
    pane.gate.follow_turns(pane.run.snapshot(false, now));
    pane.gate.cut_turn_short("the agent left the pane's shell");
    pane.gate
        .agent_left("the agent left the pane's shell", pane.run.tracker.seen());
    pane.questions.drop_asked();
    pane.run.forget_agent(now);
    pane.guest_left = Some(now);
}

/// A guest stays in the spec a little longer than it ran, as a reboot can end it first.
pub(super) fn forget_guest(pane: &mut Pane, now: Uptime) {
    let Some(left) = pane.guest_left else { return };
    if pane.run.has_guest() {
        pane.guest_left = None;
    } else if now < left + super::LATELY {
        pane.run.observe_by(left + super::LATELY);
    } else if !pane.stopping {
        drop_departed_guest(pane);
    }
}

pub fn drop_departed_guest(pane: &mut Pane) {
    if pane.run.exit().is_none() && pane.guest_left.take().is_some() {
        pane.guest_start = None;
        pane.spec.forget_guest();
    }
}

/// What a restart starts. A guest gets the very variables and flags that it had.
pub fn to_restart(pane: &Pane) -> (Spec, Arc<Caller>) {
    let mut spec = pane.spec.clone();
    let mut caller = Caller::clone(&pane.caller);
    if let (Some(guest), Some(start)) = (&mut spec.guest, &pane.guest_start) {
        let profile = &start.profile;
        guest.command = Some(start.command.clone());
        // These say where it ran, and the new run has its own.
        let is_kept = |name: &str| {
            !name.starts_with("CUEBAR_")
                && ![
                    "PWD",
                    "OLDPWD",
                    "SHLVL",
                    "_",
                    crate::system::launch::SSH_AGENT,
                ]
                .contains(&name)
                && !profile.launch.env.contains_key(name)
        };
        caller.env.retain(|name, _| !is_kept(name));
        let kept = start.env.iter().filter(|(name, _)| is_kept(name));
        caller
            .env
            .extend(kept.map(|(name, value)| (name.clone(), value.clone())));
    }
    spec.account = None;
    (spec, Arc::new(caller))
}

/// Says in the pane what did not come back with its agent, and returns the words.
pub fn tell_of_loss(pane: &mut Pane, now: Uptime) -> Option<String> {
    let rules = &pane.run.tracker.profile()?.launch;
    let is_lost = std::mem::take(&mut pane.spec.untraced) && !rules.resume.is_empty();
    let note = match &rules.resume_note {
        Some(note) => note.clone(),
        None if is_lost => "the agent did not show which conversation it had, so this is a new one; pick the old one in the agent".into(),
        None => return None,
    };
    pane.notify(&note, now);
    Some(note)
}
