//! Parses git's patch output into one [`FileDiff`] for each file.

use memchr::memmem;

use super::run::lossy;
use crate::protocol::{FileDiff, FileKind};

/// The limits on one file's hunks. The Changes view lays out a whole file at once, which must stay quick.
const MAX_LINES_PER_FILE: usize = 20_000;
const MAX_BYTES_PER_FILE: usize = 2 << 20;
/// The limit on the hunks of all files together.
const MAX_TOTAL_BYTES: usize = 64 << 20;

pub fn parse(patch: &[u8]) -> Vec<FileDiff> {
    // Every line of a hunk has a prefix such as `+`, so a file's content cannot be mistaken for this header.
    let starts = memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1);
    let mut files: Vec<FileDiff> = Vec::new();
    let (mut start, mut budget) = (0, MAX_TOTAL_BYTES);
    for end in starts.chain([patch.len()]) {
        let section = &patch[std::mem::replace(&mut start, end)..end];
        let Some(file) = parse_file(section, budget.min(MAX_BYTES_PER_FILE)) else {
            continue;
        };
        budget = budget.saturating_sub(file.hunks.len());
        match files.last_mut() {
            // A file that became a symlink, or the reverse, comes as a deletion and an addition.
            Some(last) if last.path == file.path && last.kind == FileKind::Deleted => {
                last.kind = FileKind::Modified;
                last.added = file.added;
                last.hunks += &file.hunks;
                last.version += &file.version;
                last.remark = Some("It is now another kind of file".to_owned());
            }
            _ => files.push(file),
        }
    }
    files
}

/// Parses one file's part of a patch, or returns `None` if it shows no change. Hunks that are longer than
/// `budget` bytes are counted but not kept.
fn parse_file(section: &[u8], budget: usize) -> Option<FileDiff> {
    let first_hunk = memmem::find(section, b"\n@@ ").map_or(section.len(), |at| at + 1);
    let (header, hunks) = section.split_at(first_hunk);
    let header = String::from_utf8_lossy(header);
    let mut lines = header.split('\n');
    let names = lines.next()?.strip_prefix("diff --git ")?;
    // `a/NAME b/NAME` splits in the middle. For a rename it may not, but `rename to` then gives the name.
    let name = unquote(names.get(..names.len() / 2).unwrap_or_default());
    let mut file = FileDiff {
        path: name.get(2..).unwrap_or_default().to_owned(),
        ..FileDiff::default()
    };
    for line in lines {
        if let Some(path) = line.strip_prefix("rename from ") {
            file.kind = FileKind::Renamed(unquote(path));
        } else if let Some(path) = line.strip_prefix("rename to ") {
            file.path = unquote(path);
        } else if line.starts_with("new file ") {
            file.kind = FileKind::Added;
        } else if line.starts_with("deleted file ") {
            file.kind = FileKind::Deleted;
        } else if let Some(mode) = line.strip_prefix("new mode ") {
            let how = if mode == "100755" { "Now" } else { "No longer" };
            file.remark = Some(format!("{how} executable"));
            file.version += mode;
        } else if let Some(ids) = line.strip_prefix("index ") {
            file.version
                .extend(ids.split("..").filter_map(|id| id.get(..12)));
        } else if line.starts_with("Binary files ") {
            file.remark = Some("A binary file, or one of over 8 MiB".to_owned());
        }
    }
    let mut line_count = 0;
    for at in memchr::memchr_iter(b'\n', hunks) {
        line_count += 1;
        file.added += u64::from(hunks.get(at + 1) == Some(&b'+'));
        file.removed += u64::from(hunks.get(at + 1) == Some(&b'-'));
    }
    if line_count > MAX_LINES_PER_FILE || hunks.len() > budget {
        file.remark = Some("Too large to show here".to_owned());
    } else {
        file.hunks = lossy(hunks);
    }
    // Git also lists a file when only its mtime has changed.
    let is_unchanged = file.kind == FileKind::Modified && file.remark.is_none() && line_count == 0;
    (!is_unchanged).then_some(file)
}

/// Decodes a path that git printed as a quoted C string, as it does for names with unusual characters.
fn unquote(name: &str) -> String {
    let Some(inside) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut rest, mut plain) = (inside.bytes(), Vec::new());
    while let Some(byte) = rest.next() {
        let escaped = if byte == b'\\' { rest.next() } else { None };
        plain.push(match escaped {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                let digits = rest.by_ref().take(2);
                digits.fold(first - b'0', |value, digit| value << 3 | digit & 7)
            }
            Some(letter) => match b"abtnvfr".iter().position(|it| *it == letter) {
                Some(index) => 7 + index as u8,
                None => letter,
            },
        });
    }
    lossy(&plain)
}
