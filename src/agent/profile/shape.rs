//! The parts of a profile that say how to read an agent's screen: its box, and signs around it.

use serde::Deserialize;

use super::Pattern;

/// The structure of the input box. Patterns are matched from the box's left edge.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoxShape {
    /// What stands before the text on the first row.
    pub prompt: Option<Pattern>,
    /// What stands before the text on further rows.
    pub indent: Option<Pattern>,
    /// The prompt has all of these styles.
    pub prompt_style: Vec<Style>,
    pub top: Option<Pattern>,
    pub bottom: Option<Pattern>,
    /// With no border and no indent, the box starts at the highest such row that is `under` the last of those.
    pub first_row: Option<Pattern>,
    pub under: Option<Pattern>,
    /// How many rows of other words may stand between the top border and the text.
    pub top_gap: u16,
    /// Rows inside the borders, above and below the text, that are not part of it.
    pub padding: [u16; 2],
    /// The box has room for this many rows of text, even when it is empty.
    pub least_rows: usize,
    /// A top border that says the first row has scrolled away.
    pub scrolled: Option<Pattern>,
    /// Whether the box may start in any column.
    pub floating: bool,
    /// It is never on the alternate screen, where an editor may show its like.
    pub inline: bool,
    /// What ends a row of a box that has no border.
    pub right_edge: Option<Pattern>,
    /// Characters that count as blank.
    pub decoration: Option<Pattern>,
    pub caret: Caret,
    /// The words of an empty box. If it matches empty text, or is not set, a blank box is empty too.
    pub placeholder: Option<Pattern>,
    /// Text that the agent shows by itself has one of these styles.
    pub hint_style: Vec<Style>,
    /// So has text in the colour with which the row under the box starts.
    pub hint_like_footer: bool,
    /// Typed spaces have another colour than unused cells.
    pub coloured_spaces: bool,
    /// Signs that something else has the focus, although the box is drawn.
    pub unless: Vec<Sign>,
    /// Signs that a box which looks empty holds spaces.
    pub blank_draft: Vec<Sign>,
    /// Signs of a draft that the agent keeps aside, and puts back after the next prompt.
    pub stashed: Vec<Sign>,
    /// Signs that a paste is on its way into the box.
    pub arriving: Vec<Sign>,
    /// Signs of attachments outside the box, which go with the next prompt.
    pub attached: Vec<Sign>,
    /// Signs of a survey beside the box, which takes its answer from what is typed there.
    pub survey: Vec<Sign>,
    /// Signs of a dialog or picker, looked for when there is no focused box.
    pub dialogs: Vec<Pattern>,
    /// The chosen row of the command popup, in each of its designs. One of the groups is the command's name.
    pub popups: Vec<Sign>,
    /// Its shape in another mode of the agent, looked for when this one is not found.
    pub other: Option<Box<BoxShape>>,
}

/// How a focused box marks its caret. The terminal's cursor is always there too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Caret {
    #[default]
    Visible,
    Inverse,
    /// The row's one filled cell, an inverse one, or else the visible cursor.
    Any,
    Placed,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    Bold,
    Dim,
    NotDim,
    Grey,
    NotGrey,
    /// Of any hue, but neither as light nor as dark as typed text.
    Muted,
    /// On any background but the default one.
    Filled,
    Inverse,
    /// All in one colour, whichever the theme makes that.
    Uniform,
}

/// Text at some place on the screen.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    pub text: Pattern,
    #[serde(default)]
    pub at: Place,
    /// How far `above`, `below` and `around` reach, or how many of its last rows `box` means.
    pub rows: Option<u16>,
    /// The style of the first group, or of the match.
    pub style: Option<Style>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Above,
    #[default]
    Below,
    /// Above, in and below the box.
    Around,
    Box,
    Cursor,
    /// Anywhere, while there is no focused box.
    Dialog,
    Screen,
}
