//! The config, themes and project files, as a person writes them.

use std::collections::BTreeMap;
use std::fs;

use cuebar::config::{Chord, Color, Config, CustomCommand, Project, Role, read_text};
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn load(text: &str) -> anyhow::Result<Config> {
    Config::load(folder(&[("config.toml", text)]).path())
}

fn key(text: &str) -> Chord {
    text.parse().unwrap()
}

#[test]
fn no_file_an_empty_file_and_a_copy_of_the_defaults_mean_the_same() {
    assert_eq!(Config::load(folder(&[]).path()).unwrap(), Config::default());
    assert_eq!(load("").unwrap(), Config::default());
    assert_eq!(
        load(include_str!("../config/config.toml")).unwrap(),
        Config::default()
    );
}

#[test]
fn bom_and_crlf_change_nothing() {
    let text = "leader = 'ctrl+g'\n[[commands]]\nname = 'a'\ntext = '''\none\ntwo\n'''\n";
    let windows = load(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(windows, load(text).unwrap());
    assert_eq!(windows.commands[0].steps, ["one\ntwo".into()]);
}

#[test]
fn a_mistake_names_the_file_the_line_and_the_fault_on_one_line() {
    for (text, expected) in [
        (
            "leader = 'ctrl+g'\nhistroy_lines = 5",
            "2: unknown setting `histroy_lines`; did you mean `history_lines`?",
        ),
        (
            "\n\ntheme = 'midnite'",
            "3: unknown theme `midnite`; did you mean `midnight`?",
        ),
        (
            "sidebar = 'allways'",
            "1: `sidebar`: unknown value `allways`; did you mean `always`?",
        ),
        ("notifications = 'yes'", "1: `notifications`: invalid type"),
        (
            "compact_from = 101",
            "1: `compact_from` must be from 0 to 100",
        ),
        ("history_lines = -1", "1: `history_lines` must be from 0 to"),
        (
            "leader = 'crtl+a'",
            "1: `leader`: unknown modifier `crtl`; did you mean `ctrl`?",
        ),
        ("leader = 'a'", "1: `leader`: typing needs a"),
        (
            "[keys]\npallete = 'k'",
            "2: unknown action `pallete`; did you mean `palette`?",
        ),
        (
            "[keys]\npalette = 'spcae'",
            "2: `palette`: unknown key `spcae`; did you mean `space`?",
        ),
        ("[keys]\npalette = 3", "2: `palette`: expected a key"),
        (
            "[keys]\nzoom = 'k'\nhelp = 'k'",
            "3: `help`: the key k already belongs to `zoom`",
        ),
        (
            "[keys]\nzoom = 'ctrl+\\'",
            "2: `zoom`: the key Ctrl+\\ is the leader",
        ),
        (
            "\n[[commands]]\nname = 'a'",
            "2: `a`: give one of `text`, `steps` and `run`",
        ),
        (
            "[[commands]]\nname = 'a'\ntxet = 'b'",
            "3: unknown setting `txet`; did you mean `text`?",
        ),
        (
            "[[commands]]\nname = 'a'\nsteps = []",
            "1: `a`: the text is empty",
        ),
        (
            "[[commands]]\nname = 'a'\ntext = \"\\u001b[A\"",
            "1: `a`: the text holds a control character",
        ),
        (
            "[[commands]]\nname='a'\ntext='b'\n[[commands]]\nname='A'\ntext='c'",
            "4: `A`: the name is already in use",
        ),
        ("\"\\u001b\\n\" = 1", "1: unknown setting"),
        (
            "theme\u{a0}= 'ember'",
            "1: `theme`: the line holds a no-break space",
        ),
        (
            "theme = “ember”",
            "1: `theme`: the line holds a curly quote",
        ),
        ("[keys]\nZoom = 'k'\nzoom = 'j'", "3: `zoom` is given twice"),
        ("theme = 'open", "1: `theme`: "),
    ] {
        let error = format!("{:#}", load(text).unwrap_err());
        assert!(
            error.contains(&format!("config.toml:{expected}")),
            "{error}"
        );
        assert!(!error.contains(char::is_control), "{error:?}");
    }
}

#[test]
fn what_is_not_a_small_text_file_is_refused_by_name() {
    let folder = folder(&[("large", &"x".repeat((1 << 20) + 1)), ("folder/file", "")]);
    fs::write(folder.path().join("binary"), b"a\n\xff").unwrap();
    for expected in [
        "large: larger than 1 MiB",
        "folder: not a regular file",
        "binary:2: not UTF-8",
    ] {
        let name = expected.split(':').next().unwrap();
        let error = read_text(&folder.path().join(name))
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_chosen_key_is_taken_from_the_action_that_had_it() {
    let config =
        load("[keys]\nzoom = ['d', 'f5']\n[[commands]]\nname='a'\ntext='b'\nkey='x'").unwrap();
    assert_eq!(config.keys.name_of(key("d")), Some("zoom"));
    assert_eq!(config.keys.name_of(key("z")), None);
    assert_eq!(config.keys.keys("detach"), []);
    assert_eq!(config.keys.keys("stop"), []);
    assert_eq!(config.keys.keys("help"), [key("?")]);
}

#[test]
fn spellings_of_one_key_are_equal() {
    for (a, b) in [
        ("shift+p", "P"),
        ("Ctrl+G", "ctrl-g"),
        ("space", " "),
        ("alt++", "alt-+"),
    ] {
        assert_eq!(key(a), key(b));
    }
    assert_ne!(key("p"), key("P"));
}

#[test]
fn placeholders_are_filled_once_as_text() {
    let command = CustomCommand::prompt(
        "fix",
        "{{ what }} on {{branch}}, {{what}} {{{{kept}} {{a: 1}}",
    );
    assert_eq!(command.placeholders(), ["what", "branch"]);
    let mut values = BTreeMap::from([("what".to_owned(), "{{branch}} $1 $(ls)".to_owned())]);
    assert_eq!(
        command.fill(&values).unwrap_err(),
        "`fix` needs a value for `branch`"
    );
    values.insert("branch".into(), "main".into());
    let filled = "{{branch}} $1 $(ls) on main, {{branch}} $1 $(ls) {{kept}} {{a: 1}}";
    assert_eq!(command.fill(&values).unwrap(), [filled.into()]);
}

#[test]
fn one_name_can_mean_a_different_command_for_each_agent() {
    let table = |agent| format!("[[commands]]\nname='a'\ntext='b'\nkey='k'\nagents=['{agent}']\n");
    let config = load(&(table("one") + &table("two"))).unwrap();
    let fits = |profile| {
        config
            .commands
            .iter()
            .map(|c| c.is_for(profile))
            .collect::<Vec<_>>()
    };
    assert_eq!(fits(Some("two")), [false, true]);
    assert_eq!(fits(None), [false, false]);
}

#[test]
fn own_prompts_come_first_and_can_replace_or_hide_the_shipped_ones() {
    let own = "[[prompts]]\nname = 'Commit'\ntext = 'mine'";
    let config = load(own).unwrap();
    assert_eq!(config.prompts[0].steps, ["mine".into()]);
    assert_eq!(config.prompts.len(), Config::default().prompts.len());
    assert_eq!(
        load(&format!("shipped_prompts = false\n{own}"))
            .unwrap()
            .prompts
            .len(),
        1
    );
}

#[test]
fn an_own_theme_inherits_what_it_leaves_out() {
    let files = [
        ("config.toml", "theme = 'mine'"),
        ("themes/mine.toml", "[colors]\naccent = '#102030'"),
    ];
    let config = Config::load(folder(&files).path()).unwrap();
    let theme = config
        .themes
        .iter()
        .find(|theme| theme.name == config.theme)
        .unwrap();
    for light in [false, true] {
        assert_eq!(theme.colors(light)[&Role::Accent], Color::Rgb(16, 32, 48));
        assert_eq!(
            theme.colors(light)[&Role::Button],
            config.themes[0].colors(light)[&Role::Button]
        );
    }
    let broken = folder(&[("themes/mine.toml", "[colors]\nacent = 'red'")]);
    let error = Config::load(broken.path()).unwrap_err().to_string();
    assert!(
        error.contains("mine.toml:2:") && error.contains("did you mean `accent`?"),
        "{error}"
    );
}

#[test]
fn a_project_adds_commands_and_prompts_and_takes_over_nothing() {
    let config = load("[[commands]]\nname = 'mine'\ntext = 'a'\nkey = 'k'").unwrap();
    let text = "leader = 'ctrl+a'
        commands = [
            { name = 'Mine', text = 'x' },
            { name = 'clear', text = 'x' },
            { name = '/model', text = 'x' },
            { name = 'lint', text = 'x', key = 'd' },
            { name = 'docs', text = 'x', key = 'k' },
            { name = 'bench', text = 'x', key = 'B' },
        ]
        prompts = [{ name = 'Commit', text = 'x' }, { name = 'Release notes', text = 'x' }]";
    let root = folder(&[(".git", ""), (".cuebar.toml", text), ("src/deep/file", "")]);
    let project = Project::load(&root.path().join("src/deep"), &config, &["/clear".into()]);
    let commands: Vec<_> = project
        .commands
        .iter()
        .map(|c| (c.name.as_str(), c.key))
        .collect();
    assert_eq!(
        commands,
        [("lint", None), ("docs", None), ("bench", Some(key("B")))]
    );
    assert_eq!(
        project.prompts,
        [CustomCommand::prompt("Release notes", "x")]
    );
    assert_eq!(project.problems.len(), 7, "{:#?}", project.problems);
    assert!(project.problems[0].contains(".cuebar.toml:1: a project may only add"));
}

#[test]
fn a_project_file_above_the_repository_is_not_read() {
    let root = folder(&[
        (".cuebar.toml", "prompts = [{name='a', text='b'}]"),
        ("repo/.git", ""),
    ]);
    let project = Project::load(&root.path().join("repo"), &Config::default(), &[]);
    assert_eq!(project, Project::default());
}

#[test]
fn letter_case_and_quotes_around_a_number_change_nothing() {
    let plain = "theme = 'midnight'\nsidebar = 'never'\ncompact_from = 70\nhint_line = false\n\
        [keys]\nnew_agent = 'K'\n[[commands]]\nname = 'A'\ntext = 'Text'\n";
    let loose = "Theme = 'Midnight'\nSIDEBAR = 'Never'\ncompact-from = '70'\nHint_Line = 'False'\n\
        [Keys]\nNew_Agent = 'K'\n[[Commands]]\nName = 'A'\nTEXT = 'Text'\n";
    assert_eq!(load(loose).unwrap(), load(plain).unwrap());

    let theme = "[Colors]\nMuted = '244'\nOn_Accent = 'Bright-Blue'";
    let home = folder(&[
        ("themes/Pink.TOML", theme),
        ("config.toml", "theme = 'pink'"),
    ]);
    let config = Config::load(home.path()).unwrap();
    let pink = config.themes.last().unwrap();
    assert_eq!(config.theme, pink.name);
    assert_eq!(pink.colors(false)[&Role::Muted], Color::Indexed(244));
    assert_eq!(pink.colors(false)[&Role::OnAccent], Color::Indexed(12));

    let two = "[[Commands]]\nName = 'a'\nText = 'b'\n[[Commands]]\nname = 'c'\ntext = 'd'";
    let project = Project::load(folder(&[(".cuebar.toml", two)]).path(), &config, &[]);
    assert_eq!((project.commands.len(), project.problems), (2, vec![]));
}

#[test]
fn the_printed_settings_mean_the_same_when_read_again() {
    let own = "leader = 'alt+up'\nshipped_prompts = false\n[keys]\nstop = []\n\
        [[commands]]\nname = 'a'\nsteps = ['b', 'c']\nkey = 'z'\nbar = true\n";
    for config in [Config::default(), load(own).unwrap()] {
        assert_eq!(load(&config.to_toml()).unwrap(), config);
    }
}

#[test]
fn a_key_of_an_action_that_is_gone_runs_its_replacement_and_the_config_stays_in_force() {
    let config = load("wheel_lines = 7\n[keys]\nResume = 'y'\npause = 'x'\nfindings = []").unwrap();
    assert_eq!(config.wheel_lines, 7);
    assert_eq!(config.keys.keys("carry_on"), [key("u"), key("y")]);
    assert_eq!(config.keys.name_of(key("x")), Some("queue"));
    assert!(config.keys.names().eq(Config::default().keys.names()));
    let [warning] = &config.warnings[..] else {
        panic!("{:?}", config.warnings)
    };
    for part in [
        "config.toml:3",
        "`resume` is now `carry_on`",
        "`findings` is now `ask_agent`",
    ] {
        assert!(warning.contains(part), "{warning}");
    }
    assert!(load("[menu_keys]\nresume = 'f5'").is_err());
}
