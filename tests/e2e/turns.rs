//! Reading a conversation back, and handing it on.

use crate::harness::*;

/// The demo agent with its own transcript, and three turns.
fn talked() -> Home {
    let home = Home::with_shop();
    home.ok(&[
        "run",
        "--detach",
        "--name",
        "api",
        "--cwd",
        "shop",
        "cuebar",
        "demo-agent",
    ]);
    home.ok(&["ask", "api", "first thing"]);
    home.cuebar(&["ask", "api", "FAIL now"]).exits(5);
    home.ok(&["ask", "api", "code:\n```sh\n\tls  -l\n```"]);
    home
}

#[test]
fn the_view_tells_each_turn_and_copies_a_code_block_exactly() {
    let home = talked();
    let terminal = home.attach();
    terminal.click("Turns");
    assert!(terminal.sees("ls  -l").1 < terminal.sees("first thing").1);
    terminal.sees("✗ error");
    terminal.keys("\ty");
    becomes(
        || terminal.seen().clipboard.concat().trim_end().to_owned(),
        "\tls  -l",
    );
    terminal.keys("/FIRST\x15first\r");
    terminal.loses("✗ error");
    terminal.sees("Reply number 1.");
}

#[test]
fn a_reply_goes_to_another_pane_and_a_reviews_findings_come_back() {
    let home = talked();
    let terminal = home.attach();
    terminal.sees("Turns");
    home.ok(&[
        "run",
        "--detach",
        "--name",
        "web",
        "--cwd",
        "shop",
        "cuebar",
        "demo-agent",
    ]);
    terminal.sees("web");
    terminal.palette("Ask another agent");
    terminal.sees("Send the last reply to");
    terminal.keys("\x1b[A\r");
    terminal.sees("Queue");
    terminal.keys("\r");
    until("it has arrived", || {
        home.cuebar(&["reply", "web"])
            .stdout
            .contains("Reply number 2.")
    });

    home.write("shop/a", "changed\n");
    terminal.leader("1");
    terminal.palette("Ask another agent");
    terminal.keys("\r");
    terminal.sees("has reviewed this");
    terminal.click("Read");
    terminal.sees("Findings of web");
    terminal.keys("s");
    until("they have arrived", || {
        home.cuebar(&["reply", "api"])
            .stdout
            .starts_with("Reply number 3.")
    });
}

#[test]
fn a_circle_of_asking_is_refused() {
    let mut home = Home::with_demo(&[]);
    for name in ["web", "docs", "lead"] {
        home.demo(name, &[]);
    }
    home.script("env", "env >new; mv new env; cat");
    let own = home.lines_in("env");
    home.env.extend(
        own.lines()
            .filter_map(|line| line.split_once('='))
            .filter(|it| it.0.starts_with("CUEBAR_") && it.0 != "CUEBAR_RUN")
            .map(|(name, value)| (name.into(), value.into())),
    );
    home.set("CUEBAR_PANE", "api");
    let _asking = home.start(&["ask", "web", "HANG"]);
    home.got("web", &["HANG"]);
    home.set("CUEBAR_PANE", "web");
    home.cuebar(&["ask", "api", "and you?"])
        .fails(1, "each would wait for the other");
    home.cuebar(&["wait", "api"])
        .fails(1, "each would wait for the other");
    home.ok(&["pause", "api"]);
    has(&home.ok(&["send", "api", "later"]), "queued");

    home.set("CUEBAR_PANE", "lead");
    let _sending = home.start(&["send", "docs,api", "go"]);
    until("docs has had its cue", || {
        home.cuebar(&["log", "docs"]).stdout.contains("delivered")
    });
    home.set("CUEBAR_PANE", "docs");
    has(&home.ok(&["send", "lead", "no circle"]), "delivered");
}
