//! Works out where a branch would be pushed, and which commits that would publish.

use std::path::Path;

use anyhow::Result;

use super::gh::one_line;
use crate::git::base::Base;
use crate::git::config::GitConfig;
use crate::git::run::{Git, args, git_script};
use crate::protocol::{PullRequest, PushPreview};
use crate::system::script::{Script, quote};

/// How many commits a preview names. Only the first push of a whole history has more.
const MAX_NAMED_COMMITS: usize = 1000;

/// The push of one commit to one branch of a remote.
#[derive(Clone)]
pub struct Push {
    /// A remote's name, or a URL.
    remote: String,
    /// The branch over there.
    pub(super) branch: String,
    pub(super) tip: String,
    /// The account in the remote's URL.
    pub(super) owner: Option<String>,
    /// The base's name on the forge. `None` for a tag or a commit.
    pub(super) base: Option<String>,
    /// The commits whose history is not the task's own.
    pub(super) base_commits: Vec<String>,
    /// The local branch, if it has no upstream yet.
    untracked_branch: Option<String>,
}

/// Plans the push of `branch` at `tip`. Returns `None` if it has nowhere to go but the base.
pub fn plan_push(
    config: &GitConfig,
    base: &Base,
    branch: &str,
    tip: &str,
    pull: Option<&PullRequest>,
) -> Option<Push> {
    let setting = |name: &str| config.get(&format!("branch.{branch}.{name}"));
    let remotes = || {
        config
            .entries()
            .filter_map(|it| it.0.strip_prefix("remote.")?.strip_suffix(".url"))
    };
    let remote = [
        setting("pushremote"),
        config.get("remote.pushdefault"),
        setting("remote"),
    ]
    .into_iter()
    .flatten()
    .find(|it| *it != ".")
    .or(remotes().min_by_key(|name| *name != "origin"))?;

    let base_ref = base
        .upstream
        .as_ref()
        .map_or(&base.reference, |it| &it.reference);
    let on_remote = |name| {
        Some((
            name,
            base_ref.strip_prefix(&format!("refs/remotes/{name}/"))?,
        ))
    };
    let (base_remote, base_name) = remotes().find_map(on_remote).unzip();
    let base_name = base_name.or(base.local_branch());

    let upstream = setting("merge").filter(|_| setting("remote") == Some(remote));
    // `gh pr checkout` leaves this for a fork that takes no pushes from others.
    if upstream.is_some_and(|it| it.starts_with("refs/pull/")) {
        return None;
    }
    // `gh pr checkout` names the fork twice, and the fork's branch may well be called `main`.
    let is_checked_out_fork = upstream.is_some()
        && setting("pushremote") == Some(remote)
        && base_remote.unwrap_or("origin") != remote;
    let is_base = |name: &str| !is_checked_out_fork && Some(name) == base_name;
    let follows_upstream = |name: &&str| match config.get("push.default") {
        _ if pull.is_some_and(|it| it.is_open() && it.branch == *name) => true,
        Some("current" | "matching") => false,
        _ if is_checked_out_fork => true,
        Some("upstream" | "tracking") => !matches!(*name, "main" | "master"),
        _ => false,
    };
    let upstream = upstream
        .and_then(|it| it.strip_prefix("refs/heads/"))
        .filter(follows_upstream);
    let mapped = config
        .all(&format!("remote.{remote}.push"))
        .find_map(|it| apply_refspec(it, branch));
    let name = [mapped.as_deref(), upstream, Some(branch)]
        .into_iter()
        .flatten()
        .find(|name| !is_base(name))?;

    let url = ["pushurl", "url"]
        .iter()
        .find_map(|key| config.get(&format!("remote.{remote}.{key}")));
    Some(Push {
        remote: remote.into(),
        branch: name.into(),
        tip: tip.into(),
        owner: owner_in(url.unwrap_or(remote)).map(Into::into),
        base: base_name.map(Into::into),
        base_commits: base.commits().into_iter().map(Into::into).collect(),
        untracked_branch: setting("merge").is_none().then(|| branch.into()),
    })
}

/// Returns the branch that a `remote.NAME.push` refspec maps `branch` to.
fn apply_refspec(refspec: &str, branch: &str) -> Option<String> {
    let (from, to) = refspec.trim_start_matches('+').split_once(':')?;
    let full = format!("refs/heads/{branch}");
    let to = match from.split_once('*') {
        Some((start, end)) => to.replacen('*', full.strip_prefix(start)?.strip_suffix(end)?, 1),
        None if ["HEAD", branch, &full].contains(&from) => to.to_owned(),
        None => return None,
    };
    let name = to.strip_prefix("refs/heads/").unwrap_or(&to);
    (!name.is_empty() && !name.starts_with("refs/")).then(|| name.to_owned())
}

