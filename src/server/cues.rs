//! Queues cues, steps the gates and passes on what comes of it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::os::git;
use super::{Server, journal};
use crate::agent::{self, CueText, Offer, Payload, Tracker};
use crate::gate::{Cue, Out};
use crate::protocol::{Button, CueInfo, CueState, Receipt, Source, Status};

const KEPT_RECEIPTS: usize = 20;

/// What an action's name comes to for one pane.
pub enum Resolved {
    Cues(Vec<Payload>, Option<String>),
    /// Nothing is queued: cuebar itself knows the answer.
    Answer(String),
}

impl Server {
    /// Cleans a text, and refuses one that this pane's agent must not be sent.
    pub(super) fn payload(&self, at: usize, text: &str) -> Result<Payload> {
        let text = agent::clean_text(text).map_err(|why| anyhow!(why))?;
        CueText::new(
            &text,
            self.panes[at].watch.profile().map(|profile| &**profile),
        )
        .map_err(|why| anyhow!(why))?;
        Ok(Payload::Text(text.into()))
    }

    pub(super) fn press(&self, at: usize, button: Button) -> Result<Resolved> {
        let pane = &self.panes[at];
        let profile = pane.watch.profile().with_context(|| {
            format!(
                "{} has no profile, so cuebar does not know its {button} command",
                pane.spec.name
            )
        })?;
        match agent::press(profile, button, pane.watch.seen().plan) {
            (Offer::Cue { warning, .. }, payload) => {
                Ok(Resolved::Cues(payload.into_iter().collect(), warning))
            }
            (Offer::Unavailable(why), _) => bail!("{why}"),
            (Offer::Popover, _) => {
                let facts = pane.watch.facts();
                let known = [
                    facts.percent().map(|percent| format!("{percent}%")),
                    facts.tokens.map(|tokens| format!("{tokens} tokens")),
                ];
                let known = known.into_iter().flatten().collect::<Vec<_>>().join(", ");
                Ok(Resolved::Answer(format!(
                    "context: {}",
                    if known.is_empty() { "unknown" } else { &known }
                )))
            }
        }
    }

    /// A custom command, a button, or one of the agent's own commands.
    pub(super) fn resolve(
        &mut self,
        at: usize,
        name: &str,
        given: &BTreeMap<String, String>,
    ) -> Result<Resolved> {
        self.reload_settings();
        let is_custom = self
            .settings
            .config
            .commands
            .iter()
            .any(|command| command.name.eq_ignore_ascii_case(name));
        if let (Ok(button), false) = (name.parse(), is_custom) {
            return self.press(at, button);
        }
        self.panes[at].scan(&self.settings.config);
        let pane = &self.panes[at];
        let profile = pane.watch.profile().map(|profile| profile.name.as_str());
        let custom = self
            .settings
            .config
            .commands
            .iter()
            .chain(&pane.catalog.project.commands)
            .filter(|command| command.is_for(profile));
        if let Some(command) = custom
            .clone()
            .find(|command| command.name.to_lowercase() == name.to_lowercase())
        {
            let mut values = pane.placeholders();
            if command.placeholders().contains(&"branch") {
                values.extend(
                    git::checkout(&pane.spec.cwd)
                        .ok()
                        .and_then(|checkout| checkout.branch)
                        .map(|branch| ("branch".into(), branch)),
                );
            }
            values.extend(given.clone());
            let steps = command
                .fill(&values)
                .map_err(|why| anyhow!("{why}; give it with --set NAME=VALUE"))?;
            return Ok(Resolved::Cues(
                steps
                    .iter()
                    .map(|step| self.payload(at, step))
                    .collect::<Result<_>>()?,
                None,
            ));
        }
        let bare = |text: &str| text.trim_start_matches(['/', '$']).to_owned();
        if let Some(command) = pane
            .catalog
            .commands
            .iter()
            .find(|command| bare(&command.text) == bare(name))
        {
            return Ok(Resolved::Cues(vec![self.payload(at, &command.text)?], None));
        }
        let names: Vec<&str> = Button::ALL
            .iter()
            .map(|button| button.word())
            .chain(custom.map(|command| command.name.as_str()))
            .collect();
        let problems: String = self
            .problems
            .iter()
            .chain(&pane.catalog.project.problems)
            .map(|problem| format!("\n{problem}"))
            .collect();
        bail!(
            "there is no action named {name:?}; try {}, or one of the agent's own commands{problems}",
            names.join(", ")
        )
    }

    /// Queues all or none. The caller refreshes the pane.
    pub(super) fn enqueue(
        &mut self,
        at: usize,
        payloads: Vec<Payload>,
        source: Source,
    ) -> Result<Vec<CueInfo>> {
        let pane = &mut self.panes[at];
        ensure!(
            pane.exit.is_none() && !pane.stopping,
            "{} has exited",
            pane.spec.name
        );
        let numbered = payloads.into_iter().zip(self.last_cue + 1..);
        let cues: Vec<Cue> = numbered
            .map(|(payload, id)| Cue {
                id: id.to_string(),
                payload,
                source,
                command: None,
            })
            .collect();
        let infos: Vec<CueInfo> = cues
            .iter()
            .map(|cue| cue.info(CueState::Queued, None, "queued"))
            .collect();
        pane.gate.enqueue(cues).map_err(|why| anyhow!(why))?;
        self.last_cue += infos.len() as u64;
        Ok(infos)
    }

