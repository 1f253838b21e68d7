//! The near end of one session: the commands on their way, and whether its link is alive.

use std::collections::BTreeMap;
use std::time::Duration;

use super::mirror::Mirror;
use super::paste::ImagePaste;
use super::retry::Retry;
use super::{Failure, FailureKind, Incoming, MachineId, SAME_SENTENCE_MS, Urgency, far_id};
use crate::core::{Event, Origin};
use crate::persist::handover::{AnswerUse, HostHandover, PendingCommand};
use crate::protocol::link::{News, ToFar, ToNear};
use crate::protocol::{
    Answer, ClientId, Command, CueId, CueInfo, CueState, Fault, HostInfo, HostState, Input, Order,
    PaneCommand, PaneDetails, PaneId, PaneRef, Placement, Source, Ticket, Uptime, Viewing,
};
use crate::term::Terminal;

/// A link is pinged this often, even while data arrives: after 30 s without a message the far end marks
/// its panes as not watched.
const PING_INTERVAL: Duration = Duration::from_secs(15);
/// After a key or a command, a link that has been silent for this long is pinged at once.
const ECHO_TIMEOUT: Duration = Duration::from_secs(1);
/// With no answer to a ping for this long its panes go grey, and after `DEAD_TIMEOUT` it is given up.
const STALLED_TIMEOUT: Duration = Duration::from_secs(3);
const DEAD_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a command waits for a link.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
/// Screens are acknowledged each time that this many bytes of them have come.
const ACKNOWLEDGE_BYTES: u64 = 8 << 10;
/// The session's start is estimated anew only if the two clocks have drifted further apart than this.
const MAX_CLOCK_DRIFT: Duration = Duration::from_millis(500);

/// Another machine whose panes this one shows.
pub struct Host {
    pub(super) mirror: Mirror,
    /// It has been connected once, and so is remembered.
    is_known: bool,
    session: String,
    /// What the far end said of itself in its last [`ToNear::Hello`].
    incarnation: String,
    identity: Option<String>,
    version: Option<String>,
    /// When the session's clock started, on this machine's clock.
    session_start: Uptime,
    /// The serial of the last news that has arrived.
    heard: u64,
    last_command: u64,
    /// The commands that have no answer yet, by number.
    pending: BTreeMap<u64, PendingCommand>,
    /// The commands that wait for it to be connected.
    connecting: Vec<Ticket>,

    link: Link,
    retry: Retry,
    /// Whether `ssh` should be running.
    has_connection: bool,
    outgoing: Vec<ToFar>,
    unusable_since: Option<Uptime>,
    /// When a key was last dropped for lack of a link.
    withheld_at: Option<Uptime>,
    pub(super) image_paste: Option<ImagePaste>,
}

enum Link {
    /// No attempt has ended yet.
    Unknown,
    Up(LiveLink),
    Down(Failure),
}

struct LiveLink {
    since: Uptime,
    last_heard: Uptime,
    last_ping: Uptime,
    /// When a ping was sent that has no answer yet.
    unanswered_ping: Option<Uptime>,
    /// The pane that has been sent a key since anything was last heard.
    unechoed_pane: Option<PaneId>,
    /// Until the first news, what is known of the panes is from before this link.
    has_news: bool,
    /// Bytes of screens that have come, and how many of those the far end has been told of.
    screen_bytes: u64,
    acknowledged_bytes: u64,
    /// What the far end was last told of each pane: how it is shown, and whether its screen is needed.
    views: BTreeMap<PaneId, (Viewing, bool)>,
}

impl LiveLink {
    /// When it will have left a ping unanswered for `timeout`.
    fn silent_at(&self, timeout: Duration) -> Option<Uptime> {
        Some(self.unanswered_ping?.max(self.last_heard) + timeout)
    }
}

impl PendingCommand {
    /// A withdrawn cue must not be left to run, and typed text must not be lost, however long it takes.
    fn waits_for_ever(&self) -> bool {
        matches!(
            self.command,
            Command::Pane(_, PaneCommand::Withdraw(..) | PaneCommand::Park(_))
        )
    }

