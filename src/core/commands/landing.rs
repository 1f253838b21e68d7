//! Lands a task's branch, and takes a landing back. `git/land/` does the work on the repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RepositoryHandler;
use super::task::{TaskHandler, TaskSettings};
use super::terminal::{SCRIPT_TIMEOUT, run_script, script_fault};
use crate::core::executor::{LONG_JOB_TIMEOUT, SHORT_JOB_TIMEOUT};
use crate::core::{CoreState, Event, background, unfinished};
use crate::git::{self, Candidate, Git, LandingLock, LandingOptions, LandingPlan};
use crate::protocol::land_request::{CallOff, Commit, Dismiss, Fetch, Merge, Plan};
use crate::protocol::repository_request::Undo;
use crate::protocol::{FailedLanding, Fault, Handle, Landing, TaskCheck};
use crate::system::script::ScriptFailure;

/// How often a landing starts again because somebody else has moved the base during its check.
const MAX_ATTEMPTS: usize = 3;
const NOT_LANDED: &str = "nothing was landed";

impl Handle<Plan> for TaskHandler<'_> {
    async fn handle(self, _: Plan) -> Result<Box<Landing>, Fault> {
        let _ = background::reload_settings(self.core).await;
        self.recheck_pull_request().await;
        let settings = TaskSettings::of(self.core);
        let planning =
            self.run_git_in_worktree("checking the branch", LONG_JOB_TIMEOUT, move |git, _| {
                let plan = git::plan_landing(git, true)?;
                let commands = plan.project_commands(git).and_then(|project| {
                    settings.with_own_commands(git.off_loop, &plan.repository, project, |_| false)
                });
                Ok((plan, commands))
            });
        let (mut plan, commands) = planning.await?;
        refresh_repository(self.core, &plan.repository);

        let at_work = self.busy_pane_reason(plan.base_root.as_deref());
        let failed = self.failed_work_reason(Some(&plan.landing.tip));
        let landing = &mut plan.landing;
        // A resume would also send what is queued.
        let has_cues = self
            .panes()
            .iter()
            .any(|id| self.core.pane(*id).is_ok_and(|pane| pane.gate().has_cues()));
        landing.can_dismiss = at_work.is_none() && failed.is_some() && !has_cues;
        landing.obstacle = at_work.or(failed).or(landing.obstacle.take());
        match commands {
            Ok(commands) => landing.check = commands.check,
            Err(error) => drop(landing.obstacle.get_or_insert(format!("{error:#}"))),
        }
        if landing.remote.is_some()
            && let Some(id) = self.pane
        {
            self.core
                .pane_mut(id)?
                .poll_pull_request_soon(self.core.now());
        }
        Ok(Box::new(plan.landing))
    }
}

impl Handle<Fetch> for TaskHandler<'_> {
    async fn handle(self, _: Fetch) -> Result<Option<String>, Fault> {
        let settings = TaskSettings::of(self.core);
        let fetching = self.run_git_in_worktree(
            "fetching",
            LONG_JOB_TIMEOUT,
            move |git, caller| match settings.fetch_env(caller)? {
                Some(env) => git::fetch_base(git, &env),
                None => Ok(()),
            },
        );
        Ok(fetching.await.err().map(|fault| fault.to_string()))
    }
}

impl Handle<CallOff> for TaskHandler<'_> {
    async fn handle(self, _: CallOff) -> Result<(), Fault> {
        self.core
            .called_off_landings
            .borrow_mut()
            .insert(self.task.root.clone());
        let terminal = self.core.panes().find_by_name(&self.script_pane_name());
        match terminal.filter(|id| self.core.pane(*id).is_ok_and(|pane| pane.runs_script())) {
            Some(id) => super::stop::stop_panes(self.core, &[id]).await.map(drop),
            None => Ok(()),
        }
    }
}

impl Handle<Dismiss> for TaskHandler<'_> {
    async fn handle(self, _: Dismiss) -> Result<(), Fault> {
        for id in self.panes() {
            let mut pane = self.core.pane_mut(id)?;
            if !pane.obstacles_to_landing(false).is_empty() {
                pane.resume_queue();
            }
        }
        unfinished::take_unfinished_work(self.core, &self.task.root, true);
        Ok(())
    }
}

impl Handle<Commit> for TaskHandler<'_> {
    async fn handle(self, Commit { message, seen }: Commit) -> Result<(), Fault> {
        let plan = self.plan_landing(true).await?;
        if let Some(why) = self.busy_pane_reason(None) {
            return Err(Fault::Refused(format!("nothing was committed: {why}")));
        }
        let script = git::commit_script(&plan, &message, &seen)?;
        let failure = run_script(
            self.core,
            &format!("commit-{}", self.name()),
            &script,
            &self.caller,
        )
        .await?;
        refresh_repository(self.core, &plan.repository);
        failure.map_or(Ok(()), |failure| {
            Err(script_fault("nothing was committed", &failure))
        })
    }
}

