//! The server log, which records why statuses changed, and errors. It never contains what the user typed.

use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::fmt::format::Writer;

use super::journal;
use crate::config::Paths;

/// The size limit of the log buffer. While the buffer is full, new lines are dropped.
const MAX_PENDING_BYTES: usize = 256 << 10;

/// Log lines buffered until the store's next write, so that logging never blocks on the disk.
static PENDING_LINES: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static HAS_PENDING_LINES: AtomicBool = AtomicBool::new(false);

/// The writer through which `tracing` appends to `PENDING_LINES`.
struct PendingLinesWriter;

impl Write for PendingLinesWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Ok(mut pending) = PENDING_LINES.lock()
            && pending.len() < MAX_PENDING_BYTES
        {
            pending.extend(bytes);
            HAS_PENDING_LINES.store(true, Ordering::Relaxed);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Installs the `tracing` subscriber, and a panic hook that writes to the server log.
pub fn init(paths: &Paths) {
    let time: fn(&mut Writer) -> std::fmt::Result =
        |writer| write!(writer, "{:.3}", jiff::Timestamp::now());
    let subscriber = tracing_subscriber::fmt()
        .with_writer(|| PendingLinesWriter)
        .with_timer(time)
        .with_target(false);
    let _ = tracing::subscriber::set_global_default(subscriber.finish());
    let paths = paths.clone();
    // A panic bypasses the buffer, since the server may exit before the store's next write.
    std::panic::set_hook(Box::new(move |panic| {
        journal::append_server_log(
            &paths,
            format!("{:.3} {panic}\n", jiff::Timestamp::now()).as_bytes(),
        );
    }));
}

pub fn has_pending() -> bool {
    HAS_PENDING_LINES.load(Ordering::Relaxed)
}

pub fn take_pending() -> Vec<u8> {
    HAS_PENDING_LINES.store(false, Ordering::Relaxed);
    PENDING_LINES
        .lock()
        .map(|mut pending| std::mem::take(&mut *pending))
        .unwrap_or_default()
}
