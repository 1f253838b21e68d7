//! Gives a new worktree what `git worktree add` does not: ignored files such as `.env`, and submodules.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::checkout::current_checkout;
use super::run::{CallerEnv, Git, args, as_path, split_nul};
use super::worktrees::WorktreeEntry;

/// The file in which a repository lists, as gitignore patterns, the ignored files to copy into new worktrees.
const INCLUDE_FILE: &str = ".worktreeinclude";
/// Names of ignored files that usually hold local settings, which no build would recreate.
const LOCAL_SETTINGS_PATTERNS: &str = ".env .env.* *.env .envrc .npmrc .dev.vars *.local.* local.*";
const MAX_SUGGESTED_FILES: usize = 12;

/// Returns the checkout to copy ignored files from: the main one, or `git`'s own if the repository is bare.
pub fn source_checkout(git: &Git, entries: &[WorktreeEntry]) -> Option<PathBuf> {
    match entries.first()? {
        main if main.is_bare => current_checkout(git).ok().map(|checkout| checkout.root),
        main => Some(main.path.clone()),
    }
}

/// Lists the ignored files that a new worktree probably needs. Empty if there is a `.worktreeinclude`.
pub fn suggest_files(source: &Git) -> Vec<String> {
    if source.folder.join(INCLUDE_FILE).exists() {
        return Vec::new();
    }
    let is_settings = |path: &String| {
        let name = path.rsplit('/').next().unwrap_or_default();
        let mut patterns = LOCAL_SETTINGS_PATTERNS.split(' ');
        patterns.any(|pattern| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(name)))
    };
    let command = "ls-files -z --others --ignored --exclude-standard --directory";
    let ignored = source.records(args(command, &[])).unwrap_or_default();
    let suggested = ignored.into_iter().filter(is_settings);
    suggested.take(MAX_SUGGESTED_FILES).collect()
}

/// Copies into the worktree `root` the `chosen` files, and the ignored files that `.worktreeinclude` matches.
pub fn copy_files(source: &Git, root: &Path, chosen: &[String]) -> Result<()> {
    let mut included = Vec::new();
    if source.folder.join(INCLUDE_FILE).is_file() {
        let command = "ls-files -z --others --ignored --exclude-from";
        let matching = source.bytes(args(command, &[INCLUDE_FILE]))?;
        // Exit code 1 means that none of the files is ignored.
        included = source.pipe(["check-ignore", "-z", "--stdin"], &matching, &[0, 1])?;
    }
    // A name that ends in a slash is a nested repository.
    let included = split_nul(&included).filter(|name| !name.ends_with(b"/"));
    for path in included.map(as_path).chain(chosen.iter().map(Path::new)) {
        source.off_loop.check_deadline("copying files")?;
        copy_file(&source.folder, root, path)
            .with_context(|| format!("cannot copy {} into the worktree", path.display()))?;
    }
    Ok(())
}

/// Gives the new worktree `task` the submodules and the ignored files that `model` was given. They are
/// copied from the checkout `source`.
pub fn populate_like(
    git: &Git,
    task: &super::Task,
    _model: &super::Task,
    source: Option<&Path>,
    env: &CallerEnv,
) -> Result<()> {
    check_out_submodules(&git.at(&task.root), source, env)?;
    match source.map(|source| git.at(source)) {
        Some(source) => copy_files(&source, &task.root, &suggest_files(&source)),
        None => Ok(()),
    }
}

fn copy_file(source: &Path, root: &Path, path: &Path) -> Result<()> {
    let mut parts = path.components();
    let is_inside = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(is_inside, "it is not inside the repository");
    let (from, to) = (source.join(path), root.join(path));
    // Do not overwrite a file of the branch, or write through one of its symlinks.
    let mut folders = to.ancestors().take_while(|folder| *folder != root);
    if to.exists() || folders.any(Path::is_symlink) {
        return Ok(());
    }
    std::fs::create_dir_all(to.parent().unwrap_or(root))?;
    match from.read_link() {
        // A symlink that leaves the repository is made absolute, to keep its target in the worktree.
        Ok(target) => {
            let real = from.canonicalize().ok();
            let outside = real.filter(|real| !real.starts_with(source));
            std::os::unix::fs::symlink(outside.unwrap_or(target), to)?
        }
        Err(_) => _ = std::fs::copy(from, to)?,
    }
    Ok(())
}

/// Returns the name and the path of each submodule of the checkout whose root `git` runs in.
fn list_submodules(git: &Git) -> Result<Vec<(String, String)>> {
    if !git.folder.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let command = r"config -z --file .gitmodules --get-regexp ^submodule\..*\.path$";
    let listing = git.query(args(command, &[]))?.unwrap_or_default();
    let parse = |entry: &str| {
        let (key, path) = entry.split_once('\n')?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        Some((name.to_owned(), path.to_owned()))
    };
    // `.gitmodules` can name any path, even the checkout itself, so only the index's gitlinks count.
    let index = git.records(["ls-files", "-z", "--stage"])?;
    let gitlinks: BTreeSet<_> = index
        .iter()
        .filter_map(|it| Some(it.strip_prefix("160000 ")?.split_once('\t')?.1))
        .collect();
    let mut entries: Vec<_> = listing.split('\0').filter_map(parse).collect();
    entries.retain(|(_, path)| gitlinks.contains(&**path) && !git.folder.join(path).is_symlink());
    Ok(entries)
}

/// Checks out a new worktree's submodules, recursively. Those that the checkout `source` already has are
/// cloned from there, which needs no network.
pub fn check_out_submodules(git: &Git, source: Option<&Path>, env: &CallerEnv) -> Result<()> {
    let submodules = list_submodules(git)?;
    if submodules.is_empty() {
        return Ok(());
    }
    git.run(["submodule", "--quiet", "init"])?;
    for (name, path) in &submodules {
        let local_copy = source.map(|source| source.join(path));
        let Some(local_copy) = local_copy.filter(|it| it.join(".git").exists()) else {
            continue;
        };
        let key = format!("submodule.{name}.url");
        let url = git.query(["config", "--get", &key])?.unwrap_or_default();
        // Unlike `-c`, `--config-env` allows an equals sign in the submodule's name.
        let local_url = format!("--config-env={key}=CUEBAR_NEAR");
        // This fails if the local copy lacks the commit. The final `submodule update` then fetches it.
        let _ = git
            .with_env(env)
            .with_variable("CUEBAR_NEAR", &local_copy)
            .with_setting("protocol.file.allow=always")
            .run([&local_url, "submodule", "--quiet", "update", "--", path]);
        let submodule = git.at(git.folder.join(path));
        if submodule.folder.join(".git").exists() {
            submodule.run(["remote", "set-url", "--", "origin", &url])?;
            let _ = check_out_submodules(&submodule, Some(&local_copy), env);
        }
    }
    git.with_env(env)
        .run(["submodule", "--quiet", "update", "--init", "--recursive"])
}
