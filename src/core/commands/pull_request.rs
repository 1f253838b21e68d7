//! Pushes a task's branch, and opens and follows its pull request.

use super::task::TaskHandler;
use super::terminal::{run_script, script_fault};
use crate::core::CoreState;
use crate::core::executor::LONG_JOB_TIMEOUT;
use crate::git::{self, Git};
use crate::protocol::land_request::{Push, PushShown};
use crate::protocol::{Fault, Handle, Landing, PaneId, summarize_names};

const NOT_PUSHED: &str = "nothing was pushed";

impl Handle<Push> for TaskHandler<'_> {
    async fn handle(self, _: Push) -> Result<String, Fault> {
        self.push(None).await
    }
}

impl Handle<PushShown> for TaskHandler<'_> {
    async fn handle(self, shown: PushShown) -> Result<String, Fault> {
        self.push(Some(shown)).await
    }
}

impl TaskHandler<'_> {
    async fn push(&self, shown: Option<PushShown>) -> Result<String, Fault> {
        let refuse = |why: String| Err(Fault::Refused(format!("{NOT_PUSHED}: {why}")));
        let plan = self.plan_landing(true).await?;
        let Landing {
            branch,
            tip,
            uncommitted,
            unfinished,
            markers,
            ..
        } = &plan.landing;
        // A push may fix failed CI, so that is no obstacle here.
        if let Some(why) = self
            .busy_pane_reason(None)
            .or_else(|| self.failed_work_reason(None))
        {
            return refuse(why);
        }
        let Some((push, preview)) = plan.push.zip(plan.landing.push.as_ref()) else {
            return refuse(format!(
                "{branch} has no remote branch to go to; set one with `git config branch.{branch}.pushRemote REMOTE`"
            ));
        };
        if unfinished.is_some() || !markers.is_empty() {
            return refuse(plan.landing.obstacle.clone().unwrap_or_default());
        }
        if !uncommitted.is_empty() {
            return refuse(format!(
                "{branch} has uncommitted work: {}",
                summarize_names(uncommitted)
            ));
        }
        if shown.is_some_and(|it| it.tip != *tip || it.destination != preview.destination) {
            return refuse(format!("{branch} has changed since you looked at it"));
        }

        let (name, script) = (
            format!("push-{}", self.name()),
            push.script(&self.task.root),
        );
        if let Some(failure) = run_script(self.core, &name, &script, &self.caller).await? {
            return Err(script_fault(NOT_PUSHED, &failure));
        }
        let (pushed, task) = (format!("Pushed {}", preview.describe()), self.task.clone());
        let opening = self.run_git_in_worktree("gh", LONG_JOB_TIMEOUT, move |git, caller| {
            git::open_pull_request(git, &caller.env, &task, &push)
        });
        let pull = opening.await.map_err(|fault| {
            Fault::Failed(format!("no pull request was opened: {fault}\n{pushed}"))
        })?;
        let message = format!("{pushed}\nPull request {}: {}", pull.summary(), pull.url);
        if let Some(id) = self.pane
            && let Err(fault) = poll_pull_request(self.core, id).await
        {
            tracing::debug!("the pushed pane is gone: {fault}");
        }
        Ok(message)
    }

    /// Learns whether the task's open request has been merged meanwhile. A failure blocks nothing.
    pub(super) async fn recheck_pull_request(&self) {
        let task = self.task.clone();
        let asking = self.run_git_in_worktree("gh", LONG_JOB_TIMEOUT, move |git, caller| {
            git::recheck_pull_request(git, &caller.env, &task)
        });
        if let Some(answer) = asking.await.transpose()
            && let Some(mut pane) = self.pane.and_then(|id| self.core.pane_mut(id).ok())
        {
            pane.update_pull_request(answer, self.core.now());
        }
    }
}

pub async fn poll_pull_request(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let (folder, caller, known) = {
        let pane = core.pane(id)?;
        (
            pane.folder().to_owned(),
            core.environment_of(&pane),
            pane.review_progress().imported.clone(),
        )
    };
    let news = core
        .job("gh", LONG_JOB_TIMEOUT, move |off_loop| {
            git::read_pull_request(&Git::new(off_loop, &folder), &caller.env, &known)
        })
        .await;
    core.pane_mut(id)?.apply_pull_request_news(news, core.now());
    Ok(())
}
