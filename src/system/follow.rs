//! Follows the files in which an agent records its state and its conversation.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, getpgid};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::key_files::KeyFollower;
use super::{OffLoop, processes, running};
use crate::agent::{
    Bindings, Followed, LoggedReply, Pattern, Profile, Signal, Submission, Tracker, Values,
};
use crate::persist::handover::{AgentFilesHandover, FollowedFileHandover};
use crate::protocol::Uptime;

/// The most that is read in one go, and the longest line or JSON file that is kept.
const SHARE: u64 = 1 << 20;
const MAX_LINE: usize = 16 << 20;
/// How much of its past is read from a file that is older than the launch.
const PAST: u64 = 256 << 10;
/// A file that is not there yet is looked for this often, and this long after each change of status
/// or submitted draft.
const SEARCH_PAUSE: Duration = Duration::from_millis(100);
const SEARCH_FOR: Duration = Duration::from_secs(5);
/// A file's time lags behind the clock.
const CLOCK_SLACK: Duration = Duration::from_millis(20);
const OWN_FILE_FIRST: Duration = Duration::from_millis(400);

/// Something new in an agent's files.
#[derive(Debug)]
pub enum Found {
    Record(Value),
    OldRecord(Value),
    Conversation(String),
    Bindings(Bindings),
    LoggedReply { line: String, continues: bool },
}

impl Found {
    pub fn signal(&self) -> Signal<'_> {
        match self {
            Self::Record(record) => Signal::Record(record),
            Self::OldRecord(record) => Signal::OldRecord(record),
            Self::Bindings(keys) => Signal::Bindings(keys),
            Self::Conversation(id) => Signal::Conversation(id),
            Self::LoggedReply { line, continues } => Signal::LoggedReply {
                line,
                continues: *continues,
            },
        }
    }
}

/// What is known of the agent that says which files are its own, and when to look for them.
pub struct Hints {
    session: Option<String>,
    status_since: Uptime,
    submission: Option<Submission>,
    now: Uptime,
    values: Values,
}

impl Hints {
    pub fn new(tracker: &Tracker, now: Uptime) -> Self {
        Self {
            session: tracker.facts().session.clone(),
            status_since: tracker.seen().since,
            submission: tracker.submission().cloned(),
            now,
            values: Values::default(),
        }
    }

    /// Adds what has been learnt of the agent's process since its launch.
    pub fn with(mut self, values: &Values) -> Self {
        self.values.update(values);
        self
    }
}

pub struct Followers {
    values: Values,
    launched: SystemTime,
    files: Vec<(Followed, Follower)>,
    keys: KeyFollower,
}

#[derive(Default)]
struct Follower {
    glob: String,
    path: Option<PathBuf>,
    searched: Option<Uptime>,
    /// The submission that has been seen to arrive in this file.
    traced: Option<Uptime>,
    offset: u64,
    /// An unfinished line.
    rest: Vec<u8>,
    /// The time and length of a JSON file when it was last read.
    version: Option<(SystemTime, u64)>,
    /// How many lines of a logged reply have been read, while more may follow.
    reply_lines: Option<usize>,
    /// Where the lines of a log in parts are kept. Without it, the transcript is the newest part.
    copy: Option<PathBuf>,
}

impl Followers {
    pub fn new(profile: &Profile, values: Values) -> Self {
        Self {
            values,
            launched: SystemTime::now(),
            keys: KeyFollower::new(profile.send.clone()),
            files: (profile.status.follow)
                .iter()
                .map(|rule| (rule.clone(), Follower::default()))
                .collect(),
        }
    }

    pub fn export(&self) -> AgentFilesHandover {
        let export = |(_, file): &(Followed, Follower)| FollowedFileHandover {
            glob: file.glob.clone(),
            path: file.path.clone(),
            traced: file.traced,
            offset: file.offset,
            rest: file.rest.clone(),
            version: file.version,
            reply_lines: file.reply_lines,
            copy: file.copy.clone(),
        };
        AgentFilesHandover {
            values: self.values.clone(),
            launched: self.launched,
            files: self.files.iter().map(export).collect(),
            keys: self.keys.export(),
        }
    }

    pub fn import(handover: AgentFilesHandover, profile: &Profile) -> Self {
        let mut followers = Self::new(profile, handover.values);
        followers.launched = handover.launched;
        followers.keys.import(handover.keys);
        for ((_, follower), file) in followers.files.iter_mut().zip(handover.files) {
            *follower = Follower {
                glob: file.glob,
                path: file.path,
                searched: None,
                traced: file.traced,
                offset: file.offset,
                rest: file.rest,
                version: file.version,
                reply_lines: file.reply_lines,
                copy: file.copy,
            };
        }
        followers
    }

