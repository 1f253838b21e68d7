//! Reads one frame of an agent's screen with the rules of its profile.

use std::ops::Range;

use super::InputKeyBindings;
use super::facts::Facts;
use super::grid::ScreenRow;
use super::input_box::{self, Draft, HiddenDraft, InputBox, UnclearText};
use super::profile::{BoxShape, Profile, ScreenPattern, ScreenRegion};
use crate::protocol::{Button, Outcome, Status};
use crate::term::Terminal;

/// How many rows beyond the input box are searched for a sign that does not set `rows`.
const DEFAULT_SIGN_ROWS: u16 = 6;

/// Everything that a profile's rules found on one frame of the screen.
#[derive(Default)]
pub struct ScreenReading {
    pub input: InputBox,
    /// The agent's own hint text after the caret.
    pub hint_text: String,
    /// Whether a survey is showing that takes its answer from the input box.
    pub shows_survey: bool,
    /// Whether the profile's sign of a finished startup is showing.
    pub shows_ready_sign: bool,
    pub shows_rewind_dialog: bool,
    /// The key bindings of the special input mode that the box is in, if any.
    pub alternate_mode_bindings: Option<InputKeyBindings>,
    /// The command names on the popup's selected row.
    pub selected_popup_commands: Vec<String>,
    /// Whether plan mode is on, or `None` if the screen does not tell.
    pub is_plan_mode: Option<bool>,
    /// The agent's name for its current mode.
    pub mode: Option<String>,
    pub outcomes: Vec<Outcome>,
    /// The rows that show an "unknown command" error.
    pub unknown_command_errors: Vec<String>,
    /// Each status that the screen shows, with the reported statuses that it may replace.
    pub statuses: Vec<(Status, Vec<Status>)>,
    /// The number of background tasks that the screen shows.
    pub background_task_count: Option<u32>,
}

/// Reads the screen, and stores any facts that the profile's screen rules capture in `facts`.
/// `is_agents_own` decides on text that the screen alone cannot tell from a draft.
pub fn read(
    terminal: &Terminal,
    profile: &Profile,
    facts: &mut Facts,
    is_agent_alone: bool,
    is_agents_own: impl FnOnce(&UnclearText) -> bool,
) -> ScreenReading {
    let usual = &profile.input_box;
    let size = terminal.size();
    let rows = (0..size.rows)
        .map(|y| ScreenRow::read(terminal, y, 0..size.cols, usual.decoration.as_ref()))
        .collect();
    let shapes = std::iter::successors(Some(usual), |shape| shape.alternate_shape.as_deref());
    let (shape, found) = shapes
        .filter(|shape| is_agent_alone || !shape.needs_agent_alone)
        .find_map(|shape| Some(shape).zip(input_box::find(terminal, shape)))
        .unzip();
    let shape = shape.unwrap_or(usual);
    let mut screen = ScreenText {
        rows,
        cursor_row: terminal.cursor().y,
        box_rows: found.as_ref().map(|found| found.rows.clone()),
    };
    if found.is_some()
        && shape
            .focus_elsewhere_signs
            .iter()
            .any(|sign| screen.shows_pattern(sign))
    {
        screen.box_rows = None;
    }
    let mut reading = ScreenReading::default();
    let mut focused = if screen.box_rows.is_some() {
        found
    } else {
        None
    };
    if let Some(found) = &mut focused
        && let Some(text) = found.unclear_text.take().filter(is_agents_own)
    {
        found.input = InputBox::Empty;
        if let UnclearText::Words { text, .. } = text {
            found.hint_text = text;
        }
    }
    let input = match focused {
        Some(found) if found.input == InputBox::Empty => {
            reading.hint_text = found.hint_text;
            match screen.find_hidden_draft(shape) {
                None => InputBox::Empty,
                unseen => InputBox::Draft(Draft {
                    hidden: unseen,
                    ..Draft::default()
                }),
            }
        }
        Some(found) => {
            reading.hint_text = found.hint_text;
            found.input
        }
        None if usual.dialogs.iter().any(|words| {
            screen
                .rows
                .iter()
                .any(|row| words.is_match(trim_padding(row)))
        }) =>
        {
            InputBox::Dialog
        }
        None => InputBox::Unrecognised,
    };
    reading.shows_survey = shape
        .survey_signs
        .iter()
        .any(|sign| screen.shows_pattern(sign));
    reading.shows_ready_sign =
        (profile.status.startup_finished_sign.iter()).any(|sign| screen.shows_pattern(sign));
    reading.shows_rewind_dialog =
        (profile.status.rewind_dialog_sign.iter()).any(|sign| screen.shows_pattern(sign));
    let at_cursor = &screen.rows[usize::from(screen.cursor_row)].text;
    reading.alternate_mode_bindings = (profile.send.alternate_input_mode.as_ref())
        .filter(|mode| mode.prompt.match_len_at_start(at_cursor).is_some())
        .map(InputKeyBindings::for_input_mode);
    for rule in &profile.status.screen {
        let Some(groups) = screen.find(&rule.sign) else {
            continue;
        };
        reading.background_task_count = reading.background_task_count.or(groups
            .name("background")
            .and_then(|count| count.as_str().parse().ok()));
        facts.update_from_captures(&groups);
        reading.outcomes.extend(rule.outcome);
        reading.statuses.extend(
            rule.status
                .map(|status| (status, rule.overridable_statuses.clone())),
        );
    }
    for (name, rule) in &profile.launch.choices {
        if let Some(groups) = rule.signs.iter().find_map(|sign| screen.find(sign)) {
            facts.set_choice(name, groups.get(1).map_or("", |value| value.as_str()));
        }
    }
    if let InputBox::Draft(_) = input {
        let groups = shape
            .popup_selection_signs
            .iter()
            .find_map(|popup| screen.find(popup));
        reading.selected_popup_commands = groups
            .iter()
            .flat_map(|groups| groups.iter().skip(1).flatten())
            .map(|name| name.as_str().to_owned())
            .collect();
    }
    // The signs for plan mode and other modes apply only to the box's primary shape, and to Aider's plain one.
    let plan = if std::ptr::eq(shape, usual) || shape.needs_agent_alone {
        profile.buttons.get(&Button::Plan)
    } else {
        None
    };
    let plan_sign = plan.and_then(|rule| rule.plan_mode_sign.as_ref());
    // A popup or a draft can take the place of the footer that shows the mode.
    reading.is_plan_mode = plan_sign
        .map(|sign| screen.shows_pattern(sign))
        .filter(|on| *on || input == InputBox::Empty);
    reading.mode = plan.and_then(|rule| {
        let name = screen
            .find(rule.current_mode_sign.as_ref()?)
            .and_then(|groups| groups.get(1));
        // An agent may show no name for its default mode.
        let unnamed = if reading.is_plan_mode == Some(false) {
            rule.default_mode.clone()
        } else {
            None
        };
        name.map(|name| name.as_str().to_owned()).or(unnamed)
    });
    if let Some(rejected) = &profile.send.unknown_command_error {
        reading.unknown_command_errors = screen
            .rows
            .iter()
            .filter(|row| rejected.is_match(trim_padding(row)))
            .map(|row| row.text.clone())
            .collect();
    }
    ScreenReading { input, ..reading }
}

