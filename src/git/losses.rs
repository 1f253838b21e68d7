//! Finds what deleting a worktree would lose. Each thing in its folder and in its git folder is either
//! proved safe to delete, or named.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::include::{describe_copy, recorded_copies};
use super::run::{Git, args, as_path, lossy, split_nul};
use super::task::Task;
use crate::persist::CopiedFile;
use crate::protocol::Removal;

/// The entries of a worktree's git folder that hold no work, or whose work is found in another way.
const HARMLESS_GIT_FILES: &str = "HEAD commondir gitdir locked index index.lock sharedindex.* logs refs reftable \
    modules info config.worktree ORIG_HEAD FETCH_HEAD REBASE_HEAD AUTO_MERGE MERGE_RR MERGE_MSG SQUASH_MSG \
    *_EDITMSG fsmonitor--daemon* gitk.cache cuebar-*";
/// The entries of a git folder that stand for an unfinished operation, and what that is called.
const OPERATIONS: [(&str, &str); 8] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("MERGE_MODE", "merge"),
    ("MERGE_AUTOSTASH", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

/// Adds to `removal` what would be lost with its worktree, whose own git folder is `git_dir`. `repository`
/// runs in the main checkout. `source` is the checkout whose files make identical ones safe to delete.
pub fn collect(
    repository: &Git,
    source: Option<&Path>,
    git_dir: Option<&Path>,
    removal: &mut Removal,
) -> Result<()> {
    let root = removal.path.clone();
    let task = Task::at(repository.off_loop, &root);
    let mut search = Search {
        git: repository,
        copies: HashSet::from_iter(task.as_ref().and_then(recorded_copies).unwrap_or_default()),
        root: &root,
        source: source.filter(|it| *it != root),
        seen_git_dirs: HashSet::new(),
        removal,
    };
    if task.is_some() {
        search.checkout(Path::new(""))?;
    } else if root.exists() {
        // Git can say nothing about these files.
        search.folder(Path::new(""), &Index::default())?;
    }
    if let Some(git_dir) = git_dir {
        search.git_folder(git_dir)?;
    }
    for names in [&mut removal.uncommitted, &mut removal.ignored] {
        names.sort();
        names.dedup();
    }
    Ok(())
}

/// One search of a worktree. Its paths are relative to the worktree's folder.
struct Search<'a> {
    git: &'a Git<'a>,
    root: &'a Path,
    source: Option<&'a Path>,
    copies: HashSet<CopiedFile>,
    /// The git folders of the nested repositories that have been searched.
    seen_git_dirs: HashSet<PathBuf>,
    removal: &'a mut Removal,
}

/// What git knows of the paths in one checkout.
#[derive(Default)]
struct Index {
    files: HashSet<PathBuf>,
    submodules: HashSet<PathBuf>,
    /// The folders that hold tracked files.
    folders: HashSet<PathBuf>,
    ignored: HashSet<PathBuf>,
}

