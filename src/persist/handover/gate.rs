//! A pane's queue and the person's draft, in a handover.

use serde::{Deserialize, Serialize};

use crate::persist::{Cue, Record};
use crate::protocol::{CueId, PauseReason, Uptime};

#[derive(Serialize, Deserialize)]
pub struct GateHandover {
    pub cues: Vec<Cue>,
    /// Oldest first.
    pub pauses: Vec<Pause>,
    /// The newest cue that was queued when the queue was paused.
    pub newest_at_pause: Option<CueId>,
    pub limit: Option<ReachedLimit>,
    /// The cue whose wait alone keeps the idle agent from going on.
    pub current_wait: Option<CueId>,
    pub checks: Option<PassedChecks>,
    pub record: Record,
    /// The cue that Retry would queue again.
    pub retryable: Option<Cue>,
    pub sent: Option<SentHandover>,
    /// The number of the turn that one of the agent's own commands begins, and not a prompt.
    pub command_turn: Option<u64>,
    /// When the person pressed Esc or Ctrl+C during the running turn.
    pub stop_key: Option<Uptime>,
    /// Text that the person typed and that did not reach the agent.
    pub held: String,
    pub draft: DraftHandover,
}

/// How many of one cue's checks have passed since the turn with this number began.
#[derive(Serialize, Deserialize)]
pub struct PassedChecks {
    pub cue: CueId,
    pub turns_begun: u64,
    pub passed: usize,
}

/// One reason for which a queue is paused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub reason: PauseReason,
    /// In plain words, such as "you interrupted the turn".
    pub detail: String,
    /// The cue that caused it. A late receipt for that cue lifts the pause.
    pub cue: Option<CueId>,
}

/// A usage limit that ended a turn.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReachedLimit {
    pub at: Uptime,
    /// In seconds since 1970, as the agent reported it.
    pub resets_at: Option<i64>,
    /// Whether the agent is to be told to go on after the reset, whatever the config says.
    #[serde(rename = "continues")]
    pub continue_requested: bool,
    /// Whether the cue that tells it so has been queued.
    pub is_answered: bool,
}

/// The latest cue whose Enter was written.
#[derive(Serialize, Deserialize)]
pub struct SentHandover {
    pub cue: Cue,
    pub stage: SentStage,
    pub picker: PickerStage,
    /// The person has pressed no key since the box was last empty.
    pub untouched: bool,
    pub before: BeforeEnter,
    /// It was sent with Send now.
    pub forced: bool,
    /// It was sent to a program whose input box cuebar cannot read.
    pub blind: bool,
}

/// What the agent had reported when a cue's Enter was written. Only later reports count as evidence.
#[derive(Clone, Serialize, Deserialize)]
pub struct BeforeEnter {
    pub turns_begun: u64,
    pub prompts_taken: u64,
    /// The rows on its screen that complain of an unknown command.
    pub rejections: Vec<String>,
}

/// How far a sent cue is from its final receipt.
#[derive(Clone, Serialize, Deserialize)]
pub enum SentStage {
    /// It has left the box, and a hook may still block it. `how` is the evidence for its receipt.
    Taken {
        how: String,
        since: Uptime,
    },
    /// It is unconfirmed, and evidence may still come until then.
    Late {
        until: Uptime,
    },
    Settled,
}

/// What has become of a picker that a sent command may open.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum PickerStage {
    Unseen,
    Open,
    /// The person pressed Esc in it at that moment.
    Escaped(Uptime),
    Over,
}

/// What the person's keys have put in the agent's box, whatever the screen shows.
#[derive(Serialize, Deserialize)]
pub struct DraftHandover {
    pub before_caret: String,
    pub after_caret: String,
    pub last_key: LastKey,
    /// The hint that the empty box showed before the first of these keys.
    pub hint_before: Option<String>,
    /// A key, such as Up, has filled the box with text that is not known.
    pub is_incomplete: bool,
    /// When a key asked the clipboard or an editor to fill the box.
    pub fetch_since: Option<Uptime>,
    pub last_typed: Option<Uptime>,
}

/// The kind of the person's last key, where that changes what an empty-looking box means.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum LastKey {
    /// Its effect on the draft is known.
    #[default]
    Understood,
    /// It may have moved the caret, or put the draft aside. If a turn has begun since, it sent it.
    Unknown { turns_begun: u64 },
    /// End, which reveals a draft that the caret's place had made look like a hint.
    End,
    /// Esc. A second one clears the box.
    Escape,
}
