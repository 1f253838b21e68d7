//! Starts a pane's program, with the environment that it should have.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};

use super::Pane;
use crate::agent::{Launch, Profiles, Signal, Tracker};
use crate::config::{Paths, private_folder};
use crate::protocol::{MAX_SOCKET_PATH, RUN_VARIABLE};
use crate::server::follow::Followers;
use crate::server::os::processes::Family;
use crate::server::os::pty::{self, Pty};
use crate::term::{Palette, Terminal};

const SSH_AGENT: &str = "SSH_AUTH_SOCK";

/// What names the outer terminal or multiplexer. `NAME*` is a prefix.
const OUTER: &[&str] = &[
    "ALACRITTY_*",
    "COLUMNS",
    "GHOSTTY_*",
    "GNOME_TERMINAL_*",
    "ITERM_*",
    "KITTY_*",
    "KONSOLE_*",
    "LC_TERMINAL*",
    "LINES",
    "STY",
    "TERMCAP",
    "TERMINAL_EMULATOR",
    "TERMINATOR_*",
    "TERMINFO",
    "TERM_FEATURES",
    "TERM_PROGRAM*",
    "TERM_SESSION_ID",
    "TILIX_ID",
    "TMUX",
    "TMUX_PANE",
    "VTE_VERSION",
    "WARP_*",
    "WEZTERM_*",
    "WINDOW",
    "WINDOWID",
    "WT_PROFILE_ID",
    "WT_SESSION",
    "XTERM_VERSION",
    "ZELLIJ*",
];

/// What a launch needs of the server.
pub struct Host<'a> {
    pub paths: &'a Paths,
    pub program: &'a Path,
    pub profiles: &'a Profiles,
    pub palette: &'a Palette,
    pub history_lines: usize,
}

impl Pane {
    /// The private folder for hooks, plugins and the link to the SSH agent.
    pub fn folder(&self, paths: &Paths) -> PathBuf {
        paths.run.join("panes").join(self.spec.id.0.to_string())
    }

    /// `again` is for a restart or a restore, which resumes the conversation.
    pub fn launch(&mut self, host: &Host, again: bool, now: Instant) -> Result<()> {
        let profile = self
            .spec
            .profile
            .as_deref()
            .map(|name| host.profiles.named(name))
            .transpose()?;
        let (folder, token) = (
            self.folder(host.paths),
            uuid::Uuid::new_v4().simple().to_string(),
        );
        let mut env = self.environment(host, &token);
        pty::check(&self.spec.command, &self.spec.cwd, &env)?;
        // An earlier run's files would be read as this one's.
        let _ = std::fs::remove_dir_all(&folder);
        private_folder(&folder)?;
        if let Some(link) = self.link_ssh_agent(host.paths, None) {
            env.insert(SSH_AGENT.into(), link);
        }
        let (mut command, mut values) = (self.spec.command.clone(), None);
        if let Some(profile) = &profile {
            if let Some(variable) = &profile.launch.folder_variable {
                match (again, &self.spec.agent_folder) {
                    (false, _) => self.spec.agent_folder = env.get(variable).cloned(),
                    (true, Some(moved)) => drop(env.insert(variable.clone(), moved.clone())),
                    (true, None) => drop(env.remove(variable)),
                }
            }
            let hook = shlex::try_join([
                &*host.program.to_string_lossy(),
                "hook",
                &host.paths.run.to_string_lossy(),
                &token,
            ])?;
            let conversation = self.spec.conversation.as_deref();
            let plan = Launch {
                profile,
                command: &command,
                cwd: &self.spec.cwd,
                dir: &folder,
                hook: &hook,
                again,
                conversation,
            }
            .plan(&mut env)?;
            for (path, text) in &plan.files {
                private_folder(path.parent().unwrap_or(&folder))?;
                std::fs::write(path, text)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            (command, values) = (plan.command, Some(plan.values));
        }
        let mut terminal = Terminal::new(self.wanted_size, host.history_lines);
        terminal.set_palette(host.palette);
        let pty = Pty::spawn(
            &command,
            &self.spec.cwd,
            &env,
            self.caller.umask,
            terminal.size(),
        )?;
        self.followers = values.map(|mut values| {
            values.set("pid", pty.pid.as_raw_pid().to_string());
            Followers::new(
                profile
                    .as_ref()
                    .map_or(&[], |profile| &profile.status.follow),
                values,
            )
        });
        (self.foreground, self.guest, self.pty, self.exit) = (Some(pty.pid), None, Some(pty), None);
        (self.terminal, self.watch, self.token) = (terminal, Tracker::new(profile, now), token);
        if let Some(id) = &self.spec.conversation {
            self.watch.apply(Signal::Conversation(id), now);
        }
        (self.alias, self.told_focus, self.last_said, self.stopping) =
            (self.spec.name.clone(), None, [None, None], false);
        self.gate.agent_came();
        self.look_again(now);
        Ok(())
    }

    fn environment(&self, host: &Host, token: &str) -> BTreeMap<String, String> {
        let markers = host
            .profiles
            .all()
            .iter()
            .flat_map(|profile| &profile.launch.markers)
            .map(String::as_str);
        let unwanted: Vec<&str> = markers.chain(OUTER.iter().copied()).collect();
        let mut env = self.caller.env.clone();
        env.retain(|name, _| {
            !unwanted.iter().any(|mark| {
                mark.strip_suffix('*')
                    .map_or(mark == name, |prefix| name.starts_with(prefix))
            })
        });
        let ours = [
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("PWD", &self.spec.cwd.to_string_lossy()),
            ("CUEBAR_PANE", &self.spec.name),
            ("CUEBAR_SERVER", &host.paths.run.to_string_lossy()),
            (RUN_VARIABLE, token),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        env.extend(ours);
        // It may have been a relative path.
        env.entry("CUEBAR_HOME".into())
            .and_modify(|home| *home = host.paths.config.to_string_lossy().into_owned());
        env.retain(|name, _| {
            name != "CUEBAR_HOME"
                || self
                    .caller
                    .env
                    .get(name)
                    .is_some_and(|home| !home.is_empty())
        });
        env
    }

    /// Points the pane's link at an attached client's SSH agent, or else at the one it was opened with.
    pub fn link_ssh_agent(&self, paths: &Paths, attached: Option<&String>) -> Option<String> {
        let own = self
            .caller
            .env
            .get(SSH_AGENT)
            .filter(|path| !path.is_empty())?;
        let link = self.folder(paths).join("ssh");
        let target = attached
            .and_then(|path| std::fs::canonicalize(path).ok())
            .or_else(|| std::fs::canonicalize(own).ok());
        let fresh = link.with_extension("new");
        std::os::unix::fs::symlink(target.unwrap_or_else(|| own.into()), &fresh)
            .and_then(|()| std::fs::rename(fresh, &link))
            .ok()?;
        link.into_os_string()
            .into_string()
            .ok()
            .filter(|path| path.len() <= MAX_SOCKET_PATH)
    }

    pub fn family(&self, profiles: &Profiles) -> Family {
        let spared = profiles
            .all()
            .iter()
            .flat_map(|profile| profile.launch.shared.clone())
            .collect();
        Family {
            leader: self.pid(),
            marker: format!("{RUN_VARIABLE}={}", self.token).into(),
            spared,
        }
    }
}
