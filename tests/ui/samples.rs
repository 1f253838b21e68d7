//! Panes, cues and commands to put on the desk.

use std::sync::Arc;

use cuebar::config::{Config, CustomCommand, Project};
use cuebar::protocol::*;
use cuebar::protocol::{AgentCommand, Catalog, DefinedIn, Offer, PaneDetails, Uptime};
use cuebar::ui::ClientDirs;

pub const API: PaneId = PaneId(1);
pub const WEB: PaneId = PaneId(2);
pub const DOCS: PaneId = PaneId(3);
pub const MODEL_WARNING: &str = "The agent saves the choice as your default";

pub fn config(text: &str) -> Config {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.toml"), text).unwrap();
    Config::load(folder.path()).unwrap()
}

pub fn programs() -> Vec<Program> {
    let program = |title: &str, name: &str| Program {
        title: title.into(),
        command: vec![name.into()],
    };
    vec![
        program("Claude Code", "claude"),
        program("Codex", "codex"),
        program("Shell", "sh"),
    ]
}

pub fn machine() -> ClientDirs {
    ClientDirs {
        cwd: "/home/ada/shop".into(),
        home: "/home/ada".into(),
    }
}

pub fn restorable() -> Vec<Restorable> {
    let pane = |id, name: &str, queued| Restorable {
        id,
        command: vec!["claude".into()],
        superseded: false,
        stopped: false,
        name: name.into(),
        cwd: "/home/ada/shop".into(),
        queued,
    };
    vec![pane(API, "api", 2), pane(WEB, "web", 0)]
}

pub fn command(text: &str, description: &str, origin: DefinedIn) -> AgentCommand {
    AgentCommand {
        text: text.into(),
        description: description.into(),
        arguments: None,
        warning: None,
        origin,
    }
}

fn catalog() -> Catalog {
    let built_in = |text, description| command(text, description, DefinedIn::BuiltIn);
    let commands = vec![
        AgentCommand {
            warning: Some("This drops the conversation.".into()),
            ..built_in("/clear", "Start a new conversation")
        },
        AgentCommand {
            arguments: Some("folder".into()),
            ..built_in("/add-dir", "Let the agent work in another folder")
        },
        built_in("/usage", "Show what is left of your plan"),
        command("$ship", "Tag and publish a release", DefinedIn::Home),
        command("/migrate", "Write a database migration", DefinedIn::Project),
    ];
    let lint = CustomCommand::prompt(
        "lint",
        "Run the linter on {{branch}} and fix what it finds.",
    );
    Catalog {
        commands,
        project: Project {
            commands: vec![lint],
            ..Project::default()
        },
    }
}

pub fn cue(id: usize, text: &str) -> CueInfo {
    CueInfo {
        id: CueId(id as u64),
        text: text.into(),
        state: CueState::Queued,
        reason: Some(Reason::Draft),
        detail: "waits for your draft".into(),
        source: Source::Click,
        from: None,
        command: None,
    }
}

pub fn pane(id: u64, name: &str, now: Uptime) -> PaneDetails {
    let offer = |button: &Button| match button {
        Button::Context => Offer::Popover,
        _ => Offer::Cue {
            label: format!("/{button}"),
            warning: (*button == Button::Model).then(|| MODEL_WARNING.into()),
        },
    };
    let repository = if name == "docs" {
        "/home/ada/handbook"
    } else {
        "/home/ada/shop"
    };
    PaneDetails {
        id: PaneId(id),
        info: PaneInfo {
            name: name.into(),
            profile: Some("claude".into()),
            pid: Some(100),
            host: None,
            connected: true,
            cost_usd: None,
            limits: Vec::new(),
            pull_request: None,
            check: None,
            cwd: repository.into(),
            branch: Some("main".into()),
            changes: None,
            state: State::Idle,
            state_detail: String::new(),
            status: Status::Idle,
            guessed: false,
            background: 0,
            input: InputState::Empty,
            model: Some("Opus".into()),
            context_percent: Some(31),
            context_tokens: Some(62_000),
            plan: Some(false),
            exit_code: None,
            paused: false,
            needs_you: false,
            asks: None,
            last_outcome: None,
            pause_reason: None,
            pause_detail: None,
            queue: Vec::new(),
            held: None,
            notice: None,
        },
        state_label: String::new(),
        next: None,
        status_since: now,
        repository: Some(repository.into()),
        worktree: None,
        has_setup: false,
        is_unstarted: false,
        runs: None,
        is_at_shell_prompt: false,
        continue_at: None,
        failed_check: None,
        failed_landing: None,
        runs_script: false,
        keeps_awake: false,
        last_cue: None,
        offers: Button::ALL
            .iter()
            .map(|button| (*button, offer(button)))
            .collect(),
        catalog: Arc::new(catalog()),
        review: Arc::default(),
        send_now: false,
        retry: false,
        suspended: false,
        shows_picker: false,
        receipts: Vec::new(),
        notice: None,
        has_turns: true,
        can_fork: true,
        last_reply: None,
        needs_person: None,
    }
}
