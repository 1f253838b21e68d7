//! Everything that the views may know. The server fills it in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use crate::agent::{Command, Offer};
use crate::config::{Config, Project};
use crate::protocol::{Button, CueInfo, PaneId, PaneInfo};
use crate::term::Terminal;

pub struct World<'a> {
    /// In the person's order.
    pub panes: &'a [PaneView],
    pub terminal: &'a dyn Fn(PaneId) -> Option<&'a Terminal>,
    pub config: &'a Config,
    /// What is wrong with the config, a profile or the stored state. Shown until it is mended.
    pub problems: &'a [String],
    pub machine: &'a Machine,
    pub now: Instant,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PaneView {
    pub id: PaneId,
    pub info: PaneInfo,
    pub status_since: Instant,
    /// The main checkout of the pane's repository, which its worktrees share.
    pub repository: Option<PathBuf>,
    /// Whether the pane's folder is a linked git worktree.
    pub worktree: bool,
    /// Empty for a program with no profile.
    pub offers: BTreeMap<Button, Offer>,
    pub catalog: Rc<Catalog>,
    /// Whether the person may send the first cue on their own judgement.
    pub send_now: bool,
    /// Whether there is a cue whose turn did not complete.
    pub retry: bool,
    pub suspended: bool,
    /// The latest receipts, oldest first, each with its time.
    pub receipts: Vec<(Instant, CueInfo)>,
    /// Something that the person should know, such as that a key was dropped.
    pub notice: Option<(Instant, String)>,

    /// Since when the pane has needed a person.
    pub needs_person: Option<Instant>,
}

/// The commands of a pane's agent and project, as of the last `Effect::Scan`.
#[derive(Debug, Default, PartialEq)]
pub struct Catalog {
    pub commands: Vec<Command>,
    pub project: Project,
}

/// What a new pane can be made from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// The installed agents, then the demo, then the person's shell.
    pub programs: Vec<Program>,
    /// The folder in which this client was started.
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// Panes that a crash, reboot or shutdown ended.
    pub restorable: Vec<Restorable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// Such as "Claude Code".
    pub title: String,
    pub command: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Restorable {
    pub name: String,
    pub cwd: PathBuf,
    pub queued: usize,
}
