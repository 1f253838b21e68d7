//! Scripts that wait: for receipts, for a status, for a reply, or for events.

mod events;
mod orders;
mod receipts;
mod turns;

use super::Server;
use super::connection::Peer;
use crate::protocol::{PaneId, Reply, Status, Waited};
use receipts::Receipts;
use turns::Question;

pub enum Waiter {
    Receipts(Receipts),
    Status(PaneId, Vec<Status>),
    Answer(PaneId, Question),
    /// Of one pane, or of all.
    Events(Option<PaneId>),
}

impl Server {
    pub(super) fn wake_waiters(&mut self, at: usize) {
        let (pane, info, now) = (&mut self.panes[at], &self.views[at].info, self.now);
        let (mut progress, mut over) = (Vec::new(), Vec::new());
        for (&peer, waiter) in &mut self.waiters {
            match waiter {
                Waiter::Receipts(receipts) => progress.extend(
                    receipts
                        .news(pane.spec.id, info)
                        .into_iter()
                        .map(|reply| (peer, reply)),
                ),
                Waiter::Status(id, wanted) if *id == pane.spec.id => over.extend(
                    turns::reached(pane, wanted, now).map(|end| (peer, Reply::Waited(end))),
                ),
                Waiter::Answer(id, question) if *id == pane.spec.id => {
                    over.extend(question.answer(pane, now).map(|reply| (peer, reply)))
                }
                _ => {}
            }
        }
        for (peer, reply) in progress {
            self.reply(peer, &reply);
        }
        for (peer, reply) in over {
            self.release(peer, Some(reply));
        }
    }

    pub(super) fn pane_closed(&mut self, closed: PaneId) {
        let last_word = |(peer, waiter): (&Peer, &Waiter)| match waiter {
            Waiter::Status(pane, _) | Waiter::Answer(pane, _) if *pane == closed => {
                Some((*peer, Some(Reply::Waited(Waited::Exited))))
            }
            Waiter::Events(Some(pane)) if *pane == closed => Some((*peer, None)),
            _ => None,
        };
        let over: Vec<_> = self.waiters.iter().filter_map(last_word).collect();
        for (peer, reply) in over {
            self.release(peer, reply);
        }
    }

    fn release(&mut self, peer: Peer, last: Option<Reply>) {
        self.waiters.remove(&peer);
        last.inspect(|reply| self.reply(peer, reply));
        self.conclude(peer, Ok(()));
    }
}
