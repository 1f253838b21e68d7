//! Sends a linked machine the screens that it shows. Output between two frames never crosses.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::core::Core;
use crate::protocol::link::ToNear;
use crate::protocol::{PaneId, Uptime};
use crate::term::{Area, Canvas, Depth, Modes, Size, Terminal, View};

const FRAME_PAUSE: Duration = Duration::from_millis(40);
const EAGER_FRAMES: u8 = 3;
/// With this much on its way, frames are skipped, so that a slow link shows the present.
const MOST_UNHEARD: u64 = 48 << 10;

#[derive(Default)]
pub struct Screens {
    shown: BTreeMap<PaneId, Shown>,
    sent: u64,
    pub heard: u64,
    eager: u8,
    last_frame: Option<Uptime>,
    pub due: Option<Uptime>,
}

struct Shown {
    canvas: Canvas,
    size: Size,
    version: u64,
    modes: Modes,
}

impl Screens {
    /// Its next frame is a whole one.
    pub fn forget(&mut self, pane: PaneId) {
        self.shown.remove(&pane);
    }

    pub fn expect_echo(&mut self) {
        self.eager = EAGER_FRAMES;
    }

    pub fn frames(
        &mut self,
        panes: impl Iterator<Item = PaneId>,
        core: &Core,
        now: Uptime,
    ) -> Vec<ToNear> {
        self.due = None;
        let has_news = |(pane, terminal): &(PaneId, &Terminal)| {
            !terminal.torn()
                && self
                    .shown
                    .get(pane)
                    .is_none_or(|shown| shown.version != terminal.version())
        };
        let changed: Vec<_> = panes
            .filter_map(|pane| Some((pane, core.terminal(pane)?)))
            .filter(has_news)
            .collect();
        if changed.is_empty() || self.sent.saturating_sub(self.heard) > MOST_UNHEARD {
            return Vec::new();
        }
        let earliest = self.last_frame.map(|last| last + FRAME_PAUSE);
        if self.eager == 0 && earliest.is_some_and(|at| now < at) {
            self.due = earliest;
            return Vec::new();
        }
        self.eager = self.eager.saturating_sub(1);
        self.last_frame = Some(now);
        changed
            .into_iter()
            .filter_map(|(pane, terminal)| self.frame(pane, terminal))
            .collect()
    }

    fn frame(&mut self, pane: PaneId, terminal: &Terminal) -> Option<ToNear> {
        let (size, modes) = (terminal.size(), terminal.modes());
        let before = self.shown.remove(&pane).filter(|shown| shown.size == size);
        let (since, modes_before) = before
            .as_ref()
            .map(|shown| (shown.version, shown.modes))
            .unzip();
        let mut canvas =
            before.map_or_else(|| Canvas::new(size, Depth::True), |shown| shown.canvas);
        let area = Area {
            x: 0,
            y: 0,
            cols: size.cols,
            rows: size.rows,
        };
        let (cursor, mut bytes) = (
            canvas.blit(terminal, &View::default(), area, &[], since),
            Vec::new(),
        );
        canvas.finish(cursor, &Modes::default(), &mut bytes);
        self.shown.insert(
            pane,
            Shown {
                canvas,
                size,
                version: terminal.version(),
                modes,
            },
        );
        let drawing = String::from_utf8_lossy(&bytes).into_owned();
        self.sent += drawing.len() as u64;
        (!drawing.is_empty() || modes_before != Some(modes)).then_some(ToNear::Screen {
            pane,
            size,
            modes,
            is_whole: since.is_none(),
            drawing,
        })
    }
}
