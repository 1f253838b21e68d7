//! The client's connection to the server's Unix socket. Starts the server if none is running.

use std::io::{BufRead, BufReader, ErrorKind, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::FileType;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Flock, FlockType, Pid, Signal};

use crate::config::{Paths, ensure_private_folder};
use crate::protocol::{
    ClientMessage, Frames, Greeting, MAX_SOCKET_PATH, RUN_VARIABLE, SOCKET, ServerMessage, frame,
};

/// How long to wait for a server to accept a connection. It is long enough for a previous server to finish
/// shutting down.
const START_TIMEOUT: Duration = Duration::from_secs(20);

/// A connection to the local server.
pub struct ServerConnection {
    pub(super) stream: UnixStream,
    /// The received bytes that have not been parsed into messages yet.
    pub(super) frames: Frames,
    /// The server's version, protocol number and process id.
    pub server: Greeting,
    /// Whether `receive` fails once the program that reads standard output has exited.
    watches_stdout: bool,
    /// Whether this client has already asked an older server to reload as this binary.
    has_requested_reload: bool,
}

/// The result of waiting for the server's next message.
pub enum ReceiveResult {
    Message(ServerMessage),
    /// The deadline passed first.
    Timeout,
    /// A caught signal arrived first.
    Signal,
    /// The server closed the connection.
    Closed,
}

/// A self-pipe that becomes readable when a caught signal arrives, so that `poll` can wait for signals.
pub struct SignalPipe(pub(super) UnixStream);

impl SignalPipe {
    /// Installs handlers that write to a new pipe when one of `signals` arrives.
    pub fn catch(signals: &[i32]) -> Result<Self> {
        let (read, write) = UnixStream::pair()?;
        for signal in signals {
            signal_hook::low_level::pipe::register(*signal, write.try_clone()?)?;
        }
        Ok(Self(read))
    }

    /// Catches the signals that ask a process to exit.
    pub fn catch_termination() -> Result<Self> {
        Self::catch(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT])
    }

    /// Waits for a signal, and discards all that are pending.
    pub fn clear(&self) {
        let _ = (&self.0).read(&mut [0; 64]);
    }
}

