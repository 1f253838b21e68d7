//! Has one agent, the reviewer, review the changes of another, the author, and offers the findings
//! in the author's pane.

use super::{PaneHandler, changes, open, orders};
use crate::core::pane::{AfterStop, Pane, Phase};
use crate::core::{CoreState, Event};
use crate::protocol::pane_request::{self, ReviewWith};
use crate::protocol::{
    AgentReply, CueId, CueState, Fault, Findings, Handle, Open, Order, PaneId, PaneRef, Placement,
    Receipt, Reviewer, Source, State, Status, What,
};

/// Findings are stored with the pane. The rest of a longer reply is in the reviewer's Turns.
const MAX_FINDINGS_BYTES: usize = 64 << 10;

impl Handle<ReviewWith> for PaneHandler<'_> {
    async fn handle(self, ReviewWith { reviewer }: ReviewWith) -> Result<Vec<Placement>, Fault> {
        let core = self.core;
        let root = changes::checkout_root(core, self.id)?;
        let reviewer = match reviewer {
            Reviewer::Pane(pane) => core.find_pane(&pane)?,
            Reviewer::New(command) => {
                let name = core
                    .panes()
                    .unused_name_like(&format!("{}-review", self.pane()?.name()));
                let new = Open {
                    command,
                    cwd: root.clone(),
                    name: Some(name),
                    ..Open::default()
                };
                open::open_pane(core, new, &self.origin).await?.pane
            }
        };
        let what = match self.pane()?.changes().map_or(0, |changes| changes.ahead) {
            0 => "the uncommitted work, untracked files included, or the last commit if there is none".to_owned(),
            1 => "the last commit and the uncommitted work, untracked files included".to_owned(),
            commits => format!("the branch's own {commits} commits and the uncommitted work, untracked files included"),
        };
        let prompt = format!(
            "Review the changes in {}: {what}. List bugs and risks, the worst first, each with its file and line. Change nothing.",
            root.display()
        );
        let order = Order {
            wants_reply: true,
            ..Order::new(
                vec![PaneRef::Id(reviewer)],
                What::Text(prompt),
                Source::Click,
            )
        };
        let placements = orders::enqueue_send_request(core, order).await?;
        if let Some(cue) = orders::queued_cue(&placements) {
            self.pane_mut()?.reviewers_mut().push((reviewer, cue));
        }
        Ok(placements)
    }
}

/// Findings that came while the person read earlier ones stay on offer.
impl Handle<pane_request::Findings> for PaneHandler<'_> {
    async fn handle(
        self,
        request: pane_request::Findings,
    ) -> Result<Option<Vec<Placement>>, Fault> {
        if self.pane()?.review_progress().findings.is_none() {
            return Err(Fault::refused("no findings are on offer"));
        }
        let Some(read) = request.read else {
            self.pane_mut()?.review_progress_mut().findings = None;
            return Ok(None);
        };
        let prompt = format!(
            "Another agent has reviewed your changes. Check each finding, and fix those that hold.\n\n{}",
            read.text
        );
        let placements = orders::send_text(self.core, self.id, prompt, Source::Click).await?;
        if orders::queued_cue(&placements).is_some() {
            self.pane_mut()?
                .review_progress_mut()
                .findings
                .take_if(|offer| *offer == read);
        }
        Ok(Some(placements))
    }
}

/// Looks through the core's new events for reviews that have ended, and tells their authors' panes.
pub fn report_ended_reviews(core: &CoreState) {
    let endings: Vec<_> = core
        .events
        .borrow()
        .iter()
        .filter_map(parse_review_end)
        .collect();
    for (reviewer, cue, findings) in endings {
        let is_it = |review: &(PaneId, CueId)| {
            review.0 == reviewer && cue.is_none_or(|cue| cue == review.1)
        };
        // A pane that is kept for a restore is told when it comes back.
        let is_author = |pane: &&Pane| {
            pane.reviewers().iter().any(is_it)
                && pane.phase() != Phase::Stopping(AfterStop::KeepForRestore)
        };
        let authors: Vec<PaneId> = core
            .panes()
            .iter()
            .filter(is_author)
            .map(Pane::id)
            .collect();
        for id in authors {
            let from = core
                .pane(reviewer)
                .map_or("the reviewer".to_owned(), |pane| pane.name().to_owned());
            let Ok(mut pane) = core.pane_mut(id) else {
                continue;
            };
            pane.reviewers_mut().retain(|review| !is_it(review));
            match &findings {
                Some(text) => offer_findings(&mut pane, &from, text),
                None => pane.show_notice_and_notify(
                    &format!("got no findings: {from} did not finish its review"),
                    core.now(),
                ),
            }
        }
    }
}

/// If the event would end a review: the reviewer, its cue or `None` for all of them, and any findings.
fn parse_review_end(event: &Event) -> Option<(PaneId, Option<CueId>, Option<String>)> {
    match event {
        Event::Replied(pane, cue, AgentReply::Text(text)) => {
            Some((*pane, Some(*cue), Some(text.clone())))
        }
        Event::Replied(pane, cue, _) => Some((*pane, Some(*cue), None)),
        Event::Cue(pane, Receipt { cue, .. })
            if cue.state.is_final() && cue.state != CueState::Delivered =>
        {
            Some((*pane, Some(cue.id), None))
        }
        Event::Changed(pane)
            if pane.info.status == Status::Exited && pane.info.state != State::Working =>
        {
            Some((pane.id, None, None))
        }
        Event::Closed(pane) => Some((*pane, None, None)),
        _ => None,
    }
}

/// Findings that are on offer already are kept, ahead of the new ones.
fn offer_findings(pane: &mut Pane, from: &str, text: &str) {
    let offer = &mut pane.review_progress_mut().findings;
    let mut text = match offer.take() {
        Some(earlier) => format!("{}\n\n{text}", earlier.text),
        None => text.to_owned(),
    };
    text.truncate(text.floor_char_boundary(MAX_FINDINGS_BYTES));
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    *offer = Some(Findings {
        from: from.to_owned(),
        text,
    });
    pane.queue_notification(format!("was reviewed by {from}"));
}
