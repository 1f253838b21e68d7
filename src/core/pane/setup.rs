//! A pane whose first run is its worktree's setup. Its cues wait for the run after that.

use super::Pane;
use crate::gate::{Cause, Setback};
use crate::protocol::{Source, Uptime};

/// Whether the setup runs, or has just ended well.
pub fn is_under_way(pane: &Pane) -> bool {
    pane.spec.setup.is_some() && !has_failed(pane)
}

pub fn has_failed(pane: &Pane) -> bool {
    pane.spec.setup.is_some() && pane.run.exit().is_some_and(|(code, _)| code != 0)
}

/// The setup has exited. After a failure a script's cues fail, and the person's own are kept.
pub(super) fn end(pane: &mut Pane, now: Uptime) {
    if !has_failed(pane) || pane.stopping {
        return;
    }
    let scripted = pane
        .gate
        .queued()
        .filter(|cue| cue.source == Source::CommandLine);
    for id in scripted.map(|cue| cue.id).collect::<Vec<_>>() {
        pane.gate.cancel(Some(id), "the worktree's setup failed");
    }
    pane.gate.set_aside("the worktree's setup failed");
    let setback = Setback::new(Cause::Setup, "the worktree's setup failed");
    pane.gate.record_mut().add(setback);
    pane.notify(
        "The worktree's setup failed. Restart runs it again, and Continue starts without it",
        now,
    );
}
