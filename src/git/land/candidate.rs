//! Makes the commit that a base will be moved to. If a hook or the check must see it first, that happens in
//! a temporary worktree, which holds exactly the merged tree and is set up as a new task's would be.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::LANDING_FOLDER;
use super::base_move::move_base;
use super::hooks::Hooks;
use super::landing_lock::LandingLock;
use super::plan::{LandingPlan, own_commits, squashes_key};
use crate::config::PROJECT_FILE_NAME;
use crate::git::checkout::commit_id;
use crate::git::create::worktrees_folder;
use crate::git::lock::RepositoryLock;
use crate::git::run::{CallerEnv, Git, NO_HOOKS, git_script};
use crate::git::task::Task;
use crate::git::{include, worktrees};
use crate::persist::BaseMove;
use crate::protocol::{Landing, Project, WorktreeCommands};
use crate::system::OffLoop;
use crate::system::script::{Script, quote};
use crate::system::shell::ShellContext;

/// How a task is to be landed.
pub struct LandingOptions {
    pub squash: bool,
    /// Whether the hooks that can refuse run. Without that, `commands` is empty too.
    pub verify: bool,
    pub commands: WorktreeCommands,
    /// The name of the task's pane, for `CUEBAR_PANE`.
    pub pane: String,
}

/// A landing whose commit is made, or will be once [`Self::script`] has passed.
pub struct Candidate {
    pub plan: LandingPlan,
    options: LandingOptions,
    hooks: Hooks,
    /// `None` if the script makes the commit, and writes its id to `commit_file`.
    commit: Option<String>,
    commit_file: PathBuf,
    /// The setup, the hooks, the commit and the check. It is empty if nothing needs a terminal.
    pub script: Script,
    /// What runs after `script`, however that ends.
    pub teardown: Script,
}

