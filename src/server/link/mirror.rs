//! Another machine's panes, as it describes and draws them. Nothing that it says is trusted: it
//! can name only its own panes, and its drawing only ever reaches an emulator here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::core::Event;
use crate::protocol::link::News;
use crate::protocol::{
    Answer, Command, CueState, Fault, Opened, PaneDetails, PaneId, Receipt, Restored, Uptime,
};
use crate::term::{Modes, Size, Terminal};

const MOST_PANES: usize = 200;
/// A whole screen takes a few of the emulator's shares at most.
const MOST_SHARES: usize = 8;
/// Notifications beyond this many in so long are dropped.
const CALLS: (u32, Duration) = (20, Duration::from_secs(10));
/// Characters of a program's own notification.
const MAX_NOTIFICATION: usize = 500;
/// Bytes of a command's name, which this machine stores among the recently used ones.
const MAX_COMMAND_NAME: usize = 200;
const BETWEEN_NOTICES: Duration = Duration::from_secs(3);

/// The upper half of a pane's id names its machine. It is 0 for this one.
pub fn machine_of(pane: PaneId) -> u64 {
    pane.0 >> 32
}

/// The id that a pane has on its own machine.
pub fn far_id(pane: PaneId) -> PaneId {
    PaneId(pane.0 & u64::from(u32::MAX))
}

#[derive(Serialize, Deserialize)]
pub struct Mirror {
    pub host: String,
    pub machine: u64,
    pub panes: BTreeMap<PaneId, PaneDetails>,
    pub order: Vec<PaneId>,
    is_connected: bool,
    pub earlier_panes: usize,
    #[serde(skip)]
    terminals: BTreeMap<PaneId, Terminal>,
    #[serde(skip)]
    pub events: Vec<Event>,
    calls_since: Uptime,
    calls: u32,
}

