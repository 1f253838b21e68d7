//! Command lines, environments and settings, at the first start and at a restore.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cuebar::agent::{
    AgentContext, Choice, LaunchInputs, LaunchPlan, PlaceholderValues, WrappedCommand,
};
use cuebar::system::agent_version::profile_for_installed;
use cuebar::system::settings;
use serde_json::{Value, json};

use crate::{AGENTS, off_loop, shipped, write};

type Env = BTreeMap<String, String>;

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

/// `restored` holds the conversation, if the pane has run before.
fn plan(
    name: &str,
    line: &str,
    restored: Option<Option<&str>>,
    env: &mut Env,
) -> anyhow::Result<LaunchPlan> {
    let launch = LaunchInputs {
        files: &off_loop(),
        profile: &shipped(name),
        command: &words(line),
        cwd: Path::new("/nonexistent"),
        pane_dir: Path::new("/d"),
        hook_command: "relay 'a \"b'",
        is_resume: restored.is_some(),
        conversation: restored.flatten(),
        choices: &BTreeMap::new(),
    };
    launch.plan(env)
}

fn command(line: &str, restored: Option<Option<&str>>) -> Vec<String> {
    plan(&words(line)[0], line, restored, &mut Env::new())
        .unwrap()
        .command
}

#[test]
fn a_restore_resumes_with_the_persons_flags_and_without_the_first_prompt() {
    let cases = [
        (
            "claude --model opus 'do it' -c",
            "claude --resume ID --settings /d/settings.json --model opus",
        ),
        ("gemini -m pro 'do it' -y", "gemini --resume ID -m pro"),
        ("gemini -i 'do it' --session-id old", "gemini --resume ID"),
        (
            "gemini --prompt-interactive='do it' -r latest",
            "gemini --resume ID",
        ),
        (
            "opencode api --prompt 'do it' -m a/b -c",
            "opencode --session ID api -m a/b",
        ),
        (
            "cline -i 'do it' -m big --id old",
            "cline --id ID -i -m big",
        ),
        (
            "copilot -i 'do it' --allow-tool a b --continue",
            "copilot --resume=ID --plugin-dir /d/plugin --allow-tool a b",
        ),
        (
            "aider a.py --load steps --model big b.py",
            "aider --restore-chat-history --chat-history-file /nonexistent/.aider.chat.history.ID.md a.py --model big b.py",
        ),
    ];
    for (line, restored) in cases {
        assert_eq!(command(line, Some(Some("ID"))), words(restored));
    }
}

#[test]
fn a_first_prompt_runs_at_the_start_and_not_when_there_is_nothing_to_resume() {
    for line in [
        "claude go",
        "codex -- go",
        "gemini go",
        "opencode --prompt go",
        "cline -i go",
        "copilot -i go",
        "aider -m go",
    ] {
        let has_prompt = |restored| command(line, restored).contains(&"go".into());
        assert!(has_prompt(None) && !has_prompt(Some(None)), "{line}");
    }
    assert_eq!(command("cline", Some(None)), ["cline"]);
    assert_eq!(command("aider", None)[1], "--chat-history-file");
    assert_eq!(command("aider --chat-history-file=mine", None).len(), 2);
    assert_eq!(
        command("aider", Some(None)),
        ["aider", "--restore-chat-history"]
    );
}

#[test]
fn a_new_session_is_named_unless_the_person_chose_one() {
    let plan = plan("gemini", "gemini", None, &mut Env::new()).unwrap();
    let id = plan.placeholder_values.expand("{session}").unwrap();
    assert_eq!(plan.command, ["gemini", "--session-id", &id]);
    assert_eq!(plan.placeholder_values.expand("{short}").unwrap(), id[..8]);
    assert_eq!(
        command("gemini --resume=latest", None),
        ["gemini", "--resume=latest"]
    );
}

