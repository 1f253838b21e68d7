//! The far end of one session: it runs each command once, and keeps answers and receipts until the
//! near end has acknowledged them.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::{RawValue, to_raw_value};

use super::screens::Screens;
use super::{PeerOutput, PeerRequest, SAME_SENTENCE_MS, SendOrder};
use crate::core::{Event, Origin};
use crate::persist::handover::PeerSessionHandover;
use crate::protocol::link::{News, ToFar, ToNear};
use crate::protocol::{
    Answer, Caller, ClientId, Command, CueId, Fault, Input, PaneCommand, PaneDetails, PaneId,
    PaneRef, Receipt, RequestId, Restorable, Ticket, Uptime, Viewing,
};
use crate::term::Terminal;

/// Input that is older than this many milliseconds was typed at a screen that may have changed since.
const MAX_INPUT_AGE_MS: u64 = 2500;
const MAX_ANSWER_BYTES: usize = 12 << 20;
/// A session with more than this unacknowledged is forgotten.
const MAX_UNACKNOWLEDGED_BYTES: usize = 64 << 20;
/// A link that is silent for this long no longer has a person watching behind it.
const WATCH_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Session {
    /// The near end's id for it, and this end's. See [`ToNear::Hello`].
    id: String,
    incarnation: String,
    /// The client id that its commands carry, which is that of its first link.
    owner: ClientId,
    link: Option<ClientId>,
    caller: Arc<Caller>,
    began: Uptime,
    last_heard: Uptime,
    last_command: u64,
    /// The sequence number of the last batch of [`News`] that was sent to the near end.
    serial: u64,
    /// Answers and receipts that are not known to have arrived, each after its batch's serial.
    unacknowledged: VecDeque<(u64, Box<RawValue>)>,
    /// The cues that it has queued and that have no receipt yet, each with the first cue of its order.
    own_cues: BTreeMap<CueId, CueId>,
    /// How it shows each pane, and whether it needs the pane's screen.
    views: BTreeMap<PaneId, (Viewing, bool)>,
    /// When the last input that came too late was typed, on the session's clock.
    withheld_at: Option<u64>,
    /// The news for the next batch, and whether that must wait for the disk.
    batch: Vec<Box<RawValue>>,
    batch_awaits_disk: bool,
    screens: Screens,
}

