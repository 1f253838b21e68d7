//! The command line's arguments and help texts. clap shows the doc comments of its types as help, so notes
//! for programmers on those types are plain comments.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::pane::PaneSubcommand;
use crate::protocol::{Clock, Dimensions, Moment, Status};

/// The text at the end of `cuebar --help`.
const EXAMPLES_HELP: &str = "\
Examples:
  cuebar demo                                  Take the two-minute tour
  cuebar run claude                            Open Claude Code under the bar
  cuebar run --detach --name api -- codex      Open Codex in the background
  cuebar send api 'Run the tests'              Cue a prompt and wait for its receipt
  cuebar ask api 'Review this' | cuebar send web -

Inside, press Ctrl+\\ and then Space for the palette, ? for the keys or d to detach.";

/// The help text that lists the exit codes of the subcommands that wait for a cue's receipt.
pub const RECEIPT_EXIT_CODES_HELP: &str = "\
Exit codes: 0 delivered (with --no-wait, queued), 3 nothing was submitted and the cue is gone,
4 unconfirmed, 2 wrong usage, 1 any other error. A timeout or Ctrl+C withdraws a queued cue.";

/// The help text that lists the exit codes of `ask` and `wait`.
const WAIT_EXIT_CODES_HELP: &str = "\
Exit codes: 0 done, 3 timed out or nothing was submitted, 4 unconfirmed, 5 it failed, was stopped or needs a person,
6 it has exited, 7 `ask` timed out after its prompt was delivered, 2 wrong usage, 1 any other error.";

/// Run coding agents in a terminal, under an action bar that never touches your draft.
///
/// With no command, attaches to your panes.
#[derive(Parser)]
#[command(name = "cuebar", version, after_help = EXAMPLES_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
}

