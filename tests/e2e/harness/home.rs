//! A scratch home with a server of its own, and a PATH on which no real agent can be found.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::command::json_lines;
use super::{CUEBAR, Job, Outcome, Terminal, becomes, eventually, installed, runs, signal, until};

const TOOLS: &str = "sh cat env expr mv seq sleep stty tr";

pub struct Home {
    /// Given to every command and terminal from now on.
    pub env: BTreeMap<String, String>,
    root: PathBuf,
    _folder: TempDir,
}

impl Home {
    pub fn new() -> Self {
        // The usual temporary folder can be too long for a socket.
        let folder = tempfile::Builder::new()
            .prefix("cuebar-")
            .tempdir_in("/tmp")
            .unwrap();
        let root = folder.path().canonicalize().unwrap();
        let folders = [("PATH", "bin"), ("HOME", "home"), ("CUEBAR_HOME", "cuebar")];
        let mut home = Self {
            env: BTreeMap::new(),
            root,
            _folder: folder,
        };
        for (variable, name) in folders {
            let path = home.root.join(name);
            std::fs::create_dir(&path).unwrap();
            home.set(variable, path.to_str().unwrap());
        }
        home.set("TERM", "xterm-256color");
        home.set("COLORTERM", "truecolor");
        home.set("LANG", "C.UTF-8");
        home.set("GIT_CONFIG_NOSYSTEM", "1");
        home.set("PS1", "ready$ ");
        std::os::unix::fs::symlink(CUEBAR, home.root.join("bin/cuebar")).unwrap();
        assert!(home.offers(TOOLS));
        home
    }

    /// A home with a demo agent named `api`.
    pub fn with_demo(flags: &[&str]) -> Self {
        let home = Self::new();
        home.demo("api", flags);
        home
    }

    /// Puts programs on the PATH, or says that the test is skipped.
    #[must_use]
    pub fn offers(&self, programs: &str) -> bool {
        programs.split(' ').all(|program| {
            let Some(path) = installed(program) else {
                super::skip(&format!("{program} is not installed"));
                return false;
            };
            std::os::unix::fs::symlink(path, self.root.join("bin").join(program)).unwrap();
            true
        })
    }

    /// Makes `binary` the `cuebar` on the PATH, as an upgrade would.
    pub fn install(&self, binary: &str) {
        let link = self.root.join("bin/cuebar");
        std::fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink(binary, link).unwrap();
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.env.insert(variable.into(), value.into());
    }

