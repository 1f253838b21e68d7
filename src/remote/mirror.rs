//! Another machine's panes, as it describes and draws them. Nothing that it says is trusted: it can
//! name only its own panes, and its drawing only ever reaches an emulator here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::MachineId;
use crate::core::{Event, assess_without_record};
use crate::protocol::link::News;
use crate::protocol::{
    Answer, Catalog, Command, CueState, Fault, Modes, PaneDetails, PaneId, Receipt, Size, Uptime,
};
use crate::term::Terminal;

const MAX_PANES: usize = 200;
/// The emulator parses a bounded amount at each call. A whole screen takes fewer calls than this.
const MAX_FEEDS_PER_SCREEN: usize = 8;
/// Notifications beyond this many in one interval are dropped.
const MAX_NOTIFICATIONS: u32 = 20;
const NOTIFICATION_INTERVAL: Duration = Duration::from_secs(10);
/// In characters: cuebar's own words, and those of a pane's program.
const MAX_NOTIFICATION_LENGTH: usize = 80;
const MAX_PROGRAM_NOTIFICATION_LENGTH: usize = 500;
/// This machine stores the names of the commands that were used last.
const MAX_COMMAND_NAME_BYTES: usize = 200;
const MAX_HISTORY_BYTES: usize = 1 << 20;
const MIN_NOTICE_INTERVAL: Duration = Duration::from_secs(3);

pub struct Mirror {
    host: String,
    machine: MachineId,
    /// With this machine's ids and names.
    panes: BTreeMap<PaneId, PaneDetails>,
    order: Vec<PaneId>,
    /// The screens of the panes that are on show.
    terminals: BTreeMap<PaneId, Terminal>,
    is_connected: bool,
    pub restorable_panes: usize,
    /// What has happened, until the server takes it.
    pub events: Vec<Event>,
    /// When the present interval for notifications began, and how many it has had.
    notifications: (Uptime, u32),
}

impl Mirror {
    pub fn new(host: String, now: Uptime) -> Self {
        Self {
            machine: MachineId::of_host(&host),
            host,
            panes: BTreeMap::new(),
            order: Vec::new(),
            terminals: BTreeMap::new(),
            is_connected: false,
            restorable_panes: 0,
            events: Vec::new(),
            notifications: (now, 0),
        }
    }

    /// Takes the panes as they were before a reload.
    pub fn import(&mut self, panes: Vec<PaneDetails>, restorable_panes: usize) {
        self.restorable_panes = restorable_panes;
        for mut pane in panes {
            give_state_if_missing(&mut pane);
            self.is_connected = pane.info.connected;
            self.order.push(pane.id);
            self.panes.insert(pane.id, pane);
        }
    }

    pub fn host(&self) -> &String {
        &self.host
    }

    pub fn machine(&self) -> MachineId {
        self.machine
    }

    pub fn pane(&self, id: PaneId) -> Option<&PaneDetails> {
        self.panes.get(&id)
    }

    /// In the far machine's order.
    pub fn panes(&self) -> impl Iterator<Item = &PaneDetails> {
        let unordered = self
            .panes
            .values()
            .filter(|pane| !self.order.contains(&pane.id));
        self.order
            .iter()
            .filter_map(|id| self.panes.get(id))
            .chain(unordered)
    }

    pub fn is_agent(&self, pane: PaneId) -> bool {
        self.pane(pane)
            .is_some_and(|pane| pane.info.profile.is_some())
    }

