//! Follows a sender's cues to their receipts.

use serde_json::json;

use super::Waiter;
use super::turns::Question;
use crate::protocol::{CueInfo, CueState, PaneId, PaneInfo, Reason, Receipt, Reply, Until};
use crate::server::Server;
use crate::server::connection::Peer;

pub struct Receipts {
    cues: Vec<Awaited>,
    until: Until,
    withdrawn: bool,
    /// For `ask`, once its Enter is written.
    question: Option<Question>,
}

struct Awaited {
    pane: PaneId,
    id: String,
    told: Option<Reason>,
}

impl Receipts {
    pub fn new(until: Until) -> Self {
        Self {
            cues: Vec::new(),
            until,
            withdrawn: false,
            question: None,
        }
    }

    pub fn expect(&mut self, pane: PaneId, cues: Vec<CueInfo>) {
        self.cues
            .extend(cues.into_iter().map(|CueInfo { id, .. }| Awaited {
                pane,
                id,
                told: None,
            }));
    }

    pub fn are_all_in(&self) -> bool {
        self.cues.is_empty()
    }

    /// The reasons for waiting that the sender has not been told yet.
    pub fn news(&mut self, pane: PaneId, info: &PaneInfo) -> Vec<Reply> {
        let mut news = Vec::new();
        for awaited in self.cues.iter_mut().filter(|cue| cue.pane == pane) {
            let listed = info.queue.iter().find(|cue| cue.id == awaited.id);
            let Some(cue) = listed.filter(|cue| cue.reason != awaited.told).cloned() else {
                continue;
            };
            let before = std::mem::replace(&mut awaited.told, cue.reason);
            if before.is_some() && cue.reason == Some(Reason::Paused) {
                news.push(paused(&info.name));
            }
            let pane = info.name.clone();
            news.push(Reply::Progress(Receipt { pane, cue }));
        }
        news
    }
}

fn paused(pane: &str) -> Reply {
    Reply::Warning(format!(
        "the queue of {pane} is paused; look at the pane, then run `cuebar resume {pane}`"
    ))
}

impl Server {
    fn sender_of(&mut self, id: &str) -> Option<(Peer, &mut Receipts)> {
        self.waiters
            .iter_mut()
            .find_map(|(peer, waiter)| match waiter {
                Waiter::Receipts(receipts) if receipts.cues.iter().any(|cue| cue.id == id) => {
                    Some((*peer, receipts))
                }
                _ => None,
            })
    }

    pub(super) fn warn_if_paused(&mut self, peer: Peer, at: usize) {
        if self.panes[at].gate.paused().is_some() {
            self.reply(peer, &paused(&self.panes[at].spec.name));
        }
    }

    /// Withdraws the peer's cues that are still queued. One in flight runs to its receipt.
    pub(in crate::server) fn withdraw(&mut self, peer: Peer, why: &str) {
        let Some(Waiter::Receipts(receipts)) = self.waiters.get_mut(&peer) else {
            return;
        };
        receipts.withdrawn = true;
        for pane in &mut self.panes {
            let own = receipts.cues.iter().filter(|cue| cue.pane == pane.spec.id);
            let ids: Vec<String> = own.map(|cue| cue.id.clone()).collect();
            if !ids.is_empty() {
                pane.gate.withdraw(&ids, why);
                pane.look_again(self.now);
            }
        }
    }

    pub(in crate::server) fn entered(&mut self, at: usize, id: &str) {
        let question = Question::asked_of(&self.panes[at]);
        if let Some((_, receipts)) = self.sender_of(id) {
            receipts.question = (receipts.until == Until::Answer).then_some(question);
        }
        self.publish(at, "enter", json!({ "id": id }));
    }

    pub(in crate::server) fn cue_changed(&mut self, at: usize, receipt: Receipt) {
        self.publish(at, "cue", json!(receipt.cue));
        let (pane, state) = (self.panes[at].spec.id, receipt.cue.state);
        let Some((peer, receipts)) = self.sender_of(&receipt.cue.id) else {
            return;
        };
        match state {
            CueState::Queued if receipts.withdrawn => {
                return self.withdraw(peer, "withdrawn by its sender");
            }
            CueState::Queued | CueState::Sending => {
                return self.reply(peer, &Reply::Progress(receipt));
            }
            _ => receipts.cues.retain(|cue| cue.id != receipt.cue.id),
        }
        let (last, question) = (receipts.are_all_in(), receipts.question.take());

        self.reply(peer, &Reply::Receipt(receipt));
        if state != CueState::Delivered {
            self.warn_if_paused(peer, at);
        }
        if let Some(question) = question.filter(|_| state == CueState::Delivered) {
            self.waiters.insert(peer, Waiter::Answer(pane, question));
        } else if last {
            self.release(peer, None);
        }
    }
}
