//! The connected clients, and the replies that are on their way to each.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::core::ClientId;
use crate::protocol::Reply;

/// A reader of events that is this far behind is let go. An answer arrives whatever its size.
const MAX_EVENT_BACKLOG: usize = 16 << 20;

struct Client {
    replies: UnboundedSender<Reply>,
    backlog: Rc<Cell<usize>>,
    /// Replies that wait for the disk, each with the number of the write that it follows.
    held: VecDeque<(u64, Reply)>,
}

/// The connection's end of a client.
pub struct Outgoing {
    pub replies: UnboundedReceiver<Reply>,
    pub backlog: Rc<Cell<usize>>,
}

#[derive(Default)]
pub struct Clients {
    all: BTreeMap<ClientId, Client>,
    last: u64,
    /// The number of the store's next write, and whether a reply waits for it.
    next_write: u64,
    barrier: bool,
}

impl Clients {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn ids(&self) -> Vec<ClientId> {
        self.all.keys().copied().collect()
    }

    pub fn add(&mut self) -> (ClientId, Outgoing) {
        self.last += 1;
        let (sender, replies) = unbounded_channel();
        let backlog = Rc::new(Cell::new(0));
        let client = Client {
            replies: sender,
            backlog: Rc::clone(&backlog),
            held: VecDeque::new(),
        };
        self.all.insert(ClientId(self.last), client);
        (ClientId(self.last), Outgoing { replies, backlog })
    }

    /// Its connection ends once it has written what was sent.
    pub fn remove(&mut self, id: ClientId) {
        self.all.remove(&id);
    }

    pub fn send(&mut self, id: ClientId, reply: Reply) {
        let Some(client) = self.all.get_mut(&id) else {
            return;
        };
        if matches!(reply, Reply::Event(_)) && client.backlog.get() > MAX_EVENT_BACKLOG {
            return self.remove(id);
        }
        match client.held.back() {
            Some(&(write, _)) => client.held.push_back((write, reply)),
            None => client.pass(reply),
        }
    }

    /// Sends it once all that has happened so far is on disk, or has failed to get there.
    pub fn send_when_stored(&mut self, id: ClientId, reply: Reply) {
        let write = self.await_write();
        if let Some(client) = self.all.get_mut(&id) {
            client.held.push_back((write, reply));
        }
    }

    /// Asks for a write, and returns its number.
    pub fn await_write(&mut self) -> u64 {
        self.barrier = true;
        self.next_write
    }

    pub fn take_barrier(&mut self) -> bool {
        std::mem::take(&mut self.barrier)
    }

    /// A write begins, and takes the returned number.
    pub fn begin_write(&mut self) -> u64 {
        self.next_write += 1;
        self.next_write - 1
    }

    pub fn release(&mut self, written: u64) {
        for client in self.all.values_mut() {
            while let Some((_, reply)) = client.held.pop_front_if(|(write, _)| *write <= written) {
                client.pass(reply);
            }
        }
    }
}

impl Client {
    fn pass(&self, reply: Reply) {
        self.backlog.set(self.backlog.get() + reply.weight());
        // A connection that has ended is about to be removed.
        let _ = self.replies.send(reply);
    }
}