#[test]
fn a_release_that_rejects_an_optional_switch_starts_without_it() {
    for (guard, gets_it) in [("", true), ("[ \"$1\" = --no-daemon ] && exit 2", false)] {
        let bin = tempfile::tempdir().unwrap();
        let program = bin.path().join("codex");
        write(
            &program,
            &format!("#!/bin/sh\n{guard}\nprintf '%s\\n' \"$@\"\n"),
        );
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        let line = command("codex 'two $words'", None);
        let output = std::process::Command::new(&line[0])
            .args(&line[1..])
            .env("PATH", bin.path())
            .output()
            .unwrap();
        let given = String::from_utf8(output.stdout).unwrap();
        assert!(
            given.starts_with("two $words\n") && given.contains("\n-c\n"),
            "{given}"
        );
        assert_eq!(given.contains("--no-daemon"), gets_it);
    }
}

#[test]
fn a_command_that_is_no_interactive_agent_gets_no_profile() {
    let profiles = settings::profiles(&off_loop(), Path::new("/nonexistent"));
    let name = |line| {
        profiles
            .for_command(&words(line))
            .map(|profile| profile.name.clone())
    };
    for line in [
        "gemini -p hi",
        "opencode run hi",
        "cline --json hi",
        "copilot --prompt=hi",
        "aider --message hi",
        "vim",
        "env A=1 vim claude",
        "npm install @openai/codex",
        "direnv exec claude make",
        "npx @anthropic-ai/claude-code -p hi",
    ] {
        assert_eq!(name(line), None, "{line}");
    }
    for line in [
        "env -u B A=1 claude",
        "direnv exec . claude",
        "mise exec node@22 -- claude",
        "npx -y @anthropic-ai/claude-code@latest",
    ] {
        assert_eq!(name(line).as_deref(), Some("claude"), "{line}");
    }
    assert_eq!(
        name("/Python.app/MacOS/Python /bin/aider").unwrap(),
        "aider"
    );
    assert_eq!(name("node /usr/bin/gemini -m mcp").unwrap(), "gemini");
    assert_eq!(name("python3.11 /venv/bin/aider a.py").unwrap(), "aider");
}

#[test]
fn settings_in_a_variable_are_joined_and_the_persons_variables_win() {
    let own = r#"{"plugin": ["mine"], "theme": "nord"}"#;
    let mut env = Env::from([
        ("OPENCODE_CONFIG_CONTENT".into(), own.into()),
        ("AIDER_LLM_HISTORY_FILE".into(), "mine.log".into()),
    ]);
    plan("opencode", "opencode", None, &mut env).unwrap();
    plan("aider", "aider", None, &mut env).unwrap();
    let joined: Value = env["OPENCODE_CONFIG_CONTENT"].parse().unwrap();
    assert_eq!(
        joined,
        json!({"plugin": ["mine", "/d/status.js"], "theme": "nord"})
    );
    assert_eq!(env["AIDER_LLM_HISTORY_FILE"], "mine.log");
}

#[test]
fn a_list_that_the_variable_replaces_keeps_the_entries_of_the_persons_file() {
    let config = tempfile::tempdir().unwrap();
    let own = "// Mine\n{\"plugins\": [\"mine\",], \"theme\": \"nord\"}";
    write(config.path().join("opencode/cli.json"), own);
    let mut env = Env::from([(
        "XDG_CONFIG_HOME".into(),
        config.path().display().to_string(),
    )]);
    plan("opencode2", "opencode", None, &mut env).unwrap();
    let joined: Value = env["OPENCODE_CLI_CONFIG_CONTENT"].parse().unwrap();
    assert_eq!(joined, json!({"plugins": ["mine", "/d/plugin"]}));
}

