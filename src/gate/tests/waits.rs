//! Cues that wait for a time or for a usage limit.

use super::rig::Rig;
use crate::agent::{Payload, PromptFate};
use crate::persist::Cue;
use crate::protocol::{Await, CueId, Moment, Outcome, PauseReason, Source};

#[test]
fn a_cue_whose_time_comes_does_not_fall_between_the_steps_of_a_command() {
    let mut rig = Rig::new();
    let time = Moment {
        seconds: rig.clock().seconds() + 1,
        offset: None,
    };
    rig.queue_waiting(Payload::Text("timed".into()), vec![Await::Time(time)]);
    let step = |id: u64| {
        Cue::new(
            CueId(100 + id),
            Payload::Text(format!("step {id}").into()),
            Source::Key,
        )
    };
    rig.gate.enqueue((0..6).map(step).collect(), false).unwrap();
    rig.step();
    rig.run(20_000);
    assert_eq!(
        rig.agent.submitted.iter().position(|it| it == "timed"),
        Some(6)
    );
}

#[test]
fn cancelling_the_cue_that_continues_after_a_limit_does_not_release_the_queue() {
    let mut rig = Rig::new();
    rig.begin_turn(10_000);
    rig.cue("commit");
    rig.end_turn(Outcome::Limit, PromptFate::Accepted);
    let clock = rig.clock();
    rig.gate.update_clock(&clock, Some(clock.seconds() + 2));
    rig.gate
        .queue_continue_after_limit_reset(CueId(50))
        .unwrap();
    rig.gate.cancel(Some(CueId(50)), "no");
    rig.run(60_000);
    assert_eq!(
        rig.gate.paused().map(|pause| pause.reason),
        Some(PauseReason::Limit)
    );
    assert!(rig.written.is_empty());
}

#[test]
fn a_wait_for_another_pane_is_no_work_that_keeps_the_machine_awake() {
    let mut rig = Rig::new();
    let other = Await::Pane {
        id: crate::protocol::PaneId(7),
        name: "api".into(),
    };
    rig.queue_waiting(Payload::Text("then".into()), vec![other]);
    assert!(!rig.gate.has_work_within(3600));
}
