//! The server's long-running tokio tasks (timers, signals, the listener, state writes), and job spawning.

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

use super::store::{Disk, WriteOutcome};
use super::{ServerHandle, connection, start};
use crate::config::Paths;
use crate::core::Job;
use crate::protocol::{Fault, Uptime};
use crate::system::OffLoop;

/// How long past its time limit a job may run before it is reported as timed out. By then its child process
/// has been killed, so the job is blocked on the disk.
const JOB_TIMEOUT_GRACE: Duration = Duration::from_secs(2);
/// How long a state write may take before it is reported as stuck.
const DISK_WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// How often the time zone is read while a cue waits for a time of day.
const TIME_ZONE_POLL_INTERVAL: Duration = Duration::from_secs(20);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
/// The delay before the settings are read again, since editors save in several steps. At startup it also lets
/// the first frame be drawn before the file watcher is set up.
const SETTINGS_RELOAD_DELAY: Duration = Duration::from_millis(60);

/// A deadline that one task sleeps until. It can only be moved earlier, and is cleared when it fires.
#[derive(Default)]
struct Alarm {
    at: Cell<Option<Uptime>>,
    rescheduled: Notify,
}

impl Alarm {
    fn set_if_earlier(&self, moment: Option<Uptime>) {
        if moment.is_some_and(|moment| self.at.get().is_none_or(|at| moment < at)) {
            self.at.set(moment);
            self.rescheduled.notify_one();
        }
    }

    /// Sleeps until the deadline, then clears it.
    async fn wait(&self) {
        loop {
            match self.at.get() {
                // The timer rounds up to a millisecond, which is too long for what is due now.
                Some(at) if at <= crate::system::now() => break,
                Some(at) => tokio::select! {
                    () = sleep(at.since(crate::system::now())) => {}
                    () = self.rescheduled.notified() => {}
                },
                None => self.rescheduled.notified().await,
            }
        }
        self.at.set(None);
    }
}

/// Whether the server has work, which decides when it exits.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Activity {
    Busy,
    /// There is no pane and no client.
    #[default]
    Idle,
    /// The core has finished shutting down.
    ShutDown,
}

/// The signals and deadlines through which the server wakes its background tasks.
#[derive(Default)]
pub struct TaskControls {
    pub activity: watch::Sender<Activity>,
    pub settings_changed: Notify,
    /// Notified when a pane has a cue that waits for a time of day.
    pub timed_cue_queued: Notify,
    /// When the server next has to process its deadlines.
    timer: Alarm,
    /// When the next state write starts.
    store: Alarm,
    shutting_down: Arc<AtomicBool>,
}

impl TaskControls {
    /// Makes the server process its deadlines no later than `moment`.
    pub fn schedule_wakeup(&self, moment: Option<Uptime>) {
        self.timer.set_if_earlier(moment);
    }

    /// Makes the next state write start no later than `moment`.
    pub fn schedule_store(&self, moment: Option<Uptime>) {
        self.store.set_if_earlier(moment);
    }

    pub fn set_activity(&self, has_shut_down: bool, is_idle: bool) {
        let activity = match (has_shut_down, is_idle) {
            (true, _) => Activity::ShutDown,
            (false, true) => Activity::Idle,
            (false, false) => Activity::Busy,
        };
        self.activity
            .send_if_modified(|before| std::mem::replace(before, activity) != activity);
    }

    /// Kills the child processes of all running and future jobs.
    pub fn cancel_jobs(&self) {
        self.shutting_down.store(true, Ordering::Relaxed);
    }
}

