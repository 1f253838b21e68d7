//! Finds and tails the files in which an agent records its state and its conversation.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, getpgid};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::key_files::KeyFileFollower;
use super::{OffLoop, processes, running, snapshot, switching, titled};
use crate::agent::{
    InputKeyBindings, LogMessagePrefixes, Pattern, PlaceholderValues, Profile, Submission, Tracker,
    TrackerInput, WatchedFile,
};
use crate::persist::handover::{AgentFilesHandover, FollowedFileHandover};
use crate::protocol::Uptime;

/// The most that is read from a log file in one call.
const MAX_READ_BYTES: u64 = 1 << 20;
/// The size limit for one line of a log, or for a whole JSON file.
const MAX_RECORD_BYTES: usize = 16 << 20;
/// How much existing content is read from a file, such as the tail of a log older than the agent's launch.
const MAX_HISTORY_BYTES: u64 = 256 << 10;
/// The minimum time between repeated searches for an agent's file.
const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
/// How long searches are repeated after each status change or submitted draft.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);
/// The minimum time between searches for a file that can appear at any moment. Files are read once more
/// half a second after an agent's last output, so a search always follows that output.
const IDLE_SEARCH_INTERVAL: Duration = Duration::from_millis(300);
/// How far a file's modification time may lag behind the system clock.
const MTIME_TOLERANCE: Duration = Duration::from_millis(20);
/// How long after a submission this agent gets to write to its own file, before other files are considered.
/// Another agent may be writing those.
const OWN_FILE_GRACE: Duration = Duration::from_millis(400);
/// How long a submitted draft may stay on screen after the agent has recorded it.
const REDRAW_TOLERANCE: Duration = Duration::from_millis(500);

/// A piece of new information read from an agent's files.
#[derive(Debug)]
pub enum FileUpdate {
    /// A JSON record that the agent wrote during this run.
    Record(Value),
    /// A JSON record from a file's existing history.
    OldRecord(Value),
    /// The id of the agent's conversation, taken from the file's path.
    Conversation(String),
    /// The agent has left its conversation for one that is not known yet.
    ConversationLeft,
    /// The agent has emptied its conversation, which keeps its id.
    ConversationCleared,
    /// The agent's current key bindings.
    Bindings(InputKeyBindings),
    /// One line of a reply in a plain-text log. `continues` is false for the reply's first line.
    LoggedReply { line: String, continues: bool },
}

impl FileUpdate {
    /// Converts this update to the signal that the agent's tracker accepts.
    pub fn signal(&self) -> TrackerInput<'_> {
        match self {
            Self::Record(record) => TrackerInput::Record(record),
            Self::OldRecord(record) => TrackerInput::OldRecord(record),
            Self::Bindings(keys) => TrackerInput::Bindings(keys),
            Self::Conversation(id) => TrackerInput::Conversation(id),
            Self::ConversationLeft => TrackerInput::ConversationLeft,
            // An empty reply takes the place of the last one.
            Self::ConversationCleared => TrackerInput::LoggedReply {
                line: "",
                continues: false,
            },
            Self::LoggedReply { line, continues } => TrackerInput::LoggedReply {
                line,
                continues: *continues,
            },
        }
    }
}

/// Facts about an agent that determine which files belong to it, and when to search for them.
pub struct SearchHints {
    session: Option<String>,
    /// When the agent's status last changed.
    status_since: Uptime,
    /// Whether the agent waits for a prompt.
    is_waiting: bool,
    /// The draft that was most recently submitted to the agent.
    submission: Option<Submission>,
    /// When the user last pressed Enter in a picker.
    last_choice: Option<Uptime>,
    title: String,
    now: Uptime,
    values: PlaceholderValues,
}

impl SearchHints {
    pub fn new(tracker: &Tracker, now: Uptime) -> Self {
        Self {
            session: tracker.facts().session_id.clone(),
            status_since: tracker.observation().status_since,
            is_waiting: tracker.observation().status.waits(),
            submission: tracker.submission().cloned(),
            last_choice: tracker.last_choice(),
            title: tracker.title().to_owned(),
            now,
            values: PlaceholderValues::default(),
        }
    }

    /// Adds the placeholder values that have been learned about the agent's process since its launch.
    pub fn with(mut self, values: &PlaceholderValues) -> Self {
        self.values.update(values);
        self
    }
}

