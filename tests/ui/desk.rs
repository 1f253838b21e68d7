//! A client and a stand-in for its server, which queues cues and records every effect.

use std::collections::BTreeMap;
use std::time::Duration;

use cuebar::config::{Config, CustomCommand};
use cuebar::persist::Prefs;
use cuebar::protocol::*;
use cuebar::protocol::{Offer, Opened, PaneDetails, Uptime};
use cuebar::term::{Input, InputParser, Size, Terminal};
use cuebar::ui::{Chrome, ClientDirs, Model, Ui, UiEffect};

use crate::samples;

pub const LEADER: &str = "\x1c";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";

/// A command as the desk records it: without its id.
pub fn sent(command: Command) -> UiEffect {
    UiEffect::Command(RequestId::default(), command)
}

pub fn to_pane(pane: PaneId, command: PaneCommand) -> UiEffect {
    sent(Command::Pane(PaneRef::Id(pane), command))
}

pub fn order(pane: PaneId, what: What, source: Source) -> UiEffect {
    sent(Command::Send(Order::new(
        vec![PaneRef::Id(pane)],
        what,
        source,
    )))
}

pub struct Desk {
    pub ui: Ui,
    pub prefs: Prefs,
    pub config: Config,
    pub panes: Vec<PaneDetails>,
    pub terminals: BTreeMap<PaneId, Terminal>,
    pub problems: Vec<String>,
    pub machine: ClientDirs,
    pub now: Uptime,
    pub effects: Vec<UiEffect>,
    /// Why the server refuses cues and new panes, if it does.
    pub refusal: Option<&'static str>,
    /// A pane that fails every cue.
    pub failing: Option<PaneId>,
    /// Whether commands wait in `unanswered`.
    pub is_slow: bool,
    pub unanswered: Vec<(RequestId, Command)>,
    pub restorable: Vec<Restorable>,
    pub hosts: Vec<cuebar::protocol::HostInfo>,
    size: Size,
}

impl Desk {
    pub fn new(cols: u16, rows: u16, names: &[&str]) -> Self {
        let (size, prefs) = (Size { cols, rows }, Prefs::default());
        let mut desk = Self {
            ui: Ui::new(size, false, &prefs),
            prefs,
            config: Config::default(),
            panes: Vec::new(),
            terminals: BTreeMap::new(),
            problems: Vec::new(),
            machine: samples::machine(),
            now: Uptime::default(),
            effects: Vec::new(),
            refusal: None,
            failing: None,
            is_slow: false,
            unanswered: Vec::new(),
            restorable: Vec::new(),
            hosts: Vec::new(),
            size,
        };
        names.iter().for_each(|name| _ = desk.open(name));
        desk.draw();
        desk.effects.clear();
        desk
    }

    /// Three agents in two repositories: one works, one needs approval, one is done.
    pub fn busy(cols: u16, rows: u16) -> Self {
        let mut desk = Self::new(cols, rows, &["api", "web", "docs"]);
        for (pane, status) in
            desk.panes
                .iter_mut()
                .zip([Status::Working, Status::Approval, Status::Done])
        {
            pane.info.status = status;
            pane.info.last_outcome = Some(Outcome::Completed);
            pane.needs_person = (status != Status::Working).then_some(desk.now);
        }
        desk.panes[0].info.context_percent = Some(82);
        desk.panes[0].info.queue = vec![
            samples::cue(1, "/compact"),
            samples::cue(2, "Run the tests again"),
        ];
        desk.panes[1].info.branch = Some("checkout-page".into());
        for pane in desk.panes.clone() {
            desk.print(
                pane.id,
                &format!(
                    "\r\n I read the code of {}.\r\n\r\n > fix the fl",
                    pane.info.name
                ),
            );
        }
        desk.wait(240);
        desk
    }

    pub fn open(&mut self, name: &str) -> PaneId {
        let id = self.terminals.len() as u64 + 1;
        self.panes.push(samples::pane(id, name, self.now));
        self.terminals
            .insert(PaneId(id), Terminal::new(Size { cols: 80, rows: 24 }, 1000));
        PaneId(id)
    }

    /// A new client, with `Prefs` as they come back from the disk.
    pub fn reattach(&mut self, no_color: bool) {
        self.prefs = serde_json::from_str(&serde_json::to_string(&self.prefs).unwrap()).unwrap();
        self.ui = Ui::new(self.size, no_color, &self.prefs);
        self.draw();
    }

    pub fn print(&mut self, pane: PaneId, text: &str) {
        self.terminals.get_mut(&pane).unwrap().feed(text.as_bytes());
    }