/// A row's text without its trailing blanks, which are slow to search. Two are kept, for patterns that end
/// in spaces.
fn trim_padding<'a>(row: &'a ScreenRow) -> &'a str {
    let end = row.without_padding().trim_end_matches(' ').len() + 2;
    &row.text[..end.min(row.text.len())]
}

/// The screen's rows as text, with the positions that signs are relative to.
struct ScreenText<'a> {
    rows: Vec<ScreenRow<'a>>,
    cursor_row: u16,
    /// The rows of the focused input box.
    box_rows: Option<Range<u16>>,
}

impl ScreenText<'_> {
    /// Looks for signs of a draft that the input box does not show.
    fn find_hidden_draft(&self, shape: &BoxShape) -> Option<HiddenDraft> {
        let kinds = [
            (HiddenDraft::Arriving, &shape.pending_paste_signs),
            (HiddenDraft::Stashed, &shape.stashed_draft_signs),
            (HiddenDraft::Attached, &shape.attachment_signs),
            (HiddenDraft::LooksEmpty, &shape.whitespace_draft_signs),
        ];
        kinds
            .into_iter()
            .find(|(_, signs)| signs.iter().any(|sign| self.shows_pattern(sign)))
            .map(|(kind, _)| kind)
    }

    fn shows_pattern(&self, sign: &ScreenPattern) -> bool {
        self.find(sign).is_some()
    }

    /// Finds the match of a sign that is nearest to the input box, or the lowest match if there is no box.
    fn find(&self, sign: &ScreenPattern) -> Option<regex_lite::Captures<'_>> {
        let reach = sign.rows.unwrap_or(DEFAULT_SIGN_ROWS);
        let near = |box_rows: &Range<u16>| {
            box_rows.start.saturating_sub(reach)..box_rows.end.saturating_add(reach)
        };
        let range = match (sign.region, &self.box_rows) {
            (ScreenRegion::Screen, _) | (ScreenRegion::Dialog, None) => {
                0..u16::try_from(self.rows.len()).ok()?
            }
            (ScreenRegion::Cursor, _) => self.cursor_row..self.cursor_row + 1,
            (ScreenRegion::Dialog, Some(_)) | (_, None) => return None,
            (ScreenRegion::Above, Some(box_rows)) => near(box_rows).start..box_rows.start,
            (ScreenRegion::Below, Some(box_rows)) => box_rows.end..near(box_rows).end,
            (ScreenRegion::Around, Some(box_rows)) => near(box_rows),
            (ScreenRegion::Box, Some(box_rows)) => {
                sign.rows.map_or(box_rows.start, |rows| {
                    box_rows.end.saturating_sub(rows).max(box_rows.start)
                })..box_rows.end
            }
        };
        let distance = |y: &u16| {
            self.box_rows
                .as_ref()
                .map_or(u16::MAX - y, |box_rows| y.abs_diff(box_rows.start))
        };
        let mut order: Vec<u16> = range.collect();
        order.sort_by_key(distance);
        order
            .into_iter()
            .filter_map(|y| self.rows.get(usize::from(y)))
            .find_map(|row| {
                let groups = sign.text.captures(row.without_padding().trim_end())?;
                let styled = groups.get(1).or(groups.get(0))?.range();
                sign.style
                    .is_none_or(|style| row.has_style(styled, style))
                    .then_some(groups)
            })
    }
}
