//! Finds where a conversation ends after a rewind that its transcript does not show yet.

use std::path::Path;

use anyhow::{Result, bail};

use super::{page, transcript_id};
use crate::agent::{Profile, without_spaces};
use crate::protocol::{Phrase, TurnCursor, TurnQuery};
use crate::system::OffLoop;

/// Returns the start of the one turn whose prompt the agent has put back in its input box.
pub fn find_rewound_turn(
    off_loop: &OffLoop,
    profile: &Profile,
    path: &Path,
    prompt: &str,
) -> Result<TurnCursor> {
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
    let [offset] = offsets[..] else {
        bail!("turns were taken back, and the agent records which only with the next prompt");
    };
    Ok(TurnCursor {
        transcript: transcript_id(path),
        offset,
    })
}