    pub fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.draw();
    }

    pub fn with_model<T>(&mut self, call: impl FnOnce(&mut Ui, &Model, &mut Prefs) -> T) -> T {
        self.panes
            .iter_mut()
            .for_each(cuebar::core::assess_without_record);
        let terminals = &self.terminals;
        let model = Model {
            panes: &self.panes,
            terminal: &|pane| terminals.get(&pane),
            config: &self.config,
            problems: &self.problems,
            machine: &self.machine,
            restorable: &self.restorable,
            hosts: &self.hosts,
            clock: &Default::default(),
            now: self.now,
        };
        call(&mut self.ui, &model, &mut self.prefs)
    }

    pub fn draw(&mut self) -> Chrome {
        loop {
            let effects = self.with_model(|ui, model, prefs| ui.update(model, prefs));
            if effects.is_empty() {
                break;
            }
            self.take(effects);
        }
        let chrome = self.with_model(|ui, model, prefs| ui.draw(model, prefs));
        self.ui.present(&chrome);
        for viewport in &chrome.viewports {
            self.terminals
                .get_mut(&viewport.pane)
                .unwrap()
                .resize(viewport.area.size());
        }
        chrome
    }

    /// Hands over one input and does not draw.
    pub fn input(&mut self, input: Input) {
        let effects = self.with_model(|ui, model, prefs| ui.input(input, model, prefs));
        self.take(effects);
    }

    fn take(&mut self, effects: Vec<UiEffect>) {
        for mut effect in effects {
            if let UiEffect::Copy(id, _) = &mut effect {
                *id = RequestId::default();
            }
            let UiEffect::Command(id, command) = effect else {
                self.effects.push(effect);
                continue;
            };
            self.effects.push(sent(command.clone()));
            if self.is_slow && !only_refreshes(&command) {
                self.unanswered.push((id, command));
            } else {
                let result = self.carry_out(command);
                self.answer(id, result);
            }
        }
    }

    pub fn answer(&mut self, id: RequestId, result: Result<Answer, Fault>) -> &mut Self {
        let effects = self.with_model(|ui, model, prefs| ui.answer(id, result, model, prefs));
        self.take(effects);
        self
    }

    /// Carries out one of the commands that wait, and answers it.
    pub fn answer_late(&mut self, index: usize) -> &mut Self {
        let (id, command) = self.unanswered.remove(index);
        let result = self.carry_out(command);
        self.answer(id, result)
    }

    fn carry_out(&mut self, command: Command) -> Result<Answer, Fault> {
        match (command, self.refusal) {
            (Command::Send(_) | Command::Open(_), Some(why)) => Err(Fault::refused(why)),
            (Command::Open(open), None) => {
                let name = open.command.concat();
                Ok(Answer::Opened(Opened {
                    pane: self.open(&name),
                    name,
                    notices: Vec::new(),
                }))
            }
            (Command::Send(order), None) => {
                let placements = order
                    .panes
                    .iter()
                    .map(|pane| self.enqueue(pane, &order.what));
                placements.collect::<Result<_, _>>().map(Answer::Placed)
            }
            (Command::FindPrograms, _) => Ok(Answer::Programs(samples::programs())),
            (Command::FindFolders(folders), _) => Ok(Answer::Folders(folders)),
            _ => Ok(Answer::Done),
        }
    }

    fn enqueue(&mut self, pane: &PaneRef, what: &What) -> Result<Placement, Fault> {
        let found = self
            .panes
            .iter_mut()
            .find(|other| PaneRef::Id(other.id) == *pane);
        let pane = found.ok_or(Fault::PaneClosed)?;
        let mut placement = Placement {
            pane: pane.id,
            name: pane.info.name.clone(),
            cues: Vec::new(),
            warning: None,
            text: None,
            own: false,
        };
        let steps = match what {
            What::Text(text) => vec![text.clone()],
            What::Button(button) => {
                if let Offer::Cue { warning, .. } = &pane.offers[button] {
                    placement.warning.clone_from(warning);
                }
                vec![format!("/{button}")]
            }
            What::Restart => vec!["restart".into()],
            What::Template {
                name,
                steps,
                values,
                ..
            } => {
                let mut values = values.clone();
                values.extend(pane.placeholders());
                let command = CustomCommand {
                    steps: steps.clone(),
                    ..CustomCommand::prompt(name, "")
                };
                let steps = command.fill(&values).map_err(Fault::Refused)?;
                steps.iter().map(ToString::to_string).collect()
            }
            What::Action { .. } => unreachable!("only scripts name actions"),
        };
        for step in steps {
            let mut cue = samples::cue(pane.info.queue.len() + 1, &step);
            if self.failing == Some(pane.id) {
                cue.state = CueState::Failed;
                cue.detail = "its queue is full".into();
            } else {
                pane.info.queue.push(cue.clone());
            }
            placement.cues.push(cue);
        }
        Ok(placement)
    }

    pub fn keys(&mut self, bytes: &str) -> &mut Self {
        let mut input_parser = InputParser::default();
        let mut inputs = input_parser.feed(bytes.as_bytes());
        inputs.extend(input_parser.flush());
        inputs.into_iter().for_each(|input| self.input(input));
        if self.ui.needs_redraw() {
            self.draw();
        }
        self
    }

    pub fn lead(&mut self, bytes: &str) -> &mut Self {
        self.keys(LEADER).keys(bytes)
    }

    /// An SGR mouse report: 0 is the left button, 32 a drag, 35 a move, 64 and 65 the wheel.
    pub fn mouse(&mut self, button: u8, (x, y): (u16, u16)) -> &mut Self {
        self.keys(&format!("\x1b[<{button};{};{}M", x + 1, y + 1))
    }

    pub fn release(&mut self, (x, y): (u16, u16)) -> &mut Self {
        self.keys(&format!("\x1b[<0;{};{}m", x + 1, y + 1))
    }

    pub fn click(&mut self, text: &str) -> &mut Self {
        let place = self.place(text);
        self.now += Duration::from_millis(500);
        self.mouse(0, place).release(place)
    }

    pub fn hover(&mut self, text: &str) -> &mut Self {
        let place = self.place(text);
        self.mouse(35, place)
    }

    /// The window as a person sees it, one symbol a cell. Panes show their live screens.
    pub fn screen(&mut self) -> String {
        let chrome = self.draw();
        let symbol = |x, y| {
            let covered = chrome.covered.iter().any(|area| area.contains(x, y));
            match chrome
                .viewports
                .iter()
                .find(|viewport| viewport.area.contains(x, y) && !covered)
            {
                Some(viewport) => {
                    let cell = self.terminals[&viewport.pane]
                        .cell(x - viewport.area.x, y - viewport.area.y);
                    cell.map(|cell| cell.text)
                        .filter(|text| !text.is_empty())
                        .unwrap_or(" ")
                }
                None => chrome.buffer[(x, y)].symbol(),
            }
        };
        let area = chrome.buffer.area;
        let row = |y| {
            (0..area.width)
                .map(|x| symbol(x, y))
                .collect::<String>()
                .trim_end()
                .to_owned()
                + "\n"
        };
        (0..area.height).map(row).collect()
    }

    /// The last place where `text` shows, since menus lie below the bar.
    pub fn find(&mut self, text: &str) -> Option<(u16, u16)> {
        let screen = self.screen();
        let places = screen
            .lines()
            .zip(0..)
            .filter_map(|(line, y)| Some((line[..line.rfind(text)?].chars().count() as u16, y)));
        places.last()
    }

    #[track_caller]
    pub fn place(&mut self, text: &str) -> (u16, u16) {
        self.find(text)
            .unwrap_or_else(|| panic!("no {text:?} in\n{}", self.screen()))
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.place(text);
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        assert_eq!(self.find(text), None, "{text:?} in\n{}", self.screen());
        self
    }

    /// Takes the effects so far, but for those that only refresh the model.
    pub fn done(&mut self) -> Vec<UiEffect> {
        let effects = self.effects.drain(..);
        effects
            .filter(
                |effect| !matches!(effect, UiEffect::Command(_, command) if only_refreshes(command)),
            )
            .collect()
    }

    /// Takes the effects so far, and returns the text that went to `pane` as keys.
    pub fn typed(&mut self, pane: PaneId) -> String {
        let text = |effect| match effect {
            UiEffect::Input(to, Input::Key(key)) if to == pane => key.text(),
            _ => None,
        };
        self.done().into_iter().filter_map(text).collect()
    }

    pub fn queue(&self, index: usize) -> Vec<&str> {
        self.panes[index]
            .info
            .queue
            .iter()
            .map(|cue| &*cue.text)
            .collect()
    }
}

fn only_refreshes(command: &Command) -> bool {
    matches!(
        command,
        Command::FindPrograms
            | Command::FindFolders(_)
            | Command::Pane(_, PaneCommand::Rescan { .. })
    )
}
