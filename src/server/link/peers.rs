//! The far end of links: the machines that show this one's panes.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::screens::Screens;
use crate::core::{ClientId, Core, Event, Origin, Ticket};
use crate::protocol::link::{News, ToFar, ToNear};
use crate::protocol::{
    Answer, Caller, Command, Fault, PaneDetails, PaneId, RequestId, Restorable, ServerMessage,
    Uptime, Viewing,
};
use crate::server::board::Board;
use crate::server::clients::Clients;
use crate::term::Input;

/// An older key was typed at a screen that may have changed since.
const STALE_KEY: u64 = 2500;
/// Keys that follow a withheld one this closely are of the same sentence, and are withheld too.
pub const SAME_BREATH: u64 = 1000;
const MOST_ANSWER_BYTES: usize = 12 << 20;
/// A link that is silent for this long no longer has a person watching behind it.
const SILENCE: Duration = Duration::from_secs(30);
/// Past these, a session with no link is forgotten.
const MOST_SESSIONS: usize = 32;
const MOST_UNHEARD_BYTES: usize = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Peers {
    /// Links that have yet to name their session.
    arriving: BTreeMap<ClientId, Arc<Caller>>,
    sessions: Vec<Session>,
    /// Made at the first link.
    pub identity: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Session {
    id: String,
    incarnation: String,
    /// When the latest key that was withheld was typed.
    withheld_at: Option<u64>,
    /// Its first link, whose id its commands go on carrying.
    owner: ClientId,
    link: Option<ClientId>,
    caller: Arc<Caller>,
    began: Uptime,
    last_word: Uptime,
    last_command: u64,
    serial: u64,
    /// Answers and receipts that are not known to have arrived, each after its batch's serial.
    unheard: VecDeque<(u64, String)>,
    /// How it shows each pane, and whether it needs its screen.
    views: BTreeMap<PaneId, (Viewing, bool)>,
    #[serde(skip)]
    batch: Vec<Box<RawValue>>,
    #[serde(skip)]
    awaits_disk: bool,
    #[serde(skip)]
    screens: Screens,
}

/// What a linked machine asks of the server.
pub enum Asked {
    Command(Ticket, Box<Command>, Origin),
    Input(PaneId, Input),
    /// Text that came too late to be typed.
    Park(PaneId, String),
    Arrange,
    /// It brings an SSH agent, perhaps.
    Linked(Arc<Caller>),
}

impl Peers {
    pub fn arrive(&mut self, client: ClientId, caller: Caller) {
        self.arriving.insert(client, Arc::new(caller));
    }

    /// Returns whether it was a link.
    pub fn part_with(&mut self, client: ClientId) -> bool {
        self.arriving.remove(&client);
        let session = self
            .sessions
            .iter_mut()
            .find(|session| session.link == Some(client));
        session.map(Session::unlink).is_some()
    }

    pub fn hear(
        &mut self,
        client: ClientId,
        message: &RawValue,
        board: &Board,
        clients: &mut Clients,
        now: Uptime,
    ) -> Option<Asked> {
        let up = serde_json::from_str(message.get()).ok()?;
        if let ToFar::Hello { session, heard } = up {
            return self.greet(client, (session, heard), board, clients, now);
        }
        let session = self
            .sessions
            .iter_mut()
            .find(|session| session.link == Some(client))?;
        let was_silent = now >= std::mem::replace(&mut session.last_word, now) + SILENCE;
        session
            .hear(up, clients, now)
            .or(was_silent.then_some(Asked::Arrange))
    }

    fn greet(
        &mut self,
        client: ClientId,
        (id, heard): (String, u64),
        board: &Board,
        clients: &mut Clients,
        now: Uptime,
    ) -> Option<Asked> {
        let caller = self.arriving.remove(&client)?;
        let known = self
            .sessions
            .extract_if(.., |session| session.id == id)
            .next();

        let mut session = known.unwrap_or_else(|| Session {
            id,
            incarnation: uuid::Uuid::new_v4().to_string(),
            withheld_at: None,
            owner: client,
            link: None,
            caller: Arc::clone(&caller),
            began: now,
            last_word: now,
            last_command: 0,
            serial: 0,
            unheard: VecDeque::new(),
            views: BTreeMap::new(),
            batch: Vec::new(),
            awaits_disk: false,
            screens: Screens::default(),
        });
        // A link that was given up may still deliver what was on its way.
        session.link.into_iter().for_each(|old| clients.remove(old));
        session.unlink();
        session.link = Some(client);
        session.caller = Arc::clone(&caller);
        session.last_word = now;
        let version = env!("CARGO_PKG_VERSION").into();
        self.identity
            .get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
        session.send(
            &ToNear::Hello {
                version,
                incarnation: session.incarnation.clone(),
                identity: self.identity.clone(),
                last_command: session.last_command,
                clock: session.clock(now),
            },
            clients,
        );
        session.unheard.retain(|(serial, _)| *serial > heard);
        session.batch = session
            .unheard
            .iter()
            .filter_map(|(_, item)| RawValue::from_string(item.clone()).ok())
            .collect();
        session.awaits_disk = !session.batch.is_empty();
        board.own().for_each(|pane| session.tell_pane(pane, None));
        session.tell(&News::Order(board.own().map(|pane| pane.id).collect()));
        session.tell_earlier(&board.restorable);
        session.flush(clients);
        self.sessions.push(session);
        if let Some(oldest) = self
            .sessions
            .iter()
            .position(|it| it.link.is_none())
            .filter(|_| self.sessions.len() > MOST_SESSIONS)
        {
            self.sessions.remove(oldest);
        }
        Some(Asked::Linked(caller))
    }

    /// Takes an event of this machine's own core. `board` does not show it yet.
    pub fn consume(&mut self, event: &Event, board: &Board) {
        for session in &mut self.sessions {
            match event {
                Event::Answered(ticket, answer) if ticket.client == session.owner => {
                    session.keep(&News::Answer(ticket.request.0, answer.clone()))
                }
                Event::Cue(pane, receipt) if receipt.cue.state.is_final() => {
                    session.keep(&News::Cue(*pane, receipt.clone()))
                }
                Event::Replied(pane, cue, reply) => {
                    session.keep(&News::Replied(*pane, *cue, reply.clone()))
                }
                _ if session.link.is_none() => {}
                Event::Cue(pane, receipt) => session.tell(&News::Cue(*pane, receipt.clone())),
                Event::Entered(pane, cue) => session.tell(&News::Entered(*pane, *cue)),
                Event::Turn { pane, outcome, cue } => {
                    session.tell(&News::Turn(*pane, *outcome, *cue))
                }
                Event::Calls(pane, what) => session.tell(&News::Calls(*pane, what.clone())),
                Event::Says(pane, text) => session.tell(&News::Says(*pane, text.clone())),
                Event::Changed(pane) => session.tell_pane(pane, board.pane(pane.id)),
                Event::Reordered(order) => session.tell(&News::Order(order.clone())),
                Event::Closed(closed) => {
                    session.views.remove(closed);
                    session.screens.forget(*closed);
                    session.tell(&News::Order(
                        board
                            .own()
                            .map(|pane| pane.id)
                            .filter(|pane| pane != closed)
                            .collect(),
                    ));
                }
                Event::Restorable(panes) => session.tell_earlier(panes),
                Event::Started(pane, _) => session.screens.forget(*pane),
                _ => {}
            }
        }
    }

    /// Sends the news so far, and the screens that have changed.
    pub fn flush(&mut self, core: &Core, clients: &mut Clients, now: Uptime) {
        for session in &mut self.sessions {
            session.flush(clients);
            let shown = session
                .views
                .iter()
                .filter(|view| view.1.1)
                .map(|view| *view.0);
            for frame in session.screens.frames(shown, core, now) {
                session.send(&frame, clients);
            }
        }
    }

    /// Drops the sessions that are too far behind. Returns whether a link has just fallen silent.
    pub fn tidy(&mut self, clients: &mut Clients, now: Uptime) -> bool {
        let is_behind = |session: &mut Session| {
            session
                .unheard
                .iter()
                .map(|item| item.1.len() + 64)
                .sum::<usize>()
                > MOST_UNHEARD_BYTES
        };
        let mut has_fallen = false;
        for session in self.sessions.extract_if(.., |session| {
            !session.batch.is_empty() && is_behind(session)
        }) {
            session
                .link
                .into_iter()
                .for_each(|link| clients.remove(link));
            has_fallen = true;
        }
        for session in self
            .sessions
            .iter_mut()
            .filter(|session| now >= session.last_word + SILENCE)
        {
            has_fallen |= session
                .views
                .values_mut()
                .map(|view| std::mem::take(&mut view.0.watched))
                .filter(|was| *was)
                .count()
                > 0;
        }
        has_fallen
    }

    pub fn deadline(&self) -> Option<Uptime> {
        let watched = self
            .sessions
            .iter()
            .filter(|session| session.views.values().any(|view| view.0.watched));
        let silences = watched.map(|session| session.last_word + SILENCE);
        self.sessions
            .iter()
            .filter_map(|session| session.screens.due)
            .chain(silences)
            .min()
    }

    /// Adds how the linked machines show a pane to how this one's windows do. A pane that has the
    /// keys in a window here keeps that window's size.
    pub fn viewing(&self, pane: PaneId, mut own: Viewing) -> Viewing {
        let has_room = own.room.is_some() && own.watched;
        for (far, _) in self
            .sessions
            .iter()
            .filter_map(|session| session.views.get(&pane))
        {
            own.room = if has_room {
                own.room
            } else {
                far.room.or(own.room)
            };
            own.watched |= far.watched;
            own.focused |= far.focused;
            own.anyone_attached |= far.anyone_attached;
        }
        own
    }
}

impl Session {
    fn clock(&self, now: Uptime) -> u64 {
        now.since(self.began).as_millis() as u64
    }

    fn unlink(&mut self) {
        self.link = None;
        self.views.clear();
        self.screens = Screens::default();
    }

    fn hear(&mut self, up: ToFar, clients: &mut Clients, now: Uptime) -> Option<Asked> {
        match up {
            ToFar::Command {
                number,
                command,
                room,
                ..
            } if number > self.last_command => {
                self.last_command = number;
                let Ok(command) = serde_json::from_str(command.get()) else {
                    let why = format!(
                        "cuebar {} over there cannot do this; upgrade it",
                        env!("CARGO_PKG_VERSION")
                    );
                    self.keep(&News::Answer(number, Err(Fault::Refused(why))));
                    return None;
                };
                let origin = Origin {
                    caller: Arc::clone(&self.caller),
                    room,
                    ..Origin::default()
                };
                let ticket = Ticket {
                    client: self.owner,
                    request: RequestId(number),
                };
                return Some(Asked::Command(
                    ticket,
                    Box::new(self.at_home(command)),
                    origin,
                ));
            }
            ToFar::Input { pane, at, input }
                if self.clock(now) > at.saturating_add(STALE_KEY)
                    || self.withheld_at.is_some_and(|last| at < last + SAME_BREATH) =>
            {
                if !matches!(input, Input::Mouse(_)) {
                    self.withheld_at = Some(at);
                    self.tell(&News::KeysDropped(pane));
                }
                return input.text().map(|text| Asked::Park(pane, text));
            }
            ToFar::Input { pane, input, .. } => {
                self.screens.expect_echo();
                return Some(Asked::Input(pane, input));
            }
            ToFar::View {
                pane,
                viewing,
                is_shown,
            } => {
                if !is_shown {
                    self.screens.forget(pane);
                }
                self.views.insert(pane, (viewing, is_shown));
                return Some(Asked::Arrange);
            }
            ToFar::Repaint(pane) => self.screens.forget(pane),
            ToFar::Heard { news, bytes } => {
                self.unheard.retain(|(serial, _)| *serial > news);
                self.screens.heard = bytes;
            }
            ToFar::Ping => self.send(
                &ToNear::Pong {
                    clock: self.clock(now),
                },
                clients,
            ),
            ToFar::Command { .. } | ToFar::Hello { .. } => {}
        }
        None
    }

    /// The other machine does not know where this one's home folder is.
    fn at_home(&self, mut command: Command) -> Command {
        let folder = match &mut command {
            Command::Open(open) => &mut open.cwd,
            Command::Repository(folder, _) => folder,
            _ => return command,
        };
        let home = self
            .caller
            .env
            .get("HOME")
            .map_or(self.caller.cwd.as_path(), Path::new);
        *folder = home
            .join(folder.strip_prefix("~").unwrap_or(folder))
            .components()
            .collect::<PathBuf>();
        command
    }

    fn tell_earlier(&mut self, panes: &[Restorable]) {
        self.tell(&News::Earlier(
            panes.iter().filter(|pane| !pane.superseded).count(),
        ));
    }

    fn tell_pane(&mut self, pane: &PaneDetails, before: Option<&PaneDetails>) {
        let is_brief = before.is_some_and(|before| {
            (&before.catalog, &before.review) == (&pane.catalog, &pane.review)
        });
        let mut state = Box::new(pane.clone());
        state.rebase_times(self.began, Uptime::default());
        if is_brief {
            state.catalog = Arc::default();
            state.review = Arc::default();
        }
        self.tell(&News::Pane { state, is_brief });
    }

    fn tell(&mut self, news: &News) {
        self.batch.extend(to_raw_value(news).ok());
    }

    /// It is told again on the next link, unless it is known to have arrived.
    fn keep(&mut self, news: &News) {
        let item = match (to_raw_value(news), news) {
            (Ok(item), _) if item.get().len() <= MOST_ANSWER_BYTES => Ok(item),
            (other, News::Answer(number, _)) => {
                let why = other.map_or_else(
                    |error| error.to_string(),
                    |_| {
                        format!(
                            "the answer is larger than {} MiB, which is too much for a link",
                            MOST_ANSWER_BYTES >> 20
                        )
                    },
                );
                to_raw_value(&News::Answer(*number, Err(Fault::Failed(why))))
            }
            (other, _) => other,
        };
        if let Ok(item) = item {
            self.unheard
                .push_back((self.serial + 1, item.get().to_owned()));
            self.batch.push(item);
            self.awaits_disk |= matches!(
                news,
                News::Cue(..)
                    | News::Answer(
                        _,
                        Ok(Answer::Placed(_) | Answer::Opened(_) | Answer::Restored(_))
                    )
            );
        }
    }

    fn flush(&mut self, clients: &mut Clients) {
        if self.batch.is_empty() {
            return;
        }
        self.serial += 1;
        let news = ToNear::News {
            serial: self.serial,
            items: std::mem::take(&mut self.batch),
        };
        match (
            self.link.zip(to_raw_value(&news).ok()),
            std::mem::take(&mut self.awaits_disk),
        ) {
            (Some((link, news)), true) => clients.send_when_stored(link, ServerMessage::Peer(news)),
            (Some((link, news)), false) => clients.send(link, ServerMessage::Peer(news)),
            (None, _) => {}
        }
    }

    fn send(&self, down: &ToNear, clients: &mut Clients) {
        if let Some((link, down)) = self.link.zip(to_raw_value(down).ok()) {
            clients.send_ahead(link, ServerMessage::Peer(down));
        }
    }
}
