//! Keeps a pane's notes until the cue that carries them is delivered.

use std::sync::Arc;

use super::commands::answer;
use super::job::{BRIEF, DONE, Step, after, job};
use super::{Core, changes, orders};
use crate::protocol::{
    Answer, CueId, CueState, Fault, KeptNote, Note, NoteId, NoteState, Order, PaneId, PaneRef,
    ReviewProgress, Source, What, prompt_for, quotable,
};
use crate::system::{OffLoop, noted};

/// For all of a pane's notes with their quotes. They are stored with its state.
const MOST_BYTES: usize = 256 << 10;

/// To be changed. The change is then published and stored.
pub fn reading(core: &mut Core, id: PaneId) -> Result<&mut ReviewProgress, Fault> {
    let pane = core.panes.get_mut(id)?;
    pane.run.observe_by(core.now);
    Ok(Arc::make_mut(&mut pane.reading))
}

fn place_to_change(reading: &ReviewProgress, id: NoteId) -> Result<Option<usize>, Fault> {
    let place = reading.notes.iter().position(|kept| kept.id == id);
    if place.is_some_and(|place| reading.notes[place].is_queued()) {
        return Err(Fault::refused(
            "that note is queued; cancel its cue to change it",
        ));
    }
    Ok(place)
}

pub fn put(core: &mut Core, id: PaneId, which: Option<NoteId>, mut note: Note) -> Step {
    note.text = orders::clean(&note.text)?.to_string();
    for line in note
        .quote
        .iter_mut()
        .chain(note.around.iter_mut().flatten())
    {
        *line = quotable(line);
    }
    let reading = reading(core, id)?;
    let others = reading.notes.iter().filter(|kept| Some(kept.id) != which);
    let all = others.map(|kept| &kept.note).chain([&note]);
    let texts = all.flat_map(|note| {
        let lines = note.quote.iter().chain(note.around.iter().flatten());
        lines.chain([&note.text, &note.path])
    });
    if texts.map(String::len).sum::<usize>() > MOST_BYTES {
        return Err(Fault::refused(
            "the notes and their lines would be over 256 KiB; select fewer lines, or send the others first",
        ));
    }
    // If it was delivered while the person rewrote it, their words become a new note.
    match which.map_or(Ok(None), |which| place_to_change(reading, which))? {
        Some(place) => reading.notes[place].note = note,
        None => {
            reading.last_note += 1;
            reading.notes.push(KeptNote {
                id: NoteId(reading.last_note),
                note,
                state: NoteState::Unsent,
            });
        }
    }
    DONE
}

pub fn remove(core: &mut Core, id: PaneId, which: NoteId) -> Step {
    let reading = reading(core, id)?;
    if let Some(place) = place_to_change(reading, which)? {
        reading.notes.remove(place);
    }
    DONE
}

fn unsent(core: &Core, id: PaneId) -> Result<Vec<KeptNote>, Fault> {
    let notes = core.panes.get(id)?.reading.notes.iter();
    let unsent: Vec<_> = notes.filter(|kept| !kept.is_queued()).cloned().collect();
    if unsent.is_empty() {
        return Err(Fault::refused("there is no note to send"));
    }
    Ok(unsent)
}

pub fn send(core: &mut Core, id: PaneId, source: Source) -> Step {
    let (root, sent) = (changes::root(core, id)?, unsent(core, id)?);
    let notes: Vec<Note> = sent.iter().map(|kept| kept.note.clone()).collect();
    let write = move |off_loop: &OffLoop| {
        let renumbered = notes.into_iter().map(|mut note| {
            let is_outdated = noted::renumber(off_loop, &root, &mut note);
            (note, is_outdated)
        });
        let mut notes: Vec<_> = renumbered.collect();
        notes.sort_by_key(|(note, _)| (note.path.clone(), note.line));
        Ok(prompt_for(&notes))
    };
    job(
        "reading the noted files",
        BRIEF,
        write,
        move |core, prompt| {
            // They may have been changed meanwhile, or sent from another window.
            if unsent(core, id)? != sent {
                return send(core, id, source);
            }
            let order = Order::new(vec![PaneRef::Id(id)], What::Text(prompt?), source);
            let placing = orders::send(core, order);
            after(core, placing, move |core, placed| {
                if let Ok(Answer::Placed(placements)) = &placed
                    && let Some(cue) = placements.first().and_then(|it| it.cues.first())
                    && cue.state == CueState::Queued
                {
                    for kept in &mut reading(core, id)?.notes {
                        if sent.contains(kept) {
                            kept.state = NoteState::Queued(cue.id);
                        }
                    }
                }
                answer(placed?)
            })
        },
    )
}

/// Takes a cue's receipt. Only a delivery ends its notes.
pub fn settle(reading: &mut Arc<ReviewProgress>, cue: CueId, receipt: CueState) {
    let is_its_own = |kept: &KeptNote| {
        [NoteState::Queued(cue), NoteState::Unconfirmed(cue)].contains(&kept.state)
    };
    if !reading.notes.iter().any(is_its_own) {
        return;
    }
    let notes = &mut Arc::make_mut(reading).notes;
    let state = match receipt {
        CueState::Delivered => return notes.retain(|kept| !is_its_own(kept)),
        CueState::Unconfirmed => NoteState::Unconfirmed(cue),
        _ => NoteState::Unsent,
    };
    for kept in notes.iter_mut().filter(|kept| is_its_own(kept)) {
        kept.state = state;
    }
}

/// After a restore, frees the notes whose cue did not come back to the queue.
pub fn restored(
    mut reading: Arc<ReviewProgress>,
    is_queued: impl Fn(CueId) -> bool,
) -> Arc<ReviewProgress> {
    for kept in &mut Arc::make_mut(&mut reading).notes {
        if let NoteState::Queued(cue) = kept.state
            && !is_queued(cue)
        {
            kept.state = NoteState::Unconfirmed(cue);
        }
    }
    reading
}