    pub(super) fn retry(&mut self, at: usize) -> Result<()> {
        self.last_cue += 1;
        let id = self.last_cue.to_string();
        self.panes[at].gate.retry(id).map_err(|why| anyhow!(why))
    }

    pub(super) fn step_panes(&mut self) {
        for at in 0..self.panes.len() {
            if self.panes[at].stirred
                || self.panes[at].deadline().is_some_and(|due| due <= self.now)
            {
                self.step_pane(at);
            }
        }
    }

    /// Takes a fresh look at a pane now.
    pub(super) fn refresh(&mut self, at: usize) {
        self.panes[at].look_again(self.now);
        self.step_pane(at);
    }

    fn step_pane(&mut self, at: usize) {
        let (pane, now) = (&mut self.panes[at], self.now);
        let conversation = pane.spec.conversation.clone();
        let looked = catch_unwind(AssertUnwindSafe(|| pane.step(&self.settings.profiles, now)))
            .unwrap_or_else(|_| {
                pane.gate.agent_left("a fault in cuebar", pane.watch.seen());
                pane.watch = Tracker::new(None, now);
                pane.notice = Some((
                    now,
                    "a fault in cuebar cost this pane its profile; restart the pane".into(),
                ));
                true
            });
        let outs = pane.gate.take_out();
        if pane.spec.conversation != conversation {
            self.store.save_soon(now);
        }
        let changed = looked || !outs.is_empty();
        self.carry_out(at, outs);
        self.pass_outward(at);
        if changed {
            self.review(at);
        }
    }

    /// `sending` is stored before the paste. Nothing comes between the last look and any other write.
    fn store_and_write(&mut self, at: usize, outs: &mut Vec<Out>) {
        let in_state = |wanted: &[CueState]| {
            outs.iter()
                .rposition(|out| matches!(out, Out::Cue(cue) if wanted.contains(&cue.state)))
        };
        let begins = in_state(&[CueState::Sending]).unwrap_or(outs.len());
        // A delivery that is forgotten only comes back as `unconfirmed`.
        let urgent = outs
            .iter()
            .any(|out| matches!(out, Out::Cue(cue) if cue.state != CueState::Delivered));
        self.panes[at].write_out(&outs[..begins]);
        if urgent {
            self.save();
        } else if in_state(&[CueState::Delivered]).is_some() {
            self.store.save_soon(self.now);
        }
        if matches!(outs.get(begins), Some(Out::Cue(cue)) if self.store.still_queues(&cue.id)) {
            let gate = &mut self.panes[at].gate;
            gate.not_written("the state cannot be stored, so after a crash it could run twice");
            outs.extend(gate.take_out());
        } else {
            self.panes[at].write_out(&outs[begins..]);
        }
    }

    fn carry_out(&mut self, at: usize, mut outs: Vec<Out>) {
        self.store_and_write(at, &mut outs);
        for out in outs {
            let pane = &mut self.panes[at];
            match out {
                Out::Write(_) => {}
                Out::Notice(notice) => {
                    pane.notice = Some((self.now, notice));
                    self.store.save_soon(self.now);
                }
                Out::Turn { outcome, cue } => self.publish(
                    at,
                    "turn",
                    serde_json::json!({ "outcome": outcome, "cue": cue }),
                ),
                Out::Enter(id) => self.entered(at, &id),
                Out::Cue(cue) => {
                    let receipt = Receipt {
                        pane: pane.spec.name.clone(),
                        cue,
                    };
                    if !matches!(receipt.cue.state, CueState::Queued | CueState::Sending) {
                        pane.receipts.push_back((self.now, receipt.cue.clone()));
                        pane.receipts
                            .drain(..pane.receipts.len().saturating_sub(KEPT_RECEIPTS));
                        // After the last save, the restore gives the receipt.
                        if !self.closing || receipt.cue.source == Source::Stop {
                            journal::record(&self.paths, &receipt);
                        }
                    }
                    self.cue_changed(at, receipt);
                }
            }
        }
    }

    /// Brings the pane's view up to date, and tells whoever waits for a change.
    fn review(&mut self, at: usize) {
        let pane = &mut self.panes[at];
        if pane.checkout_stale {
            pane.read_project(&self.settings.config);
        }
        if let Some(need) = pane.weigh_need(pane.gate.reason(), self.now) {
            let name = pane.spec.name.clone();
            self.notify_seats(&name, need);
        }
        let view = self.panes[at].view();
        if view != self.views[at] {
            let before = std::mem::replace(&mut self.views[at], view);
            self.world += 1;
            self.panes[at].checkout_stale |= before.info.status == Status::Working
                && self.views[at].info.status != Status::Working;
            self.announce(at, Some(&before.info));
        }
        self.wake_waiters(at);
        let pane = &mut self.panes[at];
        if std::mem::take(&mut pane.checkout_stale)
            && pane
                .spec
                .cwd
                .ancestors()
                .any(|folder| folder.join(".git").exists())
        {
            let (id, folder) = (pane.spec.id, pane.spec.cwd.clone());
            self.job(
                move || git::checkout(&folder).ok(),
                move |server, checkout| {
                    if let Ok(at) = server.index(id) {
                        server.panes[at].checkout = checkout;
                        server.review(at);
                    }
                },
            );
        }
    }
}
