//! History's text, to be put together on another thread.

use super::{History, Rows};

/// History and screen as they were. It shares the rows of history, so it is cheap to make.
pub struct TextCopy {
    history: [Rows; 2],
    screen: Rows,
    /// The screen's top row may go on with history's last line.
    joined: bool,
}

impl History {
    pub fn copy_with(&self, screen: Rows, joined: bool) -> TextCopy {
        TextCopy {
            history: [self.stale.clone(), self.rows.clone()],
            screen,
            joined,
        }
    }
}

impl TextCopy {
    /// With wrapped rows joined, no blanks at the ends of lines and no newline at the end.
    pub fn text(self) -> String {
        let mut text = String::new();
        for rows in &self.history {
            write_rows(rows, &mut text);
        }
        if !(self.joined || text.is_empty() || text.ends_with('\n')) {
            end_line(&mut text);
        }
        write_rows(&self.screen, &mut text);
        end_line(&mut text);
        text.truncate(text.trim_end_matches('\n').len());
        text
    }
}

fn write_rows(rows: &Rows, text: &mut String) {
    for line in rows.iter() {
        let written = line.write_text(text);
        text.truncate(written);
        if !line.wrapped {
            end_line(text);
        }
    }
}

fn end_line(text: &mut String) {
    text.truncate(text.trim_end_matches(' ').len());
    text.push('\n');
}
