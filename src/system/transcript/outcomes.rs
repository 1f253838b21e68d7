//! Gives outcomes to the turns of a transcript that records none.

use crate::protocol::{Outcome, Turn};

/// `seen` says when each turn was seen to end, oldest first. A transcript's times may be whole seconds.
pub fn add_outcomes(turns: &mut [Turn], mut seen: &[(f64, Outcome)]) {
    let mut has_taken_first = false;
    for turn in turns.iter_mut().rev() {
        let Some(time) = turn.last_time else { continue };
        let passed = seen.iter().enumerate().take_while(|(place, (end, _))| {
            *end < time || *place == 0 && has_taken_first && *end < time + 1.0 && seen.len() > 1
        });
        seen = &seen[passed.count()..];
        has_taken_first = true;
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
