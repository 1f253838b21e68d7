//! The commands that wait for their answers, and what is to follow each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::layout::Axis;
use crate::protocol::{Answer, Command, CueState, Fault, PaneId, Placement, RequestId, Restored};

/// What is done with an answer, whether or not whatever asked is still open.
pub enum OnAnswer {
    /// Only a failure is told.
    ShowError,
    /// The person did not ask for it, so not even a failure is told.
    IgnoreError,
    /// The answer may say which processes were spared.
    ShowSparedProcesses,
    /// The answer may carry a warning about the button's cue.
    ShowButtonWarning,
    /// Text that the person wrote, and that must not be lost if it is refused.
    SaveTextIfRefused(String),
    ShowNewPane {
        split: Option<Axis>,
        choices: Option<NewAgentChoices>,
    },
    FinishRestore,
    StoreHostPrograms(String),
    /// The answer is about the repository in this folder, on that host.
    StoreRepository((Option<String>, PathBuf)),
    /// The answer holds a reply of this pane's, which is to go to another.
    ForwardReply(PaneId),
    AnnounceReview,
    /// A pane's history has come from its machine, and the person wanted this of it.
    BrowseHistory(PaneId, super::handle::HistoryRequest),
}

/// What the New agent form offers again next time.
pub struct NewAgentChoices {
    pub program: String,
    pub folder: Option<PathBuf>,
    pub flags: String,
}

pub struct PendingRequest {
    /// The pane on screen that the command is about. Its messages stay with that pane.
    pub pane: Option<PaneId>,
    pub on_answer: OnAnswer,
}

#[derive(Default)]
pub struct PendingRequests {
    pub last: RequestId,
    waiting: BTreeMap<RequestId, PendingRequest>,
    /// Copies of the commands that may come back for the person's consent.
    resendable: BTreeMap<RequestId, Command>,
    /// The request whose consent is being asked for. It is not under way meanwhile.
    awaiting_consent: Option<(RequestId, PendingRequest)>,
}

impl PendingRequests {
    pub fn add(&mut self, request: PendingRequest) -> RequestId {
        self.last.0 += 1;
        self.waiting.insert(self.last, request);
        self.last
    }

    pub fn take(&mut self, id: RequestId) -> Option<PendingRequest> {
        self.resendable.remove(&id);
        self.resume_after_consent(id);
        self.waiting.remove(&id)
    }

    pub fn remember_command(&mut self, id: RequestId, command: &Command) {
        if matches!(command, Command::Open(_) | Command::Send(_)) {
            self.resendable.insert(id, command.clone());
        }
    }

    /// Sets a request aside while the person is asked, and returns its command.
    pub fn suspend_for_consent(&mut self, id: RequestId) -> Option<Command> {
        let command = self.resendable.get(&id)?.clone();
        let request = self.waiting.remove(&id)?;
        if let Some((earlier, _)) = self.awaiting_consent.replace((id, request)) {
            self.resendable.remove(&earlier);
        }
        Some(command)
    }

    pub fn resume_after_consent(&mut self, id: RequestId) {
        self.waiting.extend(
            self.awaiting_consent
                .take_if(|awaiting_consent| awaiting_consent.0 == id),
        );
    }

    /// Whether a pane is being opened or restored.
    pub fn is_opening(&self) -> bool {
        self.waiting.values().any(|request| {
            matches!(
                request.on_answer,
                OnAnswer::ShowNewPane { .. } | OnAnswer::FinishRestore
            )
        })
    }

    pub fn is_fetching_history(&self) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(request.on_answer, OnAnswer::BrowseHistory(..)))
    }

    pub fn is_restoring(&self) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(request.on_answer, OnAnswer::FinishRestore))
    }

    pub fn is_sending(&self, text: &str) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(&request.on_answer, OnAnswer::SaveTextIfRefused(sent) if sent == text))
    }
}

/// Why the pane did not take the cues, if it did not.
pub fn placement_error(placement: &Placement) -> Option<&str> {
    let failed = placement
        .cues
        .iter()
        .find(|cue| cue.state == CueState::Failed)?;
    Some(&failed.detail)
}

/// All that went wrong with a command, in a person's words.
pub fn error_message(result: &Result<Answer, Fault>) -> Option<String> {
    let mut reasons = Vec::new();
    match result {
        Err(fault) => reasons.push(fault.to_string()),
        Ok(Answer::Restored(Restored { faults, .. })) => reasons.clone_from(faults),
        Ok(Answer::Placed(placements)) => {
            for placement in placements {
                match placement_error(placement) {
                    Some(why) if placements.len() > 1 => {
                        reasons.push(format!("{}: {why}", placement.name))
                    }
                    Some(why) => reasons.push(why.to_owned()),
                    None => {}
                }
            }
        }
        Ok(_) => {}
    }
    (!reasons.is_empty()).then(|| reasons.join("\n"))
}
