//! Pumps: one task per terminal, a pane's or a window's, that reads its bytes and flushes pending writes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::unix::AsyncFd;
use tokio::sync::{Mutex, Notify};
use tokio::task::JoinHandle;

use super::ServerHandle;
use crate::core::{BATCH_INTERVAL, Flow};
use crate::protocol::{ClientId, PaneId, Uptime};

/// The size of one read from a terminal that is not flooding.
const INITIAL_READ_BYTES: usize = 4 << 10;
/// The size of one read from a flooding terminal.
const FLOOD_READ_BYTES: usize = 64 << 10;
/// The size of one read from a flooding background pane while the user is typing.
const TYPING_READ_BYTES: usize = 8 << 10;
/// The pause after reading from a flooding background pane while the user is typing. It leaves the CPU free
/// to echo the keys.
const TYPING_READ_DELAY: Duration = Duration::from_millis(1);
/// A terminal that yields at least this many bytes in one read counts as flooding.
const FLOOD_THRESHOLD_BYTES: usize = 2 << 10;
/// How long to wait before polling a terminal again after its other end was closed.
const REOPEN_DELAY: Duration = Duration::from_millis(50);

/// Identifies the terminal that a pump serves: a pane's pty, or an attached client's terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TerminalId {
    Pane(PaneId),
    Window(ClientId),
}

/// The running pump tasks, by terminal.
#[derive(Default)]
pub struct Pumps {
    running: BTreeMap<TerminalId, (JoinHandle<()>, Rc<Wakers>)>,
    shared: Rc<SharedReadState>,
}

/// The read buffer and the lock that all pumps share.
#[derive(Default)]
struct SharedReadState {
    /// A fair lock that makes flooding background panes take turns. However many there are, only one of them
    /// is read between two polls of the other tasks.
    flood_lock: Mutex<()>,
    buffer: RefCell<Vec<u8>>,
}

/// Wakes a pump's reader and writer without waiting for its descriptor.
#[derive(Default)]
struct Wakers {
    read: Notify,
    write: Notify,
}

impl Pumps {
    pub fn start(&mut self, server: ServerHandle, source: TerminalId, descriptor: Arc<OwnedFd>) {
        self.stop(source);
        let wakers = Rc::new(Wakers::default());
        let pump = Pump {
            server,
            source,
            wakers: Rc::clone(&wakers),
            shared: Rc::clone(&self.shared),
        };
        self.running.insert(
            source,
            (tokio::task::spawn_local(pump.run(descriptor)), wakers),
        );
    }

    pub fn stop(&mut self, source: TerminalId) {
        if let Some((task, _)) = self.running.remove(&source) {
            task.abort();
        }
    }

    /// Makes a terminal's pump try to read and to flush now.
    pub fn wake(&self, source: TerminalId) {
        if let Some((_, wakers)) = self.running.get(&source) {
            wakers.read.notify_one();
            wakers.write.notify_one();
        }
    }
}

/// The task that reads from and writes to one terminal.
struct Pump {
    server: ServerHandle,
    source: TerminalId,
    wakers: Rc<Wakers>,
    shared: Rc<SharedReadState>,
}

impl Pump {
    async fn run(self, descriptor: Arc<OwnedFd>) {
        loop {
            // SAFETY: the `Arc` keeps the descriptor open, and the same, while the `AsyncFd` has it.
            let fd = match unsafe { AsyncFd::register(Arc::clone(&descriptor)) } {
                Ok(fd) => fd,
                Err(error) => return tracing::error!("cannot wait on {:?}: {error}", self.source),
            };
            let end = tokio::select! {
                biased;
                end = self.read(&fd) => end,
                () = self.write(&fd) => Flow::Over,
            };
            // A registered terminal wakes the server with each write, and the runtime takes a hangup as final.
            drop(fd);
            match end {
                Flow::Over => return,
                Flow::Batched => self.read_in_batches().await,
                _ => tokio::time::sleep(REOPEN_DELAY).await,
            }
            self.wakers.write.notify_one();
        }
    }

