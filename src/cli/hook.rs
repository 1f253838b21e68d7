//! Runs inside an agent's hook: hands its input to the server, and never fails the agent.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::Exit;
use crate::client::Link;
use crate::protocol::Request;

/// The agent waits for its hooks, so the server's answer keeps them in order.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn relay(
    folder: &Path,
    run: String,
    then: Option<String>,
    name: Option<String>,
) -> Result<Exit> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let _ = tell(folder, run, &input, name);
    let Some(command) = then else {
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
    if let Some(mut link) = Link::find(folder)? {
        link.send(&Request::Hook {
            run,
            event: event.into(),
        })?;
        link.hear(Some(Instant::now() + PATIENCE), None)?;
    }
    Ok(())
}
