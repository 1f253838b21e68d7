//! Follows the files in which an agent records its state and its conversation.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::profile::Followed;
use super::{Values, Watch};

/// The most that is read in one go, and the longest line that is kept.
const TURN: u64 = 1 << 20;
const MAX_LINE: usize = 16 << 20;
/// How much of its past is read from a file that is older than the launch.
const PAST: u64 = 256 << 10;
/// A file that is not there yet is looked for this often, and this long after each change of status.
const SEARCH_PAUSE: Duration = Duration::from_millis(100);
const SEARCH_FOR: Duration = Duration::from_secs(5);

pub struct Followers {
    values: Values,
    launched: SystemTime,
    files: Vec<Follower>,
}

#[derive(Default)]
struct Follower {
    glob: String,
    path: Option<PathBuf>,
    searched: Option<Instant>,
    offset: u64,
    /// An unfinished line, or the last content of a file that is one value.
    rest: Vec<u8>,
}

impl Followers {
    pub fn new(values: Values) -> Self {
        Self {
            values,
            launched: SystemTime::now(),
            files: Vec::new(),
        }
    }

    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Gives the watch what is new. Returns whether more is left to read.
    pub fn catch_up(&mut self, watch: &mut Watch, now: Instant) -> bool {
        let Some(profile) = watch.profile().cloned() else {
            return false;
        };
        self.files
            .resize_with(profile.status.follow.len(), Follower::default);
        let mut more = false;
        for (rule, file) in profile.status.follow.iter().zip(&mut self.files) {
            if let Some(session) = &watch.facts.session {
                self.values.set("session", session);
            }
            let Some(glob) = self.values.fill_glob(&rule.path) else {
                continue;
            };
            if glob != file.glob {
                *file = Follower {
                    glob,
                    ..Follower::default()
                };
            }
            file.locate(rule, watch, now);
            // A file that is missing or half written is read again after the agent's next output.
            more |= file.read(watch, self.launched, now).unwrap_or(false);
        }
        more
    }
}

impl Follower {
    fn locate(&mut self, rule: &Followed, watch: &mut Watch, now: Instant) {
        let changed = watch.seen().since;
        let news = self.searched.is_none_or(|at| at < changed);
        let again =
            now < changed + SEARCH_FOR && self.searched.is_some_and(|at| now >= at + SEARCH_PAUSE);
        if self.path.is_some() || !(news || again) {
            return;
        }
        self.searched = Some(now);
        let modified = |path: &PathBuf| path.metadata().and_then(|about| about.modified()).ok();
        self.path = glob::glob(&self.glob)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|path| path.is_file())
            .max_by_key(modified);
        let name = self.path.as_deref().and_then(Path::to_str);
        if let Some(id) = rule
            .conversation
            .as_ref()
            .zip(name)
            .and_then(|(pattern, name)| pattern.captures(name)?.get(1))
        {
            watch.facts.conversation = Some(id.as_str().to_owned());
        }
    }

    fn read(
        &mut self,
        watch: &mut Watch,
        launched: SystemTime,
        now: Instant,
    ) -> std::io::Result<bool> {
        let Some(path) = &self.path else {
            return Ok(false);
        };
        let mut file = File::open(path)?;
        let about = file.metadata()?;
        let mut bytes = Vec::new();
        if path.extension().is_none_or(|ending| ending != "jsonl") {
            // A killed agent leaves its file behind, and its process id can come round again.
            if about.modified()? >= launched
                && file.take(TURN).read_to_end(&mut bytes)? > 0
                && bytes != self.rest
            {
                watch.read(&serde_json::from_slice(&bytes)?, now);
                self.rest = bytes;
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
        self.offset += file.take(TURN).read_to_end(&mut self.rest)? as u64;
        let whole = memchr::memrchr(b'\n', &self.rest).map_or(0, |at| at + 1);
        for event in self.rest[..whole]
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
        {
            if past {
                watch.recall(&event);
            } else {
                watch.read(&event, now);
            }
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
