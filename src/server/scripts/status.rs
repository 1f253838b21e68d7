//! When `wait` is over.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::core::{ClientId, PaneState};
use crate::protocol::{Fault, Outcome, PaneId, Reason, Reply, Status, Waited, carry};
use crate::server::board::Board;
use crate::server::clients::Clients;

/// A status that means waiting can flash by between two turns.
const SETTLE: Duration = Duration::from_millis(120);

const AFTER_LIMIT: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct StatusWait {
    pub pane: PaneId,
    wanted: Vec<Status>,
    is_patient: bool,
    is_told_to_wait: bool,
    #[serde(with = "carry")]
    pub settles_at: Option<Instant>,
}

impl StatusWait {
    pub fn new(pane: PaneId, wanted: Vec<Status>, is_patient: bool) -> Self {
        Self {
            pane,
            wanted,
            is_patient,
            is_told_to_wait: false,
            settles_at: None,
        }
    }

    fn is_met(&self, pane: &PaneState) -> bool {
        let info = &pane.info;
        let is_wanted = if info.status.is_ready() {
            self.wanted.iter().copied().any(Status::is_ready)
                && info.queue.is_empty()
                && !pane.shows_picker
        } else {
            self.wanted.contains(&info.status)
        };
        is_wanted && !info.guessed && info.connected
    }

    /// Returns whether the wait goes on.
    pub fn glimpse(&self, client: ClientId, pane: &PaneState, clients: &mut Clients) -> bool {
        let is_over = pane.id == self.pane && !pane.info.status.is_ready() && self.is_met(pane);
        if is_over {
            clients.send(client, Reply::Waited(Waited::Reached(pane.info.status)));
        }
        !is_over
    }

    pub fn goes_on(
        &mut self,
        client: ClientId,
        board: &Board,
        clients: &mut Clients,
        now: Instant,
    ) -> bool {
        self.settles_at = None;
        let end = match board.pane(self.pane) {
            None => Some(Waited::Exited),
            // Whether the agent goes on after a limit is known only a moment later.
            Some(pane)
                if !self.is_met(pane)
                    && pane.info.last_outcome == Some(Outcome::Limit)
                    && now < pane.status_since + AFTER_LIMIT =>
            {
                self.settles_at = Some(pane.status_since + AFTER_LIMIT);
                None
            }
            Some(pane) if !self.is_met(pane) => {
                obstacle(pane, self.is_patient).or_else(|| stuck_queue(pane))
            }
            Some(pane) if pane.info.status.is_ready() && now < pane.status_since + SETTLE => {
                self.settles_at = Some(pane.status_since + SETTLE);
                None
            }
            Some(pane) => Some(Waited::Reached(pane.info.status)),
        };
        let goes_on = end.is_none();
        match end {
            Some(end) => clients.send(client, Reply::Waited(end)),
            None if !std::mem::replace(&mut self.is_told_to_wait, true) => {
                clients.send(client, Reply::Waiting)
            }
            None => {}
        }
        goes_on
    }
}

pub fn needs_person(pane: &PaneState, why: &str) -> Waited {
    Waited::NeedsPerson(pane.info.status, format!("{} {why}", pane.info.name))
}

/// The end of a wait for a pane that is closing only because its host was forgotten.
pub fn forgotten(pane: PaneId, board: &Board) -> Option<Reply> {
    let host = board.pane(pane)?.info.host.as_ref()?;
    let why = format!(
        "{host} was forgotten; its panes keep running, and `cuebar host add {host}` shows them again"
    );
    (board.hosts.iter().all(|known| known.name != *host))
        .then_some(Reply::Error(Fault::Failed(why)))
}

/// Why the agent cannot go on by itself. To the patient a dialog is no obstacle.
pub fn obstacle(pane: &PaneState, is_patient: bool) -> Option<Waited> {
    let why = match pane.info.status {
        _ if !pane.info.connected => return None,
        Status::Exited => return Some(Waited::Exited),
        _ if is_patient => return None,
        Status::Approval => "needs an approval",
        Status::Question => "asked a question",
        _ if pane
            .info
            .queue
            .iter()
            .any(|cue| cue.reason == Some(Reason::Person)) =>
        {
            "waits for your go-ahead; give it with `cuebar resume PANE`"
        }
        _ if pane.shows_picker => "shows a picker or a dialog",
        _ => return None,
    };
    Some(needs_person(pane, why))
}

fn stuck_queue(pane: &PaneState) -> Option<Waited> {
    let info = &pane.info;
    let is_stuck = info
        .queue
        .iter()
        .all(|cue| cue.reason == Some(Reason::Paused));
    let why = match (info.status, &info.pause_detail) {
        _ if !is_stuck || !info.connected => return None,
        (Status::Error, _) => "ended its turn in an error".to_owned(),
        (_, Some(why)) if !info.queue.is_empty() => {
            format!(
                "has a paused queue ({why}); look at it, then run `cuebar resume {}`",
                info.name
            )
        }
        _ => return None,
    };
    Some(needs_person(pane, &why))
}
