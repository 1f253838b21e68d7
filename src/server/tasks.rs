//! The server's standing tasks: its timer, its signals, its jobs, its socket and its disk.

use std::cell::Cell;
use std::os::unix::net::UnixListener;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::signal::unix::Signal;
use tokio::sync::{Notify, watch};
use tokio::task::{spawn_blocking, spawn_local};
use tokio::time::{sleep, timeout};

use super::store::{Disk, Written};
use super::{ServerHandle, connection, start};
use crate::config::Paths;
use crate::core::Job;
use crate::protocol::{Fault, Uptime};
use crate::system::OffLoop;

/// A job that has not ended its program this long after its limit is stuck on the disk.
const STUCK: Duration = Duration::from_secs(2);
const SLOW_DISK: Duration = Duration::from_secs(10);
const ZONE_PAUSE: Duration = Duration::from_secs(20);
const ACCEPT_AGAIN: Duration = Duration::from_millis(100);
/// An editor saves in several steps. At the start, the first frame comes before the watcher.
const SETTLE: Duration = Duration::from_millis(60);

/// A moment that a task sleeps until. Only an earlier one disturbs its sleep.
#[derive(Default)]
struct Alarm {
    at: Cell<Option<Uptime>>,
    moved: Notify,
}

impl Alarm {
    fn set_by(&self, moment: Option<Uptime>) {
        if moment.is_some_and(|moment| self.at.get().is_none_or(|at| moment < at)) {
            self.at.set(moment);
            self.moved.notify_one();
        }
    }

    async fn ring(&self) {
        loop {
            match self.at.get() {
                // The timer rounds up to a millisecond, which is too long for what is due now.
                Some(at) if at <= crate::system::now() => break,
                Some(at) => tokio::select! {
                    () = sleep(at.since(crate::system::now())) => {}
                    () = self.moved.notified() => {}
                },
                None => self.moved.notified().await,
            }
        }
        self.at.set(None);
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Activity {
    Busy,
    /// There is no pane and no client.
    #[default]
    Idle,
    ShutDown,
}

/// How the server tells its tasks what it needs.
#[derive(Default)]
pub struct Controls {
    pub activity: watch::Sender<Activity>,
    pub settings_changed: Notify,
    pub has_timed_cue: Notify,
    timer: Alarm,
    store: Alarm,
    shutting_down: Arc<AtomicBool>,
}

impl Controls {
    pub fn wake_by(&self, moment: Option<Uptime>) {
        self.timer.set_by(moment);
    }

    pub fn store_by(&self, moment: Option<Uptime>) {
        self.store.set_by(moment);
    }

    pub fn set_idle(&self, has_shut_down: bool, is_idle: bool) {
        let activity = match (has_shut_down, is_idle) {
            (true, _) => Activity::ShutDown,
            (false, true) => Activity::Idle,
            (false, false) => Activity::Busy,
        };
        self.activity
            .send_if_modified(|before| std::mem::replace(before, activity) != activity);
    }

    /// Ends the programs that jobs run, now and from now on.
    pub fn cancel_jobs(&self) {
        self.shutting_down.store(true, Ordering::Relaxed);
    }
}

pub fn spawn_job(
    server: ServerHandle,
    controls: &Controls,
    Job {
        task,
        what,
        limit,
        work,
    }: Job,
) {
    let off_loop = OffLoop::new(limit, Arc::clone(&controls.shutting_down));
    let running = spawn_blocking(move || catch_unwind(AssertUnwindSafe(|| work(&off_loop))));
    spawn_local(async move {
        let result = match timeout(limit + STUCK, running).await {
            Ok(Ok(Ok(result))) => result,
            Ok(_) => Err(Fault::Bug),
            Err(_) => Err(Fault::TimedOut {
                what: what.into(),
                seconds: limit.as_secs(),
            }),
        };
        server.with(|server| server.core.finish_job(task, result));
    });
}

pub async fn keep_time(server: ServerHandle, controls: Rc<Controls>) {
    loop {
        controls.timer.ring().await;
        server.with(|_| {});
        tokio::task::yield_now().await;
    }
}

/// A laptop changes its zone as it travels. That matters only once a cue waits for a time.
pub async fn follow_zone(server: ServerHandle, controls: Rc<Controls>) -> Option<()> {
    loop {
        let zone = spawn_blocking(|| crate::system::time_zone(&OffLoop::without_loop()))
            .await
            .ok()?;
        server.with(|server| server.core.set_zone(zone));
        if server.peek(|server| server.cache.panes.iter().any(has_timed_cue)) {
            sleep(ZONE_PAUSE).await;
        } else {
            controls.has_timed_cue.notified().await;
        }
    }
}

pub async fn reap_children(server: ServerHandle, mut children: Signal) {
    while children.recv().await.is_some() {
        server.with(|server| server.core.reap());
    }
}

/// A client that finds the lock held and the socket gone sends `missed`.
pub async fn accept_clients(
    server: ServerHandle,
    paths: Paths,
    listener: UnixListener,
    mut missed: Signal,
) -> std::io::Result<()> {
    let mut listener = tokio::net::UnixListener::from_std(listener)?;
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    if let Some((client, line)) = server.with(|server| server.clients.add(stream)) {
                        spawn_local(connection::serve(server.clone(), client, line));
                    }
                }
                Err(error) => {
                    tracing::warn!("cannot accept a client: {error}");
                    sleep(ACCEPT_AGAIN).await;
                }
            },
            _ = missed.recv() => {
                let paths = paths.clone();
                match spawn_blocking(move || start::listen_again(&paths)).await? {
                    Ok(Some(fresh)) => {
                        let kept = fresh.try_clone()?.into();
                        server.with(|server| server.reloads.listener = kept);
                        listener = tokio::net::UnixListener::from_std(fresh)?;
                    }
                    Ok(None) => {}
                    Err(error) => tracing::error!("{error:#}"),
                }
                server.with(|server| server.store.write_by(server.now));
            }
        }
    }
}

