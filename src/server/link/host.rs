//! The near end of one link: its session, the commands on their way, and whether it is alive.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::gathering::unplaced;
use super::mirror::{Mirror, far_id};
use super::pasting::Pasting;
use super::peers::SAME_BREATH;
use super::ssh::Line;
use crate::core::{ClientId, Event, Ticket};
use crate::protocol::link::{News, ToFar, ToNear};
use crate::protocol::{
    Answer, Command, Fault, HostInfo, HostState, Order, PaneCommand, PaneId, PaneRef, Source,
    Uptime, Viewing,
};
use crate::term::{Input, Size};

/// A quiet link is asked this often whether it is there, and one that has just got a key, sooner.
const QUIET: Duration = Duration::from_secs(15);
const QUIET_AT_A_KEY: Duration = Duration::from_secs(1);
/// With no answer for this long its panes go grey, and then it is given up.
const STALLED: Duration = Duration::from_secs(3);
const DEAD: Duration = Duration::from_secs(15);
/// How long a script's command waits for a link.
const PATIENCE: Duration = Duration::from_secs(30);
const BYTES_BETWEEN_WORDS: u64 = 8 << 10;

#[derive(Serialize, Deserialize)]
pub struct Host {
    pub mirror: Mirror,
    /// It has been connected once, and so is remembered.
    pub is_known: bool,
    session: String,
    incarnation: String,
    pub identity: Option<String>,
    /// When the session's clock started.
    origin: Uptime,
    heard: u64,
    last_command: u64,
    pending: BTreeMap<u64, Pending>,
    version: Option<String>,
    #[serde(skip)]
    lost_at: Option<Uptime>,
    /// When a key was last kept from it.
    #[serde(skip)]
    withheld_at: Option<Uptime>,
    #[serde(skip)]
    pub link: Link,
    /// Those who wait for it to be connected.
    pub connecting: Vec<Ticket>,
    #[serde(skip)]
    pub pasting: Option<Pasting>,
}

#[derive(Default)]
pub enum Link {
    /// No attempt has ended yet.
    #[default]
    Unknown,
    Up(Live),
    Down(Failure),
}

pub struct Live {
    line: Line,
    last_word: Uptime,
    /// The far end takes a long silence for an empty chair, also while it does the talking.
    last_ping: Uptime,
    pinged: Option<Uptime>,
    /// The pane that has got a key since the last word.
    unanswered: Option<PaneId>,
    /// Until the first news, what is known of the panes is from before this link.
    has_news: bool,
    /// Bytes of screens that have come, and that the far end knows to have come.
    bytes: (u64, u64),
    views: BTreeMap<PaneId, (Viewing, bool)>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    then: Then,
    command: Command,
    room: Option<Size>,
    since: Uptime,
    is_written: bool,
    /// Its sender no longer wants it.
    is_withdrawn: bool,
}

impl Pending {
    /// A withdrawn cue must not be left to run, and typed text must not be lost, however long it takes.
    fn waits_for_ever(&self) -> bool {
        matches!(
            self.command,
            Command::Pane(_, PaneCommand::Withdraw(..) | PaneCommand::Park(_))
        )
    }

    /// A script is owed the true receipt.
    fn is_scripts_order(&self) -> bool {
        matches!(&self.command, Command::Send(order) if order.source == Source::CommandLine)
    }
}

/// Whom an answer is for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Then {
    Answer(Option<Ticket>),
    History(Option<Ticket>, PaneId),
    Paste,
}

impl Host {
    pub fn new(name: String, is_known: bool, now: Uptime) -> Self {
        Self {
            mirror: Mirror::new(name, now),
            is_known,
            session: uuid::Uuid::new_v4().to_string(),
            incarnation: String::new(),
            identity: None,
            lost_at: None,
            withheld_at: None,
            origin: now,
            heard: 0,
            last_command: 0,
            pending: BTreeMap::new(),
            version: None,
            link: Link::Unknown,
            connecting: Vec::new(),
            pasting: None,
        }
    }

    pub fn info(&self, now: Uptime) -> HostInfo {
        let (state, detail) = match &self.link {
            Link::Unknown
            | Link::Up(Live {
                has_news: false, ..
            }) => (HostState::Connecting, None),
            Link::Up(_) if self.is_usable(now) => (HostState::Connected, None),
            Link::Up(_) => (HostState::Lost, Some("it does not answer".into())),
            Link::Down(failure) if failure.needs_login => {
                (HostState::NeedsLogin, Some(failure.why.clone()))
            }
            Link::Down(failure) => (HostState::Lost, Some(failure.why.clone())),
        };
        HostInfo {
            name: self.mirror.host.clone(),
            state,
            detail,
            version: self.version.clone(),
            earlier_panes: self.mirror.earlier_panes,
        }
    }

