//! Starts a pane's program on a pseudo-terminal, with its environment, hooks and private folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::OffLoop;
use super::pty::{self, Pty, SystemPty};
use super::settings::Settings;
use crate::agent::{self, Account, PlaceholderValues, Profile};
use crate::config::{Paths, ensure_private_folder};
use crate::persist::{DetectedAgent, Spec};
use crate::protocol::{Caller, Fault, MAX_SOCKET_PATH, PaneId, RUN_VARIABLE};
use crate::term::Size;

/// The environment variable that holds the path of the SSH agent's socket.
pub const SSH_AGENT_VARIABLE: &str = "SSH_AUTH_SOCK";

/// The environment variables that describe the user's terminal or multiplexer, which a pane must not
/// inherit. A trailing `*` matches any suffix.
const OUTER_TERMINAL_VARIABLES: &[&str] = &[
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

/// The terminals whose identifying variable a pane does inherit, as the variable and its allowed values.
/// Agents use these names to find the editor that they run in, or in Apple's Terminal, to ask macOS whether
/// Shift is down. Other names would advertise features that cuebar lacks, such as images.
const INHERITED_TERMINAL_NAMES: [(&str, &[&str]); 2] = [
    (
        "TERM_PROGRAM",
        &[
            "Apple_Terminal",
            "cursor",
            "kiro",
            "sublime",
            "vscode",
            "windsurf",
            "zed",
        ],
    ),
    ("TERMINAL_EMULATOR", &["JetBrains-JediTerm"]),
];

impl Spec {
    /// Where its work is now.
    pub fn folder(&self) -> &Path {
        self.moved_to.as_ref().unwrap_or(&self.cwd)
    }

    /// The profile of the agent that it starts.
    pub fn agent(&self) -> Option<&String> {
        let guest = self.guest.as_ref().map(|guest| &guest.profile);
        self.profile.as_ref().or(guest)
    }

    pub fn forget_guest(&mut self) {
        self.guest = None;
        self.conversation = None;
        self.agent_folder = None;
        self.wrapper_words = None;
        self.account = None;
        self.account_seen = None;
        self.choices.clear();
        self.has_wake_up = false;
        self.has_unrecorded_rewind = false;
        self.untraced = false;
        self.forked_from = None;
    }

    /// The command to start and its folder. Paths in it keep their meaning if that has moved.
    fn start(&self) -> (Vec<String>, PathBuf) {
        let (command, from) = match &self.guest {
            Some(DetectedAgent {
                command: Some(command),
                cwd,
                ..
            }) => (command, cwd),
            _ => (&self.command, &self.cwd),
        };
        // A shell whose folder is gone loses nothing by starting where it first did.
        let follows = self.agent().is_some() || agent::is_shell(command) && self.folder().is_dir();
        if !follows || self.folder() == from {
            return (command.clone(), from.clone());
        }
        let anchor = |word: &String| match from.join(word) {
            path if word.contains(['/', '.']) && path.exists() => path.to_string_lossy().into(),
            _ => word.clone(),
        };
        (command.iter().map(anchor).collect(), self.folder().into())
    }

    /// Says why a restart could give the agent more permissions than it has now, if it could.
    pub fn restart_obstacle(
        &self,
        off_loop: &OffLoop,
        profile: &Profile,
        env: &BTreeMap<String, String>,
    ) -> Option<String> {
        let (command, cwd) = self.start();
        let words = agent::program_word_count(profile, &command, &cwd, off_loop);
        let wrapper = agent::Wrapper::inspect(profile, &command[..words], &cwd, env, off_loop);
        profile.launch.restart_obstacle(&self.choices, &wrapper)
    }

    /// Refuses to resume a conversation or a waiting task under another endpoint or account, and notes the
    /// present one.
    pub fn keep_account(
        &mut self,
        off_loop: &OffLoop,
        profile: &Profile,
        env: &BTreeMap<String, String>,
    ) -> Result<()> {
        let rules = &profile.launch;
        let choices = rules.account_variables(env);
        let values = PlaceholderValues::new(profile, self.folder(), env, off_loop);
        let files = rules.account_entries(&values, off_loop);
        let needs_id = rules
            .resume_arguments
            .iter()
            .any(|it| it.contains("{conversation}"));
        let has_conversation = self.conversation.is_some() || self.forked_from.is_some();
        let resumes = has_conversation
            || self.planned_worktree().is_some()
            || !rules.shared_resume_arguments.is_empty()
            || !needs_id && !rules.resume_arguments.is_empty();
        let before = self.account.as_ref().filter(|_| resumes);
        let describe = |before: &Account| {
            (before.describe_changes(&choices)).or_else(|| before.describe_file_changes(&files))
        };
        if let Some(changes) = before.and_then(describe) {
            return Err(Fault::OtherAccount(changes).into());
        }
        self.account = Some(Account::new(&choices).with_files(&files));
        Ok(())
    }
}

/// Builds a command line that runs `agent` and then `shell`. It restores an agent that the user had started
/// from a shell, so that the shell is there when the agent exits.
fn agent_then_shell(agent: Vec<String>, shell: &[String]) -> Result<Vec<String>> {
    let shell = shlex::try_join(shell.iter().map(String::as_str))?;
    let script = format!("trap : INT QUIT; \"$@\"; exec {shell}");
    let start = ["/bin/sh", "-c", &script, "sh"].map(String::from);
    Ok(start.into_iter().chain(agent).collect())
}

/// A request to start a pane's program.
pub struct Launch {
    pub spec: Spec,
    /// The environment of the client that opened the pane.
    pub caller: Arc<Caller>,
    pub settings: Arc<Settings>,
    pub size: Size,
    /// Whether this is a restart or a restore, which resumes the agent's conversation.
    pub is_resume: bool,
    /// The first port of the task that its folder is in.
    pub port: Option<u16>,
}

/// A pane's program that has been started.
pub struct Launched {
    /// The pane's spec, updated with the account and the agent's folder that this launch used.
    pub spec: Spec,
    pub pty: Box<dyn Pty>,
    pub size: Size,
    /// The agent's profile, or `None` if the program is not an agent.
    pub profile: Option<Arc<Profile>>,
    /// The values of the placeholders in the agent's profile, or `None` if no agent was started.
    pub values: Option<PlaceholderValues>,
    /// A random id of this run. Hooks send it with their events, and it marks the run's processes in their
    /// environment.
    pub token: String,
    /// What the user should know about this launch.
    pub notes: Vec<String>,
}

/// Starts panes' programs. It is a trait so that the core's tests can use a fake that starts no process.
pub trait Launcher: Send + Sync {
    fn launch(&self, off_loop: &OffLoop, launch: Launch) -> Result<Launched>;
}

/// The [`Launcher`] that starts real processes.
pub struct SystemLauncher {
    pub paths: Paths,
    /// The cuebar binary that agents' hooks run.
    pub program: super::own_program::OwnExecutable,
    /// Looks up the branch and repository for a pane's `setup` command. `system` may not call `git` itself.
    pub find_place: fn(&OffLoop, String, PathBuf) -> super::shell::ShellContext,
}

impl Launcher for SystemLauncher {
    fn launch(&self, off_loop: &OffLoop, launch: Launch) -> Result<Launched> {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let mut env = self.environment(&launch, &token);
        let Launch {
            mut spec,
            caller,
            settings,
            size,
            is_resume,
            ..
        } = launch;
        let mut profile = spec
            .agent()
            .map(|name| settings.profiles.find_by_name(name))
            .transpose()?;
        let (mut command, cwd) = spec.start();
        env.insert("PWD".into(), cwd.to_string_lossy().into_owned());
        pty::resolve_program(off_loop, &command, &cwd, &env)?;
        // The program may have been upgraded to another major version since the pane last ran.
        if is_resume && let Some(stored) = profile.take() {
            let installed = super::agent_version::profile_for_installed(
                off_loop,
                &settings.profiles,
                &stored,
                &command,
                &cwd,
                &env,
            );
            let guest = spec.guest.as_mut().map(|guest| &mut guest.profile);
            if let Some(name) = spec.profile.as_mut().or(guest) {
                name.clone_from(&installed.name);
            }
            profile = Some(installed);
        }
        if let Some(profile) = &profile {
            if let Some(variable) = &profile.launch.config_folder_variable
                && spec.setup.is_none()
            {
                match (is_resume, &spec.agent_folder) {
                    (false, _) => spec.agent_folder = env.get(variable).cloned(),
                    (true, Some(moved)) => drop(env.insert(variable.clone(), moved.clone())),
                    (true, None) => drop(env.remove(variable)),
                }
            }
            spec.keep_account(off_loop, profile, &env)?;
        }
        let folder = pane_folder(&self.paths, spec.id);
        // Remove an earlier run's files, which would otherwise be mistaken for this run's.
        let _ = std::fs::remove_dir_all(&folder);
        ensure_private_folder(&folder)?;
        if let Some(link) = link_ssh_agent(off_loop, &folder, &caller, None) {
            env.insert(SSH_AGENT_VARIABLE.into(), link);
        }
        let (mut values, mut notes) = (None, Vec::new());
        if let Some(setup) = &spec.setup {
            env.extend((self.find_place)(off_loop, spec.name.clone(), cwd.clone()).variables());
            command = super::shell::setup_command_line(setup);
        } else if let Some(profile) = &profile {
            let hook = shlex::try_join([
                &*self.program.lasting_path(off_loop).to_string_lossy(),
                "hook",
                &self.paths.run.to_string_lossy(),
                &token,
            ])?;
            if let Some(id) = &spec.conversation {
                let mut values = PlaceholderValues::new(profile, &cwd, &env, off_loop);
                values.set("dir", folder.to_string_lossy());
                let resumed = super::chat_history::prepare_resume(off_loop, profile, values, id);
                spec.conversation = resumed.or(spec.conversation.take());
            }
            let plan = agent::LaunchInputs {
                profile,
                command: &command,
                cwd: &cwd,
                pane_dir: &folder,
                hook_command: &hook,
                is_resume,
                conversation: spec.conversation.as_deref(),
                choices: &spec.choices,
                files: off_loop,
            }
            .plan_forked(
                spec.wrapper_words.unwrap_or(0),
                spec.forked_from.as_deref(),
                &mut env,
            )?;
            for (path, text) in &plan.files_to_write {
                ensure_private_folder(path.parent().unwrap_or(&folder))?;
                std::fs::write(path, text)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            if plan.is_sandboxed
                && let Some(socket) = caller.env.get(SSH_AGENT_VARIABLE)
            {
                env.insert(SSH_AGENT_VARIABLE.into(), socket.clone());
            }
            command = plan.command;
            notes = plan.notes;
            values = Some(plan.placeholder_values);
            if spec.guest.is_some() && agent::is_shell(&spec.command) {
                command = agent_then_shell(command, &spec.command)?;
            }
        }
        let size = size.clamped();
        let pty = SystemPty::spawn(off_loop, &command, &cwd, &env, &caller, size)?;
        if let Some(values) = &mut values {
            values.set("pid", pty.pid().as_raw_pid().to_string());
        }
        Ok(Launched {
            spec,
            pty: Box::new(pty),
            size,
            profile,
            values,
            token,
            notes,
        })
    }
}

impl SystemLauncher {
    /// Builds a pane's environment from the caller's. Removes the variables of the outer terminal and of
    /// any enclosing agent, and adds cuebar's own.
    fn environment(&self, launch: &Launch, token: &str) -> BTreeMap<String, String> {
        let markers = launch.settings.profiles.child_marker_variables();
        let unwanted: Vec<&str> = markers
            .map(String::as_str)
            .chain(OUTER_TERMINAL_VARIABLES.iter().copied())
            .collect();
        let is_unwanted = |name: &str| {
            unwanted.iter().any(|mark| {
                mark.strip_suffix('*')
                    .map_or(*mark == name, |prefix| name.starts_with(prefix))
            })
        };
        let mut env = launch.caller.env.clone();
        let is_inherited_terminal_name = |name: &str| {
            INHERITED_TERMINAL_NAMES
                .iter()
                .any(|(variable, terminals)| {
                    let terminal = launch.caller.env.get(*variable);
                    name.starts_with(variable)
                        && terminal.is_some_and(|terminal| {
                            terminals.iter().any(|it| it.eq_ignore_ascii_case(terminal))
                        })
                })
        };
        env.retain(|name, _| !is_unwanted(name) || is_inherited_terminal_name(name));
        let cuebar_variables = [
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("CUEBAR_PANE", &launch.spec.name),
            ("CUEBAR_SERVER", &self.paths.run.to_string_lossy()),
            (RUN_VARIABLE, token),
        ];
        env.extend(cuebar_variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
        env.remove(super::shell::PORT_VARIABLE);
        env.extend(
            launch
                .port
                .map(|port| (super::shell::PORT_VARIABLE.into(), port.to_string())),
        );
        // The caller's value may be a relative path, so replace it with the absolute one.
        if env
            .remove("CUEBAR_HOME")
            .is_some_and(|home| !home.is_empty())
        {
            env.insert(
                "CUEBAR_HOME".into(),
                self.paths.config.to_string_lossy().into_owned(),
            );
        }
        env
    }
}

/// Returns the path of a pane's private folder, which holds its hook files, plugins and SSH agent symlink.
pub fn pane_folder(paths: &Paths, pane: PaneId) -> PathBuf {
    paths.run.join("panes").join(pane.0.to_string())
}

/// Deletes a pane's private folder.
pub fn remove_pane_folder(_: &OffLoop, paths: &Paths, pane: PaneId) {
    // If this fails, the next server removes the folder.
    let _ = std::fs::remove_dir_all(pane_folder(paths, pane));
}

/// Returns the path of the symlink, in a pane's private folder, to the SSH agent that is in use now.
pub fn ssh_agent_link(folder: &Path) -> PathBuf {
    folder.join("ssh")
}

/// Points the symlink in a pane's folder at the SSH agent of the `attached` client, or else at that of
/// `caller`. Returns the symlink's path, or `None` if `caller` has no SSH agent or the symlink is unusable.
pub fn link_ssh_agent(
    _: &OffLoop,
    folder: &Path,
    caller: &Caller,
    attached: Option<&String>,
) -> Option<String> {
    let caller_socket = caller
        .env
        .get(SSH_AGENT_VARIABLE)
        .filter(|path| !path.is_empty())?;
    let link = ssh_agent_link(folder);
    let target = attached
        .and_then(|path| std::fs::canonicalize(path).ok())
        .or_else(|| std::fs::canonicalize(caller_socket).ok());
    let temporary = link.with_extension("new");
    std::os::unix::fs::symlink(target.unwrap_or_else(|| caller_socket.into()), &temporary)
        .and_then(|()| std::fs::rename(temporary, &link))
        .ok()?;
    link.into_os_string()
        .into_string()
        .ok()
        .filter(|path| path.len() <= MAX_SOCKET_PATH)
}
