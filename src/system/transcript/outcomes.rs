//! Adds outcomes to the turns of an agent whose transcript does not record them.

use crate::protocol::{Outcome, Turn};

/// Gives each turn without an outcome the first outcome that cuebar observed at or after the turn's last
/// record. `turns` is newest first. `seen` holds the time and outcome of each observed end, oldest first.
pub fn add_outcomes(turns: &mut [Turn], mut seen: &[(f64, Outcome)]) {
    let mut is_first_used = false;
    for turn in turns.iter_mut().rev() {
        let Some(time) = turn.last_time else { continue };
        // A transcript's times may be whole seconds, so an end within the same second is skipped too if the
        // previous turn has used it and another end follows.
        let skipped = seen.iter().enumerate().take_while(|(index, (end, _))| {
            *end < time || *index == 0 && is_first_used && *end < time + 1.0 && seen.len() > 1
        });
        seen = &seen[skipped.count()..];
        is_first_used = true;
        turn.outcome = turn.outcome.or(seen.first().map(|(_, outcome)| *outcome));
    }
}

/// Returns the outcome that cuebar observed for a conversation's newest turn, which began at `time`. After a
/// rewind or a resume that is not the last turn that it saw. `seen` holds the ends since `started`.
pub fn outcome_of_newest(time: f64, started: f64, seen: &[(f64, Outcome)]) -> Option<Outcome> {
    // A transcript's times may be whole seconds.
    let is_after = |moment: f64| time + 1.0 >= moment;
    let ((_, last), earlier) = seen.split_last()?;
    if !is_after(started) {
        return None;
    }
    let own = earlier.iter().find(|(end, _)| !is_after(*end));
    Some(own.map_or(*last, |(_, outcome)| *outcome))
}

#[test]
fn the_newest_turn_does_not_get_the_outcome_of_a_turn_that_was_taken_back() {
    use Outcome::*;
    let seen = [(20.0, Interrupted), (30.0, Completed)];
    assert_eq!(
        [5.0, 15.0, 25.0].map(|time| outcome_of_newest(time, 10.0, &seen)),
        [None, Some(Interrupted), Some(Completed)]
    );
}

#[test]
fn each_turn_gets_the_outcome_that_was_seen_at_its_end() {
    use Outcome::*;
    let at = |time| Turn {
        last_time: Some(time),
        ..Turn::default()
    };
    // Two turns share the second 10, and one turn asks the model at 20 and at 25.
    let mut turns = [40.0, 25.0, 20.0, 10.0, 10.0].map(at);
    let seen = [
        (5.0, Completed),
        (10.2, Interrupted),
        (10.9, Completed),
        (30.0, Error),
    ];
    add_outcomes(&mut turns, &seen);
    assert_eq!(
        turns.map(|turn| turn.outcome),
        [
            None,
            Some(Error),
            Some(Error),
            Some(Completed),
            Some(Interrupted)
        ]
    );
}
