//! Has one agent review another's changes, and offers the findings back.

use std::sync::Arc;

use super::commands::{answer, find};
use super::job::{DONE, Step, after};
use super::pane::Pane;
use super::{AgentReply, Core, Event, Origin, changes, notes, opening, orders};
use crate::protocol::{
    Answer, CueId, CueState, Fault, Findings, Open, Opened, Order, PaneId, PaneRef, Receipt,
    Reviewer, Source, State, Status, Uptime, What,
};

/// Findings are stored with the pane. The rest of a longer reply is in the reviewer's Turns.
const MOST_BYTES: usize = 64 << 10;

pub fn begin(core: &mut Core, author: PaneId, reviewer: Reviewer, origin: Origin) -> Step {
    let command = match reviewer {
        Reviewer::Pane(pane) => return ask(core, author, find(core, &pane)?),
        Reviewer::New(command) => command,
    };
    let name = core
        .panes
        .free_name(&format!("{}-review", core.panes.get(author)?.spec.name));
    let open = Open {
        command,
        cwd: changes::root(core, author)?,
        name: Some(name),
        ..Open::default()
    };
    let opened = opening::open(core, open, origin);
    after(core, opened, move |core, opened| match opened? {
        Answer::Opened(Opened { pane, .. }) => ask(core, author, pane),
        _ => Err(Fault::Bug),
    })
}

fn ask(core: &mut Core, author: PaneId, reviewer: PaneId) -> Step {
    let root = changes::root(core, author)?;
    let place = format!("Review the changes in {}", root.display());
    let counted = core.panes.get(author)?.workplace.changes;
    let what = match counted.map_or(0, |changes| changes.ahead) {
        0 => "the uncommitted work, untracked files included, or the last commit if there is none"
            .to_owned(),
        1 => "the last commit and the uncommitted work, untracked files included".to_owned(),
        commits => format!(
            "the branch's own {commits} commits and the uncommitted work, untracked files included"
        ),
    };
    let prompt = format!(
        "{place}: {what}. List bugs and risks, the worst first, each with its file and line. Change nothing."
    );
    let order = Order {
        wants_reply: true,
        ..Order::new(
            vec![PaneRef::Id(reviewer)],
            What::Text(prompt),
            Source::Click,
        )
    };
    let placed = orders::send(core, order);
    after(core, placed, move |core, placed| {
        if let Ok(Answer::Placed(placements)) = &placed
            && let Some(cue) = placements.first().and_then(|it| it.cues.first())
        {
            let author = core.panes.get_mut(author)?;
            author
                .reviews
                .extend((!cue.state.is_final()).then_some((reviewer, cue.id)));
            author.run.observe_by(core.now);
        }
        answer(placed?)
    })
}

/// Tells each pane how its reviews have ended, with their findings or without.
pub fn collect(core: &mut Core) {
    let ending = |event: &Event| match event {
        Event::Replied(pane, cue, reply) => Some((*pane, Some(*cue), reply.clone())),
        Event::Cue(pane, Receipt { cue, .. })
            if cue.state.is_final() && cue.state != CueState::Delivered =>
        {
            Some((*pane, Some(cue.id), AgentReply::NotRecorded))
        }
        Event::Changed(pane)
            if pane.info.status == Status::Exited && pane.info.state != State::Working =>
        {
            Some((pane.id, None, AgentReply::NotRecorded))
        }
        Event::Closed(pane) => Some((*pane, None, AgentReply::NotRecorded)),
        _ => None,
    };
    let endings: Vec<_> = core.events.iter().filter_map(ending).collect();
    for (reviewer, cue, reply) in endings {
        let is_it = |review: &(PaneId, CueId)| {
            review.0 == reviewer && cue.is_none_or(|cue| cue == review.1)
        };
        let authors = core
            .panes
            .iter()
            .filter(|pane| pane.reviews.iter().any(is_it) && !pane.kept_for_restore);
        let from = core
            .panes
            .get(reviewer)
            .map_or("the reviewer".to_owned(), |pane| pane.spec.name.clone());
        for id in authors.map(|pane| pane.spec.id).collect::<Vec<_>>() {
            let Ok(pane) = core.panes.get_mut(id) else {
                continue;
            };
            pane.reviews.retain(|review| !is_it(review));
            match &reply {
                AgentReply::Text(text) => offer(pane, &from, text, core.now),
                _ => pane.announce(
                    &format!("got no findings: {from} did not finish its review"),
                    core.now,
                ),
            }
        }
    }
}

/// Findings that are on offer already are kept, ahead of the new ones.
fn offer(pane: &mut Pane, from: &str, text: &str, now: Uptime) {
    let offer = &mut Arc::make_mut(&mut pane.reading).findings;
    let mut text = match offer.take() {
        Some(earlier) => format!("{}\n\n{text}", earlier.text),
        None => text.to_owned(),
    };
    text.truncate(text.floor_char_boundary(MOST_BYTES));
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    *offer = Some(Findings {
        from: from.to_owned(),
        text,
    });
    pane.call(format!("was reviewed by {from}"), now);
}

/// Findings that came while the person read earlier ones stay on offer.
pub fn settle(core: &mut Core, id: PaneId, read: Option<Findings>) -> Step {
    let offer = &mut notes::reading(core, id)?.findings;
    if offer.is_none() {
        return Err(Fault::refused("no findings are on offer"));
    }
    let Some(read) = read else {
        *offer = None;
        return DONE;
    };
    let text = &read.text;
    let prompt = format!(
        "Another agent has reviewed your changes. Check each finding, and fix those that hold.\n\n{text}"
    );
    let placed = orders::send(
        core,
        Order::new(vec![PaneRef::Id(id)], What::Text(prompt), Source::Click),
    );
    after(core, placed, move |core, placed| {
        if let Ok(Answer::Placed(placements)) = &placed
            && placements
                .iter()
                .flat_map(|it| &it.cues)
                .all(|cue| !cue.state.is_final())
        {
            notes::reading(core, id)?
                .findings
                .take_if(|offer| *offer == read);
        }
        answer(placed?)
    })
}