impl Candidate {
    pub fn prepare(
        off_loop: &OffLoop,
        plan: LandingPlan,
        options: LandingOptions,
        landing_lock: &LandingLock,
        env: &CallerEnv,
    ) -> Result<Self> {
        let git = &Git::new(off_loop, &plan.task.root);
        let is_fast_forward = plan.is_fast_forward(git, options.squash)?;
        if options.verify && plan.config.boolean("merge.verifysignatures") == Some(true) {
            let why = || {
                format!(
                    "your git has merge.verifySignatures, and {} has no good signature",
                    plan.landing.branch
                )
            };
            git.with_env(env)
                .run(["verify-commit", &plan.landing.tip])
                .with_context(why)?;
        }
        let hooks = plan.hooks(git)?;
        let runs_hooks = options.verify && plan.runs_hooks(git, options.squash)?;
        let first_hook = first_hook(options.squash);
        let signs = plan.config.boolean("commit.gpgsign") == Some(true);
        let (message_file, commit_file) =
            (landing_lock.file("message"), landing_lock.file("commit"));

        let mut commit = is_fast_forward.then(|| plan.landing.tip.clone());
        let mut parents = vec!["-p", &plan.parent];
        if !options.squash {
            parents.extend(["-p", &plan.landing.tip]);
        }
        if !is_fast_forward {
            let message = plan.commit_message(git, options.squash)?;
            if runs_hooks || signs {
                std::fs::write(&message_file, message)
                    .context("cannot write the commit's message")?;
            } else {
                let command = [&["commit-tree", &plan.merged_tree], &parents[..]].concat();
                let id = git.with_env(env).pipe(command, message.as_bytes(), &[0])?;
                commit = Some(String::from_utf8(id)?.trim().to_owned());
            }
        }

        let needs_folder = runs_hooks || options.commands.check.is_some();
        landing_lock.remove_temporary_worktree(off_loop)?;
        let folder = match needs_folder {
            true => check_out(git, &plan, commit.as_ref().unwrap_or(&plan.parent), env)?,
            false => plan.task.root.clone(),
        };
        let place = ShellContext::new(
            options.pane.clone(),
            folder.clone(),
            Some(plan.repository.clone()),
            Some(plan.landing.branch.clone()),
        );
        let (mut script, mut teardown) = (git_script(&folder), git_script(&folder));
        script.export(place.variables());
        teardown.export(place.variables());
        let (quiet_git, message) = (format!("git -c {NO_HOOKS}"), quote(&message_file));

        if needs_folder {
            if hooks.has("post-checkout") {
                let arguments = format!("{} {} 1", "0".repeat(plan.parent.len()), plan.parent);
                // As for `git worktree add`, its failure keeps nothing from going on.
                script.step(
                    "the post-checkout hook",
                    &format!("{} || :", hooks.command("post-checkout", &arguments)),
                );
            }
            if let Some(setup) = &options.commands.setup {
                script.configured_step("the setup", setup);
            }
            if let Some(text) = &options.commands.teardown {
                teardown.configured_step("the teardown", text);
            }
        }
        let mut tree = plan.merged_tree.clone();
        if runs_hooks {
            // The hooks see what they would in the base's checkout: its branch, with the merge staged.
            let mut stage = format!(
                "{quiet_git} read-tree --reset -u {tree} && {quiet_git} symbolic-ref HEAD {}",
                quote(&plan.base.reference)
            );
            if !options.squash {
                stage += &format!(
                    " && echo {} >\"$(git rev-parse --git-path MERGE_HEAD)\"",
                    plan.landing.tip
                );
            }
            script.step("staging the merge", &stage);
            hooks.add_step(&mut script, first_hook, "");
            hooks.add_step(
                &mut script,
                "prepare-commit-msg",
                &format!(
                    "{message} {}",
                    if options.squash { "message" } else { "merge" }
                ),
            );
            hooks.add_step(&mut script, "commit-msg", &message);
            script.step(
                "leaving the base",
                &format!("{quiet_git} update-ref --no-deref HEAD {}", plan.parent),
            );
            tree = "\"$(git write-tree)\"".into();
        }
        if commit.is_none() {
            let (parents, sign) = (parents.join(" "), if signs { "-S" } else { "" });
            script.step(
                "the commit",
                &format!(
                    "git commit-tree {tree} {parents} {sign} -F {message} >{}",
                    quote(&commit_file)
                ),
            );
        }
        if let Some(check) = &options.commands.check {
            // The setup and the hooks may have edited tracked files.
            let id = commit
                .clone()
                .unwrap_or(format!("\"$(cat {})\"", quote(&commit_file)));
            script.step("checking out the result", &format!("{quiet_git} update-ref --no-deref HEAD {id} && {quiet_git} reset --quiet --hard"));
            // With a terminal as its input, a test runner may watch for changes and never end.
            script.step(
                &check_label(check),
                &format!("/bin/sh -c -- {} </dev/null", quote(check)),
            );
        }
        Ok(Self {
            plan,
            options,
            hooks,
            commit,
            commit_file,
            script,
            teardown,
        })
    }

    /// The check that [`Self::script`] runs.
    pub fn check(&self) -> Option<&String> {
        self.options.commands.check.as_ref()
    }

    /// Whether `step` is the label of the check.
    pub fn is_check(&self, step: &str) -> bool {
        self.check().is_some_and(|check| check_label(check) == step)
    }

    /// Fails if a hook has committed while it had the base as its branch, and takes that commit off the base.
    pub fn ensure_hooks_left_base_alone(&self, off_loop: &OffLoop) -> Result<()> {
        let (git, base) = (&Git::new(off_loop, &self.script.folder), &self.plan.base);
        let Some(current) = commit_id(git, &base.reference)?.filter(|it| *it != base.commit) else {
            return Ok(());
        };
        let made_here = git.lines([
            "log",
            "-g",
            "--format=%H",
            "--grep-reflog=^commit",
            "HEAD",
            "--",
        ])?;
        if self.script.folder != self.plan.task.root && made_here.contains(&current) {
            git.run([
                "update-ref",
                "-m",
                "cuebar: a hook's commit",
                &base.reference,
                &base.commit,
                &current,
            ])?;
            bail!("a hook made a commit of its own");
        }
        Ok(())
    }

