//! `cuebar doctor` and `cuebar config check`: check the agents, the config and the user's terminal, and
//! suggest a fix for each problem.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use super::{Exit, print, warn};
use crate::client::{
    ServerConnection, clipboard_programs, query_terminal, suggested_clipboard_package,
};
use crate::config::{Config, Paths, Project};
use crate::server::inspect;

/// The terminals that support cuebar's desktop notifications, as named in their XTVERSION replies.
const TERMINALS_WITH_NOTIFICATIONS: [&str; 5] = ["kitty", "ghostty", "wezterm", "iterm", "foot"];

/// Collects the errors in the config, the themes, the profiles and the current project's `.cuebar.toml`.
/// Warnings are printed, and do not count.
fn config_problems(paths: &Paths) -> Vec<String> {
    let loaded = inspect::profiles(paths);
    loaded.warnings.iter().for_each(|warning| warn(warning));
    let profiles: Vec<String> = loaded.all().map(|it| it.name.clone()).collect();
    let mut problems = loaded.load_errors;
    match Config::load(&paths.config) {
        Ok(config) => {
            config.warnings.iter().for_each(|warning| warn(warning));
            for command in &config.commands {
                let unknown = command
                    .agents
                    .iter()
                    .filter(|agent| !profiles.iter().any(|name| name.eq_ignore_ascii_case(agent)));
                problems.extend(unknown.map(|agent| format!("{}: the command `{}` is for `{agent}`, which is no profile; the profiles are {}", paths.config.join("config.toml").display(), command.name, profiles.join(", "))));
            }
            if let Ok(folder) = std::env::current_dir() {
                problems.extend(Project::load(&folder, &config, &[]).problems);
            }
        }
        Err(error) => problems.insert(0, format!("{error:#}")),
    }
    problems
}

/// Runs `cuebar config check`. With `show`, prints the effective settings as TOML.
pub fn check_config(paths: &Paths, show: bool) -> Result<Exit> {
    let problems = config_problems(paths);
    if !problems.is_empty() {
        warn(&problems.join("\n"));
        return Ok(Exit::Error);
    }
    if show {
        print_line!("{}", Config::load(&paths.config)?.to_toml().trim_end());
        return Ok(Exit::Done);
    }
    let file = paths.config.join("config.toml");
    print_line!(
        "{}: {}",
        file.display(),
        if file.exists() {
            "no mistakes"
        } else {
            "not there, so the defaults apply"
        }
    );
    Ok(Exit::Done)
}

/// Runs `cuebar doctor`. Only errors in the config make it exit with a failure.
pub fn run(paths: &Paths) -> Result<Exit> {
    print_line!("cuebar {}", env!("CARGO_PKG_VERSION"));
    print_server_status(paths)?;
    print_line!("git     {}", print::sanitize(&inspect::git_version()));
    print_line!(
        "config  {}\nlog     {}\n",
        paths.config.join("config.toml").display(),
        paths.log().display()
    );
    print_agents(paths)?;
    print_line!();
    print_terminal_support()?;
    let problems = config_problems(paths);
    print_line!(
        "\n{}",
        if problems.is_empty() {
            "The config has no mistakes.".into()
        } else {
            print::sanitize(&problems.join("\n"))
        }
    );
    Ok(if problems.is_empty() {
        Exit::Done
    } else {
        Exit::Error
    })
}

/// Prints whether a server is running, with its version and where it was started.
fn print_server_status(paths: &Paths) -> Result<()> {
    let Some(ServerConnection { server, .. }) = ServerConnection::connect_if_running(paths)? else {
        print_line!("server  not running");
        return Ok(());
    };
    print_line!("server  cuebar {}, process {}", server.version, server.pid);
    if let Some(origin) = inspect::describe_origin(server.pid) {
        print_line!("        started {}", print::sanitize(&origin));
        if cfg!(target_os = "macos") {
            print_line!(
                "        Every pane has the Keychain and the folder permissions of that start. If an agent is logged out\n        \
                 or may not read a folder, run `cuebar shutdown`, then `cuebar restore` in a terminal on this Mac"
            );
        }
    }
    Ok(())
}

/// Builds the table row that says whether copying works. `remedy` is shown if it does not, and no package
/// would help.
fn clipboard_row(terminal_can_copy: bool, remedy: &str) -> Vec<String> {
    let verdict = match (clipboard_programs().first(), suggested_clipboard_package()) {
        (Some(program), _) => format!("yes, through {}", program.name),
        _ if terminal_can_copy => "yes".into(),
        (None, Some(package)) => {
            format!("not advertised: if copying does nothing, install {package}")
        }
        (None, None) => remedy.into(),
    };
    vec!["Clipboard".into(), verdict]
}

