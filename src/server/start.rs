//! Server startup and shutdown: takes the lock, opens the socket, and runs until idle or signalled.

use std::cell::RefCell;
use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::net::UnixListener;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::FlockOperation;
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{LocalSet, spawn_blocking, spawn_local};
use tokio::time::{sleep, timeout};

use super::handover::ImportedServer;
use super::pane_cache::PaneCache;
use super::reload::Reloads;
use super::store::Store;
use super::tasks::{self, Activity, TaskControls};
use super::windows::Windows;
use super::{Server, ServerHandle, SshConnections, logging};
use crate::config::{Paths, ensure_private_folder};
use crate::core::{Core, CoreSetup};
use crate::persist::handover::Handover;
use crate::protocol::SOCKET;
use crate::remote::Hosts;
use crate::system::inherit::InheritedFds;
use crate::system::launch::SystemLauncher;
use crate::system::own_program::OwnExecutable;
use crate::system::settings::Settings;
use crate::system::{OffLoop, memory};

/// The value to which the soft limit on open files is raised. Each pane and each waiting script needs a
/// descriptor.
const MAX_OPEN_FILES: u64 = 10_000;
/// How long the server keeps running with no pane and no client.
const IDLE_EXIT_DELAY: Duration = Duration::from_secs(3);
/// How long a shutdown waits for the panes to exit.
const SHUTDOWN_PANES_TIMEOUT: Duration = Duration::from_secs(25);
/// How long a shutdown waits for the final state write.
const SHUTDOWN_WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a shutdown waits for jobs that still run on blocking threads.
const SHUTDOWN_JOBS_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs the server until it exits. Standard error is closed once the server listens, or has found that
/// another server is running. After a reload, `inherited` is the descriptor of the handover file.
pub fn run(paths: Paths, inherited: Option<RawFd>) -> Result<()> {
    if inherited.is_none() {
        // Whatever the first client had open would stay open for as long as the server lives.
        portable_pty::unix::close_random_fds();
        let _ = rustix::process::setsid();
        // SAFETY: no other thread runs yet.
        unsafe { crate::system::login::outlive_logout() };
    }
    raise_descriptor_limit();
    memory::limit_arenas();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_millis(700))
        .on_thread_stop(|| memory::release_free_pages(&OffLoop::without_loop()))
        .build()?;
    let served = LocalSet::new().block_on(&runtime, serve(paths, inherited));
    runtime.shutdown_timeout(SHUTDOWN_JOBS_TIMEOUT);
    served
}

pub(super) fn raise_descriptor_limit() {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    if limit
        .current
        .is_some_and(|current| current < MAX_OPEN_FILES)
    {
        let current = Some(limit.maximum.unwrap_or(MAX_OPEN_FILES).min(MAX_OPEN_FILES));
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
}

/// Builds the server from the stored state or a handover, spawns its tasks, and runs it to the end.
async fn serve(paths: Paths, inherited: Option<RawFd>) -> Result<()> {
    // Install the handlers before taking the lock: a client may signal the lock's holder at once.
    let rebind_signal = signal(SignalKind::user_defined1())?;
    let children = signal(SignalKind::child())?;
    let exit_signals = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    ];
    // A write past a limit on the size of files then fails, and does not end the server.
    let _too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    // Settings and time zone are the slowest steps of startup, so they load in parallel.
    let config = paths.config.clone();
    let loading = spawn_blocking(move || Settings::load(&OffLoop::without_loop(), &config));
    let zone = crate::system::time_zone(&OffLoop::without_loop());
    let settings = Arc::new(loading.await?);
    let (lock, listener, handover) = if let Some(file) = inherited {
        // SAFETY: a handover names only descriptors that the server before this one left open.
        let mut fds = unsafe { InheritedFds::new() };
        let handover = Handover::read(File::from(fds.adopt(file)?))?;
        crate::system::continue_clock_from(handover.now);
        (
            fds.adopt(handover.lock)?,
            fds.adopt(handover.listener)?.into(),
            Some((handover, fds)),
        )
    } else {
        ensure_private_folder(&paths.state)?;
        let Some(lock) = try_lock_server(&paths)? else {
            return Ok(());
        };
        let _ = std::fs::remove_dir_all(paths.run.join("panes"));
        (lock.into(), listen(&paths)?, None)
    };
    let reloads = Reloads {
        lock,
        listener: listener.try_clone()?.into(),
        asked_by: Vec::new(),
        failed_at: None,
    };
    let program = std::env::current_exe()?;
    rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
    logging::init(&paths);

    let now = crate::system::now();
    let (store, disk, stored) = Store::open(&paths, now);
    let import = |(handover, mut fds)| {
        ImportedServer::new(handover, &settings, &stored.prefs, &mut fds, now)
    };
    let imported = handover.map(import).transpose()?;
    // After a reload these come with the handover.
    let (restorable, hosts) = match imported {
        Some(_) => (Vec::new(), Hosts::default()),
        None => (
            stored.panes.iter().map(|pane| (**pane).clone()).collect(),
            Hosts::new(&stored.hosts, now),
        ),
    };
    let setup = CoreSetup {
        launcher: Arc::new(SystemLauncher {
            paths: paths.clone(),
            program: OwnExecutable::new(program.clone(), &paths.run),
            find_place: crate::git::shell_place,
        }),
        settings,
        palette: stored.palette.clone(),
        restorable_panes: restorable,
        last_ids: stored.last_ids,
        unfinished_work: stored.unfinished,
        paths: paths.clone(),
        cuebar_executable: program,
    };
    let controls = Rc::new(TaskControls::default());
    let server = ServerHandle(Rc::new_cyclic(|own| {
        RefCell::new(Server {
            core: Core::new(setup, now),
            core_problems: Vec::new(),
            keep_awake: None,
            cache: PaneCache::new(store.problems().cloned().collect()),
            store,
            scripts: Default::default(),
            windows: Windows::new(stored.prefs, stored.palette),
            notifier: Default::default(),
            clients: Default::default(),
            attaching: Default::default(),
            pumps: Default::default(),
            reloads,
            controls: Rc::clone(&controls),
            weak_self: own.clone(),
            started_at: now,
            hosts,
            ssh: SshConnections::new(paths.run.clone()),
            broadcasts: Default::default(),
            router_answers: Vec::new(),
            peers: Default::default(),
            now,
        })
    }));
    server.with(|new| {
        new.core.set_zone(zone);
        new.core.recover_landings();
        if let Some(imported) = imported {
            new.take_over(imported);
        }
        new.collect_problems();
    });
    let accepting = spawn_local(tasks::accept_clients(
        server.clone(),
        paths.clone(),
        listener,
        rebind_signal,
    ));
    spawn_local(tasks::run_timer(server.clone(), Rc::clone(&controls)));
    spawn_local(tasks::watch_time_zone(server.clone(), Rc::clone(&controls)));
    spawn_local(tasks::reap_children(server.clone(), children));
    spawn_local(tasks::run_store_writer(
        server.clone(),
        Rc::clone(&controls),
        disk,
    ));
    spawn_local(tasks::watch_settings(
        server.clone(),
        Rc::clone(&controls),
        paths.config.clone(),
    ));

    run_until_exit(&server, &controls, exit_signals).await;
    accepting.abort();
    let _ = std::fs::remove_file(paths.run.join(SOCKET));
    store_and_disconnect(&server).await;
    Ok(())
}