    /// Moves the base, once [`Self::script`] has passed. Returns a message for the person, or `None` if the
    /// base has moved since the plan was made.
    pub fn land(
        &self,
        off_loop: &OffLoop,
        landing_lock: &LandingLock,
        env: &CallerEnv,
    ) -> Result<Option<String>> {
        let (plan, git) = (&self.plan, &Git::new(off_loop, &self.plan.task.root));
        let Landing {
            branch,
            base,
            tip,
            ahead,
            ..
        } = &plan.landing;
        let commit = match &self.commit {
            Some(commit) => commit.clone(),
            None => std::fs::read_to_string(&self.commit_file)?
                .trim()
                .to_owned(),
        };
        if self.options.squash {
            git.run([
                "config",
                "--add",
                &squashes_key(branch),
                &format!("{tip} {commit}"),
            ])?;
        }
        let base_move = BaseMove {
            base: plan.base.reference.clone(),
            from: plan.base.commit.clone(),
            to: commit,
            checkout: plan.base_root.clone(),
            branch: branch.clone(),
            tip: tip.clone(),
            is_undo: false,
        };
        // While the script ran, the person may have edited or switched the base's checkout.
        let is_plan_fresh = self.script.is_empty();
        if let Err(error) = move_base(git, landing_lock, &base_move, is_plan_fresh, env) {
            let has_moved = commit_id(git, &base_move.base)?.as_ref() != Some(&base_move.from);
            return if has_moved { Ok(None) } else { Err(error) };
        }
        let verb = if self.options.squash {
            "Squashed"
        } else {
            "Merged"
        };
        let noun = if *ahead == 1 { "commit" } else { "commits" };
        let tested = match self.check() {
            Some(check) => format!("`{}` passed on it", first_line(check)),
            None if self.options.verify => "Nothing was tested, since no `check` is set".into(),
            None => "Nothing was tested".into(),
        };
        Ok(Some(format!(
            "{verb} {ahead} {noun} of {branch} into {base}, now at {}. {tested}",
            &base_move.to[..8]
        )))
    }

    /// Returns the hooks that git runs after a merge, as a script for the base's checkout.
    pub fn after_landing(&self) -> Option<Script> {
        let mut script = git_script(self.plan.base_root.as_ref()?);
        if self.hooks.has("post-merge") {
            let remember = format!("git update-ref ORIG_HEAD {}", self.plan.base.commit);
            script.step(
                "the post-merge hook",
                &format!("{remember} && {}", self.hooks.command("post-merge", "0")),
            );
        }
        if self.options.squash {
            self.hooks.add_step(&mut script, "post-commit", "");
        }
        Some(script)
    }

    /// Returns the prompt that tells the agent of a failed step, and how to see the same failure.
    pub fn prompt_for(&self, verdict: &str, output: &str) -> String {
        let Landing { branch, base, .. } = &self.plan.landing;
        let (parent, commands) = (&self.plan.parent, &self.options.commands);
        let to_run = commands
            .setup
            .iter()
            .chain(&commands.check)
            .map(|it| format!(", run `{it}`"));
        format!(
            "{branch} was not landed in {base}: {verdict} on the merged result, in a fresh checkout.\n\n\
             To see the same, run `git merge {parent}` here, which is {base}{}. Then fix the cause and commit. \
             Do not push, and do not change {base}.\n\nThe end of the output:\n\n{output}",
            String::from_iter(to_run)
        )
    }
}

/// The hook that git runs before it asks for a commit's message.
fn first_hook(squash: bool) -> &'static str {
    if squash {
        "pre-commit"
    } else {
        "pre-merge-commit"
    }
}

fn first_line(text: &str) -> &str {
    text.trim().lines().next().unwrap_or_default()
}

fn check_label(check: &str) -> String {
    format!("the check `{}`", first_line(check))
}

/// Makes the temporary worktree, with the merged tree as its files and `head` as its detached HEAD.
fn check_out(git: &Git, plan: &LandingPlan, head: &str, env: &CallerEnv) -> Result<PathBuf> {
    let main = &git.at(&plan.repository);
    let (folder, source) = {
        let _lock = RepositoryLock::of_folder(git.off_loop, &plan.task.common_dir)?;
        let folder = worktrees_folder(&plan.repository)?.join(LANDING_FOLDER);
        let add = [
            "worktree",
            "add",
            "--quiet",
            "--force",
            "--detach",
            "--no-checkout",
        ]
        .map(Path::new);
        main.clone()
            .with_setting(NO_HOOKS)
            .run(add.into_iter().chain([&folder, Path::new(head)]))?;
        (
            folder,
            include::source_checkout(git, &worktrees::list(main)?),
        )
    };
    let there = git.at(&folder);
    let task = Task::require(git.off_loop, &folder)?;
    // The patterns of a sparse checkout are inherited from the main one, and would leave out files that land.
    let _ = std::fs::remove_file(task.git_dir.join("info/sparse-checkout"));
    there.with_env(env).with_setting(NO_HOOKS).run([
        "read-tree",
        "--reset",
        "-u",
        "--no-recurse-submodules",
        &plan.merged_tree,
    ])?;
    include::populate_like(git, &task, &plan.task, source.as_deref(), env)?;
    Ok(task.root)
}

