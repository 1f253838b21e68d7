//! A connection to the server, which is started if need be.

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

use crate::config::{Paths, private_folder};
use crate::protocol::{
    ClientMessage, Frames, Greeting, MAX_SOCKET_PATH, RUN_VARIABLE, SOCKET, ServerMessage, frame,
};

/// Covers a server that is still shutting down.
const START_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Link {
    pub(super) stream: UnixStream,
    pub(super) frames: Frames,
    pub server: Greeting,
    ends_with_reader: bool,
    /// Whether the server has been asked to become this release.
    has_offered: bool,
}

pub enum Heard {
    Reply(ServerMessage),
    Timeout,
    Signal,
    /// The server has gone.
    Closed,
}

/// Becomes readable when one of some signals arrives.
pub struct Signals(pub(super) UnixStream);

impl Signals {
    pub fn catch(signals: &[i32]) -> Result<Self> {
        let (read, write) = UnixStream::pair()?;
        for signal in signals {
            signal_hook::low_level::pipe::register(*signal, write.try_clone()?)?;
        }
        Ok(Self(read))
    }

    pub fn endings() -> Result<Self> {
        Self::catch(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT])
    }

    pub(super) fn clear(&self) {
        let _ = (&self.0).read(&mut [0; 64]);
    }
}

impl Link {
    /// `None` if no server runs. The versions may differ.
    pub fn find(paths: &Paths) -> Result<Option<Self>> {
        let end = Instant::now() + START_TIMEOUT;
        loop {
            if let Some(link) = Self::connect(&paths.run)? {
                return Ok(Some(link));
            }
            // It is starting, ending or very busy, or its socket has been deleted.
            let Some(server) = lock_holder(paths) else {
                return Ok(None);
            };
            ensure!(
                Instant::now() < end,
                "the server (process {server}) does not answer at {}",
                paths.run.join(SOCKET).display()
            );
            if !paths.run.join(SOCKET).exists() {
                // It may have just ended.
                let _ = rustix::process::kill_process(server, Signal::USR1);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// `None` if nothing listens in that folder.
    pub fn connect(run: &Path) -> Result<Option<Self>> {
        if !run.exists() {
            return Ok(None);
        }
        private_folder(run)?;
        let stream = match connect(run) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused
                ) =>
            {
                return Ok(None);
            }
            // A file's permissions would give EACCES.
            Err(error) if error.raw_os_error() == Some(libc::EPERM) => bail!(
                "a sandbox blocks the socket {}, so nothing was done. If you are an agent, ask the person \
                 to approve this command outside your sandbox",
                run.join(SOCKET).display()
            ),
            other => other.with_context(|| {
                format!("cannot reach the server at {}", run.join(SOCKET).display())
            })?,
        };
        // macOS refuses this once the server has closed its end, which the read then tells.
        let _ = stream.set_read_timeout(Some(START_TIMEOUT));
        let mut line = String::new();
        match BufReader::new((&stream).take(256)).read_line(&mut line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => bail!(
                "the server at {} does not answer",
                run.join(SOCKET).display()
            ),
            // It was just ending.
            Ok(0) | Err(_) => return Ok(None),
            Ok(_) => {}
        }
        let server = Greeting::parse(&line)
            .with_context(|| format!("{} is not a cuebar socket", run.join(SOCKET).display()))?;
        Ok(Some(Self {
            stream,
            frames: Frames::default(),
            server,
            ends_with_reader: false,
            has_offered: false,
        }))
    }

    pub fn open(paths: &Paths) -> Result<Self> {
        let end = Instant::now() + START_TIMEOUT;
        let mut pause = Duration::ZERO;
        loop {
            if let Some(link) = Self::find(paths)? {
                return Ok(link);
            }
            ensure!(
                Instant::now() < end,
                "the server did not start; see {}",
                paths.log().display()
            );
            std::thread::sleep(std::mem::replace(&mut pause, Duration::from_millis(50)));
            start_server()?;
        }
    }

    /// Makes `hear` fail with a broken pipe once nobody reads standard output. A stream would
    /// otherwise learn that only at its next line, which may never come.
    pub fn ending_with_reader(self) -> Self {
        // On macOS a file or a terminal would seem to hang up, or wake the wait for nothing.
        let is_pipe = rustix::fs::fstat(rustix::stdio::stdout())
            .is_ok_and(|about| FileType::from_raw_mode(about.st_mode) == FileType::Fifo);
        Self {
            ends_with_reader: is_pipe || cfg!(target_os = "linux"),
            ..self
        }
    }

    pub fn send(&mut self, request: &ClientMessage) -> Result<()> {
        if !matches!(request, ClientMessage::Hook { .. }) {
            self.check_protocol()?;
        }
        self.stream
            .write_all(&frame(request)?)
            .context("the server has gone")
    }

    /// Passes a descriptor along with the request.
    pub fn send_with(&mut self, request: &ClientMessage, descriptor: BorrowedFd) -> Result<()> {
        self.check_protocol()?;
        let (bytes, descriptors) = (frame(request)?, [descriptor]);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        let sent = rustix::net::sendmsg(
            &self.stream,
            &[IoSlice::new(&bytes)],
            &mut attached,
            SendFlags::empty(),
        );
        self.stream
            .write_all(&bytes[sent.context("the server has gone")?..])
            .context("the server has gone")
    }

    /// An older server is first made this release.
    fn check_protocol(&mut self) -> Result<()> {
        let ours = Greeting::ours();
        if self.server.is_older_than(&ours)
            && !std::mem::replace(&mut self.has_offered, true)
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

    /// Has the server become this binary. The connection stays.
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
        match self.hear(None, None)? {
            Heard::Reply(ServerMessage::Done) => {}
            Heard::Reply(ServerMessage::Error(fault)) => bail!(fault),
            _ => bail!("the server has gone; `cuebar restore` brings your panes back"),
        }
        self.server = Greeting {
            pid: self.server.pid,
            ..Greeting::ours()
        };
        Ok(())
    }

    /// Waits for the next reply.
    pub fn hear(&mut self, deadline: Option<Instant>, signals: Option<&Signals>) -> Result<Heard> {
        loop {
            if let Some(json) = self.frames.take()? {
                return Ok(Heard::Reply(serde_json::from_slice(json)?));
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
            let mut asked: Vec<PollFd> = sources
                .into_iter()
                .flatten()
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
                .collect();
            if self.ends_with_reader {
                asked.push(PollFd::from_borrowed_fd(
                    rustix::stdio::stdout(),
                    // macOS watches nothing that is not asked for.
                    PollFlags::HUP,
                ));
            }
            match rustix::event::poll(&mut asked, left.as_ref()) {
                Ok(0) => return Ok(Heard::Timeout),
                Err(rustix::io::Errno::INTR) => continue,
                other => other?,
            };
            if let Some(signals) = signals.filter(|_| !asked[1].revents().is_empty()) {
                signals.clear();
                return Ok(Heard::Signal);
            }
            if asked[0].revents().is_empty() {
                return Err(std::io::Error::from(ErrorKind::BrokenPipe).into());
            }
            if !self.fill() {
                return Ok(Heard::Closed);
            }
        }
    }

    /// Reads once. Returns false at the end of the stream.
    pub(super) fn fill(&mut self) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 64 << 10];
        let Ok((bytes, _)) = rustix::io::read(&self.stream, &mut buffer) else {
            return false;
        };
        self.frames.feed(bytes);
        !bytes.is_empty()
    }

