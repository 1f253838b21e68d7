//! Pushes a branch and follows its pull request, through the person's own `git` and `gh`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::run::{ask, bytes, command_as, git};
use crate::protocol::{Landing, PullRequest, some_of};
use crate::system::{OffLoop, find_program};

type Env = BTreeMap<String, String>;

pub(super) fn remote_of(off_loop: &OffLoop, folder: &Path, branch: &str) -> Result<Option<String>> {
    let remotes = git(off_loop, folder, &["remote"])?;
    for key in [
        &format!("branch.{branch}.pushRemote"),
        "remote.pushDefault",
        &format!("branch.{branch}.remote"),
    ] {
        let named = ask(off_loop, folder, &["config", key])?;
        if let Some(remote) = named.filter(|name| remotes.lines().any(|it| it == name)) {
            return Ok(Some(remote));
        }
    }
    Ok(remotes
        .lines()
        .min_by_key(|name| *name != "origin")
        .map(Into::into))
}

fn gh(off_loop: &OffLoop, root: &Path, env: &Env, arguments: &[&str]) -> Result<Vec<u8>> {
    let program = find_program(off_loop, "gh", env.get("PATH"), root)
        .context("a pull request needs GitHub's `gh`, which is not installed")?;
    let mut command = Command::new(program);
    command
        .envs(env)
        .env("GH_PROMPT_DISABLED", "1")
        .env("NO_COLOR", "1")
        .env_remove("CLICOLOR_FORCE")
        .env_remove("GH_FORCE_TTY");
    let output = off_loop.run(command.args(arguments).current_dir(root))?;
    if !output.status.success() {
        bail!(
            "gh: {}",
            String::from_utf8_lossy(&output.stderr)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        );
    }
    Ok(output.stdout)
}

/// The pull request of the branch that is checked out in `root`.
pub fn pull_request(off_loop: &OffLoop, root: &Path, env: &Env) -> Result<PullRequest> {
    let printed = gh(
        off_loop,
        root,
        env,
        &[
            "pr",
            "view",
            "--json",
            "number,url,state,isDraft,headRefOid,statusCheckRollup",
        ],
    )?;
    let view: Value = serde_json::from_slice(&printed).context("gh printed no JSON")?;
    let mut pull = PullRequest {
        number: view["number"]
            .as_u64()
            .context("gh named no pull request")?,
        url: view["url"].as_str().unwrap_or_default().to_owned(),
        state: match view["state"].as_str().unwrap_or_default() {
            "OPEN" if view["isDraft"] == true => "draft".into(),
            state => state.to_lowercase(),
        },
        commit: match view["headRefOid"].as_str() {
            Some(commit) => commit.to_owned(),
            None => git(off_loop, root, &["rev-parse", "HEAD"])?,
        },
        unknown: None,
        passed: 0,
        failed: 0,
        pending: 0,
    };
    for check in view["statusCheckRollup"].as_array().into_iter().flatten() {
        // A check run has a conclusion once it is over, and a commit status has a state.
        match check["conclusion"]
            .as_str()
            .or(check["state"].as_str())
            .unwrap_or_default()
        {
            "SUCCESS" | "NEUTRAL" | "SKIPPED" => pull.passed += 1,
            "" | "PENDING" | "EXPECTED" => pull.pending += 1,
            _ => pull.failed += 1,
        }
    }
    Ok(pull)
}

pub fn push(off_loop: &OffLoop, root: &Path, landing: &Landing, env: &Env) -> Result<PullRequest> {
    let Landing {
        branch,
        base,
        uncommitted,
        ..
    } = landing;
    let remote = landing
        .remote
        .as_ref()
        .context("the repository has no remote to push to")?;
    ensure!(
        uncommitted.is_empty(),
        "{branch} has uncommitted work, which would not be pushed: {}",
        some_of(uncommitted)
    );
    let whole = format!("refs/heads/{branch}:refs/heads/{branch}");
    bytes(
        off_loop,
        command_as(root, env).args(["push", "--quiet", "--set-upstream", "--", remote, &whole]),
    )?;
    if let Some(open) = pull_request(off_loop, root, env)
        .ok()
        .filter(PullRequest::is_open)
    {
        return Ok(open);
    }
    let base = base.strip_prefix(&format!("{remote}/")).unwrap_or(base);
    let created = gh(
        off_loop,
        root,
        env,
        &["pr", "create", "--fill", "--base", base],
    );
    created.with_context(|| format!("{branch} was pushed to {remote}, and has no pull request"))?;
    pull_request(off_loop, root, env)
}