impl LandingPlan {
    /// The checkout whose hooks and `.cuebar.toml` count: the main one, or in a bare repository, the base's.
    fn main_checkout(&self) -> Option<&PathBuf> {
        let is_bare = self.repository == self.task.common_dir
            || self.config.boolean("core.bare") == Some(true);
        if is_bare {
            self.base_root.as_ref()
        } else {
            Some(&self.repository)
        }
    }

    /// Returns the project's `[worktree]` commands. They are the main checkout's, which an agent cannot
    /// edit. If that is on another branch than the base, the base's commit supplies those that it lacks.
    pub fn project_commands(&self, git: &Git) -> Result<WorktreeCommands> {
        let main = self.main_checkout();
        let commands = main
            .map(|it| Project::load_worktree_commands(it))
            .transpose()?
            .unwrap_or_default();
        if main.is_some() && main == self.base_root.as_ref() {
            return Ok(commands);
        }
        let file = git.output([
            "cat-file",
            "blob",
            &format!("{}:{PROJECT_FILE_NAME}", self.base.commit),
        ]);
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(PROJECT_FILE_NAME), file?.stdout)?;
        let of_base = Project::load_worktree_commands(folder.path())
            .with_context(|| format!("in {}", self.landing.base))?;
        Ok(commands.or(&of_base))
    }

    fn hooks(&self, git: &Git) -> Result<Hooks> {
        Hooks::of(
            &git.at(self.main_checkout().unwrap_or(&self.task.root)),
            &self.config,
            &self.task.common_dir,
        )
    }

    /// Whether a hook can refuse this landing.
    pub fn runs_hooks(&self, git: &Git, squash: bool) -> Result<bool> {
        let hooks = self.hooks(git)?;
        let has_any = [first_hook(squash), "prepare-commit-msg", "commit-msg"]
            .iter()
            .any(|it| hooks.has(it));
        Ok(has_any && !self.is_fast_forward(git, squash)?)
    }

    /// Whether the base can simply be moved to the branch's commit. Fails if it cannot be landed this way.
    fn is_fast_forward(&self, git: &Git, squash: bool) -> Result<bool> {
        let Landing {
            branch,
            base,
            behind,
            ..
        } = &self.landing;
        if squash {
            if let Some(why) = &self.squash_obstacle {
                bail!("{why}");
            }
            ensure!(
                crate::git::history::tree_id(git, &self.parent)? != self.merged_tree,
                "a squash of {branch} would change no file"
            );
            return Ok(false);
        }
        ensure!(
            *behind == 0 || self.config.get("merge.ff") != Some("only"),
            "{base} has moved on, and your git has merge.ff = only; squash, or have {branch} rebased first"
        );
        Ok(*behind == 0 && self.config.boolean("merge.ff") != Some(false))
    }

    fn commit_message(&self, git: &Git, squash: bool) -> Result<String> {
        let Landing {
            branch, base, tip, ..
        } = &self.landing;
        if !squash {
            return Ok(format!("Merge branch '{branch}' into {base}\n"));
        }
        let commits = own_commits(git, tip, &self.excluded, "%P%x09%B")?;
        let messages: Vec<&str> = commits
            .iter()
            .rev()
            .filter_map(|it| it.split_once('\t'))
            .filter(|it| !it.0.contains(' '))
            .map(|it| it.1)
            .collect();
        if let [only] = messages[..] {
            return Ok(only.to_owned());
        }
        let title = messages
            .first()
            .map_or(branch.as_str(), |it| first_line(it));
        let list = String::from_iter(messages.iter().map(|it| format!("* {}\n", first_line(it))));
        Ok(format!("{title}\n\nSquashed from {branch}:\n\n{list}"))
    }
}
