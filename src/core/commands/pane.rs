//! The small commands that change a pane itself.

use super::{PaneHandler, open};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::{Event, background};
use crate::protocol::pane_request::*;
use crate::protocol::{Fault, Handle};
use crate::system::{images, launch};

impl Handle<Rename> for PaneHandler<'_> {
    async fn handle(self, Rename { name }: Rename) -> Result<(), Fault> {
        self.core
            .panes()
            .ensure_name_is_free(&name, Some(self.id))?;
        self.pane_mut()?.rename(name);
        Ok(())
    }
}

impl Handle<Move> for PaneHandler<'_> {
    async fn handle(self, Move { place }: Move) -> Result<(), Fault> {
        self.core.panes_mut().move_to_position(self.id, place);
        self.core.emit(Event::Reordered(self.core.pane_ids()));
        Ok(())
    }
}

impl Handle<Continue> for PaneHandler<'_> {
    async fn handle(self, _: Continue) -> Result<(), Fault> {
        if self.pane()?.has_failed_setup() {
            self.pane_mut()?.skip_setup();
            return open::start_after_setup(self.core, self.id).await;
        }
        self.pane_mut()?.continue_suspended_program(self.core.now());
        Ok(())
    }
}

impl Handle<Rescan> for PaneHandler<'_> {
    async fn handle(self, Rescan { commands }: Rescan) -> Result<(), Fault> {
        if commands {
            self.pane_mut()?.refresh_repository();
        }
        background::read_commands_and_project(self.core, self.id, commands).await
    }
}

impl Handle<SawTurns> for PaneHandler<'_> {
    async fn handle(self, SawTurns { time }: SawTurns) -> Result<(), Fault> {
        self.pane_mut()?.review_progress_mut().saw_turns = time;
        Ok(())
    }
}

impl Handle<Upload> for PaneHandler<'_> {
    async fn handle(self, Upload { ending, data }: Upload) -> Result<String, Fault> {
        let folder = launch::pane_folder(&self.core.paths, self.id);
        self.core
            .job("storing the image", SHORT_JOB_TIMEOUT, move |off_loop| {
                images::store(off_loop, &folder, &ending, &data)
            })
            .await
    }
}
