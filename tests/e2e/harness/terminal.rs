//! The user's terminal: a PTY whose screen is kept by Alacritty's emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::process::Command;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};

use super::{eventually, until};

const LEADER: &str = "\x1c";
const BLACK: Rgb = Rgb { r: 0, g: 0, b: 0 };

pub struct Events(Sender<Event>);

impl EventListener for Events {
    fn send_event(&self, event: Event) {
        let _ = self.0.send(event);
    }
}

/// All that the terminal has been told.
pub struct Seen {
    pub term: Term<Events>,
    pub bytes: Vec<u8>,
    pub title: String,
    pub bells: usize,
    pub clipboard: Vec<String>,
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    file: Arc<File>,
    seen: Arc<Mutex<Seen>>,
}

/// An SGR report for a cell counted from 0. `end` is `M`, or `m` for a release.
pub fn mouse(button: u8, (x, y): (usize, usize), end: char) -> String {
    format!("\x1b[<{button};{};{}{end}", x + 1, y + 1)
}

impl Terminal {
    pub fn open(command: Command, cols: u16, rows: u16) -> Self {
        Self::on_background(command, cols, rows, BLACK)
    }

    pub fn on_background(command: Command, cols: u16, rows: u16, background: Rgb) -> Self {
        let size = PtySize {
            cols,
            rows,
            ..PtySize::default()
        };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        // SAFETY: `pair.master` keeps the descriptor open.
        let master = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let file = Arc::new(File::from(master.try_clone_to_owned().unwrap()));
        let child = pair.slave.spawn_command(builder).unwrap();
        let seen = emulate(Arc::downgrade(&file), cells(cols, rows), background);
        Self {
            child,
            master: pair.master,
            file,
            seen,
        }
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn keys(&self, keys: &str) {
        (&*self.file).write_all(keys.as_bytes()).unwrap();
    }

    pub fn leader(&self, keys: &str) {
        self.keys(&format!("{LEADER}{keys}"));
    }

    /// Runs the first match in the palette.
    pub fn palette(&self, search: &str) {
        self.leader(&format!(" {search}\r"));
    }

    /// Waits until the program has read all input.
    pub fn drained(&self) {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device =
            rustix::fs::open(self.master.tty_name().unwrap(), flags, Mode::empty()).unwrap();
        until("the input is read", || {
            poll(
                &mut [PollFd::new(&device, PollFlags::IN)],
                Some(&Timespec::default()),
            ) == Ok(0)
        });
    }

    #[track_caller]
    pub fn click(&self, text: &str) {
        self.drag(self.sees(text), None);
    }

    /// Clicks the last letter of a button in the bar. The pane's model and its figures come late and
    /// can move the button to the right, which then still has that cell.
    #[track_caller]
    pub fn click_in_bar(&self, label: &str) {
        let (x, y) = self.sees(label);
        self.drag((x + label.chars().count() - 1, y), None);
    }

    /// Presses the left button, and lets go of it there or somewhere else.
    pub fn drag(&self, from: (usize, usize), to: Option<(usize, usize)>) {
        let motion = to.map(|to| mouse(32, to, 'M')).unwrap_or_default();
        self.keys(
            &[
                mouse(0, from, 'M'),
                motion,
                mouse(0, to.unwrap_or(from), 'm'),
            ]
            .concat(),
        );
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.seen().term.resize(cells(cols, rows));
        self.master
            .resize(PtySize {
                cols,
                rows,
                ..PtySize::default()
            })
            .unwrap();
    }

    pub fn cell(&self, (x, y): (usize, usize)) -> Cell {
        self.seen().term.grid()[Line(y as i32)][Column(x)].clone()
    }

    /// Each cell's text. The second half of a wide character has none.
    fn grid(&self) -> Vec<Vec<String>> {
        let seen = self.seen();
        let text = |cell: &Cell| match cell.flags.contains(Flags::WIDE_CHAR_SPACER) {
            true => String::new(),
            false => [cell.c]
                .iter()
                .chain(cell.zerowidth().unwrap_or_default())
                .collect(),
        };
        let row = |y| {
            seen.term.grid()[Line(y as i32)]
                .into_iter()
                .map(text)
                .collect()
        };
        (0..seen.term.screen_lines()).map(row).collect()
    }

    pub fn screen(&self) -> String {
        self.grid()
            .iter()
            .map(|row| format!("{}\n", row.concat().trim_end()))
            .collect()
    }

    /// The column and row of each place where the text is now.
    pub fn find(&self, text: &str) -> Vec<(usize, usize)> {
        let mut places = Vec::new();
        for (y, row) in self.grid().iter().enumerate() {
            for (offset, _) in row.concat().match_indices(text) {
                let mut before = 0;
                let reaches = |cell: &String| {
                    before += cell.len();
                    before > offset
                };
                places.extend(row.iter().position(reaches).map(|x| (x, y)));
            }
        }
        places
    }

    #[track_caller]
    pub fn sees(&self, text: &str) -> (usize, usize) {
        eventually(|| {
            let first = self.find(text).first().copied();
            first.ok_or_else(|| format!("{text:?} is not on:\n{}", self.screen()))
        })
    }

    #[track_caller]
    pub fn loses(&self, text: &str) {
        eventually(|| match self.screen() {
            screen if screen.contains(text) => Err(format!("{text:?} is still on:\n{screen}")),
            _ => Ok(()),
        });
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen().bytes).into_owned()
    }