impl Mirror {
    /// The same after every start, since the stored layout names panes by id.
    pub fn machine_named(host: &str) -> u64 {
        (uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_DNS, host.as_bytes()).as_u128() as u64
            & 0x7fff_ffff)
            + 1
    }

    pub fn new(host: String, now: Uptime) -> Self {
        let machine = Self::machine_named(&host);
        Self {
            host,
            machine,
            panes: BTreeMap::new(),
            order: Vec::new(),
            is_connected: false,
            earlier_panes: 0,
            terminals: BTreeMap::new(),
            events: Vec::new(),
            calls_since: now,
            calls: 0,
        }
    }

    pub fn near_id(&self, far: PaneId) -> PaneId {
        PaneId(self.machine << 32 | far_id(far).0)
    }

    /// Without commas: a script that passes the name on would also reach the pane named after one.
    fn near_name(&self, far: &str) -> String {
        let far = far
            .chars()
            .filter(|c| !c.is_control() && *c != ',')
            .take(64);
        self.host.chars().chain([':']).chain(far).collect()
    }

    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.terminals.get(&pane)
    }

    pub fn set_connected(&mut self, is_connected: bool) {
        if std::mem::replace(&mut self.is_connected, is_connected) != is_connected {
            for pane in self.panes.values_mut() {
                pane.info.connected = is_connected;
                self.events.push(Event::Changed(Box::new(pane.clone())));
            }
        }
    }

    pub fn notify(&mut self, pane: PaneId, words: &str, now: Uptime) {
        let is_rested = |pane: &&mut PaneDetails| {
            pane.notice
                .as_ref()
                .is_none_or(|(at, _)| now >= *at + BETWEEN_NOTICES)
        };
        if let Some(pane) = self.panes.get_mut(&pane).filter(is_rested) {
            pane.notice = Some((now, words.to_owned()));
            self.events.push(Event::Changed(Box::new(pane.clone())));
        }
    }

    /// Takes all news but an answer.
    pub fn hear(&mut self, news: News, now: Uptime) {
        let event = match news {
            News::Pane { state, is_brief } => return self.describe(*state, is_brief),
            News::Earlier(count) => return self.earlier_panes = count,
            News::Order(order) => {
                let why = format!("the pane has closed on {}", self.host);
                return self.keep_only(&order, &why);
            }
            News::KeysDropped(pane) => {
                return self.notify(
                    self.near_id(pane),
                    "The link was stalled, so your keys were not typed",
                    now,
                );
            }
            News::Cue(pane, Receipt { pane: name, cue }) => {
                let id = self.near_id(pane);
                if let Some(pane) = self.panes.get_mut(&id).filter(|_| cue.state.is_final()) {
                    pane.info.queue.retain(|other| other.id != cue.id);
                }
                Event::Cue(
                    id,
                    Receipt {
                        pane: self.near_name(&name),
                        cue,
                    },
                )
            }
            News::Entered(pane, cue) => Event::Entered(self.near_id(pane), cue),
            News::Turn(pane, outcome, cue) => Event::Turn {
                pane: self.near_id(pane),
                outcome,
                cue,
            },
            News::Replied(pane, cue, reply) => Event::Replied(self.near_id(pane), cue, reply),
            News::Calls(pane, what) if self.may_call(pane, now) => {
                Event::Calls(self.near_id(pane), what.chars().take(80).collect())
            }
            News::Says(pane, text) if self.may_call(pane, now) => Event::Says(
                self.near_id(pane),
                text.chars().take(MAX_NOTIFICATION).collect(),
            ),
            News::Calls(..) | News::Says(..) | News::Answer(..) => return,
        };
        self.events.push(event);
    }

    fn may_call(&mut self, pane: PaneId, now: Uptime) -> bool {
        if now >= self.calls_since + CALLS.1 {
            self.calls_since = now;
            self.calls = 0;
        }
        self.calls += 1;
        self.calls <= CALLS.0 && self.panes.contains_key(&self.near_id(pane))
    }

    fn describe(&mut self, mut state: PaneDetails, is_brief: bool) {
        state.id = self.near_id(state.id);
        match self.panes.get(&state.id) {
            Some(before) if is_brief => {
                state.catalog = before.catalog.clone();
                state.review = before.review.clone();
            }
            None if self.panes.len() >= MOST_PANES => return,
            _ => {
                let crate::protocol::Catalog { commands, project } =
                    Arc::make_mut(&mut state.catalog);
                commands.retain(|command| command.text.len() <= MAX_COMMAND_NAME);
                for custom in [&mut project.commands, &mut project.prompts] {
                    custom.retain(|command| command.name.len() <= MAX_COMMAND_NAME);
                }
            }
        }
        if state.label.is_empty() {
            crate::core::assess_without_record(&mut state);
        }
        state.info.name = self.near_name(&state.info.name);
        state.info.host = Some(self.host.clone());
        state.info.connected = self.is_connected;
        self.panes.insert(state.id, state.clone());
        self.events.push(Event::Changed(Box::new(state)));
    }

    /// Closes the other panes. A cue that one still had is stored over there, and its receipt cannot arrive.
    pub fn keep_only(&mut self, order: &[PaneId], why: &str) {
        self.order = order
            .iter()
            .take(MOST_PANES)
            .map(|pane| self.near_id(*pane))
            .collect();
        for (id, pane) in self.panes.extract_if(.., |id, _| !self.order.contains(id)) {
            for mut cue in pane.info.queue {
                cue.state = CueState::Unconfirmed;
                cue.detail = format!("{why}; it may have run, or run yet");
                let pane = pane.info.name.clone();
                self.events.push(Event::Cue(id, Receipt { pane, cue }));
            }
            self.terminals.remove(&id);
            self.events.push(Event::Closed(id));
        }
        self.events.push(Event::Reordered(self.order.clone()));
    }

    /// Gives an answer this machine's names, and refuses one of a kind that `asked` does not have.
    pub fn vet(&self, asked: &Command, answer: Result<Answer, Fault>) -> Result<Answer, Fault> {
        let answer = answer.map_err(|fault| match fault {
            Fault::NeedsConsent(texts, _) => Fault::NeedsConsent(texts, Some(self.host.clone())),
            Fault::Refused(why) => Fault::Refused(format!("{}: {why}", self.host)),
            other => Fault::Failed(format!("{}: {other}", self.host)),
        })?;
        let Some(mut answer) = asked.accept(answer) else {
            let why = format!("{} answered what it was not asked", self.host);
            return Err(Fault::Failed(why));
        };
        match &mut answer {
            Answer::Opened(Opened { pane, name }) => {
                (*pane, *name) = (self.near_id(*pane), self.near_name(name))
            }
            Answer::Placed(placements) => {
                for placement in placements {
                    placement.pane = self.near_id(placement.pane);
                    placement.name = self.near_name(&placement.name);
                    placement.own = false;
                }
            }
            Answer::Restored(Restored {
                opened,
                need_consent,
                ..
            }) => {
                need_consent.clear();
                for (pane, name) in opened {
                    (*pane, *name) = (self.near_id(*pane), self.near_name(name));
                }
            }
            Answer::Log(entries) => {
                for entry in entries {
                    entry.receipt.pane = self.near_name(&entry.receipt.pane);
                }
            }
            _ => {}
        }
        Ok(answer)
    }

    /// Returns false for a drawing that no screen needs.
    pub fn draw(
        &mut self,
        pane: PaneId,
        (size, modes): (Size, Modes),
        is_whole: bool,
        drawing: &str,
    ) -> bool {
        let terminal = self
            .terminals
            .entry(pane)
            .or_insert_with(|| Terminal::new(size, 0));
        if is_whole {
            terminal.resize(size);
        }
        terminal.feed_bounded(drawing.as_bytes());
        for _ in 0..MOST_SHARES {
            if terminal.is_behind() {
                terminal.feed_bounded(&[]);
            }
        }
        let is_drawn = !terminal.is_behind();
        terminal.mirror_modes(Modes {
            kitty_flags: modes.kitty_flags & 31,
            modify_other_keys: modes.modify_other_keys.min(2),
            ..modes
        });
        terminal.take_replies();
        terminal.take_events();
        if !is_drawn {
            self.terminals.remove(&pane);
        }
        is_drawn
    }

    /// A screen that is not on show would only be out of date.
    pub fn drop_screen(&mut self, pane: PaneId) {
        self.terminals.remove(&pane);
    }

    /// Takes the pane's history and screen as plain text. Its own drawing then replaces the screen's.
    pub fn take_history(&mut self, pane: PaneId, text: &str) {
        const MOST_BYTES: usize = 1 << 20;
        let Some(old) = self.terminals.get(&pane) else {
            return;
        };
        let (size, modes) = (old.size(), old.modes());
        let mut terminal = Terminal::new(size, MOST_BYTES / 8);
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(MOST_BYTES))..];
        let text = text
            .replace(|c: char| c.is_control() && c != '\n', "")
            .replace('\n', "\r\n");
        terminal.feed(text.as_bytes());
        // The text lacks the blank rows that end the screen.
        let blank_rows = (0..size.rows)
            .rev()
            .take_while(|y| old.row_text(*y).is_empty())
            .count();
        terminal.feed("\r\n".repeat(blank_rows).as_bytes());
        terminal.mirror_modes(modes);
        self.terminals.insert(pane, terminal);
    }
}