/// Prints each agent's installed and tested versions, and what cuebar adds when it starts that agent.
fn print_agents(paths: &Paths) -> Result<()> {
    let agents = inspect::agents(paths);
    let passed: Vec<Vec<String>> = (agents.iter())
        .flat_map(|agent| (agent.passed.iter()).map(|what| vec![agent.title.clone(), what.clone()]))
        .collect();
    let major = |version: &str| version.split('.').next().unwrap_or_default().to_owned();
    let other_majors: Vec<String> = (agents.iter())
        .filter_map(|agent| Some((agent, agent.release.as_ref().filter(|it| *it != "unknown")?)))
        .filter(|(agent, found)| !agent.tested.is_empty() && major(found) != major(&agent.tested))
        .map(|(agent, found)| format!("{} {found} is another major version than {}, which its profile was made for. Expect faults.", agent.title, agent.tested))
        .collect();
    let mut untested = false;
    let rows: Vec<Vec<String>> = (agents.into_iter())
        .map(|agent| {
            let found = agent.release;
            untested |= found
                .as_ref()
                .is_some_and(|version| *version != agent.tested);
            vec![
                agent.title,
                agent.program,
                found.unwrap_or_else(|| "no".into()),
                agent.tested,
                agent.source,
            ]
        })
        .collect();
    print::table(
        [["AGENT", "COMMAND", "INSTALLED", "TESTED", "STATUS FROM"]
            .map(String::from)
            .to_vec()]
        .into_iter()
        .chain(rows),
    )?;
    for warning in &other_majors {
        print_line!("{}", print::sanitize(warning));
    }
    if untested && other_majors.is_empty() {
        print_line!(
            "Another version than the tested one usually works. If cuebar cannot read it, cues wait and the bar says so."
        );
    }
    print_line!();
    let heading = vec!["AGENT".into(), "CUEBAR PASSES".into()];
    print::table([heading].into_iter().chain(passed))
}

/// Runs a program and returns its trimmed standard output, or an empty string if it cannot be started.
fn command_stdout(program: &Path, arguments: &[&str]) -> String {
    let output = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output();
    output
        .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .unwrap_or_default()
}

/// Prints whether the terminal, or tmux, supports the features that cuebar uses.
fn print_terminal_support() -> Result<()> {
    let verdict = |what: &str, works: bool, otherwise: &str| {
        vec![
            what.to_owned(),
            if works { "yes" } else { otherwise }.to_owned(),
        ]
    };
    if std::env::var_os("TMUX").is_some() {
        let option = |scope: &str, name: &str| {
            command_stdout(Path::new("tmux"), &["show-options", scope, name])
        };
        return print::table([
            verdict(
                "Shift+Enter",
                matches!(&*option("-sv", "extended-keys"), "on" | "always"),
                "no: add `set -s extended-keys on` and `set -as terminal-features 'xterm*:extkeys'` to tmux.conf",
            ),
            clipboard_row(
                match &*option("-sv", "set-clipboard") {
                    // `load-buffer` got `-w` together with `-t`, in tmux 3.2, but lists only the latter.
                    "external" => {
                        command_stdout(Path::new("tmux"), &["list-commands", "load-buffer"])
                            .contains("target-client")
                    }
                    setting => setting == "on",
                },
                "no: add `set -s set-clipboard on` to tmux.conf",
            ),
            verdict(
                "Focus",
                option("-sv", "focus-events") == "on",
                "no, so the pane on show never notifies: add `set -s focus-events on` to tmux.conf",
            ),
            vec![
                "Notifications".into(),
                if option("-gv", "bell-action") == "none" {
                    "no: add `set -g bell-action any` to tmux.conf"
                } else {
                    "by the bell"
                }
                .into(),
            ],
        ]);
    }
    // Query the kitty keyboard protocol, modifyOtherKeys and the terminal's name (XTVERSION).
    let replies = match query_terminal("\x1b[?u\x1b[?4m\x1b[>0q") {
        Ok(replies) => replies.to_lowercase(),
        Err(_) => {
            return print::table([vec![
                "Terminal".into(),
                "not checked: run `cuebar doctor` in the terminal that you use".into(),
            ]]);
        }
    };
    let sequences = || replies.split('\x1b');
    let has_extended_keys = sequences()
        .any(|reply| reply.starts_with("[?") && reply.ends_with('u') || reply.starts_with("[>4;"));
    let has_notifications = TERMINALS_WITH_NOTIFICATIONS
        .iter()
        .any(|name| replies.contains(name));
    let has_osc52 = sequences().any(|reply| {
        reply
            .strip_suffix('c')
            .is_some_and(|features| features.split(';').any(|feature| feature == "52"))
    });
    print::table([
        verdict(
            "Shift+Enter",
            has_extended_keys,
            "no: use Ctrl+J for a new line, or a terminal with the kitty keyboard protocol",
        ),
        clipboard_row(
            has_osc52,
            "not advertised: if copying does nothing, allow OSC 52 in the terminal's settings, or use one that has it",
        ),
        verdict(
            "Notifications",
            has_notifications,
            "by the bell: turn on the terminal's alert for it",
        ),
    ])
}
