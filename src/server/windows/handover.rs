//! Exports and imports the windows across a reload. Each window is fully redrawn afterwards.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Windows;
use super::window::Window;
use crate::persist::Prefs;
use crate::persist::handover::{Blob, WindowHandover};
use crate::protocol::{ClientId, Uptime};
use crate::system::channel::Channel;
use crate::system::inherit::InheritedFds;

/// How long after the last key an open menu counts as in use, and so blocks a reload.
const MENU_IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// Windows loaded from a handover. Nothing has been written to their terminals yet.
pub struct ImportedWindows(Vec<(ClientId, Window)>);

impl ImportedWindows {
    pub fn new(
        handover: Vec<WindowHandover>,
        prefs: &Prefs,
        fds: &mut InheritedFds,
        now: Uptime,
    ) -> Result<Self> {
        let import = |old: WindowHandover| {
            let terminal = Channel::resume(fds.adopt(old.terminal)?, Vec::new());
            let mut window = Window::new(old.caller, old.size, terminal, prefs, now);
            window.canvas.outer = old.outer.read()?;
            window.ui.import(old.ui)?;
            window.last_typed = old.last_typed;
            window.last_attended = old.last_attended;
            window.has_focus = old.has_focus;
            Ok((old.client, window))
        };
        handover
            .into_iter()
            .map(import)
            .collect::<Result<_>>()
            .map(Self)
    }
}

impl Windows {
    /// Returns the reason why the windows cannot be handed over right now, if there is one.
    pub fn reload_blocker(&self, now: Uptime) -> Option<&'static str> {
        self.all.values().find_map(|window| {
            let has_input = window.escape_deadline.is_some()
                || window.typeahead.deadline(window.last_typed).is_some();
            if window.ui.has_unsaved_input() {
                Some("a window has a form open")
            } else if window.ui.captures_keyboard() && now < window.last_typed + MENU_IDLE_TIMEOUT {
                // If the menu closed while the person types, the rest of their keys would go to an agent.
                Some("somebody is using a menu")
            } else if has_input || window.copies.is_busy() {
                Some("a window is in the middle of a key, a paste or a copy")
            } else {
                None
            }
        })
    }

    pub fn export(&self) -> Result<Vec<WindowHandover>> {
        let export = |(client, window): (&ClientId, &Window)| {
            Ok(WindowHandover {
                client: *client,
                caller: Arc::clone(&window.caller),
                size: window.size,
                terminal: window.terminal.fd().as_raw_fd(),
                outer: Blob::new(&window.canvas.outer)?,
                ui: window.ui.export()?,
                last_typed: window.last_typed,
                last_attended: window.last_attended,
                has_focus: window.has_focus,
            })
        };
        self.all.iter().map(export).collect()
    }

    /// Activates the imported windows. Returns their descriptors, for the pumps to poll.
    pub fn take_over(&mut self, imported: ImportedWindows) -> Vec<(ClientId, Arc<OwnedFd>)> {
        let mut descriptors = Vec::new();
        for (client, mut window) in imported.0 {
            window.ui.set_light(self.palette.is_light());
            // A slow terminal may have got only the start of a sequence, which this cancels.
            window.terminal.write(b"\x18\x1b[0m");
            descriptors.push((client, Arc::clone(window.terminal.fd())));
            self.all.insert(client, window);
        }
        descriptors
    }
}