impl Handle<Merge> for TaskHandler<'_> {
    async fn handle(self, mut request: Merge) -> Result<String, Fault> {
        let _ = background::reload_settings(self.core).await;
        let task = self.task.clone();
        let _hold = self
            .run_git_in_worktree("finding the worktree", SHORT_JOB_TIMEOUT, move |git, _| {
                task.hold_for_landing(git.off_loop)
            })
            .await?;
        self.recheck_pull_request().await;
        let mut mark = LandingStateGuard {
            handler: &self,
            panes: None,
        };
        self.core
            .called_off_landings
            .borrow_mut()
            .remove(&self.task.root);
        let common_dir = &self.task.common_dir;
        let landing_lock = match acquire_landing_lock(self.core, common_dir, false).await? {
            Some(landing_lock) => landing_lock,
            None => {
                mark.show_landing_state();
                acquire_landing_lock(self.core, common_dir, true)
                    .await?
                    .ok_or(Fault::Bug)?
            }
        };
        let mut landed = Ok(None);
        for _ in 0..MAX_ATTEMPTS {
            landed = self
                .try_to_land(&mut request, &landing_lock, &mut mark)
                .await;
            if !matches!(landed, Ok(None)) {
                break;
            }
        }
        release_landing_lock(self.core, landing_lock).await;
        landed?.ok_or_else(|| Fault::Failed(format!("{NOT_LANDED}: the base keeps moving")))
    }
}

/// Gives a task's panes the state "landing", from [`Self::show_landing_state`] until it is dropped.
struct LandingStateGuard<'a> {
    handler: &'a TaskHandler<'a>,
    panes: Option<Vec<crate::protocol::PaneId>>,
}

impl LandingStateGuard<'_> {
    fn show_landing_state(&mut self) {
        if self.panes.is_none() {
            let panes = self.panes.insert(self.handler.panes());
            for mut pane in panes
                .iter()
                .filter_map(|id| self.handler.core.pane_mut(*id).ok())
            {
                pane.landing_started();
            }
        }
    }
}

impl Drop for LandingStateGuard<'_> {
    fn drop(&mut self) {
        for mut pane in self
            .panes
            .iter()
            .flatten()
            .filter_map(|id| self.handler.core.pane_mut(*id).ok())
        {
            pane.landing_ended();
        }
    }
}

