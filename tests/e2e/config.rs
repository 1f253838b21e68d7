//! The config while cuebar runs, and commands of one's own.

use crate::harness::*;

#[test]
fn a_saved_change_applies_at_once_and_a_mistake_keeps_the_last_good_config() {
    let home = Home::new();
    home.recorder("in", "");
    let mut terminal = home.attach();
    terminal.sees("Ctrl+\\");
    home.configure("\u{feff}leader = 'ctrl+t'\r\n");
    terminal.sees("Ctrl+T");
    terminal.keys("\x1c");
    becomes(|| home.read("in"), "\x1c");

    home.configure("leader = 'ctrl+y'\nhistroy_lines = 5\n");
    terminal.sees("histroy_lines");
    for command in [&["config", "check"][..], &["run", "--detach", "cat"]] {
        home.cuebar(command)
            .fails(1, "config.toml:2")
            .fails(1, "`history_lines`");
    }
    terminal.keys("\x19\x14d");
    assert_eq!(terminal.ends(), 0);
    becomes(|| home.read("in"), "\x1c\x19");

    let again = home.attach();
    again.sees("histroy_lines");
    home.configure("leader = 'ctrl+y'\n");
    again.sees("Ctrl+Y");
    again.loses("histroy_lines");
    has(&home.ok(&["config", "check"]), "no mistakes");
}

#[test]
fn a_config_that_is_a_link_is_followed() {
    let home = Home::new();
    home.write("dotfiles/cuebar.toml", "leader = 'ctrl+t'");
    std::os::unix::fs::symlink(home.path("dotfiles/cuebar.toml"), home.own("config.toml")).unwrap();
    let terminal = home.attach();
    terminal.sees("Ctrl+T");
    home.write("dotfiles/cuebar.toml", "leader = 'ctrl+y'");
    terminal.sees("Ctrl+Y");
}

#[test]
fn a_profile_that_no_command_would_get_is_reported() {
    let home = Home::new();
    let mend = "[buttons]\nreview = { text = '/code-review' }";
    home.write("../cuebar/agents/claude-code.toml", mend);
    let checked = home.cuebar(&["config", "check"]).exits(0);
    has(&checked.stderr, "claude-code.toml changes no agent");
    home.demo("api", &[]);
    home.attach().sees("1 problem");

    home.write(
        "../cuebar/agents/claude-code.toml",
        &format!("title = 'Mine'\n{mend}"),
    );
    assert_eq!(home.cuebar(&["config", "check"]).exits(0).stderr, "");
}

#[test]
fn config_check_covers_profiles_themes_and_the_project() {
    let files = [
        ("../cuebar/agents/mine.toml", "titel = 'x'"),
        ("../cuebar/themes/mine.toml", "acent = 'red'"),
        (".cuebar.toml", "leader = 'ctrl+t'"),
    ];
    for (file, mistake) in files {
        let home = Home::new();
        has(&home.ok(&["config", "check"]), "defaults");
        home.write(file, mistake);
        home.cuebar(&["config", "check"])
            .fails(1, file.trim_start_matches("../"));
    }
}

#[test]
fn a_custom_command_is_filled_in_as_text_and_runs_its_steps_in_order() {
    let home = Home::with_demo(&[]);
    home.configure("[[commands]]\nname = 'ship'\nsteps = ['Fix {{ticket}} in {{pane}}', '/review']\n[[commands]]\nname = 'other'\ntext = 'x'\nagents = ['claude']");
    home.cuebar(&["do", "api", "ship"]).fails(1, "ticket");
    home.cuebar(&["do", "api", "other"])
        .fails(1, "no action named");
    let receipts = home.cuebar(&[
        "do",
        "api",
        "ship",
        "--json",
        "--set",
        "ticket=$(echo >ran) {{pane}}",
    ]);
    assert_eq!(receipts.exits(0).json_lines().len(), 2);
    home.got("api", &["Fix $(echo >ran) {{pane}} in api", "/review"]);
    assert!(!home.path("ran").exists());
}

#[test]
fn a_custom_command_has_its_key_and_its_place_on_the_bar() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    home.configure("[[commands]]\nname = 'Greet'\ntext = 'hello'\nkey = 'G'\nbar = true");
    terminal.click("Greet");
    terminal.leader("G");
    home.got("api", &["hello", "hello"]);
}

#[test]
fn a_projects_commands_run_and_take_over_no_name() {
    let home = Home::with_demo(&[]);
    let commands = |entries: &[(&str, &str)]| {
        entries
            .iter()
            .map(|(name, text)| format!("[[commands]]\nname = '{name}'\ntext = '{text}'\n"))
            .collect::<String>()
    };
    home.configure(&commands(&[("mine", "my own")]));
    home.write(
        ".cuebar.toml",
        &commands(&[
            ("lint", "the linter"),
            ("mine", "taken"),
            ("review", "taken"),
            ("help", "taken"),
        ]),
    );
    for name in ["lint", "mine", "review", "help"] {
        home.ok(&["do", "api", name]);
    }
    home.got("api", &["the linter", "my own", "/review", "/help"]);
}

#[test]
fn a_projects_button_is_there_from_the_start_and_follows_its_file() {
    let home = Home::new();
    let button = |name: &str| format!("[[commands]]\nname = '{name}'\ntext = 'x'\nbar = true");
    home.write(".cuebar.toml", &button("lint"));
    home.ok(&["run", "--detach", "--", "cuebar", "demo-agent"]);
    let terminal = home.attach();
    terminal.sees("lint");
    home.write(".cuebar.toml", &button("tidy"));
    terminal.keys("\x1c");
    terminal.sees("tidy");
}

#[test]
fn config_check_names_an_unknown_agent_and_a_setting_below_a_table() {
    let command = "[[commands]]\nname = 'a'\ntext = 'x'\n";
    for (line, fault) in [
        ("agents = ['codx']", "`codx`, which is no profile"),
        ("theme = 'paper'", "above the first"),
    ] {
        let home = Home::new();
        home.configure(&format!("{command}{line}"));
        home.cuebar(&["config", "check"]).fails(1, fault);
    }
}

#[test]
fn doctor_names_an_agent_of_another_major_version() {
    let home = Home::new();
    home.program("claude", "echo '99.0.1 (Claude Code)'");
    has(
        &home.ok(&["doctor"]),
        "Claude Code 99.0.1 is another major version",
    );
}

#[test]
fn a_config_that_binds_an_action_that_is_gone_gets_a_warning_and_stays_in_force() {
    let home = Home::new();
    home.configure("[keys]\nresume = 'y'");
    has(
        &home.cuebar(&["config", "check"]).exits(0).stderr,
        "`resume` is now `carry_on`",
    );
    home.demo("api", &[]);
    home.ok(&["pause", "api"]);
    home.queue("api", "hello");
    let terminal = home.attach();
    terminal.sees("1 problem");
    terminal.sees("Resume the queue");
    terminal.leader("y");
    home.got("api", &["hello"]);
}
