//! What a server passes to the binary that replaces it at a reload.
//!
//! The file is [`MAGIC`], the format's version as one byte, and a [`Handover`] in CBOR. A reload waits
//! until no delivery and no command is under way, so those have no place here. Nor has anything that
//! the next server can read again, from a screen or from a file.

mod agent;
mod format_2;
mod gate;
mod pane;
mod server;

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::os::fd::RawFd;

pub use agent::*;
use anyhow::{Context, Result, bail};
use ciborium::Value;
pub use gate::*;
pub use pane::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use server::*;

use super::{LastIds, SavedPane};
use crate::protocol::{ClientId, Uptime};

const MAGIC: &[u8] = b"cuebar handover ";
/// Format 2 is that of release 0.2.0, which wrote no header.
const FORMAT: u8 = 3;

/// Whether an export has the panes' screens and histories, which take nearly all of its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Screens {
    Included,
    Blank,
}

/// The whole state of a server.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    /// The time of writing. The next server's clock goes on from it.
    pub now: Uptime,
    /// The descriptors of the server's lock file and of its socket.
    pub lock: RawFd,
    pub listener: RawFd,
    pub core: CoreHandover,
    pub clients: ClientsHandover,
    /// The clients that wait to hear that the reload is over.
    pub asked_by: Vec<ClientId>,
    pub scripts: Vec<ScriptHandover>,
    /// The clients that have asked to attach, and whose terminals are not ready yet.
    pub attaching: Vec<AttachingHandover>,
    pub windows: Vec<WindowHandover>,
    pub hosts: HostsHandover,
    pub broadcasts: Vec<BroadcastPart>,
    pub peers: PeersHandover,
}

#[derive(Serialize, Deserialize)]
pub struct CoreHandover {
    pub last_ids: LastIds,
    /// In the person's order.
    pub panes: Vec<PaneHandover>,
    /// The panes that can be restored.
    pub restorable: Vec<SavedPane>,
}

impl Handover {
    pub fn write(&self, to: &mut dyn Write) -> Result<()> {
        to.write_all(MAGIC)?;
        to.write_all(&[FORMAT])?;
        Ok(ciborium::into_writer(self, to)?)
    }

    /// All the descriptors that it names. They must stay open through the `exec`.
    pub fn descriptors(&self) -> Vec<RawFd> {
        let mut all = vec![self.lock, self.listener];
        all.extend(self.clients.sockets.iter().map(|(_, socket)| *socket));
        all.extend(self.attaching.iter().map(|client| client.terminal));
        all.extend(self.windows.iter().map(|window| window.terminal));
        for pane in &self.core.panes {
            if let ProcessHandover::Running(pty) = &pane.run.process {
                all.push(pty.master);
                all.extend(pty.placeholder);
            }
        }
        all
    }

    /// Reads a handover of this format or an earlier one. It fails if any of it would be dropped.
    pub fn read(from: impl Read + Seek) -> Result<Self> {
        let mut from = BufReader::with_capacity(256 << 10, from);
        match from.fill_buf()?.strip_prefix(MAGIC) {
            Some([FORMAT, ..]) => {
                from.consume(MAGIC.len() + 1);
                decode_whole(from)
            }
            Some([format, ..]) => bail!("a newer cuebar wrote it, in format {format}"),
            _ => {
                let mut bytes = Vec::new();
                from.read_to_end(&mut bytes)?;
                format_2::migrate(&bytes)
            }
        }
    }
}

/// A value of `term/`, in CBOR. The emulator's own fields are its format, since it is too large to
/// copy into declared types. Renaming one of them makes the trial of a reload fail.
#[derive(Serialize, Deserialize)]
pub struct Blob(#[serde(with = "serde_bytes")] Vec<u8>);

impl Blob {
    pub fn new(value: &impl Serialize) -> Result<Self> {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes)?;
        Ok(Self(bytes))
    }

    pub fn read<T: Serialize + DeserializeOwned>(&self) -> Result<T> {
        decode_whole(Cursor::new(&self.0))
    }
}

/// Fails on a field that `T` does not have. Serde would skip it, and so lose a renamed field in silence.
fn decode_whole<T: Serialize + DeserializeOwned>(mut from: impl BufRead + Seek) -> Result<T> {
    let start = SeekFrom::Start(from.stream_position()?);
    let value: T = ciborium::from_reader(&mut from).context("it is damaged")?;
    from.seek(start)?;
    if ciborium::into_writer(&value, SameAs(&mut from)).is_err() {
        from.seek(start)?;
        let (given, kept): (Value, Value) = (
            ciborium::from_reader(from)?,
            ciborium::from_reader(&*Blob::new(&value)?.0)?,
        );
        if let Some(field) = lost_field(&given, &kept) {
            bail!("this release would lose its field `{field}`");
        }
    }
    Ok(value)
}

/// A writer that fails unless it is given the bytes of this reader. It keeps no copy, since copies of the
/// panes' histories are what makes a reload slow.
struct SameAs<R>(R);

impl<R: BufRead> Write for SameAs<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let expected = self.0.fill_buf()?;
        let count = expected.len().min(bytes.len());
        if expected[..count] != bytes[..count] {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.0.consume(count);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The path of a field that `given` has and `kept` lacks.
fn lost_field(given: &Value, kept: &Value) -> Option<String> {
    match (given, kept) {
        (Value::Array(given), Value::Array(kept)) => given
            .iter()
            .zip(kept)
            .find_map(|(given, kept)| lost_field(given, kept)),
        (Value::Map(given), Value::Map(kept)) => given.iter().find_map(|(key, given)| {
            let name = key.as_text().unwrap_or("*");
            match kept.iter().find(|(other, _)| other == key) {
                Some((_, kept)) => lost_field(given, kept).map(|rest| format!("{name}.{rest}")),
                None => Some(name.to_owned()),
            }
        }),
        _ => None,
    }
}
