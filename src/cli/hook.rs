//! The hidden `cuebar hook` subcommand, which an agent runs as a hook. It forwards the hook's input to the
//! server. A missing or stalled server does not make the hook fail.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::Exit;
use crate::client::ServerConnection;
use crate::config::Paths;
use crate::protocol::ClientMessage;
use crate::server::inspect;

/// How long to wait for the server to acknowledge an event. The agent waits for each hook to exit, so
/// waiting here keeps the events in order.
const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_millis(1500);

/// Forwards the JSON on standard input to the server, then runs the user's own hook command, if any, with
/// the same input. That command is `then`, or is looked up through the file `wraps`.
pub fn run(
    folder: &Path,
    run_token: String,
    then: Option<String>,
    wraps: Option<PathBuf>,
    name: Option<String>,
) -> Result<Exit> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    // Send from a thread, which can be abandoned if the server is stalled.
    let (sender, receiver) = std::sync::mpsc::channel();
    let (folder, event) = (folder.to_owned(), input.clone());
    std::thread::spawn(move || sender.send(send_event(&folder, run_token, &event, name)));
    let _ = receiver.recv_timeout(ACKNOWLEDGE_TIMEOUT);
    let Some(command) = then.or_else(|| inspect::own_command(&wraps?, &input)) else {
        return Ok(Exit::Done);
    };
    let mut child = Command::new("sh")
        .args(["-c", &command])
        .stdin(Stdio::piped())
        .spawn()?;
    // The write fails if the command exits without reading its input, which is allowed.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&input));
    Ok(if child.wait()?.success() {
        Exit::Done
    } else {
        Exit::Error
    })
}

/// Sends one event to the server whose socket is in `folder`, and waits for the acknowledgement.
fn send_event(folder: &Path, run_token: String, input: &[u8], name: Option<String>) -> Result<()> {
    let mut event: serde_json::Map<String, Value> = serde_json::from_slice(input)?;
    event.extend(name.map(|name| ("hook".into(), name.into())));
    let connection = match Paths::find() {
        Ok(paths) if paths.run == folder => ServerConnection::connect_if_running(&paths)?,
        _ => ServerConnection::connect(folder)?,
    };
    if let Some(mut connection) = connection {
        connection.send(&ClientMessage::Hook {
            run: run_token,
            event: event.into(),
        })?;
        connection.receive(None, None)?;
    }
    Ok(())
}