    /// The order of a script, which is owed the true receipt.
    fn scripts_order(&self) -> Option<&Order> {
        match &self.command {
            Command::Send(order) if order.source == Source::CommandLine => Some(order),
            _ => None,
        }
    }
}

impl Host {
    pub fn new(name: String, is_known: bool, now: Uptime) -> Self {
        Self {
            mirror: Mirror::new(name, now),
            is_known,
            session: uuid::Uuid::new_v4().to_string(),
            incarnation: String::new(),
            identity: None,
            version: None,
            session_start: now,
            heard: 0,
            last_command: 0,
            pending: BTreeMap::new(),
            connecting: Vec::new(),
            link: Link::Unknown,
            retry: Retry::at_once(now),
            has_connection: false,
            outgoing: Vec::new(),
            unusable_since: None,
            withheld_at: None,
            image_paste: None,
        }
    }

    pub fn name(&self) -> &String {
        self.mirror.host()
    }

    pub fn machine(&self) -> MachineId {
        self.mirror.machine()
    }

    pub fn is_known(&self) -> bool {
        self.is_known
    }

    pub fn identity(&self) -> Option<&String> {
        self.identity.as_ref()
    }

    /// As it last described them, in order.
    pub fn panes(&self) -> impl Iterator<Item = &PaneDetails> {
        self.mirror.panes()
    }

    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.mirror.terminal(pane)
    }

    pub fn info(&self, now: Uptime) -> HostInfo {
        let (state, detail) = match &self.link {
            _ if self.awaits_first_news() => (HostState::Connecting, None),
            Link::Down(failure) if failure.kind == FailureKind::NeedsLogin => {
                (HostState::NeedsLogin, Some(failure.why.clone()))
            }
            Link::Down(failure) => (HostState::Lost, Some(failure.why.clone())),
            _ if self.is_usable(now) => (HostState::Connected, None),
            _ => (HostState::Lost, Some("it does not answer".into())),
        };
        HostInfo {
            name: self.name().clone(),
            state,
            detail,
            version: self.version.clone(),
            earlier_panes: self.mirror.restorable_panes,
        }
    }

    /// Whether its link is up, and answers.
    pub fn is_usable(&self, now: Uptime) -> bool {
        matches!(&self.link, Link::Up(live) if live.has_news && live.silent_at(STALLED_TIMEOUT).is_none_or(|at| now < at))
    }

    pub fn awaits_first_news(&self) -> bool {
        matches!(
            self.link,
            Link::Unknown
                | Link::Up(LiveLink {
                    has_news: false,
                    ..
                })
        )
    }

    /// Whether its name has never led anywhere, and is probably a mistake.
    pub fn has_never_worked(&self) -> bool {
        !self.is_known
            && matches!(&self.link, Link::Down(failure) if failure.kind != FailureKind::NeedsLogin)
    }

    /// The error for a command that cannot reach it.
    pub fn unreachable(&self) -> Fault {
        let name = self.name().clone();
        match &self.link {
            Link::Down(failure) if failure.kind == FailureKind::NeedsLogin => {
                Fault::NeedsLogin(name)
            }
            Link::Down(failure) => Fault::Unreachable(name, failure.why.clone()),
            _ => Fault::Unreachable(name, "it does not answer".into()),
        }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.mirror.events)
    }

    /// Has the ticket answered once it is connected, or has failed to be.
    pub fn answer_when_connected(&mut self, ticket: Option<Ticket>, now: Uptime) {
        self.connecting.extend(ticket);
        if self.is_usable(now) {
            self.answer_connecting(Ok(Answer::Done));
        }
    }

    fn answer_connecting(&mut self, answer: Result<Answer, Fault>) {
        for ticket in self.connecting.drain(..) {
            self.mirror
                .events
                .push(Event::Answered(ticket, answer.clone()));
        }
    }
}

