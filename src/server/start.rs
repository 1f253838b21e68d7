//! Elects the server, opens its socket and runs it until it has nothing left to do.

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
use super::tasks::{self, Activity, Controls};
use super::windows::Windows;
use super::{Server, ServerHandle, SshConnections, logging};
use crate::config::{Paths, ensure_private_folder};
use crate::core::{Core, CoreSetup};
use crate::persist::handover::Handover;
use crate::protocol::SOCKET;
use crate::remote::Hosts;
use crate::system::OffLoop;
use crate::system::inherit::InheritedFds;
use crate::system::launch::SystemLauncher;
use crate::system::own_program::OwnExecutable;
use crate::system::settings::Settings;

/// Each pane and each waiting script holds a descriptor.
const DESCRIPTORS: u64 = 10_000;
/// How long the server lives on with no pane and no client.
const LINGER: Duration = Duration::from_secs(3);
/// The most that a shutdown waits for the panes, then for the disk, then for clients and jobs.
const LAST_PANES: Duration = Duration::from_secs(25);
const LAST_WRITE: Duration = Duration::from_secs(10);
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Closes its standard error once it listens, or has found that another server does.
///
/// `inherited` is the descriptor of the state that the server before this one left at a reload.
pub fn run(paths: Paths, inherited: Option<RawFd>) -> Result<()> {
    if inherited.is_none() {
        // Whatever the first client had open would stay open for as long as the server lives.
        portable_pty::unix::close_random_fds();
        let _ = rustix::process::setsid();
        // SAFETY: no other thread runs yet.
        unsafe { crate::system::login::outlive_logout() };
    }
    raise_descriptor_limit();
    // Jobs are brief, and an arena for each of their threads would never be given back.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_millis(700))
        .build()?;
    let served = LocalSet::new().block_on(&runtime, serve(paths, inherited));
    runtime.shutdown_timeout(LAST_WORDS);
    served
}

pub(super) fn raise_descriptor_limit() {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < DESCRIPTORS) {
        let current = Some(limit.maximum.unwrap_or(DESCRIPTORS).min(DESCRIPTORS));
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
}

async fn serve(paths: Paths, inherited: Option<RawFd>) -> Result<()> {
    // A client may signal whoever holds the lock.
    let missed = signal(SignalKind::user_defined1())?;
    let children = signal(SignalKind::child())?;
    let endings = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    ];
    // A write past a limit on the size of files then fails, and does not end the server.
    let _too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    // These are the two slowest steps of a start.
    let config = paths.config.clone();
    let loading = spawn_blocking(move || Settings::load(&OffLoop::without_loop(), &config));
    let zone = crate::system::time_zone(&OffLoop::without_loop());
    let settings = Arc::new(loading.await?);
    let (lock, listener, handover) = if let Some(file) = inherited {
        // SAFETY: a handover names only descriptors that the server before this one left open.
        let mut fds = unsafe { InheritedFds::new() };
        let handover = Handover::read(&mut File::from(fds.adopt(file)?))?;
        crate::system::continue_clock_from(handover.now);
        (
            fds.adopt(handover.lock)?,
            fds.adopt(handover.listener)?.into(),
            Some((handover, fds)),
        )
    } else {
        ensure_private_folder(&paths.state)?;
        let Some(lock) = elect(&paths)? else {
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
    logging::begin(&paths);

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
        restorable,
        last_ids: stored.last_ids,
        unfinished: stored.unfinished,
        paths: paths.clone(),
        program,
    };
    let controls = Rc::new(Controls::default());
    let server = ServerHandle(Rc::new_cyclic(|own| {
        RefCell::new(Server {
            core: Core::new(setup, now),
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
            this: own.clone(),
            started: now,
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
        if let Some(imported) = imported {
            new.take_over(imported);
        }
        new.collect_problems();
    });
    let accepting = spawn_local(tasks::accept_clients(
        server.clone(),
        paths.clone(),
        listener,
        missed,
    ));
    spawn_local(tasks::keep_time(server.clone(), Rc::clone(&controls)));
    spawn_local(tasks::follow_zone(server.clone(), Rc::clone(&controls)));
    spawn_local(tasks::reap_children(server.clone(), children));
    spawn_local(tasks::keep_state(
        server.clone(),
        Rc::clone(&controls),
        disk,
    ));
    spawn_local(tasks::watch_settings(
        server.clone(),
        Rc::clone(&controls),
        paths.config.clone(),
    ));

    until_the_end(&server, &controls, endings).await;
    accepting.abort();
    let _ = std::fs::remove_file(paths.run.join(SOCKET));
    leave(&server).await;
    Ok(())
}

async fn until_the_end(
    server: &ServerHandle,
    controls: &Controls,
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
            () = sleep(LINGER), if is_idle => return,
        }
    }
    server.with(Server::shut_down);
    if timeout(
        LAST_PANES,
        activity.wait_for(|activity| *activity == Activity::ShutDown),
    )
    .await
    .is_err()
    {
        tracing::error!("some panes did not end in time");
    }
}

async fn leave(server: &ServerHandle) {
    let last = server.with(|server| server.clients.await_write());
    let stored = async {
        while server.peek(|server| server.store.last_written() < last) {
            sleep(Duration::from_millis(1)).await;
        }
    };
    if timeout(LAST_WRITE, stored).await.is_err() {
        server.with(|server| server.state_written(super::Written::stuck(u64::MAX)));
    }
    server.with(Server::disconnect_all);
    // Each connection writes its last replies as soon as it runs.
    sleep(Duration::from_millis(5)).await;
}

/// `None` if another server holds the lock. A client can ask which process that is.
fn elect(paths: &Paths) -> Result<Option<File>> {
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
    // From here the socket's path is short, however long the folder's is.
    std::env::set_current_dir(&paths.run)?;
    let _ = std::fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)
        .with_context(|| format!("cannot listen on {}", paths.run.join(SOCKET).display()))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Makes the socket again, if it has been deleted.
pub(super) fn listen_again(paths: &Paths) -> Result<Option<UnixListener>> {
    if paths.run.join(SOCKET).exists() {
        return Ok(None);
    }
    listen(paths).map(Some)
}
