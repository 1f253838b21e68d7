//! Runs inside an agent's hook: hands its input to the server, and never fails the agent.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::Exit;
use crate::client::Link;
use crate::config::Paths;
use crate::protocol::ClientMessage;
use crate::server::inspect;

/// The agent waits for its hooks, so the server's answer keeps them in order.
const PATIENCE: Duration = Duration::from_millis(1500);

pub fn relay(
    folder: &Path,
    run: String,
    then: Option<String>,
    wraps: Option<PathBuf>,
    name: Option<String>,
) -> Result<Exit> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    // The thread is left behind if the server is stalled.
    let (told, done) = std::sync::mpsc::channel();
    let (folder, event) = (folder.to_owned(), input.clone());
    std::thread::spawn(move || told.send(tell(&folder, run, &event, name)));
    let _ = done.recv_timeout(PATIENCE);
    let Some(command) = then.or_else(|| inspect::own_command(&wraps?, &input)) else {
        return Ok(Exit::Done);
    };
    let mut child = Command::new("sh")
        .args(["-c", &command])
        .stdin(Stdio::piped())
        .spawn()?;
    // The command need not read its input.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&input));
    Ok(if child.wait()?.success() {
        Exit::Done
    } else {
        Exit::Error
    })
}

fn tell(folder: &Path, run: String, input: &[u8], name: Option<String>) -> Result<()> {
    let mut event: serde_json::Map<String, Value> = serde_json::from_slice(input)?;
    event.extend(name.map(|name| ("hook".into(), name.into())));
    let link = match Paths::find() {
        Ok(paths) if paths.run == folder => Link::find(&paths)?,
        _ => Link::connect(folder)?,
    };
    if let Some(mut link) = link {
        link.send(&ClientMessage::Hook {
            run,
            event: event.into(),
        })?;
        link.hear(None, None)?;
    }
    Ok(())
}
