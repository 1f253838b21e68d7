//! How many cells a character takes, and which characters share a cell.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const MAX_CLUSTER_BYTES: usize = 64;
const ZERO_WIDTH_JOINER: char = '\u{200d}';
/// In Indic scripts, these tie a consonant to the next.
const VIRAMAS: [char; 6] = [
    '\u{94d}', '\u{9cd}', '\u{acd}', '\u{b4d}', '\u{c4d}', '\u{d4d}',
];
const EMOJI_PRESENTATION_SELECTOR: char = '\u{fe0f}';

/// 0, 1 or 2.
pub fn char_width(c: char) -> u8 {
    c.width().map_or(0, |width| width.min(2) as u8)
}

pub fn is_joiner(c: char) -> bool {
    c == ZERO_WIDTH_JOINER || VIRAMAS.contains(&c)
}

/// Whether `c` takes a cell of its own after anything but a joiner.
pub fn starts_own_cell(c: char) -> bool {
    char_width(c) > 0 && !is_skin_tone_or_flag(c)
}

fn is_skin_tone_or_flag(c: char) -> bool {
    matches!(c, '\u{1f3fb}'..='\u{1f3ff}' | '\u{1f1e6}'..='\u{1f1ff}')
}

/// The width of `c`, if it stands alone and vt100 can be given it as it is.
#[inline]
pub fn ordinary_char_width(c: char) -> Option<u16> {
    match c {
        ' '..='~' | '\u{2500}'..='\u{259f}' => Some(1),
        char::REPLACEMENT_CHARACTER => None,
        _ if is_skin_tone_or_flag(c) => None,
        _ => match c.width()? {
            width @ (1 | 2) => Some(width as u16),
            _ => None,
        },
    }
}

/// The text and width of a cell with `c` added, if `c` belongs in it. An emoji made of several
/// characters takes two cells, as the agents reckon when they draw a box around it.
pub fn extend_cluster(text: &str, width: u8, c: char) -> Option<(String, u8)> {
    let may_join = char_width(c) == 0
        || text.ends_with(ZERO_WIDTH_JOINER)
        || width == 1 && text.ends_with(VIRAMAS)
        || !(starts_own_cell(c) || text.is_ascii());
    if !may_join || text.len() + c.len_utf8() > MAX_CLUSTER_BYTES {
        return None;
    }
    let joined = format!("{text}{c}");
    if char_width(c) == 0 && c != EMOJI_PRESENTATION_SELECTOR {
        return Some((joined, width));
    }
    let width = width.max(joined.width().min(2) as u8);
    (char_width(c) == 0 || joined.graphemes(true).count() == 1).then_some((joined, width))
}

/// Whether all terminals agree on the width of `c`.
pub fn has_reliable_width(c: char) -> bool {
    matches!(c,
        ' '..='\u{ac}' | '\u{ae}'..='\u{2ff}' | '\u{370}'..='\u{482}' | '\u{48a}'..='\u{52f}'
        | '\u{1e00}'..='\u{1fff}' | '\u{2010}'..='\u{2027}' | '\u{2030}'..='\u{203a}'
        | '\u{2190}'..='\u{2193}' | '\u{2500}'..='\u{259f}' | '\u{2800}'..='\u{28ff}'
        | '\u{3000}'..='\u{3029}' | '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30ff}'
        | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{ff01}'..='\u{ff60}')
}
