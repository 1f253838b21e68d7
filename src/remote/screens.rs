//! Sends a linked machine the screens that it shows. Only frames cross, and never a program's output.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::protocol::link::ToNear;
use crate::protocol::{Modes, PaneId, Size, Uptime};
use crate::term::{Area, Canvas, ColorDepth, FramePacer, Terminal, View};

const FRAME_INTERVAL: Duration = Duration::from_millis(40);
/// With this much on its way, frames are skipped, so that a slow link still shows the present.
const MAX_UNACKNOWLEDGED_BYTES: u64 = 48 << 10;

#[derive(Default)]
pub struct Screens {
    sent: BTreeMap<PaneId, SentScreen>,
    sent_bytes: u64,
    acknowledged_bytes: u64,
    pacer: FramePacer,
}

/// A pane's screen as the near end has it.
struct SentScreen {
    canvas: Canvas,
    size: Size,
    /// The terminal's version at the last frame.
    version: u64,
    modes: Modes,
}

impl Screens {
    /// The pane's next frame is a whole one.
    pub fn forget(&mut self, pane: PaneId) {
        self.sent.remove(&pane);
    }

    pub fn expect_echo(&mut self) {
        self.pacer.expect_echo();
    }

    pub fn acknowledge(&mut self, bytes: u64) {
        self.acknowledged_bytes = bytes;
    }

    /// When a frame that was put off is due.
    pub fn next_frame(&self) -> Option<Uptime> {
        self.pacer.postponed_until()
    }

    /// A frame for each of the panes that has changed, unless it is too soon.
    pub fn frames<'a>(
        &mut self,
        panes: impl Iterator<Item = (PaneId, &'a Terminal)>,
        now: Uptime,
    ) -> Vec<ToNear> {
        let has_changed = |(pane, terminal): &(PaneId, &Terminal)| {
            !terminal.shows_partial_frame()
                && self
                    .sent
                    .get(pane)
                    .is_none_or(|sent| sent.version != terminal.version())
        };
        let changed: Vec<_> = panes.filter(has_changed).collect();
        let has_room =
            self.sent_bytes.saturating_sub(self.acknowledged_bytes) <= MAX_UNACKNOWLEDGED_BYTES;
        if !self
            .pacer
            .should_draw(!changed.is_empty() && has_room, FRAME_INTERVAL, now)
        {
            return Vec::new();
        }
        changed
            .into_iter()
            .filter_map(|(pane, terminal)| self.frame(pane, terminal))
            .collect()
    }

    fn frame(&mut self, pane: PaneId, terminal: &Terminal) -> Option<ToNear> {
        let (size, modes) = (terminal.size(), terminal.modes());
        let before = self.sent.remove(&pane).filter(|sent| sent.size == size);
        let (since, modes_before) = before
            .as_ref()
            .map(|sent| (sent.version, sent.modes))
            .unzip();
        let mut canvas =
            before.map_or_else(|| Canvas::new(size, ColorDepth::True), |sent| sent.canvas);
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
        self.sent.insert(
            pane,
            SentScreen {
                canvas,
                size,
                version: terminal.version(),
                modes,
            },
        );
        let drawing = String::from_utf8_lossy(&bytes).into_owned();
        self.sent_bytes += drawing.len() as u64;
        (!drawing.is_empty() || modes_before != Some(modes)).then_some(ToNear::Screen {
            pane,
            size,
            modes,
            is_whole: since.is_none(),
            drawing,
        })
    }
}