// Every hook of an agent starts cuebar, so only the arguments of the chosen subcommand are set up.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Attach to your panes, as `cuebar` alone does, or to one of them
    Attach {
        /// Show only this pane and its bar, as in a tmux split or an editor
        pane: Option<String>,
    },
    /// Take a tour, with no agent and no account
    Demo,
    /// Queue a task: a prompt with a branch, a worktree and an agent of its own
    #[command(
        after_help = "To limit how many tasks work at once, set max_working in your config.toml. `cuebar config check` names that file."
    )]
    Task(super::task::TaskArgs),
    /// Open a pane and attach to it
    Run(RunArgs),
    /// Cue a prompt or slash command, and wait for its receipt
    #[command(after_help = RECEIPT_EXIT_CODES_HELP, override_usage = "cuebar send [OPTIONS] <PANE[,PANE...]> <TEXT>\n       cuebar send [OPTIONS] --all <TEXT>")]
    Send {
        /// Send to every running agent
        #[arg(long)]
        all: bool,
        /// The panes, then the text. A text of - is read from standard input
        #[arg(required = true, value_name = "PANE|TEXT")]
        words: Vec<String>,
        #[command(flatten)]
        options: CueOptions,
    },
    /// Cue model, plan, review, context, compact, one of the agent's commands or a custom one
    #[command(after_help = RECEIPT_EXIT_CODES_HELP)]
    Do {
        /// The pane's name, as `list` shows it
        pane: String,
        action: String,
        /// Fill a custom command's {{NAME}}
        #[arg(long, value_name = "NAME=VALUE", value_parser = parse_key_value)]
        set: Vec<(String, String)>,
        #[command(flatten)]
        options: CueOptions,
    },
    /// Send a prompt, wait for its turn and print the agent's reply
    #[command(after_help = WAIT_EXIT_CODES_HELP)]
    Ask {
        /// The pane's name, as `list` shows it
        pane: String,
        /// The prompt, or - to read it from standard input
        text: String,
        /// Give up after this many seconds
        #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
        timeout: Option<Duration>,
        /// Keep waiting while a person answers a dialog
        #[arg(long)]
        patient: bool,
    },
    /// Wait until a pane's work is over, and exit with 0 only if it went well
    #[command(after_help = WAIT_EXIT_CODES_HELP)]
    Wait {
        /// With several, waits for all of them
        #[arg(required = true, value_name = "PANE", value_delimiter = ',')]
        panes: Vec<String>,
        /// Keep waiting while a person answers a dialog
        #[arg(long)]
        patient: bool,
        /// Wait for the agent's status alone, whatever became of its work
        #[arg(long = "for", value_name = "STATUS,...", value_delimiter = ',')]
        wanted: Vec<Status>,
        /// Give up after this many seconds
        #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
        timeout: Option<Duration>,
    },
    /// Print the last turn's final reply, whoever sent its prompt
    #[command(
        after_help = "Exit codes: 0 printed, 1 there is none, 5 the turn did not complete, 7 it has not ended yet."
    )]
    Reply {
        /// The pane's name, as `list` shows it
        pane: String,
    },
    /// Print a conversation's turns, oldest first
    Turns {
        /// The pane's name, as `list` shows it
        pane: String,
        /// Only the latest
        #[arg(long, value_name = "COUNT")]
        last: Option<NonZeroUsize>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Find text in the prompts and replies of all panes, ignoring case unless it has a capital
    Search {
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
        /// Only in this pane
        #[arg(long)]
        pane: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Open a pane with a copy of a conversation, and print its name
    Fork {
        /// The pane's name, as `list` shows it
        pane: String,
        /// The new pane's name
        #[arg(long)]
        name: Option<String>,
    },
    /// List the panes
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a pane's screen as text
    Read {
        /// The pane's name, as `list` shows it
        pane: String,
        /// Also print what has scrolled away
        #[arg(long)]
        history: bool,
    },
    /// Print changes of state, status, context use and receipts as JSON lines
    Events {
        /// Only this pane
        pane: Option<String>,
    },
    /// Say why a cue would or would not be written now
    Explain {
        /// The pane's name, as `list` shows it
        pane: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print what was cued, by whom, and how it and its checks ended
    Log {
        /// Only this pane
        pane: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Merge a pane's branch into its base, whole or not at all
    Land(LandArgs),
    /// Work with this repository's worktrees
    #[command(subcommand)]
    Worktree(WorktreeSubcommand),
    /// Work with other machines, whose panes are named HOST:PANE
    #[command(subcommand)]
    Host(HostSubcommand),
    #[command(flatten)]
    Pane(PaneSubcommand),
    /// Start the server anew from this binary. No pane ends
    Reload,
    /// End all panes and the server
    Shutdown,
    /// Open the panes that a crash, reboot or shutdown ended
    Restore(RestoreArgs),
    /// Read the shell commands of this project's .cuebar.toml, and allow them
    Allow,
    /// Check the agents, the config and this terminal
    Doctor,
    /// Work with the config
    #[command(subcommand)]
    Config(ConfigSubcommand),
    /// Work with profiles
    #[command(subcommand)]
    Profile(ProfileSubcommand),
    /// Save a pane's screen as a fixture for a bug report
    Capture {
        /// The pane's name, as `list` shows it
        pane: String,
        /// The folder to add it to
        #[arg(long, default_value = "cuebar-capture")]
        out: PathBuf,
    },
    /// Print a shell's completion script
    Completions { shell: CompletionShell },
    /// Print the manual page
    Man,
    /// Print a skill that teaches an agent to open, ask and wait for others
    Skill,
    // Run by ssh on a remote machine: connects standard input and output to that machine's server. With
    // `--environment`, prints the environment as JSON instead.
    #[command(hide = true)]
    Link {
        #[arg(long)]
        environment: bool,
    },
    // Kills the processes of a check whose server has died.
    #[command(hide = true)]
    EndCheck { session: i32, token: String },
    // Runs the server. For a reload, `--trial` only tests that this binary can load the handed-over state,
    // and `--inherit` names the descriptor that holds the state.
    #[command(hide = true)]
    Server {
        #[arg(long)]
        trial: bool,
        #[arg(long)]
        inherit: Option<i32>,
    },
    // Runs the scripted agent that the tour and the tests use.
    #[command(hide = true, disable_help_flag = true)]
    DemoAgent {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    // Run by an agent's hook: forwards the event to the server whose socket is in `folder`. `run` is the
    // token of the pane's run.
    #[command(hide = true)]
    Hook {
        folder: PathBuf,
        run: String,
        /// The person's own command, which gets the same input
        #[arg(long, allow_hyphen_values = true)]
        then: Option<String>,
        /// A file that says where to look for that command
        #[arg(long)]
        wraps: Option<PathBuf>,
        /// Added to the input as `hook`, for agents that do not name their events
        #[arg(long)]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct LandArgs {
    /// A pane, or the branch of a worktree of this repository
    #[arg(value_name = "PANE|BRANCH", required_unless_present = "undo")]
    pub pane: Option<String>,
    /// As one commit
    #[arg(long)]
    pub squash: bool,
    /// Even if its work failed or was stopped, and without the hooks and the check
    #[arg(long)]
    pub no_verify: bool,
    /// Push the branch and open its pull request instead
    #[arg(long, conflicts_with_all = ["squash", "no_verify"])]
    pub pr: bool,
    /// Take back this repository's latest landing
    #[arg(long, conflicts_with_all = ["pane", "squash", "no_verify", "pr"])]
    pub undo: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WorktreeSubcommand {
    /// List them, with or without a pane
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a worktree's panes and remove it, with its branch if that is merged
    Remove {
        /// Its branch, or its folder
        branch: String,
        /// Even if work would be lost, or the teardown fails
        #[arg(long)]
        force: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum HostSubcommand {
    /// List the hosts, and whether each is connected
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a machine's panes here, as `run --on` also does
    Add { host: String },
    /// Answer what ssh asks, such as a passphrase or a code, and connect
    Login { host: String },
    /// Stop showing its panes. They keep running
    Forget { host: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ConfigSubcommand {
    /// Report mistakes in the config, themes, profiles and this project's .cuebar.toml
    Check {
        /// Print the settings in force, as TOML
        #[arg(long)]
        show: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ProfileSubcommand {
    /// Run a profile against a folder of labelled screens, such as `cuebar capture` makes
    Check {
        profile: String,
        #[arg(default_value = "cuebar-capture")]
        folder: PathBuf,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CompletionShell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Args)]
pub struct RunArgs {
    /// The pane's name [default: the worktree's branch, or else the program's]
    #[arg(long)]
    pub name: Option<String>,
    /// The folder to run in [default: this one]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// The agent's profile [default: by the command's name]
    #[arg(long)]
    pub profile: Option<String>,
    /// Print the pane's name and do not attach
    #[arg(long)]
    pub detach: bool,
    /// The agent's size while nobody is attached
    #[arg(long, value_name = "COLSxROWS", value_parser = parse_size)]
    pub size: Option<Dimensions>,
    /// Run in a git worktree of this branch, making both if need be
    #[arg(long, value_name = "BRANCH")]
    pub worktree: Option<String>,
    /// What that branch starts from and lands in [default: the main checkout's branch]
    #[arg(long, value_name = "REF", requires = "worktree")]
    pub base: Option<String>,
    /// Queue this as the first cue
    #[arg(long, value_name = "TEXT")]
    pub prompt: Option<String>,
    /// Run on another machine, through ssh. The folder is then the home folder there
    #[arg(long, value_name = "HOST")]
    pub on: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct RestoreArgs {
    /// Only these, by name or number [default: the latest of each name]
    pub panes: Vec<String>,
    /// Name the panes that are on offer, and open none
    #[arg(long, conflicts_with_all = ["panes", "forget"])]
    pub list: bool,
    /// Drop these panes, or all, with their queued cues
    #[arg(long)]
    pub forget: bool,
    /// Resume conversations even if the variables that choose the endpoint or account have changed
    #[arg(long, conflicts_with_all = ["list", "forget"])]
    pub allow_other_account: bool,
    /// On another machine
    #[arg(long, value_name = "HOST")]
    pub on: Option<String>,
}

// The options that say when a cue may be sent, and how long the command waits for it.
#[derive(Args, Default)]
pub struct CueOptions {
    /// Withdraw the cue if it is still queued after this long
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    /// Return once the cue is queued
    #[arg(long, conflicts_with = "timeout")]
    pub no_wait: bool,
    // Keep waiting while the user answers a dialog. Only `ask` sets this.
    #[arg(skip)]
    pub patient: bool,
    /// Hold the cue until this time, such as 15:00 or '2030-01-31 9:00'
    #[arg(long, value_name = "TIME", value_parser = |text: &str| current_clock().at(text))]
    pub at: Option<Moment>,
    /// Hold it for this long, such as 90m
    #[arg(long = "in", value_name = "LENGTH", conflicts_with = "at", value_parser = |text: &str| current_clock().after(text))]
    pub within: Option<Moment>,
    /// Hold it until that pane has finished well
    #[arg(long, value_name = "PANE")]
    pub after: Option<String>,
    /// When its turn comes, send it only if this shell command succeeds in the pane's folder
    #[arg(long = "if", value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub check: Option<String>,
    /// Print each receipt as a line of JSON
    #[arg(long)]
    pub json: bool,
}

/// Returns the current time and time zone, against which `--at` and `--in` are parsed.
fn current_clock() -> Clock {
    Clock {
        now: jiff::Timestamp::now(),
        zone: jiff::tz::TimeZone::system(),
    }
}

/// Parses a number of seconds, such as `30` or `0.5`.
fn parse_seconds(text: &str) -> Result<Duration, String> {
    let number = text
        .parse()
        .ok()
        .filter(|seconds: &f64| (0.0..=1e9).contains(seconds));
    number
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a number of seconds, such as 30 or 0.5".into())
}

/// Parses a terminal size written as `COLSxROWS`.
fn parse_size(text: &str) -> Result<Dimensions, String> {
    let side = |side: &str| side.parse().ok().filter(|cells| (1..=1000).contains(cells));
    let sides = text
        .split_once(['x', 'X'])
        .and_then(|(cols, rows)| side(cols).zip(side(rows)));
    sides.ok_or_else(|| "expected columns and rows from 1 to 1000, such as 120x40".into())
}

/// Parses `NAME=VALUE`.
fn parse_key_value(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or_else(|| "expected NAME=VALUE".into())
}
