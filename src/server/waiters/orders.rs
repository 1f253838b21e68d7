//! Turns `send`, `do` and `ask` into cues.

use anyhow::{Result, ensure};

use super::Waiter;
use super::receipts::Receipts;
use crate::protocol::{CueInfo, CueState, Order, Receipt, Reply, Source, Until, What};
use crate::server::connection::Peer;
use crate::server::cues::Resolved;
use crate::server::{Server, journal};

impl Server {
    pub(in crate::server) fn order(&mut self, peer: Peer, order: Order) -> Result<()> {
        let own = order.from.as_ref().and_then(|name| self.named(name).ok());
        let targets = self.targets(&order, own)?;
        // An error ends the whole order, so it must come before any pane has a cue.
        let mut resolutions = Vec::new();
        for &at in &targets {
            resolutions.push(match &order.what {
                What::Text(text) => self
                    .payload(at, text)
                    .map(|payload| Resolved::Cues(vec![payload], None)),
                What::Action { name, values } => Ok(self.resolve(at, name, values)?),
            });
        }
        let (mut receipts, mut queued) = (Receipts::new(order.until), Vec::new());
        for (&at, resolved) in targets.iter().zip(resolutions) {
            match resolved.and_then(|resolved| self.place(peer, at, resolved)) {
                Ok(cues) if order.until == Until::Queued || own == Some(at) => {
                    queued.extend(cues.into_iter().map(|cue| (at, cue)))
                }
                Ok(cues) => receipts.expect(self.panes[at].spec.id, cues),
                Err(why) => self.refuse(peer, at, &order.what, &format!("{why:#}")),
            }
        }
        let waits = !receipts.are_all_in();
        if waits {
            self.waiters.insert(peer, Waiter::Receipts(receipts));
        }
        for at in targets {
            self.warn_if_paused(peer, at);
            self.refresh(at);
        }
        for (at, cue) in queued {
            let view = &self.views[at];
            let mut known = view
                .info
                .queue
                .iter()
                .chain(view.receipts.iter().map(|(_, receipt)| receipt));
            let cue = known
                .find(|listed| listed.id == cue.id)
                .cloned()
                .unwrap_or(cue);
            let pane = view.info.name.clone();
            self.reply(peer, &Reply::Receipt(Receipt { pane, cue }));
        }
        if !waits {
            self.conclude(peer, Ok(()));
        }
        Ok(())
    }

    fn targets(&self, order: &Order, own: Option<usize>) -> Result<Vec<usize>> {
        let profile = |at: &usize| self.panes[*at].watch.profile();
        let named = order.panes.iter().map(|name| self.named(name));
        let mut targets: Vec<usize> = named.collect::<Result<_>>()?;
        if order.panes.is_empty() {
            // A shell would hold its cue for ever.
            let is_agent = |at: &usize| self.panes[*at].exit.is_none() && profile(at).is_some();
            targets.extend((0..self.panes.len()).filter(is_agent));
            ensure!(!targets.is_empty(), "no agent is running");
        }
        targets.sort_unstable();
        targets.dedup();
        if order.until == Until::Answer {
            ensure!(
                own.is_none_or(|own| !targets.contains(&own)),
                "an agent cannot ask its own pane: it would wait for itself"
            );
            ensure!(
                targets
                    .iter()
                    .all(|at| profile(at).is_some_and(|profile| profile.reads_replies())),
                "cuebar cannot read this program's replies; use send, wait and read"
            );
        }
        Ok(targets)
    }

    fn place(&mut self, peer: Peer, at: usize, resolved: Resolved) -> Result<Vec<CueInfo>> {
        match resolved {
            Resolved::Answer(text) => {
                self.reply(peer, &Reply::Text(text));
                Ok(Vec::new())
            }
            Resolved::Cues(payloads, warning) => {
                if let Some(warning) = warning {
                    self.reply(peer, &Reply::Warning(warning));
                }
                self.enqueue(at, payloads, Source::CommandLine)
            }
        }
    }

    fn refuse(&mut self, peer: Peer, at: usize, what: &What, why: &str) {
        let (What::Text(text) | What::Action { name: text, .. }) = what;
        self.last_cue += 1;
        let cue = CueInfo {
            id: self.last_cue.to_string(),
            text: text.as_str().into(),
            state: CueState::Failed,
            reason: None,
            detail: format!("refused: {why}"),
            source: Source::CommandLine,
        };
        let pane = self.panes[at].spec.name.clone();
        let receipt = Receipt { pane, cue };
        journal::record(&self.paths, &receipt);
        self.cue_changed(at, receipt.clone());
        self.reply(peer, &Reply::Receipt(receipt));
    }
}
