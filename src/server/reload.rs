//! Replaces the server's binary in place, so that the process, its children and its sockets all stay.
//!
//! The new binary first loads a copy of the state in a *trial*. The server then waits for a moment at
//! which nothing is under way, writes the state again, has that tried too, and calls `exec`.

use std::convert::Infallible;
use std::fs::File;
use std::io::{BufWriter, Seek};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::task::{spawn_blocking, spawn_local};

use super::handover::TRIAL_PASSED;
use super::{Server, ServerHandle};
use crate::persist::handover::{Handover, Screens};
use crate::protocol::{ClientId, Fault, ServerMessage, Uptime};
use crate::system::{self, OffLoop, inherit};

const TRIAL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the server waits for a moment at which nothing is under way.
const QUIET_MOMENT_TIMEOUT: Duration = Duration::from_secs(30);
/// After this long, a reader of events that reads nothing is disconnected, so that the reload can go on.
const STALLED_READER_TIMEOUT: Duration = Duration::from_secs(5);
/// For this long after a failure, only `cuebar reload` tries again, and no client does by itself.
const AUTOMATIC_RETRY_DELAY: Duration = Duration::from_secs(600);

pub struct Reloads {
    /// The server's lock file and socket. They stay open through a reload.
    pub lock: OwnedFd,
    pub listener: OwnedFd,
    /// The clients that wait for the reload that is under way.
    pub asked_by: Vec<ClientId>,
    pub failed_at: Option<Uptime>,
}

impl Server {
    /// With `is_optional`, the person has not asked for it, so it is refused if it would disturb them.
    pub(super) fn begin_reload(
        &mut self,
        client: ClientId,
        program: PathBuf,
        is_optional: bool,
    ) -> Result<(), Fault> {
        let has_just_failed = self
            .reloads
            .failed_at
            .is_some_and(|at| self.now < at + AUTOMATIC_RETRY_DELAY);
        let obstacle = has_just_failed
            .then_some("the last reload failed")
            .or(self.windows.reload_blocker(self.now));
        if is_optional && let Some(why) = obstacle {
            return Err(Fault::Refused(format!("{why}; run `cuebar reload`")));
        }
        self.reloads.asked_by.push(client);
        if self.reloads.asked_by.len() == 1 {
            let server = self.handle();
            spawn_local(async move {
                let Err(error) = reload(&server, &program).await;
                server.with(|server| server.reload_failed(&error));
            });
        }
        Ok(())
    }

    fn reload_failed(&mut self, error: &anyhow::Error) {
        let why = format!("nothing was reloaded, and your panes run as before: {error:#}");
        tracing::warn!("{why}");
        self.set_handover_pending(false);
        self.reloads.failed_at = Some(self.now);
        for client in std::mem::take(&mut self.reloads.asked_by) {
            self.clients
                .send(client, ServerMessage::Error(Fault::Failed(why.clone())));
        }
    }

    /// Keeps new deliveries and background work from beginning, or lets them again.
    fn set_handover_pending(&mut self, is_pending: bool) {
        self.store.withhold_reservations(is_pending, self.now);
        self.core.set_handover_pending(is_pending);
    }

