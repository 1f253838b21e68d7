//! The commands that wait for their answers, and what is to follow each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::persist::Axis;
use crate::protocol::{Answer, Command, CueState, Fault, PaneId, Placement, RequestId, Restored};

/// What is done with an answer, whether or not whatever asked is still open.
pub enum Sequel {
    /// Only a failure is told.
    None,
    /// The person did not ask for it, so not even a failure is told.
    Silence,
    /// The answer may say which processes were spared.
    Stopped,
    /// The answer may carry a warning about the button's cue.
    Pressed,
    /// Text that the person wrote, and that must not be lost if it is refused.
    Composed(String),
    Opened {
        split: Option<Axis>,
        choices: Option<NewAgentChoices>,
    },
    Restored,
    ProgramsOn(String),
    /// The answer is about the repository in this folder, on that host.
    Surveyed((Option<String>, PathBuf)),
    /// The answer holds a reply of this pane's, which is to go to another.
    HandOn(PaneId),
    Reviewing,
    /// A pane's history has come from its machine, and the person wanted this of it.
    History(PaneId, super::handle::Browse),
}

/// What the New agent form offers again next time.
pub struct NewAgentChoices {
    pub program: String,
    pub folder: Option<PathBuf>,
    pub flags: String,
}

pub struct Request {
    /// The pane on screen that the command is about. Its messages stay with that pane.
    pub about: Option<PaneId>,
    pub sequel: Sequel,
}

#[derive(Default)]
pub struct Requests {
    pub last: RequestId,
    waiting: BTreeMap<RequestId, Request>,
    /// Copies of the commands that may come back for the person's consent.
    repeatable: BTreeMap<RequestId, Command>,
    /// The request whose consent is being asked for. It is not under way meanwhile.
    held: Option<(RequestId, Request)>,
}

impl Requests {
    pub fn add(&mut self, request: Request) -> RequestId {
        self.last.0 += 1;
        self.waiting.insert(self.last, request);
        self.last
    }

    pub fn take(&mut self, id: RequestId) -> Option<Request> {
        self.repeatable.remove(&id);
        self.release(id);
        self.waiting.remove(&id)
    }

    pub fn note_command(&mut self, id: RequestId, command: &Command) {
        if matches!(command, Command::Open(_) | Command::Send(_)) {
            self.repeatable.insert(id, command.clone());
        }
    }

    /// Sets a request aside while the person is asked, and returns its command.
    pub fn hold(&mut self, id: RequestId) -> Option<Command> {
        let command = self.repeatable.get(&id)?.clone();
        let request = self.waiting.remove(&id)?;
        if let Some((earlier, _)) = self.held.replace((id, request)) {
            self.repeatable.remove(&earlier);
        }
        Some(command)
    }

    pub fn release(&mut self, id: RequestId) {
        self.waiting.extend(self.held.take_if(|held| held.0 == id));
    }

    /// Whether a pane is being opened or restored.
    pub fn is_opening(&self) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(request.sequel, Sequel::Opened { .. } | Sequel::Restored))
    }

    pub fn is_fetching_history(&self) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(request.sequel, Sequel::History(..)))
    }

    pub fn is_restoring(&self) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(request.sequel, Sequel::Restored))
    }

    pub fn is_sending(&self, text: &str) -> bool {
        self.waiting
            .values()
            .any(|request| matches!(&request.sequel, Sequel::Composed(sent) if sent == text))
    }
}

/// Why the pane did not take the cues, if it did not.
pub fn refusal_in(placement: &Placement) -> Option<&str> {
    let failed = placement
        .cues
        .iter()
        .find(|cue| cue.state == CueState::Failed)?;
    Some(&failed.detail)
}

/// All that went wrong with a command, in a person's words.
pub fn refusal(result: &Result<Answer, Fault>) -> Option<String> {
    let mut reasons = Vec::new();
    match result {
        Err(fault) => reasons.push(fault.to_string()),
        Ok(Answer::Restored(Restored { faults, .. })) => reasons.clone_from(faults),
        Ok(Answer::Placed(placements)) => {
            for placement in placements {
                match refusal_in(placement) {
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
