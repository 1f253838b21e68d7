//! The subcommands that control a pane and its queue, such as `pause` and `stop`.
//!
//! To add one, give it a variant of [`PaneSubcommand`] and an arm in [`run`], and name it in a group of `help.rs`.

use anyhow::Result;
use clap::Subcommand;

use super::arguments::{CueOptions, RECEIPT_EXIT_CODES_HELP};
use super::{Exit, Recipient, print, send};
use crate::config::Paths;
use crate::protocol::{CueId, What, pane_request};

// These are top-level subcommands. Each doc comment is help text.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum PaneSubcommand {
    /// Withdraw one cue, or all of a pane's
    Cancel {
        /// The pane's name, as `list` shows it
        pane: String,
        /// The cue's id, from its receipt
        id: Option<String>,
    },
    /// Hold a pane's queue until `resume`
    Pause {
        /// The pane's name, as `list` shows it
        pane: String,
    },
    /// Queue again the cue whose turn did not complete, and carry on
    Retry {
        /// The pane's name, as `list` shows it
        pane: String,
    },
    /// Carry on after a pause, a stop or a failure, or with the cue that waits for you
    Resume {
        /// The pane's name, as `list` shows it
        pane: String,
    },
    /// Restart agents with their conversations, each once it is idle with no draft, dialog or task
    #[command(after_help = RECEIPT_EXIT_CODES_HELP)]
    Restart {
        #[arg(required_unless_present = "all", value_name = "PANE")]
        panes: Vec<String>,
        /// Every running agent
        #[arg(long, conflicts_with = "panes")]
        all: bool,
        #[command(flatten)]
        options: CueOptions,
    },
    /// End a pane and all its processes
    Stop {
        /// The pane's name, as `list` shows it
        pane: String,
    },
}

/// Runs one of these subcommands.
pub fn run(paths: &Paths, command: PaneSubcommand) -> Result<Exit> {
    let to = |pane: String| Recipient::pane(paths, &pane);
    match command {
        PaneSubcommand::Cancel { pane, id } => {
            let cue = id
                .map(CueId::try_from)
                .transpose()
                .map_err(anyhow::Error::msg)?;
            to(pane)?.call(pane_request::Cancel { cue })?
        }
        PaneSubcommand::Pause { pane } => to(pane)?.call(pane_request::Pause {})?,
        PaneSubcommand::Retry { pane } => to(pane)?.call(pane_request::Retry {})?,
        PaneSubcommand::Resume { pane } => to(pane)?.call(pane_request::Resume {})?,
        PaneSubcommand::Restart { panes, options, .. } => {
            return send::send_order(paths, &panes, What::Restart, &options);
        }
        PaneSubcommand::Stop { pane } => {
            if let Some(left_running) = to(pane)?.call(pane_request::Stop {})? {
                print::text(&left_running)?;
            }
        }
    }
    Ok(Exit::Done)
}
