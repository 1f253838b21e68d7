//! Keeps a link up, through the person's own `ssh`.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::failure::{Failure, explain};
use super::host::{Host, Link};
use super::reader::Reader;
use crate::protocol::link::{Envelope, ToFar};
use crate::protocol::{Caller, Uptime, frame};
use crate::server::Handle;
use crate::server::connection::HEAVY;

/// Any login shell can run this. A shell that is not interactive often lacks the person's PATH.
const FAR_COMMAND: &str = r#"sh -c 'PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin:/usr/local/bin:/opt/homebrew/bin"; command -v cuebar >/dev/null && exec cuebar link; exec "${SHELL:-sh}" -lc "exec cuebar link"'"#;
const CONNECTING: Duration = Duration::from_secs(30);
const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(60));
/// A link that lasted this long was a success, and the pauses start again from the shortest.
const LASTED: Duration = Duration::from_secs(5);

/// The way to the far end. Dropping it ends `ssh`.
pub struct Line(
    UnboundedSender<ToFar>,
    #[expect(dead_code, reason = "it is kept for its end")] Ssh,
);

impl Line {
    pub fn send(&self, up: ToFar) {
        // If the link has ended, its task is about to say so.
        let _ = self.0.send(up);
    }
}

struct Ssh(Child);

impl Drop for Ssh {
    fn drop(&mut self) {
        // With its proxy, if it has one. Both fail only if it has ended.
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        let _ = self.0.wait();
    }
}

/// The socket of a login that the person has made. It is in the run folder, where `ssh` runs.
fn control_socket(host: &str) -> String {
    format!("ssh-{}", super::mirror::Mirror::machine_named(host))
}

/// Asks the person what it must, and leaves a connection that the link then shares.
pub fn login_command(host: &str) -> Vec<String> {
    let path = format!("ControlPath={}", control_socket(host));
    let options = [
        "ControlMaster=auto",
        "ControlPersist=60",
        "ServerAliveInterval=10",
        "RemoteCommand=none",
        &path,
    ];
    let options = options.into_iter().flat_map(|option| ["-o", option]);
    ["ssh", "-T"]
        .into_iter()
        .chain(options)
        .chain(["--", host, "true"])
        .map(String::from)
        .collect()
}

fn start(
    host: &str,
    run_folder: &Path,
    caller: Option<&Caller>,
    [stream, errors]: [OwnedFd; 2],
) -> Result<Ssh> {
    let mut ssh = Command::new("ssh");
    if let Some(caller) = caller {
        ssh.env_clear().envs(&caller.env);
    }
    ssh.args([
        "-T",
        "-o",
        "BatchMode=yes",
        "-o",
        "ConnectTimeout=10",
        "-o",
        "RemoteCommand=none",
        // As a master, it would take the person's other sessions with it when it ends.
        "-o",
        "ControlMaster=no",
    ]);
    if run_folder.join(control_socket(host)).exists() {
        ssh.args(["-o", &format!("ControlPath={}", control_socket(host))]);
    }
    ssh.args(["--", host, FAR_COMMAND])
        .current_dir(run_folder)
        .process_group(0);
    ssh.stdin(stream.try_clone()?).stdout(stream).stderr(errors);
    Ok(Ssh(ssh.spawn().context("cannot run ssh")?))
}

/// What a link's task needs of the server.
pub struct Keeper {
    pub server: Handle,
    pub machine: u64,
    pub run_folder: PathBuf,
    /// Ends a pause.
    pub wake: Rc<Notify>,
}

impl Keeper {
    pub fn with<T>(&self, work: impl FnOnce(&mut Host, Uptime) -> T) -> Result<T> {
        let done = self
            .server
            .with(|server| Some(work(server.hosts.all.get_mut(&self.machine)?, server.now)));
        done.flatten().context("the host is gone")
    }

