//! Lands a pane's branch, or opens and follows its pull request.

use super::{PaneHandler, changes};
use crate::core::executor::{LONG_JOB_TIMEOUT, SHORT_JOB_TIMEOUT};
use crate::core::{CoreState, unfinished};
use crate::git::{self, Git, LandingPlan};
use crate::protocol::land_request::{Merge, Plan, Push};
use crate::protocol::{Answer, Fault, Handle, Landing, PaneId, pane_request};

impl Handle<pane_request::Land> for PaneHandler<'_> {
    async fn handle(self, request: pane_request::Land) -> Result<Answer, Fault> {
        request.command.dispatch(self).await
    }
}

impl Handle<Plan> for PaneHandler<'_> {
    async fn handle(self, _: Plan) -> Result<Box<Landing>, Fault> {
        let plan = self.plan_merge().await?;
        if plan.landing.remote.is_some() {
            self.pane_mut()?.poll_pull_request_soon(self.core.now());
        }
        Ok(Box::new(plan.landing))
    }
}

impl Handle<Merge> for PaneHandler<'_> {
    async fn handle(self, Merge { squash }: Merge) -> Result<String, Fault> {
        let plan = self.plan_merge().await?;
        if let Some(why) = &plan.landing.obstacle {
            return Err(Fault::Refused(format!("nothing was landed: {why}")));
        }
        let caller = self.pane()?.caller();
        self.pane_mut()?.landing_started();
        let landed = self
            .core
            .job("landing", LONG_JOB_TIMEOUT, move |off_loop| {
                plan.land(off_loop, squash, &caller.env)
            })
            .await;
        self.refresh_whole_repository();
        // The pane's state must be right by the time that a script hears of the landing.
        let _ = changes::count_changes(self.core, self.id).await;
        if let Ok(mut pane) = self.pane_mut() {
            pane.landing_ended();
        }
        landed
    }
}

impl Handle<Push> for PaneHandler<'_> {
    async fn handle(self, _: Push) -> Result<String, Fault> {
        let plan = self.plan().await?;
        // A push may fix failed CI, so that is no obstacle here.
        if let Some(why) = self.obstacle(&plan.root, None, None)? {
            return Err(Fault::Refused(format!("nothing was pushed: {why}")));
        }
        let caller = self.pane()?.caller();
        let pull = self
            .core
            .job("pushing", LONG_JOB_TIMEOUT, move |off_loop| {
                git::push_and_open_pull_request(
                    &Git::new(off_loop, &plan.root),
                    &plan.landing,
                    &caller.env,
                )
            })
            .await?;
        let message = format!("Pushed. Pull request {}: {}", pull.summary(), pull.url);
        self.pane_mut()?
            .update_pull_request(Ok(pull), self.core.now());
        Ok(message)
    }
}

impl PaneHandler<'_> {
    async fn plan(&self) -> Result<LandingPlan, Fault> {
        let folder = self.pane()?.folder().to_owned();
        let plan = self
            .core
            .job("checking the branch", LONG_JOB_TIMEOUT, move |off_loop| {
                git::plan_landing(&Git::new(off_loop, &folder))
            })
            .await?;
        self.refresh_whole_repository();
        Ok(plan)
    }

    async fn plan_merge(&self) -> Result<LandingPlan, Fault> {
        let mut plan = self.plan().await?;
        let obstacle = self.obstacle(&plan.root, plan.base_root.as_deref(), Some(&plan.tip))?;
        plan.landing.obstacle = obstacle.or(plan.landing.obstacle);
        Ok(plan)
    }

    /// Why the panes keep the worktree `root` from landing: one is at work, or its work has failed.
    fn obstacle(
        &self,
        root: &std::path::Path,
        base_root: Option<&std::path::Path>,
        commit: Option<&str>,
    ) -> Result<Option<String>, Fault> {
        let at_work = [root]
            .into_iter()
            .chain(base_root)
            .flat_map(|root| self.core.panes().at_work_in(root))
            .next();
        Ok(match at_work {
            Some(name) => Some(format!("{name} is at work, or waits for you to answer it")),
            None => unfinished::obstacle(self.core, root, commit, self.pane()?.name()),
        })
    }

    /// Has the changes of every pane in this one's repository counted again.
    fn refresh_whole_repository(&self) {
        let repository_of = |id| Some(self.core.pane(id).ok()?.checkout()?.repository.clone());
        let Some(own) = repository_of(self.id) else {
            return;
        };
        for id in self.core.pane_ids() {
            if repository_of(id).as_ref() == Some(&own)
                && let Ok(mut pane) = self.core.pane_mut(id)
            {
                pane.refresh_repository();
            }
        }
    }
}

pub async fn poll_pull_request(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let (folder, caller) = (core.pane(id)?.folder().to_owned(), core.pane(id)?.caller());
    let pull = core
        .job("gh", SHORT_JOB_TIMEOUT, move |off_loop| {
            git::view_pull_request(&Git::new(off_loop, &folder), &caller.env)
        })
        .await;
    core.pane_mut(id)?.update_pull_request(pull, core.now());
    Ok(())
}
