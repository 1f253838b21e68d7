//! Random interleavings of cues, typing, frames, reports and stalls, checked against the promises.

use super::rig::Rig;
use crate::agent::Typed;
use crate::protocol::{CueState, Status};

const SEEDS: u64 = 500;

/// Cues are digits and `/plan`, and the person types capitals, so each character shows whose it is.
fn play(seed: u64) -> (Rig, String, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut rig, mut typed, mut cues) = (Rig::new(), String::new(), Vec::new());
    for _ in 0..60 {
        let healthy = rig.agent.reads && rig.agent.draws;
        match random.u8(0..16) {
            0..=2 => {
                cues.push(if random.u8(0..5) == 0 {
                    "/plan".into()
                } else {
                    format!("{:04}", cues.len())
                });
                rig.cue(cues.last().unwrap());
            }
            3 | 4 if !rig.agent.dialog => {
                typed.push(random.uppercase());
                rig.types(&typed[typed.len() - 1..]);
            }
            5..=7 if !rig.agent.dialog => rig.key(Typed::Enter),
            8 => rig.key(Typed::Other),
            9 => (rig.agent.reads, rig.agent.draws) = (random.bool(), random.bool()),
            10 | 11 => (rig.agent.reads, rig.agent.draws) = (true, true),
            12 if healthy && rig.agent.inbox.is_empty() && rig.agent.turn == 0 => {
                rig.begin_turn(200)
            }
            // The one limit that stands: a dialog that opens while input is on its way.
            13 if healthy && rig.agent.inbox.is_empty() && rig.seen.status == Status::Working => {
                rig.report(Status::Approval);
                rig.show(|agent| agent.dialog = true);
                rig.run(random.u64(0..3000));
                rig.show(|agent| agent.dialog = false);
                rig.report(Status::Working);
            }
            14 if rig.gate.is_delivering() && !rig.agent.dialog => rig.key(Typed::Abort),
            _ => {}
        }
        rig.run([0, 0, 10, 10, 30, 200, 700, 2000][random.usize(0..8)]);
    }
    (rig.agent.reads, rig.agent.draws) = (true, true);
    (rig, typed, cues)
}

#[test]
fn the_promises_hold_however_things_interleave() {
    let mut delivered = 0;
    for seed in 0..SEEDS {
        let (mut rig, typed, cues) = play(seed);
        rig.run(15_000);
        // A cue that was given up on may be in the box. What the person then does with it is theirs.
        if rig
            .receipts
            .iter()
            .any(|cue| cue.detail.contains("still be in the box"))
        {
            assert_eq!(rig.agent.answered, 0, "seed {seed}");
            continue;
        }
        while rig.gate.has_cues() {
            rig.key(Typed::Enter);
            rig.gate.resume();
            rig.run(20_000);
        }
        let is_persons = |text: &str| text.contains(char::is_uppercase);
        let everything = rig
            .agent
            .submitted
            .iter()
            .map(String::as_str)
            .chain([&*rig.agent.draft, rig.gate.held().unwrap_or_default()]);
        let mut arrived: Vec<char> = everything
            .flat_map(str::chars)
            .filter(char::is_ascii_uppercase)
            .collect();
        let mut expected: Vec<char> = typed.chars().collect();
        if rig.gate.held().is_some() {
            arrived.sort_unstable();
            expected.sort_unstable();
        }
        assert_eq!(
            arrived, expected,
            "seed {seed}: typing was lost or reordered"
        );
        assert_eq!(rig.agent.answered, 0, "seed {seed}: a dialog was answered");
        for prompt in &rig.agent.submitted {
            let whole = if is_persons(prompt) {
                prompt.chars().all(|c| c.is_uppercase() || c == '\n')
            } else {
                cues.contains(prompt)
            };
            assert!(whole, "seed {seed}: {prompt:?} is glued");
        }
        for (id, text) in (1..).zip(&cues).filter(|(_, text)| *text != "/plan") {
            let runs = rig
                .agent
                .submitted
                .iter()
                .filter(|prompt| *prompt == text)
                .count();
            let receipt = rig.receipts.iter().rfind(|cue| cue.id == id.to_string());
            let allowed = match receipt
                .unwrap_or_else(|| panic!("seed {seed}: cue {id} has no receipt"))
                .state
            {
                CueState::Delivered => 1..=1,
                CueState::Unconfirmed => 0..=1,
                _ => 0..=0,
            };
            assert!(
                allowed.contains(&runs),
                "seed {seed}: cue {id} ran {runs} times, with {receipt:?}"
            );
            delivered += runs;
        }
    }
    assert!(
        delivered as u64 > 5 * SEEDS,
        "only {delivered} cues were delivered"
    );
}
