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
use super::clients::{Line, Socket};
use crate::protocol::{
    Answer, ClientId, ClientMessage, Command, Fault, Frames, Greeting, PaneRef, ServerMessage,
    frame,
};

/// JSON of more than this is made and read off the loop.
pub const HEAVY: usize = 64 << 10;
/// How long after the start a request waits for hosts.
const FOR_ALL_HOSTS: Duration = Duration::from_secs(3);
const FOR_ITS_HOST: Duration = Duration::from_secs(30);
/// A long text crosses the socket in parts of about this size.
const PART: usize = 16 << 20;

pub async fn serve(server: ServerHandle, client: ClientId, Line { replies, socket }: Line) {
    let mut writing = std::pin::pin!(write_replies(&socket, replies));
    let fault = tokio::select! {
        biased;
        _ = &mut writing => None,
        read = read_requests(&server, client, &socket) => Some(read.err()),
    };
    let still_writes = fault.is_some();
    server.with(|server| server.disconnect(client, fault.flatten().map(Fault::from)));
    if still_writes {
        // A client that has gone cannot be told.
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), writing).await;
    }
}

async fn read_requests(server: &ServerHandle, client: ClientId, socket: &Socket) -> Result<()> {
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
        socket.is_reading.set(true);
        while let Some(json) = frames.take()? {
            let request: ClientMessage =
                read_fairly(json, |json| serde_json::from_slice(json)).await??;
            await_hosts(server, &request).await;
            let done = server.with(|server| server.handle_message(client, request, &mut terminal));
            done.ok_or(Fault::Bug)?;
        }
        socket.is_reading.set(!frames.is_empty());
    }
}

/// Reads a long message off the loop.
pub async fn read_fairly<T: Send + 'static>(
    json: &[u8],
    read: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> Result<T> {
    if json.len() < HEAVY {
        return Ok(read(json));
    }
    let json = json.to_vec();
    Ok(tokio::task::spawn_blocking(move || read(&json)).await?)
}

/// A server that has just started has yet to hear which panes its hosts have.
async fn await_hosts(server: &ServerHandle, request: &ClientMessage) {
    fn named(pane: &PaneRef) -> Option<&str> {
        match pane {
            PaneRef::Name(name) => Some(name),
            PaneRef::Id(_) => None,
        }
    }
    let (panes, patience) = match request {
        ClientMessage::Command {
            command: Command::List | Command::Hosts,
            ..
        } => (vec![None], FOR_ALL_HOSTS),
        ClientMessage::Send(order, _) if order.panes.is_empty() => (vec![None], FOR_ALL_HOSTS),
        ClientMessage::Send(order, _) => (order.panes.iter().map(named).collect(), FOR_ITS_HOST),
        ClientMessage::Command {
            command: Command::Pane(pane, _),
            ..
        } => (vec![named(pane)], FOR_ITS_HOST),
        ClientMessage::Wait { pane, .. } | ClientMessage::Events { pane: Some(pane) } => {
            (vec![Some(pane.as_str())], FOR_ITS_HOST)
        }
        _ => return,
    };
    let end = server.peek(|server| server.started) + patience;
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

/// Returns false at the end of the stream.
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
    socket: &Socket,
    mut replies: UnboundedReceiver<ServerMessage>,
) -> Result<()> {
    let stream = &socket.stream;
    if !socket.is_greeted.get() {
        write_all(stream, Greeting::ours().to_string().as_bytes()).await?;
        socket.is_greeted.set(true);
    }
    while let Some(reply) = replies.recv().await {
        let weight = reply.weight();
        let frames = if weight < HEAVY {
            vec![frame(&reply)?]
        } else {
            tokio::task::spawn_blocking(move || {
                parts(reply).iter().map(frame).collect::<Result<_>>()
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

/// Cuts an answer that may be too long for one frame, between panes or between lines.
fn parts(reply: ServerMessage) -> Vec<ServerMessage> {
    match reply {
        ServerMessage::Answer(id, Answer::Panes(panes)) => panes
            .into_iter()
            .map(|pane| ServerMessage::Answer(id, Answer::Panes(vec![pane])))
            .collect(),
        ServerMessage::Answer(id, Answer::Text(text)) => {
            let (mut parts, mut rest) = (Vec::new(), text.as_str());
            while let Some(cut) = rest
                .as_bytes()
                .get(PART..)
                .and_then(|tail| memchr::memchr(b'\n', tail))
            {
                parts.push(&rest[..PART + cut]);
                rest = &rest[PART + cut + 1..];
            }
            parts.push(rest);
            parts
                .into_iter()
                .map(|part| ServerMessage::Answer(id, Answer::Text(part.into())))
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