impl TaskHandler<'_> {
    pub(super) async fn plan_landing(&self, refuses_markers: bool) -> Result<LandingPlan, Fault> {
        self.run_git_in_worktree("checking the branch", LONG_JOB_TIMEOUT, move |git, _| {
            git::plan_landing(git, refuses_markers)
        })
        .await
    }

    /// Says which agent is at work in the worktree, or in the base's checkout.
    pub(super) fn busy_pane_reason(&self, base_root: Option<&Path>) -> Option<String> {
        [self.task.root.as_path()]
            .into_iter()
            .chain(base_root)
            .find_map(|root| busy_pane_reason_in(self.core, root))
    }

    /// Says which of the task's work has failed or was stopped. CI counts only if it failed on `commit`.
    pub(super) fn failed_work_reason(&self, commit: Option<&str>) -> Option<String> {
        let name = self.pane.map(|_| self.name());
        unfinished::obstacle_to_landing(self.core, &self.task.root, commit, name.as_deref())
    }

    /// Plans, tests and lands. Returns `None` if the base has moved meanwhile.
    async fn try_to_land(
        &self,
        request: &mut Merge,
        landing_lock: &Arc<LandingLock>,
        mark: &mut LandingStateGuard<'_>,
    ) -> Result<Option<String>, Fault> {
        let refuse = |why: &str| Fault::Refused(format!("{NOT_LANDED}: {why}"));
        let verify = !request.no_verify;
        let plan = self.plan_landing(verify).await?;
        let Landing {
            branch,
            tip,
            obstacle,
            ..
        } = &plan.landing;
        let failed = if verify {
            self.failed_work_reason(Some(tip))
        } else {
            None
        };
        if let Some(why) = self
            .busy_pane_reason(plan.base_root.as_deref())
            .or(failed)
            .or(obstacle.clone())
        {
            refresh_repository(self.core, &plan.repository);
            return Err(refuse(&why));
        }
        if request.tip.get_or_insert(tip.clone()) != tip {
            return Err(refuse(&format!(
                "{branch} has changed since you looked at it"
            )));
        }

        let (settings, squash, pane, own_lock) = (
            TaskSettings::of(self.core),
            request.squash,
            self.name(),
            Arc::clone(landing_lock),
        );
        let preparing =
            self.run_git_in_worktree("making the commit", LONG_JOB_TIMEOUT, move |git, caller| {
                let off_loop = git.off_loop;
                let mut commands = Default::default();
                if verify {
                    let runs_hooks = plan.runs_hooks(git, squash)?;
                    commands = settings.with_own_commands(
                        off_loop,
                        &plan.repository,
                        plan.project_commands(git)?,
                        |it| runs_hooks || it.check.is_some(),
                    )?;
                }
                Candidate::prepare(
                    off_loop,
                    plan,
                    LandingOptions {
                        squash,
                        verify,
                        commands,
                        pane,
                    },
                    &own_lock,
                    &caller.env,
                )
            });
        let candidate = Arc::new(preparing.await.map_err(add_not_landed_note)?);
        mark.show_landing_state();
        self.ensure_not_called_off()?;
        self.run_landing_checks(&candidate).await?;
        self.ensure_not_called_off()?;
        if let Some(why) = candidate
            .plan
            .base_root
            .as_deref()
            .and_then(|root| busy_pane_reason_in(self.core, root))
        {
            return Err(refuse(&why));
        }

        let (own, own_lock) = (Arc::clone(&candidate), Arc::clone(landing_lock));
        let landed = self
            .run_git_in_worktree("moving the base", SCRIPT_TIMEOUT, move |git, caller| {
                own.land(git.off_loop, &own_lock, &caller.env)
            })
            .await;
        refresh_repository(self.core, &candidate.plan.repository);
        let Some(mut message) = landed.map_err(add_not_landed_note)? else {
            return Ok(None);
        };
        for mut pane in self
            .panes()
            .into_iter()
            .filter_map(|id| self.core.pane_mut(id).ok())
        {
            pane.set_landed();
            pane.show_notice(&message, self.core.now());
        }
        if let Some(script) = candidate.after_landing() {
            match run_script(self.core, &self.script_pane_name(), &script, &self.caller).await {
                Ok(None) => {}
                Ok(Some(failure)) => {
                    message += &format!(". Afterwards {}:\n{}", failure.verdict(), failure.output)
                }
                Err(fault) => {
                    message += &format!(". The hooks that follow a merge did not run: {fault}")
                }
            }
        }
        Ok(Some(message))
    }

    fn ensure_not_called_off(&self) -> Result<(), Fault> {
        match self
            .core
            .called_off_landings
            .borrow()
            .contains(&self.task.root)
        {
            true => Err(Fault::Refused(format!("{NOT_LANDED}: it was stopped"))),
            false => Ok(()),
        }
    }

    fn script_pane_name(&self) -> String {
        format!("land-{}", self.name())
    }

    /// Runs the setup, the hooks and the check on the merged result, and records how that ended.
    async fn run_landing_checks(&self, candidate: &Arc<Candidate>) -> Result<(), Fault> {
        let (core, name) = (self.core, self.script_pane_name());
        let ran = run_script(core, &name, &candidate.script, &self.caller).await;
        if let Ok(Some(failure)) = run_script(core, &name, &candidate.teardown, &self.caller).await
        {
            tracing::warn!("after a landing's check, {}", failure.verdict());
        }
        if !candidate.script.is_empty() {
            let own = Arc::clone(candidate);
            self.run_git_in_worktree("git", SHORT_JOB_TIMEOUT, move |git, _| {
                own.ensure_hooks_left_base_alone(git.off_loop)
            })
            .await
            .map_err(add_not_landed_note)?;
        }
        let failure = ran.map_err(add_not_landed_note)?;
        let failed_step = failure.as_ref().and_then(|it| it.step.as_deref());
        if let Some(command) = candidate.check().cloned()
            && (failure.is_none() || failed_step.is_some_and(|step| candidate.is_check(step)))
        {
            let (passed, time, tip) = (
                failure.is_none(),
                core.clock.borrow().seconds(),
                candidate.plan.landing.tip.clone(),
            );
            // The landing does not depend on this record.
            let _ = self
                .run_git_in_worktree("recording the check", SHORT_JOB_TIMEOUT, move |git, _| {
                    git::record_check(git, &tip, |tree| TaskCheck {
                        command,
                        passed,
                        time,
                        tree,
                    })
                })
                .await;
        }
        let Some(failure) = failure else {
            return Ok(());
        };
        if failure.step.is_some() {
            self.record_failure(candidate, &failure);
        }
        Err(script_fault(NOT_LANDED, &failure))
    }

    fn record_failure(&self, candidate: &Candidate, failure: &ScriptFailure) {
        let (verdict, output) = (failure.verdict(), failure.output.clone());
        let prompt = candidate.prompt_for(&verdict, &output);
        if let Some(mut pane) = self.pane.and_then(|id| self.core.pane_mut(id).ok()) {
            pane.landing_failed(Arc::new(FailedLanding {
                verdict,
                output,
                prompt,
            }));
        }
    }
}

