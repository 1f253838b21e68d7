//! The event loop. Each turn gives every pane and client a bounded share, and then waits for
//! input, output or the next deadline.

use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::net::UnixListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Sleep;

use super::connection::{Connection, Peer};
use super::{Finished, Server, journal};

/// The most that one pane or client is read in a turn.
const SHARE: usize = 64 << 10;
/// How long the server lives on with no pane and no client.
const LINGER: Duration = Duration::from_secs(3);
/// How long after a key the next one is expected.
const TYPING: Duration = Duration::from_secs(1);
const ACCEPT_AGAIN: Duration = Duration::from_millis(100);

pub struct Sources {
    listener: UnixListener,
    jobs: UnboundedReceiver<Finished>,
    children: Signal,
    endings: [Signal; 3],
    timer: Pin<Box<Sleep>>,
    buffer: Vec<u8>,
    peers: u64,
    idle_since: Option<Instant>,
    accept_again: Option<Instant>,
}

impl Sources {
    pub fn new(
        listener: std::os::unix::net::UnixListener,
        jobs: UnboundedReceiver<Finished>,
    ) -> Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener: UnixListener::from_std(listener)?,
            jobs,
            children: signal(SignalKind::child())?,
            endings: [
                signal(SignalKind::terminate())?,
                signal(SignalKind::interrupt())?,
                signal(SignalKind::hangup())?,
            ],
            timer: Box::pin(tokio::time::sleep(LINGER)),
            buffer: vec![0; SHARE],
            peers: 0,
            idle_since: None,
            accept_again: None,
        })
    }
}

impl Server {
    pub(super) async fn serve(&mut self, mut sources: Sources) {
        while poll_fn(|cx| self.turn(cx, &mut sources)).await {
            tokio::task::yield_now().await;
        }
        self.save();
        self.dismiss_seats();
    }

    /// `Ready(true)` asks for another turn soon, and `Ready(false)` ends the server.
    fn turn(&mut self, cx: &mut Context, sources: &mut Sources) -> Poll<bool> {
        self.now = Instant::now();
        let mut busy = self.poll_system(cx, sources);
        let peers: Vec<Peer> = self.connections.keys().copied().collect();
        for peer in peers {
            busy |= self.poll_connection(peer, cx, &mut sources.buffer);
        }
        let typing = self
            .latest_seat()
            .is_some_and(|seat| self.now < seat.active + TYPING);
        for pane in &mut self.panes {
            busy |= pane.poll(cx, &mut sources.buffer, typing, self.now);
        }
        // An echo is drawn before anything is concluded from it.
        self.draw_seats();
        self.now = Instant::now();
        self.step_panes();
        self.refresh_settings();
        self.draw_seats();
        if self.store.due.is_some_and(|due| due <= self.now) {
            self.save();
        }
        self.panes.iter_mut().for_each(|pane| pane.poll_flush(cx));
        self.connections
            .values_mut()
            .for_each(|connection| connection.channel.poll_flush(cx));

        let idle = self.panes.is_empty()
            && self.jobs == 0
            && (self.closing || self.connections.is_empty());
        sources.idle_since = idle.then(|| sources.idle_since.unwrap_or(self.now));
        let end = sources.idle_since.map(|since| since + LINGER);
        if idle && self.closing || end.is_some_and(|end| end <= self.now) {
            return Poll::Ready(false);
        }
        let deadlines = self
            .panes
            .iter()
            .map(|pane| pane.deadline())
            .chain(self.seats.values().map(|seat| seat.deadline()));
        let next = deadlines
            .chain([end, sources.accept_again, self.store.due, self.settings.due])
            .flatten()
            .min();
        if busy
            || self.panes.iter().any(|pane| pane.stirred)
            || next.is_some_and(|next| next <= self.now)
        {
            return Poll::Ready(true);
        }
        if let Some(next) = next {
            if sources.timer.deadline() != next.into() {
                sources.timer.as_mut().reset(next.into());
            }
            if sources.timer.as_mut().poll(cx).is_ready() {
                return Poll::Ready(true);
            }
        }
        Poll::Pending
    }

    fn poll_system(&mut self, cx: &mut Context, sources: &mut Sources) -> bool {
        let mut busy = false;
        if sources
            .endings
            .iter_mut()
            .any(|ending| ending.poll_recv(cx).is_ready())
        {
            self.shut_down();
            busy = true;
        }
        if sources.children.poll_recv(cx).is_ready() {
            self.reap();
            busy = true;
        }
        if let Poll::Ready(Some(finished)) = sources.jobs.poll_recv(cx) {
            self.jobs -= 1;
            finished(self);
            busy = true;
        }
        busy |= self.settings.poll(cx, self.now);
        sources.accept_again.take_if(|at| *at <= self.now);
        if sources.accept_again.is_none()
            && let Poll::Ready(accepted) = sources.listener.poll_accept(cx)
        {
            match accepted.and_then(|(stream, _)| Connection::greet(stream.into_std()?)) {
                Ok(connection) => {
                    sources.peers += 1;
                    self.connections.insert(Peer(sources.peers), connection);
                }
                Err(error) => {
                    journal::diagnose(&self.paths, format_args!("cannot accept a client: {error}"));
                    sources.accept_again = Some(self.now + ACCEPT_AGAIN);
                }
            }
            busy = true;
        }
        busy
    }
}
