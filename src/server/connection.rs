//! One client's socket: a task that reads its requests and writes its replies.

use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::time::Duration;

use anyhow::Result;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::mpsc::UnboundedReceiver;

use super::ServerHandle;
use super::clients::{ClientConnection, ClientSocket};
use crate::protocol::{
    Answer, ClientId, ClientMessage, Command, Fault, Frames, Greeting, PaneRef, ServerMessage,
    frame,
};

/// JSON of at least this size is serialized and parsed on a blocking thread, not on the event loop.
pub const LARGE_JSON_BYTES: usize = 64 << 10;
/// How long after startup a request about all panes waits for the hosts to list theirs.
const ALL_HOSTS_TIMEOUT: Duration = Duration::from_secs(3);
/// How long after startup a request for a named pane waits for that pane's host to list its panes.
const NAMED_HOST_TIMEOUT: Duration = Duration::from_secs(30);
/// The approximate size of the parts into which a long text answer is split.
const TEXT_PART_BYTES: usize = 16 << 20;

/// Serves one client until either side closes the connection.
pub async fn serve(
    server: ServerHandle,
    client: ClientId,
    ClientConnection { replies, socket }: ClientConnection,
) {
    let mut writing = std::pin::pin!(write_replies(&socket, replies));
    let fault = tokio::select! {
        biased;
        _ = &mut writing => None,
        read = read_requests(&server, client, &socket) => Some(read.err()),
    };
    let still_writes = fault.is_some();
    server.with(|server| server.disconnect(client, fault.flatten().map(Fault::from)));
    if still_writes {
        // Send the remaining replies. Errors are ignored, since the client may have gone.
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), writing).await;
    }
}

async fn read_requests(
    server: &ServerHandle,
    client: ClientId,
    socket: &ClientSocket,
) -> Result<()> {
    let stream = &socket.stream;
    let (mut frames, mut terminal) = (Frames::default(), None);
    loop {
        let received = stream
            .async_io(Interest::READABLE, || {
                receive(stream, &mut frames, &mut terminal)
            })
            .await;
        if !received.unwrap_or(false) {
            return Ok(());
        }
        socket.has_partial_request.set(true);
        while let Some(json) = frames.take()? {
            let request: ClientMessage =
                parse_without_blocking(json, |json| serde_json::from_slice(json)).await??;
            wait_for_host_panes(server, &request).await;
            let done = server.with(|server| server.handle_message(client, request, &mut terminal));
            done.ok_or(Fault::Bug)?;
        }
        socket.has_partial_request.set(!frames.is_empty());
    }
}

/// Parses `json` with `read`, on a blocking thread if it is large.
pub async fn parse_without_blocking<T: Send + 'static>(
    json: &[u8],
    read: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> Result<T> {
    if json.len() < LARGE_JSON_BYTES {
        return Ok(read(json));
    }
    let json = json.to_vec();
    Ok(tokio::task::spawn_blocking(move || read(&json)).await?)
}

/// Delays a request, just after startup, until the hosts that it concerns have listed their panes.
async fn wait_for_host_panes(server: &ServerHandle, request: &ClientMessage) {
    fn named(pane: &PaneRef) -> Option<&str> {
        match pane {
            PaneRef::Name(name) => Some(name),
            PaneRef::Id(_) => None,
        }
    }
    let (panes, timeout) = match request {
        ClientMessage::Command {
            command: Command::List | Command::Hosts,
            ..
        } => (vec![None], ALL_HOSTS_TIMEOUT),
        ClientMessage::Send(order, _) if order.panes.is_empty() => (vec![None], ALL_HOSTS_TIMEOUT),
        ClientMessage::Send(order, _) => {
            (order.panes.iter().map(named).collect(), NAMED_HOST_TIMEOUT)
        }
        ClientMessage::Command {
            command: Command::Pane(pane, _),
            ..
        } => (vec![named(pane)], NAMED_HOST_TIMEOUT),
        ClientMessage::Wait { pane, .. }
        | ClientMessage::Events { pane: Some(pane) }
        | ClientMessage::Attach {
            sole_pane: Some(pane),
            ..
        } => (vec![Some(pane.as_str())], NAMED_HOST_TIMEOUT),
        _ => return,
    };
    let end = server.peek(|server| server.started_at) + timeout;
    while crate::system::now() < end
        && server.peek(|server| {
            panes
                .iter()
                .any(|pane| server.hosts.awaits_first_news(*pane))
        })
    {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Reads available bytes into `frames`, and a passed file descriptor into `terminal`. Returns false at the
/// end of the stream.
fn receive(
    stream: &UnixStream,
    frames: &mut Frames,
    terminal: &mut Option<OwnedFd>,
) -> std::io::Result<bool> {
    let mut bytes = [0; 16 << 10];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::net::recvmsg(
        stream,
        &mut [IoSliceMut::new(&mut bytes)],
        &mut attached,
        RecvFlags::empty(),
    )?;
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(mut descriptors) = message {
            *terminal = descriptors.next();
        }
    }
    if let Some(terminal) = terminal {
        rustix::io::fcntl_setfd(terminal, rustix::io::FdFlags::CLOEXEC)?;
    }
    frames.feed(&bytes[..received.bytes]);
    Ok(received.bytes > 0)
}

async fn write_replies(
    socket: &ClientSocket,
    mut replies: UnboundedReceiver<ServerMessage>,
) -> Result<()> {
    let stream = &socket.stream;
    if !socket.is_greeted.get() {
        write_all(stream, Greeting::ours().to_string().as_bytes()).await?;
        socket.is_greeted.set(true);
    }
    while let Some(reply) = replies.recv().await {
        let weight = reply.approximate_bytes();
        let frames = if weight < LARGE_JSON_BYTES {
            vec![frame(&reply)?]
        } else {
            tokio::task::spawn_blocking(move || {
                split_reply(reply).iter().map(frame).collect::<Result<_>>()
            })
            .await??
        };
        for frame in frames {
            write_all(stream, &frame).await?;
        }
        socket.backlog.update(|backlog| backlog - weight);
    }
    Ok(())
}

/// Splits an answer that may be too long for one frame: a list by pane, and a text at line breaks.
fn split_reply(reply: ServerMessage) -> Vec<ServerMessage> {
    match reply {
        ServerMessage::Answer(id, Answer::Panes(panes)) => panes
            .into_iter()
            .map(|pane| ServerMessage::Answer(id, Answer::Panes(vec![pane])))
            .collect(),
        ServerMessage::Answer(id, Answer::Text(text)) => {
            let (mut parts, mut rest) = (Vec::new(), text.as_str());
            while let Some(cut) = rest
                .as_bytes()
                .get(TEXT_PART_BYTES..)
                .and_then(|tail| memchr::memchr(b'\n', tail))
            {
                parts.push(&rest[..TEXT_PART_BYTES + cut]);
                rest = &rest[TEXT_PART_BYTES + cut + 1..];
            }
            parts.push(rest);
            parts
                .into_iter()
                .map(|part| ServerMessage::Answer(id, Answer::Text(part.to_owned().into())))
                .collect()
        }
        other => vec![other],
    }
}

async fn write_all(stream: &UnixStream, mut bytes: &[u8]) -> std::io::Result<()> {
    while !bytes.is_empty() {
        let written = stream
            .async_io(Interest::WRITABLE, || Ok(rustix::io::write(stream, bytes)?))
            .await?;
        bytes = &bytes[written..];
        if !bytes.is_empty() {
            tokio::task::yield_now().await;
        }
    }
    Ok(())
}
