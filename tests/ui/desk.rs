//! A client and a stand-in for its server, which queues cues and records every effect.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cuebar::config::Config;
use cuebar::protocol::{PaneId, Status};
use cuebar::term::{Input, Size, Splitter, Terminal};
use cuebar::ui::{Chrome, Effect, Machine, PaneView, Prefs, Ui, World};

use crate::world;

pub const LEADER: &str = "\x1c";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";

pub struct Desk {
    pub ui: Ui,
    pub prefs: Prefs,
    pub config: Config,
    pub panes: Vec<PaneView>,
    pub terminals: BTreeMap<PaneId, Terminal>,
    pub problems: Vec<String>,
    pub machine: Machine,
    pub now: Instant,
    pub effects: Vec<Effect>,
    /// Why the server refuses cues and new panes, if it does.
    pub refusal: Option<&'static str>,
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
            machine: world::machine(),
            now: Instant::now(),
            effects: Vec::new(),
            refusal: None,
            size,
        };
        names.iter().for_each(|name| _ = desk.open(name));
        desk.draw();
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
            pane.needs_person = (status != Status::Working).then_some(desk.now);
        }
        desk.panes[0].info.context_percent = Some(82);
        desk.panes[0].info.queue = vec![
            world::cue(1, "/compact"),
            world::cue(2, "Run the tests again"),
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
        self.panes.push(world::pane(id, name, self.now));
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

    fn with_world<T>(&mut self, call: impl FnOnce(&mut Ui, &World, &mut Prefs) -> T) -> T {
        let terminals = &self.terminals;
        let world = World {
            panes: &self.panes,
            terminal: &|pane| terminals.get(&pane),
            config: &self.config,
            problems: &self.problems,
            machine: &self.machine,
            now: self.now,
        };
        call(&mut self.ui, &world, &mut self.prefs)
    }

    pub fn draw(&mut self) -> Chrome {
        let chrome = self.with_world(|ui, world, prefs| ui.draw(world, prefs));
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
        for effect in self.with_world(|ui, world, prefs| ui.input(input, world, prefs)) {
            self.carry_out(&effect);
            self.effects.push(effect);
        }
    }

    fn carry_out(&mut self, effect: &Effect) {
        let (pane, steps) = match (effect, self.refusal) {
            (Effect::Cue { .. } | Effect::Open { .. }, Some(why)) => {
                return self.ui.notify(why.into(), self.now);
            }
            (Effect::Open { command, .. }, None) => {
                let pane = self.open(&command.concat());
                return self.ui.show(pane);
            }
            (Effect::Cue { pane, steps, .. }, _) => (pane, steps.clone()),
            (Effect::Press { pane, button, .. }, _) => (pane, vec![format!("/{button}")]),
            _ => return,
        };
        let queue = &mut self
            .panes
            .iter_mut()
            .find(|other| other.id == *pane)
            .unwrap()
            .info
            .queue;
        for step in steps {
            queue.push(world::cue(queue.len() + 1, &step));
        }
    }

    pub fn keys(&mut self, bytes: &str) -> &mut Self {
        let mut splitter = Splitter::default();
        let mut inputs = splitter.feed(bytes.as_bytes());
        inputs.extend(splitter.flush());
        inputs.into_iter().for_each(|input| self.input(input));
        if self.ui.is_stale() {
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

    /// Takes the effects so far, but for those that only refresh the world.
    pub fn done(&mut self) -> Vec<Effect> {
        let effects = self.effects.drain(..);
        effects
            .filter(|effect| !matches!(effect, Effect::Scan(_) | Effect::FindPrograms))
            .collect()
    }

    /// Takes the effects so far, and returns the text that went to `pane` as keys.
    pub fn typed(&mut self, pane: PaneId) -> String {
        let text = |effect| match effect {
            Effect::Input(to, Input::Key(key)) if to == pane => key.text(),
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
