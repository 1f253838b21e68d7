//! When `wait` is over.

use crate::persist::handover::ScriptWait;
use crate::protocol::{
    ClientId, Fault, NextStep, PaneDetails, PaneId, ServerMessage, State, Status, Waited,
};
use crate::server::clients::Clients;
use crate::server::pane_cache::PaneCache;

/// A script's wait for one pane.
pub struct StatusWait {
    pub pane: PaneId,
    /// The statuses of `--for`. With none, it waits for the pane's work to end.
    wanted: Vec<Status>,
    is_patient: bool,
    is_told_to_wait: bool,
}

impl StatusWait {
    pub fn new(pane: PaneId, wanted: Vec<Status>, is_patient: bool) -> Self {
        Self {
            pane,
            wanted,
            is_patient,
            is_told_to_wait: false,
        }
    }

    /// A wait from before a reload. Its script has had its one `Waiting` message.
    pub fn import(pane: PaneId, wanted: Vec<Status>, is_patient: bool) -> Self {
        Self {
            is_told_to_wait: true,
            ..Self::new(pane, wanted, is_patient)
        }
    }

    pub fn export(&self) -> ScriptWait {
        ScriptWait::Pane {
            pane: self.pane,
            statuses: self.wanted.clone(),
            is_patient: self.is_patient,
        }
    }

    fn is_met(&self, pane: &PaneDetails) -> bool {
        let info = &pane.info;
        let is_wanted = if self.wanted.is_empty() {
            matches!(info.state, State::Landed | State::Done | State::Idle)
        } else if info.status.is_ready() {
            self.wanted.iter().copied().any(Status::is_ready)
                && info.queue.is_empty()
                && !matches!(info.state, State::NeedsYou | State::Working)
        } else {
            self.wanted.contains(&info.status)
        };
        is_wanted
            && (!info.guessed || self.wanted.is_empty() && info.state == State::Landed)
            && info.connected
    }

    /// Takes a change of a pane, so that a status counts even if it lasts only a moment. Returns
    /// whether the wait goes on.
    pub fn glimpse(&self, client: ClientId, pane: &PaneDetails, clients: &mut Clients) -> bool {
        let status = pane.info.status;
        let is_over = pane.id == self.pane
            && !status.is_ready()
            && !self.wanted.is_empty()
            && self.is_met(pane);
        if is_over {
            clients.send(client, ServerMessage::Waited(Waited::Reached(status)));
        }
        !is_over
    }

    pub fn goes_on(&mut self, client: ClientId, cache: &PaneCache, clients: &mut Clients) -> bool {
        let end = match cache.pane(self.pane) {
            None => Some(Waited::Exited),
            Some(pane) if self.is_met(pane) => Some(Waited::Reached(pane.info.status)),
            Some(pane) => obstacle(pane, self.is_patient).or_else(|| self.setback(pane)),
        };
        let goes_on = end.is_none();
        match end {
            // The script may go on to read the log.
            Some(end) => clients.send_when_stored(client, ServerMessage::Waited(end)),
            None if !std::mem::replace(&mut self.is_told_to_wait, true) => {
                clients.send(client, ServerMessage::Waiting)
            }
            None => {}
        }
        goes_on
    }

    /// The end of the wait, if the work has failed or was stopped. A wait for a status ends only if
    /// that keeps the agent from going on.
    fn setback(&self, pane: &PaneDetails) -> Option<Waited> {
        let info = &pane.info;
        let is_stuck = info.paused && !info.queue.is_empty() || !info.status.is_ready();
        let verb = match info.state {
            _ if !info.connected || !self.wanted.is_empty() && !is_stuck => return None,
            State::Failed => "has failed",
            State::Stopped => "is stopped",
            // Its failure was dismissed, and it keeps that status until its next turn.
            State::Done | State::Idle | State::Landed if info.status == Status::Error => {
                return Some(needs_person(pane, "ended its turn in an error"));
            }
            _ => return None,
        };
        let hint = if info.paused {
            resume_hint(pane)
        } else {
            String::new()
        };
        Some(needs_person(
            pane,
            &format!("{verb}: {}{hint}", info.state_detail),
        ))
    }
}

fn resume_hint(pane: &PaneDetails) -> String {
    format!("; look at it, then run `cuebar resume {}`", pane.info.name)
}

pub fn needs_person(pane: &PaneDetails, why: &str) -> Waited {
    Waited::NeedsPerson(pane.info.status, format!("{} {why}", pane.info.name))
}

/// The end of a wait for a pane that is closing only because its host was forgotten.
pub fn forgotten(pane: PaneId, cache: &PaneCache) -> Option<ServerMessage> {
    let host = cache.pane(pane)?.info.host.as_ref()?;
    let why = format!(
        "{host} was forgotten; its panes keep running, and `cuebar host add {host}` shows them again"
    );
    (cache.hosts.iter().all(|known| known.name != *host))
        .then_some(ServerMessage::Error(Fault::Failed(why)))
}

/// Why the agent cannot go on by itself. A patient script waits while a person answers.
pub fn obstacle(pane: &PaneDetails, is_patient: bool) -> Option<Waited> {
    let info = &pane.info;
    match info.state {
        _ if !info.connected => None,
        State::Working => None,
        // After a failed setup the program has not even begun.
        _ if info.status == Status::Exited && !pane.has_setup => Some(Waited::Exited),
        State::NeedsYou if !is_patient => {
            let hint = if pane.next == Some(NextStep::GoAhead) {
                resume_hint(pane)
            } else {
                String::new()
            };
            Some(needs_person(pane, &format!("{}{hint}", info.state_detail)))
        }
        _ => None,
    }
}
