//! The far end of links: the other machines that show this one's panes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;

use super::session::Session;
use crate::core::{Event, Origin};
use crate::persist::handover::PeersHandover;
use crate::protocol::link::ToFar;
use crate::protocol::{
    Caller, ClientId, Command, Input, PaneDetails, PaneId, Restorable, Ticket, Uptime, Viewing,
};
use crate::term::Terminal;

/// With more sessions than this, the oldest that has no link is forgotten.
const MAX_SESSIONS: usize = 32;
/// A session that has had no link for this long is forgotten. A laptop may sleep for days.
const SESSION_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Default)]
pub struct Peers {
    /// The links that have not named their session yet.
    arriving: BTreeMap<ClientId, Arc<Caller>>,
    /// The one that was linked last is last.
    sessions: Vec<Session>,
    /// A random id for this server, made at its first link.
    identity: Option<String>,
    outputs: Vec<PeerOutput>,
}

/// What a linked machine asks of the server.
pub enum PeerRequest {
    Command(Option<Ticket>, Box<Command>, Origin),
    Input(PaneId, Input),
    /// The result of [`Peers::viewing`] may have changed.
    UpdateViewing,
    /// A link has come up, perhaps with an SSH agent in its environment.
    Linked(Arc<Caller>),
}

/// What the server is to do with a link's connection.
pub enum PeerOutput {
    /// Write this [`crate::protocol::link::ToNear`].
    Send(ClientId, Box<RawValue>, SendOrder),
    Disconnect(ClientId),
}

/// When a message is written, relative to the others and to the stored state.
#[derive(Clone, Copy, PartialEq)]
pub enum SendOrder {
    /// At once, ahead of messages that wait for the disk.
    Immediate,
    /// After the messages before it.
    InOrder,
    /// After the messages before it, and once all that has happened so far is on disk.
    WhenStored,
}

impl Peers {
    pub fn identity(&self) -> Option<&String> {
        self.identity.as_ref()
    }

    /// A client has said that it is a link. `caller` is its environment on this machine.
    pub fn connected(&mut self, link: ClientId, caller: Caller) {
        self.arriving.insert(link, Arc::new(caller));
    }

    /// Returns whether the client was a session's link.
    pub fn disconnected(&mut self, client: ClientId) -> bool {
        self.arriving.remove(&client);
        let session = self
            .sessions
            .iter_mut()
            .find(|session| session.link() == Some(client));
        session.map(Session::unlink).is_some()
    }

    /// Takes a message from a link. `panes` and `restorable` are this machine's, for a link that is new.
    pub fn receive(
        &mut self,
        link: ClientId,
        message: &RawValue,
        panes: &[PaneDetails],
        restorable: &[Restorable],
        now: Uptime,
    ) -> Option<PeerRequest> {
        let message = serde_json::from_str(message.get()).ok()?;
        let ToFar::Hello { session: id, heard } = message else {
            let session = self
                .sessions
                .iter_mut()
                .find(|session| session.link() == Some(link))?;
            return session.receive(message, &mut self.outputs, now);
        };
        let caller = self.arriving.remove(&link)?;
        let known = self
            .sessions
            .extract_if(.., |session| session.id() == id)
            .next();
        let mut session = known.unwrap_or_else(|| Session::new(id, link, now));
        // A link that the near end has given up may still deliver what was on its way.
        self.outputs
            .extend(session.link().map(PeerOutput::Disconnect));
        let identity = self
            .identity
            .get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
        session.relink(
            link,
            Arc::clone(&caller),
            identity,
            heard,
            &mut self.outputs,
            now,
        );
        session.describe_all(panes, restorable);
        session.flush_news(&mut self.outputs);
        self.sessions.push(session);
        if self.sessions.len() > MAX_SESSIONS
            && let Some(oldest) = self.sessions.iter().position(|it| it.link().is_none())
        {
            self.sessions.remove(oldest);
        }
        Some(PeerRequest::Linked(caller))
    }

    /// Takes an event of this machine's own core. `panes` are its panes as they were before the event.
    pub fn handle_event(&mut self, event: &Event, panes: &[PaneDetails]) {
        for session in &mut self.sessions {
            session.handle_event(event, panes);
        }
    }

    /// Does what is due. Returns whether the result of [`Self::viewing`] may have changed.
    pub fn step(&mut self, now: Uptime) -> bool {
        let mut has_changed = false;
        let is_over = |session: &mut Session| {
            session.is_too_far_behind()
                || session.link().is_none() && now >= session.last_heard() + SESSION_TIMEOUT
        };
        for session in self.sessions.extract_if(.., is_over) {
            self.outputs
                .extend(session.link().map(PeerOutput::Disconnect));
            has_changed = true;
        }
        for session in &mut self.sessions {
            has_changed |= session.stop_watching_if_silent(now);
        }
        has_changed
    }

    /// Returns the news so far, and the screens that have changed.
    pub fn take_outputs<'a>(
        &mut self,
        terminal: &dyn Fn(PaneId) -> Option<&'a Terminal>,
        now: Uptime,
    ) -> Vec<PeerOutput> {
        for session in &mut self.sessions {
            session.flush_news(&mut self.outputs);
            session.flush_screens(terminal, &mut self.outputs, now);
        }
        std::mem::take(&mut self.outputs)
    }

    pub fn deadline(&self) -> Option<Uptime> {
        self.sessions.iter().filter_map(Session::deadline).min()
    }

    /// Adds how the linked machines show a pane to how this one's windows do. A pane that is watched in a
    /// window here keeps that window's size.
    pub fn viewing(&self, pane: PaneId, mut local: Viewing) -> Viewing {
        let keeps_size = local.room.is_some() && local.watched;
        for far in self
            .sessions
            .iter()
            .filter_map(|session| session.viewing(pane))
        {
            if !keeps_size {
                local.room = far.room.or(local.room);
            }
            local.watched |= far.watched;
            local.focused |= far.focused;
            local.anyone_attached |= far.anyone_attached;
        }
        local
    }

    pub fn export(&self) -> PeersHandover {
        PeersHandover {
            arriving: self.arriving.clone(),
            sessions: self.sessions.iter().map(Session::export).collect(),
            identity: self.identity.clone(),
        }
    }

    pub fn import(handover: PeersHandover) -> Self {
        Self {
            arriving: handover.arriving,
            sessions: handover.sessions.into_iter().map(Session::import).collect(),
            identity: handover.identity,
            outputs: Vec::new(),
        }
    }
}
