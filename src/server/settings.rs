//! Keeps the config and the profiles in step with their files. The last good config stays in force.

use std::path::{Path, PathBuf};
use std::task::Context;
use std::time::{Duration, Instant, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{Receiver, channel};

use super::{Server, journal};
use crate::agent::Profiles;
use crate::config::Config;

/// An editor saves in several steps. At the start, the first frame comes before the watcher.
const SETTLE: Duration = Duration::from_millis(60);
const FOLDERS: [&str; 2] = ["themes", "agents"];

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

pub struct Settings {
    pub config: Config,
    pub config_problem: Option<String>,
    pub profiles: Profiles,
    pub due: Option<Instant>,
    stamps: Stamps,
    watcher: Option<(RecommendedWatcher, Receiver<()>)>,
}

impl Settings {
    pub fn load(folder: &Path, now: Instant) -> Self {
        let stamps = stamps(folder);
        let (config, config_problem) = match Config::load(folder) {
            Ok(config) => (config, None),
            Err(error) => (Config::default(), Some(format!("{error:#}"))),
        };
        Self {
            config,
            config_problem,
            profiles: Profiles::load(folder),
            due: Some(now + SETTLE),
            stamps,
            watcher: None,
        }
    }

    pub fn poll(&mut self, cx: &mut Context, now: Instant) -> bool {
        let changed = self.watcher.as_mut().is_some_and(|(_, changes)| {
            matches!(changes.poll_recv(cx), std::task::Poll::Ready(Some(())))
        });
        if changed {
            self.due.get_or_insert(now + SETTLE);
        }
        changed
    }

    fn watch(&mut self, folder: &Path) -> notify::Result<()> {
        if self.watcher.is_none() {
            std::fs::create_dir_all(folder)?;
            let (changed, changes) = channel(1);
            let watcher =
                notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                    if !event.is_ok_and(|event| event.kind.is_access()) {
                        let _ = changed.try_send(());
                    }
                })?;
            self.watcher = Some((watcher, changes));
        }
        // A file may be a link into a repository of dotfiles.
        let linked = self
            .stamps
            .iter()
            .filter_map(|(file, _)| Some(file.canonicalize().ok()?.parent()?.to_owned()));
        let folders = FOLDERS
            .iter()
            .map(|name| folder.join(name))
            .chain([folder.to_owned()])
            .chain(linked)
            .filter(|folder| folder.is_dir());
        let Some((watcher, _)) = &mut self.watcher else {
            return Ok(());
        };
        folders
            .into_iter()
            .try_for_each(|folder| watcher.watch(&folder, RecursiveMode::NonRecursive))
    }
}

fn stamps(folder: &Path) -> Stamps {
    let listed = FOLDERS
        .iter()
        .flat_map(|name| {
            std::fs::read_dir(folder.join(name))
                .into_iter()
                .flatten()
                .flatten()
        })
        .map(|entry| entry.path());
    let stamp = |file: &Path| {
        file.metadata()
            .ok()
            .and_then(|about| Some((about.modified().ok()?, about.len())))
    };
    listed
        .chain([folder.join("config.toml")])
        .map(|file| (file.clone(), stamp(&file)))
        .collect()
}

impl Server {
    pub(super) fn refresh_settings(&mut self) {
        if self.settings.due.take_if(|due| *due <= self.now).is_some() {
            if let Err(error) = self.settings.watch(&self.paths.config) {
                journal::diagnose(
                    &self.paths,
                    format_args!("cannot watch {}: {error}", self.paths.config.display()),
                );
            }
            self.reload_settings();
        }
    }

    pub(super) fn reload_settings(&mut self) {
        if stamps(&self.paths.config) == self.settings.stamps {
            return;
        }
        let fresh = Settings::load(&self.paths.config, self.now);
        let old = std::mem::replace(&mut self.settings, fresh);
        self.settings.watcher = old.watcher;
        if self.settings.config_problem.is_some() {
            self.settings.config = old.config;
        }
        for pane in &mut self.panes {
            pane.read_project(&self.settings.config);
            pane.look_again(self.now);
            pane.terminal
                .set_history_limit(self.settings.config.history_lines);
            if let Some(profile) = pane
                .watch
                .profile()
                .and_then(|old| self.settings.profiles.named(&old.name).ok())
            {
                pane.watch.reload(profile);
            }
        }
        self.gather_problems();
    }

    pub(super) fn gather_problems(&mut self) {
        let own = [
            &self.settings.config_problem,
            &self.store.unreadable,
            &self.store.unwritable,
        ];
        let problems: Vec<String> = own
            .into_iter()
            .flatten()
            .chain(&self.settings.profiles.problems)
            .cloned()
            .collect();
        for problem in problems
            .iter()
            .filter(|problem| !self.problems.contains(problem))
        {
            journal::diagnose(&self.paths, problem);
        }
        self.problems = problems;
        self.world += 1;
    }
}
