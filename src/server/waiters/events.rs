//! The stream of `cuebar events`.

use anyhow::Result;
use serde_json::{Value, json};

use super::Waiter;
use crate::protocol::{PaneInfo, Reply};
use crate::server::Server;
use crate::server::connection::Peer;
use crate::server::os::wall_clock;

impl Server {
    pub(in crate::server) fn subscribe(&mut self, peer: Peer, name: Option<&str>) -> Result<()> {
        let only = name.map(|name| self.named(name)).transpose()?;
        self.waiters
            .insert(peer, Waiter::Events(only.map(|at| self.panes[at].spec.id)));
        for at in only.map_or(0..self.panes.len(), |at| at..at + 1) {
            for (kind, fields) in changes(&self.views[at].info, None) {
                self.reply(peer, &event(&self.panes[at].spec.name, kind, fields));
            }
        }
        Ok(())
    }

    /// Tells the subscribers how a pane differs from before.
    pub(in crate::server) fn announce(&mut self, at: usize, before: Option<&PaneInfo>) {
        for (kind, fields) in changes(&self.views[at].info, before) {
            self.publish(at, kind, fields);
        }
    }

    pub(in crate::server) fn publish(&mut self, at: usize, kind: &str, fields: Value) {
        let spec = &self.panes[at].spec;
        let reply = event(&spec.name, kind, fields);
        for (peer, waiter) in &self.waiters {
            if let Waiter::Events(only) = waiter
                && only.is_none_or(|pane| pane == spec.id)
                && let Some(connection) = self.connections.get_mut(peer)
            {
                connection.send(&reply);
            }
        }
    }
}

fn event(pane: &str, kind: &str, mut fields: Value) -> Reply {
    fields["time"] = wall_clock().into();
    fields["pane"] = pane.into();
    fields["event"] = kind.into();
    Reply::Event(fields)
}

fn changes(now: &PaneInfo, before: Option<&PaneInfo>) -> Vec<(&'static str, Value)> {
    let describe = |pane: &PaneInfo| {
        let status = json!({ "status": pane.status, "guessed": pane.guessed, "asks": pane.asks });
        [
            ("status", status),
            ("context", json!({ "percent": pane.context_percent })),
        ]
    };
    let known = before.map(describe);
    let is_new = |change: &_| known.as_ref().is_none_or(|known| !known.contains(change));
    describe(now).into_iter().filter(is_new).collect()
}
