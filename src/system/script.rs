//! A list of shell commands that runs in a terminal of its own, where the person can see and answer it.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use super::OffLoop;
use crate::protocol::ShellText;

/// A script whose first step fails exits with this code, one whose second does with the next, and so on.
const FIRST_STEP_CODE: i32 = 64;
/// Begins the line that names each step in the output.
const HEADING_MARK: &str = "▸ ";
/// How often a wait for a script looks at its deadline.
const DEADLINE_INTERVAL: Duration = Duration::from_millis(100);

/// Shell commands that run one after another until one fails.
pub struct Script {
    pub folder: PathBuf,
    text: String,
    /// What each step is called, such as "the pre-commit hook".
    labels: Vec<String>,
}

/// Why a script did not reach its end.
pub struct ScriptFailure {
    /// The label of the step that failed, or `None` if the script was stopped.
    pub step: Option<String>,
    /// The end of what that step printed.
    pub output: String,
}

/// Quotes text as one word for `sh`.
pub fn quote(word: impl AsRef<std::ffi::OsStr>) -> String {
    format!(
        "'{}'",
        word.as_ref().to_string_lossy().replace('\'', r"'\''")
    )
}

impl Script {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            // A pager would wait for a key.
            text: "GPG_TTY=$(command -p tty); export GPG_TTY PAGER=cat GIT_PAGER=cat\n".into(),
            labels: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    pub fn export(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.text += &format!("export {name}={}\n", quote(value));
        }
    }

    pub fn unset(&mut self, variables: &[&str]) {
        self.text += &format!("unset {}\n", variables.join(" "));
    }

    /// Adds a step. `command` is shell syntax, so any name in it must have gone through [`quote`].
    pub fn step(&mut self, label: &str, command: &str) {
        let code = FIRST_STEP_CODE + self.labels.len() as i32;
        let heading = quote(format!("{HEADING_MARK}{}", ShellText::spell_out(label)));
        self.text += &format!(
            "printf '\\033[1m%s\\033[0m\\n' {heading}\n\
             {{ {command}\n}} || {{ echo \"It exited with $?\"; exit {code}; }}\n"
        );
        self.labels.push(label.to_owned());
    }

    /// Adds a step that runs a command from a config file.
    pub fn configured_step(&mut self, label: &str, text: &str) {
        self.step(label, &format!("/bin/sh -c -- {}", quote(text)));
    }

    pub fn command_line(&self) -> Vec<String> {
        vec!["/bin/sh".into(), "-c".into(), self.text.clone()]
    }

    /// Describes a run that did not exit with 0. `screen` is all the text of its terminal.
    pub fn failure(&self, code: Option<i32>, screen: &str) -> ScriptFailure {
        let index = code.and_then(|code| usize::try_from(code - FIRST_STEP_CODE).ok());
        let step = index.and_then(|index| self.labels.get(index)).cloned();
        let heading = format!("{HEADING_MARK}{}\n", step.as_deref().unwrap_or_default());
        let output = screen
            .split_once(&heading)
            .map_or(screen, |(_, after)| after);
        ScriptFailure {
            step,
            output: super::check::last_lines(output),
        }
    }
}

impl ScriptFailure {
    /// Such as "the pre-commit hook failed".
    pub fn verdict(&self) -> String {
        match &self.step {
            Some(step) => format!("{step} failed"),
            None => "it was stopped".into(),
        }
    }
}

/// Waits for a script's exit code. Returns `None` if its pane is closed first.
pub fn wait_for_exit(off_loop: &OffLoop, what: &str, exit: &Receiver<i32>) -> Result<Option<i32>> {
    loop {
        match exit.recv_timeout(DEADLINE_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => off_loop.check_deadline(what)?,
            code => return Ok(code.ok()),
        }
    }
}
