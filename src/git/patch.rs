//! Cuts git's patch into files.

use memchr::memmem;

use crate::protocol::{FileDiff, FileKind};

/// A view lays out one file's lines at a stroke, so these bound how long that takes.
const MOST_LINES: usize = 20_000;
const MOST_BYTES: usize = 2 << 20;
/// For all files together.
const MOST_BYTES_IN_ALL: usize = 64 << 20;

pub fn parse(patch: &[u8]) -> Vec<FileDiff> {
    // Every line of a file's text begins with a sign, so none can be taken for this.
    let later = memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1);
    let mut files: Vec<FileDiff> = Vec::new();
    let (mut start, mut room) = (0, MOST_BYTES_IN_ALL);
    for end in later.chain([patch.len()]) {
        let section = &patch[std::mem::replace(&mut start, end)..end];
        let Some(file) = file_of(section, room.min(MOST_BYTES)) else {
            continue;
        };
        room = room.saturating_sub(file.hunks.len());
        match files.last_mut() {
            // A file that became a link, or the reverse, comes as a deletion and an addition.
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

fn file_of(section: &[u8], room: usize) -> Option<FileDiff> {
    let first_hunk = memmem::find(section, b"\n@@ ").map_or(section.len(), |at| at + 1);
    let (header, hunks) = section.split_at(first_hunk);
    let header = String::from_utf8_lossy(header);
    let mut lines = header.split('\n');
    let names = lines.next()?.strip_prefix("diff --git ")?;
    // The two names are as long as each other, except for a rename, which has lines for them.
    let name = unquoted(names.get(..names.len() / 2).unwrap_or_default());
    let mut file = FileDiff {
        path: name.get(2..).unwrap_or_default().to_owned(),
        ..FileDiff::default()
    };
    for line in lines {
        if let Some(path) = line.strip_prefix("rename from ") {
            file.kind = FileKind::Renamed(unquoted(path));
        } else if let Some(path) = line.strip_prefix("rename to ") {
            file.path = unquoted(path);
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
    let mut count = 0;
    for at in memchr::memchr_iter(b'\n', hunks) {
        count += 1;
        file.added += u64::from(hunks.get(at + 1) == Some(&b'+'));
        file.removed += u64::from(hunks.get(at + 1) == Some(&b'-'));
    }
    if count > MOST_LINES || hunks.len() > room {
        file.remark = Some("Too large to show here".to_owned());
    } else {
        file.hunks = String::from_utf8_lossy(hunks).into_owned();
    }
    // Git also names a file whose time is all that has changed.
    let is_same = file.kind == FileKind::Modified && file.remark.is_none() && count == 0;
    (!is_same).then_some(file)
}

/// Git writes a name with unusual characters as a string of C.
fn unquoted(name: &str) -> String {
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
                Some(place) => 7 + place as u8,
                None => letter,
            },
        });
    }
    String::from_utf8_lossy(&plain).into_owned()
}