    /// For an agent that had started before it was noticed.
    pub fn since(mut self, started: Option<SystemTime>) -> Self {
        self.launched = started.unwrap_or(self.launched).min(self.launched);
        self
    }

    /// The file that holds the conversation, once it has been found.
    pub fn transcript(&self) -> Option<&PathBuf> {
        let (_, file) = self.files.last()?;
        let newest = file.path.as_ref()?;
        Some(file.copy.as_ref().unwrap_or(newest))
    }

    /// Returns what is new, and whether more is left to read.
    pub fn catch_up(&mut self, off_loop: &OffLoop, hints: &Hints) -> (Vec<Found>, bool) {
        self.values.update(&hints.values);
        if let Some(session) = &hints.session {
            self.values.set_session(session);
        }
        let (mut found, mut more) = (Vec::new(), false);
        let submission = hints.submission.as_ref();
        let keys = self.keys.catch_up(off_loop, &self.values, submission);
        found.extend(keys.map(Found::Bindings));
        for (rule, file) in &mut self.files {
            if let Some(start) = &rule.held_open
                && hints.session.is_none()
                && let Some(path) = held_open(off_loop, rule, start, &self.values)
            {
                found.extend(file.switch_to(path, rule));
                more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
                continue;
            }
            if let Some(path) = file.find_by_prompt(rule, hints, &self.values) {
                // Its first record names the session, and may lie before the part that is read.
                found.extend(first_record(&path).map(Found::OldRecord));
                found.extend(file.switch_to(path, rule));
                more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
                continue;
            }
            let Some(glob) = self.values.fill_glob(&rule.path) else {
                continue;
            };
            let fits =
                |path: &PathBuf| glob::Pattern::new(&glob).is_ok_and(|it| it.matches_path(path));
            if glob != file.glob && file.path.as_ref().is_some_and(fits) {
                file.glob = glob;
            } else if glob != file.glob {
                *file = Follower {
                    glob,
                    ..Follower::default()
                };
            }
            if rule.parts.is_some() {
                let copy = self.values.fill("{dir}/{session}.jsonl");
                file.copy = copy.map(PathBuf::from);
                more |= file.read_parts(rule, self.launched, &mut found);
                continue;
            }
            found.extend(file.locate(rule, hints, &self.values, self.launched));
            // A file that is missing or half written is read again after the agent's next output.
            more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
        }
        (found, more)
    }
}

impl Follower {
    fn locate(
        &mut self,
        rule: &Followed,
        hints: &Hints,
        values: &Values,
        launched: SystemTime,
    ) -> Option<Found> {
        let (submission, now) = (hints.submission.as_ref(), hints.now);
        let changed = submission.map_or(hints.status_since, |last| {
            last.between.1.max(hints.status_since)
        });
        let news = self.searched.is_none_or(|at| at < changed);
        let again =
            now < changed + SEARCH_FOR && self.searched.is_some_and(|at| now >= at + SEARCH_PAUSE);
        if !(news || again) {
            return None;
        }
        self.searched = Some(now);
        let renewal = submission.filter(|last| {
            now < last.between.1 + SEARCH_FOR
                && rule.renewed_by.as_ref().is_some_and(|name| last.ran(name))
        });
        let found = match (&rule.owner, &self.path, renewal) {
            (Some(pointer), ..) => {
                let agent = values.fill("{pid}");
                let agent = agent.and_then(|pid| Pid::from_raw(pid.parse().ok()?));
                let session = values.fill("{session}");
                // The file of a resumed session keeps the process id of its first run.
                let is_ours = |path: &Path| {
                    session
                        .as_ref()
                        .is_some_and(|id| path.to_string_lossy().contains(id))
                        || (owner_of(path, pointer).zip(agent))
                            .is_some_and(|(owner, agent)| works_for(owner, agent))
                };
                newest(&self.glob, |path| {
                    modified(path) >= Some(launched) && is_ours(path)
                })
            }
            (_, None, _) => newest(&self.glob, |_| true),
            // By then this agent has made its own file, so a single new one is not another's.
            (_, Some(old), Some(renewal)) if now >= renewal.between.1 + OWN_FILE_FIRST => {
                successor(old, super::system_time_at(renewal.between.0))
            }
            _ => None,
        };
        self.switch_to(found?, rule)
    }