impl Search<'_> {
    /// Searches the worktree itself, or a repository in it.
    fn checkout(&mut self, prefix: &Path) -> Result<()> {
        let git = &self.git.at(self.root.join(prefix));
        let mut index = Index::default();
        let status = "status --porcelain -z --no-renames --untracked-files=normal --ignored --ignore-submodules=dirty";
        for line in split_nul(&git.bytes(args(status, &[]))?) {
            match line.split_at_checked(3) {
                Some((b"!! ", path)) => _ = index.ignored.insert(prefix.join(as_path(path))),
                Some((b"?? ", _)) | None => {}
                Some((_, path)) => self.name_uncommitted(prefix.join(as_path(path)).display()),
            }
        }
        for entry in split_nul(&git.bytes(["ls-files", "-z", "-v", "--stage"])?) {
            let tab = entry.iter().position(|byte| *byte == b'\t');
            let (fields, name) = entry.split_at(tab.context("git did not list the index")?);
            let (fields, name) = (lossy(fields), as_path(&name[1..]));
            let path = prefix.join(name);
            // `git status` does not look at a file that is `skip-worktree` or `assume-unchanged`.
            let is_hidden = fields.starts_with(|tag: char| tag == 'S' || tag.is_ascii_lowercase());
            if is_hidden && !has_blob(git, name, &fields)? {
                self.name_uncommitted(path.display());
            }
            for folder in path.ancestors().skip(1) {
                if !index.folders.insert(folder.into()) {
                    break;
                }
            }
            match fields.contains(" 160000 ") {
                true => index.submodules.insert(path),
                false => index.files.insert(path),
            };
        }
        self.folder(prefix, &index)
    }

    /// Names each entry of a folder that git does not track, unless it is safe to delete.
    fn folder(&mut self, folder: &Path, index: &Index) -> Result<()> {
        self.git.off_loop.check_deadline("checking the worktree")?;
        for (name, is_folder) in list_folder(&self.root.join(folder))? {
            let path = folder.join(&name);
            let is_repository = is_folder && self.root.join(&path).join(".git").exists();
            if name == Path::new(".git") || !is_folder && index.files.contains(&path) {
                continue;
            } else if is_repository && index.submodules.contains(&path) {
                self.nested_repository(&path)?;
            } else if is_folder
                && (index.folders.contains(&path) || index.submodules.contains(&path))
            {
                if is_repository {
                    self.nested_repository(&path)?;
                }
                self.folder(&path, index)?;
            } else if !self.is_safe(&path, is_folder) {
                let name = format!("{}{}", path.display(), if is_folder { "/" } else { "" });
                match path.ancestors().any(|it| index.ignored.contains(it)) {
                    true => self.removal.ignored.push(name),
                    false => self.name_uncommitted(name),
                }
            }
        }
        Ok(())
    }

    /// Whether an untracked path holds nothing but unchanged copies, empty folders and Finder's files.
    fn is_safe(&self, path: &Path, is_folder: bool) -> bool {
        let file = self.root.join(path);
        if is_folder {
            let all_are_safe = |entries: Vec<(PathBuf, bool)>| {
                (entries.iter()).all(|(name, is_folder)| self.is_safe(&path.join(name), *is_folder))
            };
            return self.git.off_loop.check_deadline("git").is_ok()
                && list_folder(&file).is_ok_and(all_are_safe);
        }
        let is_in_source = |source: &Path| {
            let other = source.join(path);
            // The source may only have a symlink to this very file.
            let leads_here = other
                .canonicalize()
                .is_ok_and(|it| it.starts_with(self.root));
            !leads_here && is_identical(&file, &other).unwrap_or(false)
        };
        path.ends_with(".DS_Store")
            || describe_copy(self.root, path).is_some_and(|it| self.copies.contains(&it))
            || self.source.is_some_and(is_in_source)
    }

    /// Searches a submodule, or a tracked folder in which somebody ran `git init`. Its history is deleted
    /// with the worktree.
    fn nested_repository(&mut self, path: &Path) -> Result<()> {
        let git = &self.git.at(self.root.join(path));
        let git_dir = git
            .line(["rev-parse", "--absolute-git-dir"])
            .map(PathBuf::from);
        let is_own = |_: &PathBuf| {
            git.line(["rev-parse", "--show-prefix"])
                .is_ok_and(|it| it.is_empty())
        };
        let Some(git_dir) = git_dir.ok().filter(is_own) else {
            self.name_uncommitted(format!("{}/", path.display()));
            return Ok(());
        };
        let mut tips = left_detached(git)?;
        tips.extend(
            git.lines(["log", "-g", "--format=%H", "refs/stash", "--"])
                .unwrap_or_default(),
        );
        let mut unpushed = commits(git, &tips, &["--all", "--not", "--remotes"])?;
        let in_source = self.source.map(|source| git.at(source.join(path)));
        if let Some(other) =
            in_source.filter(|it| !unpushed.is_empty() && it.folder.join(".git").exists())
        {
            let kept = reachable_in(&other, unpushed.iter().map(|it| it.0.clone()).collect())?;
            unpushed.retain(|(id, _)| !kept.contains(id));
        }
        let named = unpushed
            .iter()
            .map(|it| format!("{}: {}", path.display(), it.1));
        self.removal.commits.extend(named);
        for (_, operation) in OPERATIONS.iter().filter(|it| git_dir.join(it.0).exists()) {
            self.name_uncommitted(format!("{}: an unfinished {operation}", path.display()));
        }
        for (name, _) in list_folder(&git_dir.join("worktrees")).unwrap_or_default() {
            self.name_uncommitted(format!(
                "{}: its own worktree {}",
                path.display(),
                name.display()
            ));
        }
        self.seen_git_dirs.insert(git_dir.canonicalize()?);
        self.checkout(path)
    }

    /// Searches the worktree's own git folder, which is there even if the worktree's folder is gone.
    fn git_folder(&mut self, git_dir: &Path) -> Result<()> {
        let is_harmless = |name: &Path| {
            let mut patterns = HARMLESS_GIT_FILES.split_whitespace();
            patterns.any(|it| glob::Pattern::new(it).is_ok_and(|it| it.matches_path(name)))
        };
        for (name, is_folder) in list_folder(git_dir)? {
            let is_empty = is_folder && list_folder(&git_dir.join(&name))?.is_empty();
            if let Some((_, operation)) = OPERATIONS.iter().find(|it| name == Path::new(it.0)) {
                self.name_uncommitted(format!("an unfinished {operation}"));
                if name.ends_with("MERGE_AUTOSTASH")
                    || git_dir.join(name).join("autostash").exists()
                {
                    self.name_uncommitted(format!("the edits that the {operation} has stashed"));
                }
            } else if !is_harmless(&name) && !is_empty {
                self.name_uncommitted(format!("{} in its git folder", name.display()));
            }
        }
        self.modules(&git_dir.join("modules"))?;

        let git = &self.git.at(git_dir);
        let own_refs = "for-each-ref --format=%(refname) refs/worktree refs/bisect refs/rewritten";
        let mut tips = git.lines(args(own_refs, &[]))?;
        tips.extend(left_detached(git)?);
        tips.push("HEAD".into());
        let on_no_ref = commits(git, &tips, &["--not", "--branches", "--tags", "--remotes"])?;
        self.removal
            .commits
            .extend(on_no_ref.into_iter().map(|it| it.1));
        Ok(())
    }

    /// Names the git folders of submodules that are no longer checked out.
    fn modules(&mut self, folder: &Path) -> Result<()> {
        if !folder.is_dir() {
            return Ok(());
        }
        for (name, _) in list_folder(folder)? {
            let module = folder.join(&name);
            if !module.join("HEAD").is_file() {
                self.modules(&module)?;
            } else if self.seen_git_dirs.contains(&module.canonicalize()?) {
                self.modules(&module.join("modules"))?;
            } else {
                let name = name.display();
                self.removal
                    .commits
                    .push(format!("the history of the former submodule {name}"));
            }
        }
        Ok(())
    }

    fn name_uncommitted(&mut self, name: impl std::fmt::Display) {
        self.removal.uncommitted.push(name.to_string());
    }
}