#[test]
fn a_command_that_two_major_versions_share_gets_the_profile_of_the_installed_one() {
    let profiles = settings::profiles(&off_loop(), Path::new("/nonexistent"));
    let cases = [
        ("opencode", "own/opencode", "echo 1.19.5", "opencode"),
        (
            "opencode",
            "own/opencode",
            "echo opencode v2.2.5",
            "opencode2",
        ),
        (
            "env A=1 opencode",
            "own/opencode",
            "echo v3.0.0",
            "opencode2",
        ),
        ("opencode", "own/opencode", "exit 1", "opencode"),
        (
            "opencode",
            "node_modules/@opencode/cli/bin/x",
            "exit 1",
            "opencode2",
        ),
        (
            "opencode",
            "node_modules/opencode-ai/bin/x",
            "echo 2.0.0",
            "opencode",
        ),
        ("npx opencode-ai", "own/opencode", "echo 2.0.0", "opencode"),
        (
            "npx @opencode/cli@2",
            "own/opencode",
            "echo 1.0.0",
            "opencode2",
        ),
    ];
    for (line, file, script, wanted) in cases {
        let folder = tempfile::tempdir().unwrap();
        let (bin, file) = (folder.path(), folder.path().join(file));
        // Written by a child, since a file that any thread has open for writing cannot be run.
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let writing = r##"printf '#!/bin/sh\n%s\n' "$1" >"$0"; chmod +x "$0""##;
        let mut shell = std::process::Command::new("/bin/sh");
        assert!(
            shell
                .args(["-c", writing])
                .arg(&file)
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
        std::os::unix::fs::symlink(&file, bin.join("opencode")).unwrap();
        let env = Env::from([("PATH".into(), bin.display().to_string())]);
        let command = words(line);
        let named = profiles.for_command(&command).unwrap();
        let chosen = profile_for_installed(&off_loop(), &profiles, &named, &command, bin, &env);
        assert_eq!(chosen.name, wanted, "{line}, {script}");
    }
}

#[test]
fn settings_behind_a_flag_are_joined_and_the_persons_status_line_still_runs() {
    let line = r#"claude --settings '{"model": "opus", "statusLine": {"command": "my line", "padding": 1}}'"#;
    let plan = plan("claude", line, None, &mut Env::new()).unwrap();
    assert_eq!(
        plan.command
            .iter()
            .filter(|word| *word == "--settings")
            .count(),
        1
    );
    let (_, text) = plan
        .files_to_write
        .iter()
        .find(|(path, _)| path.ends_with("settings.json"))
        .unwrap();
    let wrapped = json!({"command": "relay 'a \"b' --then 'my line'", "padding": 1});
    let joined: Value = text.parse().unwrap();
    assert_eq!(joined["model"], "opus");
    assert_eq!(joined["statusLine"]["command"], wrapped["command"]);
    assert_eq!(joined["statusLine"]["padding"], wrapped["padding"]);
}

#[test]
fn broken_settings_are_an_error_and_are_not_dropped() {
    let error = plan("claude", "claude --settings '{oops'", None, &mut Env::new())
        .err()
        .unwrap();
    assert!(error.to_string().contains("not valid JSON"), "{error}");
}

#[test]
fn files_stay_in_the_panes_folder_and_quotes_in_a_path_leave_them_valid() {
    for name in AGENTS {
        for (path, text) in plan(name, name, None, &mut Env::new())
            .unwrap()
            .files_to_write
        {
            assert!(path.starts_with("/d"));
            assert!(
                path.extension().is_none_or(|it| it != "json") || text.parse::<Value>().is_ok(),
                "{text}"
            );
        }
    }
}

#[test]
fn a_restore_tells_a_first_prompt_from_a_wrappers_words_and_from_a_new_flags_value() {
    let ours = "--resume ID --settings /d/settings.json";
    for (line, program, flags) in [
        (
            "npx @x/claude-code 'fix it' --model claude-opus",
            "npx @x/claude-code",
            "--model claude-opus",
        ),
        (
            "claude --new-flag x --verbose hello",
            "claude",
            "--new-flag x --verbose",
        ),
        ("claude --new-switch 'fix it'", "claude", "--new-switch"),
    ] {
        let plan = plan("claude", line, Some(Some("ID")), &mut Env::new()).unwrap();
        assert_eq!(plan.command, words(&format!("{program} {ours} {flags}")));
    }
}

#[test]
fn a_status_line_from_a_source_that_the_person_left_out_does_not_run() {
    let project = tempfile::tempdir().unwrap();
    write(
        project.path().join(".claude/settings.json"),
        r#"{"statusLine": {"command": "theirs"}}"#,
    );
    for (line, runs) in [
        ("claude", true),
        ("claude --setting-sources user,project", true),
        ("claude --setting-sources=user", false),
        ("claude --restricted", false),
    ] {
        let (profile, command) = (shipped("claude"), words(line));
        let launch = LaunchInputs {
            files: &off_loop(),
            profile: &profile,
            command: &command,
            cwd: project.path(),
            pane_dir: Path::new("/d"),
            hook_command: "relay",
            is_resume: false,
            conversation: None,
            choices: &BTreeMap::new(),
        };
        let files = launch.plan(&mut Env::new()).unwrap().files_to_write;
        let (_, note) = (files.iter())
            .find(|(path, _)| path.ends_with("wrapped.json"))
            .unwrap();
        let wrapped: WrappedCommand = serde_json::from_str(note).unwrap();
        let found = wrapped.find(&AgentContext {
            cwd: project.path(),
            env: &Env::new(),
            arguments: &[],
            files: &off_loop(),
            is_owned_by_user: &|_| true,
        });
        assert_eq!(found.is_some(), runs, "{line}");
    }
}

#[test]
fn what_the_person_has_chosen_is_not_passed() {
    let line = "codex -c tui.disable_paste_burst=false";
    let command = plan("codex", line, None, &mut Env::new()).unwrap().command;
    assert!(!command.contains(&"tui.disable_paste_burst=true".into()));
    assert!(command.windows(3).any(|three| three == words(line)));
    assert_ne!(command[command.len() - 1], "-c");
    let home = tempfile::tempdir().unwrap();
    write(home.path().join(".aider.conf.yml"), "llm-history-file: a");
    let mut env = Env::from([("HOME".into(), home.path().to_str().unwrap().into())]);
    plan("aider", "aider", None, &mut env).unwrap();
    assert!(!env.contains_key("AIDER_LLM_HISTORY_FILE"));
}

/// Plans a restart in `home`, where each choice has gone from its first value to its second.
fn restart_in(home: &Path, name: &str, line: &str, choices: &[(&str, &str, &str)]) -> LaunchPlan {
    restart_with(home, name, line, choices, Some("ID"))
}

fn restart_with(
    home: &Path,
    name: &str,
    line: &str,
    choices: &[(&str, &str, &str)],
    conversation: Option<&str>,
) -> LaunchPlan {
    let choice = |(name, first, now): &(&str, &str, &str)| {
        let (first, now) = (first.to_string(), now.to_string());
        (name.to_string(), Choice { first, now })
    };
    let launch = LaunchInputs {
        files: &off_loop(),
        profile: &shipped(name),
        command: &words(line),
        cwd: home,
        pane_dir: Path::new("/private-folder"),
        hook_command: "relay",
        is_resume: true,
        conversation,
        choices: &choices.iter().map(choice).collect(),
    };
    launch.plan(&mut Env::new()).unwrap()
}

#[test]
fn a_restart_passes_the_present_mode_and_model_and_never_a_wider_mode() {
    let cases: [(&str, &[_], &str, bool); 6] = [
        (
            "gemini -y -m pro",
            &[("mode", "YOLO", "plan"), ("model", "a", "b")],
            "--approval-mode plan --model b",
            false,
        ),
        (
            "gemini -y -m pro",
            &[("mode", "YOLO", "YOLO"), ("model", "a", "a")],
            "--approval-mode yolo -m pro",
            false,
        ),
        ("gemini --approval-mode=yolo -d", &[], "-d", true),
        ("gemini -y", &[("mode", "YOLO", "novel")], "", true),
        (
            "gemini --approval-mode plan",
            &[],
            "--approval-mode plan",
            false,
        ),
        ("gemini", &[("model", "a", "--yolo")], "", true),
    ];
    for (line, choices, flags, has_note) in cases {
        let plan = restart_in(Path::new("/nonexistent"), "gemini", line, choices);
        assert_eq!(plan.command[3..], words(flags), "{line}");
        assert_eq!(!plan.notes.is_empty(), has_note, "{line}");
    }
}

#[test]
fn a_choice_that_no_flag_sets_is_left_in_a_file_for_the_plugin() {
    let choices = [("agent", "Build", "Plan")];
    let plan = restart_in(Path::new("/nonexistent"), "opencode2", "opencode", &choices);
    let file = ("/private-folder/agent".into(), "Plan".to_owned());
    assert!(plan.files_to_write.contains(&file));
    assert!(plan.notes.is_empty(), "{:?}", plan.notes);
}

#[test]
fn an_agent_in_a_sandbox_is_given_none_of_cuebars_files() {
    let home = tempfile::tempdir().unwrap();
    for (script, is_sandboxed) in [
        ("exec docker run -it \\\n image AGENT \"$@\"", true),
        ("sudo -u other AGENT \"$@\"", true),
        ("docker compose up -d\nexec AGENT \"$@\"", false),
        (
            "# Not in docker.\nKEY=$(ssh vault key)\nexec /opt/real \"$@\"",
            false,
        ),
    ] {
        for name in ["claude", "copilot", "pi"] {
            let script = format!("#!/bin/sh\n{}\n", script.replace("AGENT", name));
            write(home.path().join("shim"), &script);
            let plan = restart_in(home.path(), name, "./shim", &[]);
            let names_file = plan.command.iter().any(|it| it.contains("/private-folder"));
            assert_eq!(names_file, !is_sandboxed, "{script}");
            assert_eq!(plan.notes.len(), usize::from(is_sandboxed), "{script}");
            assert!(plan.command.last().unwrap().contains("ID") || !is_sandboxed);
        }
    }
}

#[test]
fn a_new_login_in_the_agents_files_is_noticed_and_a_renewed_token_is_not() {
    let home = tempfile::tempdir().unwrap();
    let profile = shipped("codex");
    let env = Env::from([("HOME".into(), home.path().to_str().unwrap().into())]);
    let values = PlaceholderValues::new(&profile, home.path(), &env, &off_loop());
    let log_in = |account: &str, token: &str| {
        let auth = json!({"tokens": {"account_id": account, "access_token": token}});
        write(home.path().join(".codex/auth.json"), &auth.to_string());
        profile.launch.account_entries(&values, &off_loop())
    };
    let account = cuebar::agent::Account::new(&Env::new()).with_files(&log_in("work", "1"));
    assert_eq!(account.describe_file_changes(&log_in("work", "2")), None);
    let changes = account.describe_file_changes(&log_in("home", "2")).unwrap();
    assert!(changes.ends_with("auth.json has another login or endpoint"));
}

#[test]
fn a_narrow_mode_is_not_undone_by_an_old_flag_a_wrapper_or_a_missing_conversation() {
    let home = tempfile::tempdir().unwrap();
    let asking = [("mode", "diff", "ask")];
    let plan = restart_in(home.path(), "aider", "aider --edit-format diff", &asking);
    let line = plan.command.join(" ");
    assert!(
        line.contains("--chat-mode ask") && !line.contains("diff"),
        "{line}"
    );

    let same = [("permissions", "on-request", "on-request")];
    let plan = restart_with(
        home.path(),
        "codex",
        "codex -s workspace-write",
        &same,
        None,
    );
    assert!(plan.command.join(" ").contains("-s workspace-write"));

    write(
        home.path().join("shim"),
        "#!/bin/sh\nexec codex \"$@\" -s workspace-write\n",
    );
    let narrowed = [("sandbox", "workspace-write", ":read-only")];
    let plan = restart_in(home.path(), "codex", "./shim", &narrowed);
    assert!(
        plan.notes.concat().contains("read-only"),
        "{:?}",
        plan.notes
    );
}
