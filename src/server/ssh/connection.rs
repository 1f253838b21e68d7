//! One run of `ssh`: a task that moves a host's messages until the connection ends.

use std::cell::Cell;
use std::convert::Infallible;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};
use tokio::time::{sleep, timeout};

use super::command::{SshProcess, start_link};
use super::diagnosis::diagnose;
use crate::protocol::link::{Envelope, GREETING, ToFar};
use crate::protocol::{Caller, Frames, Uptime, frame};
use crate::remote::{Failure, Host, MachineId, decode};
use crate::server::ServerHandle;
use crate::server::connection::{LARGE_JSON_BYTES, parse_without_blocking};

const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
/// How long `ssh` gets to say why a connection has ended.
const STDERR_GRACE: Duration = Duration::from_millis(200);
const MAX_STDERR_BYTES: usize = 4096;
/// The most that a login shell may print before cuebar starts.
const MAX_SHELL_OUTPUT: u64 = 1 << 20;
const MAX_MESSAGE_BYTES: usize = 80 << 20;

/// Dropping it ends `ssh` at once.
pub struct Connection {
    task: JoinHandle<()>,
    outgoing: UnboundedSender<ToFar>,
    process: Rc<Cell<Option<SshProcess>>>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
        self.process.take();
    }
}

impl Connection {
    pub fn start(
        server: ServerHandle,
        host: String,
        run_folder: PathBuf,
        caller: Option<Arc<Caller>>,
    ) -> Self {
        let (outgoing, receiver) = unbounded_channel();
        let process = Rc::default();
        let task = ConnectionTask {
            server,
            machine: MachineId::of_host(&host),
            host,
            run_folder,
            caller,
            process: Rc::clone(&process),
        };
        Self {
            task: spawn_local(task.run(receiver)),
            outgoing,
            process,
        }
    }

    pub fn send(&self, message: ToFar) {
        // If the connection has ended, its task is about to say so.
        let _ = self.outgoing.send(message);
    }
}

struct ConnectionTask {
    server: ServerHandle,
    machine: MachineId,
    host: String,
    run_folder: PathBuf,
    caller: Option<Arc<Caller>>,
    process: Rc<Cell<Option<SshProcess>>>,
}

impl ConnectionTask {
    fn with_host<T>(&self, work: impl FnOnce(&mut Host, Uptime) -> T) -> Result<T> {
        let result = self.server.with(|server| {
            let host = server
                .hosts
                .get_mut(self.machine)
                .filter(|host| host.has_connection())?;
            Some(work(host, server.now))
        });
        result.flatten().context("the connection was given up")
    }

    async fn run(self, outgoing: UnboundedReceiver<ToFar>) {
        let mut stderr = Vec::new();
        let Err(error) = self.run_until_failure(outgoing, &mut stderr).await;
        let _ = self.with_host(|host, now| {
            let failure = if host.is_linked() {
                Failure::temporary("the connection was lost")
            } else {
                diagnose(&self.host, &String::from_utf8_lossy(&stderr), &error)
            };
            host.connection_lost(failure, now);
        });
    }

    async fn run_until_failure(
        &self,
        outgoing: UnboundedReceiver<ToFar>,
        stderr: &mut Vec<u8>,
    ) -> Result<Infallible> {
        let ((stream, far_stream), (mut errors, far_errors)) = (socket_pair()?, socket_pair()?);
        let (host, folder, caller) = (
            self.host.clone(),
            self.run_folder.clone(),
            self.caller.clone(),
        );
        let process = spawn_blocking(move || {
            start_link(&host, &folder, caller.as_deref(), far_stream, far_errors)
        })
        .await??;
        self.process.set(Some(process));

        let mut reading_stderr = std::pin::pin!(keep_end_of(&mut errors, stderr));
        let mut exchanging = std::pin::pin!(self.exchange(stream, outgoing));
        tokio::select! {
            biased;
            ended = &mut exchanging => {
                let _ = timeout(STDERR_GRACE, reading_stderr).await;
                ended
            }
            () = &mut reading_stderr => exchanging.await,
        }
    }