/// Returns each entry's name, and whether it is a folder. A symlink is not.
fn list_folder(folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let describe = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.and_then(|it| Ok((it.file_name().into(), it.file_type()?.is_dir())))
    };
    (folder.read_dir().and_then(|it| it.map(describe).collect()))
        .with_context(|| format!("cannot read {}", folder.display()))
}

/// Whether a tracked path is missing, or has the blob that its index entry `fields` names.
fn has_blob(git: &Git, name: &Path, fields: &str) -> Result<bool> {
    Ok(match git.folder.join(name).symlink_metadata() {
        Ok(metadata) if metadata.is_file() => {
            fields.contains(&git.line([Path::new("hash-object"), Path::new("--"), name])?)
        }
        _ => true,
    })
}

/// Whether both are symlinks with the same target, or regular files with the same bytes.
fn is_identical(one: &Path, other: &Path) -> std::io::Result<bool> {
    if let Ok(target) = one.read_link() {
        return Ok(target == other.read_link()?);
    }
    let (own, others) = (one.metadata()?, other.metadata()?);
    if !own.is_file() || !others.is_file() || own.len() != others.len() {
        return Ok(false);
    }
    let (mut one, mut other) = (
        BufReader::new(File::open(one)?),
        BufReader::new(File::open(other)?),
    );
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

/// Returns the commits that were made in this checkout, according to its reflog, and that no branch has
/// ever had. Those were made on a detached HEAD, or on a branch that has been deleted.
fn left_detached(git: &Git) -> Result<Vec<String>> {
    let reflog = "log -g --no-show-signature --format=%H";
    let made_here = r"--grep-reflog=^\(commit\|cherry-pick\|revert\|merge\|am\)";
    // These fail if there is no commit yet.
    let made = git
        .lines(args(reflog, &[made_here, "HEAD", "--"]))
        .unwrap_or_default();
    let on_branches = git
        .lines(args(reflog, &["--branches", "--"]))
        .unwrap_or_default();
    git.off_loop.check_deadline("git")?;
    let tips: Vec<String> = made
        .into_iter()
        .chain(on_branches.iter().map(|id| format!("^{id}")))
        .collect();
    Ok(commits(git, &tips, &["--not", "--branches"])?
        .into_iter()
        .map(|it| it.0)
        .collect())
}

/// Returns the id and a summary of each commit that `tips` and `revisions` select. A tip may be gone.
fn commits(git: &Git, tips: &[String], revisions: &[&str]) -> Result<Vec<(String, String)>> {
    let log = args(
        "log -z --no-show-signature --ignore-missing --stdin",
        &["--format=%H %h %s"],
    );
    let input: String = tips.iter().map(|tip| format!("{tip}\n")).collect();
    let listing = git.pipe([&log, revisions, &["--"]].concat(), input.as_bytes(), &[0])?;
    let parse = |line: String| {
        line.split_once(' ')
            .map(|(id, rest)| (id.into(), rest.into()))
    };
    Ok(split_nul(&listing).map(lossy).filter_map(parse).collect())
}

/// Returns those of the commits `ids` that a ref or the HEAD of `git`'s repository leads to.
fn reachable_in(git: &Git, ids: Vec<String>) -> Result<BTreeSet<String>> {
    let input = ids.join("\n") + "\n";
    let found = git.pipe(
        ["cat-file", "--batch-check=%(objectname)"],
        input.as_bytes(),
        &[0],
    )?;
    let found = lossy(&found);
    let mut present: BTreeSet<_> = found
        .lines()
        .filter(|it| !it.contains(' '))
        .map(String::from)
        .collect();
    for (id, _) in commits(git, &ids, &["--not", "--all"])? {
        present.remove(&id);
    }
    Ok(present)
}