    /// Reads each part to its end, and goes on to the next.
    fn read_parts(
        &mut self,
        rule: &Followed,
        launched: SystemTime,
        found: &mut Vec<Found>,
    ) -> bool {
        // They are listed first, since a part is complete once the next one exists.
        let parts = glob::glob(&self.glob).into_iter().flatten().flatten();
        let later: Vec<_> = parts.filter(|it| Some(it) > self.path.as_ref()).collect();
        let mut later = later.into_iter();
        while !self.read(rule, launched, found).unwrap_or(false) {
            let Some(next) = later.next() else {
                return false;
            };
            (self.path, self.offset) = (Some(next), 0);
            self.rest.clear();
        }
        true
    }

    /// The one other file in which the prompt that has just left the box has appeared.
    fn find_by_prompt(
        &mut self,
        rule: &Followed,
        hints: &Hints,
        values: &Values,
    ) -> Option<PathBuf> {
        let pointer = rule.found_by_prompt.as_ref()?;
        let submission = hints.submission.as_ref()?;
        let (seen, gone) = submission.between;
        let typed = without_spaces(&submission.text);
        if typed.is_empty() || hints.now > gone + SEARCH_FOR || self.traced == Some(gone) {
            return None;
        }
        let since = super::system_time_at(seen) - CLOCK_SLACK;
        let has_it = |path: &PathBuf| {
            modified(path) >= Some(since)
                && last_text(path, pointer)
                    .is_some_and(|text| without_spaces(&text).starts_with(&typed))
        };
        if self.path.as_ref().is_some_and(has_it) {
            self.traced = Some(gone);
            return None;
        }
        // Another agent may have got the same words, so this one's own file gets time to show them.
        if self.path.is_some() && hints.now < gone + OWN_FILE_FIRST {
            return None;
        }
        let files = glob::glob(&any_session(rule, values)?).ok()?.flatten();
        let mut files = files.filter(has_it);
        files.next().filter(|_| files.next().is_none())
    }

    fn switch_to(&mut self, path: PathBuf, rule: &Followed) -> Option<Found> {
        if Some(&path) == self.path.as_ref() {
            return None;
        }
        let conversation = (rule.conversation.as_ref().zip(path.to_str()))
            .and_then(|(pattern, name)| pattern.captures(name)?.get(1))
            .map(|id| Found::Conversation(id.as_str().to_owned()));
        *self = Self {
            glob: std::mem::take(&mut self.glob),
            path: Some(path),
            searched: self.searched,
            ..Self::default()
        };
        conversation
    }

    fn read(
        &mut self,
        rule: &Followed,
        launched: SystemTime,
        found: &mut Vec<Found>,
    ) -> std::io::Result<bool> {
        let Some(path) = &self.path else {
            return Ok(false);
        };
        let mut file = File::open(path)?;
        let about = file.metadata()?;
        if path.extension().is_some_and(|ending| ending == "json") {
            let version = (about.modified()?, about.len());
            // A killed agent leaves its file behind, and its process id can come round again.
            if version.0 >= launched && self.version.replace(version) != Some(version) {
                found.push(Found::Record(read_value(file)?));
            }
            return Ok(false);
        }
        let past = self.offset == 0
            && about
                .created()
                .is_ok_and(|created| created + Duration::from_secs(1) < launched);
        if past || about.len() < self.offset {
            self.offset = about.len().saturating_sub(PAST);
        }
        file.seek(SeekFrom::Start(self.offset))?;
        self.offset += file.take(SHARE).read_to_end(&mut self.rest)? as u64;
        let whole = memchr::memrchr(b'\n', &self.rest).map_or(0, |at| at + 1);
        for line in self.rest[..whole].split_inclusive(|byte| *byte == b'\n') {
            if let Some(marks) = &rule.reply {
                self.reply_lines = read_reply(marks, line, self.reply_lines, found);
                continue;
            }
            match serde_json::from_slice(line) {
                Ok(event) if past => found.push(Found::OldRecord(event)),
                Ok(event) => found.push(Found::Record(event)),
                Err(_) => {}
            }
        }
        if let Some((parts, copy)) = rule.parts.as_ref().zip(self.copy.as_ref())
            && keep_lines(&self.rest[..whole], &parts.keep, copy).is_err()
        {
            self.copy = None;
        }
        self.rest.drain(
            ..if self.rest.len() > MAX_LINE {
                self.rest.len()
            } else {
                whole
            },
        );
        Ok(self.offset < about.len())
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn newest(glob: &str, wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let files = glob::glob(glob).ok()?.flatten();
    files
        .filter(|path| path.is_file() && wanted(path))
        .max_by_key(|path| modified(path))
}

/// The rule's glob for the files of all sessions.
fn any_session(rule: &Followed, values: &Values) -> Option<String> {
    let path = rule.path.replace("{session}", "*").replace("{short}", "*");
    values.fill_glob(&path.replace("**", "*"))
}

/// Of the rule's files that the agent has open for writing, the one that it wrote last. Codex also
/// reads old transcripts as it starts, and those are not its conversation.
fn held_open(
    off_loop: &OffLoop,
    rule: &Followed,
    start: &Pattern,
    values: &Values,
) -> Option<PathBuf> {
    // The system names an open file by its real path.
    let mut values = values.clone();
    let folder = Path::new(&values.fill("{agent}")?).canonicalize().ok()?;
    values.set("agent", folder.to_string_lossy());
    let glob = glob::Pattern::new(&any_session(rule, &values)?).ok()?;
    let starts_right = |path: &PathBuf| {
        let mut head = Vec::new();
        let read = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head));
        read.is_ok() && start.captures(&String::from_utf8_lossy(&head)).is_some()
    };
    running::files_being_written(off_loop, &values.fill("{pid}")?)
        .into_iter()
        .filter(|path| glob.matches_path(path) && starts_right(path))
        .max_by_key(|path| modified(path))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn first_record(path: &Path) -> Option<Value> {
    let start = std::io::BufReader::new(File::open(path).ok()?.take(PAST));
    serde_json::Deserializer::from_reader(start)
        .into_iter()
        .next()?
        .ok()
}

fn tail_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(PAST);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.take(PAST).read_to_end(&mut tail)?;
    Ok(tail)
}

