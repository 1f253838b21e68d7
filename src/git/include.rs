//! What a new worktree gets besides its commit: ignored files, and submodules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::checkout::checkout;
use super::run::{ask, bytes, command, command_as, fed, git, names, path_of, records};
use super::worktrees::Listed;
use crate::system::OffLoop;

const LIST: &str = ".worktreeinclude";
/// Ignored files that hold a machine's settings, and that no build makes again.
const NEEDED: [&str; 8] = [
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".npmrc",
    ".dev.vars",
    "*.local.*",
    "local.*",
];
const MOST_OFFERED: usize = 12;

/// The checkout that files are copied from: the main one, or in a bare repository the one at hand.
pub fn source(off_loop: &OffLoop, folder: &Path, listed: &[Listed]) -> Option<PathBuf> {
    match listed.first()? {
        main if main.is_bare => checkout(off_loop, folder).ok().map(|here| here.root),
        main => Some(main.path.clone()),
    }
}

pub fn needed(off_loop: &OffLoop, source: &Path) -> Result<Vec<String>> {
    if source.join(LIST).exists() {
        return Ok(Vec::new());
    }
    let ignored = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ];
    let looks_needed = |path: &String| {
        let name = path.rsplit('/').next().unwrap_or_default();
        NEEDED
            .iter()
            .any(|pattern| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(name)))
    };
    let found = names(off_loop, source, &ignored)
        .unwrap_or_default()
        .into_iter();
    Ok(found.filter(looks_needed).take(MOST_OFFERED).collect())
}

/// Copies the chosen files, and those that are both ignored and on the repository's list.
pub fn copy_files(off_loop: &OffLoop, source: &Path, root: &Path, chosen: &[String]) -> Result<()> {
    let mut listed = Vec::new();
    if source.join(LIST).is_file() {
        let matching = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-from",
            LIST,
        ];
        let matching = bytes(off_loop, command(source).args(matching))?;
        listed = fed(
            off_loop,
            command(source).args(["check-ignore", "-z", "--stdin"]),
            &matching,
            // With 1, none of them is ignored.
            &[0, 1],
        )?;
    }
    // A name that ends in a slash is a repository of its own.
    let listed = records(&listed)
        .filter(|name| !name.ends_with(b"/"))
        .map(path_of);
    for path in listed.chain(chosen.iter().map(Path::new)) {
        off_loop.go_on("copying files")?;
        copy(source, root, path)
            .with_context(|| format!("cannot copy {} into the worktree", path.display()))?;
    }
    Ok(())
}

fn copy(source: &Path, root: &Path, path: &Path) -> Result<()> {
    let is_inside = path
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(is_inside, "it is not inside the repository");
    let (from, to) = (source.join(path), root.join(path));
    // The branch has a file of that name, or a link that would lead the copy elsewhere.
    let mut folders = to.ancestors().take_while(|folder| *folder != root);
    if to.exists() || folders.any(Path::is_symlink) {
        return Ok(());
    }
    std::fs::create_dir_all(to.parent().unwrap_or(root))?;
    match from.read_link() {
        // A link that leaves the repository would lead elsewhere from the worktree.
        Ok(target) => {
            let outside = from
                .canonicalize()
                .ok()
                .filter(|real| !real.starts_with(source));
            std::os::unix::fs::symlink(outside.unwrap_or(target), to)?
        }
        Err(_) => _ = std::fs::copy(from, to)?,
    }
    Ok(())
}

/// The name and the path of each submodule.
fn submodules(off_loop: &OffLoop, root: &Path) -> Result<Vec<(String, String)>> {
    if !root.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let paths = [
        "config",
        "-z",
        "--file",
        ".gitmodules",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ];
    let listing = ask(off_loop, root, &paths)?.unwrap_or_default();
    let entry = |entry: &str| {
        let (key, path) = entry.split_once('\n')?;
        Some((
            key.strip_prefix("submodule.")?
                .strip_suffix(".path")?
                .to_owned(),
            path.to_owned(),
        ))
    };
    // The file may name any path, such as the checkout itself.
    let index = names(off_loop, root, &["ls-files", "-z", "--stage"])?;
    let links: BTreeSet<_> = index
        .iter()
        .filter(|it| it.starts_with("160000 "))
        .filter_map(|it| Some(it.split_once('\t')?.1))
        .collect();
    let entries = listing.split('\0').filter_map(entry);
    Ok(entries
        .filter(|(_, path)| links.contains(path.as_str()) && !root.join(path).is_symlink())
        .collect())
}

/// What `source` has of them is cloned from there, which needs no network.
pub fn check_out_submodules(
    off_loop: &OffLoop,
    source: Option<&Path>,
    root: &Path,
    env: &BTreeMap<String, String>,
) -> Result<()> {
    let all = submodules(off_loop, root)?;
    if all.is_empty() {
        return Ok(());
    }
    git(off_loop, root, &["submodule", "--quiet", "init"])?;
    for (name, path) in &all {
        let Some(near) = source
            .map(|source| source.join(path))
            .filter(|it| it.join(".git").exists())
        else {
            continue;
        };
        let key = format!("submodule.{name}.url");
        let url = ask(off_loop, root, &["config", "--get", &key])?.unwrap_or_default();
        // Unlike `-c`, this takes a name with an equals sign in it as a name.
        let instead = format!("--config-env={key}=CUEBAR_NEAR");
        let update = [
            "-c",
            "protocol.file.allow=always",
            &instead,
            "submodule",
            "--quiet",
            "update",
            "--",
            path,
        ];
        // If it lacks the commit, the last step fetches that.
        let _ = bytes(
            off_loop,
            command_as(root, env).env("CUEBAR_NEAR", &near).args(update),
        );
        if root.join(path).join(".git").exists() {
            git(
                off_loop,
                &root.join(path),
                &["remote", "set-url", "--", "origin", &url],
            )?;
            let _ = check_out_submodules(off_loop, Some(&near), &root.join(path), env);
        }
    }
    bytes(
        off_loop,
        command_as(root, env).args(["submodule", "--quiet", "update", "--init", "--recursive"]),
    )
    .map(drop)
}