impl ServerConnection {
    /// Connects to the running server, and waits for one that is starting or busy. Returns `None` if no
    /// server is running. The server's version is not checked until a message is sent.
    pub fn connect_if_running(paths: &Paths) -> Result<Option<Self>> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            if let Some(connection) = Self::connect(&paths.run)? {
                return Ok(Some(connection));
            }
            // If a server holds the lock, it is starting, exiting or very busy, or its socket was deleted.
            let Some(server) = lock_holder(paths) else {
                return Ok(None);
            };
            ensure!(
                Instant::now() < deadline,
                "the server (process {server}) does not answer at {}",
                paths.run.join(SOCKET).display()
            );
            if !paths.run.join(SOCKET).exists() {
                // SIGUSR1 tells the server to recreate its socket. It fails if the server has just exited.
                let _ = rustix::process::kill_process(server, Signal::USR1);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Makes one attempt to connect to the socket in `run_folder`, and reads the server's greeting. Returns
    /// `None` if nothing listens there.
    pub fn connect(run_folder: &Path) -> Result<Option<Self>> {
        if !run_folder.exists() {
            return Ok(None);
        }
        ensure_private_folder(run_folder)?;
        let stream = match connect_socket(run_folder) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused
                ) =>
            {
                return Ok(None);
            }
            // EPERM points to a sandbox, because file permissions would give EACCES.
            Err(error) if error.raw_os_error() == Some(libc::EPERM) => bail!(
                "a sandbox blocks the socket {}, so nothing was done. If you are an agent, ask the person \
                 to approve this command outside your sandbox",
                run_folder.join(SOCKET).display()
            ),
            other => other.with_context(|| {
                format!(
                    "cannot reach the server at {}",
                    run_folder.join(SOCKET).display()
                )
            })?,
        };
        // On macOS this fails if the server has already closed its end. The read below detects that.
        let _ = stream.set_read_timeout(Some(START_TIMEOUT));
        let mut line = String::new();
        match BufReader::new((&stream).take(256)).read_line(&mut line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => bail!(
                "the server at {} does not answer",
                run_folder.join(SOCKET).display()
            ),
            // The server was exiting when it accepted the connection.
            Ok(0) | Err(_) => return Ok(None),
            Ok(_) => {}
        }
        let server = Greeting::parse(&line).with_context(|| {
            format!(
                "{} is not a cuebar socket",
                run_folder.join(SOCKET).display()
            )
        })?;
        Ok(Some(Self {
            stream,
            frames: Frames::default(),
            server,
            watches_stdout: false,
            has_requested_reload: false,
        }))
    }

    /// Connects to the server, and starts one first if none is running.
    pub fn connect_or_start(paths: &Paths) -> Result<Self> {
        Self::connect_or_start_with_env(paths, &[])
    }

    /// Like [`Self::connect_or_start`], but a server that it starts also gets the variables in `env`.
    pub fn connect_or_start_with_env(paths: &Paths, env: &[(&str, &Path)]) -> Result<Self> {
        let deadline = Instant::now() + START_TIMEOUT;
        let mut retry_delay = Duration::ZERO;
        loop {
            if let Some(connection) = Self::connect_if_running(paths)? {
                return Ok(connection);
            }
            ensure!(
                Instant::now() < deadline,
                "the server did not start; see {}",
                paths.log().display()
            );
            std::thread::sleep(std::mem::replace(
                &mut retry_delay,
                Duration::from_millis(50),
            ));
            start_server(env)?;
        }
    }

    /// Makes `receive` fail with a broken pipe once the program that reads standard output has exited.
    /// Otherwise `cuebar events` would notice only when it printed its next line, which may never come.
    pub fn watch_stdout(self) -> Self {
        // On macOS, polling a file or a terminal reports a false hangup or wakes up spuriously.
        let is_pipe = rustix::fs::fstat(rustix::stdio::stdout())
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo);
        Self {
            watches_stdout: is_pipe || cfg!(target_os = "linux"),
            ..self
        }
    }

    /// Sends a message. The server's version is checked first, except for a hook's message, which every
    /// version accepts.
    pub fn send(&mut self, message: &ClientMessage) -> Result<()> {
        if !matches!(message, ClientMessage::Hook { .. }) {
            self.check_protocol()?;
        }
        self.stream
            .write_all(&frame(message)?)
            .context("the server has gone")
    }

    /// Sends a message with a file descriptor attached.
    pub fn send_with_fd(&mut self, message: &ClientMessage, descriptor: BorrowedFd) -> Result<()> {
        self.check_protocol()?;
        let (bytes, descriptors) = (frame(message)?, [descriptor]);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
        let sent = rustix::net::sendmsg(
            &self.stream,
            &[IoSlice::new(&bytes)],
            &mut ancillary,
            SendFlags::empty(),
        );
        self.stream
            .write_all(&bytes[sent.context("the server has gone")?..])
            .context("the server has gone")
    }

    /// Fails unless the server speaks this client's protocol. An older server is first asked, once, to
    /// reload as this binary.
    fn check_protocol(&mut self) -> Result<()> {
        let ours = Greeting::ours();
        if self.server.is_older_than(&ours)
            && !std::mem::replace(&mut self.has_requested_reload, true)
            && let Err(error) = self.reload(ours.protocol == self.server.protocol)
        {
            if ours.protocol != self.server.protocol {
                return Err(error);
            }
            let _ = writeln!(
                std::io::stderr(),
                "cuebar: the server stays cuebar {}: {error:#}",
                self.server.version
            );
        }
        ensure!(
            ours.protocol == self.server.protocol,
            "the server is cuebar {} (protocol {}) and this is cuebar {} (protocol {}). Your panes still run. \
         Use the newer cuebar, or when they can be interrupted, run `cuebar shutdown` and then `cuebar restore`",
            self.server.version,
            self.server.protocol,
            ours.version,
            ours.protocol
        );
        Ok(())
    }

    /// Asks the server to replace itself with this binary, and waits until it has. The connection stays
    /// open. `is_optional` tells the server that this client can also work with the old version.
    pub fn reload(&mut self, is_optional: bool) -> Result<()> {
        ensure!(
            self.server.can_hand_over(),
            "the server is cuebar {}, which cannot hand its panes over to cuebar {}. Your panes still run. \
         When they can be interrupted, run `cuebar shutdown` and then `cuebar restore`",
            self.server.version,
            Greeting::ours().version
        );
        let program = std::env::current_exe()?;
        self.stream
            .write_all(&frame(&ClientMessage::Reload {
                program,
                is_optional,
            })?)
            .context("the server has gone")?;
        match self.receive(None, None)? {
            ReceiveResult::Message(ServerMessage::Done) => {}
            ReceiveResult::Message(ServerMessage::Error(fault)) => bail!(fault),
            _ => bail!("the server has gone; `cuebar restore` brings your panes back"),
        }
        self.server = Greeting {
            pid: self.server.pid,
            ..Greeting::ours()
        };
        Ok(())
    }

    /// Waits for the server's next message, for `deadline`, or for one of `signals`.
    pub fn receive(
        &mut self,
        deadline: Option<Instant>,
        signals: Option<&SignalPipe>,
    ) -> Result<ReceiveResult> {
        loop {
            if let Some(json) = self.frames.take()? {
                return Ok(ReceiveResult::Message(serde_json::from_slice(json)?));
            }
            let left = deadline
                .map(|deadline| {
                    Timespec::try_from(deadline.saturating_duration_since(Instant::now()))
                })
                .transpose()?;
            let sources = [
                Some(self.stream.as_fd()),
                signals.map(|signals| signals.0.as_fd()),
            ];
            let mut poll_fds: Vec<PollFd> = sources
                .into_iter()
                .flatten()
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
                .collect();
            if self.watches_stdout {
                poll_fds.push(PollFd::from_borrowed_fd(
                    rustix::stdio::stdout(),
                    // macOS reports a hangup only if it is requested.
                    PollFlags::HUP,
                ));
            }
            match rustix::event::poll(&mut poll_fds, left.as_ref()) {
                Ok(0) => return Ok(ReceiveResult::Timeout),
                Err(rustix::io::Errno::INTR) => continue,
                other => other?,
            };
            if let Some(signals) = signals
                && !poll_fds[1].revents().is_empty()
            {
                signals.clear();
                return Ok(ReceiveResult::Signal);
            }
            if poll_fds[0].revents().is_empty() {
                return Err(std::io::Error::from(ErrorKind::BrokenPipe).into());
            }
            if !self.fill_buffer() {
                return Ok(ReceiveResult::Closed);
            }
        }
    }

    /// Reads from the socket once, into the frame buffer. Returns false at the end of the stream or on an
    /// error.
    pub(super) fn fill_buffer(&mut self) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 64 << 10];
        let Ok((bytes, _)) = rustix::io::read(&self.stream, &mut buffer) else {
            return false;
        };
        self.frames.feed(bytes);
        !bytes.is_empty()
    }

    /// Copies standard input to the server and the server's output to standard output, until either closes.
    pub fn relay(self) -> Result<()> {
        fn pump_bytes(mut from: impl Read, mut to: impl Write) -> std::io::Result<()> {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match from.read(&mut buffer)? {
                    0 => return Ok(()),
                    count => to.write_all(&buffer[..count])?,
                }
            }
        }
        self.stream.set_read_timeout(None)?;
        let unbuffered = |fd| rustix::io::dup(fd).map(std::fs::File::from);
        let (input, to_server) = (
            unbuffered(rustix::stdio::stdin())?,
            self.stream.try_clone()?,
        );
        std::thread::spawn(move || {
            let _ = pump_bytes(input, &to_server);
            to_server.shutdown(std::net::Shutdown::Both)
        });
        Ok(pump_bytes(
            &self.stream,
            unbuffered(rustix::stdio::stdout())?,
        )?)
    }

    /// Stops the server and waits until it has exited. It uses SIGTERM, which works with every server
    /// version.
    pub fn shut_down(mut self, paths: &Paths) -> Result<()> {
        let pid = Pid::from_raw(self.server.pid.max(0)).context("the server named no process")?;
        rustix::process::kill_process(pid, Signal::TERM).context("cannot signal the server")?;
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut fault = None;
        loop {
            match self.receive(Some(deadline), None) {
                Ok(ReceiveResult::Message(ServerMessage::Error(error))) => fault = Some(error),
                Ok(ReceiveResult::Timeout) => {
                    bail!("the server (process {pid}) has not ended after a minute")
                }
                // A server of another version may send a message that this client cannot parse.
                Ok(ReceiveResult::Closed) | Err(_) => break,
                Ok(_) => {}
            }
        }
        while lock_holder(paths) == Some(pid) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        fault.map_or(Ok(()), |fault| {
            Err(fault).context("the server has ended, but its state is not stored")
        })
    }
}

