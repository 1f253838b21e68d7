//! The `ssh` command lines.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::protocol::Caller;
use crate::remote::MachineId;

/// Starts cuebar on the far machine. Any login shell can run this, and one that is not interactive often
/// lacks the person's PATH.
const FAR_COMMAND: &str = r#"sh -c 'PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin:/usr/local/bin:/opt/homebrew/bin"; command -v cuebar >/dev/null && exec cuebar link; exec "${SHELL:-sh}" -lc "exec cuebar link"'"#;

/// Turns off what the person's config sets up for their own sessions, as `scp` does. Their SSH agent is
/// still forwarded if they have asked for that.
const COMMON_OPTIONS: [&str; 4] = [
    "ClearAllForwardings=yes",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
];

const LINK_OPTIONS: [&str; 4] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    // As a master, it would take the person's other sessions with it when it ends.
    "ControlMaster=no",
    // With `QUIET`, a failed login could not be told from a network that is down.
    "LogLevel=ERROR",
];

/// A running `ssh`. Dropping it ends it, with its proxy if it has one.
pub struct SshProcess(Child);

impl Drop for SshProcess {
    fn drop(&mut self) {
        // Both fail only if it has ended.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// The name, in the run folder, of the socket of a login that the person has made.
fn control_socket(host: &str) -> String {
    format!("ssh-{}", MachineId::of_host(host).0)
}

fn as_arguments<'a>(options: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    options.into_iter().flat_map(|option| ["-o", option])
}

/// Lets `ssh` ask the person what it must, and leaves a connection that the link then shares.
pub fn login_command(host: &str) -> Vec<String> {
    let path = format!("ControlPath={}", control_socket(host));
    let own = [
        "ControlMaster=auto",
        "ControlPersist=60",
        "ServerAliveInterval=10",
        &path,
    ];
    let options = as_arguments(COMMON_OPTIONS.into_iter().chain(own));
    ["ssh", "-T"]
        .into_iter()
        .chain(options)
        .chain(["--", host, "true"])
        .map(String::from)
        .collect()
}

/// Starts `cuebar link` on the host, with `stream` as its input and output. It asks the person nothing.
pub fn start_link(
    host: &str,
    run_folder: &Path,
    caller: Option<&Caller>,
    stream: OwnedFd,
    stderr: OwnedFd,
) -> Result<SshProcess> {
    let mut ssh = Command::new("ssh");
    if let Some(caller) = caller {
        ssh.env_clear().envs(&caller.env);
    }
    ssh.envs(crate::system::askpass::refuse_prompts(run_folder)?);
    ssh.arg("-T")
        .args(as_arguments(COMMON_OPTIONS.into_iter().chain(LINK_OPTIONS)));
    if run_folder.join(control_socket(host)).exists() {
        ssh.args(["-o", &format!("ControlPath={}", control_socket(host))]);
    }
    ssh.args(["--", host, FAR_COMMAND])
        .current_dir(run_folder)
        .process_group(0);
    ssh.stdin(stream.try_clone()?).stdout(stream).stderr(stderr);
    Ok(SshProcess(ssh.spawn().context("cannot run ssh")?))
}
