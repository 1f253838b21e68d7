//! Works out from what `ssh` printed why a connection failed.

use crate::remote::{Failure, FailureKind};
use crate::system::askpass::ASKPASS_MESSAGE;

const LOGIN_FAILURES: [&str; 4] = [
    "Permission denied (",
    "Too many authentication failures",
    "Host key verification failed",
    ASKPASS_MESSAGE,
];
const NETWORK_FAILURES: [&str; 4] = [
    "connect to host",
    "Could not resolve",
    "open failed",
    "timed out",
];

/// `error` is what went wrong at this end, and `stderr` the end of what `ssh` printed.
pub fn diagnose(host: &str, stderr: &str, error: &anyhow::Error) -> Failure {
    let lines = || {
        stderr
            .lines()
            .map(|line| line.trim().replace(char::is_control, " "))
            .filter(|line| !line.is_empty())
    };
    let line_with =
        |phrases: &[&str]| lines().rfind(|line| phrases.iter().any(|phrase| line.contains(phrase)));
    let install =
        format!("in a copy of cuebar's source on {host}, run `cargo install --locked --path .`");
    let last_word = match lines().next_back() {
        Some(line) if error.to_string().contains("closed") => line,
        _ => format!("{error:#}"),
    };

    let (kind, why) = if stderr.contains("unrecognized subcommand 'link'") {
        (
            FailureKind::Permanent,
            format!(
                "its cuebar is older than {}; {install}",
                env!("CARGO_PKG_VERSION")
            ),
        )
    } else if line_with(&["not found", "Unknown command"])
        .is_some_and(|line| line.contains("cuebar"))
    {
        (
            FailureKind::Permanent,
            format!("it has no cuebar; {install}"),
        )
    } else if let Some(line) = line_with(&LOGIN_FAILURES) {
        (FailureKind::NeedsLogin, line)
    } else if let Some(own) = lines()
        .rev()
        .find_map(|line| Some(line.strip_prefix("cuebar: ")?.to_owned()))
    {
        (FailureKind::Permanent, own)
    } else if stderr.contains("Connection closed by") && line_with(&NETWORK_FAILURES).is_none() {
        (FailureKind::Dropped, last_word)
    } else {
        (FailureKind::Temporary, last_word)
    };
    Failure { kind, why }
}