impl Session {
    pub fn new(id: String, owner: ClientId, now: Uptime) -> Self {
        Self::import(PeerSessionHandover {
            id,
            incarnation: uuid::Uuid::new_v4().to_string(),
            owner,
            link: None,
            caller: Arc::default(),
            began: now,
            last_heard: now,
            last_command: 0,
            serial: 0,
            unacknowledged: Vec::new(),
            own_cues: BTreeMap::new(),
            views: BTreeMap::new(),
            withheld_at: None,
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn link(&self) -> Option<ClientId> {
        self.link
    }

    pub fn last_heard(&self) -> Uptime {
        self.last_heard
    }

    pub fn viewing(&self, pane: PaneId) -> Option<Viewing> {
        self.views.get(&pane).map(|(viewing, _)| *viewing)
    }

    /// The session's age in milliseconds.
    fn clock(&self, now: Uptime) -> u64 {
        now.since(self.began).as_millis() as u64
    }

    pub fn unlink(&mut self) {
        self.link = None;
        self.views.clear();
        self.screens = Screens::default();
    }

    /// Greets a new link, and queues again what came after the batch `heard`.
    pub fn relink(
        &mut self,
        link: ClientId,
        caller: Arc<Caller>,
        identity: &str,
        heard: u64,
        outputs: &mut Vec<PeerOutput>,
        now: Uptime,
    ) {
        self.unlink();
        self.link = Some(link);
        self.caller = caller;
        self.last_heard = now;
        let hello = ToNear::Hello {
            version: env!("CARGO_PKG_VERSION").into(),
            incarnation: self.incarnation.clone(),
            identity: Some(identity.to_owned()),
            last_command: self.last_command,
            clock: self.clock(now),
        };
        self.send(&hello, SendOrder::Immediate, outputs);
        self.unacknowledged.retain(|(serial, _)| *serial > heard);
        self.batch = self
            .unacknowledged
            .iter()
            .map(|(_, item)| item.clone())
            .collect();
        self.batch_awaits_disk = !self.batch.is_empty();
    }

    pub fn describe_all(&mut self, panes: &[PaneDetails], restorable: &[Restorable]) {
        for pane in panes {
            self.describe_pane(pane, None);
        }
        self.add_news(&News::Order(panes.iter().map(|pane| pane.id).collect()));
        self.describe_restorable(restorable);
    }

    pub fn receive(
        &mut self,
        message: ToFar,
        outputs: &mut Vec<PeerOutput>,
        now: Uptime,
    ) -> Option<PeerRequest> {
        self.last_heard = now;
        match message {
            ToFar::Command {
                number,
                command,
                room,
                from_window,
            } if number > self.last_command => {
                self.last_command = number;
                let origin = Origin {
                    caller: Arc::clone(&self.caller),
                    from_window,
                    size_in_opening_window: room,
                    ..Origin::default()
                };
                return self.receive_command(number, &command, origin);
            }
            ToFar::Input { pane, input, at } => return self.receive_input(pane, input, at, now),
            ToFar::View {
                pane,
                viewing,
                is_shown,
            } => {
                if !is_shown {
                    self.screens.forget(pane);
                }
                self.views.insert(pane, (viewing, is_shown));
                return Some(PeerRequest::UpdateViewing);
            }
            ToFar::Repaint(pane) => self.screens.forget(pane),
            ToFar::Heard { news, bytes } => {
                self.unacknowledged.retain(|(serial, _)| *serial > news);
                self.screens.acknowledge(bytes);
            }
            ToFar::Ping => self.send(
                &ToNear::Pong {
                    clock: self.clock(now),
                },
                SendOrder::Immediate,
                outputs,
            ),
            ToFar::Command { .. } | ToFar::Hello { .. } => {}
        }
        None
    }

    fn receive_command(
        &mut self,
        number: u64,
        command: &RawValue,
        origin: Origin,
    ) -> Option<PeerRequest> {
        let Ok(mut command) = serde_json::from_str(command.get()) else {
            let why = format!(
                "cuebar {} over there cannot do this; upgrade it",
                env!("CARGO_PKG_VERSION")
            );
            self.add_reliable_news(&News::Answer(number, Err(Fault::Refused(why))));
            return None;
        };
        // The near machine does not know where this one's home folder is.
        if let Command::Open(crate::protocol::Open { cwd: folder, .. })
        | Command::Task(crate::protocol::NewTask { folder, .. })
        | Command::Repository(folder, _) = &mut command
        {
            let home = self
                .caller
                .env
                .get("HOME")
                .map_or(self.caller.cwd.as_path(), Path::new);
            *folder = home
                .join(folder.strip_prefix("~").unwrap_or(folder))
                .components()
                .collect();
        }
        let ticket = Ticket {
            client: self.owner,
            request: RequestId(number),
        };
        Some(PeerRequest::Command(
            Some(ticket),
            Box::new(command),
            origin,
        ))
    }

    /// Input that has come too late is not typed. Its text is offered in the pane's bar.
    fn receive_input(
        &mut self,
        pane: PaneId,
        input: Input,
        at: u64,
        now: Uptime,
    ) -> Option<PeerRequest> {
        let is_stale = self.clock(now) > at.saturating_add(MAX_INPUT_AGE_MS);
        let follows_dropped_key = self
            .withheld_at
            .is_some_and(|last| at < last.saturating_add(SAME_SENTENCE_MS));
        if !is_stale && !follows_dropped_key {
            self.screens.expect_echo();
            return Some(PeerRequest::Input(pane, input));
        }
        if !matches!(input, Input::Mouse(_)) {
            self.withheld_at = Some(at);
            self.add_news(&News::KeysDropped(pane));
        }
        let park = Command::Pane(PaneRef::Id(pane), PaneCommand::Park(input.text()?));
        Some(PeerRequest::Command(
            None,
            Box::new(park),
            Origin::default(),
        ))
    }

    /// `panes` are this machine's, as they were before the event.
    pub fn handle_event(&mut self, event: &Event, panes: &[PaneDetails]) {
        match event {
            Event::Answered(ticket, answer) if ticket.client == self.owner => {
                if let Ok(Answer::Placed(placements)) = answer {
                    for cues in placements.iter().map(|placement| &placement.cues) {
                        let queued = cues.iter().filter(|cue| !cue.state.is_final());
                        self.own_cues.extend(queued.map(|cue| (cue.id, cues[0].id)));
                    }
                }
                self.add_reliable_news(&News::Answer(ticket.request.0, answer.clone()));
            }
            Event::Cue(pane, receipt) => self.handle_cue(*pane, receipt),
            Event::Replied(pane, cue, reply) => {
                self.add_reliable_news(&News::Replied(*pane, *cue, reply.clone()))
            }
            // All else is told anew to the next link.
            _ if self.link.is_none() => {}
            Event::Entered(pane, cue) => self.add_news(&News::Entered(*pane, *cue)),
            Event::Turn { pane, outcome, cue } => self.add_news(&News::Turn(*pane, *outcome, *cue)),
            Event::Notification(pane, words) => self.add_news(&News::Calls(*pane, words.clone())),
            Event::ProgramNotification(pane, text) => {
                self.add_news(&News::Says(*pane, text.clone()))
            }
            Event::Changed(pane) => {
                self.describe_pane(pane, panes.iter().find(|before| before.id == pane.id))
            }
            Event::Reordered(order) => self.add_news(&News::Order(order.clone())),
            Event::Closed(closed) => {
                self.views.remove(closed);
                self.screens.forget(*closed);
                self.add_news(&News::Order(
                    panes
                        .iter()
                        .map(|pane| pane.id)
                        .filter(|id| id != closed)
                        .collect(),
                ));
            }
            Event::Restorable(panes) => self.describe_restorable(panes),
            Event::Started(pane, _) => self.screens.forget(*pane),
            _ => {}
        }
    }

    /// With no link, only the news of its own cues is kept. The near server may be gone for good.
    fn handle_cue(&mut self, pane: PaneId, receipt: &Receipt) {
        let cue = &receipt.cue;
        // A fix that a check of its own order asks for is its own too.
        let mut is_new_fix = false;
        if !cue.state.is_final()
            && !self.own_cues.contains_key(&cue.id)
            && let Some(first) = cue.command
            && self.own_cues.values().any(|own| *own == first)
        {
            self.own_cues.insert(cue.id, first);
            is_new_fix = true;
        }
        let is_own_receipt = cue.state.is_final() && self.own_cues.remove(&cue.id).is_some();
        let news = News::Cue(pane, receipt.clone());
        if is_own_receipt || is_new_fix || cue.state.is_final() && self.link.is_some() {
            self.add_reliable_news(&news);
        } else if self.link.is_some() {
            self.add_news(&news);
        }
    }

    fn describe_restorable(&mut self, panes: &[Restorable]) {
        self.add_news(&News::Earlier(
            panes.iter().filter(|pane| !pane.superseded).count(),
        ));
    }

    fn describe_pane(&mut self, pane: &PaneDetails, before: Option<&PaneDetails>) {
        let is_brief = before.is_some_and(|before| {
            (&before.catalog, &before.review) == (&pane.catalog, &pane.review)
        });
        let mut state = Box::new(pane.clone());
        state.rebase_times(self.began, Uptime::default());
        if is_brief {
            state.catalog = Arc::default();
            state.review = Arc::default();
        }
        self.add_news(&News::Pane { state, is_brief });
    }

    /// Adds news that may be lost with the link.
    fn add_news(&mut self, news: &News) {
        self.batch.extend(to_raw_value(news).ok());
    }

    /// Adds news that is sent again on each link, until it is acknowledged.
    fn add_reliable_news(&mut self, news: &News) {
        let item = match (to_raw_value(news), news) {
            (Ok(item), _) if item.get().len() <= MAX_ANSWER_BYTES => Ok(item),
            (other, News::Answer(number, _)) => {
                let too_large = |_| {
                    format!(
                        "the answer is larger than {} MiB, which is too much for a link",
                        MAX_ANSWER_BYTES >> 20
                    )
                };
                to_raw_value(&News::Answer(
                    *number,
                    Err(Fault::Failed(
                        other.map_or_else(|error| error.to_string(), too_large),
                    )),
                ))
            }
            (other, _) => other,
        };
        let Ok(item) = item else { return };
        self.unacknowledged
            .push_back((self.serial + 1, item.clone()));
        self.batch.push(item);
        // A script that hears of these counts on them outlasting a crash.
        self.batch_awaits_disk |= matches!(
            news,
            News::Cue(..)
                | News::Answer(
                    _,
                    Ok(Answer::Placed(_) | Answer::Opened(_) | Answer::Restored(_))
                )
        );
    }

    pub fn flush_news(&mut self, outputs: &mut Vec<PeerOutput>) {
        if self.batch.is_empty() {
            return;
        }
        self.serial += 1;
        let news = ToNear::News {
            serial: self.serial,
            items: std::mem::take(&mut self.batch),
        };
        let order = if std::mem::take(&mut self.batch_awaits_disk) {
            SendOrder::WhenStored
        } else {
            SendOrder::InOrder
        };
        self.send(&news, order, outputs);
    }

    pub fn flush_screens<'a>(
        &mut self,
        terminal: &dyn Fn(PaneId) -> Option<&'a Terminal>,
        outputs: &mut Vec<PeerOutput>,
        now: Uptime,
    ) {
        let shown = self.views.iter().filter(|(_, (_, is_shown))| *is_shown);
        let terminals = shown.filter_map(|(pane, _)| Some((*pane, terminal(*pane)?)));
        for frame in self.screens.frames(terminals, now) {
            self.send(&frame, SendOrder::Immediate, outputs);
        }
    }

    fn send(&self, message: &ToNear, order: SendOrder, outputs: &mut Vec<PeerOutput>) {
        if let Some(link) = self.link
            && let Ok(message) = to_raw_value(message)
        {
            outputs.push(PeerOutput::Send(link, message, order));
        }
    }

    pub fn is_too_far_behind(&self) -> bool {
        // It only grows along with the batch, and adding it up is not free.
        !self.batch.is_empty()
            && self
                .unacknowledged
                .iter()
                .map(|(_, item)| item.get().len() + 64)
                .sum::<usize>()
                > MAX_UNACKNOWLEDGED_BYTES
    }

    /// Returns whether it watched a pane until now.
    pub fn stop_watching_if_silent(&mut self, now: Uptime) -> bool {
        let mut was_watching = false;
        if now >= self.last_heard + WATCH_TIMEOUT {
            for (viewing, _) in self.views.values_mut() {
                was_watching |= std::mem::take(&mut viewing.watched);
            }
        }
        was_watching
    }

    pub fn deadline(&self) -> Option<Uptime> {
        let is_watching = self.views.values().any(|(viewing, _)| viewing.watched);
        let silence = is_watching.then(|| self.last_heard + WATCH_TIMEOUT);
        silence.into_iter().chain(self.screens.next_frame()).min()
    }

    pub fn export(&self) -> PeerSessionHandover {
        PeerSessionHandover {
            id: self.id.clone(),
            incarnation: self.incarnation.clone(),
            owner: self.owner,
            link: self.link,
            caller: Arc::clone(&self.caller),
            began: self.began,
            last_heard: self.last_heard,
            last_command: self.last_command,
            serial: self.serial,
            unacknowledged: self
                .unacknowledged
                .iter()
                .map(|(serial, item)| (*serial, item.get().to_owned()))
                .collect(),
            own_cues: self.own_cues.clone(),
            views: self.views.clone(),
            withheld_at: self.withheld_at,
        }
    }

    pub fn import(old: PeerSessionHandover) -> Self {
        let unacknowledged = old
            .unacknowledged
            .into_iter()
            .filter_map(|(serial, json)| Some((serial, RawValue::from_string(json).ok()?)));
        Self {
            id: old.id,
            incarnation: old.incarnation,
            owner: old.owner,
            link: old.link,
            caller: old.caller,
            began: old.began,
            last_heard: old.last_heard,
            last_command: old.last_command,
            serial: old.serial,
            unacknowledged: unacknowledged.collect(),
            own_cues: old.own_cues,
            views: old.views,
            withheld_at: old.withheld_at,
            batch: Vec::new(),
            batch_awaits_disk: false,
            screens: Screens::default(),
        }
    }
}