/// Adds the lines that match to the copy. A part that is read a second time adds nothing.
fn keep_lines(lines: &[u8], wanted: &Pattern, copy: &Path) -> std::io::Result<()> {
    let mut file = File::options().create(true).append(true).open(copy)?;
    if lines.is_empty() {
        return Ok(());
    }
    let tail = tail_of(copy)?;
    lines
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| wanted.is_match(&String::from_utf8_lossy(line)))
        .filter(|line| memchr::memmem::find(&tail, line).is_none())
        .try_for_each(|line| file.write_all(line))
}

/// The text at `pointer` in the last record that has one.
fn last_text(path: &Path, pointer: &str) -> Option<String> {
    let tail = tail_of(path).ok()?;
    tail.rsplit(|byte| *byte == b'\n').find_map(|line| {
        let record: Value = serde_json::from_slice(line).ok()?;
        Some(record.pointer(pointer)?.as_str()?.to_owned())
    })
}

/// The one file beside `old` that was made since then. With two, another agent made one of them.
fn successor(old: &Path, since: SystemTime) -> Option<PathBuf> {
    let is_new = |path: &PathBuf| {
        path.extension() == old.extension()
            && path
                .metadata()
                .and_then(|about| about.created())
                .is_ok_and(|made| made >= since)
    };
    let mut made = old
        .parent()?
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.path())
        .filter(is_new);
    made.next().filter(|_| made.next().is_none())
}

fn owner_of(path: &Path, pointer: &str) -> Option<Pid> {
    let pid = read_value(File::open(path).ok()?)
        .ok()?
        .pointer(pointer)?
        .as_u64()?;
    Pid::from_raw(pid.try_into().ok()?)
}

/// Whether the process is in the agent's group, or is a server that the agent started in another.
fn works_for(process: Pid, agent: Pid) -> bool {
    let same_group = getpgid(Some(process)).is_ok_and(|group| getpgid(Some(agent)) == Ok(group));
    same_group || parent_of(process) == Some(processes::id(agent))
}

fn parent_of(process: Pid) -> Option<sysinfo::Pid> {
    let (mut system, id) = (System::new().ok()?, processes::id(process));
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, nothing);
    system.process(id)?.parent()
}

fn read_value(file: File) -> std::io::Result<Value> {
    let mut bytes = Vec::new();
    file.take(MAX_LINE as u64).read_to_end(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes)?)
}

/// Takes one line of a text log. Returns how many lines the reply has, if it may go on.
fn read_reply(
    marks: &LoggedReply,
    line: &[u8],
    so_far: Option<usize>,
    found: &mut Vec<Found>,
) -> Option<usize> {
    if line.starts_with(marks.after.as_bytes()) {
        return Some(0);
    }
    let (count, text) = so_far.zip(line.strip_prefix(marks.lines.as_bytes()))?;
    found.push(Found::LoggedReply {
        line: String::from_utf8_lossy(text)
            .trim_end_matches(['\r', '\n'])
            .to_owned(),
        continues: count > 0,
    });
    Some(count + 1)
}
