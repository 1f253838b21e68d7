//! Pushes a task's branch, and opens and follows its pull request.

use super::task::OnTask;
use crate::core::CoreState;
use crate::core::executor::{LONG_JOB, SHORT_JOB};
use crate::git::{self, Git};
use crate::protocol::land_request::Push;
use crate::protocol::{Fault, Handle, PaneId};

impl Handle<Push> for OnTask<'_> {
    async fn handle(self, _: Push) -> Result<String, Fault> {
        let plan = self.plan(true).await?;
        // A push may fix failed CI, so that is no obstacle here.
        if let Some(why) = self.pane_at_work(None).or_else(|| self.failed_work(None)) {
            return Err(Fault::Refused(format!("nothing was pushed: {why}")));
        }
        let pull = self
            .git("pushing", LONG_JOB, move |git, caller| {
                git::push_and_open_pull_request(git, &plan.landing, &caller.env)
            })
            .await?;
        let message = format!("Pushed. Pull request {}: {}", pull.summary(), pull.url);
        if let Some(id) = self.pane {
            self.core
                .pane_mut(id)?
                .update_pull_request(Ok(pull), self.core.now());
        }
        Ok(message)
    }
}

pub async fn poll_pull_request(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let (folder, caller) = (core.pane(id)?.folder().to_owned(), core.pane(id)?.caller());
    let pull = core
        .job("gh", SHORT_JOB, move |off_loop| {
            git::view_pull_request(&Git::new(off_loop, &folder), &caller.env)
        })
        .await;
    core.pane_mut(id)?.update_pull_request(pull, core.now());
    Ok(())
}
