//! Tracks the commands that have been sent and not yet answered.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::persist::Axis;
use crate::protocol::{
    Answer, Command, CueState, Fault, PaneCommand, PaneId, Placement, RequestId, Restored,
};

/// What to do when a command is answered, even if the component that sent it has closed.
pub enum OnAnswer {
    /// Show a message if the command failed. This is the default.
    ShowError,
    /// Show no message on failure. For commands that the interface sends on its own.
    IgnoreError,
    /// Also show the text that the command answers with, if any.
    ShowText,
    /// After a press of a bar button, show the warning that comes with its cue, if any.
    ShowButtonWarning,
    /// The command carries text that the user wrote. If it fails after its form has closed, save
    /// the text as a prompt, unless the composer still has it.
    SaveTextIfRefused(String),
    /// Focus the pane that the command opened.
    ShowNewPane {
        /// The direction of a new split for the pane. With `None` it replaces the focused pane.
        split: Option<Axis>,
        /// The New agent form's values, which are remembered if the pane opens.
        choices: Option<NewAgentChoices>,
    },
    /// Show the shell or the tool that the command opened over this pane.
    ShowOver(PaneId),
    /// Store which of these folders exist.
    StoreFolders(Vec<PathBuf>),
    /// Like `ShowError`, but marks the command as a restore, so that a second one is not sent
    /// meanwhile.
    FinishRestore,
    /// Store the answer as the list of programs on this host.
    StoreHostPrograms(String),
    /// Store the answer as the repository survey for this host and folder.
    StoreRepository((Option<String>, PathBuf)),
    /// Say that a task was queued. The person stays where they are, to write the next.
    AnnounceTask,
    /// Show which agent was asked to review.
    AnnounceReview,
    /// The remote pane's history has been fetched. Scroll, select or search as the user asked.
    BrowseHistory(PaneId, super::handle::HistoryRequest),
}

/// Values from the New agent form that it suggests the next time it opens.
pub struct NewAgentChoices {
    pub program: String,
    pub folder: Option<PathBuf>,
    pub flags: String,
}

/// A command that has been sent and not yet answered.
pub struct PendingRequest {
    /// The visible pane that the command targets, if any. Messages about the result show with that
    /// pane.
    pub pane: Option<PaneId>,
    pub on_answer: OnAnswer,
}

/// All of one client's unanswered commands, by request id.
#[derive(Default)]
pub struct PendingRequests {
    /// The most recently assigned id.
    pub last: RequestId,
    waiting: BTreeMap<RequestId, PendingRequest>,
    /// Copies of commands that may need the user's consent, so that they can be sent again.
    resendable: BTreeMap<RequestId, Command>,
    /// The request for which the consent dialog is open. It does not count as in progress.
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

    /// Keeps a copy of the command if the server may answer that it needs consent.
    pub fn remember_command(&mut self, id: RequestId, command: &Command) {
        if matches!(
            command,
            Command::Open(_)
                | Command::Task(_)
                | Command::Send(_)
                | Command::Pane(_, PaneCommand::RunTool { .. })
        ) {
            self.resendable.insert(id, command.clone());
        }
    }

    /// Suspends a request while the user is asked for consent, and returns its command.
    pub fn suspend_for_consent(&mut self, id: RequestId) -> Option<Command> {
        let command = self.resendable.get(&id)?.clone();
        let request = self.waiting.remove(&id)?;
        if let Some((earlier, _)) = self.awaiting_consent.replace((id, request)) {
            self.resendable.remove(&earlier);
        }
        Some(command)
    }

    /// Moves a suspended request back among those in progress.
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

    /// Whether an unanswered command carries exactly this text from a form.
    pub fn is_sending(&self, text: &str) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(&request.on_answer, OnAnswer::SaveTextIfRefused(sent) if sent == text))
    }
}

/// Returns the reason why a pane rejected the cues, or `None` if it accepted them.
pub fn placement_error(placement: &Placement) -> Option<&str> {
    let failed = placement
        .cues
        .iter()
        .find(|cue| cue.state == CueState::Failed)?;
    Some(&failed.detail)
}

/// Returns a message for the user that lists all of a command's failures, or `None` on full
/// success.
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