/// The connection. The server starts one whenever `start_connection` says so, writes what `take_outgoing`
/// returns, and ends it once `has_connection` is false.
impl Host {
    pub fn has_connection(&self) -> bool {
        self.has_connection
    }

    /// Returns whether a connection is to be made now.
    pub fn start_connection(&mut self, now: Uptime) -> bool {
        if self.has_connection || !self.retry.take_due(now) {
            return false;
        }
        self.has_connection = true;
        self.outgoing = vec![ToFar::Hello {
            session: self.session.clone(),
            heard: self.heard,
        }];
        true
    }

    pub fn take_outgoing(&mut self) -> Vec<ToFar> {
        std::mem::take(&mut self.outgoing)
    }

    fn send(&mut self, message: ToFar) {
        if let Link::Up(_) = self.link {
            self.outgoing.push(message);
        }
    }

    /// Whether the far end has answered the greeting of the present connection.
    pub fn is_linked(&self) -> bool {
        matches!(self.link, Link::Up(_))
    }

    pub fn try_again(&mut self, urgency: Urgency, now: Uptime) {
        if !self.has_connection {
            self.retry.hurry(urgency, now);
        }
    }

    /// Bytes have come, or a long message is getting through.
    pub fn note_traffic(&mut self, now: Uptime) {
        if let Link::Up(live) = &mut self.link {
            live.last_heard = now;
            live.unechoed_pane = None;
        }
    }

    /// The attempt has failed, or the link has ended.
    pub fn connection_lost(&mut self, failure: Failure, now: Uptime) {
        let mut linked_for = Duration::ZERO;
        if let Link::Up(live) = &self.link {
            linked_for = now.since(live.since);
            if let Some(pane) = live.unechoed_pane {
                self.mirror.show_notice(
                    pane,
                    "The link was lost, and your last keys may not have arrived",
                    now,
                );
            }
        }
        self.retry.failed(failure.kind, linked_for, now);
        let is_hopeless = matches!(
            failure.kind,
            FailureKind::Permanent | FailureKind::NeedsLogin
        ) || self.version.is_none();
        self.link = Link::Down(failure);
        self.has_connection = false;
        self.outgoing.clear();
        if is_hopeless {
            self.fail_pending(
                |pending| !pending.is_written && !pending.waits_for_ever(),
                &self.unreachable(),
                now,
            );
        }
        self.answer_connecting(Err(self.unreachable()));
        self.mirror.set_connected(false);
    }

    /// Ends the connection for a reload. The session goes on over a new one.
    pub fn hang_up(&mut self, now: Uptime) {
        self.link = Link::Unknown;
        self.has_connection = false;
        self.retry = Retry::at_once(now);
    }

    /// Gives up all that was under way, and returns the last events.
    pub fn forget(mut self, now: Uptime) -> Vec<Event> {
        self.connection_lost(
            Failure {
                kind: FailureKind::Permanent,
                why: "it was forgotten".into(),
            },
            now,
        );
        self.lose_session(&format!("{} was forgotten", self.name()), now);
        self.take_events()
    }

    /// The far end no longer knows the session, so what was sent will never be answered.
    fn lose_session(&mut self, why: &str, now: Uptime) {
        self.fail_pending(
            |pending| pending.is_written,
            &Fault::Unheard(why.to_owned()),
            now,
        );
        self.mirror.keep_only(&[], why);
        self.heard = 0;
    }

    /// Does what is due.
    pub fn step(&mut self, now: Uptime) {
        if let Link::Up(live) = &self.link {
            let is_dead = live.silent_at(DEAD_TIMEOUT).is_some_and(|at| at <= now);
            self.ping_if_silent_for(
                if live.unechoed_pane.is_some() {
                    ECHO_TIMEOUT
                } else {
                    PING_INTERVAL
                },
                now,
            );
            if is_dead {
                self.connection_lost(Failure::temporary("it stopped answering"), now);
            }
        }
        self.unusable_since = if self.is_usable(now) {
            None
        } else {
            self.unusable_since.or(Some(now))
        };
        self.expire_commands(now);
        if self.unusable_since.is_some() {
            self.cancel_image_paste("the link was lost", now);
        }
        self.write_commands(now);
        self.mirror.set_connected(self.is_usable(now));
    }