    pub fn is_usable(&self, now: Uptime) -> bool {
        matches!(&self.link, Link::Up(live) if live.has_news && live.pinged.is_none_or(|at| now < at.max(live.last_word) + STALLED))
    }

    pub fn is_unheard(&self) -> bool {
        match &self.link {
            Link::Unknown => true,
            Link::Up(live) => !live.has_news,
            Link::Down(_) => false,
        }
    }

    pub fn unreachable(&self) -> Fault {
        match &self.link {
            Link::Down(failure) if failure.needs_login => {
                Fault::NeedsLogin(self.mirror.host.clone())
            }
            Link::Down(failure) => {
                Fault::Unreachable(self.mirror.host.clone(), failure.why.clone())
            }
            _ => Fault::Unreachable(self.mirror.host.clone(), "it does not answer".into()),
        }
    }

    pub fn hello(&self) -> ToFar {
        ToFar::Hello {
            session: self.session.clone(),
            heard: self.heard,
        }
    }

    pub fn origin(&self) -> Uptime {
        self.origin
    }

    fn send(&self, up: ToFar) {
        if let Link::Up(live) = &self.link {
            live.line.send(up);
        }
    }

    /// With no link, it waits a while for one.
    pub fn command(&mut self, then: Then, command: Command, room: Option<Size>, now: Uptime) {
        self.last_command += 1;
        self.pending.insert(
            self.last_command,
            Pending {
                then,
                command,
                room,
                since: now,
                is_written: false,
                is_withdrawn: false,
            },
        );
        self.write_commands(now);
    }

    fn write_commands(&mut self, now: Uptime) {
        if !self.is_usable(now) {
            return;
        }
        let Link::Up(live) = &self.link else { return };
        for (number, pending) in self
            .pending
            .iter_mut()
            .filter(|it| !it.1.is_written && !it.1.is_withdrawn)
        {
            pending.is_written = true;
            if let Ok(command) = serde_json::value::to_raw_value(&pending.command) {
                live.line.send(ToFar::Command {
                    number: *number,
                    command,
                    room: pending.room,
                    from_window: false,
                });
            }
        }
        self.ping_if_quiet_for(QUIET_AT_A_KEY, now);
    }

    /// A key is never kept for a later link.
    pub fn input(&mut self, pane: PaneId, input: Input, now: Uptime) {
        let is_same_breath = self
            .withheld_at
            .is_some_and(|at| now < at + Duration::from_millis(SAME_BREATH));
        if !self.is_usable(now) || is_same_breath {
            if !matches!(input, Input::Mouse(_)) {
                self.mirror
                    .notify(pane, "There was no link, so your keys were not sent", now);
                self.withhold(pane, &input, now);
            }
            return;
        }
        let at = now.since(self.origin).as_millis() as u64;
        self.send(ToFar::Input {
            pane: far_id(pane),
            input,
            at,
        });
        if let Link::Up(live) = &mut self.link {
            live.unanswered = Some(pane);
        }
        self.ping_if_quiet_for(QUIET_AT_A_KEY, now);
    }

    /// Its text is offered in the pane's bar once there is a link.
    pub fn withhold(&mut self, pane: PaneId, input: &Input, now: Uptime) {
        self.withheld_at = Some(now);
        let is_agent = self
            .mirror
            .panes
            .get(&pane)
            .is_some_and(|pane| pane.info.profile.is_some());
        if let Some(text) = input.text().filter(|_| is_agent) {
            self.command(
                Then::Answer(None),
                Command::Pane(PaneRef::Id(far_id(pane)), PaneCommand::Park(text)),
                None,
                now,
            );
        }
    }

    /// Those of a client's orders that have not arrived over there never will.
    pub fn withdraw(&mut self, client: ClientId) {
        for pending in self
            .pending
            .values_mut()
            .filter(|pending| pending.is_scripts_order())
        {
            pending.is_withdrawn |=
                matches!(pending.then, Then::Answer(Some(ticket)) if ticket.client == client);
        }
    }

    pub fn drop_uploads(&mut self) {
        self.pending
            .retain(|_, pending| !matches!(pending.then, Then::Paste));
    }

    pub fn view(&mut self, pane: PaneId, viewing: Viewing, is_shown: bool) {
        let Link::Up(live) = &mut self.link else {
            return;
        };
        if live
            .views
            .insert(pane, (viewing, is_shown))
            .unwrap_or_default()
            != (viewing, is_shown)
        {
            live.line.send(ToFar::View {
                pane: far_id(pane),
                viewing,
                is_shown,
            });
        }
        if !is_shown {
            self.mirror.drop_screen(pane);
        }
    }

