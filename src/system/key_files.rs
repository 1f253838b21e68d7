//! Follows the configuration files in which the user has rebound an agent's keys.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::OffLoop;
use crate::agent::{
    FileReader, InputKeyBindings, KeyBindingFiles, PlaceholderValues, SendRules, Submission,
};
use crate::persist::handover::KeyFilesHandover;

/// The path, modification time and length of each key binding file that exists.
type FileVersions = Vec<(PathBuf, Option<SystemTime>, u64)>;

/// Reads an agent's key bindings, and reads them again when the agent would apply a change.
pub struct KeyFileFollower {
    rules: Arc<SendRules>,
    /// The agent's process id and folders, as one string. It changes when the real agent replaces a wrapper
    /// soon after launch, and the files are then read again.
    process_identity: Option<String>,
    args: ProcessArgs,
    /// The versions of the files when they were last read.
    last_read: Option<FileVersions>,
    /// Whether the user has run the agent's command that applies key changes at once, such as Codex's
    /// `/keymap`.
    edited_inside: bool,
}

impl KeyFileFollower {
    pub fn new(rules: Arc<SendRules>) -> Self {
        Self {
            rules,
            process_identity: None,
            args: ProcessArgs::default(),
            last_read: None,
            edited_inside: false,
        }
    }

    pub fn export(&self) -> KeyFilesHandover {
        KeyFilesHandover {
            process: self.process_identity.clone(),
            arguments: self.args.arguments.clone(),
            variables: self.args.variables.clone(),
            versions: self.last_read.clone(),
            edited_inside: self.edited_inside,
        }
    }

    pub fn import(&mut self, handover: KeyFilesHandover) {
        self.process_identity = handover.process;
        self.args = ProcessArgs {
            arguments: handover.arguments,
            variables: handover.variables,
        };
        self.last_read = handover.versions;
        self.edited_inside = handover.edited_inside;
    }

    /// Returns the agent's current key bindings if they may have changed since the last call.
    pub fn catch_up(
        &mut self,
        off_loop: &OffLoop,
        values: &PlaceholderValues,
        submission: Option<&Submission>,
    ) -> Option<InputKeyBindings> {
        let rules = self.rules.keys.as_ref()?;
        self.edited_inside |= (rules.edit_command.as_ref().zip(submission))
            .is_some_and(|(command, last)| last.ran_command(command));
        let process_identity = values.expand("{pid} {agent} {cwd}");
        if process_identity != self.process_identity {
            self.args = ProcessArgs::of(values, rules).unwrap_or_default();
            (self.process_identity, self.last_read) = (process_identity, None);
        }
        if self.last_read.is_some() && !rules.is_reloaded_while_running && !self.edited_inside {
            return None;
        }
        let versions: FileVersions = (rules.files.iter())
            .filter_map(|file| {
                let path = self.args.fill(file, values)?;
                let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
                Some((path, metadata.modified().ok(), metadata.len()))
            })
            .collect();
        if self.last_read.as_ref() == Some(&versions) {
            return None;
        }
        // A file that cannot be parsed is skipped, as the agent skips it too.
        let documents: Vec<Value> = (versions.iter())
            .filter_map(|(path, ..)| read_document(off_loop, path))
            .chain(self.args.overrides(&rules.override_flags))
            .collect();
        self.last_read = Some(versions);
        Some(InputKeyBindings::from_settings(rules, &documents))
    }
}

/// The agent's command-line arguments, and its environment variables that locate a key binding file.
#[derive(Default)]
struct ProcessArgs {
    arguments: Vec<String>,
    variables: Vec<String>,
}

impl ProcessArgs {
    /// Reads the arguments and variables from the agent's running process.
    fn of(values: &PlaceholderValues, rules: &KeyBindingFiles) -> Option<Self> {
        let pid = Pid::from_u32(values.expand("{pid}")?.parse().ok()?);
        let wanted = ProcessRefreshKind::nothing()
            .with_cmd(UpdateKind::Always)
            .with_environ(UpdateKind::Always);
        let mut system = System::new().ok()?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let process = system.process(pid)?;
        let text = |word: &std::ffi::OsString| word.to_string_lossy().into_owned();
        let is_named = |entry: &String| {
            (entry.split_once('=')).is_some_and(|(name, _)| {
                rules
                    .files
                    .iter()
                    .any(|it| it.contains(&format!("<{name}>")))
            })
        };
        Some(Self {
            arguments: process.cmd().iter().map(text).collect(),
            variables: process
                .environ()
                .iter()
                .map(text)
                .filter(is_named)
                .collect(),
        })
    }

    /// The values that these flags or variables have, in order.
    fn values_of(&self, names: &[&str]) -> Vec<&str> {
        let words = self.arguments.iter().chain(&self.variables);
        let mut found = Vec::new();
        let mut before = "";
        for word in words {
            match word.split_once('=') {
                _ if names.contains(&before) => found.push(word.as_str()),
                Some((name, value)) if names.contains(&name) => found.push(value),
                _ => {}
            }
            before = word;
        }
        found
    }

    /// Expands a path template from the profile. `<-p|--profile>` stands for a flag's value, and `<NAME>` for
    /// an environment variable's.
    fn fill(&self, file: &str, values: &PlaceholderValues) -> Option<PathBuf> {
        let path = match file.split_once('<') {
            Some((head, rest)) => {
                let (names, tail) = rest.split_once('>')?;
                let value = self
                    .values_of(&names.split('|').collect::<Vec<_>>())
                    .pop()?;
                format!("{}{value}{tail}", values.expand(head)?)
            }
            None => values.expand(file)?,
        };
        Some(Path::new(&values.expand("{cwd}")?).join(path))
    }

    /// Parses the `key=value` arguments of `flags`, such as Codex's `-c`, as TOML. A value that is not valid
    /// TOML is treated as a string.
    fn overrides(&self, flags: &[String]) -> Vec<Value> {
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        let read = |line: &str| {
            let (key, value) = line.split_once('=')?;
            let quoted = format!("{key}={}", Value::from(value));
            toml::from_str(line)
                .or_else(|_| toml::from_str(&quoted))
                .ok()
        };
        self.values_of(&flags)
            .into_iter()
            .filter_map(read)
            .collect()
    }
}

/// Parses a file as TOML if it has that extension, and otherwise as JSON with comments.
fn read_document(off_loop: &OffLoop, path: &Path) -> Option<Value> {
    let mut text = off_loop.read(path).ok()?;
    if path
        .extension()
        .is_some_and(|extension| extension == "toml")
    {
        return toml::from_str(&text).ok();
    }
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}