    /// When [`Self::step`] or [`Self::start_connection`] must be called next.
    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        if !self.mirror.events.is_empty() || !self.outgoing.is_empty() {
            return Some(now);
        }
        let link = match &self.link {
            Link::Up(live) if live.unanswered_ping.is_some() => [STALLED_TIMEOUT, DEAD_TIMEOUT]
                .into_iter()
                .filter_map(|timeout| live.silent_at(timeout))
                .find(|at| *at > now),
            Link::Up(live) if live.unechoed_pane.is_some() => Some(live.last_heard + ECHO_TIMEOUT),
            Link::Up(live) => Some(live.last_ping + PING_INTERVAL),
            _ => self.retry.next_attempt(),
        };
        let unwritten = self
            .pending
            .values()
            .filter(|pending| !pending.is_written)
            .map(|pending| pending.since);
        let timeouts = unwritten
            .chain(self.unusable_since)
            .map(|since| since + COMMAND_TIMEOUT);
        timeouts.filter(|at| *at > now).chain(link).min()
    }

    fn ping_if_silent_for(&mut self, silence: Duration, now: Uptime) {
        if let Link::Up(live) = &mut self.link
            && live.unanswered_ping.is_none()
            && now >= (live.last_heard + silence).min(live.last_ping + PING_INTERVAL)
        {
            live.unanswered_ping = Some(now);
            live.last_ping = now;
            self.outgoing.push(ToFar::Ping);
        }
    }
}

/// Sending commands and input to the host.
impl Host {
    /// Sends a command whose pane ids are the far machine's. With no link, it waits a while for one.
    pub fn command(
        &mut self,
        ticket: Option<Ticket>,
        command: Command,
        origin: &Origin,
        now: Uptime,
    ) {
        // What a person does to a pane in a window is meant for what they see now.
        let cannot_wait =
            origin.from_window && matches!(command, Command::Pane(..) | Command::Send(_));
        let refusal = match &command {
            Command::Pane(_, PaneCommand::Capture) => Some(Fault::Refused(format!(
                "a capture holds terminal sequences, so it must be made on {}",
                self.name()
            ))),
            _ => (cannot_wait && !self.is_usable(now)).then(|| self.unreachable()),
        };
        if let Some(fault) = refusal {
            return self.use_answer(AnswerUse::Answer(ticket), Err(fault), now);
        }
        match command {
            Command::Pane(PaneRef::Id(pane), PaneCommand::FetchHistory) => {
                let read = Command::Pane(PaneRef::Id(pane), PaneCommand::Read { history: true });
                self.queue_command(
                    AnswerUse::History(ticket, self.machine().near_id(pane)),
                    read,
                    origin,
                    now,
                );
            }
            command => self.queue_command(AnswerUse::Answer(ticket), command, origin, now),
        }
    }

    pub(super) fn queue_command(
        &mut self,
        purpose: AnswerUse,
        command: Command,
        origin: &Origin,
        now: Uptime,
    ) {
        self.last_command += 1;
        let (room, from_window) = (origin.size_in_opening_window, origin.from_window);
        let pending = PendingCommand {
            command,
            room,
            from_window,
            purpose,
            since: now,
            is_written: false,
            is_withdrawn: false,
        };
        self.pending.insert(self.last_command, pending);
        self.write_commands(now);
    }

