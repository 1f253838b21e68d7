//! The files that notes are on: where their lines are now, and how an editor opens them.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::OffLoop;
use crate::protocol::Note;

const MOST_BYTES: u64 = 8 << 20;

fn file_in(root: &Path, path: &str) -> Result<PathBuf> {
    let mut parts = Path::new(path).components();
    let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_inside, "{path} is not in this checkout");
    let file = root.join(path);
    ensure!(file.is_file(), "{path} is not there to open");
    Ok(file)
}

/// Gives the note the number that its lines have now. Returns whether they are gone.
pub fn renumber(_: &OffLoop, root: &Path, note: &mut Note) -> bool {
    if note.quote.is_empty() || note.is_on_removed() {
        return false;
    }
    let file = file_in(root, &note.path).ok();
    let file = file.filter(|file| file.metadata().is_ok_and(|it| it.len() <= MOST_BYTES));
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

/// The command that opens a line in the person's editor.
pub fn editor_command(
    _: &OffLoop,
    env: &BTreeMap<String, String>,
    root: &Path,
    path: &str,
    line: u32,
) -> Result<Vec<String>> {
    let file = file_in(root, path)?.display().to_string();
    let mut set = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| env.get(name));
    let editor = set.find(|editor| !editor.trim().is_empty());
    let editor = editor.map_or("vi", String::as_str);
    let mut command = shlex::split(editor)
        .filter(|words| !words.is_empty())
        .with_context(|| format!("your editor, {editor:?}, is not a command; set EDITOR"))?;
    let place = format!("{file}:{line}");
    let arguments = match command[0].rsplit('/').next().unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => vec!["-g".into(), place],
        "hx" | "helix" | "subl" | "zed" => vec![place],
        "idea" | "kate" | "mate" => vec!["--line".into(), line.to_string(), file],
        _ => vec![format!("+{line}"), file],
    };
    command.extend(arguments);
    Ok(command)
}
