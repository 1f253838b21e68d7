//! The attached terminals across a reload. Each is drawn anew afterwards.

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

/// For this long after a key, a menu counts as being in use.
const MENU_IN_USE: Duration = Duration::from_secs(10);

/// A handover's windows, loaded and not yet written to.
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
            window.active = old.last_typed;
            window.attended = old.last_attended;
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
    /// Why they cannot be handed over at this moment.
    pub fn reload_blocker(&self, now: Uptime) -> Option<&'static str> {
        self.all.values().find_map(|window| {
            let has_input =
                window.split_due.is_some() || window.typeahead.deadline(window.active).is_some();
            if window.ui.has_unsaved_input() {
                Some("a window has a form open")
            } else if window.ui.captures_keyboard() && now < window.active + MENU_IN_USE {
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
                last_typed: window.active,
                last_attended: window.attended,
                has_focus: window.has_focus,
            })
        };
        self.all.iter().map(export).collect()
    }

    /// Returns the descriptors to wait on.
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