    fn write_commands(&mut self, now: Uptime) {
        if !self.is_usable(now) {
            return;
        }
        let sent_before = self.outgoing.len();
        for (&number, pending) in &mut self.pending {
            if !pending.is_written
                && !pending.is_withdrawn
                && let Ok(command) = serde_json::value::to_raw_value(&pending.command)
            {
                pending.is_written = true;
                self.outgoing.push(ToFar::Command {
                    number,
                    command,
                    room: pending.room,
                    from_window: pending.from_window,
                });
            }
        }
        if self.outgoing.len() > sent_before {
            self.ping_if_silent_for(ECHO_TIMEOUT, now);
        }
    }

    /// Marks a client's orders, so that those which have not arrived over there never will.
    pub fn withdraw(&mut self, client: ClientId) {
        for pending in self.pending.values_mut() {
            let is_clients = matches!(pending.purpose, AnswerUse::Answer(Some(ticket)) if ticket.client == client);
            pending.is_withdrawn |= is_clients && pending.scripts_order().is_some();
        }
    }

    pub(super) fn drop_uploads(&mut self) {
        self.pending
            .retain(|_, pending| !matches!(pending.purpose, AnswerUse::Paste));
    }

    /// Input is never kept for a later link, since a dialog may have opened by then.
    pub(super) fn send_input(&mut self, pane: PaneId, input: Input, now: Uptime) {
        let follows_dropped_key = self
            .withheld_at
            .is_some_and(|at| now < at + Duration::from_millis(SAME_SENTENCE_MS));
        if !self.is_usable(now) || follows_dropped_key {
            if !matches!(input, Input::Mouse(_)) {
                self.mirror
                    .show_notice(pane, "There was no link, so your keys were not sent", now);
                self.drop_input_and_park_text(pane, &input, now);
            }
            return;
        }
        let at = now.since(self.session_start).as_millis() as u64;
        self.send(ToFar::Input {
            pane: far_id(pane),
            input,
            at,
        });
        if let Link::Up(live) = &mut self.link {
            live.unechoed_pane = Some(pane);
        }
        self.ping_if_silent_for(ECHO_TIMEOUT, now);
    }

    /// Drops input. Text for an agent is offered in the pane's bar once there is a link.
    pub(super) fn drop_input_and_park_text(&mut self, pane: PaneId, input: &Input, now: Uptime) {
        self.withheld_at = Some(now);
        if self.mirror.is_agent(pane)
            && let Some(text) = input.text()
        {
            let park = Command::Pane(PaneRef::Id(far_id(pane)), PaneCommand::Park(text));
            self.queue_command(AnswerUse::Answer(None), park, &Origin::default(), now);
        }
    }

    /// Tells the far end how a pane is shown here. With `is_shown`, it sends the pane's screen.
    pub fn set_viewing(&mut self, pane: PaneId, viewing: Viewing, is_shown: bool) {
        let Link::Up(live) = &mut self.link else {
            return;
        };
        if live
            .views
            .insert(pane, (viewing, is_shown))
            .unwrap_or_default()
            != (viewing, is_shown)
        {
            self.send(ToFar::View {
                pane: far_id(pane),
                viewing,
                is_shown,
            });
        }
        if !is_shown {
            self.mirror.drop_screen(pane);
        }
    }

    fn expire_commands(&mut self, now: Uptime) {
        let is_never_sent = |pending: &PendingCommand| {
            let is_overdue = now >= pending.since + COMMAND_TIMEOUT && !pending.waits_for_ever();
            !pending.is_written && (pending.is_withdrawn || is_overdue)
        };
        self.fail_pending(is_never_sent, &self.unreachable(), now);
        if self
            .unusable_since
            .is_some_and(|since| now >= since + COMMAND_TIMEOUT)
        {
            let is_given_up = |pending: &PendingCommand| {
                pending.is_written && !pending.waits_for_ever() && pending.scripts_order().is_none()
            };
            self.fail_pending(
                is_given_up,
                &Fault::Unheard(format!("the link to {} was lost", self.name())),
                now,
            );
        }
    }