    #[track_caller]
    pub fn hears(&self, bytes: &str) {
        eventually(|| match self.output() {
            output if output.contains(bytes) => Ok(()),
            _ => Err(format!(
                "{bytes:?} was not written; the screen:\n{}",
                self.screen()
            )),
        });
    }

    /// The exit code, once all output has been read.
    #[track_caller]
    pub fn ends(&mut self) -> u32 {
        let status = eventually(|| {
            self.child
                .try_wait()
                .unwrap()
                .ok_or_else(|| format!("it still runs:\n{}", self.screen()))
        });
        until("the output has ended", || {
            Arc::strong_count(&self.seen) == 1
        });
        status.exit_code()
    }

    /// Checks that the terminal is as a shell would want it.
    #[track_caller]
    pub fn is_put_back(&self) {
        let (mode, cooked) = (
            *self.seen().term.mode(),
            rustix::termios::LocalModes::ICANON | rustix::termios::LocalModes::ECHO,
        );
        assert_eq!(mode, TermMode::default());
        assert!(
            rustix::termios::tcgetattr(&*self.file)
                .unwrap()
                .local_modes
                .contains(cooked)
        );
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            super::signal(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn cells(cols: u16, rows: u16) -> TermSize {
    TermSize::new(usize::from(cols).max(2), rows.into())
}

/// Reads the PTY on a thread, and answers queries as a terminal does.
fn emulate(file: Weak<File>, size: TermSize, background: Rgb) -> Arc<Mutex<Seen>> {
    let (sender, events) = channel();
    let config = Config {
        kitty_keyboard: true,
        ..Config::default()
    };
    let term = Term::new(config, &size, Events(sender));
    let shared = Arc::new(Mutex::new(Seen {
        term,
        bytes: Vec::new(),
        title: String::new(),
        bells: 0,
        clipboard: Vec::new(),
    }));
    let seen = Arc::clone(&shared);
    std::thread::spawn(move || {
        let (mut parser, mut buffer): (Processor, _) = (Processor::new(), vec![0; 64 << 10]);
        let a_while = Timespec {
            tv_sec: 0,
            tv_nsec: 50_000_000,
        };
        while let Some(file) = file.upgrade() {
            if poll(&mut [PollFd::new(&*file, PollFlags::IN)], Some(&a_while)) != Ok(1) {
                continue;
            }
            let Ok(count @ 1..) = (&*file).read(&mut buffer) else {
                return;
            };
            let (mut seen, mut replies) = (
                shared
                    .lock()
                    .unwrap_or_else(|poisoned| poisoned.into_inner()),
                String::new(),
            );
            seen.bytes.extend(&buffer[..count]);
            parser.advance(&mut seen.term, &buffer[..count]);
            for event in events.try_iter() {
                match event {
                    Event::PtyWrite(reply) => replies += &reply,
                    Event::ColorRequest(slot, reply) if slot == NamedColor::Background as usize => {
                        replies += &reply(background)
                    }
                    Event::Title(title) => seen.title = title,
                    Event::Bell => seen.bells += 1,
                    Event::ClipboardStore(_, text) => seen.clipboard.push(text),
                    _ => {}
                }
            }
            let _ = (&*file).write_all(replies.as_bytes());
        }
    });
    seen
}