/// Returns when the server has been idle for `IDLE_EXIT_DELAY`, or has shut its panes down on a signal.
async fn run_until_exit(
    server: &ServerHandle,
    controls: &TaskControls,
    [mut terminate, mut interrupt, mut hangup]: [Signal; 3],
) {
    let mut activity = controls.activity.subscribe();
    loop {
        let is_idle = *activity.borrow_and_update() == Activity::Idle;
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = hangup.recv() => break,
            _ = activity.changed() => {}
            () = sleep(IDLE_EXIT_DELAY), if is_idle => return,
        }
    }
    server.with(Server::shut_down);
    if timeout(
        SHUTDOWN_PANES_TIMEOUT,
        activity.wait_for(|activity| *activity == Activity::ShutDown),
    )
    .await
    .is_err()
    {
        tracing::error!("some panes did not end in time");
    }
    // A cancelled job takes a moment to end, and its command then tells its script why.
    let jobs_ended = async {
        while !server.peek(|server| server.core.is_empty()) {
            sleep(Duration::from_millis(1)).await;
        }
    };
    let _ = timeout(SHUTDOWN_JOBS_TIMEOUT, jobs_ended).await;
}

/// Waits for the final state write, then disconnects all clients.
async fn store_and_disconnect(server: &ServerHandle) {
    let last = server.with(|server| server.clients.request_write());
    let stored = async {
        while server.peek(|server| server.store.last_finished_write() < last) {
            sleep(Duration::from_millis(1)).await;
        }
    };
    if timeout(SHUTDOWN_WRITE_TIMEOUT, stored).await.is_err() {
        server.with(|server| server.finish_state_write(super::WriteOutcome::stuck(u64::MAX)));
    }
    server.with(Server::disconnect_all);
    // Each connection writes its last replies as soon as it runs.
    sleep(Duration::from_millis(5)).await;
}

/// Takes the lock that allows only one server. Returns `None` if another server holds it. It is an `fcntl`
/// lock, so that a client can look up the holder's process id.
fn try_lock_server(paths: &Paths) -> Result<Option<File>> {
    let lock = File::create(&paths.lock)
        .with_context(|| format!("cannot write {}", paths.lock.display()))?;
    match rustix::fs::fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(Some(lock)),
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot lock {}", paths.lock.display())),
    }
}

fn listen(paths: &Paths) -> Result<UnixListener> {
    ensure_private_folder(&paths.run)?;
    // Socket paths have a length limit, so bind a relative path from inside the folder.
    std::env::set_current_dir(&paths.run)?;
    let _ = std::fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)
        .with_context(|| format!("cannot listen on {}", paths.run.join(SOCKET).display()))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Creates the socket again if its file has been deleted, and returns the new listener.
pub(super) fn rebind_if_deleted(paths: &Paths) -> Result<Option<UnixListener>> {
    if paths.run.join(SOCKET).exists() {
        return Ok(None);
    }
    listen(paths).map(Some)
}