    pub async fn keep_linked(self) -> Result<()> {
        let mut pause = PAUSES.0;
        loop {
            let mut linked_at = None;
            let failure = self.link_once(&mut linked_at).await;
            let waits_for_person = failure.needs_login;
            // A link that was given up has its reason already.
            self.with(|host, now| {
                if linked_at.is_none() || matches!(host.link, Link::Up(_)) {
                    host.lose(failure, now)
                }
            })?;
            pause = if linked_at.is_some_and(|at: Uptime| crate::system::now().since(at) >= LASTED)
            {
                PAUSES.0
            } else {
                (pause * 2).min(PAUSES.1)
            };
            tokio::select! {
                () = sleep(pause), if !waits_for_person => {}
                () = self.wake.notified() => {}
            }
        }
    }

    async fn link_once(&self, linked_at: &mut Option<Uptime>) -> Failure {
        let Ok((mut errors, far_errors)) = pair() else {
            return Failure::passing("too many files are open");
        };
        let mut said = Vec::new();
        let error = {
            let mut listening = std::pin::pin!(keep_last_words(&mut errors, &mut said));
            let mut talking = std::pin::pin!(self.talk(far_errors, linked_at));
            tokio::select! {
                biased;
                Err(error) = &mut talking => {
                    let _ = timeout(Duration::from_millis(200), listening).await;
                    error
                }
                () = &mut listening => { let Err(error) = talking.await; error }
            }
        };
        let host = self
            .with(|host, _| host.mirror.host.clone())
            .unwrap_or_default();
        explain(
            &host,
            &String::from_utf8_lossy(&said),
            &error,
            linked_at.is_some(),
        )
    }

    async fn talk(
        &self,
        errors: OwnedFd,
        linked_at: &mut Option<Uptime>,
    ) -> Result<std::convert::Infallible> {
        let (host, hello) = self.with(|host, _| (host.mirror.host.clone(), host.hello()))?;
        let caller: Option<Arc<Caller>> = self.server.look(|server| server.hosts.caller.clone());
        let ((stream, far), folder) = (pair()?, self.run_folder.clone());
        let ssh = spawn_blocking(move || start(&host, &folder, caller.as_deref(), [far, errors]))
            .await??;
        let (reader, mut writer) = stream.into_split();
        let mut reader = Reader::new(reader);
        let greeting = async {
            reader.skip_noise().await?;
            writer.write_all(&frame(&Envelope::Peer(hello))?).await?;
            reader.next(self).await
        };
        let (hello, _) = timeout(CONNECTING, greeting)
            .await
            .context("it did not answer in time")??;
        let (sender, outgoing) = unbounded_channel();
        ensure!(
            self.with(|host, now| host.link_up(Line(sender, ssh), hello, now))?,
            "it did not greet"
        );
        *linked_at = Some(crate::system::now());
        let reading = async {
            loop {
                let (down, news) = reader.next(self).await?;
                self.with(|host, now| {
                    host.shows_life(now);
                    host.hear(down, news, now)
                })?;
                tokio::task::coop::consume_budget().await;
            }
        };
        tokio::select! {
            biased;
            ended = self.write(writer, outgoing) => ended,
            ended = reading => ended,
        }
    }

    async fn write(
        &self,
        mut writer: OwnedWriteHalf,
        mut outgoing: UnboundedReceiver<ToFar>,
    ) -> Result<std::convert::Infallible> {
        while let Some(up) = outgoing.recv().await {
            let bytes = match up {
                ToFar::Command { ref command, .. } if command.get().len() > HEAVY => {
                    spawn_blocking(move || frame(&Envelope::Peer(up))).await??
                }
                _ => frame(&Envelope::Peer(up))?,
            };
            for piece in bytes.chunks(HEAVY) {
                writer.write_all(piece).await?;
                if bytes.len() > HEAVY {
                    self.with(Host::shows_life)?;
                }
            }
        }
        bail!("the link was given up")
    }
}

fn pair() -> Result<(UnixStream, OwnedFd)> {
    let (near, far) = std::os::unix::net::UnixStream::pair()?;
    near.set_nonblocking(true)?;
    Ok((UnixStream::from_std(near)?, far.into()))
}

async fn keep_last_words(errors: &mut UnixStream, said: &mut Vec<u8>) {
    while errors.read_buf(said).await.is_ok_and(|count| count > 0) {
        said.drain(..said.len().saturating_sub(4096));
        said.reserve(1024);
    }
}
