//! The connected clients, and the replies that are on their way to each.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;

use tokio::net::UnixStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::persist::handover::ClientsHandover;
use crate::protocol::{ClientId, ServerMessage};

/// A reader of events, or a link, that is this far behind is let go. An answer arrives whatever its size.
const MAX_EVENT_BACKLOG: usize = 16 << 20;

struct Client {
    replies: UnboundedSender<ServerMessage>,
    socket: Rc<Socket>,
    reads_events: bool,
    /// Replies that wait for the disk, each with the number of the write that it follows.
    held: VecDeque<(u64, ServerMessage)>,
}

/// What a client and its connection's task share.
pub struct Socket {
    pub stream: UnixStream,
    pub is_greeted: Cell<bool>,
    /// Roughly how many bytes are yet to be written.
    pub backlog: Cell<usize>,
    /// Whether bytes have been read that are not dealt with yet.
    pub is_reading: Cell<bool>,
}

/// The connection's end of a client.
pub struct Line {
    pub replies: UnboundedReceiver<ServerMessage>,
    pub socket: Rc<Socket>,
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

    pub fn add(&mut self, stream: UnixStream) -> (ClientId, Line) {
        self.last += 1;
        let id = ClientId(self.last);
        (id, self.insert(id, stream, false))
    }

    fn insert(&mut self, id: ClientId, stream: UnixStream, is_greeted: bool) -> Line {
        let (sender, replies) = unbounded_channel();
        let socket = Rc::new(Socket {
            stream,
            is_greeted: Cell::new(is_greeted),
            backlog: Cell::new(0),
            is_reading: Cell::new(false),
        });
        let client = Client {
            replies: sender,
            socket: Rc::clone(&socket),
            reads_events: false,
            held: VecDeque::new(),
        };
        self.all.insert(id, client);
        Line { replies, socket }
    }

    /// Whether each is between two messages, both ways.
    pub fn are_at_rest(&self) -> bool {
        self.all.values().all(|Client { socket, held, .. }| {
            socket.is_greeted.get()
                && socket.backlog.get() == 0
                && !socket.is_reading.get()
                && held.is_empty()
        })
    }

    pub fn drop_stalled_readers(&mut self) {
        self.all
            .retain(|_, client| !client.reads_events || client.socket.backlog.get() == 0);
    }

    pub fn export(&self) -> ClientsHandover {
        let sockets = self
            .all
            .iter()
            .map(|(id, client)| (*id, client.socket.stream.as_raw_fd()));
        ClientsHandover {
            sockets: sockets.collect(),
            last: self.last,
        }
    }

    /// Takes over the sockets of the server before a reload. `last` is the last id that it gave out.
    pub fn import(
        &mut self,
        sockets: Vec<(ClientId, OwnedFd)>,
        last: u64,
    ) -> Vec<(ClientId, Line)> {
        self.last = last;
        let import = |(id, fd): (ClientId, OwnedFd)| {
            Some((
                id,
                self.insert(id, UnixStream::from_std(fd.into()).ok()?, true),
            ))
        };
        sockets.into_iter().filter_map(import).collect()
    }

    /// Its connection ends once it has written what was sent.
    pub fn remove(&mut self, id: ClientId) {
        self.all.remove(&id);
    }

    pub fn send(&mut self, id: ClientId, reply: ServerMessage) {
        let Some(client) = self.all.get_mut(&id) else {
            return;
        };
        client.reads_events |= matches!(reply, ServerMessage::Event(_) | ServerMessage::Peer(_));
        if client.reads_events && client.socket.backlog.get() > MAX_EVENT_BACKLOG {
            return self.remove(id);
        }
        match client.held.back() {
            Some(&(write, _)) => client.held.push_back((write, reply)),
            None => client.pass(reply),
        }
    }

    /// Sends it past the replies that wait for the disk.
    pub fn send_ahead(&mut self, id: ClientId, reply: ServerMessage) {
        if let Some(client) = self.all.get(&id) {
            client.pass(reply);
        }
    }

    /// Sends it once all that has happened so far is on disk, or has failed to get there.
    pub fn send_when_stored(&mut self, id: ClientId, reply: ServerMessage) {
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

    pub fn last_write(&self) -> Option<u64> {
        self.next_write.checked_sub(1)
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
    fn pass(&self, reply: ServerMessage) {
        self.socket
            .backlog
            .update(|backlog| backlog + reply.weight());
        // A connection that has ended is about to be removed.
        let _ = self.replies.send(reply);
    }
}