    /// Reads at the moments that all batched panes share, until the pane's output can no longer wait.
    async fn read_in_batches(&self) {
        loop {
            let uptime = crate::system::now().since(Uptime::default());
            let elapsed =
                Duration::from_nanos((uptime.as_nanos() % BATCH_INTERVAL.as_nanos()) as u64);
            tokio::select! {
                () = tokio::time::sleep(BATCH_INTERVAL - elapsed) => {}
                () = self.wakers.read.notified() => {}
            }
            if self.read_up_to(FLOOD_READ_BYTES) != Flow::Batched {
                return self.wakers.read.notify_one();
            }
        }
    }

    /// Reads the terminal's output as it comes. Returns `Flow::Batched`, `Flow::Closed` or `Flow::Over`.
    async fn read(&self, fd: &AsyncFd<Arc<OwnedFd>>) -> Flow {
        let mut is_flooding = false;
        loop {
            let ready = tokio::select! {
                biased;
                ready = fd.readable() => ready.ok(),
                () = self.wakers.read.notified() => None,
            };
            let flow = loop {
                let flow = if is_flooding {
                    self.read_flood().await
                } else {
                    self.read_up_to(INITIAL_READ_BYTES)
                };
                is_flooding = match flow {
                    Flow::Drained(bytes) => bytes >= FLOOD_THRESHOLD_BYTES,
                    Flow::More => true,
                    Flow::Batched | Flow::Closed | Flow::Over => return flow,
                };
                if flow != Flow::More {
                    break flow;
                }
            };
            match ready {
                // Hangup readiness never clears, so the terminal is closed only once it is drained.
                Some(ready) if ready.ready().is_read_closed() && flow == Flow::Drained(0) => {
                    return Flow::Closed;
                }
                Some(mut ready) => ready.clear_ready(),
                None => {}
            }
        }
    }

    /// Reads once from a flooding terminal, then lets other tasks run. Background panes take turns, and are
    /// slowed down while the user types.
    async fn read_flood(&self) -> Flow {
        let (typed_at, is_in_use) = self
            .server
            .peek(|server| server.windows.typing_activity(self.source));
        if is_in_use {
            let flow = self.read_up_to(FLOOD_READ_BYTES);
            if flow == Flow::More {
                tokio::task::yield_now().await;
            }
            return flow;
        }
        let _flood_guard = self.shared.flood_lock.lock().await;
        let is_typing =
            typed_at.is_some_and(|at| crate::system::now().since(at) < Duration::from_secs(1));
        let flow = self.read_up_to(if is_typing {
            TYPING_READ_BYTES
        } else {
            FLOOD_READ_BYTES
        });
        if is_typing && !matches!(flow, Flow::Drained(..FLOOD_THRESHOLD_BYTES)) {
            tokio::time::sleep(TYPING_READ_DELAY).await;
        } else {
            tokio::task::yield_now().await;
        }
        flow
    }

    fn read_up_to(&self, max_bytes: usize) -> Flow {
        let mut buffer = self.shared.buffer.borrow_mut();
        if buffer.len() < max_bytes {
            buffer.resize(max_bytes, 0);
        }
        self.server
            .with(|server| server.read(self.source, &mut buffer[..max_bytes]))
            .unwrap_or(Flow::Over)
    }

    /// Flushes the terminal's unwritten bytes each time the pump is woken. Never returns.
    async fn write(&self, fd: &AsyncFd<Arc<OwnedFd>>) {
        loop {
            self.wakers.write.notified().await;
            while let Ok(mut ready) = fd.writable().await {
                if self.server.with(|server| server.flush(self.source)) != Some(true) {
                    break;
                }
                if ready.ready().is_write_closed() {
                    tokio::time::sleep(REOPEN_DELAY).await;
                }
                ready.clear_ready();
            }
        }
    }
}
