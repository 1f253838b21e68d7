//! Describes a pane to the views and to the command line.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;
use std::time::Instant;

use super::Pane;
use crate::agent;
use crate::config::{Config, Project};
use crate::gate::Look;
use crate::protocol::{Button, Capture, Condition, InputState, PaneInfo};
use crate::term::{Area, Canvas, Depth, Modes, View};
use crate::ui::{Catalog, PaneView};

impl Pane {
    pub fn info(&self) -> PaneInfo {
        let (agent, facts, alive) = (self.watch.seen(), self.watch.facts(), self.pty.is_some());
        PaneInfo {
            name: self.spec.name.clone(),
            profile: agent.profile.as_ref().map(|profile| profile.name.clone()),
            pid: self.pid().map(|pid| pid.as_raw_pid() as u32),
            cwd: self.spec.cwd.clone(),
            branch: self
                .checkout
                .as_ref()
                .and_then(|checkout| checkout.branch.clone()),
            status: self.status(),
            guessed: alive && agent.guessed,
            background: if alive { agent.background } else { 0 },
            input: if alive {
                agent.input.state()
            } else {
                InputState::Unavailable
            },
            model: facts.model.clone(),
            context_percent: facts.percent(),
            context_tokens: facts.tokens,
            plan: agent.plan,
            exit_code: self.exit.map(|(code, _)| code),
            needs_you: self.attention.need.is_some(),
            asks: facts
                .asking
                .clone()
                .filter(|_| alive && agent.status.asks()),
            last_outcome: agent.turns.last.as_ref().map(|turn| turn.outcome),
            paused: self.gate.paused().is_some(),
            pause_reason: self.gate.paused().map(|pause| pause.reason),
            pause_detail: self.gate.paused().map(|pause| pause.detail.clone()),
            held: self.gate.held().map(str::to_owned),
            notice: self.notice.as_ref().map(|(_, notice)| notice.clone()),
            queue: self.gate.listing(),
        }
    }

    pub fn view(&self) -> PaneView {
        let agent = self.watch.seen();
        let offers = agent.profile.iter().flat_map(|profile| {
            Button::ALL
                .iter()
                .map(|button| (*button, agent::press(profile, *button, agent.plan).0))
        });
        PaneView {
            id: self.spec.id,
            info: self.info(),
            status_since: self.exit.map_or(agent.since, |(_, at)| at),
            repository: self
                .checkout
                .as_ref()
                .map(|checkout| checkout.repository.clone()),
            worktree: self
                .checkout
                .as_ref()
                .is_some_and(|checkout| checkout.root != checkout.repository),
            offers: offers.collect(),
            catalog: Rc::clone(&self.catalog),
            send_now: self.gate.offers_send_now(),
            retry: self.gate.offers_retry(),
            suspended: self.pty.as_ref().is_some_and(|pty| pty.stopped),
            receipts: self.receipts.iter().cloned().collect(),
            notice: self.notice.clone(),
            needs_person: self.attention.need.map(|(_, since)| since),
        }
    }

    /// Reads the agent's commands and skills, and the project's file.
    pub fn scan(&mut self, config: &Config) {
        let found = self.watch.profile().zip(self.followers.as_ref());
        let commands = found
            .map(|(profile, files)| agent::commands(profile, files.values()))
            .unwrap_or_default();
        if commands != self.catalog.commands {
            self.catalog = Rc::new(Catalog {
                commands,
                project: Project::default(),
            });
        }
        self.read_project(config);
    }

    /// Returns whether the project's commands have changed.
    pub fn read_project(&mut self, config: &Config) -> bool {
        let commands = &self.catalog.commands;
        let taken: Vec<String> = commands
            .iter()
            .map(|command| command.text.clone())
            .collect();
        let project = Project::load(&self.spec.cwd, config, &taken);
        let changed = project != self.catalog.project;
        if changed {
            self.catalog = Rc::new(Catalog {
                project,
                commands: commands.clone(),
            });
        }
        changed
    }

    /// What fills the placeholders of a custom command.
    pub fn placeholders(&self) -> BTreeMap<String, String> {
        let branch = self
            .checkout
            .as_ref()
            .and_then(|checkout| checkout.branch.clone());
        let known = [
            ("pane", Some(self.spec.name.clone())),
            ("folder", Some(self.spec.cwd.to_string_lossy().into_owned())),
            ("branch", branch),
        ];
        known
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    }

    pub fn explain(&mut self, now: Instant) -> Vec<Condition> {
        let process = self.look(now);
        let agent = self.watch.seen();
        let source = agent
            .profile
            .as_ref()
            .map_or("OSC 7501", |profile| &profile.status.source);
        let status = if agent.guessed {
            format!(" ({}?)", agent.status)
        } else {
            format!(" ({}; source: {source})", agent.status)
        };
        let extras = [
            ("", None),
            ("", None),
            (&*status, Some(agent.since)),
            ("", Some(self.last_output)),
            ("", self.gate.last_key()),
        ];
        let checks = self
            .gate
            .checks(Look {
                agent,
                process,
                now,
            })
            .into_iter()
            .zip(extras);
        checks
            .map(|(check, (more, since))| Condition {
                condition: check.condition.into(),
                holds: check.wait.is_none(),
                evidence: format!("{}{more}", check.evidence),
                age_seconds: since
                    .map(|since| now.saturating_duration_since(since).as_millis() as f64 / 1000.0),
                reason: check.wait.map(|wait| wait.reason),
                remedy: check.wait.map(|wait| wait.remedy.into()),
            })
            .collect()
    }

    pub fn capture(&mut self, now: Instant) -> Capture {
        self.look(now);
        let (size, cursor, info) = (self.terminal.size(), self.terminal.cursor(), self.info());
        let (mut canvas, mut bytes) = (Canvas::new(size, Depth::True), Vec::new());
        canvas.blit(
            &self.terminal,
            &View::default(),
            Area {
                x: 0,
                y: 0,
                cols: size.cols,
                rows: size.rows,
            },
            &[],
            None,
        );
        canvas.finish(None, &Modes::default(), &mut bytes);
        let mut recording = String::from_utf8_lossy(&bytes).into_owned();
        let switch = |on: bool| if on { 'h' } else { 'l' };
        let (paste, visible) = (
            switch(self.terminal.modes().bracketed_paste),
            switch(cursor.visible),
        );
        let _ = write!(
            recording,
            "\x1b[?2004{paste}\x1b[?25{visible}\x1b[{};{}H",
            cursor.y + 1,
            cursor.x + 1
        );
        for (code, said) in [7501, 0].into_iter().zip(&self.last_said) {
            recording.extend(said.iter().map(|said| format!("\x1b]{code};{said}\x1b\\")));
        }
        Capture {
            recording,
            size: (size.cols, size.rows),
            profile: info.profile,
            status: info.status,
            input: info.input,
        }
    }
}
