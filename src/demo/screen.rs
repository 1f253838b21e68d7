//! Lays out the demo agent's screen.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::agent::DemoAgent;
use super::guide;
use super::script::DemoDialog;

// The SGR parameters of the text styles.
const PLAIN: &str = "0";
const BOLD: &str = "1";
const DIM: &str = "2";
const ACCENT: &str = "36";

/// The text of the screen's first row.
const BANNER: &str = "cuebar demo agent: scripted, with no model behind it";
/// The hint that an empty input box shows.
const PLACEHOLDER: &str = "Ask the demo anything";

/// The complete contents of the demo agent's screen.
#[derive(Default, PartialEq)]
pub struct DemoFrame {
    /// The text of each row, with its SGR sequences.
    pub rows: Vec<String>,
    /// The cursor's column and row, counted from 0, or `None` to hide the cursor.
    pub caret: Option<(usize, usize)>,
    /// The window title, which shows the model and the context use.
    pub title: String,
}

impl DemoFrame {
    /// Returns the synchronized update that changes the screen from `old` to this frame.
    pub fn diff_from(&self, old: &DemoFrame) -> String {
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        for (y, row) in self.rows.iter().enumerate() {
            if old.rows.get(y) != Some(row) {
                out += &format!("\x1b[{};1H\x1b[2K{row}", y + 1);
            }
        }
        if let Some((x, y)) = self.caret {
            out += &format!("\x1b[{};{}H\x1b[?25h", y + 1, x + 1);
        }
        if self.title != old.title {
            out += &format!("\x1b]0;{}\x07", self.title);
        }
        out + "\x1b[?2026l"
    }
}

/// Lays out the agent's screen for a terminal of the given size.
pub fn render(agent: &DemoAgent, (cols, height): (usize, usize)) -> DemoFrame {
    let (bottom, caret) = match agent.dialog {
        Some((dialog, chosen)) => (dialog_rows(dialog, chosen, cols), None),
        None => box_rows(agent, cols, height),
    };
    let room = height.saturating_sub(bottom.len());
    // The tour's guide is just above the box, because cuebar's notices and dialogs cover the top.
    let mut rows = vec![styled_row(cols, &[(DIM, BANNER)]), String::new()];
    let mut low_guide = Vec::new();
    if agent.tour.is_some() {
        low_guide = guide_rows(agent, cols);
        low_guide.truncate(room);
    } else {
        rows.extend(guide_rows(agent, cols));
        rows.push(String::new());
    }
    let above = room - low_guide.len();
    rows.truncate(above);
    rows.extend(conversation_rows(agent, cols, above - rows.len()));
    rows.resize(above, String::new());
    rows.extend(low_guide);
    let cropped = bottom.len().saturating_sub(height);
    rows.extend(bottom.into_iter().skip(cropped));
    DemoFrame {
        rows,
        caret: caret.and_then(|(x, y)| Some((x, (room + y).checked_sub(cropped)?))),
        title: format!(
            "demo | {} | context {}%",
            agent.model,
            agent.context_percent()
        ),
    }
}

/// Renders the guide's current step.
fn guide_rows(agent: &DemoAgent, cols: usize) -> Vec<String> {
    let (heading, advice) = guide::current_step(agent);
    let mut rows = vec![styled_row(cols, &[(ACCENT, "▌ "), (BOLD, heading)])];
    let mut add_text = |style, text: &str| {
        for line in text
            .lines()
            .flat_map(|it| wrap_words(it, cols.saturating_sub(3).min(76)))
        {
            rows.push(styled_row(cols, &[(ACCENT, "▌ "), (style, &line)]));
        }
    };
    add_text(PLAIN, &advice);
    if let Some(tour) = &agent.tour {
        add_text(DIM, &guide::how_to_leave(tour));
    }
    rows
}

/// Renders the end of the conversation in at most `room` rows.
fn conversation_rows(agent: &DemoAgent, cols: usize, room: usize) -> Vec<String> {
    let mut rows = Vec::new();
    if agent.is_working() {
        rows.push(styled_row(
            cols,
            &[(ACCENT, "      Thinking… "), (DIM, "Esc interrupts")],
        ));
    }
    for (speaker, text) in agent.conversation.iter().rev() {
        if rows.len() >= room {
            break;
        }
        for (index, line) in wrap_chars(text, cols.saturating_sub(6))
            .iter()
            .enumerate()
            .rev()
        {
            let margin = format!("{:6}", if index == 0 { speaker } else { "" });
            rows.push(styled_row(cols, &[(DIM, &margin), (PLAIN, line)]));
        }
    }
    rows.truncate(room);
    rows.reverse();
    rows
}