/// Runs a job on a blocking thread, and passes its result, panic or timeout to the core.
pub fn spawn_job(
    server: ServerHandle,
    controls: &TaskControls,
    Job {
        waiting_future: task,
        description: what,
        timeout: limit,
        work,
    }: Job,
) {
    let off_loop = OffLoop::new(limit, Arc::clone(&controls.shutting_down));
    let running = spawn_blocking(move || catch_unwind(AssertUnwindSafe(|| work(&off_loop))));
    spawn_local(async move {
        let result = match timeout(limit + JOB_TIMEOUT_GRACE, running).await {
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

/// Wakes the server whenever one of its deadlines is due.
pub async fn run_timer(server: ServerHandle, controls: Rc<TaskControls>) {
    loop {
        controls.timer.wait().await;
        server.with(|_| {});
        tokio::task::yield_now().await;
    }
}

/// Keeps the core's time zone current, since a laptop's zone changes when it travels. The zone is polled only
/// while a cue waits for a time of day.
pub async fn watch_time_zone(server: ServerHandle, controls: Rc<TaskControls>) -> Option<()> {
    loop {
        let zone = spawn_blocking(|| crate::system::time_zone(&OffLoop::without_loop()))
            .await
            .ok()?;
        server.with(|server| server.core.set_zone(zone));
        if server.peek(|server| server.cache.panes.iter().any(has_timed_cue)) {
            sleep(TIME_ZONE_POLL_INTERVAL).await;
        } else {
            controls.timed_cue_queued.notified().await;
        }
    }
}

/// Has the core collect exited child processes on each `SIGCHLD`.
pub async fn reap_children(server: ServerHandle, mut children: Signal) {
    while children.recv().await.is_some() {
        server.with(|server| server.core.reap_exited_programs());
    }
}

/// Accepts connections and spawns a task for each. On `rebind_signal` it creates the socket again: a client
/// sends that signal when it finds the lock held and the socket gone.
pub async fn accept_clients(
    server: ServerHandle,
    paths: Paths,
    listener: UnixListener,
    mut rebind_signal: Signal,
) -> std::io::Result<()> {
    let mut listener = tokio::net::UnixListener::from_std(listener)?;
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    if let Some((client, connection)) = server.with(|server| server.clients.add(stream)) {
                        spawn_local(connection::serve(server.clone(), client, connection));
                    }
                }
                Err(error) => {
                    tracing::warn!("cannot accept a client: {error}");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
            _ = rebind_signal.recv() => {
                let paths = paths.clone();
                match spawn_blocking(move || start::rebind_if_deleted(&paths)).await? {
                    Ok(Some(fresh)) => {
                        let kept = fresh.try_clone()?.into();
                        server.with(|server| server.reloads.listener = kept);
                        listener = tokio::net::UnixListener::from_std(fresh)?;
                    }
                    Ok(None) => {}
                    Err(error) => tracing::error!("{error:#}"),
                }
                server.with(|server| server.store.schedule_write(server.now));
            }
        }
    }
}

/// Writes the state to disk whenever a write is due. One batch is written at a time, to keep their order.
pub async fn run_store_writer(
    server: ServerHandle,
    controls: Rc<TaskControls>,
    mut disk: Disk,
) -> Option<()> {
    loop {
        controls.store.wait().await;
        let (serial, batch) =
            server.with(|server| (server.clients.begin_write(), server.store.take_batch()))?;
        let mut writing = spawn_blocking(move || (disk.write(serial, batch), disk));
        let written;
        (written, disk) = loop {
            match timeout(DISK_WRITE_TIMEOUT, &mut writing).await {
                Ok(done) => break done.ok()?,
                // Report a failed write, so that scripts stop waiting. Deliveries stay blocked.
                Err(_) => server.with(|server| {
                    let serial = server.clients.begin_write();
                    server.finish_state_write(WriteOutcome::stuck(serial));
                })?,
            }
        };
        server.with(|server| server.finish_state_write(written));
    }
}

/// Reloads the settings whenever one of their files changes.
pub async fn watch_settings(
    server: ServerHandle,
    controls: Rc<TaskControls>,
    folder: PathBuf,
) -> Option<()> {
    let changed = Arc::new(Notify::new());
    let mut watcher = None;
    loop {
        sleep(SETTINGS_RELOAD_DELAY).await;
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

/// Adds `folders` to the file watcher, creating the watcher on first use.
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

/// Whether one of the pane's cues is waiting for a time of day.
pub fn has_timed_cue(pane: &crate::protocol::PaneDetails) -> bool {
    pane.info
        .queue
        .iter()
        .any(|cue| cue.reason == Some(crate::protocol::Reason::Time))
}
