//! The attached clients together: their input, their frames, and what they mean for each pane.

use anyhow::{Result, ensure};

use super::Server;
use super::connection::Peer;
use super::seat::Seat;
use crate::protocol::{Caller, Frame, PaneId, RUN_VARIABLE, Reply, Window};
use crate::term::{Event, Input, MouseKind, Size};
use crate::ui::{Prefs, Restorable, World};

impl Server {
    pub(super) fn refuse_nesting(&self, caller: &Caller) -> Result<()> {
        let inside = caller
            .env
            .get(RUN_VARIABLE)
            .is_some_and(|token| self.panes.iter().any(|pane| pane.token == *token));
        ensure!(
            !inside,
            "this is a pane of the same cuebar, which cannot show itself; use `cuebar run --detach`"
        );
        Ok(())
    }

    pub(super) fn seat(
        &mut self,
        peer: Peer,
        caller: Caller,
        (cols, rows): Window,
        show: Option<PaneId>,
    ) -> Result<()> {
        self.refuse_nesting(&caller)?;
        if !self.connections.contains_key(&peer) {
            return Ok(());
        }
        let mut seat = Seat::new(caller, Size { cols, rows }, &self.prefs, self.now);
        seat.ui.set_light(self.palette.is_light());
        show.into_iter().for_each(|pane| seat.show(pane));
        self.seats.insert(peer, seat);
        self.find_programs(peer);
        self.reply(peer, &Reply::Attached);
        self.link_ssh_agents();
        Ok(())
    }

    pub(super) fn unseat(&mut self, peer: Peer) {
        if self.seats.remove(&peer).is_some() {
            self.arrange_panes();
            self.link_ssh_agents();
        }
    }

    pub(super) fn dismiss_seats(&mut self) {
        for peer in self.connections.keys().copied().collect::<Vec<_>>() {
            if self.seats.contains_key(&peer) {
                self.reply(peer, &Reply::Text("cuebar has shut down".into()));
            } else if !matches!(self.waiters.get(&peer), Some(super::Waiter::Events(_))) {
                continue;
            }
            self.reply(peer, &Reply::Done);
        }
    }

    pub(super) fn latest_seat(&self) -> Option<&Seat> {
        self.seats.values().max_by_key(|seat| seat.active)
    }

    fn link_ssh_agents(&self) {
        let offered = self
            .seats
            .values()
            .filter_map(|seat| Some((seat.active, seat.caller.env.get("SSH_AUTH_SOCK")?)))
            .max();
        for pane in &self.panes {
            pane.link_ssh_agent(&self.paths, offered.map(|(_, socket)| socket));
        }
    }

    /// Runs `work` with a seat and all that its views may know.
    fn with_world<T>(
        &mut self,
        peer: Peer,
        work: impl FnOnce(&mut Seat, &World, &mut Prefs) -> T,
    ) -> Option<T> {
        let seat = self.seats.get_mut(&peer)?;
        let mut machine = std::mem::take(&mut seat.machine);
        let offer = |saved: &super::Saved| Restorable {
            name: saved.spec.name.clone(),
            cwd: saved.spec.cwd.clone(),
            queued: saved.queue.len(),
        };
        machine.restorable = self.restorable.iter().map(offer).collect();
        let terminal = |id| {
            self.panes
                .iter()
                .find(|pane| pane.spec.id == id)
                .map(|pane| &pane.terminal)
        };
        let world = World {
            panes: &self.views,
            terminal: &terminal,
            config: &self.settings.config,
            problems: &self.problems,
            machine: &machine,
            now: self.now,
        };
        let result = work(seat, &world, &mut self.prefs);
        seat.machine = machine;
        Some(result)
    }

    pub(super) fn seat_bytes(&mut self, peer: Peer, bytes: &[u8]) {
        let Some(seat) = self.seats.get_mut(&peer) else {
            return;
        };
        let inputs = seat.splitter.feed(bytes);
        seat.split_due = seat.splitter.patience().map(|patience| self.now + patience);
        inputs
            .into_iter()
            .for_each(|input| self.seat_input(peer, input));
    }

    fn seat_input(&mut self, peer: Peer, input: Input) {
        let was_latest = self
            .seats
            .iter()
            .max_by_key(|(_, seat)| seat.active)
            .is_some_and(|(latest, _)| *latest == peer);
        let Some(seat) = self.seats.get_mut(&peer) else {
            return;
        };
        match input {
            Input::Reply(reply) => {
                seat.canvas.learn(&reply);
                seat.invalidate();
                if self.palette.learn(&reply) {
                    self.panes
                        .iter_mut()
                        .for_each(|pane| pane.terminal.set_palette(&self.palette));
                    self.store.save_soon(self.now);
                }
                return seat.ui.set_light(self.palette.is_light());
            }
            Input::Focus(focused) => {
                seat.has_focus = focused;
                if focused {
                    seat.attended = self.now;
                }
                return self.arrange_panes();
            }
            Input::Mouse(mouse) if mouse.kind == MouseKind::Move => {}
            _ => {
                (seat.active, seat.attended) = (self.now, self.now);
                seat.expect_echo();
                if !std::mem::replace(&mut seat.has_focus, true) || !was_latest {
                    self.arrange_panes();
                    self.link_ssh_agents();
                }
            }
        }
        // A click or the leader may be the start of one of the project's commands.
        let commands = match &input {
            Input::Key(key) => key.mods.ctrl || key.mods.alt,
            Input::Mouse(mouse) => matches!(mouse.kind, MouseKind::Press(_)),
            _ => false,
        };
        if commands {
            self.reread_project(peer);
        }
        let effects = self.with_world(peer, |seat, world, prefs| {
            seat.ui.input(input, world, prefs)
        });
        for effect in effects.unwrap_or_default() {
            let result = self.carry(peer, effect);
            if result.is_err() {
                self.conclude(peer, result);
            }
        }
    }