/// Follows all files of one agent: those that its profile lists, and its key binding files.
pub struct AgentFileFollower {
    /// The values of placeholders in the profile's paths, such as `{session}`.
    values: PlaceholderValues,
    launched: SystemTime,
    files: Vec<(WatchedFile, FollowedFile)>,
    /// How far each file was read that is no longer followed. The agent may return to it.
    earlier_files: BTreeMap<PathBuf, u64>,
    keys: KeyFileFollower,
}

/// The search and read position for one `follow` rule of a profile.
#[derive(Default)]
struct FollowedFile {
    /// The rule's path pattern, with its placeholders filled in.
    glob: String,
    path: Option<PathBuf>,
    last_search: Option<Uptime>,
    /// The time of the last submission whose prompt was found in this file.
    traced: Option<Uptime>,
    offset: u64,
    /// The records before this offset were read when the file was followed before.
    known_until: u64,
    /// The records dated before this time are history, such as those that a fork has copied.
    history_before: Option<SystemTime>,
    /// The bytes of an incomplete last line.
    rest: Vec<u8>,
    /// The modification time and length of a JSON file when it was last read.
    version: Option<(SystemTime, u64)>,
    /// How many lines of a logged reply have been read, while more may follow.
    reply_lines: Option<usize>,
    /// For a log that is split into parts, the file that collects the transcript's lines. If `None`, the
    /// newest part serves as the transcript.
    copy: Option<PathBuf>,
    /// The index of the snapshot by which `copy` was last corrected.
    snapshot: Option<PathBuf>,
    /// Whether the last read of a chat history showed that the conversation was cleared.
    was_cleared: bool,
    /// The window title by which a session was last looked for, and when the agent last changed before that.
    titled_search: Option<(String, Uptime)>,
    /// Whether the window has had a title other than an empty conversation's since this file was found.
    was_titled: bool,
    /// Whether the agent has left this file's conversation.
    is_left: bool,
}

impl AgentFileFollower {
    pub fn new(profile: &Profile, values: PlaceholderValues) -> Self {
        Self {
            values,
            launched: SystemTime::now(),
            earlier_files: BTreeMap::new(),
            keys: KeyFileFollower::new(profile.send.clone()),
            files: (profile.status.watched_files)
                .iter()
                .map(|rule| (rule.clone(), FollowedFile::default()))
                .collect(),
        }
    }