    pub fn has_dialog(&self, pane: PaneId) -> bool {
        self.pane(pane)
            .is_some_and(|pane| pane.info.status.asks() || pane.shows_picker)
    }

    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.terminals.get(&pane)
    }

    /// `HOST:NAME`, without commas: a script that passes the name on would reach the pane named after one.
    fn near_name(&self, far: &str) -> String {
        let far = far
            .chars()
            .filter(|c| !c.is_control() && *c != ',')
            .take(64);
        self.host.chars().chain([':']).chain(far).collect()
    }

    pub fn set_connected(&mut self, is_connected: bool) {
        if std::mem::replace(&mut self.is_connected, is_connected) != is_connected {
            for pane in self.panes.values_mut() {
                pane.info.connected = is_connected;
                self.events.push(Event::Changed(Box::new(pane.clone())));
            }
        }
    }

    /// Shows a message in a pane's bar, unless it has just shown one.
    pub fn show_notice(&mut self, pane: PaneId, words: &str, now: Uptime) {
        if let Some(pane) = self.panes.get_mut(&pane)
            && pane
                .notice
                .as_ref()
                .is_none_or(|(at, _)| now >= *at + MIN_NOTICE_INTERVAL)
        {
            pane.notice = Some((now, words.to_owned()));
            self.events.push(Event::Changed(Box::new(pane.clone())));
        }
    }

    /// Takes all news but an answer. The times in it count from `session_start`.
    pub fn receive(&mut self, news: News, session_start: Uptime, now: Uptime) {
        let machine = self.machine;
        let cut = |text: String, length: usize| text.chars().take(length).collect();
        let event = match news {
            News::Pane {
                mut state,
                is_brief,
            } => {
                state.rebase_times(Uptime::default(), session_start);
                return self.update_pane(*state, is_brief);
            }
            News::Earlier(count) => return self.restorable_panes = count,
            News::Order(order) => {
                return self.keep_only(&order, &format!("the pane has closed on {}", self.host));
            }
            News::KeysDropped(pane) => {
                return self.show_notice(
                    machine.near_id(pane),
                    "The link was stalled, so your keys were not typed",
                    now,
                );
            }
            News::Cue(pane, Receipt { pane: name, cue }) => {
                let id = machine.near_id(pane);
                if cue.state.is_final()
                    && let Some(pane) = self.panes.get_mut(&id)
                {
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
            News::Entered(pane, cue) => Event::Entered(machine.near_id(pane), cue),
            News::Turn(pane, outcome, cue) => Event::Turn {
                pane: machine.near_id(pane),
                outcome,
                cue,
            },
            News::Replied(pane, cue, reply) => Event::Replied(machine.near_id(pane), cue, reply),
            News::Calls(pane, words) if self.may_notify(pane, now) => {
                Event::Notification(machine.near_id(pane), cut(words, MAX_NOTIFICATION_LENGTH))
            }
            News::Says(pane, text) if self.may_notify(pane, now) => Event::ProgramNotification(
                machine.near_id(pane),
                cut(text, MAX_PROGRAM_NOTIFICATION_LENGTH),
            ),
            News::Calls(..) | News::Says(..) | News::Answer(..) => return,
        };
        self.events.push(event);
    }

    fn may_notify(&mut self, far_pane: PaneId, now: Uptime) -> bool {
        let (since, count) = &mut self.notifications;
        if now >= *since + NOTIFICATION_INTERVAL {
            (*since, *count) = (now, 0);
        }
        *count += 1;
        *count <= MAX_NOTIFICATIONS && self.panes.contains_key(&self.machine.near_id(far_pane))
    }

    fn update_pane(&mut self, mut pane: PaneDetails, is_brief: bool) {
        pane.id = self.machine.near_id(pane.id);
        match self.panes.get(&pane.id) {
            Some(before) if is_brief => {
                pane.catalog = before.catalog.clone();
                pane.review = before.review.clone();
            }
            None if self.panes.len() >= MAX_PANES => return,
            _ => {
                let Catalog { commands, project } = Arc::make_mut(&mut pane.catalog);
                commands.retain(|command| command.text.len() <= MAX_COMMAND_NAME_BYTES);
                for custom in [&mut project.commands, &mut project.prompts] {
                    custom.retain(|command| command.name.len() <= MAX_COMMAND_NAME_BYTES);
                }
            }
        }
        give_state_if_missing(&mut pane);
        pane.info.name = self.near_name(&pane.info.name);
        pane.info.host = Some(self.host.clone());
        pane.info.connected = self.is_connected;
        self.panes.insert(pane.id, pane.clone());
        self.events.push(Event::Changed(Box::new(pane)));
    }

    /// Closes all other panes. A cue that one still had is stored over there, and its receipt cannot arrive.
    pub fn keep_only(&mut self, far_order: &[PaneId], why: &str) {
        self.order = far_order
            .iter()
            .take(MAX_PANES)
            .map(|pane| self.machine.near_id(*pane))
            .collect();
        for (id, pane) in self.panes.extract_if(.., |id, _| !self.order.contains(id)) {
            for mut cue in pane.info.queue {
                cue.state = CueState::Unconfirmed;
                cue.detail = format!("{why}; it may have run, or run yet");
                self.events.push(Event::Cue(
                    id,
                    Receipt {
                        pane: pane.info.name.clone(),
                        cue,
                    },
                ));
            }
            self.terminals.remove(&id);
            self.events.push(Event::Closed(id));
        }
        self.events.push(Event::Reordered(self.order.clone()));
    }

    /// Gives an answer this machine's ids and names. It is refused unless it has the type that `asked` names.
    pub fn localize_answer(
        &self,
        asked: &Command,
        answer: Result<Answer, Fault>,
    ) -> Result<Answer, Fault> {
        // Other faults would have a window act here, as by offering to log in to a host of the far end's choice.
        let answer = answer.map_err(|fault| match fault {
            Fault::NeedsConsent(texts, _) => Fault::NeedsConsent(texts, Some(self.host.clone())),
            Fault::Refused(why) => Fault::Refused(format!("{}: {why}", self.host)),
            other => Fault::Failed(format!("{}: {other}", self.host)),
        })?;
        let unasked = || Fault::Failed(format!("{} answered what it was not asked", self.host));
        let mut answer = asked.accept(answer).ok_or_else(unasked)?;
        let localize = |id: &mut PaneId, name: &mut String| {
            (*id, *name) = (self.machine.near_id(*id), self.near_name(name))
        };
        // There is no catch-all, so that a new type of answer must be looked at here.
        match &mut answer {
            Answer::Opened(opened) => localize(&mut opened.pane, &mut opened.name),
            Answer::Placed(placements) => {
                for placement in placements {
                    localize(&mut placement.pane, &mut placement.name);
                    placement.own = false;
                }
            }
            Answer::Restored(restored) => {
                restored.need_consent.clear();
                restored
                    .opened
                    .iter_mut()
                    .for_each(|(id, name)| localize(id, name));
            }
            Answer::Log(entries) => {
                for entry in entries {
                    entry.receipt.pane = self.near_name(&entry.receipt.pane);
                }
            }
            Answer::Done
            | Answer::Text(_)
            | Answer::Programs(_)
            | Answer::Restorable(_)
            | Answer::Turns(_)
            | Answer::Diff(_)
            | Answer::TurnChanges(_)
            | Answer::Repository(_)
            | Answer::Landing(_)
            | Answer::Removal(_)
            | Answer::Explained(_) => {}
            // These would be taken for this machine's own.
            Answer::Panes(_)
            | Answer::Hosts(_)
            | Answer::ShellTexts(_)
            | Answer::Folders(_)
            | Answer::Copied(_)
            | Answer::Captured(_) => return Err(unasked()),
        }
        Ok(answer)
    }

    /// Feeds a drawing to the pane's emulator. Returns false for one that is more than a screen can need.
    pub fn draw(
        &mut self,
        pane: PaneId,
        size: Size,
        modes: Modes,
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
        for _ in 0..MAX_FEEDS_PER_SCREEN {
            if terminal.has_unprocessed_output() {
                terminal.feed_bounded(&[]);
            }
        }
        let is_drawn = !terminal.has_unprocessed_output();
        terminal.set_mirrored_modes(Modes {
            kitty_flags: modes.kitty_flags & 31,
            modify_other_keys: modes.modify_other_keys.min(2),
            ..modes
        });
        // Its queries get no replies, and its clipboard text and bells go nowhere.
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

    /// Takes the pane's history and screen as plain text. Its next drawing replaces the screen's part.
    pub fn set_history(&mut self, pane: PaneId, text: &str) {
        let Some(old) = self.terminals.get(&pane) else {
            return;
        };
        let (size, modes) = (old.size(), old.modes());
        let mut terminal = Terminal::new(size, MAX_HISTORY_BYTES / 8);
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_HISTORY_BYTES))..];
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
        terminal.set_mirrored_modes(modes);
        self.terminals.insert(pane, terminal);
    }
}

/// Release 0.2.0 describes its panes with no state.
fn give_state_if_missing(pane: &mut PaneDetails) {
    if pane.state_label.is_empty() {
        assess_without_record(pane);
    }
}
