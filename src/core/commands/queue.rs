//! The commands that act on a pane's queue, and on text of the person's that the bar keeps.

use super::{PaneHandler, orders};
use crate::core::pane::Phase;
use crate::core::{CoreState, unfinished};
use crate::protocol::pane_request::*;
use crate::protocol::{Fault, Handle, PaneId, Source};

impl Handle<Cancel> for PaneHandler<'_> {
    async fn handle(self, Cancel { cue }: Cancel) -> Result<(), Fault> {
        match (
            self.pane_mut()?.gate_mut().cancel(cue, "you cancelled it"),
            cue,
        ) {
            (0, Some(cue)) => Err(Fault::CueGone(cue)),
            _ => Ok(()),
        }
    }
}

impl Handle<Withdraw> for PaneHandler<'_> {
    async fn handle(self, Withdraw { cues, why }: Withdraw) -> Result<(), Fault> {
        self.pane_mut()?.gate_mut().withdraw_cues(&cues, &why);
        Ok(())
    }
}

impl Handle<EditCue> for PaneHandler<'_> {
    async fn handle(self, EditCue { cue, text, when }: EditCue) -> Result<(), Fault> {
        let payload = orders::text_payload(&*self.pane()?, &orders::validate_cue_text(&text)?)?;
        let waits = when
            .map(|when| orders::wait_conditions_for_send(self.core, self.id, &when, Source::Click))
            .transpose()?;
        self.pane_mut()?.gate_mut().edit_cue(cue, payload, waits)
    }
}

impl Handle<MoveCue> for PaneHandler<'_> {
    async fn handle(self, MoveCue { cue, place }: MoveCue) -> Result<(), Fault> {
        self.pane_mut()?.gate_mut().reorder(cue, place)
    }
}

impl Handle<GoOn> for PaneHandler<'_> {
    async fn handle(self, GoOn { cue, seen }: GoOn) -> Result<(), Fault> {
        self.pane_mut()?.gate_mut().skip_wait(cue, seen)
    }
}

impl Handle<ContinueAtReset> for PaneHandler<'_> {
    async fn handle(self, _: ContinueAtReset) -> Result<(), Fault> {
        continue_at_reset(self.core, self.id)
    }
}

pub fn continue_at_reset(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let mut pane = core.pane_mut(id)?;
    pane.ensure_accepts_cues()?;
    pane.gate_mut()
        .queue_continue_after_limit_reset(core.next_cue_id())
}

impl Handle<TellToGoOn> for PaneHandler<'_> {
    async fn handle(self, _: TellToGoOn) -> Result<(), Fault> {
        let mut pane = self.pane_mut()?;
        pane.ensure_accepts_cues()?;
        pane.gate_mut().tell_to_go_on(self.core.next_cue_id())
    }
}

impl Handle<Pause> for PaneHandler<'_> {
    async fn handle(self, _: Pause) -> Result<(), Fault> {
        self.pane_mut()?.gate_mut().pause();
        Ok(())
    }
}

impl Handle<Resume> for PaneHandler<'_> {
    async fn handle(self, _: Resume) -> Result<(), Fault> {
        // A task that could not start has nothing to go on with but another try.
        if self.pane()?.spec().task.is_some() && self.pane()?.phase() == Phase::NotStarted {
            return self.handle(Restart {}).await;
        }
        self.pane_mut()?.resume_queue();
        unfinished::take_unfinished_work(self.core, self.pane()?.folder(), true);
        Ok(())
    }
}

impl Handle<Retry> for PaneHandler<'_> {
    async fn handle(self, _: Retry) -> Result<(), Fault> {
        let mut pane = self.pane_mut()?;
        pane.ensure_accepts_cues()?;
        pane.gate_mut().retry(self.core.next_cue_id())
    }
}

impl Handle<SendNow> for PaneHandler<'_> {
    async fn handle(self, _: SendNow) -> Result<(), Fault> {
        self.pane_mut()?.send_next_cue_now(self.core.now())
    }
}

impl Handle<Park> for PaneHandler<'_> {
    async fn handle(self, Park { text }: Park) -> Result<(), Fault> {
        self.pane_mut()?.hold_undelivered_text(&text);
        Ok(())
    }
}

impl Handle<InsertHeld> for PaneHandler<'_> {
    async fn handle(self, _: InsertHeld) -> Result<(), Fault> {
        self.pane_mut()?.insert_held_text(self.core.now())
    }
}

impl Handle<DiscardHeld> for PaneHandler<'_> {
    async fn handle(self, _: DiscardHeld) -> Result<(), Fault> {
        self.pane_mut()?.gate_mut().take_parked_text();
        Ok(())
    }
}