    fn fail_pending(
        &mut self,
        is_meant: impl Fn(&PendingCommand) -> bool,
        fault: &Fault,
        now: Uptime,
    ) {
        let failed: Vec<_> = self
            .pending
            .extract_if(.., |_, pending| is_meant(pending))
            .collect();
        for (_, pending) in failed {
            // Other machines may have taken the same order, so a script must learn which panes did not.
            let answer = match pending.scripts_order() {
                Some(order) => Ok(Answer::Placed(self.failed_placements(order, fault))),
                None => Err(fault.clone()),
            };
            self.use_answer(pending.purpose, answer, now);
        }
    }

    fn failed_placements(&self, order: &Order, fault: &Fault) -> Vec<Placement> {
        let placement = |pane: &PaneRef| {
            let PaneRef::Id(far) = pane else { return None };
            let id = self.machine().near_id(*far);
            let name = self
                .mirror
                .pane(id)
                .map_or(self.name(), |pane| &pane.info.name);
            Some(failed_placement(id, name.clone(), fault, order.source))
        };
        order.panes.iter().filter_map(placement).collect()
    }
}

/// What is received.
impl Host {
    pub fn receive(&mut self, Incoming { message, mut news }: Incoming, now: Uptime) {
        self.note_traffic(now);
        let Link::Up(live) = &mut self.link else {
            return self.receive_greeting(message, now);
        };
        match message {
            ToNear::News { serial, .. } => {
                if live.has_news && serial <= self.heard {
                    // This batch has come before. An answer counts only once anyway.
                    news.retain(|news| matches!(news, News::Answer(..)));
                } else {
                    self.heard = serial;
                }
                live.has_news = true;
                if news.iter().any(|news| {
                    matches!(news, News::Answer(..) | News::Cue(..) | News::Replied(..))
                }) {
                    self.outgoing.push(ToFar::Heard {
                        news: serial,
                        bytes: live.screen_bytes,
                    });
                }
                for news in news {
                    self.receive_news(news, now);
                }
                self.answer_connecting(Ok(Answer::Done));
            }
            ToNear::Screen {
                pane,
                size,
                modes,
                is_whole,
                drawing,
            } => {
                live.screen_bytes += drawing.len() as u64;
                if live.screen_bytes >= live.acknowledged_bytes + ACKNOWLEDGE_BYTES {
                    live.acknowledged_bytes = live.screen_bytes;
                    self.outgoing.push(ToFar::Heard {
                        news: self.heard,
                        bytes: live.screen_bytes,
                    });
                }
                let pane = self.mirror.machine().near_id(pane);
                let is_shown = live.views.get(&pane).is_some_and(|(_, is_shown)| *is_shown);
                let can_draw = is_shown && (is_whole || self.mirror.terminal(pane).is_some());
                if can_draw && !self.mirror.draw(pane, size, modes, is_whole, &drawing) {
                    self.connection_lost(Failure::temporary("it drew more than a screen"), now);
                }
            }
            ToNear::Pong { clock } => {
                // A slow answer says little about the far clock.
                if live
                    .unanswered_ping
                    .take()
                    .is_some_and(|at| now < at + ECHO_TIMEOUT)
                {
                    self.sync_clock(clock, MAX_CLOCK_DRIFT, now);
                }
            }
            ToNear::Hello { .. } => {}
        }
    }

    fn receive_greeting(&mut self, message: ToNear, now: Uptime) {
        let ToNear::Hello {
            version,
            incarnation,
            identity,
            last_command,
            clock,
        } = message
        else {
            return self.connection_lost(Failure::temporary("it did not greet"), now);
        };
        let is_resumed = std::mem::replace(&mut self.incarnation, incarnation) == self.incarnation;
        if !is_resumed {
            self.lose_session(
                &format!("the server on {} has been started anew", self.name()),
                now,
            );
        }
        // These never arrived, and the old link can no longer deliver them.
        for (_, pending) in self.pending.range_mut(last_command.saturating_add(1)..) {
            pending.is_written = false;
        }
        self.sync_clock(
            clock,
            if is_resumed {
                MAX_CLOCK_DRIFT
            } else {
                Duration::ZERO
            },
            now,
        );
        self.version = Some(
            version
                .chars()
                .filter(|c| !c.is_control())
                .take(40)
                .collect(),
        );
        self.identity = identity;
        self.is_known = true;
        self.link = Link::Up(LiveLink {
            since: now,
            last_heard: now,
            last_ping: now,
            unanswered_ping: None,
            unechoed_pane: None,
            has_news: false,
            screen_bytes: 0,
            acknowledged_bytes: 0,
            views: BTreeMap::new(),
        });
    }

