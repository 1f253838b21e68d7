//! `cuebar demo`: a tour in a sample repository. It has a server of its own in a temporary folder, and
//! both are gone when its window ends.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Recipient;
use super::session::current_caller;
use crate::client::{self, ServerConnection, SignalPipe};
use crate::config::{Chord, Config, Paths};
use crate::demo::{shop, tour};
use crate::protocol::{Open, request};

/// The longest `TMPDIR` that leaves room in a socket's address for the paths below it.
const MAX_TEMP_DIR_BYTES: usize = 40;

/// Runs the tour until its window ends. Of `user_paths`, only the config is read.
pub fn run(user_paths: &Paths) -> Result<()> {
    client::terminal_size()?;
    // From here on a signal only ends the window, so that the clean-up never overlaps the start.
    let terminations = SignalPipe::catch_termination()?;
    let parent = temp_dir();
    let folder = tempfile::Builder::new()
        .prefix("cuebar-demo-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in(&parent)
        .with_context(|| format!("cannot make the tour's folder in {}", parent.display()))?;
    let root = folder.path().canonicalize()?;
    let paths = Paths::in_home(root.join("home"));

    let mut cleaner = start_cleaner(&root, &paths)?;
    let _ = folder.keep();

    let shown = show(&root, &paths, user_paths, terminations);
    // Waiting closes its input.
    let is_clean = cleaner.wait()?.success();
    shown?;
    ensure!(is_clean, "cannot end the tour in {}", root.display());
    print_line!(
        "The tour has ended, and its panes and files are gone. To start a real task, run `cuebar` in a repository of yours."
    );
    Ok(())
}

/// Starts a process that ends the tour's server and deletes `root` once its input is closed. That also
/// happens if this process is killed, or stopped together with its children.
fn start_cleaner(root: &Path, paths: &Paths) -> Result<Child> {
    let script = r#"trap '' INT TERM HUP; read -r _; "$0" shutdown; rm -rf "$1""#;
    Command::new("/bin/sh")
        .args(["-c", script])
        .args([&*std::env::current_exe()?, root])
        .env("CUEBAR_HOME", &paths.config)
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()
        .context("cannot run /bin/sh")
}

fn temp_dir() -> PathBuf {
    let usual = std::env::temp_dir();
    if usual.as_os_str().len() <= MAX_TEMP_DIR_BYTES {
        usual
    } else {
        "/tmp".into()
    }
}

/// Makes the repository in `root`, starts the server and its panes, and shows the window.
fn show(root: &Path, paths: &Paths, user_paths: &Paths, terminations: SignalPipe) -> Result<()> {
    shop::create(root)?;
    let leader = write_config(&paths.config, &user_paths.config)?;
    let mut caller = current_caller();
    caller.cwd = shop::main_checkout(root);
    let variables = [
        ("CUEBAR_HOME", paths.config.display().to_string()),
        (tour::FOLDER_VARIABLE, root.display().to_string()),
        (tour::LEADER_VARIABLE, leader.to_string()),
    ];
    (caller.env).extend(variables.map(|(name, value)| (name.to_owned(), value)));

    let server_env = [("CUEBAR_HOME", &*paths.config), ("TMPDIR", root)];
    let connect = || ServerConnection::connect_or_start_with_env(paths, &server_env);
    // The New task form preselects this agent, as the one that was last used in the repository.
    let agent = Open {
        command: vec![
            std::env::current_exe()?.display().to_string(),
            "demo-agent".into(),
        ],
        cwd: caller.cwd.clone(),
        ..Open::default()
    };
    let guide = Open {
        name: Some("guide".into()),
        ..agent.clone()
    };
    let (branch, prompt) = tour::OTHER_TASK;
    let other_task = Open {
        name: Some(branch.into()),
        worktree: Some(branch.into()),
        prompt: Some(prompt.into()),
        ..agent
    };
    for open in [guide, other_task] {
        Recipient::server(connect()?)
            .with_caller(caller.clone())
            .call(request::Open { open })?;
    }
    // With the check in place, the worktree above would have needed the user's consent.
    shop::add_check(root)?;
    // The exit message says how to come back, which is not possible here.
    client::attach(connect()?, caller, None, None, Some(terminations)).map(drop)
}

/// Writes a config with the user's leader and theme, and returns the leader. All other keys keep their
/// defaults, because the guide names them.
fn write_config(folder: &Path, user_folder: &Path) -> Result<Chord> {
    let config = Config::load(user_folder).unwrap_or_default();
    std::fs::create_dir(folder)?;
    let themes = user_folder.join("themes");
    if themes.is_dir() && config.theme != Config::default().theme {
        std::os::unix::fs::symlink(themes, folder.join("themes"))?;
    }
    let leader = if std::env::var_os("CUEBAR_PANE").is_some() {
        // The cuebar around this pane takes the user's leader, and would start a real task.
        let others = ["ctrl+g", "ctrl+]"].into_iter().flat_map(str::parse);
        let mut others = others.filter(|other| *other != config.leader);
        others.next().context("no key is free for the leader")?
    } else {
        config.leader
    };
    let settings = toml::Table::from_iter([
        ("leader".into(), String::from(leader).into()),
        ("theme".into(), config.theme.into()),
    ]);
    std::fs::write(folder.join("config.toml"), settings.to_string())?;
    Ok(leader)
}
