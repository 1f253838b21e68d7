//! Works with the files that review notes refer to: finds a note's lines after edits, and opens them in an
//! editor.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::OffLoop;
use crate::protocol::Note;

/// The size of the largest file that is searched for a note's lines.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// Resolves a relative path in the checkout at `root`. Fails if the path is absolute, contains `..` or is
/// not a file.
fn resolve_in_checkout(root: &Path, path: &str) -> Result<PathBuf> {
    let mut parts = Path::new(path).components();
    let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_inside, "{path} is not in this checkout");
    let file = Path::new(path).iter().fold(root.to_owned(), entry_named);
    ensure!(file.is_file(), "{path} is not there to open");
    Ok(file)
}

/// Returns the entry of `folder` that is shown as `name`, in which `�` stands for bytes that are not UTF-8.
fn entry_named(folder: PathBuf, name: &std::ffi::OsStr) -> PathBuf {
    let (exact, name) = (folder.join(name), name.to_string_lossy());
    if !name.contains(char::REPLACEMENT_CHARACTER) || exact.exists() {
        return exact;
    }
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    let found = entries.find(|it| it.file_name().to_string_lossy() == name);
    found.map_or(exact, |it| it.path())
}

/// Updates a note's line number to where its quoted lines are in the file. Returns true if those lines can
/// no longer be found.
pub fn renumber(_: &OffLoop, root: &Path, note: &mut Note) -> bool {
    if note.quote.is_empty() || note.quotes_only_removed_lines() {
        return false;
    }
    let file = resolve_in_checkout(root, &note.path).ok();
    let file = file.filter(|file| file.metadata().is_ok_and(|it| it.len() <= MAX_FILE_BYTES));
    let bytes = file
        .and_then(|file| std::fs::read(file).ok())
        .unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = (1..).zip(text.lines()).collect();
    let found = note.find(&lines);
    if let Some(found) = &found {
        note.line = lines[found.start].0;
    }
    found.is_none()
}

/// Builds the command line that opens a file at a line in the user's editor: `$VISUAL`, `$EDITOR` or `vi`.
pub fn editor_command(
    _: &OffLoop,
    env: &BTreeMap<String, String>,
    root: &Path,
    path: &str,
    line: u32,
) -> Result<Vec<String>> {
    let file = resolve_in_checkout(root, path)?.display().to_string();
    let mut configured = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| env.get(name));
    let editor = configured.find(|editor| !editor.trim().is_empty());
    let editor = editor.map_or("vi", String::as_str);
    let mut command = shlex::split(editor)
        .filter(|words| !words.is_empty())
        .with_context(|| format!("your editor, {editor:?}, is not a command; set EDITOR"))?;
    let file_and_line = format!("{file}:{line}");
    let arguments = match command[0].rsplit('/').next().unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => {
            vec!["-g".into(), file_and_line]
        }
        "hx" | "helix" | "subl" | "zed" => vec![file_and_line],
        "idea" | "kate" | "mate" => vec!["--line".into(), line.to_string(), file],
        _ => vec![format!("+{line}"), file],
    };
    command.extend(arguments);
    Ok(command)
}

// macOS allows no such name.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_file_whose_name_is_not_utf_8_is_found_by_the_name_that_is_shown() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
        std::fs::write(&file, "").unwrap();
        assert_eq!(
            resolve_in_checkout(root.path(), "caf\u{fffd}").unwrap(),
            file
        );
    }
}
