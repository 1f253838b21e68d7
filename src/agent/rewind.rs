//! Notices a rewind that the agent shows on its screen and records only with the next prompt, as Claude
//! Code does.

use super::InputBox;

/// Watches for the agent's rewind dialog to close with the prompt that was taken back in the box.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum RewindWatch {
    #[default]
    NoDialog,
    DialogOpen,
    /// The dialog has gone, and the box is not back yet.
    DialogClosed,
}

impl RewindWatch {
    /// After the dialog has closed, a key may be what puts text in the box.
    pub fn track_key(&mut self) {
        if *self == Self::DialogClosed {
            *self = Self::NoDialog;
        }
    }

    /// Takes a frame. If it completes a rewind, returns the earliest prompt that was taken back.
    pub fn track_frame(&mut self, shows_dialog: bool, input: &InputBox) -> Option<String> {
        let had_dialog = *self != Self::NoDialog;
        *self = match (shows_dialog, had_dialog && !input.is_focused()) {
            (true, _) => Self::DialogOpen,
            (false, true) => Self::DialogClosed,
            (false, false) => Self::NoDialog,
        };
        match input {
            InputBox::Draft(draft) if had_dialog && !shows_dialog => {
                Some(format!("{}{}", draft.before_caret, draft.after_caret))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Draft;

    fn draft(text: &str) -> InputBox {
        InputBox::Draft(Draft {
            before_caret: text.into(),
            ..Draft::default()
        })
    }

    #[test]
    fn only_a_draft_that_the_dialog_leaves_is_a_rewind() {
        let mut open = RewindWatch::default();
        assert_eq!(open.track_frame(false, &draft("two")), None);
        open.track_frame(true, &InputBox::Dialog);
        open.track_key();

        let mut confirmed = open;
        confirmed.track_frame(false, &InputBox::Unrecognised);
        assert_eq!(confirmed.track_frame(false, &draft("two")).unwrap(), "two");
        assert_eq!(confirmed.track_frame(false, &draft("two!")), None);

        let mut left_with_esc = open;
        left_with_esc.track_frame(false, &InputBox::Dialog);
        left_with_esc.track_key();
        assert_eq!(left_with_esc.track_frame(false, &draft("t")), None);

        let mut restored_only_code = open;
        restored_only_code.track_frame(false, &InputBox::Empty);
        assert_eq!(restored_only_code.track_frame(false, &draft("t")), None);
    }
}
