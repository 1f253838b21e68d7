//! The background server: the only owner of PTYs, sockets, timers and stored state.

mod connection;
mod cues;
mod effects;
mod endings;
pub mod follow;
pub mod inspect;
pub mod journal;
mod os;
mod pane;
mod panes;
mod requests;
mod seat;
mod seats;
mod settings;
mod start;
mod store;
mod turn;
mod waiters;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use tokio::sync::mpsc::UnboundedSender;

pub use start::run;

use crate::config::Paths;
use crate::protocol::{PaneId, Reply};
use crate::term::Palette;
use crate::ui::{PaneView, Prefs};
use connection::{Connection, Peer};
use pane::Pane;
use seat::Seat;
use settings::Settings;
use store::{Saved, Store};
use waiters::Waiter;

/// The end of a job that ran on another thread.
type Finished = Box<dyn FnOnce(&mut Server) + Send>;

struct Server {
    paths: Paths,
    /// This binary, for hooks and the demo.
    program: PathBuf,
    settings: Settings,
    store: Store,
    /// In the person's order. `views` has one entry for each.
    panes: Vec<Pane>,
    views: Vec<PaneView>,
    problems: Vec<String>,
    /// Grows whenever something changes that the views show.
    world: u64,
    connections: BTreeMap<Peer, Connection>,
    /// The connections that are attached.
    seats: BTreeMap<Peer, Seat>,
    waiters: BTreeMap<Peer, Waiter>,
    restorable: Vec<Saved>,
    prefs: Prefs,
    /// The colours of the last terminal that was attached.
    palette: Palette,
    last_pane: u64,
    last_cue: u64,
    finished: UnboundedSender<Finished>,
    jobs: usize,
    closing: bool,
    now: Instant,
}

impl Server {
    fn index(&self, id: PaneId) -> Result<usize> {
        self.panes
            .iter()
            .position(|pane| pane.spec.id == id)
            .context("that pane has closed")
    }

    fn named(&self, name: &str) -> Result<usize> {
        let by_alias = || self.panes.iter().position(|pane| pane.alias == name);
        self.panes
            .iter()
            .position(|pane| pane.spec.name == name)
            .or_else(by_alias)
            .with_context(|| {
                let names: Vec<&str> = self
                    .panes
                    .iter()
                    .map(|pane| pane.spec.name.as_str())
                    .collect();
                match names[..] {
                    _ if self.restorable.iter().any(|saved| saved.spec.name == name) => {
                        format!("{name} is not open; `cuebar restore` brings it back")
                    }
                    [] => format!("there is no pane named {name:?}; no pane is open"),
                    _ => format!(
                        "there is no pane named {name:?}; the panes are {}",
                        names.join(", ")
                    ),
                }
            })
    }

    fn reply(&mut self, peer: Peer, reply: &Reply) {
        if let Some(connection) = self.connections.get_mut(&peer) {
            connection.send(reply);
        }
    }

    /// Tells the peer how its request ended: in its bar if it is attached.
    fn conclude(&mut self, peer: Peer, result: Result<()>) {
        match (self.seats.get_mut(&peer), result) {
            (Some(seat), Err(error)) => seat.notify(format!("{error:#}"), self.now),
            (Some(_), Ok(())) => {}
            (None, Err(error)) => self.reply(peer, &Reply::Error(format!("{error:#}"))),
            (None, Ok(())) => self.reply(peer, &Reply::Done),
        }
    }

    /// Runs what would block on another thread, and `then` back on this one.
    fn job<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let finished = self.finished.clone();
        self.jobs += 1;
        tokio::task::spawn_blocking(move || {
            let result = work();
            let _ = finished.send(Box::new(|server| then(server, result)));
        });
    }
}
