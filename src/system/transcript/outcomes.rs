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
