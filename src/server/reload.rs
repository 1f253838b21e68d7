//! Becomes another binary in place, so that the process, its children and its sockets all stay.
//!
//! The new binary first loads a copy of the state in a trial. The server then waits for a moment
//! at which nothing is under way, writes the state again, has that tried too, and execs.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::{spawn_blocking, spawn_local};

use super::clients::Inherited;
use super::link::{Hosts, Peers};
use super::requests::Attaching;
use super::scripts::Scripts;
use super::windows::Attached;
use super::{Handle, Server, connection};
use crate::agent::{Profiles, carry_profiles_to};
use crate::config::Paths;
use crate::core::{self, ClientId, Event};
use crate::protocol::{CueId, Fault, PaneId, ServerMessage, Uptime};
use crate::system::{OffLoop, inherit, settings};

/// What a trial prints. It never changes, as `server --trial` and `server --inherit` do not.
const PROOF: &str = "cuebar can take over";
const TRIAL: Duration = Duration::from_secs(30);
/// How long the server waits for a quiet moment, and how long of that for a client that reads nothing.
const PATIENCE: Duration = Duration::from_secs(30);
const STALLED: Duration = Duration::from_secs(5);
/// After a failure, only `cuebar reload` tries again before this is over.
const RESPITE: Duration = Duration::from_secs(600);

pub struct Reloads {
    /// They stay open through a reload.
    pub lock: OwnedFd,
    pub listener: OwnedFd,
    /// The clients that wait for the reload that is under way.
    pub asked_by: Vec<ClientId>,
    pub failed_at: Option<Uptime>,
}

/// It is written with references to the parts, and read with the parts themselves.
#[derive(Serialize, Deserialize)]
pub struct Estate<
    C = core::Heritage,
    S = Scripts,
    A = Attaching,
    W = Attached,
    H = Hosts,
    P = Peers,
> {
    #[serde(default)]
    pub now: crate::protocol::Uptime,
    hosts: H,
    peers: P,
    core: C,
    scripts: S,
    attaching: A,
    windows: W,
    clients: Inherited,
    reserved: Vec<(PaneId, CueId)>,
    asked_by: Vec<ClientId>,
    pub lock: RawFd,
    pub listener: RawFd,
}

pub fn begin(server: &mut Server, client: ClientId, program: PathBuf, is_optional: bool) {
    let has_failed = server
        .reloads
        .failed_at
        .is_some_and(|at| server.now < at + RESPITE);
    let obstacle = has_failed
        .then_some("the last reload failed")
        .or(server.windows.unrest(server.now));
    if let Some(why) = obstacle.filter(|_| is_optional) {
        return server.clients.send(
            client,
            ServerMessage::Error(Fault::Refused(format!("{why}; run `cuebar reload`"))),
        );
    }
    server.reloads.asked_by.push(client);
    let is_first = server.reloads.asked_by.len() == 1;
    let Some(handle) = server.own.upgrade().map(Handle).filter(|_| is_first) else {
        return;
    };
    spawn_local(async move {
        let Err(error) = reload(&handle, &program).await;
        let why = format!("nothing was reloaded, and your panes run as before: {error:#}");
        tracing::warn!("{why}");
        handle.with(|server| {
            hold_still(server, false);
            server.reloads.failed_at = Some(server.now);
            for client in std::mem::take(&mut server.reloads.asked_by) {
                server
                    .clients
                    .send(client, ServerMessage::Error(Fault::Failed(why.clone())));
            }
        });
    });
}

