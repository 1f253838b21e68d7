//! The person's notes on a pane's changes. They are kept until the cue that carries them is delivered.

use super::{PaneHandler, changes, orders};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::protocol::changes_request::{PutNote, RemoveNote, SendNotes};
use crate::protocol::{
    Fault, Handle, KeptNote, Note, NoteId, NoteState, Placement, ReviewProgress, prompt_from_notes,
    quotable,
};
use crate::system::note_files;

/// The limit for all of a pane's notes with their quoted lines, since they are stored with its state.
const MAX_NOTES_BYTES: usize = 256 << 10;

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
        let review = pane.review_mut();
        let others = review
            .notes
            .iter()
            .filter(|kept| Some(kept.id) != id)
            .map(|kept| &kept.note);
        if others.chain([&note]).map(size_of_note).sum::<usize>() > MAX_NOTES_BYTES {
            return Err(Fault::refused(
                "the notes and their lines would be over 256 KiB; select fewer lines, or send the others first",
            ));
        }
        // If it was delivered while the person rewrote it, their words become a new note.
        match id.map_or(Ok(None), |id| index_of_note(review, id))? {
            Some(place) => review.notes[place].note = note,
            None => {
                review.last_note += 1;
                review.notes.push(KeptNote {
                    id: NoteId(review.last_note),
                    note,
                    state: NoteState::Unsent,
                });
            }
        }
        Ok(())
    }
}

impl Handle<RemoveNote> for PaneHandler<'_> {
    async fn handle(self, RemoveNote { id }: RemoveNote) -> Result<(), Fault> {
        let mut pane = self.pane_mut()?;
        if let Some(place) = index_of_note(pane.review(), id)? {
            pane.review_mut().notes.remove(place);
        }
        Ok(())
    }
}

impl Handle<SendNotes> for PaneHandler<'_> {
    async fn handle(self, SendNotes { source }: SendNotes) -> Result<Vec<Placement>, Fault> {
        let (sent, prompt) = loop {
            let unsent = self.unsent_notes()?;
            let prompt = self.prompt_for_notes(&unsent).await?;
            // They may have been changed meanwhile, or sent from another window.
            if self.unsent_notes()? == unsent {
                break (unsent, prompt);
            }
        };
        let placements = orders::send_text(self.core, self.id, prompt, source).await?;
        if let Some(cue) = orders::queued_cue(&placements) {
            for kept in &mut self.pane_mut()?.review_mut().notes {
                if sent.contains(kept) {
                    kept.state = NoteState::Queued(cue);
                }
            }
        }
        Ok(placements)
    }
}

impl PaneHandler<'_> {
    fn unsent_notes(&self) -> Result<Vec<KeptNote>, Fault> {
        let unsent: Vec<_> = self
            .pane()?
            .review()
            .notes
            .iter()
            .filter(|kept| !kept.is_queued())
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
        let mut notes: Vec<(Note, bool)> =
            kept.iter().map(|kept| (kept.note.clone(), false)).collect();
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

fn size_of_note(note: &Note) -> usize {
    let lines = note.quote.iter().chain(note.around.iter().flatten());
    lines.chain([&note.text, &note.path]).map(String::len).sum()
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