impl Handle<Undo> for RepositoryHandler<'_> {
    async fn handle(self, Undo { branch }: Undo) -> Result<String, Fault> {
        let (core, folder) = (self.core, self.folder.clone());
        let common_dir = core
            .job("git", SHORT_JOB_TIMEOUT, move |off_loop| {
                git::common_dir(&Git::new(off_loop, folder))
            })
            .await?;
        let landing_lock = acquire_landing_lock(core, &common_dir, false).await?;
        let landing_lock = landing_lock
            .ok_or_else(|| Fault::refused("nothing was taken back: a landing is under way"))?;
        let undone = self.undo_landing(branch, &landing_lock).await;
        release_landing_lock(core, landing_lock).await;
        undone.map_err(|fault| Fault::Refused(format!("nothing was taken back: {fault}")))
    }
}

impl RepositoryHandler<'_> {
    async fn undo_landing(
        &self,
        branch: Option<String>,
        landing_lock: &Arc<LandingLock>,
    ) -> Result<String, Fault> {
        let (core, folder, own_lock) = (self.core, self.folder.clone(), Arc::clone(landing_lock));
        let plan = core
            .job("git", SHORT_JOB_TIMEOUT, move |off_loop| {
                git::plan_undo(&Git::new(off_loop, folder), &own_lock, branch.as_deref())
            })
            .await?;
        if let Some(why) = plan
            .base_root()
            .and_then(|root| busy_pane_reason_in(core, root))
        {
            return Err(Fault::Refused(why));
        }
        let (repository, landing_lock, caller) = (
            plan.repository.clone(),
            Arc::clone(landing_lock),
            Arc::clone(&self.origin.caller),
        );
        let undone = core
            .job("moving the base", SCRIPT_TIMEOUT, move |off_loop| {
                plan.undo(off_loop, &landing_lock, &caller.env)
            })
            .await;
        // The panes' states must be right by the time that a script hears of it.
        for id in panes_in_repository(core, &repository) {
            let _ = super::count_changes(core, id).await;
        }
        undone
    }
}

fn add_not_landed_note(fault: Fault) -> Fault {
    match fault {
        Fault::NeedsConsent(..) => fault,
        _ => Fault::Failed(format!("{NOT_LANDED}: {fault}")),
    }
}

fn busy_pane_reason_in(core: &CoreState, root: &Path) -> Option<String> {
    let name = core
        .panes()
        .names_of_busy_panes_in(root)
        .into_iter()
        .next()?;
    Some(format!("{name} is at work, or waits for you to answer it"))
}

fn panes_in_repository(core: &CoreState, repository: &Path) -> Vec<crate::protocol::PaneId> {
    let panes = core.panes();
    panes
        .iter()
        .filter(|pane| {
            pane.checkout()
                .is_some_and(|it| it.repository == repository)
        })
        .map(|pane| pane.id())
        .collect()
}

/// Has the changes of every pane in a repository counted again.
pub(super) fn refresh_repository(core: &CoreState, repository: &Path) {
    for mut pane in panes_in_repository(core, repository)
        .into_iter()
        .filter_map(|id| core.pane_mut(id).ok())
    {
        pane.refresh_repository();
    }
}

/// The folder that names each repository with a landing under way.
fn landing_recovery_folder(core: &CoreState) -> PathBuf {
    core.paths.state.join("landings")
}

async fn acquire_landing_lock(
    core: &CoreState,
    common_dir: &Path,
    waits: bool,
) -> Result<Option<Arc<LandingLock>>, Fault> {
    let (common_dir, reminders) = (common_dir.to_owned(), landing_recovery_folder(core));
    let taking = core.job(
        "waiting for another landing",
        SCRIPT_TIMEOUT,
        move |off_loop| LandingLock::take(off_loop, &common_dir, &reminders, waits),
    );
    Ok(taking.await?.map(Arc::new))
}

async fn release_landing_lock(core: &CoreState, landing_lock: Arc<LandingLock>) {
    if let Err(fault) = core
        .job(
            "tidying up after a landing",
            LONG_JOB_TIMEOUT,
            move |off_loop| landing_lock.end(off_loop),
        )
        .await
    {
        tracing::warn!("{fault}");
    }
}

pub async fn recover_landings(core: &CoreState) -> Result<(), Fault> {
    let reminders = landing_recovery_folder(core);
    let errors = core
        .job(
            "tidying up after a landing",
            LONG_JOB_TIMEOUT,
            move |off_loop| Ok(git::recover_landings(off_loop, &reminders)),
        )
        .await?;
    for error in errors {
        core.emit(Event::Problem(format!("A landing was cut short: {error}")));
    }
    Ok(())
}
