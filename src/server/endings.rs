//! Stops, closes and restarts panes, and shuts the server down.

use anyhow::{Context, Result, bail, ensure};

use super::Server;
use super::connection::Peer;
use super::os::git;
use super::pane::Pane;
use crate::agent::{InputBox, Payload};
use crate::protocol::Source;

impl Server {
    pub(super) fn reap(&mut self) {
        for pane in &mut self.panes {
            let was_running = pane.exit.is_none();
            pane.reap(self.now);
            if was_running && pane.exit.is_some() {
                self.store.save_soon(self.now);
            }
        }
    }

    /// Ends the pane's processes, the gentlest way first, and then calls `then`.
    pub(super) fn stop(
        &mut self,
        at: usize,
        then: impl FnOnce(&mut Self, usize) + Send + 'static,
    ) -> Result<()> {
        ensure!(
            !self.panes[at].stopping,
            "{} is being stopped already",
            self.panes[at].spec.name
        );
        let gate = &mut self.panes[at].gate;
        if !gate.is_set_aside() {
            gate.cancel(None, "the pane was stopped");
        }
        self.refresh(at);
        let pane = &self.panes[at];
        let (agent, id) = (pane.watch.seen(), pane.spec.id);
        let open = agent.status.waits()
            && !agent.guessed
            && agent.input == InputBox::Empty
            && pane.gate.paused().is_none();
        let exit = agent
            .profile
            .as_ref()
            .and_then(|profile| profile.launch.exit.clone())
            .filter(|_| open && pane.spec.profile.is_some());
        let (family, hang_up) = (
            pane.family(&self.settings.profiles),
            pane.spec.profile.is_none(),
        );
        let asked = exit.is_some_and(|text| {
            self.enqueue(at, vec![Payload::Text(text.into())], Source::Stop)
                .is_ok()
        });
        self.panes[at].stopping = true;
        self.refresh(at);
        self.job(
            move || family.end(asked, hang_up),
            move |server, ()| {
                server.reap();
                if let Ok(at) = server.index(id) {
                    server.panes[at].stopping = false;
                    server.refresh(at);
                    then(server, at);
                }
            },
        );
        Ok(())
    }

    pub(super) fn close(&mut self, at: usize) {
        let pane = self.panes.remove(at);
        self.views.remove(at);
        let _ = std::fs::remove_dir_all(pane.folder(&self.paths));
        self.world += 1;
        self.pane_closed(pane.spec.id);
        if self.panes.is_empty() {
            for peer in self.seats.keys().copied().collect::<Vec<_>>() {
                self.find_programs(peer);
            }
        }
        self.save();
    }

    pub(super) fn restart(&mut self, peer: Peer, at: usize) -> Result<()> {
        ensure!(!self.panes[at].stopping, "the pane is being stopped");
        self.panes[at].gate.set_aside("the pane was restarted");
        self.stop(at, move |server, at| {
            if server.closing {
                return server.close(at);
            }
            let mut pane = server.panes.remove(at);
            let launched = pane.launch(&server.host(), true, server.now);
            pane.gate.take_up();
            if launched.is_err() {
                pane.gate
                    .agent_left("the agent did not start again", pane.watch.seen());
            }
            server.panes.insert(at, pane);
            server.seats.values_mut().for_each(|seat| seat.invalidate());
            server.refresh(at);
            server.conclude(peer, launched);
        })
    }

    /// Stops the pane and removes its worktree. If that would lose work, it does neither.
    pub(super) fn remove_worktree(&mut self, peer: Peer, at: usize) -> Result<()> {
        let (id, checkout) = (self.panes[at].spec.id, self.panes[at].checkout.as_ref());
        let root = checkout
            .context("this pane is not in a git worktree")?
            .root
            .clone();
        let runs_in_it = |pane: &&Pane| {
            pane.spec.id != id
                && pane.exit.is_none()
                && pane
                    .checkout
                    .as_ref()
                    .is_some_and(|checkout| checkout.root == root)
        };
        if let Some(user) = self.panes.iter().find(runs_in_it) {
            bail!("the worktree is kept: {} still runs in it", user.spec.name);
        }
        let folder = root.clone();
        let remove = move |server: &mut Self, at: usize| {
            server.close(at);
            server.job(
                move || git::remove_worktree(&root),
                move |server, removed| server.conclude(peer, removed),
            );
        };
        self.job(
            move || git::check_removal(&folder),
            move |server, checked| {
                let stopped = checked.and_then(|_| server.stop(server.index(id)?, remove));
                server.conclude(peer, stopped);
            },
        );
        Ok(())
    }

    /// Stores every pane for a restore, and ends them all.
    pub(super) fn shut_down(&mut self) {
        if self.closing {
            return;
        }
        for peer in self.waiters.keys().copied().collect::<Vec<_>>() {
            self.withdraw(peer, "the server shut down");
        }
        for at in 0..self.panes.len() {
            if !self.panes[at].stopping {
                self.panes[at].gate.set_aside("the server shut down");
            }
            self.refresh(at);
        }
        self.save();
        self.closing = true;
        for at in 0..self.panes.len() {
            // One that is being stopped already closes when that is over.
            let _ = self.stop(at, Self::close);
        }
    }
}
