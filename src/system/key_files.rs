//! Follows the files in which the person has rebound an agent's keys.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::OffLoop;
use crate::agent::{Bindings, Files, KeyFiles, Sending, Submission, Values};
use crate::persist::handover::KeyFilesHandover;

/// Each file that is there, with its time and length.
type Versions = Vec<(PathBuf, Option<SystemTime>, u64)>;

pub struct KeyFollower {
    rules: Arc<Sending>,
    /// The agent's process and folders. A wrapper's own give way to these soon after the start.
    whereabouts: Option<String>,
    start: Start,
    read: Option<Versions>,
    /// The person has opened the agent's own editor of keys, whose changes apply at once.
    edited_inside: bool,
}

impl KeyFollower {
    pub fn new(rules: Arc<Sending>) -> Self {
        Self {
            rules,
            whereabouts: None,
            start: Start::default(),
            read: None,
            edited_inside: false,
        }
    }

    pub fn export(&self) -> KeyFilesHandover {
        KeyFilesHandover {
            process: self.whereabouts.clone(),
            arguments: self.start.arguments.clone(),
            variables: self.start.variables.clone(),
            versions: self.read.clone(),
            edited_inside: self.edited_inside,
        }
    }

    pub fn import(&mut self, handover: KeyFilesHandover) {
        self.whereabouts = handover.process;
        self.start = Start {
            arguments: handover.arguments,
            variables: handover.variables,
        };
        self.read = handover.versions;
        self.edited_inside = handover.edited_inside;
    }

    /// The keys in force, if they may have changed.
    pub fn catch_up(
        &mut self,
        off_loop: &OffLoop,
        values: &Values,
        submission: Option<&Submission>,
    ) -> Option<Bindings> {
        let rules = self.rules.keys.as_ref()?;
        self.edited_inside |= (rules.edited_by.as_ref().zip(submission))
            .is_some_and(|(command, last)| last.ran(command));
        let whereabouts = values.fill("{pid} {agent} {cwd}");
        if whereabouts != self.whereabouts {
            self.start = Start::of(values, rules).unwrap_or_default();
            (self.whereabouts, self.read) = (whereabouts, None);
        }
        if self.read.is_some() && !rules.live && !self.edited_inside {
            return None;
        }
        let versions: Versions = (rules.files.iter())
            .filter_map(|file| {
                let path = self.start.fill(file, values)?;
                let about = path.metadata().ok().filter(|about| about.is_file())?;
                Some((path, about.modified().ok(), about.len()))
            })
            .collect();
        if self.read.as_ref() == Some(&versions) {
            return None;
        }
        // The agent too does without a file that it cannot parse.
        let documents: Vec<Value> = (versions.iter())
            .filter_map(|(path, ..)| document(off_loop, path))
            .chain(self.start.overrides(&rules.overrides))
            .collect();
        self.read = Some(versions);
        Some(Bindings::read(rules, &documents))
    }
}

/// The agent's arguments, and those of its variables that name a file of keys.
#[derive(Default)]
struct Start {
    arguments: Vec<String>,
    variables: Vec<String>,
}

impl Start {
    fn of(values: &Values, rules: &KeyFiles) -> Option<Self> {
        let pid = Pid::from_u32(values.fill("{pid}")?.parse().ok()?);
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

    /// `<-p|--profile>` is a flag's value, and `<NAME>` a variable's.
    fn fill(&self, file: &str, values: &Values) -> Option<PathBuf> {
        let path = match file.split_once('<') {
            Some((head, rest)) => {
                let (names, tail) = rest.split_once('>')?;
                let value = self
                    .values_of(&names.split('|').collect::<Vec<_>>())
                    .pop()?;
                format!("{}{value}{tail}", values.fill(head)?)
            }
            None => values.fill(file)?,
        };
        Some(Path::new(&values.fill("{cwd}")?).join(path))
    }

    /// A value that is not TOML is text.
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

fn document(off_loop: &OffLoop, path: &Path) -> Option<Value> {
    let mut text = off_loop.read(path).ok()?;
    if path.extension().is_some_and(|ending| ending == "toml") {
        return toml::from_str(&text).ok();
    }
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}
