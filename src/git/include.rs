//! Gives a new worktree what `git worktree add` does not: ignored files such as `.env`, and submodules.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::checkout::{current_branch, current_checkout};
use super::files::{read_json, write_json};
use super::run::{CallerEnv, Git, args, as_path, split_nul};
use super::task::Task;
use super::worktrees::{self, WorktreeEntry};
use crate::persist::CopiedFile;

/// The file, in a task's git folder, that lists the copies that were made for the task.
const COPIES_FILE: &str = "cuebar-copies.json";

/// The file in which a repository lists, as gitignore patterns, the ignored files to copy into new worktrees.
const INCLUDE_FILE: &str = ".worktreeinclude";
/// Names of ignored files that usually hold local settings, which no build would recreate.
const LOCAL_SETTINGS_PATTERNS: &str = ".env .env.* *.env .envrc .npmrc .dev.vars *.local.* local.*";
const MAX_SUGGESTED_FILES: usize = 12;

/// Returns the checkout to copy ignored files from: the main one. In a bare repository it is that of the
/// default branch, or else `git`'s own.
pub fn source_checkout(git: &Git, entries: &[WorktreeEntry]) -> Option<PathBuf> {
    let main = entries.first()?;
    if !main.is_bare {
        return Some(main.path.clone());
    }
    let default_branch = current_branch(&git.at(&main.path)).ok().flatten();
    let index = default_branch.and_then(|branch| worktrees::position_of(entries, &branch));
    let of_default = index.map(|index| entries[index].path.clone());
    (of_default.filter(|it| it.is_dir())).or_else(|| Some(current_checkout(git).ok()?.root))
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

/// Copies into a task's worktree the `chosen` files, and the ignored files that `.worktreeinclude` matches,
/// and records the copies. Returns a notice if `.worktreeinclude` matches nothing.
pub fn copy_files(source: &Git, task: &Task, chosen: &[String]) -> Result<Option<String>> {
    let mut included = Vec::new();
    let has_list = source.folder.join(INCLUDE_FILE).is_file();
    if has_list {
        let command = "ls-files -z --others --ignored --exclude-from";
        let matching = source.bytes(args(command, &[INCLUDE_FILE]))?;
        // Exit code 1 means that none of the files is ignored.
        included = source.pipe(["check-ignore", "-z", "--stdin"], &matching, &[0, 1])?;
    }
    let notice = (has_list && included.is_empty())
        .then(|| format!("{INCLUDE_FILE} matches no file that git ignores"));
    // A name that ends in a slash is a nested repository.
    let included = split_nul(&included).filter(|name| !name.ends_with(b"/"));
    let mut copies = recorded_copies(task).unwrap_or_default();
    for path in included.map(as_path).chain(chosen.iter().map(Path::new)) {
        source.off_loop.check_deadline("copying files")?;
        let is_copied = copy_file(&source.folder, &task.root, path)
            .with_context(|| format!("cannot copy {} into the worktree", path.display()))?;
        if is_copied {
            copies.extend(describe_copy(&task.root, path));
        }
    }
    write_json(&task.git_dir.join(COPIES_FILE), &copies)?;
    Ok(notice)
}

/// Returns the copies that were made for a task, or `None` if they were not recorded.
pub fn recorded_copies(task: &Task) -> Option<Vec<CopiedFile>> {
    read_json(&task.git_dir.join(COPIES_FILE)).ok().flatten()
}

/// Describes a file of the worktree `root` as it is now. Any edit changes the result.
pub fn describe_copy(root: &Path, path: &Path) -> Option<CopiedFile> {
    let metadata = root.join(path).symlink_metadata().ok()?;
    let parts = path.components().filter(|it| *it != Component::CurDir);
    Some(CopiedFile {
        path: parts.collect::<PathBuf>().to_str()?.to_owned(),
        inode: metadata.ino(),
        size: metadata.len(),
        ctime: (metadata.ctime(), metadata.ctime_nsec()),
    })
}

/// Gives the new worktree `task` the submodules and the ignored files that `model` was given. The files are
/// copied from the checkout `source`.
pub fn populate_like(
    git: &Git,
    task: &Task,
    model: &Task,
    source: Option<&Path>,
    env: &CallerEnv,
) -> Result<()> {
    // Only the model may have the commits that it made in a submodule.
    let sources = [model.root.as_path()].into_iter().chain(source);
    let sources: Vec<_> = sources.map(PathBuf::from).collect();
    if let Some(failure) = check_out_submodules(&git.at(&task.root), &sources, env)?.first() {
        bail!("{failure}");
    }
    let Some(source) = source.map(|source| git.at(source)) else {
        return Ok(());
    };
    let has = |root: &Path, path: &String| root.join(path).symlink_metadata().is_ok();
    let mut chosen: Vec<String> = match recorded_copies(model) {
        Some(copies) => copies.into_iter().map(|it| it.path).collect(),
        None => (suggest_files(&source).into_iter())
            .filter(|path| has(&model.root, path) && source.folder.join(path).is_file())
            .collect(),
    };
    chosen.retain(|path| has(&source.folder, path));
    copy_files(&source, task, &chosen).map(drop)
}

/// Returns whether a copy was made.
fn copy_file(source: &Path, root: &Path, path: &Path) -> Result<bool> {
    let mut parts = path.components();
    let is_inside = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(is_inside, "it is not inside the repository");
    let (from, to) = (source.join(path), root.join(path));
    // Do not overwrite a file of the branch, or write through one of its symlinks.
    let mut folders = to.ancestors().take_while(|folder| *folder != root);
    if to.exists() || folders.any(Path::is_symlink) {
        return Ok(false);
    }
    std::fs::create_dir_all(to.parent().unwrap_or(root))?;
    match from.read_link() {
        // A symlink that leaves the repository is made absolute, to keep its target in the worktree.
        Ok(target) => {
            let real = from.canonicalize().ok();
            let outside = real.filter(|real| !real.starts_with(source));
            std::os::unix::fs::symlink(outside.unwrap_or(target), to)?
        }
        Err(_) => {
            // After a kill, half a file must not pass for the copy.
            let partial = to.with_file_name(".cuebar-partial-copy");
            let _ = std::fs::remove_file(&partial);
            std::fs::copy(from, &partial)?;
            std::fs::rename(partial, to)?
        }
    }
    Ok(true)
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

/// Checks out a new worktree's submodules, recursively, except those that the checkouts `sources` leave
/// out. Returns a notice for each one that failed.
pub fn check_out_submodules(
    git: &Git,
    sources: &[PathBuf],
    env: &CallerEnv,
) -> Result<Vec<String>> {
    let (submodules, mut notices) = (list_submodules(git)?, Vec::new());
    if submodules.is_empty() {
        return Ok(notices);
    }
    for (name, path) in &submodules {
        let mut local_copies: Vec<_> = sources.iter().map(|source| source.join(path)).collect();
        let is_known = local_copies.iter().any(|it| it.is_dir());
        local_copies.retain(|it| it.join(".git").exists());
        if is_known && local_copies.is_empty() {
            continue;
        }
        let submodule = git.at(git.folder.join(path));
        match check_out_submodule(&git.with_env(env), name, path, &local_copies) {
            Ok(()) if !submodule.folder.join(".git").exists() => {}
            Ok(()) => notices.extend(check_out_submodules(&submodule, &local_copies, env)?),
            Err(error) => notices.push(format!(
                "the submodule {path} is not checked out: {error:#}"
            )),
        }
        git.off_loop.check_deadline("checking out submodules")?;
    }
    Ok(notices)
}

/// Checks out one submodule from the first local copy that has its commit, which needs no network, or else
/// from its own URL.
fn check_out_submodule(git: &Git, name: &str, path: &str, local_copies: &[PathBuf]) -> Result<()> {
    git.run(["submodule", "--quiet", "init", "--", path])?;
    let key = format!("submodule.{name}.url");
    let url = git.query(["config", "--get", &key])?.unwrap_or_default();
    let submodule = git.at(git.folder.join(path));
    let set_origin = |url: &Path| match submodule.folder.join(".git").exists() {
        true => submodule.run(
            args("remote set-url -- origin", &[])
                .into_iter()
                .map(Path::new)
                .chain([url]),
        ),
        false => Ok(()),
    };
    let update = ["submodule", "--quiet", "update", "--", path];
    // Unlike `-c`, `--config-env` allows an equals sign in the submodule's name.
    let local_url = format!("--config-env={key}=CUEBAR_NEAR");
    let is_done = local_copies.iter().any(|local_copy| {
        let near = (git.clone().with_variable("CUEBAR_NEAR", local_copy))
            .with_setting("protocol.file.allow=always");
        let is_there = set_origin(local_copy).is_ok() && near.run([&[&*local_url], &update[..]].concat()).is_ok();
        // The clone took the copy's own branches for pushed ones.
        let tracking = "fetch --quiet --prune --no-tags --refmap= origin +refs/remotes/origin/*:refs/remotes/origin/*";
        is_there && submodule.clone().with_setting("protocol.file.allow=always").run(args(tracking, &[])).is_ok()
    });
    set_origin(Path::new(&url))?;
    if is_done { Ok(()) } else { git.run(update) }
}