    /// Why the windows or the panes cannot be handed over at this moment.
    fn main_reload_blocker(&self) -> Option<&'static str> {
        self.windows
            .reload_blocker(self.now)
            .or(self.core.reload_blocker())
    }

    /// Why the server cannot be handed over at this moment.
    fn reload_blocker(&self) -> Option<&'static str> {
        let store = &self.store;
        let is_stored = store.write_deadline().is_none()
            && store.write_fault().is_none()
            && store.last_finished_write() == self.clients.last_started_write();
        let conditions = [
            (is_stored, "the state is not on disk"),
            (
                self.clients.are_between_messages(),
                "a client is in the middle of a message",
            ),
            (
                self.router_answers.is_empty() && self.scripts.can_hand_over(),
                "a command is under way",
            ),
            (
                self.hosts.can_hand_over(),
                "an image is on its way to another machine",
            ),
            (self.notifier.is_idle(), "`notify_command` is running"),
        ];
        self.main_reload_blocker().or(conditions
            .into_iter()
            .find(|(holds, _)| !holds)
            .map(|(_, why)| why))
    }

    /// Returns only if it fails.
    fn exec(&mut self, program: &Path) -> Result<Infallible> {
        self.ssh.hang_up(&mut self.hosts, self.now);
        let handover = self.export(Screens::Included)?;
        let mut file = write_to_file(&handover)?;
        // The state has changed since the first trial, and after the exec there is no way back. Nothing may
        // change again, so this is the one time that the loop waits for a program.
        run_trial(program, file.try_clone()?)?;
        file.rewind()?;

        let mut descriptors = handover.descriptors();
        descriptors.push(file.as_raw_fd());
        // SAFETY: the server and `file` keep them all open.
        let keep_open = |keep| unsafe { inherit::keep_open(&descriptors, keep) };
        let error = keep_open(true).err().unwrap_or_else(|| {
            let error = Command::new(program)
                .args(["server", "--inherit", &file.as_raw_fd().to_string()])
                .exec();
            anyhow::Error::from(error).context(format!("cannot run {}", program.display()))
        });
        let _ = keep_open(false);
        // The standard library has reset this signal for the new program.
        // SAFETY: ignoring a signal runs no code of ours.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        Err(error)
    }
}

async fn reload(server: &ServerHandle, program: &Path) -> Result<Infallible> {
    let copy = export_for_trial(server).await?;
    let candidate = program.to_owned();
    spawn_blocking(move || run_trial(&candidate, write_to_file(&copy)?)).await??;

    server.with(|server| server.set_handover_pending(true));
    let began = system::now();
    loop {
        let waited = system::now().since(began);
        let attempt = server.with(|server| {
            if waited > STALLED_READER_TIMEOUT && server.main_reload_blocker().is_none() {
                server.clients.drop_stalled_readers();
            }
            server.store.expedite_write(server.now);
            match server.reload_blocker() {
                Some(blocker) => Ok(blocker),
                None => server.exec(program).map(|never| match never {}),
            }
        });
        let blocker = attempt.ok_or(Fault::Bug)??;
        ensure!(
            waited < QUIET_MOMENT_TIMEOUT,
            "{blocker}; try again when that is over"
        );
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// The first trial leaves out the screens, so that it holds up no pane. The last one, in `exec`, has them.
///
/// An export fails while a job reads an agent's files, so this tries until there is a moment between two.
async fn export_for_trial(server: &ServerHandle) -> Result<Handover> {
    let deadline = system::now() + QUIET_MOMENT_TIMEOUT;
    loop {
        match server
            .with(|server| server.export(Screens::Blank))
            .ok_or(Fault::Bug)?
        {
            Err(_) if system::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(5)).await
            }
            exported => return exported,
        }
    }
}

/// Has `program` load a handover, and fails with its reason if it cannot.
fn run_trial(program: &Path, handover: File) -> Result<()> {
    let off_loop = OffLoop::new(TRIAL_TIMEOUT, Default::default());
    let output = off_loop.run_with_input(
        Command::new(program).args(["server", "--trial"]),
        handover.into(),
    )?;
    if output.status.success() && output.stdout.trim_ascii() == TRIAL_PASSED.as_bytes() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let why = stderr.lines().find(|line| !line.is_empty());
    let why = why.map_or(output.status.to_string(), |why| {
        why.trim_start_matches("cuebar: ").to_owned()
    });
    bail!("{} cannot take over ({why})", program.display())
}

/// The file has no name. A handover holds the panes' environments, so on Linux it is only in memory.
fn write_to_file(handover: &Handover) -> Result<File> {
    #[cfg(target_os = "linux")]
    let file: File = rustix::fs::memfd_create("cuebar", rustix::fs::MemfdFlags::CLOEXEC)?.into();
    #[cfg(not(target_os = "linux"))]
    let file = tempfile::tempfile()?;
    let mut writer = BufWriter::with_capacity(256 << 10, file);
    handover
        .write(&mut writer)
        .context("cannot write the state")?;
    let mut file = writer.into_inner()?;
    file.rewind()?;
    Ok(file)
}
