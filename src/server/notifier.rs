//! Tells the person's `notify_command` of each need, one at a time and in order.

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

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// With more than this waiting for a slow command, the oldest are dropped.
const MOST_WAITING: usize = 200;
/// Characters of each text. The whole then fits in a pipe, however little the command reads.
const LONGEST_TEXT: usize = 500;

#[derive(Serialize)]
struct Need<'a> {
    time: f64,
    pane: &'a str,
    message: String,
    state: State,
    state_detail: String,
    status: Status,
    asks: Option<String>,
    last_outcome: Option<Outcome>,
    pause_reason: Option<PauseReason>,
    text: Option<String>,
}

struct Call {
    pane: PaneId,
    what: String,
    /// The program's own words.
    text: Option<String>,
}

#[derive(Default)]
pub struct Notifier {
    /// Heard in this round of events, after which the cache describes their panes.
    heard: Vec<Call>,
    waiting: VecDeque<String>,
    is_running: bool,
    pub problem: Option<String>,
}

impl Notifier {
    pub fn handle_event(&mut self, event: &Event) {
        let (pane, what, text) = match event {
            Event::Notification(pane, what) => (*pane, what.clone(), None),
            Event::ProgramNotification(pane, text) => {
                (*pane, "sent a notification".into(), Some(text.clone()))
            }
            _ => return,
        };
        self.heard.push(Call { pane, what, text });
    }

    pub fn is_at_rest(&self) -> bool {
        !self.is_running && self.waiting.is_empty()
    }

    /// The next run of the command, unless one is under way.
    pub fn next(&mut self, cache: &PaneCache, config: &Config) -> Option<Announcement> {
        let heard = std::mem::take(&mut self.heard);
        if config.notify_command.is_empty() {
            return None;
        }
        self.waiting.extend(
            heard
                .into_iter()
                .filter_map(|call| describe(call, cache, config)),
        );
        self.waiting
            .drain(..self.waiting.len().saturating_sub(MOST_WAITING));
        let line = self.waiting.pop_front_if(|_| !self.is_running)?;
        self.is_running = true;
        let words = config.notify_command.clone();
        Some(Announcement { words, line })
    }
}

fn describe(call: Call, cache: &PaneCache, config: &Config) -> Option<String> {
    let pane = cache.pane(call.pane)?;
    let info = &pane.info;
    let cut = |text: &String| text.chars().take(LONGEST_TEXT).collect();
    let text = call.text.or_else(|| pane.last_reply.clone());
    let text = text.filter(|_| config.notify_with_text);
    let need = Need {
        time: wall_clock(),
        pane: &info.name,
        message: format!("{} {}", info.name, call.what),
        state: info.state,
        state_detail: cut(&info.state_detail),
        status: info.status,
        asks: info.asks.as_ref().map(cut),
        last_outcome: info.last_outcome,
        pause_reason: info.pause_reason,
        text: text.as_ref().map(cut),
    };
    serde_json::to_string(&need).ok()
}

pub struct Announcement {
    words: Vec<String>,
    line: String,
}

impl Announcement {
    pub fn spawn(self, server: ServerHandle) {
        let off_loop = OffLoop::new(TIME_LIMIT, Default::default());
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
        let mut words = self.words.iter().map(|word| match word.strip_prefix("~/") {
            Some(rest) => home.join(rest),
            None => word.into(),
        });
        let (input, mut writer) = std::io::pipe()?;
        writeln!(writer, "{}", self.line)?;
        drop(writer);
        let mut command = Command::new(words.next().unwrap_or_default());
        let output = off_loop.run_with_output_limit(
            command.args(words),
            input.into(),
            OutputLimit::Last(4096),
        )?;
        let said = String::from_utf8_lossy(&output.stderr);
        let last_line = said.lines().next_back().unwrap_or("it gave no reason");
        ensure!(
            output.status.success(),
            "{} ({})",
            last_line.replace(char::is_control, " "),
            output.status
        );
        Ok(())
    }
}
