//! How many columns a character takes, and which characters combine into one cell (a cluster).

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The most bytes of text that one cell can contain.
const MAX_CLUSTER_BYTES: usize = 64;
const ZERO_WIDTH_JOINER: char = '\u{200d}';
/// The marks that join a consonant to the next one in Indic scripts.
const VIRAMAS: [char; 6] = [
    '\u{94d}', '\u{9cd}', '\u{acd}', '\u{b4d}', '\u{c4d}', '\u{d4d}',
];
/// Variation selector 16, which turns the previous character into a wide emoji.
const EMOJI_PRESENTATION_SELECTOR: char = '\u{fe0f}';

/// Returns the width of `c` in columns: 0, 1 or 2.
pub fn char_width(c: char) -> u8 {
    c.width().map_or(0, |width| width.min(2) as u8)
}

/// Whether `c` can pull the next character into its own cell: a zero-width joiner or a virama.
pub fn is_joiner(c: char) -> bool {
    c == ZERO_WIDTH_JOINER || VIRAMAS.contains(&c)
}

/// Whether `c` always starts a new cell, unless it follows a joiner.
pub fn starts_own_cell(c: char) -> bool {
    char_width(c) > 0 && !is_skin_tone_or_flag(c)
}

/// Whether `c` is an emoji skin tone modifier, or a regional indicator (half of a flag).
fn is_skin_tone_or_flag(c: char) -> bool {
    matches!(c, '\u{1f3fb}'..='\u{1f3ff}' | '\u{1f1e6}'..='\u{1f1ff}')
}

/// Returns the width of `c` if it is "ordinary": it starts its own cell, and the `vt100` crate can
/// store it unchanged. Other characters need the slow path.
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

/// Returns a cell's new text and width with `c` appended, or `None` if `c` does not combine with
/// `text`. An emoji of several characters takes two columns, which is what agents assume when they
/// draw a box around it.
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
