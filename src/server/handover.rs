//! The whole server into a [`Handover`], and back.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use anyhow::{Context, Result};
use tokio::task::spawn_local;

use super::pump::TerminalId;
use super::{Attaching, PendingBroadcasts, Scripts, Server, connection, windows};
use crate::config::Paths;
use crate::core::ImportedCore;
use crate::persist::Prefs;
use crate::persist::handover::{Handover, Screens};
use crate::protocol::{ClientId, ServerMessage, Uptime};
use crate::remote::{Hosts, Peers};
use crate::system::inherit::InheritedFds;
use crate::system::settings::Settings;
use crate::system::{self, OffLoop};

/// What a trial prints. Like `server --trial` and `server --inherit`, it never changes.
pub const TRIAL_PASSED: &str = "cuebar can take over";

/// All of a handover, loaded and not yet running. Nothing can fail after this.
pub struct ImportedServer {
    core: ImportedCore,
    sockets: Vec<(ClientId, OwnedFd)>,
    last_client: u64,
    asked_by: Vec<ClientId>,
    scripts: Scripts,
    attaching: Attaching,
    windows: windows::ImportedWindows,
    hosts: Hosts,
    broadcasts: PendingBroadcasts,
    peers: Peers,
}

impl ImportedServer {
    pub fn new(
        old: Handover,
        settings: &Settings,
        prefs: &Prefs,
        fds: &mut InheritedFds,
        now: Uptime,
    ) -> Result<Self> {
        let sockets = old
            .clients
            .sockets
            .into_iter()
            .map(|(client, fd)| Ok((client, fds.adopt(fd)?)));
        Ok(Self {
            sockets: sockets.collect::<Result<_>>()?,
            last_client: old.clients.last,
            core: ImportedCore::new(old.core, settings, fds, now)?,
            asked_by: old.asked_by,
            scripts: Scripts::import(old.scripts),
            attaching: Attaching::import(old.attaching, fds)?,
            windows: windows::ImportedWindows::new(old.windows, prefs, fds, now)?,
            hosts: Hosts::import(old.hosts, now),
            broadcasts: PendingBroadcasts::import(old.broadcasts),
            peers: Peers::import(old.peers),
        })
    }
}

/// Loads the handover that is on standard input, and touches nothing that it names.
pub fn trial(paths: &Paths) -> Result<()> {
    super::start::raise_descriptor_limit();
    let load = || {
        let file = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        let handover = Handover::read(file)?;
        system::continue_clock_from(handover.now);
        let settings = Settings::load(&OffLoop::without_loop(), &paths.config);
        ImportedServer::new(
            handover,
            &settings,
            &Prefs::default(),
            &mut InheritedFds::for_trial(),
            system::now(),
        )
    };
    // Dropping a pane would signal its processes.
    std::mem::forget(load().context("cannot load the state")?);
    println!("{TRIAL_PASSED}");
    Ok(())
}

impl Server {
    pub(super) fn export(&self, screens: Screens) -> Result<Handover> {
        Ok(Handover {
            now: self.now,
            lock: self.reloads.lock.as_raw_fd(),
            listener: self.reloads.listener.as_raw_fd(),
            core: self.core.export(screens)?,
            clients: self.clients.export(),
            asked_by: self.reloads.asked_by.clone(),
            scripts: self.scripts.export(),
            attaching: self.attaching.export(),
            windows: self.windows.export()?,
            hosts: self.hosts.export(),
            broadcasts: self.broadcasts.export(),
            peers: self.peers.export(),
        })
    }

    pub(super) fn take_over(&mut self, old: ImportedServer) {
        self.cache
            .add_panes(self.core.adopt_imported_panes(old.core));
        self.hosts = old.hosts;
        for host in self.hosts.iter_mut() {
            self.cache.add_panes(host.panes().cloned().collect());
        }
        self.broadcasts = old.broadcasts;
        self.peers = old.peers;
        self.scripts = old.scripts;
        self.attaching = old.attaching;
        for (client, connection) in self.clients.import(old.sockets, old.last_client) {
            spawn_local(connection::serve(self.handle(), client, connection));
        }
        for (client, descriptor) in self.windows.take_over(old.windows) {
            self.pumps
                .start(self.handle(), TerminalId::Window(client), descriptor);
        }
        // The windows are laid out first, so that their panes stay watched and keep their sizes.
        self.draw();
        self.update_viewing();
        for client in old.asked_by {
            self.clients.send(client, ServerMessage::Done);
        }
        tracing::info!("reloaded as cuebar {}", env!("CARGO_PKG_VERSION"));
    }
}