    fn receive_news(&mut self, news: News, now: Uptime) {
        match news {
            News::Answer(number, answer) => {
                if let Some(pending) = self.pending.remove(&number) {
                    let answer = self.mirror.localize_answer(&pending.command, answer);
                    self.use_answer(pending.purpose, answer, now);
                }
            }
            other => self.mirror.receive(other, self.session_start, now),
        }
    }

    fn use_answer(&mut self, purpose: AnswerUse, answer: Result<Answer, Fault>, now: Uptime) {
        let (ticket, answer) = match (purpose, answer) {
            (AnswerUse::Paste, answer) => return self.image_uploaded(answer, now),
            (AnswerUse::History(ticket, pane), Ok(Answer::Text(text))) => {
                self.mirror.set_history(pane, &text);
                self.send(ToFar::Repaint(far_id(pane)));
                (ticket, Ok(Answer::Done))
            }
            (AnswerUse::Answer(ticket) | AnswerUse::History(ticket, _), answer) => (ticket, answer),
        };
        self.mirror
            .events
            .extend(ticket.map(|ticket| Event::Answered(ticket, answer)));
    }

    /// `clock` is the session's age in milliseconds, as the far end has just said.
    fn sync_clock(&mut self, clock: u64, tolerance: Duration, now: Uptime) {
        let start = now - Duration::from_millis(clock);
        if start
            .max(self.session_start)
            .since(start.min(self.session_start))
            > tolerance
        {
            self.session_start = start;
        }
    }
}

/// A reload.
impl Host {
    pub fn can_hand_over(&self) -> bool {
        self.image_paste.is_none() && self.mirror.events.is_empty()
    }

    pub fn export(&self) -> HostHandover {
        HostHandover {
            name: self.name().clone(),
            is_known: self.is_known,
            session: self.session.clone(),
            incarnation: self.incarnation.clone(),
            identity: self.identity.clone(),
            version: self.version.clone(),
            session_start: self.session_start,
            heard: self.heard,
            last_command: self.last_command,
            pending: self.pending.clone(),
            connecting: self.connecting.clone(),
            panes: self.panes().cloned().collect(),
            restorable_panes: self.mirror.restorable_panes,
        }
    }

    pub fn import(old: HostHandover, now: Uptime) -> Self {
        let mut host = Self {
            session: old.session,
            incarnation: old.incarnation,
            identity: old.identity,
            version: old.version,
            session_start: old.session_start,
            heard: old.heard,
            last_command: old.last_command,
            pending: old.pending,
            connecting: old.connecting,
            ..Self::new(old.name, old.is_known, now)
        };
        host.mirror.import(old.panes, old.restorable_panes);
        host
    }
}

/// What an order came to in a pane whose machine did not take it, or did not say.
pub fn failed_placement(pane: PaneId, name: String, fault: &Fault, source: Source) -> Placement {
    let state = match (fault, source) {
        (Fault::Unheard(_), Source::CommandLine) => CueState::Unconfirmed,
        _ => CueState::Failed,
    };
    let cue = CueInfo {
        id: CueId(0),
        text: "".into(),
        state,
        reason: None,
        detail: fault.to_string(),
        source,
        from: None,
        command: None,
    };
    Placement {
        pane,
        name,
        cues: vec![cue],
        warning: None,
        text: None,
        own: false,
    }
}
