//! Runs the user's `notify_command` for each notification, one at a time and in order.

use std::collections::VecDeque;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use tokio::task::{spawn_blocking, spawn_local};

use super::ServerHandle;
use super::pane_cache::PaneCache;
use crate::config::Config;
use crate::core::Event;
use crate::protocol::{Outcome, PaneId, PauseReason, State, Status};
use crate::system::{OffLoop, OutputLimit, wall_clock};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
/// How many notifications may wait for a slow command. Beyond this, the oldest are dropped.
const MAX_QUEUED_NOTIFICATIONS: usize = 200;
/// The length to which each text field is truncated. The JSON then fits in a pipe's buffer, so writing it
/// cannot block even if the command reads nothing.
const MAX_TEXT_CHARS: usize = 500;

/// The JSON object that `notify_command` receives on standard input.
#[derive(Serialize)]
struct NotificationJson<'a> {
    /// Seconds since the Unix epoch.
    time: f64,
    pane: &'a str,
    message: String,
    state: State,
    state_detail: String,
    status: Status,
    /// The question that the agent is asking the user, if any.
    asks: Option<String>,
    last_outcome: Option<Outcome>,
    pause_reason: Option<PauseReason>,
    /// The program's notification text or the agent's last reply. Set only with `notify_with_text`.
    text: Option<String>,
}

/// A notification event that has not been turned into JSON yet.
struct PendingNotification {
    pane: PaneId,
    /// What happened, as a phrase that follows the pane's name.
    summary: String,
    /// The text of a notification that the pane's program sent itself.
    text: Option<String>,
}

/// The queue of notifications for `notify_command`.
#[derive(Default)]
pub struct Notifier {
    /// Notifications from the current round of events. They become JSON after the round, when the cache has
    /// their panes' new state.
    received: Vec<PendingNotification>,
    /// JSON lines that wait for their run of the command.
    queued_lines: VecDeque<String>,
    is_running: bool,
    /// The error of the last run of the command, if that run failed.
    pub problem: Option<String>,
}

impl Notifier {
    pub fn handle_event(&mut self, event: &Event) {
        let (pane, summary, text) = match event {
            Event::Notification(pane, summary) => (*pane, summary.clone(), None),
            Event::ProgramNotification(pane, text) => {
                (*pane, "sent a notification".into(), Some(text.clone()))
            }
            _ => return,
        };
        self.received.push(PendingNotification {
            pane,
            summary,
            text,
        });
    }

    pub fn is_idle(&self) -> bool {
        !self.is_running && self.queued_lines.is_empty()
    }

    /// Queues the received notifications, and returns the next run of the command unless one is in progress.
    pub fn next_run(&mut self, cache: &PaneCache, config: &Config) -> Option<NotifyCommandRun> {
        let received = std::mem::take(&mut self.received);
        if config.notify_command.is_empty() {
            return None;
        }
        self.queued_lines.extend(
            received
                .into_iter()
                .filter_map(|notification| to_json_line(notification, cache, config)),
        );
        self.queued_lines.drain(
            ..self
                .queued_lines
                .len()
                .saturating_sub(MAX_QUEUED_NOTIFICATIONS),
        );
        if self.is_running {
            return None;
        }
        let line = self.queued_lines.pop_front()?;
        self.is_running = true;
        let argv = config.notify_command.clone();
        Some(NotifyCommandRun { argv, line })
    }
}

fn to_json_line(
    notification: PendingNotification,
    cache: &PaneCache,
    config: &Config,
) -> Option<String> {
    let pane = cache.pane(notification.pane)?;
    let info = &pane.info;
    let truncate = |text: &String| text.chars().take(MAX_TEXT_CHARS).collect();
    let text = if config.notify_with_text {
        notification.text.or_else(|| pane.last_reply.clone())
    } else {
        None
    };
    let json = NotificationJson {
        time: wall_clock(),
        pane: &info.name,
        message: format!("{} {}", info.name, notification.summary),
        state: info.state,
        state_detail: truncate(&info.state_detail),
        status: info.status,
        asks: info.asks.as_ref().map(truncate),
        last_outcome: info.last_outcome,
        pause_reason: info.pause_reason,
        text: text.as_ref().map(truncate),
    };
    serde_json::to_string(&json).ok()
}

/// One run of `notify_command`, with the JSON line for its standard input.
pub struct NotifyCommandRun {
    argv: Vec<String>,
    line: String,
}

impl NotifyCommandRun {
    /// Runs the command on a blocking thread, and records any failure in the notifier.
    pub fn spawn(self, server: ServerHandle) {
        let off_loop = OffLoop::new(COMMAND_TIMEOUT, Default::default());
        let running = spawn_blocking(move || self.run(&off_loop));
        spawn_local(async move {
            let fault = running.await.ok().and_then(Result::err);
            server.with(|server| {
                server.notifier.is_running = false;
                server.notifier.problem =
                    fault.map(|fault| format!("`notify_command` failed: {fault:#}"));

                server.collect_problems();
            });
        });
    }

    fn run(&self, off_loop: &OffLoop) -> Result<()> {
        let home = std::env::home_dir().unwrap_or_default();
        let mut argv = self.argv.iter().map(|word| match word.strip_prefix("~/") {
            Some(rest) => home.join(rest),
            None => word.into(),
        });
        let (input, mut writer) = std::io::pipe()?;
        writeln!(writer, "{}", self.line)?;
        drop(writer);
        let mut command = Command::new(argv.next().unwrap_or_default());
        let output = off_loop.run_with_output_limit(
            command.args(argv),
            input.into(),
            OutputLimit::Last(4096),
        )?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        let last_line = stderr.lines().next_back().unwrap_or("it gave no reason");
        ensure!(
            output.status.success(),
            "{} ({})",
            last_line.replace(char::is_control, " "),
            output.status
        );
        Ok(())
    }
}
