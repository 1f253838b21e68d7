//! The person's clipboard, keyboard layout and login.

use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

fn install(home: &Home, program: &str, script: &str) {
    let name = format!("../bin/{program}");
    home.write(&name, &format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(home.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Attaches to a pane, and copies its one word.
fn copy_a_word(home: &Home) -> Terminal {
    home.script("out", "echo Grüße; cat");
    let terminal = home.attach();
    let (x, y) = terminal.sees("Grüße");
    terminal.drag((x, y), Some((x + 4, y)));
    terminal
}

#[test]
fn a_copy_goes_through_the_first_desktop_program_that_works() {
    let mut home = Home::new();
    home.set("WAYLAND_DISPLAY", "imitated");
    home.set("DISPLAY", "imitated");
    install(&home, "wl-copy", "exit 1");
    install(&home, "xclip", "cat >$HOME/clipboard");
    let terminal = copy_a_word(&home);
    terminal.sees("Copied 5 characters");
    assert_eq!(home.read("clipboard"), "Grüße");
    lacks(&terminal.output(), "\x1b]52;");
}

#[test]
fn a_programs_own_copy_reaches_pbcopy_as_utf8() {
    let home = Home::new();
    install(&home, "pbcopy", "echo $LC_ALL $(cat) >$HOME/clipboard");
    let terminal = home.attach();
    home.script(
        "out",
        r"echo waiting; read _; printf '\033]52;c;aGVsbG8=\007'; cat",
    );
    terminal.sees("waiting");
    terminal.keys("\r");
    assert_eq!(home.lines_in("clipboard"), "en_US.UTF-8 hello");
}

#[test]
fn a_copy_that_may_not_have_arrived_is_not_called_copied() {
    for (script, why) in [
        ("exit 1", "pbcopy failed"),
        ("sleep 60", "pbcopy did not answer"),
    ] {
        let home = Home::new();
        install(&home, "pbcopy", script);
        let terminal = copy_a_word(&home);
        terminal.sees(why);
        becomes(|| terminal.seen().clipboard.clone(), ["Grüße"]);
        lacks(&terminal.output(), "Copied");
    }
}

#[test]
fn over_ssh_a_copy_goes_to_the_terminal_and_doctor_names_the_servers_start() {
    let mut home = Home::new();
    home.set("SSH_CONNECTION", "imitated");
    install(&home, "pbcopy", "cat >$HOME/clipboard");
    let terminal = copy_a_word(&home);
    terminal.sees("Sent 5 characters to the terminal");
    becomes(|| terminal.seen().clipboard.clone(), ["Grüße"]);
    assert_eq!(home.read("clipboard"), "");
    // The terminal now says that it takes OSC 52.
    terminal.keys("\x1b[?62;52c");
    terminal.leader("fGrü\ry");
    terminal.sees("Copied 3 characters");
    has(&home.ok(&["doctor"]), "started over SSH");
}

#[test]
fn a_copy_arrives_through_a_tmux_with_no_config() {
    let mut home = Home::new();
    if !home.offers("tmux") {
        return;
    }
    home.set("SHELL", "/bin/sh");
    home.script(
        "out",
        r"echo waiting; read _; printf '\033]52;c;aGVsbG8=\007'; cat",
    );
    let tmux = ["-S", "tmux.socket", "-f", "/dev/null", "new", "cuebar"];
    let mut terminal = home.terminal("tmux", &tmux);
    terminal.sees("waiting");
    terminal.keys("\r");
    terminal.hears(";aGVsbG8=");
    terminal.leader("d");
    terminal.ends();
}

#[test]
fn the_leader_and_the_key_after_it_work_on_other_layouts() {
    let home = Home::new();
    home.recorder("in", "");
    for keys in [
        "\x1b[52;5ud",
        "\x1b[27;5;52~d",
        "\x1b[35::92;5ud",
        "\x1b[92::55;6ud",
        "\x1b[92::45;7ud",
        "\x1cв",
        "\x1cδ",
        "\x1c\x1b[57453u\x1b[1074::100u",
    ] {
        let mut terminal = home.attach();
        terminal.keys(keys);
        assert_eq!(terminal.ends(), 0, "{keys:?}");
    }
    assert_eq!(home.read("in"), "");
}

#[test]
fn other_keys_of_a_layout_reach_the_pane_as_it_asked_for_them() {
    let home = Home::new();
    home.configure("leader = 'ctrl+b'");
    home.recorder("in", r"\033[>1u");
    let terminal = home.attach();
    terminal.sees("recording");
    // Dvorak has X where a US keyboard has B.
    terminal.keys("и\x1b[120::98;5u\x1b[47:63;6u");
    becomes(|| home.read("in"), "и\x1b[120;5u\x1b[47;6u");
}