/// Writes one batch at a time, so that the disk sees them in order.
pub async fn keep_state(
    server: ServerHandle,
    controls: Rc<Controls>,
    mut disk: Disk,
) -> Option<()> {
    loop {
        controls.store.ring().await;
        let (serial, batch) =
            server.with(|server| (server.clients.begin_write(), server.store.take_batch()))?;
        let mut writing = spawn_blocking(move || (disk.write(serial, batch), disk));
        let written;
        (written, disk) = loop {
            match timeout(SLOW_DISK, &mut writing).await {
                Ok(done) => break done.ok()?,
                // Nothing more is reserved, but no script waits for ever.
                Err(_) => server.with(|server| {
                    let serial = server.clients.begin_write();
                    server.state_written(Written::stuck(serial));
                })?,
            }
        };
        server.with(|server| server.state_written(written));
    }
}

/// Has the settings read again whenever a file of theirs changes.
pub async fn watch_settings(
    server: ServerHandle,
    controls: Rc<Controls>,
    folder: PathBuf,
) -> Option<()> {
    let changed = Arc::new(Notify::new());
    let mut watcher = None;
    loop {
        sleep(SETTLE).await;
        let settings = server.peek(|server| server.core.settings());
        let (folder, notify) = (folder.clone(), Arc::clone(&changed));
        let watching = spawn_blocking(move || {
            let _ = std::fs::create_dir_all(&folder);
            let folders = settings.folders(&OffLoop::without_loop(), &folder);
            if let Err(error) = watch(&mut watcher, &folders, notify) {
                tracing::warn!("cannot watch {}: {error}", folder.display());
            }
            watcher
        });
        watcher = watching.await.ok()?;
        server.with(|server| server.core.reload_settings());
        tokio::select! {
            () = changed.notified() => {}
            () = controls.settings_changed.notified() => {}
        }
    }
}

fn watch(
    watcher: &mut Option<RecommendedWatcher>,
    folders: &[PathBuf],
    changed: Arc<Notify>,
) -> notify::Result<()> {
    let watcher = match watcher {
        Some(watcher) => watcher,
        None => watcher.insert(notify::recommended_watcher(
            move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    changed.notify_one();
                }
            },
        )?),
    };
    folders
        .iter()
        .try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))
}

pub fn has_timed_cue(pane: &crate::protocol::PaneDetails) -> bool {
    pane.info
        .queue
        .iter()
        .any(|cue| cue.reason == Some(crate::protocol::Reason::Time))
}
