//! Keeps the machine from idle sleep while it is on mains power, with the system's own program.

use std::io::PipeWriter;
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

const POWER_POLL_INTERVAL: Duration = Duration::from_secs(60);
/// Starting the programs at once would slow the delivery of the cue that has just been queued.
const START_DELAY: Duration = Duration::from_millis(500);
/// A lock outlasts its work by this long, so that the next one is taken before the machine can sleep.
const RELEASE_DELAY: Duration = Duration::from_secs(2);

/// Each program runs until `cat` has read its input to the end. They are started in the background, so that
/// the system reaps them. `caffeinate -s` holds only on mains power. On Linux, logind heeds an `idle` lock
/// and desktops a `sleep` lock, which a remote session may be refused.
#[cfg(target_os = "macos")]
const HOLD_SCRIPT: &str = "exec 3<&0; caffeinate -s cat <&3 &";
#[cfg(not(target_os = "macos"))]
const HOLD_SCRIPT: &str = "exec 3<&0; for what in idle sleep; do
    systemd-inhibit --what=$what --who=cuebar --why='Queued work is running or due' cat <&3 &
done";

/// Keeps the machine awake until shortly after it is dropped, or the server ends in any way.
pub struct KeepAwake(#[expect(dead_code, reason = "dropping it ends the thread")] Sender<()>);

impl KeepAwake {
    pub fn start() -> Self {
        let (sender, dropped) = channel();
        std::thread::spawn(move || {
            let (mut holding, mut wait) = (None, START_DELAY);
            while dropped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                holding = if is_on_battery() {
                    None
                } else {
                    holding.or_else(|| hold().ok())
                };
                wait = POWER_POLL_INTERVAL;
            }
            if holding.is_some() {
                std::thread::sleep(RELEASE_DELAY);
            }
        });
        Self(sender)
    }
}

fn hold() -> std::io::Result<PipeWriter> {
    let (reader, writer) = std::io::pipe()?;
    Command::new("/bin/sh")
        .args(["-c", HOLD_SCRIPT])
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    Ok(writer)
}

/// Whether Linux says that the machine's own battery, and not a mouse's, is discharging.
fn is_on_battery() -> bool {
    let supplies = std::fs::read_dir("/sys/class/power_supply")
        .into_iter()
        .flatten()
        .flatten();
    supplies.map(|supply| supply.path()).any(|supply| {
        let is = |file: &str, value: &str| {
            std::fs::read_to_string(supply.join(file)).is_ok_and(|it| it.trim() == value)
        };
        is("status", "Discharging") && !is("scope", "Device")
    })
}
