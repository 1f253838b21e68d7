//! Decides when `cuebar wait` ends, and with what result.

use crate::persist::handover::ScriptWait;
use crate::protocol::{
    ClientId, Fault, NextStep, PaneDetails, PaneId, ServerMessage, State, Status, Waited,
};
use crate::server::clients::Clients;
use crate::server::pane_cache::PaneCache;

/// A script's wait for one pane.
pub struct StatusWait {
    pub pane: PaneId,
    /// The statuses given with `--for`. If empty, the script waits for the pane's work to end.
    wanted: Vec<Status>,
    /// Whether the wait continues while the pane needs the user.
    is_patient: bool,
    /// Whether the client has been sent `ServerMessage::Waiting`.
    has_sent_waiting: bool,
    /// Whether the client can read [`Waited::Unfinished`]. One that 0.2.0 has handed over cannot.
    with_states: bool,
}

impl StatusWait {
    pub fn new(pane: PaneId, wanted: Vec<Status>, is_patient: bool) -> Self {
        Self {
            pane,
            wanted,
            is_patient,
            has_sent_waiting: false,
            with_states: true,
        }
    }

    /// A wait from before a reload. Its script has had its one `Waiting` message.
    pub fn import(pane: PaneId, wanted: Vec<Status>, is_patient: bool, with_states: bool) -> Self {
        Self {
            has_sent_waiting: true,
            with_states,
            ..Self::new(pane, wanted, is_patient)
        }
    }

    pub fn export(&self) -> ScriptWait {
        ScriptWait::Pane {
            pane: self.pane,
            statuses: self.wanted.clone(),
            is_patient: self.is_patient,
            with_states: self.with_states,
        }
    }

    /// Whether the pane has reached what the script waits for.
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

    /// Checks a single change of a pane, so that a status counts even if it lasts only a moment. Returns
    /// whether the wait continues.
    pub fn handle_pane_change(
        &self,
        client: ClientId,
        pane: &PaneDetails,
        clients: &mut Clients,
    ) -> bool {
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

    /// Returns whether the wait continues. If not, sends the result to the script.
    pub fn keeps_waiting(
        &mut self,
        client: ClientId,
        cache: &PaneCache,
        clients: &mut Clients,
    ) -> bool {
        let end = match cache.pane(self.pane) {
            None => Some(Waited::Exited),
            Some(pane) if self.is_met(pane) => Some(Waited::Reached(pane.info.status)),
            Some(pane) => {
                let outcome = blocked_outcome(pane, self.is_patient);
                match outcome.or_else(|| self.failure_outcome(pane)) {
                    Some(Waited::NeedsPerson(status, why))
                        if status.is_ready() && self.with_states =>
                    {
                        Some(Waited::Unfinished(pane.info.state, why))
                    }
                    other => other,
                }
            }
        };
        let keeps_waiting = end.is_none();
        match end {
            // Store first, since the script may read the cue log next.
            Some(end) => clients.send_when_stored(client, ServerMessage::Waited(end)),
            None if !std::mem::replace(&mut self.has_sent_waiting, true) => {
                clients.send(client, ServerMessage::Waiting)
            }
            None => {}
        }
        keeps_waiting
    }

    /// Returns the wait's result if the pane's work has failed or was stopped. A wait for specific statuses
    /// ends only if the agent cannot continue.
    fn failure_outcome(&self, pane: &PaneDetails) -> Option<Waited> {
        let info = &pane.info;
        let is_stuck = info.paused && !info.queue.is_empty() || !info.status.is_ready();
        let verb = match info.state {
            _ if !info.connected || !self.wanted.is_empty() && !is_stuck => return None,
            State::Failed => "has failed",
            State::Stopped => "is stopped",
            // The failure was dismissed, but the agent keeps the error status until its next turn.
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

/// Builds the result which says that a pane needs the user. `why` follows the pane's name.
pub fn needs_person(pane: &PaneDetails, why: &str) -> Waited {
    Waited::NeedsPerson(pane.info.status, format!("{} {why}", pane.info.name))
}

/// Returns an error for the script if the pane is closing only because the user removed its host.
pub fn forgotten_host_error(pane: PaneId, cache: &PaneCache) -> Option<ServerMessage> {
    let host = cache.pane(pane)?.info.host.as_ref()?;
    let why = format!(
        "{host} was forgotten; its panes keep running, and `cuebar host add {host}` shows them again"
    );
    (cache.hosts.iter().all(|known| known.name != *host))
        .then_some(ServerMessage::Error(Fault::Failed(why)))
}

/// Returns the wait's result if the agent cannot continue by itself, because it has exited or needs the user.
/// With `is_patient`, needing the user does not end the wait.
pub fn blocked_outcome(pane: &PaneDetails, is_patient: bool) -> Option<Waited> {
    let info = &pane.info;
    match info.state {
        _ if !info.connected => None,
        State::Working => None,
        _ if info.status == Status::Exited => Some(Waited::Exited),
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
