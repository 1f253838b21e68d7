//! Checks the agents, the config and the outer terminal, and names a remedy for each fault.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use super::{Exit, print, warn};
use crate::client::{Link, ask_terminal, copiers, missing_copier};
use crate::config::{Config, Paths, Project};
use crate::server::inspect;

/// Terminals that take cuebar's notifications, as their version replies name them.
const NOTIFYING: [&str; 5] = ["kitty", "ghostty", "wezterm", "iterm", "foot"];

fn config_problems(paths: &Paths) -> Vec<String> {
    let (profiles, mut problems) = inspect::profiles(paths);
    match Config::load(&paths.config) {
        Ok(config) => {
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

pub fn check_config(paths: &Paths, show: bool) -> Result<Exit> {
    let problems = config_problems(paths);
    if !problems.is_empty() {
        warn(&problems.join("\n"));
        return Ok(Exit::Error);
    }
    if show {
        say!("{}", Config::load(&paths.config)?.to_toml().trim_end());
        return Ok(Exit::Done);
    }
    let file = paths.config.join("config.toml");
    say!(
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

pub fn doctor(paths: &Paths) -> Result<Exit> {
    say!("cuebar {}", env!("CARGO_PKG_VERSION"));
    server(paths)?;
    say!(
        "config  {}\nlog     {}\n",
        paths.config.join("config.toml").display(),
        paths.log().display()
    );
    agents(paths)?;
    say!();
    terminal()?;
    let problems = config_problems(paths);
    say!(
        "\n{}",
        if problems.is_empty() {
            "The config has no mistakes.".into()
        } else {
            print::plain(&problems.join("\n"))
        }
    );
    Ok(if problems.is_empty() {
        Exit::Done
    } else {
        Exit::Error
    })
}

fn server(paths: &Paths) -> Result<()> {
    let Some(Link { server, .. }) = Link::find(paths)? else {
        say!("server  not running");
        return Ok(());
    };
    say!("server  cuebar {}, process {}", server.version, server.pid);
    if let Some(place) = inspect::started_where(server.pid) {
        say!("        started {}", print::plain(&place));
        if cfg!(target_os = "macos") {
            say!(
                "        Every pane has the Keychain and the folder permissions of that start. If an agent is logged out\n        \
                 or may not read a folder, run `cuebar shutdown`, then `cuebar restore` in a terminal on this Mac"
            );
        }
    }
    Ok(())
}

fn clipboard(by_terminal: bool, remedy: &str) -> Vec<String> {
    let verdict = match (copiers().first(), missing_copier()) {
        (Some(copier), _) => format!("yes, through {}", copier.name),
        _ if by_terminal => "yes".into(),
        (None, Some(package)) => {
            format!("not advertised: if copying does nothing, install {package}")
        }
        (None, None) => remedy.into(),
    };
    vec!["Clipboard".into(), verdict]
}

fn agents(paths: &Paths) -> Result<()> {
    let agents = inspect::agents(paths);
    let passed: Vec<Vec<String>> = (agents.iter())
        .flat_map(|agent| (agent.passed.iter()).map(|what| vec![agent.title.clone(), what.clone()]))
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
    if untested {
        say!(
            "Another version than the tested one usually works. If cuebar cannot read it, cues wait and the bar says so."
        );
    }
    say!();
    let heading = vec!["AGENT".into(), "CUEBAR PASSES".into()];
    print::table([heading].into_iter().chain(passed))
}

fn output(program: &Path, arguments: &[&str]) -> String {
    let output = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output();
    output
        .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .unwrap_or_default()
}

fn terminal() -> Result<()> {
    let verdict = |what: &str, works: bool, otherwise: &str| {
        vec![
            what.to_owned(),
            if works { "yes" } else { otherwise }.to_owned(),
        ]
    };
    if std::env::var_os("TMUX").is_some() {
        let option =
            |scope: &str, name: &str| output(Path::new("tmux"), &["show-options", scope, name]);
        return print::table([
            verdict(
                "Shift+Enter",
                matches!(&*option("-sv", "extended-keys"), "on" | "always"),
                "no: add `set -s extended-keys on` and `set -as terminal-features 'xterm*:extkeys'` to tmux.conf",
            ),
            clipboard(
                option("-sv", "set-clipboard") == "on",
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
    // The kitty keyboard protocol, modifyOtherKeys, and the terminal's name.
    let replies = match ask_terminal("\x1b[?u\x1b[?4m\x1b[>0q") {
        Ok(replies) => replies.to_lowercase(),
        Err(_) => {
            return print::table([vec![
                "Terminal".into(),
                "not checked: run `cuebar doctor` in the terminal that you use".into(),
            ]]);
        }
    };
    let sequences = || replies.split('\x1b');
    let keys = sequences()
        .any(|reply| reply.starts_with("[?") && reply.ends_with('u') || reply.starts_with("[>4;"));
    let known = NOTIFYING.iter().any(|name| replies.contains(name));
    let copies = sequences().any(|reply| {
        reply
            .strip_suffix('c')
            .is_some_and(|features| features.split(';').any(|feature| feature == "52"))
    });
    print::table([
        verdict(
            "Shift+Enter",
            keys,
            "no: use Ctrl+J for a new line, or a terminal with the kitty keyboard protocol",
        ),
        clipboard(
            copies,
            "not advertised: if copying does nothing, allow OSC 52 in the terminal's settings, or use one that has it",
        ),
        verdict(
            "Notifications",
            known,
            "by the bell: turn on the terminal's alert for it",
        ),
    ])
}