fn dialog_rows(dialog: DemoDialog, chosen: usize, cols: usize) -> Vec<String> {
    let mut rows = vec![styled_row(cols, &[(PLAIN, "  "), (BOLD, dialog.title())])];
    for (index, choice) in dialog.choices().iter().enumerate() {
        rows.push(menu_row(
            cols,
            index == chosen,
            &format!("{}. {choice}", index + 1),
        ));
    }
    rows.push(styled_row(
        cols,
        &[(DIM, "  Esc to cancel · Enter to accept")],
    ));
    rows
}

/// Renders one choice of a dialog or completion list, with a pointer if it is `chosen`.
fn menu_row(cols: usize, chosen: bool, text: &str) -> String {
    let (style, mark) = if chosen {
        (ACCENT, "  ❯ ")
    } else {
        (PLAIN, "    ")
    };
    styled_row(cols, &[(style, &format!("{mark}{text}"))])
}

/// Renders the completion list, the input box and the footer. Also returns the caret's column and
/// row within them.
fn box_rows(
    agent: &DemoAgent,
    cols: usize,
    height: usize,
) -> (Vec<String>, Option<(usize, usize)>) {
    let mut rows = Vec::new();
    for (index, (name, description)) in agent.completions().iter().enumerate() {
        rows.push(menu_row(
            cols,
            index == agent.completion_row,
            &format!("{name}  {description}"),
        ));
    }
    let rule = styled_row(cols, &[(DIM, &"─".repeat(cols))]);
    rows.push(rule.clone());

    // The last column stays free for the caret.
    let width = cols.saturating_sub(3);
    let (before, after) = agent.draft.displayed_text();
    let up_to_caret = wrap_chars(&before, width);
    let (x, y) = (
        up_to_caret.last().map_or(0, |line| line.width()),
        up_to_caret.len() - 1,
    );
    let visible = (height / 2).max(1);
    let scrolled = (y + 1).saturating_sub(visible);
    let caret = (x + 2, rows.len() + y - scrolled);
    let hint = if agent.draft.is_empty() {
        PLACEHOLDER
    } else {
        ""
    };
    let lines = wrap_chars(&(before + &after), width);
    for (index, line) in lines.iter().skip(scrolled).take(visible).enumerate() {
        let margin = if index == 0 { "> " } else { "  " };
        rows.push(styled_row(
            cols,
            &[(PLAIN, margin), (PLAIN, line), (DIM, hint)],
        ));
    }

    let plan = if agent.planning {
        "  plan mode on (Shift+Tab leaves) ·"
    } else {
        " "
    };
    let tasks = match agent.background_tasks {
        0 => String::new(),
        count => format!(" · {count} in the background"),
    };
    let footer = format!(" {} · /help{tasks}", agent.model);
    rows.extend([rule, styled_row(cols, &[(ACCENT, plan), (DIM, &footer)])]);
    (rows, Some(caret))
}

/// Renders spans of SGR parameters and text as one row, truncated to `cols` columns.
fn styled_row(cols: usize, spans: &[(&str, &str)]) -> String {
    let mut used = 0;
    let mut out = String::new();
    for (style, text) in spans {
        let fits = |character: &char| {
            used += character.width().unwrap_or(0);
            used <= cols
        };
        let text: String = text.chars().take_while(fits).collect();
        out += &format!("\x1b[{style}m{text}\x1b[m");
    }
    out
}

/// Wraps `text` at any character, so that typing never moves earlier text. Returns at least one
/// line.
fn wrap_chars(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.replace('\t', "    ").split('\n') {
        let (mut line, mut used) = (String::new(), 0);
        for character in paragraph.chars() {
            let cells = character.width().unwrap_or(0);
            if used + cells > width && used > 0 {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
            line.push(character);
            used += cells;
        }
        lines.push(line);
    }
    lines
}

/// Wraps `text` at spaces. A word longer than `width` is not split.
fn wrap_words(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