    fn reread_project(&mut self, peer: Peer) {
        let focused = self.seats.get(&peer).and_then(|seat| seat.ui.focused());
        if let Some(at) = focused.and_then(|pane| self.index(pane).ok())
            && self.panes[at].read_project(&self.settings.config)
        {
            self.panes[at].scan(&self.settings.config);
            self.refresh(at);
        }
    }

    pub(super) fn draw_seats(&mut self) {
        for peer in self.seats.keys().copied().collect::<Vec<_>>() {
            self.guarded(peer, |server| {
                server.draw_seat(peer);
                Ok(())
            });
        }
    }

    fn draw_seat(&mut self, peer: Peer) {
        if let Some(seat) = self.seats.get_mut(&peer)
            && seat.split_due.take_if(|due| *due <= self.now).is_some()
        {
            seat.splitter
                .flush()
                .into_iter()
                .for_each(|input| self.seat_input(peer, input));
        }
        if self.seats.get(&peer).is_none_or(|seat| seat.in_flight) {
            return;
        }
        let count = self.world;
        let Some((bytes, anew)) =
            self.with_world(peer, |seat, world, prefs| seat.frame(world, count, prefs))
        else {
            return;
        };
        if let Some((seat, connection)) = self
            .seats
            .get_mut(&peer)
            .zip(self.connections.get_mut(&peer))
            .filter(|_| !bytes.is_empty())
        {
            connection.channel.write(&Frame::Bytes(&bytes).encode());
            seat.in_flight = true;
        }
        if anew {
            self.arrange_panes();
            self.store.note_prefs(&self.prefs, self.now);
        }
    }

    /// Gives each pane the size of the client last typed in that shows it, and notes who watches it.
    fn arrange_panes(&mut self) {
        // A terminal left on a desk, or behind a dead link, still believes that it has the focus.
        let attended = self.seats.values().map(|seat| seat.attended).max();
        for pane in &mut self.panes {
            let id = pane.spec.id;
            let showing = || {
                self.seats
                    .values()
                    .filter_map(|seat| Some((seat, seat.viewport(id)?)))
            };
            let shown = showing()
                .max_by_key(|(seat, _)| seat.active)
                .map(|(_, area)| (area.cols, area.rows));
            // Squeezed to nothing, an agent would lose its screen for no one's benefit.
            if let Some((cols, rows)) = shown
                .or(pane.spec.size.filter(|_| self.seats.is_empty()))
                .filter(|(cols, rows)| *cols > 1 && *rows > 1)
            {
                pane.want_size(Size { cols, rows }, self.now);
            }
            let watched =
                showing().any(|(seat, _)| seat.has_focus && Some(seat.attended) == attended);
            let focused =
                showing().any(|(seat, _)| seat.has_focus && seat.ui.focused() == Some(id));
            if (watched, focused) != (pane.attention.watched, pane.attention.focused) {
                (pane.attention.watched, pane.attention.focused) = (watched, focused);
                pane.look_again(self.now);
            }
        }
    }

    pub(super) fn notify_seats(&mut self, pane: &str, what: &str) {
        for seat in self
            .seats
            .values_mut()
            .filter(|_| self.settings.config.notifications)
        {
            seat.say(|canvas, out| canvas.notify("cuebar", &format!("{pane} {what}"), out));
        }
    }

    /// An agent that reports its status gets cuebar's notifications in place of its own.
    pub(super) fn pass_outward(&mut self, at: usize) {
        let pane = &mut self.panes[at];
        if pane.outward.is_empty() {
            return;
        }
        let (id, name, watched, speaks) = (
            pane.spec.id,
            pane.spec.name.clone(),
            pane.attention.watched,
            !pane.watch.seen().guessed,
        );
        for event in std::mem::take(&mut pane.outward) {
            match event {
                Event::Clipboard(text) => {
                    let seat = self
                        .seats
                        .values_mut()
                        .max_by_key(|seat| (seat.viewport(id).is_some(), seat.active));
                    seat.into_iter()
                        .for_each(|seat| seat.say(|canvas, out| canvas.copy(&text, out)));
                }
                _ if !self.panes[at].attention.may_ring(self.now) => {}
                Event::Bell if watched => {
                    self.seats
                        .values_mut()
                        .filter(|seat| seat.viewport(id).is_some())
                        .for_each(|seat| seat.say(|_, out| out.push(0x07)));
                }
                Event::Bell if !speaks => self.notify_seats(&name, "rang its bell"),
                Event::Notification(text) if !speaks && !watched => {
                    self.notify_seats(&name, &format!("says: {text}"))
                }
                _ => {}
            }
        }
    }
}