/// Returns `OWNER` of `https://HOST/OWNER/NAME` or `git@HOST:OWNER/NAME`.
fn owner_in(url: &str) -> Option<&str> {
    let (_, path) = url.split_once(':').filter(|it| it.0 != "file")?;
    path.trim_end_matches('/').rsplit('/').nth(1)
}

impl Push {
    /// The remote as it is shown. A URL can hold a token, which is left out.
    pub fn remote_name(&self) -> String {
        let without_login = || {
            let (scheme, rest) = self.remote.split_once("://")?;
            Some(format!("{scheme}://{}", rest.rsplit_once('@')?.1))
        };
        without_login().unwrap_or(self.remote.clone())
    }

    /// Lists the commits that neither the remote, nor the base's upstream, nor the request is known to have.
    pub(in crate::git) fn preview(
        &self,
        git: &Git,
        base: &Base,
        pull: Option<&PullRequest>,
    ) -> Result<PushPreview> {
        // Another tracking ref may be that of a branch which has been deleted over there.
        let tracked = |name: &String| format!("refs/remotes/{}/{name}", self.remote);
        let known: Vec<String> = self
            .base
            .iter()
            .chain([&self.branch])
            .map(tracked)
            .collect();
        let mut log = args(
            "log -z --no-show-signature --ignore-missing",
            &["--format=%h %s", &self.tip, "--not"],
        );
        log.extend(known.iter().map(String::as_str));
        let upstream = base.upstream.as_ref().map(|it| (&it.reference, &it.commit));
        let bases = [(&base.reference, &base.commit)]
            .into_iter()
            .chain(upstream);
        log.extend(
            bases
                .filter(|it| it.0.starts_with("refs/remotes/"))
                .map(|it| it.1.as_str()),
        );
        // A single-branch clone and a URL have no ref for what was pushed.
        let pushed = pull
            .filter(|it| it.branch == self.branch)
            .map(|it| it.commit.as_str())
            .filter(|it| !it.is_empty() && it.chars().all(|c| c.is_ascii_hexdigit()));
        log.extend(pushed);
        log.push("--");
        let mut commits = git.records(log)?;
        let mut count = commits.len();
        // The base's upstream can be on another remote, and a private one.
        if let Some(upstream) = base
            .upstream
            .as_ref()
            .filter(|it| !it.reference.starts_with(&tracked(&String::new())))
            && let Some(shared) = git.query(["merge-base", &upstream.commit, &self.tip])?
        {
            let mut list = args("rev-list --count --ignore-missing", &[&shared, "--not"]);
            list.extend(known.iter().map(String::as_str).chain(pushed).chain(["--"]));
            if let more @ 1.. = git.line(list)?.parse::<usize>()? {
                let name = crate::git::base::short_name(&upstream.reference);
                commits.insert(
                    0,
                    format!(
                        "{more} from {name}, which {} is not known to have",
                        self.remote_name()
                    ),
                );
                count += more;
            }
        }
        Ok(PushPreview {
            destination: format!("{} on {}", self.branch, self.remote_name()),
            count,
            commits: commits
                .iter()
                .take(MAX_NAMED_COMMITS)
                .map(|it| one_line(it))
                .collect(),
        })
    }

    /// Returns the script that pushes, never by force, and gives the branch an upstream if it has none.
    pub fn script(&self, root: &Path) -> Script {
        let (remote, target) = (quote(&self.remote), format!("refs/heads/{}", self.branch));
        let refspec = quote(format!("{}:{target}", self.tip));
        let mut script = git_script(root);
        script.step(
            "the push",
            &format!("git push --no-follow-tags -- {remote} {refspec}"),
        );
        if let Some(branch) = &self.untracked_branch {
            let key = |name| quote(format!("branch.{branch}.{name}"));
            let (remote_key, merge_key, target) = (key("remote"), key("merge"), quote(target));
            // The request does not depend on it, and another git may have locked the config.
            script.step(
                "setting the upstream",
                &format!(
                    "git config {remote_key} {remote} && git config {merge_key} {target} || true"
                ),
            );
        }
        script
    }
}