    fn ping_if_quiet_for(&mut self, quiet: Duration, now: Uptime) {
        if let Link::Up(live) = &mut self.link
            && live.pinged.is_none()
            && now >= (live.last_word + quiet).min(live.last_ping + QUIET)
        {
            live.pinged = Some(now);
            live.last_ping = now;
            live.line.send(ToFar::Ping);
        }
    }

    /// Bytes have come, or a long message is getting through.
    pub fn shows_life(&mut self, now: Uptime) {
        if let Link::Up(live) = &mut self.link {
            live.last_word = now;
            live.unanswered = None;
        }
    }

    pub fn tick(&mut self, now: Uptime) {
        let has_typed = matches!(&self.link, Link::Up(live) if live.unanswered.is_some());
        self.ping_if_quiet_for(if has_typed { QUIET_AT_A_KEY } else { QUIET }, now);
        if let Link::Up(live) = &self.link
            && live
                .pinged
                .is_some_and(|at| now >= at.max(live.last_word) + DEAD)
        {
            self.lose(Failure::passing("it stopped answering"), now);
        }
        self.lost_at = self.lost_at.or(Some(now)).filter(|_| !self.is_usable(now));
        let is_late = |pending: &Pending| {
            !pending.is_written
                && (pending.is_withdrawn
                    || now >= pending.since + PATIENCE && !pending.waits_for_ever())
        };
        self.fail(is_late, &self.unreachable(), now);
        if self.lost_at.is_some_and(|at| now >= at + PATIENCE) {
            let is_given_up = |pending: &Pending| {
                pending.is_written && !pending.waits_for_ever() && !pending.is_scripts_order()
            };
            self.fail(
                is_given_up,
                &Fault::Unheard(format!("the link to {} was lost", self.mirror.host)),
                now,
            );
        }
        if self.lost_at.is_some() {
            super::pasting::give_up(self, "the link was lost", now);
        }
        self.write_commands(now);
        self.mirror.set_connected(self.is_usable(now));
    }

    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        let link = match &self.link {
            Link::Up(Live {
                pinged: None,
                unanswered: Some(_),
                last_word,
                ..
            }) => Some(*last_word + QUIET_AT_A_KEY),
            Link::Up(Live {
                pinged: None,
                last_ping,
                ..
            }) => Some(*last_ping + QUIET),
            Link::Up(Live {
                pinged: Some(at),
                last_word,
                ..
            }) => [STALLED, DEAD]
                .map(|wait| *at.max(last_word) + wait)
                .into_iter()
                .find(|at| *at > now),
            _ => None,
        };
        let waiting = self
            .pending
            .values()
            .filter(|pending| !pending.is_written)
            .map(|pending| pending.since + PATIENCE);
        waiting
            .chain(self.lost_at.map(|at| at + PATIENCE))
            .filter(|at| *at > now)
            .chain(link)
            .min()
    }

    fn fail(&mut self, such: impl Fn(&Pending) -> bool, fault: &Fault, now: Uptime) {
        for (_, pending) in self
            .pending
            .extract_if(.., |_, pending| such(pending))
            .collect::<Vec<_>>()
        {
            let answer = match &pending.command {
                Command::Send(order) if pending.is_scripts_order() => {
                    Ok(self.unplaced(order, fault))
                }
                _ => Err(fault.clone()),
            };
            self.conclude(pending.then, answer, now);
        }
    }

    /// Other machines may have taken the same order, so a script must learn which panes did not.
    fn unplaced(&self, order: &Order, fault: &Fault) -> Answer {
        let placement = |pane: &PaneRef| {
            let PaneRef::Id(far) = pane else { return None };
            let id = self.mirror.near_id(*far);
            let known = self.mirror.panes.get(&id);
            let name = known.map_or(&self.mirror.host, |pane| &pane.info.name);
            Some(unplaced((id, name.clone()), fault, order.source))
        };
        Answer::Placed(order.panes.iter().filter_map(placement).collect())
    }

    fn conclude(&mut self, then: Then, answer: Result<Answer, Fault>, now: Uptime) {
        let (ticket, answer) = match (then, answer) {
            (Then::Paste, answer) => return super::pasting::uploaded(self, answer, now),
            (Then::History(ticket, pane), Ok(Answer::Text(text))) => {
                self.mirror.take_history(pane, &text);
                self.send(ToFar::Repaint(far_id(pane)));
                (ticket, Ok(Answer::Done))
            }
            (Then::Answer(ticket) | Then::History(ticket, _), answer) => (ticket, answer),
        };
        self.mirror
            .events
            .extend(ticket.map(|ticket| Event::Answered(ticket, answer)));
    }

    /// An attempt has failed, or the link has ended.
    pub fn lose(&mut self, failure: Failure, now: Uptime) {
        let is_hopeless = failure.is_lasting || self.version.is_none();
        if let Link::Up(Live {
            unanswered: Some(pane),
            ..
        }) = self.link
        {
            self.mirror.notify(
                pane,
                "The link was lost, and your last keys may not have arrived",
                now,
            );
        }
        self.link = Link::Down(failure);
        let fault = self.unreachable();
        if is_hopeless {
            self.fail(
                |pending| !pending.is_written && !pending.waits_for_ever(),
                &fault,
                now,
            );
        }
        let waiting = self.connecting.drain(..);
        self.mirror
            .events
            .extend(waiting.map(|ticket| Event::Answered(ticket, Err(fault.clone()))));
        self.mirror.set_connected(false);
    }

    /// Gives up all that was under way.
    pub fn lose_track(&mut self, why: &str, now: Uptime) {
        self.fail(
            |pending| pending.is_written,
            &Fault::Unheard(why.to_owned()),
            now,
        );
        self.mirror.keep_only(&[], why);
        self.heard = 0;
    }

    pub fn forget(&mut self, now: Uptime) {
        self.lose(
            Failure {
                is_lasting: true,
                ..Failure::passing("it was forgotten")
            },
            now,
        );
        self.lose_track(&format!("{} was forgotten", self.mirror.host), now);
    }

    /// Takes the far end's first word.
    pub fn link_up(&mut self, line: Line, hello: ToNear, now: Uptime) -> bool {
        let ToNear::Hello {
            version,
            incarnation,
            identity,
            last_command,
            clock,
        } = hello
        else {
            return false;
        };
        let is_resumed = std::mem::replace(&mut self.incarnation, incarnation) == self.incarnation;
        if !is_resumed {
            self.lose_track(
                &format!("the server on {} has been started anew", self.mirror.host),
                now,
            );
        }
        // These never arrived, and now never will.
        for (_, pending) in self.pending.range_mut(last_command.saturating_add(1)..) {
            pending.is_written = false;
        }
        self.set_clock(
            clock,
            if is_resumed {
                Duration::from_millis(500)
            } else {
                Duration::ZERO
            },
            now,
        );
        self.version = Some(version.chars().take(40).collect());
        self.identity = identity;
        self.is_known = true;
        self.link = Link::Up(Live {
            line,
            last_word: now,
            last_ping: now,
            pinged: None,
            unanswered: None,
            has_news: false,
            bytes: (0, 0),
            views: BTreeMap::new(),
        });
        true
    }

    /// Times that were told before stay as they were, unless the clocks have drifted this far apart.
    fn set_clock(&mut self, clock: u64, leeway: Duration, now: Uptime) {
        let origin = now - Duration::from_millis(clock);
        if origin.max(self.origin).since(origin.min(self.origin)) > leeway {
            self.origin = origin;
        }
    }

    pub fn hear(&mut self, down: ToNear, news: Vec<News>, now: Uptime) {
        let Link::Up(live) = &mut self.link else {
            return;
        };
        match down {
            ToNear::News { serial, .. } => {
                self.heard = serial;
                live.has_news = true;
                if news.iter().any(|news| {
                    matches!(news, News::Answer(..) | News::Cue(..) | News::Replied(..))
                }) {
                    live.line.send(ToFar::Heard {
                        news: serial,
                        bytes: live.bytes.0,
                    });
                }
                for news in news {
                    match news {
                        News::Answer(number, answer)
                            if let Some(pending) = self.pending.remove(&number) =>
                        {
                            let answer = self.mirror.vet(&pending.command, answer);
                            self.conclude(pending.then, answer, now)
                        }
                        other => self.mirror.hear(other, now),
                    }
                }
                let waiting = self.connecting.drain(..);
                self.mirror
                    .events
                    .extend(waiting.map(|ticket| Event::Answered(ticket, Ok(Answer::Done))));
            }
            ToNear::Screen {
                pane,
                size,
                modes,
                is_whole,
                drawing,
            } => {
                live.bytes.0 += drawing.len() as u64;
                if live.bytes.0 >= live.bytes.1 + BYTES_BETWEEN_WORDS {
                    live.bytes.1 = live.bytes.0;
                    live.line.send(ToFar::Heard {
                        news: self.heard,
                        bytes: live.bytes.0,
                    });
                }
                let pane = self.mirror.near_id(pane);
                let is_wanted = live.views.get(&pane).is_some_and(|view| view.1)
                    && (is_whole || self.mirror.terminal(pane).is_some());
                if is_wanted && !self.mirror.draw(pane, (size, modes), is_whole, &drawing) {
                    self.lose(Failure::passing("it drew more than a screen"), now);
                }
            }
            ToNear::Pong { clock } => {
                if live
                    .pinged
                    .take()
                    .is_some_and(|at| now < at + QUIET_AT_A_KEY)
                {
                    self.set_clock(clock, Duration::from_millis(500), now);
                }
            }
            ToNear::Hello { .. } => {}
        }
    }
}
