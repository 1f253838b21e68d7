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

use std::io::{Read, Write};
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
    pub fn read(from: &mut dyn Read) -> Result<Self> {
        let mut bytes = Vec::new();
        from.read_to_end(&mut bytes)?;
        match bytes.strip_prefix(MAGIC) {
            Some([FORMAT, body @ ..]) => decode_whole(body),
            Some([format, ..]) => bail!("a newer cuebar wrote it, in format {format}"),
            _ => format_2::migrate(&bytes),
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
        decode_whole(&self.0)
    }
}

/// Fails on a field that `T` does not have. Serde would skip it, and so lose a renamed field in silence.
fn decode_whole<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let value: T = ciborium::from_reader(bytes).context("it is damaged")?;
    let kept = Blob::new(&value)?.0;
    if kept != bytes {
        let (given, kept): (Value, Value) = (
            ciborium::from_reader(bytes)?,
            ciborium::from_reader(&*kept)?,
        );
        if let Some(field) = lost_field(&given, &kept) {
            bail!("this release would lose its field `{field}`");
        }
    }
    Ok(value)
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
