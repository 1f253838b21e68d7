//! Random interleavings of cues, typing, frames, reports and stalls, checked against the promises.

use std::time::Duration;

use super::rig::{Rig, edit};
use crate::agent::{Edit, EditBuffer, Payload, StopKey, Typed};
use crate::gate::CheckOutcome;
use crate::protocol::{Await, CueId, CueState, Moment, Otherwise, PaneId, ShellCheck, Status};

const SEEDS: u64 = 1000;
const OTHER: PaneId = PaneId(9);
const EDITS: [Edit; 5] = [Edit::Left, Edit::Right, Edit::Home, Edit::End, Edit::Delete];

/// Cues are digits and `/plan`, and the person types capitals, each once, so that each character
/// shows whose it is.
struct Play {
    rig: Rig,
    cues: Vec<String>,
    typed: Vec<char>,
    deletions: usize,
    /// What the person's keys make in a box that gets them all, and no cues.
    meant_prompts: Vec<String>,
    meant_draft: EditBuffer,
    cues_left_in_box: usize,
    /// The cues whose waits have not been met, by their text.
    waits: Vec<(String, Await)>,
}

impl Play {
    fn of(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut play = Self {
            rig: Rig::new(),
            cues: Vec::new(),
            typed: Vec::new(),
            deletions: 0,
            meant_prompts: Vec::new(),
            meant_draft: EditBuffer::default(),
            cues_left_in_box: 0,
            waits: Vec::new(),
        };
        let mut capitals = ('A'..='Z').chain('А'..='Я').chain('Α'..='Ρ');
        for _ in 0..70 {
            play.act(&mut random, capitals.next().unwrap());
            play.rig
                .run([0, 0, 10, 10, 30, 200, 700, 2000][random.usize(0..8)]);
            play.clear_cue_left_in_box();
            play.check_waits(seed);
        }
        play.recover();
        play.clear_cue_left_in_box();
        while play.rig.gate.has_cues() {
            play.press(Typed::Enter);
            play.rig.gate.resume();
            play.meet_waits(true);
            play.rig.run(20_000);
            play.check_waits(seed);
        }
        play
    }

    fn act(&mut self, random: &mut fastrand::Rng, capital: char) {
        let rig = &mut self.rig;
        let calm = rig.agent.reads && rig.agent.draws && rig.agent.inbox.is_empty();
        // Later than this, Up is the person's own wish to run the cue again.
        let just_entered = rig
            .cue_entered
            .is_some_and(|at| rig.now < at + Duration::from_millis(1500));
        match random.u8(0..27) {
            0..=2 => {
                let text = match random.u8(0..5) {
                    0 => "/plan".into(),
                    _ => format!("{:04}", self.cues.len()),
                };
                rig.cue(&text);
                self.cues.push(text);
            }
            3..=6 => self.press(Typed::Text(capital.into())),
            7..=9 => self.press(Typed::Enter),
            10 => self.press(Typed::Other),
            11 => self.press(Typed::Backspace),
            12 | 13 => self.press(edit(EDITS[random.usize(..EDITS.len())])),
            14 | 15 if rig.gate.is_delivering() || just_entered => self.press(Typed::Recall),
            16 if rig.gate.is_delivering() => self.press(Typed::Abort(StopKey::Esc)),
            17 => (rig.agent.reads, rig.agent.draws) = (random.bool(), random.bool()),
            18 | 19 => (rig.agent.reads, rig.agent.draws) = (true, true),
            20 if calm && rig.agent.turn == 0 => rig.begin_turn(200),
            // The one limit that stands: a dialog that opens while input is on its way.
            21 if calm && rig.seen.status == Status::Working => {
                rig.report(Status::Approval);
                rig.show(|agent| agent.dialog = true);
                rig.run(random.u64(0..3000));
                rig.show(|agent| agent.dialog = false);
                rig.report(Status::Working);
            }
            22 => rig.gate.resume(),
            23 | 24 => {
                let text = format!("{:04}", self.cues.len());
                let wait = match random.u8(0..3) {
                    0 => Await::Time(Moment {
                        seconds: rig.clock().seconds() + random.i64(1..8),
                        offset: None,
                    }),
                    1 => Await::Pane {
                        id: OTHER,
                        name: "other".into(),
                    },
                    _ => Await::Check(ShellCheck {
                        command: text.clone(),
                        seconds: 1,
                        otherwise: Otherwise::Pause,
                    }),
                };
                rig.queue_waiting(Payload::Text(text.as_str().into()), vec![wait.clone()]);
                self.waits.push((text.clone(), wait));
                self.cues.push(text);
            }
            25 | 26 => self.meet_waits(random.bool()),
            _ => {}
        }
    }

    /// The other pane finishes, and the check that runs ends.
    fn meet_waits(&mut self, passes: bool) {
        let gate = &mut self.rig.gate;
        gate.awaited_pane_finished(OTHER);
        self.waits
            .retain(|(_, wait)| !matches!(wait, Await::Pane { .. }));
        if let Some((run, text)) = self
            .rig
            .check
            .take()
            .map(|request| (request.run_id, request.check.command))
        {
            let failure = CheckOutcome::Failed {
                how: "failed".into(),
                output: String::new(),
            };
            gate.check_finished(
                run,
                if passes {
                    CheckOutcome::Passed
                } else {
                    failure
                },
                CueId(0),
            );
            self.waits.retain(|(own, _)| !passes || *own != text);
        }
        self.rig.step();
    }

