//! Finding the person's own commands and skills.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::Path;

use cuebar::agent::PlaceholderValues;
use cuebar::protocol::{AgentCommand, DefinedIn};

use crate::{off_loop, shipped, write};

/// What an agent in `home/app` has beside its built-in commands.
fn found(name: &str, home: &Path) -> Vec<AgentCommand> {
    let (profile, env) = (
        shipped(name),
        BTreeMap::from([("HOME".into(), home.display().to_string())]),
    );
    let mut all = cuebar::system::catalog::commands(
        &off_loop(),
        &profile,
        &PlaceholderValues::new(&profile, &home.join("app"), &env, &off_loop()),
    );
    all.retain(|command| command.origin != DefinedIn::BuiltIn);
    all
}

fn listed(name: &str, files: &[(&str, &str)]) -> Vec<String> {
    let home = tempfile::Builder::new()
        .prefix("odd [name]")
        .tempdir()
        .unwrap();
    for (path, text) in files {
        write(home.path().join(path), text);
    }
    found(name, home.path())
        .iter()
        .map(|command| format!("{} {}", command.text, command.description))
        .collect()
}

#[test]
fn each_agent_finds_its_commands_and_skills() {
    let skill = "---\nname: ship\ndescription: Ship it\n---\n";
    let cases = [
        (
            "claude",
            "app/.claude/commands/git/note.md",
            skill,
            "/git:note Ship it",
        ),
        (
            "codex",
            ".codex/skills/folder/SKILL.md",
            skill,
            "$ship Ship it",
        ),
        (
            "gemini",
            "app/.gemini/commands/git/note.toml",
            "description = 'Note it'\nprompt = 'Go'",
            "/git:note Note it",
        ),
        (
            "opencode",
            ".config/opencode/commands/git/note.md",
            "---\ndescription: Note it\n---\n",
            "/git/note Note it",
        ),
        (
            "cline",
            "app/.cline/workflows/note.md",
            "Just text",
            "/note ",
        ),
        (
            "copilot",
            "app/.github/skills/ship/SKILL.md",
            skill,
            "/ship Ship it",
        ),
    ];
    for (name, path, text, row) in cases {
        assert_eq!(listed(name, &[(path, text)]), [row]);
    }
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let markdown = "\u{feff}---\r\ndescription: >-\r\n  Two\r\n  lines\r\n---\r\n";
    assert_eq!(
        listed("claude", &[(".claude/commands/a.md", markdown)]),
        ["/a Two lines"]
    );
}

#[test]
fn what_the_agent_refuses_is_left_out() {
    let files = [
        (".gemini/commands/bom.toml", "\u{feff}prompt = 'Go'"),
        (".gemini/commands/broken.toml", "prompt = "),
        (".gemini/commands/empty.toml", "description = 'No prompt'"),
        (".gemini/commands/good one.toml", "prompt = 'Go'\r\n"),
    ];
    assert_eq!(listed("gemini", &files), ["/good_one "]);
    let hidden = "---\nuser-invocable: False # for the model\n---\n";
    assert!(listed("claude", &[(".claude/skills/a/SKILL.md", hidden)]).is_empty());
}

#[test]
fn a_skill_is_left_out_if_a_built_in_command_would_run_in_its_place() {
    let files = [
        (".claude/skills/release-notes/SKILL.md", "Write them"),
        (".claude/skills/loop/SKILL.md", "Go round"),
    ];
    assert_eq!(listed("claude", &files), ["/loop "]);
}

#[test]
fn a_plugin_counts_only_while_it_is_on() {
    let skill = "---\ndescription: Mine\n---\n";
    let config = "[plugins.'on@shop']\n[plugins.'off@shop']\nenabled = false";
    let files = [
        (".codex/config.toml", config),
        (".codex/plugins/cache/shop/on/1/skills/a/SKILL.md", skill),
        (".codex/plugins/cache/shop/off/1/skills/b/SKILL.md", skill),
    ];
    assert_eq!(listed("codex", &files), ["$on:a Mine"]);
}

#[test]
fn settings_with_comments_give_commands_and_endless_nesting_does_no_harm() {
    let settings = r#"{"command": {"a": {"description": "Mine"}, /* more */ }}"#;
    let files = [
        ("app/opencode.jsonc", settings),
        ("app/opencode.json", &"[".repeat(100_000)),
    ];
    assert_eq!(listed("opencode", &files), ["/a Mine"]);
}

#[test]
fn a_broken_file_costs_only_its_description() {
    let files = [
        (".claude/commands/open.md", "---\ndescription: never closed"),
        (
            ".claude/commands/odd.md",
            "---\nargument-hint: [a] [b\ndescription: a: \u{1b}[31mb\n---\n",
        ),
        (".claude/commands/two words.md", ""),
        (".claude/commands/model.md", "Built-in commands win"),
    ];
    assert_eq!(listed("claude", &files), ["/odd a: [31mb", "/open "]);
}

#[test]
fn symlinks_are_followed_and_a_loop_or_a_dead_link_does_no_harm() {
    let home = tempfile::tempdir().unwrap();
    let at = |path| home.path().join(path);
    write(at("dotfiles/fix.md"), "Fix $ARGUMENTS");
    write(at("app/.claude/commands/.hidden.md"), "");
    symlink(at("dotfiles"), at("app/.claude/commands/mine")).unwrap();
    symlink(at("dotfiles"), at("dotfiles/again")).unwrap();
    symlink(at("gone"), at("dotfiles/dead.md")).unwrap();
    let all = found("claude", home.path());
    assert!(
        all.len() < 5 && all.iter().all(|command| command.text.ends_with(":fix")),
        "{all:?}"
    );
    let fix = all
        .iter()
        .find(|command| command.text == "/mine:fix")
        .unwrap();
    assert_eq!(
        (fix.origin, fix.arguments.is_some()),
        (DefinedIn::Project, true)
    );
}