    /// Relative to HOME, in which commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join("home").join(name)
    }

    /// Relative to CUEBAR_HOME.
    pub fn own(&self, name: &str) -> PathBuf {
        self.root.join("cuebar").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let (path, fresh) = (self.path(name), self.root.join("fresh"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&fresh, text).unwrap();
        std::fs::rename(fresh, path).unwrap();
    }

    /// Empty if the file is not there.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    /// Waits for a program to write whole lines to a file.
    #[track_caller]
    pub fn lines_in(&self, name: &str) -> String {
        until(name, || self.read(name).ends_with('\n'));
        self.read(name).trim_end().to_owned()
    }

    pub fn configure(&self, text: &str) {
        self.write("../cuebar/config.toml", text);
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.root.join("bin").join(program));
        command
            .args(arguments)
            .env_clear()
            .envs(&self.env)
            .current_dir(self.path(""));
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Job {
        Job::start(self.command("cuebar", arguments), b"")
    }

    #[track_caller]
    pub fn cuebar(&self, arguments: &[&str]) -> Outcome {
        self.start(arguments).end()
    }

    #[track_caller]
    pub fn piped(&self, input: &[u8], arguments: &[&str]) -> Outcome {
        Job::start(self.command("cuebar", arguments), input).end()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.cuebar(arguments).exits(0).stdout
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Job::start(self.command("sh", &["-ec", script]), b"")
            .end()
            .exits(0)
            .stdout
    }

    /// Opens a demo agent. Its log's name is in its command, so that it also holds after a restore.
    #[track_caller]
    pub fn demo(&self, name: &str, flags: &[&str]) {
        let log = format!(
            "CUEBAR_DEMO_LOG={}",
            self.path(&format!("{name}.jsonl")).display()
        );
        let own = format!("exec env {log} cuebar demo-agent \"$@\"");
        let run = [
            "run",
            "--detach",
            "--name",
            name,
            "--profile",
            "demo",
            "sh",
            "-c",
            &own,
            "demo",
        ];
        assert_eq!(self.ok(&[&run, flags].concat()), format!("{name}\n"));
    }

    #[track_caller]
    pub fn script(&self, name: &str, script: &str) {
        self.ok(&["run", "--detach", "--name", name, "sh", "-c", script]);
    }

    /// Opens a raw-mode program that prints `setup`, a format of printf, and copies its input to a
    /// file of the pane's name.
    #[track_caller]
    pub fn recorder(&self, name: &str, setup: &str) {
        self.script(
            name,
            &format!("stty raw -echo; printf '{setup}recording'; exec cat >{name}"),
        );
        self.shows(name, "recording");
    }

    #[track_caller]
    pub fn queue(&self, pane: &str, text: &str) -> Value {
        self.cuebar(&["send", "--no-wait", "--json", pane, text])
            .exits(0)
            .json()
    }

    pub fn panes(&self) -> Vec<Value> {
        serde_json::from_str(&self.ok(&["list", "--json"])).unwrap()
    }

    #[track_caller]
    pub fn pane(&self, name: &str) -> Value {
        self.panes()
            .into_iter()
            .find(|pane| pane["name"] == name)
            .unwrap_or_default()
    }

    pub fn pid(&self, pane: &str) -> u32 {
        self.pane(pane)["pid"].as_u64().unwrap() as u32
    }

    /// Waits for the part of a pane's JSON at `pointer` to have a value.
    #[track_caller]
    pub fn expect(&self, pane: &str, pointer: &str, wanted: impl Into<Value>) {
        let wanted = wanted.into();
        eventually(|| match self.pane(pane) {
            found if found.pointer(pointer) == Some(&wanted) => Ok(()),
            found => Err(format!(
                "{pointer} is not {wanted} in {:.2000}",
                found.to_string()
            )),
        });
    }

    #[track_caller]
    pub fn shows(&self, pane: &str, text: &str) {
        eventually(|| match self.ok(&["read", pane]) {
            screen if screen.contains(text) => Ok(()),
            screen => Err(format!("{text:?} is not in:\n{screen}")),
        });
    }

    /// One field of a demo agent's own log.
    pub fn logged(&self, pane: &str, field: &str) -> Vec<String> {
        let entries = json_lines(&self.read(&format!("{pane}.jsonl")));
        entries
            .iter()
            .filter_map(|entry| Some(entry[field].as_str()?.to_owned()))
            .collect()
    }

    /// Waits until these are all that the demo agent has been given.
    #[track_caller]
    pub fn got(&self, pane: &str, prompts: &[&str]) {
        becomes(|| self.logged(pane, "prompt"), prompts);
    }

    #[track_caller]
    pub fn first_receipt(&self) -> Value {
        eventually(|| self.receipts().first().cloned().ok_or("no receipt".into()))
    }

    pub fn receipts(&self) -> Vec<Value> {
        self.cuebar(&["log", "--json"]).exits(0).json_lines()
    }

    /// Attaches a terminal of 120 by 36, and waits for its first frame.
    #[track_caller]
    pub fn attach(&self) -> Terminal {
        self.attach_at(120, 36)
    }

    #[track_caller]
    pub fn attach_at(&self, cols: u16, rows: u16) -> Terminal {
        let terminal = Terminal::open(self.command("cuebar", &[]), cols, rows);
        terminal.hears("\x1b[?2026l");
        terminal
    }

    pub fn terminal(&self, program: &str, arguments: &[&str]) -> Terminal {
        Terminal::open(self.command(program, arguments), 120, 36)
    }

    pub fn server(&self) -> u32 {
        let mut greeting = String::new();
        let socket = UnixStream::connect(self.own("run/socket")).unwrap();
        BufReader::new(socket).read_line(&mut greeting).unwrap();
        greeting.split_whitespace().last().unwrap().parse().unwrap()
    }

    /// Ends the server as a power cut would.
    pub fn crash(&self) {
        let server = self.server();
        signal(server, Signal::KILL);
        until("the server has died", || !runs(server));
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let ended = self.command("cuebar", &["shutdown"]).output().unwrap();
        let log = self.read("../cuebar/state/server.log");
        if std::thread::panicking() {
            return eprintln!("the server's log: {log}");
        }
        assert!(ended.status.success(), "{ended:?}");
        super::lacks(&log, "panicked");
    }
}
