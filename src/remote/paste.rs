//! The person's input for a pane on another machine. An image that they paste or drop is uploaded
//! first, and its path over there is pasted in its place.

use std::path::PathBuf;

use super::{Host, far_id};
use crate::core::Origin;
use crate::persist::handover::AnswerUse;
use crate::protocol::{
    Answer, Code, Command, Fault, Input, Mods, PaneCommand, PaneId, PaneRef, Uptime,
};
use crate::system::images::{self, Image};

/// Where the server is to read images from. It gives them to [`Host::images_read`].
pub enum ImageSource {
    Files(Vec<PathBuf>),
    Clipboard,
}

/// A paste that waits for its images to be read and uploaded.
pub struct ImagePaste {
    pane: PaneId,
    /// The input that began it. It is sent as it is if there turns out to be no image.
    input: Input,
    /// How many images are being uploaded, and the far paths of those that have arrived.
    count: usize,
    paths: Vec<String>,
    /// What has been typed into the pane since, which must follow the image.
    held: Vec<Input>,
    had_dialog: bool,
}

impl Host {
    /// Takes the person's input for one of the host's panes.
    pub fn input(&mut self, pane: PaneId, input: Input, now: Uptime) -> Option<ImageSource> {
        let pressed = match &input {
            Input::Key(key) if !key.release => Some((key.code, key.mods)),
            _ => None,
        };
        if let Some(paste) = self.image_paste.as_mut().filter(|paste| paste.pane == pane) {
            if matches!(
                pressed,
                Some((Code::Esc, _) | (Code::Char('c'), Mods::CTRL))
            ) {
                self.cancel_image_paste("you pressed Esc or Ctrl+C", now);
            } else {
                paste.held.push(input);
            }
            return None;
        }
        let source = match &input {
            _ if !self.mirror.is_agent(pane)
                || self.image_paste.is_some()
                || !self.is_usable(now) =>
            {
                None
            }
            Input::Paste(text) => images::parse_dropped_paths(text).map(ImageSource::Files),
            _ => (pressed == Some((Code::Char('v'), Mods::CTRL))).then_some(ImageSource::Clipboard),
        };
        if source.is_some() {
            let had_dialog = self.mirror.has_dialog(pane);
            self.image_paste = Some(ImagePaste {
                pane,
                input,
                count: 0,
                paths: Vec::new(),
                held: Vec::new(),
                had_dialog,
            });
        } else {
            self.send_input(pane, input, now);
        }
        source
    }

    /// Takes the images of an [`ImageSource`], or `None` if it had none.
    pub fn images_read(&mut self, images: Result<Option<Vec<Image>>, Fault>, now: Uptime) {
        let Some(paste) = &mut self.image_paste else {
            return;
        };
        match images {
            Ok(Some(images)) => {
                paste.count = images.len();
                let pane = PaneRef::Id(far_id(paste.pane));
                for (ending, data) in images {
                    let upload = Command::Pane(pane.clone(), PaneCommand::Upload { ending, data });
                    self.queue_command(AnswerUse::Paste, upload, &Origin::default(), now);
                }
            }
            Ok(None) => {
                let input = paste.input.clone();
                self.end_image_paste(Ok(input), now);
            }
            Err(fault) => self.end_image_paste(Err(fault), now),
        }
    }

    pub(super) fn image_uploaded(&mut self, answer: Result<Answer, Fault>, now: Uptime) {
        let Some(paste) = &mut self.image_paste else {
            return;
        };
        match answer {
            Ok(Answer::Text(path)) => paste
                .paths
                .push(shlex::try_quote(&path).unwrap_or_default().into_owned()),
            other => return self.end_image_paste(Err(other.err().unwrap_or(Fault::Bug)), now),
        }
        if paste.paths.len() == paste.count {
            let paths = Input::Paste(paste.paths.join(" "));
            self.end_image_paste(Ok(paths), now);
        }
    }

    pub(super) fn cancel_image_paste(&mut self, why: &str, now: Uptime) {
        if self.image_paste.is_some() {
            self.end_image_paste(Err(Fault::refused(why)), now);
        }
    }

    /// Sends `first` and the input that was held behind it, or says why not.
    fn end_image_paste(&mut self, first: Result<Input, Fault>, now: Uptime) {
        let Some(ImagePaste {
            pane,
            held,
            had_dialog,
            ..
        }) = self.image_paste.take()
        else {
            return;
        };
        self.drop_uploads();
        let why = match first {
            Ok(_) if self.mirror.has_dialog(pane) && !had_dialog => {
                "a dialog has opened".to_owned()
            }
            Ok(first) => {
                return [first]
                    .into_iter()
                    .chain(held)
                    .for_each(|input| self.send_input(pane, input, now));
            }
            Err(fault) => fault.to_string(),
        };
        self.mirror
            .show_notice(pane, &format!("The image was not pasted: {why}"), now);
        held.iter()
            .for_each(|input| self.drop_input_and_park_text(pane, input, now));
    }
}
