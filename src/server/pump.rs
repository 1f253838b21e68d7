//! A task for each terminal, a pane's or a window's, that moves its bytes.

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
use crate::core::Flow;
use crate::protocol::{ClientId, PaneId};

/// The most that is read at once: at first, from a flood, and from a flood while a person types.
const FIRST_SHARE: usize = 4 << 10;
const SHARE: usize = 64 << 10;
const POLITE_SHARE: usize = 8 << 10;
/// The pause after a polite share, which leaves the processors free for the person's echo.
const REST: Duration = Duration::from_millis(1);
/// A pane that gives this much in one go counts as flooding.
const FLOOD: usize = 2 << 10;
const REOPEN_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Pane(PaneId),
    Window(ClientId),
}

#[derive(Default)]
pub struct Pumps {
    running: BTreeMap<Source, (JoinHandle<()>, Rc<Wakers>)>,
    shared: Rc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// Floods take turns, first come first served. So however many there are, at most one share is
    /// read between two looks at everything else.
    floor: Mutex<()>,
    buffer: RefCell<Vec<u8>>,
}

#[derive(Default)]
struct Wakers {
    read: Notify,
    write: Notify,
}

impl Pumps {
    pub fn start(&mut self, server: ServerHandle, source: Source, descriptor: Arc<OwnedFd>) {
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

    pub fn stop(&mut self, source: Source) {
        if let Some((task, _)) = self.running.remove(&source) {
            task.abort();
        }
    }

    pub fn wake(&self, source: Source) {
        if let Some((_, wakers)) = self.running.get(&source) {
            wakers.read.notify_one();
            wakers.write.notify_one();
        }
    }
}

struct Pump {
    server: ServerHandle,
    source: Source,
    wakers: Rc<Wakers>,
    shared: Rc<Shared>,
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
            if end == Flow::Over {
                return;
            }
            // The runtime takes a hangup as final, so a terminal that may be opened again is registered anew.
            drop(fd);
            tokio::time::sleep(REOPEN_PAUSE).await;
            self.wakers.write.notify_one();
        }
    }

    async fn read(&self, fd: &AsyncFd<Arc<OwnedFd>>) -> Flow {
        let mut floods = false;
        loop {
            let ready = tokio::select! {
                biased;
                ready = fd.readable() => ready.ok(),
                () = self.wakers.read.notified() => None,
            };
            let flow = loop {
                let flow = if floods {
                    self.read_flood().await
                } else {
                    self.read_share(FIRST_SHARE)
                };
                floods = match flow {
                    Flow::Drained(bytes) => bytes >= FLOOD,
                    Flow::More => true,
                    Flow::Closed | Flow::Over => return flow,
                };
                if flow != Flow::More {
                    break flow;
                }
            };
            match ready {
                // A hangup is never cleared, and is only reached by reading on.
                Some(ready) if ready.ready().is_read_closed() && flow == Flow::Drained(0) => {
                    return Flow::Closed;
                }
                Some(mut ready) => ready.clear_ready(),
                None => {}
            }
        }
    }

    async fn read_flood(&self) -> Flow {
        let (typed_at, is_in_use) = self
            .server
            .peek(|server| server.windows.activity(self.source));
        if is_in_use {
            let flow = self.read_share(SHARE);
            if flow == Flow::More {
                tokio::task::yield_now().await;
            }
            return flow;
        }
        let _floor = self.shared.floor.lock().await;
        let is_typing =
            typed_at.is_some_and(|at| crate::system::now().since(at) < Duration::from_secs(1));
        let flow = self.read_share(if is_typing { POLITE_SHARE } else { SHARE });
        if is_typing && !matches!(flow, Flow::Drained(..FLOOD)) {
            tokio::time::sleep(REST).await;
        } else {
            tokio::task::yield_now().await;
        }
        flow
    }

    fn read_share(&self, share: usize) -> Flow {
        let mut buffer = self.shared.buffer.borrow_mut();
        if buffer.len() < share {
            buffer.resize(share, 0);
        }
        self.server
            .with(|server| server.read(self.source, &mut buffer[..share]))
            .unwrap_or(Flow::Over)
    }

    async fn write(&self, fd: &AsyncFd<Arc<OwnedFd>>) {
        loop {
            self.wakers.write.notified().await;
            while let Ok(mut ready) = fd.writable().await {
                if self.server.with(|server| server.flush(self.source)) != Some(true) {
                    break;
                }
                if ready.ready().is_write_closed() {
                    tokio::time::sleep(REOPEN_PAUSE).await;
                }
                ready.clear_ready();
            }
        }
    }
}
