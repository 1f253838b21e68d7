//! Finds where a conversation ends after a rewind that its transcript does not show yet.

use std::path::Path;

use anyhow::{Context, Result};

use super::backward::{BackwardReader, lines_reversed};
use super::branch::BranchFilter;
use super::{JOB_DESCRIPTION, TranscriptFile, page, transcript_id};
use crate::agent::{Profile, without_spaces};
use crate::protocol::{Button, Phrase, TurnCursor, TurnQuery};
use crate::system::OffLoop;

/// Returns the start of the turn whose prompt the agent has put back in its input box.
pub fn find_rewound_turn(
    off_loop: &OffLoop,
    profile: &Profile,
    path: &Path,
    prompt: &str,
) -> Result<TurnCursor> {
    let compact = profile.buttons.get(&Button::Compact);
    let is_compact =
        compact.is_some_and(|rule| rule.text.as_deref() == prompt.split_whitespace().next());
    // Claude Code offers nothing from before the latest compaction, so a rewound one is the latest.
    let offset = if is_compact {
        latest_record_with(&TranscriptFile::open(off_loop, profile, path)?, prompt)?
    } else {
        only_turn_with(off_loop, profile, path, prompt)?
    };
    Ok(TurnCursor {
        transcript: transcript_id(path),
        offset: offset.context(
            "turns were taken back, and the agent records which only with the next prompt",
        )?,
    })
}

/// Returns the offset of the turn with this prompt, unless there are several.
fn only_turn_with(
    off_loop: &OffLoop,
    profile: &Profile,
    path: &Path,
    prompt: &str,
) -> Result<Option<u64>> {
    // The box wraps lines at spaces, so only a word is sure to be in the file as it was shown.
    let longest_word = prompt.split_whitespace().max_by_key(|word| word.len());
    let mut query = TurnQuery {
        before: None,
        most: usize::MAX,
        find: longest_word.map(|word| Phrase(word.into())),
    };
    let (prompt, mut offsets) = (without_spaces(prompt), Vec::new());
    loop {
        let page = page(off_loop, profile, path, &query)?;
        let same = (page.turns.iter()).filter(|turn| without_spaces(&turn.prompt) == prompt);
        offsets.extend(same.map(|turn| turn.offset));
        query.before = page.older;
        if query.before.is_none() || offsets.len() > 1 {
            break;
        }
    }
    Ok(match offsets[..] {
        [offset] => Some(offset),
        _ => None,
    })
}

/// Returns the offset of the latest record with this prompt. A command that has no reply is a record,
/// but no turn.
fn latest_record_with(source: &TranscriptFile, prompt: &str) -> Result<Option<u64>> {
    let prompt = without_spaces(prompt);
    let mut blocks = BackwardReader::new(&source.file, source.length);
    let mut branch = BranchFilter::new(source, source.length)?;
    while let Some((offset, block)) = blocks.next_block()? {
        source.off_loop.check_deadline(JOB_DESCRIPTION)?;
        for (offset, line) in lines_reversed(offset, block) {
            if branch.keeps(offset, line)?
                && let Some(entry) = source.reader.parse_line(line)
                && entry
                    .prompt()
                    .is_some_and(|it| without_spaces(it) == prompt)
            {
                return Ok(Some(offset));
            }
        }
    }
    Ok(None)
}
