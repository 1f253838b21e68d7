//! The connected clients, and the replies that are on their way to each.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;

use tokio::net::UnixStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::persist::handover::ClientsHandover;
use crate::protocol::{ClientId, ServerMessage};

/// The most unsent bytes that an event subscriber or a peer may have before it is disconnected. Other clients
/// have no limit, so that an answer of any size arrives.
const MAX_EVENT_BACKLOG: usize = 16 << 20;

/// The server's side of one connected client.
struct Client {
    replies: UnboundedSender<ServerMessage>,
    socket: Rc<ClientSocket>,
    /// Whether the client receives a stream of messages: it is `cuebar events` or a peer.
    receives_stream: bool,
    /// Replies held back until a state write finishes, each with the serial number of that write.
    awaiting_store: VecDeque<(u64, ServerMessage)>,
}

/// A client's socket and its I/O state, shared between the server and the connection's task.
pub struct ClientSocket {
    pub stream: UnixStream,
    /// Whether the server's greeting has been written to the socket.
    pub is_greeted: Cell<bool>,
    /// Roughly how many bytes are yet to be written.
    pub backlog: Cell<usize>,
    /// Whether bytes have been read from the socket that are not yet handled as a request.
    pub has_partial_request: Cell<bool>,
}

/// What a connection's task needs to serve one client: the socket and the replies to write.
pub struct ClientConnection {
    pub replies: UnboundedReceiver<ServerMessage>,
    pub socket: Rc<ClientSocket>,
}

/// All connected clients. It also numbers the state writes, since replies can wait for them.
#[derive(Default)]
pub struct Clients {
    all: BTreeMap<ClientId, Client>,
    /// The most recently assigned client id.
    last_id: u64,
    /// The serial number that the next state write will get.
    next_write: u64,
    /// Whether something waits for the next state write, so that the write should start at once.
    is_write_requested: bool,
}

impl Clients {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn ids(&self) -> Vec<ClientId> {
        self.all.keys().copied().collect()
    }

    pub fn add(&mut self, stream: UnixStream) -> (ClientId, ClientConnection) {
        self.last_id += 1;
        let id = ClientId(self.last_id);
        (id, self.insert(id, stream, false))
    }

    fn insert(&mut self, id: ClientId, stream: UnixStream, is_greeted: bool) -> ClientConnection {
        let (sender, replies) = unbounded_channel();
        let socket = Rc::new(ClientSocket {
            stream,
            is_greeted: Cell::new(is_greeted),
            backlog: Cell::new(0),
            has_partial_request: Cell::new(false),
        });
        let client = Client {
            replies: sender,
            socket: Rc::clone(&socket),
            receives_stream: false,
            awaiting_store: VecDeque::new(),
        };
        self.all.insert(id, client);
        ClientConnection { replies, socket }
    }

    /// Whether no client has a partly read request or an unsent reply. A reload waits for this.
    pub fn are_between_messages(&self) -> bool {
        self.all.values().all(
            |Client {
                 socket,
                 awaiting_store,
                 ..
             }| {
                socket.is_greeted.get()
                    && socket.backlog.get() == 0
                    && !socket.has_partial_request.get()
                    && awaiting_store.is_empty()
            },
        )
    }

    /// Disconnects the event subscribers and peers that have unsent messages.
    pub fn drop_stalled_readers(&mut self) {
        self.all
            .retain(|_, client| !client.receives_stream || client.socket.backlog.get() == 0);
    }

    pub fn export(&self) -> ClientsHandover {
        let sockets = self
            .all
            .iter()
            .map(|(id, client)| (*id, client.socket.stream.as_raw_fd()));
        ClientsHandover {
            sockets: sockets.collect(),
            last: self.last_id,
        }
    }

    /// Adopts the client sockets inherited across a reload. `last` is the last client id that was assigned.
    pub fn import(
        &mut self,
        sockets: Vec<(ClientId, OwnedFd)>,
        last: u64,
    ) -> Vec<(ClientId, ClientConnection)> {
        self.last_id = last;
        let import = |(id, fd): (ClientId, OwnedFd)| {
            Some((
                id,
                self.insert(id, UnixStream::from_std(fd.into()).ok()?, true),
            ))
        };
        sockets.into_iter().filter_map(import).collect()
    }

    /// Removes a client. Its connection closes after writing the replies that are already queued.
    pub fn remove(&mut self, id: ClientId) {
        self.all.remove(&id);
    }

    /// Queues a reply for a client, behind any replies that wait for a state write.
    pub fn send(&mut self, id: ClientId, reply: ServerMessage) {
        let Some(client) = self.all.get_mut(&id) else {
            return;
        };
        client.receives_stream |= matches!(reply, ServerMessage::Event(_) | ServerMessage::Peer(_));
        if client.receives_stream && client.socket.backlog.get() > MAX_EVENT_BACKLOG {
            return self.remove(id);
        }
        match client.awaiting_store.back() {
            Some(&(write, _)) => client.awaiting_store.push_back((write, reply)),
            None => client.enqueue(reply),
        }
    }

    /// Queues a reply ahead of any replies that wait for a state write.
    pub fn send_immediately(&mut self, id: ClientId, reply: ServerMessage) {
        if let Some(client) = self.all.get(&id) {
            client.enqueue(reply);
        }
    }

    /// Holds a reply back until the current state has been written to disk, or that write has failed.
    pub fn send_when_stored(&mut self, id: ClientId, reply: ServerMessage) {
        let write = self.request_write();
        if let Some(client) = self.all.get_mut(&id) {
            client.awaiting_store.push_back((write, reply));
        }
    }

    /// Requests a state write, and returns the serial number that it will have.
    pub fn request_write(&mut self) -> u64 {
        self.is_write_requested = true;
        self.next_write
    }

    /// Returns whether a state write has been requested, and clears the request.
    pub fn take_write_request(&mut self) -> bool {
        std::mem::take(&mut self.is_write_requested)
    }

    /// Assigns a serial number to a state write that is starting.
    pub fn begin_write(&mut self) -> u64 {
        self.next_write += 1;
        self.next_write - 1
    }

    /// The serial number of the state write that started most recently.
    pub fn last_started_write(&self) -> Option<u64> {
        self.next_write.checked_sub(1)
    }

    /// Sends the replies that waited for the state write numbered `written`, or for an earlier one.
    pub fn release_stored_replies(&mut self, written: u64) {
        for client in self.all.values_mut() {
            while let Some((_, reply)) = client
                .awaiting_store
                .pop_front_if(|(write, _)| *write <= written)
            {
                client.enqueue(reply);
            }
        }
    }
}

impl Client {
    /// Hands a reply to the connection's task, and adds its size to the backlog.
    fn enqueue(&self, reply: ServerMessage) {
        self.socket
            .backlog
            .update(|backlog| backlog + reply.approximate_bytes());
        // A connection that has ended is about to be removed.
        let _ = self.replies.send(reply);
    }
}