    pub fn export(&self) -> AgentFilesHandover {
        let export = |(_, file): &(WatchedFile, FollowedFile)| FollowedFileHandover {
            glob: file.glob.clone(),
            path: file.path.clone(),
            traced: file.traced,
            offset: file.offset,
            rest: file.rest.clone(),
            version: file.version,
            reply_lines: file.reply_lines,
            copy: file.copy.clone(),
            is_left: file.is_left,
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
        let mut saved = handover.files;
        for (rule, follower) in &mut followers.files {
            // The profile may have gained a file, so each is known by the end of its path.
            let ending = rule.path.rsplit('}').next().unwrap_or_default();
            let Some(index) = saved
                .iter()
                .position(|file| file.glob.is_empty() || file.glob.ends_with(ending))
            else {
                continue;
            };
            let file = saved.remove(index);
            *follower = FollowedFile {
                glob: file.glob,
                path: file.path,
                last_search: None,
                traced: file.traced,
                offset: file.offset,
                known_until: 0,
                history_before: None,
                rest: file.rest,
                version: file.version,
                reply_lines: file.reply_lines,
                copy: file.copy,
                snapshot: None,
                was_cleared: false,
                titled_search: None,
                was_titled: false,
                is_left: file.is_left,
            };
        }
        followers
    }

    /// Moves the launch time back to `started`, for an agent that was detected after it had started.
    pub fn since(mut self, started: Option<SystemTime>) -> Self {
        self.launched = started.unwrap_or(self.launched).min(self.launched);
        self
    }

    /// The file that holds the conversation, once it has been found.
    pub fn transcript(&self) -> Option<&PathBuf> {
        if self.files.iter().any(|(_, file)| file.is_left) {
            return None;
        }
        let (_, file) = self.files.last()?;
        let newest_file = file.path.as_ref()?;
        Some(file.copy.as_ref().unwrap_or(newest_file))
    }

    /// Reads what is new in the agent's files. Returns the updates, and whether more is left to read.
    pub fn catch_up(&mut self, off_loop: &OffLoop, hints: &SearchHints) -> (Vec<FileUpdate>, bool) {
        self.values.update(&hints.values);
        if let Some(session) = &hints.session {
            self.values.set_session(session);
        }
        let (mut found, mut more) = (Vec::new(), false);
        let submission = hints.submission.as_ref();
        let keys = self.keys.catch_up(off_loop, &self.values, submission);
        found.extend(keys.map(FileUpdate::Bindings));
        let mut was_cleared = false;
        for (rule, file) in &mut self.files {
            if was_cleared && let Some(log) = rule.private_path().and(file.path.as_ref()) {
                let _ = std::fs::write(log, "");
                file.offset = 0;
                found.push(FileUpdate::ConversationCleared);
            }
            if let Some(start) = &rule.open_file_pattern
                && hints.session.is_none()
                && let Some(path) = find_open_file(off_loop, rule, start, &self.values)
            {
                found.extend(file.switch_to(path, rule));
                more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
                continue;
            }
            // A running turn is followed to its end, even if its session is no longer on screen.
            if rule.session_log.is_some() && !hints.is_waiting {
                continue;
            }
            if let Some(path) = file.find_picked(rule, hints) {
                found.extend(first_record(&path).map(FileUpdate::OldRecord));
                *file = FollowedFile {
                    glob: std::mem::take(&mut file.glob),
                    known_until: path.metadata().map_or(0, |it| it.len()),
                    path: Some(path),
                    traced: hints.last_choice,
                    ..FollowedFile::default()
                };
                more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
                continue;
            }
            if let Some(path) = file.find_by_prompt(rule, hints, &self.values) {
                // Its first record names the session, and may lie before the part that is read.
                found.extend(first_record(&path).map(FileUpdate::OldRecord));
                found.extend(file.switch_to(path, rule));
                more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
                continue;
            }
            let Some(glob) = self.values.expand_in_glob(&rule.path) else {
                continue;
            };
            let fits =
                |path: &PathBuf| glob::Pattern::new(&glob).is_ok_and(|it| it.matches_path(path));
            if glob != file.glob && file.path.as_ref().is_some_and(fits) {
                file.glob = glob;
            } else if glob != file.glob {
                let read_so_far = file.path.take().map(|path| (path, file.offset));
                self.earlier_files.extend(read_so_far);
                let command = submission.filter(|last| last.text.starts_with('/'));
                *file = FollowedFile {
                    glob,
                    history_before: command
                        .map(|it| super::system_time_at(it.between.0) - REDRAW_TOLERANCE),
                    ..FollowedFile::default()
                };
            }
            if rule.rotation.is_some() {
                let copy = self.values.expand("{dir}/{session}.jsonl");
                file.copy = copy.map(PathBuf::from);
                // Vibe holds another session for a moment while it copies this one. Reading goes on from
                // where it stopped, or the last reply would count again.
                if file.path.is_none()
                    && let Ok(parts) = glob::Pattern::new(&file.glob)
                    && let Some(part) = self.earlier_files.keys().rfind(|it| parts.matches_path(it))
                {
                    file.offset = self.earlier_files[part];
                    file.path = Some(part.clone());
                }
                more |= file.read_parts(rule, self.launched, &mut found);
                if hints.is_waiting && !more {
                    file.apply_snapshot(rule, &mut found);
                }
                continue;
            }
            let located = file.locate(rule, hints, &self.values, self.launched);
            // Kimi Code's transcript is found by the id in the path of another file. That id replaces the
            // launch's, which the hints bring back at each call.
            if let Some(id) = (file.path.as_ref().and_then(|path| path.to_str()))
                .and_then(|path| {
                    rule.conversation_id_pattern
                        .as_ref()?
                        .captures(path)?
                        .get(1)
                })
                .map(|id| id.as_str())
            {
                self.values.set("conversation", id);
            }
            found.extend(located);
            if rule.titled.is_some() {
                let update = file.follow_title(rule, hints, &self.values);
                // The transcript of another session is still to be found.
                more |= update.is_some();
                found.extend(update);
                if file.is_left {
                    continue;
                }
            }
            if let Some(offset) = (file.path.as_ref()).and_then(|it| self.earlier_files.remove(it))
            {
                file.known_until = offset;
            }
            let found_before = found.len();
            // A file that is missing or half written is read again after the agent's next output.
            more |= file.read(rule, self.launched, &mut found).unwrap_or(false);
            // The files of a newly named session are still to be found.
            more |= rule.session_log.is_some() && found.len() > found_before;
            was_cleared |= std::mem::take(&mut file.was_cleared);
        }
        (found, more)
    }
}

impl FollowedFile {
    /// Searches for the rule's file if a search is due, and switches to it. Returns the conversation id if
    /// the new file's path contains one.
    fn locate(
        &mut self,
        rule: &WatchedFile,
        hints: &SearchHints,
        values: &PlaceholderValues,
        launched: SystemTime,
    ) -> Option<FileUpdate> {
        let (submission, now) = (hints.submission.as_ref(), hints.now);
        let changed = submission.map_or(hints.status_since, |last| {
            last.between.1.max(hints.status_since)
        });
        let changed = hints.last_choice.map_or(changed, |at| at.max(changed));
        let has_changed = self.last_search.is_none_or(|at| at < changed);
        let is_retry_due = now < changed + SEARCH_TIMEOUT
            && self
                .last_search
                .is_some_and(|at| now >= at + SEARCH_INTERVAL);
        let is_gone = self.path.as_ref().is_some_and(|path| !path.exists());
        let may_move = is_gone || rule.start_time_pointer.is_some() && hints.is_waiting;
        let is_idle_search_due =
            may_move && (self.last_search).is_some_and(|at| now >= at + IDLE_SEARCH_INTERVAL);
        if !(has_changed || is_retry_due || is_idle_search_due) {
            return None;
        }
        self.last_search = Some(now);
        if let Some(log) = &rule.session_log {
            let agent = Pid::from_raw(values.expand("{pid}")?.parse().ok()?)?;
            let owner = |path: &Path| {
                let groups = log.owner_pid_pattern.captures(path.to_str()?)?;
                Pid::from_raw(groups.get(1)?.as_str().parse().ok()?)
            };
            let found = newest_file(&self.glob, |path| {
                modified(path) >= Some(launched)
                    && owner(path).is_some_and(|owner| belongs_to_agent(owner, agent))
            })?;
            return self.switch_to(found, rule);
        }
        let renewal = submission.filter(|last| {
            now < last.between.1 + SEARCH_TIMEOUT
                && rule
                    .new_file_command
                    .as_ref()
                    .is_some_and(|name| last.ran_command(name))
        });
        let found = match (&rule.owner_pid_pointer, &self.path, renewal) {
            (Some(pointer), ..) => {
                let agent = values.expand("{pid}");
                let agent = agent.and_then(|pid| Pid::from_raw(pid.parse().ok()?));
                let session = values.expand("{session}");
                // The file of a resumed session keeps the process id of its first run.
                let is_ours = |path: &Path| {
                    session
                        .as_ref()
                        .is_some_and(|id| path.to_string_lossy().contains(id))
                        || (owner_of(path, pointer).zip(agent))
                            .is_some_and(|(owner, agent)| belongs_to_agent(owner, agent))
                };
                newest_file(&self.glob, |path| {
                    modified(path) >= Some(launched) && is_ours(path) && !is_closed(rule, path)
                })
            }
            // Another agent may have made the new file, so it is not followed. It only shows that the
            // command was run, and not erased.
            (_, Some(old), Some(renewal))
                if !self.is_left
                    && has_sibling_since(old, super::system_time_at(renewal.between.0)) =>
            {
                self.is_left = true;
                return Some(FileUpdate::ConversationLeft);
            }
            (_, old, _) => match &rule.start_time_pointer {
                Some(pointer) => latest_started_file(&self.glob, pointer),
                None if old.is_none() || is_gone => newest_file(&self.glob, |_| true),
                None => None,
            },
        }?;
        // Claude Code moves its transcript when it enters a worktree. What was read is not read again.
        let old_name = self.path.as_deref().and_then(Path::file_name);
        if is_gone && rule.owner_pid_pointer.is_none() && old_name == found.file_name() {
            self.path = Some(found);
            return None;
        }
        self.switch_to(found, rule)
    }

