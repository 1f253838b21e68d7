//! The demo agent's part in `cuebar demo`. Every pane of the tour reads the same files to learn how
//! far the user has come, so the guide is right on whichever pane is on screen.

use std::path::PathBuf;
use std::time::Duration;

use super::script::{DemoDialog, DemoTurn, TurnEnding};
use super::shop::{self, Cart};

/// The variable that names the tour's folder. A demo agent that has it plays in the tour.
pub const FOLDER_VARIABLE: &str = "CUEBAR_TOUR";
/// The variable that holds the leader key, as it is shown on screen.
pub const LEADER_VARIABLE: &str = "CUEBAR_TOUR_LEADER";
/// The branch and the prompt of the task that waits for an approval.
pub const OTHER_TASK: (&str, &str) = ("date-picker", "Add a date picker");
/// How often a pane looks at the tour's files.
pub(super) const REFRESH_INTERVAL: Duration = Duration::from_millis(200);
/// How long an edit takes, which is long enough to read the guide meanwhile.
const EDIT_DURATION: Duration = Duration::from_secs(4);
/// The link in the tour's folder to the worktree of the user's task.
const TASK_LINK: &str = "task";

const FIXED_REPLY: &str = "Added 8% tax. The check failed once, so I rounded the total.\n\n\
    **Tour:** Enter shows the diff. There, L opens Land, Enter merges, and Enter again removes the \
    worktree.";

/// Which pane of the tour an agent plays. It follows from the agent's folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The pane in the main checkout, where the tour starts and ends.
    Guide,
    /// A task that the user started.
    Task,
    /// The task that waits for an approval.
    OtherTask,
}

/// How far the user's task has come. A string is the task's name.
pub(super) enum Stage {
    NoTask,
    Working(String),
    Fixing,
    Done(String),
    Landed(String),
    CleanedUp,
}

/// What one demo agent knows of the tour.
pub(super) struct Tour {
    pub leader: String,
    pub role: Role,
    pub stage: Stage,
    folder: PathBuf,
    /// The agent's working folder.
    checkout: PathBuf,
    /// The state of `checkout`.
    cart: Option<Cart>,
}

impl Tour {
    /// Returns the tour that this process runs in. An agent outside the tour's folder plays no
    /// part, so that it never edits a real repository.
    pub fn from_environment() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
        let checkout = std::env::current_dir().ok()?;
        let role = if !checkout.starts_with(&folder) {
            return None;
        } else if checkout == shop::main_checkout(&folder) {
            Role::Guide
        } else if checkout.ends_with(OTHER_TASK.0) {
            Role::OtherTask
        } else {
            Role::Task
        };
        Some(Self {
            leader: std::env::var(LEADER_VARIABLE).ok()?,
            role,
            stage: Stage::NoTask,
            cart: Cart::read(&checkout),
            folder,
            checkout,
        })
    }

    /// Reads the stage from the tour's files. The guide follows the first task that is started, or
    /// the next one if that is removed without landing.
    pub fn refresh(&mut self) {
        let link = self.folder.join(TASK_LINK);
        let is_landed = Cart::read(&shop::main_checkout(&self.folder)) == Some(Cart::Finished);
        self.cart = Cart::read(&self.checkout);
        if self.role == Role::Task && self.cart.is_some() && !is_landed && !link.exists() {
            // If two tasks do this at once, either may win.
            let _ = std::fs::remove_file(&link);
            let _ = std::os::unix::fs::symlink(&self.checkout, &link);
        }
        let task = link.read_link().unwrap_or_default();
        let name = task.file_name().unwrap_or_default().display().to_string();
        self.stage = match (Cart::read(&link), is_landed) {
            (None, false) => Stage::NoTask,
            (Some(Cart::Untaxed), false) => Stage::Working(name),
            (Some(Cart::Unrounded), false) => Stage::Fixing,
            (Some(Cart::Finished), false) => Stage::Done(name),
            (Some(_), true) => Stage::Landed(name),
            (None, true) => Stage::CleanedUp,
        };
    }

    /// Returns the scripted turn for a prompt, if the story has one. A task adds sales tax whatever
    /// its prompt says, and takes the next prompt for the output of the failed check.
    pub fn scripted_turn(&self, prompt: &str) -> Option<DemoTurn> {
        let edit = |action, reply| DemoTurn {
            duration: EDIT_DURATION,
            ..DemoTurn::plain(prompt.to_owned(), TurnEnding::Edit { action, reply })
        };
        match (self.role, self.cart?) {
            (Role::Task, Cart::Untaxed) => Some(edit("tax", "Added 8% tax.")),
            (Role::Task, Cart::Unrounded) => Some(edit("round", FIXED_REPLY)),
            (Role::OtherTask, _) if prompt == OTHER_TASK.1 => Some(DemoTurn::plain(
                prompt.to_owned(),
                TurnEnding::Ask(DemoDialog::Install),
            )),
            _ => None,
        }
    }
}
