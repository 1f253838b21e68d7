//! Carries each host's link over the person's own `ssh`. `remote/` decides when to connect and what to say.

mod command;
mod connection;
mod diagnosis;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use command::login_command;
use connection::Connection;
use tokio::task::{spawn_blocking, spawn_local};

use super::ServerHandle;
use crate::protocol::{Caller, Fault, Uptime};
use crate::remote::{Hosts, ImageSource, MachineId};
use crate::system::{OffLoop, images};

const IMAGE_READ_TIMEOUT: Duration = Duration::from_secs(5);

/// The running `ssh` processes.
pub struct SshConnections {
    /// Where `ssh` runs, and keeps the sockets of logins.
    run_folder: PathBuf,
    all: BTreeMap<MachineId, Connection>,
}

impl SshConnections {
    pub fn new(run_folder: PathBuf) -> Self {
        Self {
            run_folder,
            all: BTreeMap::new(),
        }
    }

    pub fn run_folder(&self) -> &Path {
        &self.run_folder
    }

    /// Starts and ends connections as the hosts ask, and passes on what they have to send.
    pub fn sync(&mut self, hosts: &mut Hosts, server: &ServerHandle, now: Uptime) {
        self.all.retain(|machine, _| {
            hosts
                .get(*machine)
                .is_some_and(|host| host.has_connection())
        });
        let caller = hosts.caller.clone();
        for host in hosts.iter_mut() {
            if host.start_connection(now) {
                let connection = Connection::start(
                    server.clone(),
                    host.name().clone(),
                    self.run_folder.clone(),
                    caller.clone(),
                );
                self.all.insert(host.machine(), connection);
            }
            if let Some(connection) = self.all.get(&host.machine()) {
                host.take_outgoing()
                    .into_iter()
                    .for_each(|message| connection.send(message));
            }
        }
    }

    /// Ends every `ssh` at once, for a reload.
    pub fn hang_up(&mut self, hosts: &mut Hosts, now: Uptime) {
        self.all.clear();
        hosts.iter_mut().for_each(|host| host.hang_up(now));
    }
}

/// Reads the images that the person has pasted into a pane on this machine's host, and gives them to it.
pub fn read_images(
    server: ServerHandle,
    machine: MachineId,
    source: ImageSource,
    caller: std::sync::Arc<Caller>,
) {
    let reading = spawn_blocking(move || {
        let off_loop = OffLoop::new(IMAGE_READ_TIMEOUT, Default::default());
        match source {
            ImageSource::Files(paths) => images::read(&off_loop, &paths),
            ImageSource::Clipboard => images::from_clipboard(&off_loop, &caller),
        }
    });
    spawn_local(async move {
        let images = reading
            .await
            .map_or(Err(Fault::Bug), |read| read.map_err(Fault::from));
        server.with(|server| {
            if let Some(host) = server.hosts.get_mut(machine) {
                host.images_read(images, server.now);
            }
        });
    });
}
