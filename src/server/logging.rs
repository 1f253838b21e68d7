//! The server's own log: why statuses changed, and its faults. It never holds what a person typed.

use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::fmt::format::Writer;

use super::journal;
use crate::config::Paths;

/// Lines beyond this are dropped while the disk takes none.
const MOST_PENDING: usize = 256 << 10;

/// Lines wait here for the store's next write, so that logging never waits for the disk.
static PENDING: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static ANY_PENDING: AtomicBool = AtomicBool::new(false);

struct Pending;

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Ok(mut pending) = PENDING.lock()
            && pending.len() < MOST_PENDING
        {
            pending.extend(bytes);
            ANY_PENDING.store(true, Ordering::Relaxed);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn begin(paths: &Paths) {
    let time: fn(&mut Writer) -> std::fmt::Result =
        |writer| write!(writer, "{:.3}", jiff::Timestamp::now());
    let subscriber = tracing_subscriber::fmt()
        .with_writer(|| Pending)
        .with_timer(time)
        .with_target(false);
    let _ = tracing::subscriber::set_global_default(subscriber.finish());
    let paths = paths.clone();
    // The server may not live until the next write.
    std::panic::set_hook(Box::new(move |panic| {
        journal::diagnose(
            &paths,
            format!("{:.3} {panic}\n", jiff::Timestamp::now()).as_bytes(),
        );
    }));
}

pub fn any_pending() -> bool {
    ANY_PENDING.load(Ordering::Relaxed)
}

pub fn take_pending() -> Vec<u8> {
    ANY_PENDING.store(false, Ordering::Relaxed);
    PENDING
        .lock()
        .map(|mut pending| std::mem::take(&mut *pending))
        .unwrap_or_default()
}