async fn reload(server: &Handle, program: &Path) -> Result<std::convert::Infallible> {
    let copy = server.with(|server| write(server)).ok_or(Fault::Bug)??;
    let candidate = program.to_owned();
    spawn_blocking(move || try_out(&candidate, copy)).await??;
    server.with(|server| hold_still(server, true));
    let began = crate::system::now();
    loop {
        let attempt = server.with(|server| {
            if crate::system::now().since(began) > STALLED
                && server
                    .windows
                    .unrest(server.now)
                    .or(server.core.unrest())
                    .is_none()
            {
                server.clients.drop_stalled_readers();
            }
            server.store.hurry(server.now);
            unrest(server).map_or_else(|| Err(exec(server, program)), Ok)
        });
        let unrest = attempt.ok_or(Fault::Bug)??;
        ensure!(
            crate::system::now().since(began) < PATIENCE,
            "{unrest}; try again when that is over"
        );
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Keeps new deliveries from beginning, or lets them again.
fn hold_still(server: &mut Server, is_on: bool) {
    server.store.withhold_reservations(is_on, server.now);
    server.core.hold_still(is_on);
}

fn unrest(server: &Server) -> Option<&'static str> {
    let store = &server.store;
    let is_stored = store.due().is_none()
        && store.write_fault().is_none()
        && store.last_written() == server.clients.last_write();
    let others = [
        (is_stored, "the state is not on disk"),
        (
            server.clients.are_at_rest(),
            "a client is in the middle of a message",
        ),
        (
            server.hosts.is_at_rest(),
            "an image is on its way to another machine",
        ),
        (server.notifier.is_at_rest(), "`notify_command` is running"),
    ];
    let other = others.into_iter().find(|(is_quiet, _)| !is_quiet);
    (server.windows.unrest(server.now))
        .or(server.core.unrest())
        .or(other.map(|(_, why)| why))
}

fn try_out(program: &Path, estate: File) -> Result<()> {
    let off_loop = OffLoop::new(TRIAL, Default::default());
    let mut trial = Command::new(program);
    let output = off_loop.run_on(trial.args(["server", "--trial"]), estate.into())?;
    if output.status.success() && output.stdout.trim_ascii() == PROOF.as_bytes() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let why = said.lines().find(|line| !line.is_empty());
    bail!(
        "{} cannot take over ({})",
        program.display(),
        why.map_or(output.status.to_string(), |why| why
            .trim_start_matches("cuebar: ")
            .to_owned())
    )
}

/// The state has changed since the first trial, and after the exec there is no way back. Nothing
/// may change again, so this is the one time that the loop waits for a program.
fn proven(program: &Path, mut estate: File) -> Result<File> {
    try_out(program, estate.try_clone()?)?;
    estate.rewind()?;
    Ok(estate)
}

/// Returns only if it fails.
fn exec(server: &mut Server, program: &Path) -> anyhow::Error {
    server.hosts.hang_up();
    let estate = match write(server).and_then(|estate| proven(program, estate)) {
        Ok(estate) => estate,
        Err(error) => return error,
    };
    let number = inherit::bequeath(&estate).to_string();
    let descriptors = inherit::bequeathed();
    let error = inherit::keep_open(&descriptors, true)
        .err()
        .unwrap_or_else(|| {
            let error = Command::new(program)
                .args(["server", "--inherit", &number])
                .exec();
            anyhow::Error::from(error).context(format!("cannot run {}", program.display()))
        });
    let _ = inherit::keep_open(&descriptors, false);
    // The standard library has set it back for the new program.
    // SAFETY: ignoring a signal runs no code of ours.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    error
}

fn write(server: &Server) -> Result<File> {
    inherit::bequeathed();
    let estate = Estate {
        now: server.now,
        core: server.core.heritage(),
        hosts: &server.hosts,
        peers: &server.peers,
        scripts: &server.scripts,
        attaching: &server.attaching,
        windows: server.windows.attached(),
        clients: server.clients.bequeath(),
        reserved: server.store.reservations().to_vec(),
        asked_by: server.reloads.asked_by.clone(),
        lock: inherit::bequeath(&server.reloads.lock),
        listener: inherit::bequeath(&server.reloads.listener),
    };
    let mut file = BufWriter::with_capacity(256 << 10, nameless_file()?);
    ciborium::into_writer(&estate, &mut file).context("cannot write the state")?;
    let mut file = file.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// The state holds the panes' environments, which are kept off the disk where that is possible.
fn nameless_file() -> Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("cuebar", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    Ok(tempfile::tempfile()?)
}

/// The reader's type is fixed, since each one would bring a copy of all the code that loads.
pub fn read(from: &mut dyn std::io::Read, profiles: &Profiles) -> Result<Estate> {
    let from = BufReader::with_capacity(256 << 10, from);
    carry_profiles_to(profiles, || ciborium::from_reader(from)).context("cannot load the state")
}

/// Loads the state that is on standard input, and touches nothing that it names.
pub fn trial(paths: &Paths) -> Result<()> {
    super::start::allow_descriptors();
    let profiles = settings::profiles(&OffLoop::without_loop(), &paths.config);
    std::mem::forget(read(&mut std::io::stdin().lock(), &profiles)?);
    println!("{PROOF}");
    Ok(())
}

pub fn take_over(server: &mut Server, handle: &Handle, estate: Estate) {
    for pane in server.core.inherit(estate.core) {
        server.board.consume(Event::Changed(Box::new(pane)));
    }
    server.hosts = estate.hosts;
    server.peers = estate.peers;
    for event in server.hosts.known_panes() {
        server.board.consume(event);
    }
    server.scripts = estate.scripts;
    server.attaching = estate.attaching;
    server.store.reserve_again(estate.reserved, server.now);
    for (client, line) in server.clients.inherit(estate.clients) {
        spawn_local(connection::serve(handle.clone(), client, line));
    }
    for (client, descriptor) in server.windows.inherit(estate.windows, server.now) {
        server
            .pumps
            .start(&server.own, super::pump::Source::Window(client), descriptor);
    }
    for client in estate.asked_by {
        server.clients.send(client, ServerMessage::Done);
    }
    tracing::info!("reloaded as cuebar {}", env!("CARGO_PKG_VERSION"));
}