    /// Reads a log that is split into parts, in name order. Returns whether more is left to read.
    fn read_parts(
        &mut self,
        rule: &WatchedFile,
        launched: SystemTime,
        found: &mut Vec<FileUpdate>,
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

    /// Leaves a session, or moves to another, if the window title shows that the agent has done so.
    fn follow_title(
        &mut self,
        rule: &WatchedFile,
        hints: &SearchHints,
        values: &PlaceholderValues,
    ) -> Option<FileUpdate> {
        let (rules, submission) = (rule.titled.as_ref()?, hints.submission.as_ref());
        if rules.empty_title.is_match(&hints.title) {
            // The title is the same while a resumed session is loading, and when a new session's file appears.
            let leaves = self.was_titled && hints.is_waiting && !self.is_left;
            self.is_left |= leaves;
            return leaves.then_some(FileUpdate::ConversationLeft);
        }
        self.was_titled |= self.path.is_some() && !hints.title.is_empty();
        rules.prompt_title.captures(&hints.title)?;
        let changed = hints
            .last_choice
            .unwrap_or_default()
            .max(hints.status_since);
        let search = Some((hints.title.clone(), changed));
        if self.path.is_none() && submission.is_none() {
            // A resumed session's file is not written until the next prompt.
            let session = values.expand("{session}")?;
            let path = newest_file(&self.glob, |path| path.to_string_lossy().contains(&session))?;
            let record = read_json(File::open(&path).ok()?).ok()?;
            record.pointer(&rules.closed_pointer)?;
            self.switch_to(path, rule);
            (self.titled_search, self.was_titled) = (search, true);
            return Some(FileUpdate::Record(record));
        }
        let is_open = |path: &PathBuf| !self.is_left && !is_closed(rule, path);
        if !hints.is_waiting
            || self.titled_search == search
            || self.path.as_ref().is_some_and(is_open)
        {
            return None;
        }
        self.titled_search.clone_from(&search);
        let submission = submission?;
        let was_picked = submission.ran_command(&rules.picker_command)
            && hints.last_choice >= Some(submission.between.1);
        let since = if was_picked {
            SystemTime::UNIX_EPOCH
        } else {
            super::system_time_at(submission.between.0) - REDRAW_TOLERANCE
        };
        let sessions = titled::find(rules, &self.glob, &hints.title, since);
        let Some(path) = only_item(sessions.into_iter()) else {
            self.is_left |= was_picked;
            return was_picked.then_some(FileUpdate::ConversationLeft);
        };
        let file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        self.switch_to(path, rule);
        (self.titled_search, self.was_titled, self.is_left) = (search, true, false);
        self.version = Some((metadata.modified().ok()?, metadata.len()));
        let record = read_json(file).ok()?;
        Some(if was_picked {
            FileUpdate::OldRecord(record)
        } else {
            FileUpdate::Record(record)
        })
    }

    /// Rewrites the copy of a log in parts, if the agent has made a new snapshot.
    fn apply_snapshot(&mut self, rule: &WatchedFile, found: &mut Vec<FileUpdate>) -> Option<()> {
        let (parts, part, copy) = (
            rule.rotation.as_ref()?,
            self.path.as_ref()?,
            self.copy.as_ref()?,
        );
        let rules = parts.snapshot.as_ref()?;
        let index = snapshot::latest_index(rules, part)?;
        if self.snapshot.as_ref() == Some(&index) {
            return None;
        }
        let entries = snapshot::read_entries(rules, &index, part)?;
        let old = std::fs::read(copy).unwrap_or_default();
        let log = snapshot::to_log(rules, &entries, &String::from_utf8_lossy(&old));
        if log.as_bytes() != old {
            let mut later = std::fs::read(part).ok()?;
            later.truncate((self.offset as usize).saturating_sub(self.rest.len()));
            // Turns may be reading the copy, so it is replaced in one step.
            let new = copy.with_extension("new");
            std::fs::write(&new, &log).ok()?;
            append_matching_lines(&later, &parts.lines_to_keep, &new).ok()?;
            std::fs::rename(new, copy).ok()?;
            if !log.as_bytes().starts_with(&old) && later.is_empty() {
                let last = log.lines().last().and_then(|line| line.parse().ok());
                found.extend(last.map(FileUpdate::OldRecord));
            }
        }
        self.snapshot = Some(index);
        Some(())
    }

    /// Finds the file of the session that the user has just picked, if exactly one was loaded since.
    fn find_picked(&self, rule: &WatchedFile, hints: &SearchHints) -> Option<PathBuf> {
        let (picker, time) = (rule.picker.as_ref()?, rule.time_pointer.as_ref()?);
        let (command, chosen) = (hints.submission.as_ref()?, hints.last_choice?);
        if !picker.commands.iter().any(|name| command.ran_command(name))
            || chosen < command.between.1
            || hints.now > chosen + SEARCH_TIMEOUT
            || self.traced == Some(chosen)
        {
            return None;
        }
        let since = super::system_time_at(chosen) - MTIME_TOLERANCE;
        let was_loaded = |path: &PathBuf| {
            modified(path) >= Some(since)
                && tail_of(path).is_ok_and(|tail| {
                    switching::is_marked_since(&tail, &picker.mark_pointer, time, since)
                })
        };
        let siblings = self.path.as_ref()?.parent()?.read_dir().ok()?;
        only_item(siblings.flatten().map(|it| it.path()).filter(was_loaded))
    }

    /// Finds the file that contains the prompt just submitted, if that is not the current file and exactly
    /// one file matches. The profiles of Gemini CLI and pi use this.
    fn find_by_prompt(
        &mut self,
        rule: &WatchedFile,
        hints: &SearchHints,
        values: &PlaceholderValues,
    ) -> Option<PathBuf> {
        let pointer = rule.identifying_prompt_pointer.as_ref()?;
        let submission = hints.submission.as_ref()?;
        let (seen, gone) = submission.between;
        let typed = without_spaces(&submission.text);
        if typed.is_empty() || hints.now > gone + SEARCH_TIMEOUT || self.traced == Some(gone) {
            return None;
        }
        let since = super::system_time_at(seen) - MTIME_TOLERANCE;
        // Another pane's file is written during its whole turn, long after its prompt.
        let last_prompt = |path: &PathBuf| {
            let record = last_record_with(path, pointer)?;
            let is_old = (rule.time_pointer.as_ref()).is_some_and(|time| {
                switching::is_dated_before(&record, time, since - REDRAW_TOLERANCE)
            });
            (record.pointer(pointer)?.as_str().filter(|_| !is_old)).map(str::to_owned)
        };
        let has_prompt = |path: &PathBuf| {
            modified(path) >= Some(since)
                && last_prompt(path).is_some_and(|text| without_spaces(&text).starts_with(&typed))
        };
        if self.path.as_ref().is_some_and(has_prompt) {
            (self.traced, self.is_left) = (Some(gone), false);
            return None;
        }
        // Another agent may have received the same prompt, so give the current file time to show it.
        if self.path.is_some() && hints.now < gone + OWN_FILE_GRACE {
            return None;
        }
        let files: Vec<PathBuf> = glob::glob(&glob_for_any_session(rule, values)?)
            .ok()?
            .flatten()
            .collect();
        // The box shows a long paste as a label. A turn has begun, so the prompt is in some file, and if
        // only one has got a prompt since, that is the one.
        let has_begun_turn = self.is_left && !typed.starts_with('/') && hints.status_since >= seen;
        let has_any_prompt = |path: &&PathBuf| {
            has_begun_turn && modified(path) >= Some(since) && last_prompt(path).is_some()
        };
        only_item(files.iter().filter(|path| has_prompt(path)))
            .or_else(|| only_item(files.iter().filter(has_any_prompt)))
            .cloned()
    }

    /// Starts following `path`, unless it is already followed. Returns the conversation id in the path, if
    /// any.
    fn switch_to(&mut self, path: PathBuf, rule: &WatchedFile) -> Option<FileUpdate> {
        if Some(&path) == self.path.as_ref() {
            return None;
        }
        let conversation = (rule.conversation_id_pattern.as_ref().zip(path.to_str()))
            .and_then(|(pattern, name)| pattern.captures(name)?.get(1))
            .map(|id| FileUpdate::Conversation(id.as_str().to_owned()));
        *self = Self {
            glob: std::mem::take(&mut self.glob),
            path: Some(path),
            last_search: self.last_search,
            history_before: self.history_before,
            ..Self::default()
        };
        conversation
    }

    /// Reads new records from the file into `found`. Returns whether more is left to read.
    fn read(
        &mut self,
        rule: &WatchedFile,
        launched: SystemTime,
        found: &mut Vec<FileUpdate>,
    ) -> std::io::Result<bool> {
        let Some(path) = &self.path else {
            return Ok(false);
        };
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            let version = (metadata.modified()?, metadata.len());
            // A killed agent leaves its file behind, and its process id can come round again.
            if version.0 >= launched && self.version.replace(version) != Some(version) {
                let record = read_json(file)?;
                found.push(if Some(version.0) < self.history_before {
                    FileUpdate::OldRecord(record)
                } else {
                    FileUpdate::Record(record)
                });
            }
            return Ok(false);
        }
        // An agent that takes back turns may cut its file short. What is left is not news.
        let is_history = metadata.len() < self.offset
            || self.offset == 0
                && metadata
                    .created()
                    .is_ok_and(|created| created + Duration::from_secs(1) < launched);
        if is_history {
            self.rest.clear();
            self.known_until = 0;
            self.offset = metadata.len().saturating_sub(MAX_HISTORY_BYTES);
        }
        file.seek(SeekFrom::Start(self.offset))?;
        self.offset += file.take(MAX_READ_BYTES).read_to_end(&mut self.rest)? as u64;
        let whole = memchr::memrchr(b'\n', &self.rest).map_or(0, |at| at + 1);
        if let Some(log) = &rule.session_log {
            let session = switching::last_announced(&self.rest[..whole], &log.announcement);
            let record = session.map(|id| serde_json::json!({ "shown": id }));
            found.extend(record.map(FileUpdate::OldRecord));
        }
        // A fork's file is new, and starts with copies of old records.
        let cutoff = self.history_before.unwrap_or(launched).max(launched);
        let is_old = |record: &Value| {
            (rule.time_pointer.as_ref())
                .is_some_and(|time| switching::is_dated_before(record, time, cutoff))
        };
        let mut line_end = self.offset.saturating_sub(self.rest.len() as u64);
        for line in self.rest[..whole].split_inclusive(|byte| *byte == b'\n') {
            line_end += line.len() as u64;
            let is_history = is_history || line_end <= self.known_until;
            if let Some(chat) = &rule.chat {
                self.was_cleared |= chat.cleared.is_match(&String::from_utf8_lossy(line));
                continue;
            }
            if let Some(marks) = &rule.reply {
                self.reply_lines = read_reply_line(marks, line, self.reply_lines, found);
                continue;
            }
            match serde_json::from_slice(line) {
                Ok(event) if is_history || is_old(&event) => {
                    found.push(FileUpdate::OldRecord(event))
                }
                Ok(event) => found.push(FileUpdate::Record(event)),
                Err(_) => {}
            }
        }
        if let Some((parts, copy)) = rule.rotation.as_ref().zip(self.copy.as_ref())
            && append_matching_lines(&self.rest[..whole], &parts.lines_to_keep, copy).is_err()
        {
            self.copy = None;
        }
        self.rest.drain(
            ..if self.rest.len() > MAX_RECORD_BYTES {
                self.rest.len()
            } else {
                whole
            },
        );
        Ok(self.offset < metadata.len())
    }
}

/// Whether a session's file says that the agent has closed it. Cline writes that after it has opened the next.
fn is_closed(rule: &WatchedFile, path: &Path) -> bool {
    rule.titled.as_ref().is_some_and(|rules| {
        let record = File::open(path).and_then(read_json);
        record.is_ok_and(|record| record.pointer(&rules.closed_pointer).is_some())
    })
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn newest_file(glob: &str, wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let files = glob::glob(glob).ok()?.flatten();
    files
        .filter(|path| path.is_file() && wanted(path))
        .max_by_key(|path| modified(path))
}

/// Finds the matching file whose first record has the latest time at `pointer`. Modification times do not
/// tell, since an agent may still write to the file that it leaves.
fn latest_started_file(glob: &str, pointer: &str) -> Option<PathBuf> {
    let mut files: Vec<_> = glob::glob(glob).ok()?.flatten().collect();
    files.retain(|path| path.is_file());
    if files.len() > 1 {
        let started = |path: &PathBuf| {
            let record = first_record(path)?;
            record
                .pointer(pointer)?
                .as_str()?
                .parse::<jiff::Timestamp>()
                .ok()
        };
        files.sort_by_cached_key(started);
    }
    files.pop()
}

/// Returns the rule's glob with the session replaced by a wildcard.
fn glob_for_any_session(rule: &WatchedFile, values: &PlaceholderValues) -> Option<String> {
    let path = rule.path.replace("{session}", "*").replace("{short}", "*");
    values.expand_in_glob(&path.replace("**", "*"))
}

/// Finds the most recently modified of the rule's files that the agent has open for writing. Files open only
/// for reading do not count, since Codex reads old transcripts at startup.
fn find_open_file(
    off_loop: &OffLoop,
    rule: &WatchedFile,
    start: &Pattern,
    values: &PlaceholderValues,
) -> Option<PathBuf> {
    // The system names an open file by its real path.
    let mut values = values.clone();
    let folder = Path::new(&values.expand("{agent}")?).canonicalize().ok()?;
    values.set("agent", folder.to_string_lossy());
    let glob = glob::Pattern::new(&glob_for_any_session(rule, &values)?).ok()?;
    let starts_right = |path: &PathBuf| {
        let mut head = Vec::new();
        let read = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head));
        read.is_ok() && start.captures(&String::from_utf8_lossy(&head)).is_some()
    };
    running::files_being_written(off_loop, &values.expand("{pid}")?)
        .into_iter()
        .filter(|path| glob.matches_path(path) && starts_right(path))
        .max_by_key(|path| modified(path))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn first_record(path: &Path) -> Option<Value> {
    let start = std::io::BufReader::new(File::open(path).ok()?.take(MAX_HISTORY_BYTES));
    serde_json::Deserializer::from_reader(start)
        .into_iter()
        .next()?
        .ok()
}

fn tail_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(MAX_HISTORY_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.take(MAX_HISTORY_BYTES).read_to_end(&mut tail)?;
    Ok(tail)
}

/// Appends the lines that match `wanted` to the file `copy`, except those that its tail already contains.
fn append_matching_lines(lines: &[u8], wanted: &Pattern, copy: &Path) -> std::io::Result<()> {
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

/// Returns the file's last record that has a string at the JSON pointer `pointer`.
fn last_record_with(path: &Path, pointer: &str) -> Option<Value> {
    let tail = tail_of(path).ok()?;
    tail.rsplit(|byte| *byte == b'\n').find_map(|line| {
        let record: Value = serde_json::from_slice(line).ok()?;
        record.pointer(pointer)?.is_string().then_some(record)
    })
}

/// Whether a file of the same type as `old` was created in its folder at or after `since`.
fn has_sibling_since(old: &Path, since: SystemTime) -> bool {
    let is_new = |path: &PathBuf| {
        path.extension() == old.extension()
            && path
                .metadata()
                .and_then(|metadata| metadata.created())
                .is_ok_and(|made| made >= since)
    };
    let entries = old.parent().and_then(|folder| folder.read_dir().ok());
    let mut paths = entries.into_iter().flatten().flatten().map(|it| it.path());
    paths.any(|path| path != old && is_new(&path))
}

/// Returns the iterator's item if there is exactly one.
fn only_item<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}

/// Reads the process id at the JSON pointer `pointer` in a file.
fn owner_of(path: &Path, pointer: &str) -> Option<Pid> {
    let pid = read_json(File::open(path).ok()?)
        .ok()?
        .pointer(pointer)?
        .as_u64()?;
    Pid::from_raw(pid.try_into().ok()?)
}

/// Whether the process is in the agent's process group, or is its child, such as a server that it started.
fn belongs_to_agent(process: Pid, agent: Pid) -> bool {
    let same_group = getpgid(Some(process)).is_ok_and(|group| getpgid(Some(agent)) == Ok(group));
    same_group || parent_of(process) == Some(processes::id(agent))
}

fn parent_of(process: Pid) -> Option<sysinfo::Pid> {
    let (mut system, id) = (System::new().ok()?, processes::id(process));
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, nothing);
    system.process(id)?.parent()
}

fn read_json(file: File) -> std::io::Result<Value> {
    let mut bytes = Vec::new();
    file.take(MAX_RECORD_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes)?)
}

/// Parses one line of a plain-text log, and adds it to `found` if it belongs to a reply. Returns the reply's
/// line count so far, or `None` outside a reply.
fn read_reply_line(
    marks: &LogMessagePrefixes,
    line: &[u8],
    so_far: Option<usize>,
    found: &mut Vec<FileUpdate>,
) -> Option<usize> {
    if line.starts_with(marks.header_prefix.as_bytes()) {
        return Some(0);
    }
    let (count, text) = so_far.zip(line.strip_prefix(marks.line_prefix.as_bytes()))?;
    found.push(FileUpdate::LoggedReply {
        line: String::from_utf8_lossy(text)
            .trim_end_matches(['\r', '\n'])
            .to_owned(),
        continues: count > 0,
    });
    Some(count + 1)
}