/// Returns the id of the process that holds the server's lock file, if any.
fn lock_holder(paths: &Paths) -> Option<Pid> {
    let lock = std::fs::File::open(&paths.lock).ok()?;
    rustix::process::fcntl_getlk(&lock, &Flock::from(FlockType::WriteLock))
        .ok()??
        .pid
}

/// Connects to the socket in `run_folder`. If the path is too long for a socket address, connects by a
/// relative path from inside that folder.
fn connect_socket(run_folder: &Path) -> std::io::Result<UnixStream> {
    let path = run_folder.join(SOCKET);
    if path.as_os_str().len() <= MAX_SOCKET_PATH {
        return UnixStream::connect(path);
    }
    let original_cwd = std::fs::File::open(".")?;
    std::env::set_current_dir(run_folder)?;
    let stream = UnixStream::connect(SOCKET);
    rustix::process::fchdir(original_cwd)?;
    stream
}

/// Spawns a server. Returns once it is listening, or has exited because another server holds the lock.
fn start_server(env: &[(&str, &Path)]) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    // Make the path absolute: the server changes its working directory, and reads this variable again after
    // a reload.
    if let Some(home) = std::env::var_os("CUEBAR_HOME").filter(|home| !home.is_empty()) {
        command.env("CUEBAR_HOME", std::path::absolute(home)?);
    }
    // If this runs in another server's pane, remove that pane's marker, or the new server would be killed
    // with the pane.
    command
        .arg("server")
        .envs(env.iter().copied())
        .env_remove(RUN_VARIABLE)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let stderr = command.spawn().context("cannot start the server")?.stderr;
    let message = stderr
        .map(std::io::read_to_string)
        .transpose()?
        .unwrap_or_default();
    ensure!(
        message.is_empty(),
        "{}",
        message.trim().trim_start_matches("cuebar: ")
    );
    Ok(())
}
