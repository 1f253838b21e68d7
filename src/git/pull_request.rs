//! Pushes a branch, and opens and reads its pull request with GitHub's `gh`.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::run::{CallerEnv, Git, lossy};
use crate::protocol::{Landing, PullRequest, summarize_names};
use crate::system::find_program;

/// Returns the remote to push `branch` to: the configured one, or else `origin`, or else the first.
pub(super) fn push_remote(config: &super::config::GitConfig, branch: &str) -> Option<String> {
    let keys = [
        &format!("branch.{branch}.pushremote"),
        "remote.pushdefault",
        &format!("branch.{branch}.remote"),
    ];
    let remotes = config
        .entries()
        .filter_map(|it| it.0.strip_prefix("remote.")?.strip_suffix(".url"));
    keys.iter()
        .find_map(|key| config.get(key))
        .or(remotes.min_by_key(|name| *name != "origin"))
        .map(Into::into)
}

/// Runs `gh` in `git`'s folder, without prompts or colour, and returns its stdout.
fn run_gh(git: &Git, env: &CallerEnv, args: &[&str]) -> Result<Vec<u8>> {
    let program = find_program(git.off_loop, "gh", env.get("PATH"), &git.folder)
        .context("a pull request needs GitHub's `gh`, which is not installed")?;
    let mut command = Command::new(program);
    command
        .envs(env)
        .env("GH_PROMPT_DISABLED", "1")
        .env("NO_COLOR", "1")
        .env_remove("CLICOLOR_FORCE")
        .env_remove("GH_FORCE_TTY")
        .args(args)
        .current_dir(&git.folder);
    let output = git.off_loop.run(&mut command)?;
    if !output.status.success() {
        let stderr = lossy(&output.stderr);
        let words: Vec<_> = stderr.split_whitespace().collect();
        bail!("gh: {}", words.join(" "));
    }
    Ok(output.stdout)
}

/// Fetches the state and CI results of the checked-out branch's pull request.
pub fn view_pull_request(git: &Git, env: &CallerEnv) -> Result<PullRequest> {
    let fields = "number,url,state,isDraft,headRefOid,statusCheckRollup";
    let json = run_gh(git, env, &["pr", "view", "--json", fields])?;
    let view: Value = serde_json::from_slice(&json).context("gh printed no JSON")?;
    let number = view["number"].as_u64();
    let mut pull = PullRequest {
        number: number.context("gh named no pull request")?,
        url: view["url"].as_str().unwrap_or_default().to_owned(),
        state: match view["state"].as_str().unwrap_or_default() {
            "OPEN" if view["isDraft"] == true => "draft".into(),
            state => state.to_lowercase(),
        },
        commit: match view["headRefOid"].as_str() {
            Some(commit) => commit.to_owned(),
            None => git.line(["rev-parse", "HEAD"])?,
        },
        unknown: None,
        passed: 0,
        failed: 0,
        pending: 0,
    };
    for run in view["statusCheckRollup"].as_array().into_iter().flatten() {
        // GitHub has two kinds of CI result: a check run has a `conclusion`, and a commit status a `state`.
        let result = run["conclusion"].as_str().or(run["state"].as_str());
        match result.unwrap_or_default() {
            "SUCCESS" | "NEUTRAL" | "SKIPPED" => pull.passed += 1,
            "" | "PENDING" | "EXPECTED" => pull.pending += 1,
            _ => pull.failed += 1,
        }
    }
    Ok(pull)
}

/// Pushes the branch and returns its pull request, which is created unless one is already open.
pub fn push_and_open_pull_request(
    git: &Git,
    landing: &Landing,
    env: &CallerEnv,
) -> Result<PullRequest> {
    let Landing { branch, base, .. } = landing;
    let remote = landing.remote.as_ref();
    let remote = remote.context("the repository has no remote to push to")?;
    ensure!(
        landing.uncommitted.is_empty(),
        "{branch} has uncommitted work, which would not be pushed: {}",
        summarize_names(&landing.uncommitted)
    );
    let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
    git.with_env(env)
        .run(["push", "--quiet", "--set-upstream", "--", remote, &refspec])?;
    if let Ok(existing) = view_pull_request(git, env)
        && existing.is_open()
    {
        return Ok(existing);
    }
    let base = base.strip_prefix(&format!("{remote}/")).unwrap_or(base);
    run_gh(git, env, &["pr", "create", "--fill", "--base", base])
        .with_context(|| format!("{branch} was pushed to {remote}, and has no pull request"))?;
    view_pull_request(git, env)
}
