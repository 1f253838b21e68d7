//! Elects the server, opens its socket and runs it until it has nothing left to do.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit};

use super::settings::Settings;
use super::store::Store;
use super::turn::Sources;
use super::{Server, journal};
use crate::config::{Paths, private_folder};
use crate::protocol::SOCKET;

/// Each pane and each waiting script holds a descriptor.
const DESCRIPTORS: u64 = 10_000;

/// Closes its standard error once it listens, or has found that another server does.
pub fn run(paths: Paths) -> Result<()> {
    // Whatever the first client had open would stay open for as long as the server lives.
    portable_pty::unix::close_random_fds();
    let _ = rustix::process::setsid();
    heed_signals();
    let limit = rustix::process::getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < DESCRIPTORS) {
        let current = Some(limit.maximum.unwrap_or(DESCRIPTORS).min(DESCRIPTORS));
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
    private_folder(&paths.state)?;
    private_folder(&paths.run)?;
    let program = std::env::current_exe()?;
    // From here the socket's path is short, however long the folder's is.
    std::env::set_current_dir(&paths.run)?;
    let lock =
        File::create("lock").with_context(|| format!("cannot write in {}", paths.run.display()))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(()),
        other => other.context("cannot lock the run folder")?,
    }
    let _ = std::fs::remove_file(SOCKET);
    let _ = std::fs::remove_dir_all("panes");
    let listener = UnixListener::bind(SOCKET)
        .with_context(|| format!("cannot listen on {}", paths.run.join(SOCKET).display()))?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_millis(200))
        .build()?;
    let served = runtime.block_on(async {
        let (finished, jobs) = tokio::sync::mpsc::unbounded_channel();
        let sources = Sources::new(listener, jobs)?;
        rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
        let log_paths = paths.clone();
        std::panic::set_hook(Box::new(move |panic| journal::diagnose(&log_paths, panic)));
        let (store, state) = Store::open(&paths);
        let now = Instant::now();
        let mut server = Server {
            settings: Settings::load(&paths.config, now),
            program,
            store,
            panes: Vec::new(),
            views: Vec::new(),
            problems: Vec::new(),
            world: 0,
            connections: BTreeMap::new(),
            seats: BTreeMap::new(),
            waiters: BTreeMap::new(),
            restorable: state.panes,
            prefs: state.prefs,
            palette: state.palette,
            last_pane: state.last_pane,
            last_cue: state.last_cue,
            finished,
            jobs: 0,
            closing: false,
            now,
            paths,
        };
        server.gather_problems();
        server.serve(sources).await;
        Ok(())
    });
    let _ = std::fs::remove_file(SOCKET);
    runtime.shutdown_background();
    served
}

/// Every pane would inherit what the first client ignored. A shell ignores Ctrl+Z in `$(...)`.
fn heed_signals() {
    use libc::{SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, SIGWINCH};
    for signal in [SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, SIGWINCH] {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
