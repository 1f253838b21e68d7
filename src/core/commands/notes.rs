//! The person's notes on a pane's changes. They are kept until the cue that carries them is delivered.

use super::{PaneHandler, changes, orders};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::protocol::changes_request::{PutNote, RemoveNote, SendNotes, SendReadNotes};
use crate::protocol::{
    Fault, Handle, KeptNote, MAX_NOTES_BYTES, Note, NoteId, NoteState, Placement, ReviewProgress,
    prompt_from_notes, quotable,
};
use crate::system::note_files;

impl Handle<PutNote> for PaneHandler<'_> {
    async fn handle(self, PutNote { id, mut note }: PutNote) -> Result<(), Fault> {
        note.text = orders::validate_cue_text(&note.text)?.to_string();
        for line in note
            .quote
            .iter_mut()
            .chain(note.around.iter_mut().flatten())
        {
            *line = quotable(line);
        }
        let mut pane = self.pane_mut()?;
        let review = pane.review_progress_mut();
        let others = review
            .notes
            .iter()
            .filter(|kept| Some(kept.id) != id)
            .map(|kept| &kept.note);
        if others.chain([&note]).map(Note::size).sum::<usize>() > MAX_NOTES_BYTES {
            return Err(Fault::refused(
                "the notes and their lines would be over 256 KiB; select fewer lines, or send the others first",
            ));
        }
        // If it was delivered while the person rewrote it, their words become a new note.
        match id.map_or(Ok(None), |id| index_of_note(review, id))? {
            Some(place) => review.notes[place].note = note,
            None => review.add_note(note, None),
        }
        Ok(())
    }
}

impl Handle<RemoveNote> for PaneHandler<'_> {
    async fn handle(self, RemoveNote { id }: RemoveNote) -> Result<(), Fault> {
        let mut pane = self.pane_mut()?;
        if let Some(place) = index_of_note(pane.review_progress(), id)? {
            pane.review_progress_mut().notes.remove(place);
        }
        Ok(())
    }
}

impl Handle<SendNotes> for PaneHandler<'_> {
    async fn handle(self, SendNotes { source }: SendNotes) -> Result<Vec<Placement>, Fault> {
        Handle::<SendReadNotes>::handle(
            self,
            SendReadNotes {
                source,
                read: Vec::new(),
            },
        )
        .await
    }
}

impl Handle<SendReadNotes> for PaneHandler<'_> {
    async fn handle(
        self,
        SendReadNotes { source, read }: SendReadNotes,
    ) -> Result<Vec<Placement>, Fault> {
        let (sent, prompt) = loop {
            let unsent = self.unsent_notes(&read)?;
            let prompt = self.prompt_for_notes(&unsent).await?;
            // They may have been changed meanwhile, or sent from another window.
            if self.unsent_notes(&read)? == unsent {
                break (unsent, prompt);
            }
        };
        let placements = orders::send_text(self.core, self.id, prompt, source).await?;
        if let Some(cue) = orders::queued_cue(&placements) {
            for kept in &mut self.pane_mut()?.review_progress_mut().notes {
                if sent.contains(kept) {
                    kept.state = NoteState::Queued(cue);
                }
            }
        }
        Ok(placements)
    }
}

impl PaneHandler<'_> {
    fn unsent_notes(&self, read: &[NoteId]) -> Result<Vec<KeptNote>, Fault> {
        let unsent: Vec<_> = self
            .pane()?
            .review_progress()
            .notes
            .iter()
            .filter(|kept| kept.is_sendable(read))
            .cloned()
            .collect();
        if unsent.is_empty() {
            return Err(Fault::refused("there is no note to send"));
        }
        Ok(unsent)
    }

    /// The prompt names the lines by the numbers that they have now.
    async fn prompt_for_notes(&self, kept: &[KeptNote]) -> Result<String, Fault> {
        let root = changes::checkout_root(self.core, self.id)?;
        let mut notes: Vec<(Note, bool)> = kept
            .iter()
            .map(|kept| {
                (
                    Note {
                        text: kept.signed_text(),
                        ..kept.note.clone()
                    },
                    false,
                )
            })
            .collect();
        let reading = self.core.job(
            "reading the noted files",
            SHORT_JOB_TIMEOUT,
            move |off_loop| {
                for (note, is_outdated) in &mut notes {
                    *is_outdated = note_files::renumber(off_loop, &root, note);
                }
                notes.sort_by_key(|(note, _)| (note.path.clone(), note.line));
                Ok(prompt_from_notes(&notes))
            },
        );
        reading.await
    }
}

/// Where the note is in the list, if it is still there. A note that is queued cannot be changed.
fn index_of_note(review: &ReviewProgress, id: NoteId) -> Result<Option<usize>, Fault> {
    let place = review.notes.iter().position(|kept| kept.id == id);
    if place.is_some_and(|place| review.notes[place].is_queued()) {
        return Err(Fault::refused(
            "that note is queued; cancel its cue to change it",
        ));
    }
    Ok(place)
}
