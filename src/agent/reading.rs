//! One reading of the screen through a profile.

use std::ops::Range;

use super::Bindings;
use super::facts::Facts;
use super::grid::Row;
use super::input_box::{self, Draft, InputBox, Unseen};
use super::profile::{BoxShape, Place, Profile, Sign};
use crate::protocol::{Button, Outcome, Status};
use crate::term::Terminal;

const DEFAULT_REACH: u16 = 6;

#[derive(Default)]
pub struct Reading {
    pub input: InputBox,
    /// The words after the caret that have a hint's style.
    pub hint: String,
    pub survey: bool,
    pub has_started: bool,
    pub mode_keys: Option<Bindings>,
    /// The names on the popup's chosen row.
    pub chosen: Vec<String>,
    pub plan: Option<bool>,
    pub mode: Option<String>,
    pub outcomes: Vec<Outcome>,
    /// The rows that complain of an unknown command.
    pub rejections: Vec<String>,
    /// A status that the screen shows, and the reported ones that it replaces.
    pub statuses: Vec<(Status, Vec<Status>)>,
    pub background: Option<u32>,
}

pub fn read(terminal: &Terminal, profile: &Profile, facts: &mut Facts) -> Reading {
    let usual = &profile.input_box;
    let size = terminal.size();
    let rows = (0..size.rows)
        .map(|y| Row::read(terminal, y, 0..size.cols, usual.decoration.as_ref()))
        .collect();
    let mut shapes = std::iter::successors(Some(usual), |shape| shape.other.as_deref());
    let (shape, found) = shapes
        .find_map(|shape| Some(shape).zip(input_box::find(terminal, shape)))
        .unzip();
    let shape = shape.unwrap_or(usual);
    let mut screen = Screen {
        rows,
        cursor: terminal.cursor().y,
        frame: found.as_ref().map(|found| found.rows.clone()),
    };
    if found.is_some() && shape.unless.iter().any(|sign| screen.shows(sign)) {
        screen.frame = None;
    }
    let mut reading = Reading::default();
    let input = match found.filter(|_| screen.frame.is_some()) {
        Some(found) if found.input == InputBox::Empty => {
            reading.hint = found.hint;
            match screen.unseen_draft(shape) {
                None => InputBox::Empty,
                unseen => InputBox::Draft(Draft {
                    unseen,
                    ..Draft::default()
                }),
            }
        }
        Some(found) => {
            reading.hint = found.hint;
            found.input
        }
        None if usual
            .dialogs
            .iter()
            .any(|words| screen.rows.iter().any(|row| words.is_match(unpadded(row)))) =>
        {
            InputBox::Dialog
        }
        None => InputBox::Unrecognised,
    };
    reading.survey = shape.survey.iter().any(|sign| screen.shows(sign));
    reading.has_started = (profile.status.ready_with.iter()).any(|sign| screen.shows(sign));
    let at_cursor = &screen.rows[usize::from(screen.cursor)].text;
    reading.mode_keys = (profile.send.rebound.as_ref())
        .filter(|mode| mode.prompt.prefix_of(at_cursor).is_some())
        .map(Bindings::in_mode);
    for rule in &profile.status.screen {
        let Some(groups) = screen.find(&rule.sign) else {
            continue;
        };
        reading.background = reading.background.or(groups
            .name("background")
            .and_then(|count| count.as_str().parse().ok()));
        facts.read_groups(&groups);
        reading.outcomes.extend(rule.outcome);
        reading
            .statuses
            .extend(rule.status.map(|status| (status, rule.during.clone())));
    }
    if let InputBox::Draft(_) = input {
        let groups = shape.popups.iter().find_map(|popup| screen.find(popup));
        reading.chosen = groups
            .iter()
            .flat_map(|groups| groups.iter().skip(1).flatten())
            .map(|name| name.as_str().to_owned())
            .collect();
    }
    // The signs of a mode are those of the usual shape.
    let plan = (profile.buttons.get(&Button::Plan)).filter(|_| std::ptr::eq(shape, usual));
    let plan_sign = plan.and_then(|rule| rule.on.as_ref());
    // A popup or a draft can take the place of the footer that shows the mode.
    reading.plan = plan_sign
        .map(|sign| screen.shows(sign))
        .filter(|on| *on || input == InputBox::Empty);
    reading.mode = plan.and_then(|rule| {
        let name = screen
            .find(rule.mode.as_ref()?)
            .and_then(|groups| groups.get(1));
        // An agent may name every mode but its usual one.
        let unnamed = rule
            .usual_mode
            .clone()
            .filter(|_| reading.plan == Some(false));
        name.map(|name| name.as_str().to_owned()).or(unnamed)
    });
    if let Some(rejected) = &profile.send.rejected {
        reading.rejections = screen
            .rows
            .iter()
            .filter(|row| rejected.is_match(unpadded(row)))
            .map(|row| row.text.clone())
            .collect();
    }
    Reading { input, ..reading }
}

/// Most of a screen is blank, and slow to search. Two blanks stay, for words that end in a gap.
fn unpadded<'a>(row: &'a Row) -> &'a str {
    let end = row.text.trim_end_matches(' ').len() + 2;
    &row.text[..end.min(row.text.len())]
}

struct Screen<'a> {
    rows: Vec<Row<'a>>,
    cursor: u16,
    /// The rows of the focused box.
    frame: Option<Range<u16>>,
}

impl Screen<'_> {
    fn unseen_draft(&self, shape: &BoxShape) -> Option<Unseen> {
        let kinds = [
            (Unseen::Arriving, &shape.arriving),
            (Unseen::Stashed, &shape.stashed),
            (Unseen::Attached, &shape.attached),
            (Unseen::LooksEmpty, &shape.blank_draft),
        ];
        kinds
            .into_iter()
            .find(|(_, signs)| signs.iter().any(|sign| self.shows(sign)))
            .map(|(kind, _)| kind)
    }

    fn shows(&self, sign: &Sign) -> bool {
        self.find(sign).is_some()
    }

    /// The match that is nearest to the box, or else the lowest.
    fn find(&self, sign: &Sign) -> Option<regex_lite::Captures<'_>> {
        let reach = sign.rows.unwrap_or(DEFAULT_REACH);
        let near =
            |frame: &Range<u16>| frame.start.saturating_sub(reach)..frame.end.saturating_add(reach);
        let range = match (sign.at, &self.frame) {
            (Place::Screen, _) | (Place::Dialog, None) => 0..u16::try_from(self.rows.len()).ok()?,
            (Place::Cursor, _) => self.cursor..self.cursor + 1,
            (Place::Dialog, Some(_)) | (_, None) => return None,
            (Place::Above, Some(frame)) => near(frame).start..frame.start,
            (Place::Below, Some(frame)) => frame.end..near(frame).end,
            (Place::Around, Some(frame)) => near(frame),
            (Place::Box, Some(frame)) => {
                sign.rows.map_or(frame.start, |rows| {
                    frame.end.saturating_sub(rows).max(frame.start)
                })..frame.end
            }
        };
        let distance = |y: &u16| {
            self.frame
                .as_ref()
                .map_or(u16::MAX - y, |frame| y.abs_diff(frame.start))
        };
        let mut order: Vec<u16> = range.collect();
        order.sort_by_key(distance);
        order
            .into_iter()
            .filter_map(|y| self.rows.get(usize::from(y)))
            .find_map(|row| {
                let groups = sign.text.captures(row.text.trim_end())?;
                let styled = groups.get(1).or(groups.get(0))?.range();
                sign.style
                    .is_none_or(|style| row.has_style(styled, style))
                    .then_some(groups)
            })
    }
}
