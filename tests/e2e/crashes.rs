//! Kills the server at random moments and fails its writes. The agent's own log is the judge.
//! `CUEBAR_KILLS` sets how many times.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::harness::*;

const HOMES: u64 = 4;

/// Makes every write of the state, or of the log, fail as on a full disk.
fn break_disk(home: &Home, random: &mut fastrand::Rng) {
    if random.bool() {
        until("the name is free", || {
            std::os::unix::fs::symlink("/dev/full", home.own("state/state.new")).is_ok()
        });
    }
    // The log is set aside as its older half, where it is still read.
    if random.bool()
        && !home.own("state/cues.old").exists()
        && std::fs::rename(home.own("state/cues.jsonl"), home.own("state/cues.old")).is_ok()
    {
        let _ = std::os::unix::fs::symlink("/dev/full", home.own("state/cues.jsonl"));
    }
}

fn mend_disk(home: &Home) {
    for file in
        ["state/state.new", "state/cues.jsonl", "state/state.json"].map(|name| home.own(name))
    {
        if file.is_symlink() {
            std::fs::remove_file(file).unwrap();
        }
    }
    if let Ok(old) = std::fs::read_to_string(home.own("state/cues.old")) {
        home.write(
            "../cuebar/state/cues.jsonl",
            &(old + "\n" + &home.read("../cuebar/state/cues.jsonl")),
        );
        std::fs::remove_file(home.own("state/cues.old")).unwrap();
    }
}

/// Returns how many cues ran.
fn kill_again_and_again(seed: u64, kills: u64) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let home = Home::with_demo(&[]);
    // By text, the id of each cue that its sender was told of.
    let mut promised = BTreeMap::new();
    for round in 0..kills {
        let server = home.server();
        home.ok(&[if round % 5 == 4 { "cancel" } else { "resume" }, "api"]);
        home.ok(&["resume", "api"]);
        let mut senders = Vec::new();
        for number in 0..4 {
            // Not a wait: these pauses are what spreads the kills over every step.
            std::thread::sleep(Duration::from_millis(random.u64(..350)));
            if random.u8(..10) == 0 && !home.own("state/state.new").is_symlink() {
                break_disk(&home, &mut random);
            }
            let text = format!(
                "cue {round}-{number}{}",
                " long".repeat(random.usize(..2) * 120)
            );
            let wait = if random.bool() {
                "--no-wait"
            } else {
                "--timeout=30"
            };
            senders.push(home.start(&["send", "--json", wait, "api", &text]));
        }
        std::thread::sleep(Duration::from_micros(random.u64(..40_000)));
        signal(server, rustix::process::Signal::KILL);
        until("it has died", || !runs(server));
        for sender in senders.into_iter().map(Job::end) {
            if let Ok(receipt) = serde_json::from_str::<Value>(&sender.stdout) {
                promised.insert(
                    receipt["text"].as_str().unwrap().to_owned(),
                    receipt["id"].clone(),
                );
            }
        }
        mend_disk(&home);
        assert_eq!(home.ok(&["restore"]), "api\n", "seed {seed}, round {round}");
        judge(&home, &promised, &format!("seed {seed}, round {round}"));
    }
    home.logged("api", "prompt").len()
}

fn judge(home: &Home, promised: &BTreeMap<String, Value>, place: &str) {
    let (queue, log) = (
        home.pane("api")["queue"].as_array().unwrap().clone(),
        home.receipts(),
    );
    for (text, id) in promised {
        let is_it = |cue: &&Value| cue["id"] == *id;
        let (queued, logged) = (
            queue.iter().filter(is_it).count(),
            log.iter().filter(is_it).count(),
        );
        assert_eq!(
            queued + logged,
            1,
            "{place}: {text:.20} is queued {queued} times and logged {logged} times"
        );
    }
    let ran = home.logged("api", "prompt");
    for text in &ran {
        assert_eq!(
            ran.iter().filter(|other| *other == text).count(),
            1,
            "{place}: {text:.20} ran twice"
        );
        assert!(
            !queue.iter().any(|cue| cue["text"] == **text),
            "{place}: {text:.20} ran and is queued"
        );
        // On a full disk, only the number of a cue that was never stored is kept.
        let is_it = |cue: &&Value| {
            cue["text"] == **text
                || promised.get(text) == Some(&cue["id"])
                || cue["text"].as_str().unwrap().contains("not be stored")
        };
        let may_have_run =
            |cue: &Value| cue["state"] == "delivered" || cue["state"] == "unconfirmed";
        assert!(
            log.iter().filter(is_it).any(may_have_run),
            "{place}: {text:.20} ran with no receipt that says so"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_kill_or_failed_write_loses_a_receipt_or_runs_a_cue_twice() {
    let kills: u64 = std::env::var("CUEBAR_KILLS").map_or(40, |kills| kills.parse().unwrap());
    let ran: usize = std::thread::scope(|scope| {
        let homes: Vec<_> = (0..HOMES)
            .map(|seed| scope.spawn(move || kill_again_and_again(seed, kills / HOMES)))
            .collect();
        homes.into_iter().map(|home| home.join().unwrap()).sum()
    });
    println!("{kills} kills, between which {ran} cues ran");
    assert!(ran > 0);
}