    async fn exchange(
        &self,
        stream: UnixStream,
        outgoing: UnboundedReceiver<ToFar>,
    ) -> Result<Infallible> {
        let (reader, writer) = stream.into_split();
        let mut reader = BufReader::with_capacity(64 << 10, reader);
        let exchanging = async {
            skip_to_greeting(&mut reader).await?;
            tokio::select! {
                biased;
                ended = self.write(writer, outgoing) => ended,
                ended = self.read(&mut reader) => ended,
            }
        };
        let not_greeted = async {
            sleep(GREETING_TIMEOUT).await;
            ensure!(
                self.with_host(|host, _| host.is_linked())?,
                "it did not answer in time"
            );
            std::future::pending().await
        };
        tokio::select! {
            biased;
            ended = exchanging => ended,
            ended = not_greeted => ended,
        }
    }

    async fn read(&self, reader: &mut BufReader<OwnedReadHalf>) -> Result<Infallible> {
        let mut frames = Frames::default();
        loop {
            while let Some(json) = frames.take()? {
                if let Some(incoming) = parse_without_blocking(json, decode).await? {
                    self.with_host(|host, now| host.receive(incoming, now))?;
                }
                tokio::task::coop::consume_budget().await;
            }
            let is_in_message = !frames.is_empty();
            ensure!(
                frames.unread() <= MAX_MESSAGE_BYTES,
                "it sent a message of more than {} MiB",
                MAX_MESSAGE_BYTES >> 20
            );
            let bytes = reader.fill_buf().await?;
            ensure!(!bytes.is_empty(), "the connection was closed");
            frames.feed(bytes);
            let count = bytes.len();
            reader.consume(count);
            if is_in_message {
                self.with_host(Host::note_traffic)?;
            }
        }
    }

    async fn write(
        &self,
        mut writer: OwnedWriteHalf,
        mut outgoing: UnboundedReceiver<ToFar>,
    ) -> Result<Infallible> {
        while let Some(message) = outgoing.recv().await {
            let is_long = matches!(&message, ToFar::Command { command, .. } if command.get().len() > LARGE_JSON_BYTES);
            let encode = move || frame(&Envelope::Peer(message));
            let bytes = if is_long {
                spawn_blocking(encode).await??
            } else {
                encode()?
            };
            for piece in bytes.chunks(LARGE_JSON_BYTES) {
                writer.write_all(piece).await?;
                // A ping waits behind a long message, so progress must count as a sign of life.
                if bytes.len() > LARGE_JSON_BYTES {
                    self.with_host(Host::note_traffic)?;
                }
            }
        }
        bail!("the connection was given up")
    }
}

/// Skips whatever the far login shell prints.
async fn skip_to_greeting(reader: &mut BufReader<OwnedReadHalf>) -> Result<()> {
    let (mut output, mut line) = (reader.take(MAX_SHELL_OUTPUT), Vec::new());
    while line.trim_ascii() != GREETING.as_bytes() {
        ensure!(
            !line.starts_with(b"cuebar link "),
            "its cuebar and this one are too far apart to talk; install the same release on both"
        );
        line.clear();
        ensure!(
            output.read_until(b'\n', &mut line).await? > 0,
            "the connection was closed"
        );
    }
    Ok(())
}

/// One end for this process, and one for `ssh`.
fn socket_pair() -> Result<(UnixStream, OwnedFd)> {
    let (near, far) = std::os::unix::net::UnixStream::pair().context("too many files are open")?;
    near.set_nonblocking(true)?;
    Ok((UnixStream::from_std(near)?, far.into()))
}

/// Reads a stream to its end, and keeps the last bytes.
async fn keep_end_of(stream: &mut UnixStream, kept: &mut Vec<u8>) {
    while stream.read_buf(kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(MAX_STDERR_BYTES));
        kept.reserve(1024);
    }
}