    /// Passes standard input to the server, and its replies to standard output, until either ends.
    pub fn relay(self) -> Result<()> {
        fn pass(mut from: impl Read, mut to: impl Write) -> std::io::Result<()> {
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
        let (input, up) = (
            unbuffered(rustix::stdio::stdin())?,
            self.stream.try_clone()?,
        );
        std::thread::spawn(move || {
            let _ = pass(input, &up);
            up.shutdown(std::net::Shutdown::Both)
        });
        Ok(pass(&self.stream, unbuffered(rustix::stdio::stdout())?)?)
    }

    /// Ends the server and waits until it has gone. A signal works with a server of any version.
    pub fn shut_down(mut self, paths: &Paths) -> Result<()> {
        let pid = Pid::from_raw(self.server.pid.max(0)).context("the server named no process")?;
        rustix::process::kill_process(pid, Signal::TERM).context("cannot signal the server")?;
        let end = Instant::now() + Duration::from_secs(60);
        let mut fault = None;
        loop {
            match self.hear(Some(end), None) {
                Ok(Heard::Reply(ServerMessage::Error(error))) => fault = Some(error),
                Ok(Heard::Timeout) => {
                    bail!("the server (process {pid}) has not ended after a minute")
                }
                // A server of another release may say what this one cannot read.
                Ok(Heard::Closed) | Err(_) => break,
                Ok(_) => {}
            }
        }
        while lock_holder(paths) == Some(pid) && Instant::now() < end {
            std::thread::sleep(Duration::from_millis(2));
        }
        fault.map_or(Ok(()), |fault| {
            Err(fault).context("the server has ended, but its state is not stored")
        })
    }
}

fn lock_holder(paths: &Paths) -> Option<Pid> {
    let lock = std::fs::File::open(&paths.lock).ok()?;
    rustix::process::fcntl_getlk(&lock, &Flock::from(FlockType::WriteLock))
        .ok()??
        .pid
}

fn connect(run: &Path) -> std::io::Result<UnixStream> {
    let path = run.join(SOCKET);
    if path.as_os_str().len() <= MAX_SOCKET_PATH {
        return UnixStream::connect(path);
    }
    let back = std::fs::File::open(".")?;
    std::env::set_current_dir(run)?;
    let stream = UnixStream::connect(SOCKET);
    rustix::process::fchdir(back)?;
    stream
}

/// Returns once a server listens, or once the new one has lost to another.
fn start_server() -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    // The server changes its folder, and looks this up again after a reload.
    if let Some(home) = std::env::var_os("CUEBAR_HOME").filter(|home| !home.is_empty()) {
        command.env("CUEBAR_HOME", std::path::absolute(home)?);
    }
    // Started from another server's pane, it must not end with that pane.
    command
        .arg("server")
        .env_remove(RUN_VARIABLE)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let errors = command.spawn().context("cannot start the server")?.stderr;
    let complaint = errors
        .map(std::io::read_to_string)
        .transpose()?
        .unwrap_or_default();
    ensure!(
        complaint.is_empty(),
        "{}",
        complaint.trim().trim_start_matches("cuebar: ")
    );
    Ok(())
}