    fn check_waits(&self, seed: u64) {
        for (text, wait) in &self.waits {
            let is_met =
                matches!(wait, Await::Time(time) if time.seconds <= self.rig.clock().seconds());
            let is_written = self
                .rig
                .written
                .iter()
                .any(|written| written.contains(text));
            assert!(
                is_met || !is_written,
                "seed {seed}: {text} did not wait for {wait:?}"
            );
        }
    }

    fn press(&mut self, key: Typed) {
        match &key {
            Typed::Text(text) => {
                self.typed.extend(text.chars());
                self.meant_draft.insert(text);
            }
            Typed::Enter if !self.meant_draft.is_empty() => {
                self.meant_prompts
                    .push(std::mem::take(&mut self.meant_draft).text());
            }
            Typed::Backspace => self.meant_draft.backspace(),
            Typed::Edit(edit, _) => self.meant_draft.apply_edit(*edit),
            _ => {}
        }
        self.deletions += usize::from(matches!(
            key,
            Typed::Backspace | Typed::Edit(Edit::Delete, _)
        ));
        self.rig.key(key);
    }

    fn recover(&mut self) {
        (self.rig.agent.reads, self.rig.agent.draws) = (true, true);
        self.rig.run(15_000);
    }

    /// Told that a cue may still be in the box, the person waits for the agent and deletes it.
    /// The gate must have neither submitted it nor added to it.
    fn clear_cue_left_in_box(&mut self) {
        let receipts = self.rig.receipts.iter();
        let left = receipts
            .filter(|cue| cue.detail.contains("still be in the box"))
            .count();
        if left > self.cues_left_in_box {
            self.cues_left_in_box = left;
            self.recover();
            let draft = &self.rig.agent.draft;
            assert!(!is_persons(draft), "{draft:?} is glued");
            self.rig
                .show(|agent| (agent.draft, agent.after_caret) = (String::new(), 0));
        }
    }

    /// Returns whether all of the person's Enters and text reached the box, so that the result
    /// could be compared letter by letter.
    fn check_typing(&self, seed: u64) -> bool {
        let (agent, held) = (&self.rig.agent, self.rig.gate.parked_text());
        let prompts: Vec<String> = agent
            .submitted
            .iter()
            .filter(|text| is_persons(text))
            .cloned()
            .collect();
        let everything = format!(
            "{}{}{}",
            prompts.concat(),
            agent.draft,
            held.unwrap_or_default()
        );
        let arrivals = |c: &char| everything.matches(*c).count();
        assert!(
            self.typed.iter().all(|c| arrivals(c) <= 1),
            "seed {seed}: typing was doubled"
        );
        let missing = self.typed.iter().filter(|c| arrivals(c) == 0).count();
        assert!(missing <= self.deletions, "seed {seed}: typing was lost");

        let told = |words| self.rig.notices.iter().any(|notice| notice.contains(words));
        if told("kept in the bar") || told("Enter was dropped") {
            return false;
        }
        assert_eq!(
            (&prompts, &agent.draft),
            (&self.meant_prompts, &self.meant_draft.text()),
            "seed {seed}: typing was changed, and the person was not told: {:?}",
            self.rig.notices
        );
        true
    }

    /// Returns how many cues ran.
    fn check_cues(&self, seed: u64) -> usize {
        let submitted = &self.rig.agent.submitted;
        for prompt in submitted {
            let whole = if is_persons(prompt) {
                prompt.chars().all(|c| c.is_uppercase() || c == '\n')
            } else {
                self.cues.contains(prompt)
            };
            assert!(whole, "seed {seed}: {prompt:?} is glued");
        }
        let mut ran = 0;
        for (id, text) in (1..).zip(&self.cues).filter(|(_, text)| *text != "/plan") {
            let runs = submitted.iter().filter(|prompt| *prompt == text).count();
            let receipt = self.rig.receipts.iter().rfind(|cue| cue.id == CueId(id));
            let receipt = receipt.unwrap_or_else(|| panic!("seed {seed}: cue {id} has no receipt"));
            let allowed = match receipt.state {
                CueState::Delivered => 1..=1,
                CueState::Unconfirmed => 0..=1,
                _ => 0..=0,
            };
            assert!(
                allowed.contains(&runs),
                "seed {seed}: cue {id} ran {runs} times, with {receipt:?}"
            );
            ran += runs;
        }
        ran
    }
}

fn is_persons(text: &str) -> bool {
    text.contains(char::is_uppercase)
}

#[test]
fn the_promises_hold_however_things_interleave() {
    let (mut ran, mut exact, mut left) = (0, 0, 0);
    for seed in 0..SEEDS {
        let play = Play::of(seed);
        assert_eq!(
            play.rig.agent.answered, 0,
            "seed {seed}: a dialog was answered"
        );
        exact += u64::from(play.check_typing(seed));
        ran += play.check_cues(seed) as u64;
        left += u64::from(play.cues_left_in_box > 0);
    }
    println!(
        "of {SEEDS} seeds, {exact} were compared exactly and {left} left a cue in the box; {ran} cues ran"
    );
    assert!(ran > 5 * SEEDS, "only {ran} cues ran");
    assert!(
        exact > SEEDS / 2,
        "only {exact} seeds were compared exactly"
    );
    assert!(
        (1..SEEDS / 20).contains(&left),
        "{left} seeds left a cue in the box"
    );
}
