//! Keys, pastes and the mouse, from the outer terminal to a pane's program.

use alacritty_terminal::term::TermMode;

use crate::harness::*;

/// A terminal that shows a recorder named `in`.
fn recording(home: &Home, setup: &str) -> Terminal {
    home.recorder("in", setup);
    let terminal = home.attach();
    terminal.sees("recording");
    terminal
}

#[test]
fn every_key_but_the_leader_arrives_as_it_was_sent() {
    let home = Home::new();
    let terminal = recording(&home, "");
    let controls: String = ('\0'..' ')
        .filter(|key| !matches!(key, '\x1b' | '\x1c'))
        .collect();
    let keys = format!(
        "{controls}aZ é日😀\x7f\x1b[A\x1b[1;5C\x1b[Z\x1b\r\x1bb\x1bOP\x1b[15~\x1b[3~\x1b[5~"
    );
    terminal.keys(&keys);
    terminal.leader("\x1c");
    terminal.keys("\x1b");
    becomes(|| home.read("in"), format!("{keys}\x1c\x1b"));
}

#[test]
fn shift_enter_is_a_new_line_in_either_spelling() {
    let home = Home::with_demo(&[]);
    let terminal = home.attach();
    terminal.sees("Ask the demo anything");
    assert!(
        terminal
            .seen()
            .term
            .mode()
            .contains(TermMode::DISAMBIGUATE_ESC_CODES)
    );
    terminal.keys("dropped\x1b[99;5uone\x1b[13;2utwo\x1b[27;2;13~three\x1b\rfour\r");
    home.got("api", &["one\ntwo\nthree\nfour"]);
    terminal.keys("\x1b[92;5ud");
    terminal.sees("detached");
}

#[test]
fn shift_enter_and_a_notification_pass_through_tmux() {
    let home = Home::with_demo(&[]);
    if !home.offers("tmux") {
        return;
    }
    home.demo("web", &[]);
    let settings = [
        "-s extended-keys on",
        "-as terminal-features 'xterm*:extkeys'",
        "-g destroy-unattached on",
        "-g default-shell /bin/sh",
    ];
    home.write(
        "tmux.conf",
        &settings.map(|setting| format!("set {setting}\n")).concat(),
    );
    let mut terminal = home.terminal(
        "tmux",
        &[
            "-u",
            "-S",
            "tmux.socket",
            "-f",
            "tmux.conf",
            "new-session",
            "cuebar",
        ],
    );
    terminal.sees("Ask the demo anything");
    terminal.leader("1");
    terminal.keys("one\x1b[13;2utwo\x1b[27;2;13~three\r");
    home.got("api", &["one\ntwo\nthree"]);
    home.ok(&["send", "web", "APPROVE"]);
    becomes(|| terminal.seen().bells, 1);
    terminal.leader("d");
    terminal.ends();
}

#[test]
fn a_program_that_asked_gets_the_mouse_in_its_own_cells_and_the_focus() {
    let home = Home::new();
    let terminal = recording(&home, r"\033[?1000h\033[?1006h\033[?1004h");
    terminal.click("cording");
    terminal.keys("\x1b[O");
    becomes(
        || home.read("in").replacen("\x1b[I", "", 1),
        "\x1b[<0;3;1M\x1b[<0;3;1m\x1b[O",
    );
}

#[test]
fn sixteen_mebibytes_arrive_as_one_paste_and_more_is_refused_whole() {
    let home = Home::new();
    let terminal = recording(&home, r"\033[?2004h");
    let text = "fifteen letters\r".repeat(1 << 20);
    terminal.keys(&format!("\x1b[200~{text}!\x1b[201~"));
    terminal.sees("16 MiB");
    let paste = format!("\x1b[200~{text}\x1b[201~");
    terminal.keys(&paste);
    until("all has come", || {
        home.path("in").metadata().unwrap().len() >= paste.len() as u64
    });
    assert!(home.read("in") == paste);
}
