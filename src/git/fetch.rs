//! Fetches a base's upstream, within a time limit and without a prompt.

use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};

use super::base::{Base, short_name};
use super::lock::RepositoryLock;
use super::run::{CallerEnv, Git, args};

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns a runner for commands that connect to a remote while nobody could answer a prompt. `env` must
/// have come through [`crate::system::askpass::refuse_prompts`].
pub(super) fn without_prompts<'a>(git: &Git<'a>, env: &'a CallerEnv) -> Git<'a> {
    git.with_env(env)
        .with_variable("GIT_ASKPASS", "")
        .with_variable("GCM_INTERACTIVE", "never")
}

/// Fetches one branch of a remote into the ref `into`, and nothing else.
pub(super) fn fetch_branch(git: &Git, remote: &str, branch: &str, into: &str) -> Result<()> {
    let fetch = "fetch --quiet --no-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules --no-prune --refmap= --";
    git.run(args(fetch, &[remote, &format!("+{branch}:{into}")]))
}

/// Fetches the upstream of `base`, if it has one. Of several calls at once, one fetches for all.
pub(super) fn fetch_upstream(git: &Git, base: &Base, env: &CallerEnv) -> Result<()> {
    let Some(upstream) = &base.upstream else {
        return Ok(());
    };
    let (asked, name) = (SystemTime::now(), short_name(&upstream.reference));
    let fetch = || {
        let folder = super::checkout::own_folder(git)?.join("fetched");
        let _lock = RepositoryLock::of_folder(git.off_loop, &folder)?;
        // The file's time is the end of the last fetch, and its text is the error, if there was one.
        let outcome = folder.join(name.replace('/', "%"));
        if outcome
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|ended| ended > asked)
        {
            return match std::fs::read_to_string(&outcome)?.as_str() {
                "" => Ok(()),
                error => bail!("{error}"),
            };
        }
        let (remote, branch) = source_of(git, base, &name)?;
        let deadline = git.off_loop.with_timeout(FETCH_TIMEOUT);
        let brief = without_prompts(&Git::new(&deadline, &git.folder), env);
        let fetched = fetch_branch(&brief, &remote, &branch, &upstream.reference);
        let error = fetched
            .as_ref()
            .err()
            .map(|it| format!("{it:#}"))
            .unwrap_or_default();
        // Without the file, the others fetch for themselves.
        let _ = std::fs::write(&outcome, error)
            .and_then(|()| File::open(&outcome)?.set_modified(SystemTime::now()));
        fetched
    };
    fetch().with_context(|| format!("{name} was not fetched"))
}

/// Returns the remote of a base's upstream, and the branch's full ref over there.
fn source_of(git: &Git, base: &Base, upstream_name: &str) -> Result<(String, String)> {
    let format = "--format=%(upstream:short) %(upstream:remotename) %(upstream:remoteref)";
    let configured = git.line(["for-each-ref", "--count=1", format, &base.reference])?;
    if let [name, remote, branch] = configured.split(' ').collect::<Vec<_>>()[..]
        && name == upstream_name
    {
        return Ok((remote.into(), branch.into()));
    }
    let split = |remote: String| {
        let branch = upstream_name.strip_prefix(&format!("{remote}/"))?;
        Some((remote, format!("refs/heads/{branch}")))
    };
    git.lines(["remote"])?
        .into_iter()
        .find_map(split)
        .context("its remote is gone")
}
