//! Has one agent review another's changes, and offers the findings back.

use super::commands::{answer, find};
use super::job::{DONE, Step, after};
use super::{Core, Event, Origin, Reply, changes, notes, opening, orders};
use crate::protocol::{
    Answer, Fault, Findings, Open, Order, PaneId, PaneRef, Reviewer, Source, What,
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
        Answer::Opened { pane, .. } => ask(core, author, pane),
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
            core.panes.get_mut(author)?.review = Some((reviewer, cue.id));
        }
        answer(placed?)
    })
}

/// Hands each reply that is a review to the pane that it is about.
pub fn collect(core: &mut Core) {
    let replies = core.events.iter().filter_map(|event| match event {
        Event::Replied(pane, cue, reply) => Some(((*pane, *cue), reply.clone())),
        _ => None,
    });
    for (review, reply) in replies.collect::<Vec<_>>() {
        let author = core
            .panes
            .iter()
            .find(|pane| pane.review == Some(review))
            .map(|pane| pane.spec.id);
        let from = core
            .panes
            .get(review.0)
            .map_or(String::new(), |pane| pane.spec.name.clone());
        let Some(pane) = author.and_then(|id| core.panes.get_mut(id).ok()) else {
            continue;
        };
        pane.review = None;
        pane.run.observe_by(core.now);
        let Reply::Text(mut text) = reply else {
            pane.notify(&format!("{from} did not finish its review"), core.now);
            continue;
        };
        text.truncate(text.floor_char_boundary(MOST_BYTES));
        text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
        std::sync::Arc::make_mut(&mut pane.reading).findings = Some(Findings { from, text });
    }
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
