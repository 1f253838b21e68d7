//! The parts of a profile that say how to read an agent's screen: its input box, and the signs around it.

use serde::Deserialize;

use super::Pattern;

/// The structure of the input box. Patterns are matched from the box's left edge.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoxShape {
    /// Matches the prefix before the text on the box's first row.
    pub prompt: Option<Pattern>,
    /// Matches the prefix before the text on the box's later rows.
    pub indent: Option<Pattern>,
    /// The styles that the `prompt` prefix must all have.
    pub prompt_style: Vec<Style>,
    /// Matches the top border.
    #[serde(rename = "top")]
    pub top_border: Option<Pattern>,
    /// Matches the bottom border.
    #[serde(rename = "bottom")]
    pub bottom_border: Option<Pattern>,
    /// Matches the first row of a box with no border or indent. The highest match from the
    /// `first_row_search_start` row down
    /// is used.
    pub first_row: Option<Pattern>,
    /// Limits the search for `first_row`: it starts at the last matching row at or above the cursor.
    #[serde(rename = "under")]
    pub first_row_search_start: Option<Pattern>,
    /// How many rows of other text may lie between the top border and the box's text (Aider).
    pub top_gap: u16,
    /// The number of padding rows inside the borders, above and below the text.
    pub padding: [u16; 2],
    /// The most blank columns that a setting can put before the text (Pi).
    #[serde(rename = "side_padding")]
    pub max_side_padding: usize,
    /// The number of text rows that the box has even when it is empty.
    #[serde(rename = "least_rows")]
    pub min_text_rows: usize,
    /// Matches a top border which shows that the first row has scrolled out of view.
    #[serde(rename = "scrolled")]
    pub scrolled_top_border: Option<Pattern>,
    /// Whether the box may start in any column.
    #[serde(rename = "floating")]
    pub may_start_in_any_column: bool,
    /// Whether to ignore the alternate screen, where an editor may draw something that resembles the box.
    #[serde(rename = "inline")]
    pub ignores_alternate_screen: bool,
    /// Matches the text that marks the right end of a row, in a box with no border.
    pub right_edge: Option<Pattern>,
    /// Matches decorative non-ASCII characters, which are read as blanks.
    pub decoration: Option<Pattern>,
    pub caret: Caret,
    /// Matches the placeholder text of an empty box. If it matches empty text, or is unset, a blank box
    /// also counts as empty.
    pub placeholder: Option<Pattern>,
    /// The styles that mark text as the agent's own hint, rather than typed text. Any one suffices.
    pub hint_style: Vec<Style>,
    /// Whether text is also a hint if it has the colour with which the row under the box starts (Gemini).
    #[serde(rename = "hint_like_footer")]
    pub hint_has_footer_colour: bool,
    /// Whether typed spaces have a different colour from unused cells (OpenCode).
    pub coloured_spaces: bool,
    /// Signs that something else has the focus, although the box is drawn.
    #[serde(rename = "unless")]
    pub focus_elsewhere_signs: Vec<ScreenPattern>,
    /// Signs that a box which looks empty holds spaces.
    #[serde(rename = "blank_draft")]
    pub whitespace_draft_signs: Vec<ScreenPattern>,
    /// Signs of a draft that the agent keeps aside, and puts back after the next prompt.
    #[serde(rename = "stashed")]
    pub stashed_draft_signs: Vec<ScreenPattern>,
    /// Signs that a paste is on its way into the box.
    #[serde(rename = "arriving")]
    pub pending_paste_signs: Vec<ScreenPattern>,
    /// Signs of attachments outside the box, which go with the next prompt.
    #[serde(rename = "attached")]
    pub attachment_signs: Vec<ScreenPattern>,
    /// Signs of a survey beside the box, which takes its answer from what is typed there.
    #[serde(rename = "survey")]
    pub survey_signs: Vec<ScreenPattern>,
    /// Patterns that identify a dialog or picker. They are tried only when no focused box is found.
    pub dialogs: Vec<Pattern>,
    /// Signs of the command popup's selected row, one for each design. One of the groups is the command's
    /// name.
    #[serde(rename = "popups")]
    pub popup_selection_signs: Vec<ScreenPattern>,
    /// Whether the shape counts only while the agent is seen to run no command, whose prompt could look the
    /// same (Aider).
    #[serde(rename = "alone")]
    pub needs_agent_alone: bool,
    /// The box's shape in another mode of the agent, tried when this shape is not found.
    #[serde(rename = "other")]
    pub alternate_shape: Option<Box<BoxShape>>,
}

/// How a focused input box shows its caret. Except with `Drawn`, the terminal's cursor is on the caret's row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Caret {
    /// The terminal's cursor, which must be visible.
    #[default]
    Visible,
    /// A cell in inverse video (Gemini).
    Inverse,
    /// The row's only cell with a background colour, else an inverse cell, else the visible cursor (Pi,
    /// Qwen).
    Any,
    /// The nearest such drawn cell at or above the cursor, which rests at the end of the output (the screen
    /// reader modes of Gemini and Qwen).
    Drawn,
    /// The position of the terminal's cursor, even if the cursor is hidden.
    Placed,
}

/// A text style that a profile can test screen cells for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    Bold,
    Dim,
    NotDim,
    Grey,
    NotGrey,
    /// Dim, or of any hue that is neither as light nor as dark as typed text.
    Muted,
    /// Drawn on any background colour but the default.
    Filled,
    Inverse,
    /// Drawn in a single foreground colour, whichever that is.
    Uniform,
}

/// A pattern to look for in some region of the screen, which reveals the agent's state.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScreenPattern {
    pub text: Pattern,
    /// The region to search.
    #[serde(default, rename = "at")]
    pub region: ScreenRegion,
    /// The height of the region: rows beyond the box for `above`, `below` and `around`, or the box's last
    /// rows for `box`.
    pub rows: Option<u16>,
    /// The style that the first group must have, or the whole match if there is no group.
    pub style: Option<Style>,
}

/// The region of the screen in which a sign is looked for, mostly relative to the input box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScreenRegion {
    Above,
    #[default]
    Below,
    /// Above, in and below the box.
    Around,
    Box,
    /// The cursor's row.
    Cursor,
    /// The whole screen, but only while there is no focused input box.
    Dialog,
    Screen,
}
