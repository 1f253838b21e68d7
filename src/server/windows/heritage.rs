//! The attached terminals as they cross a reload. Each is drawn anew afterwards.

use std::os::fd::{OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Windows;
use super::window::Window;
use crate::core::ClientId;
use crate::protocol::{Caller, Uptime};
use crate::system::inherit;
use crate::term::{Outer, Size};
use crate::ui::Outlook;

/// For this long after a key, the person is taken to be in the middle of something.
const AT_WORK: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Attached(Vec<Carried>);

#[derive(Serialize, Deserialize)]
struct Carried {
    client: ClientId,
    caller: Arc<Caller>,
    size: Size,
    terminal: RawFd,
    outer: Outer,
    outlook: Outlook,
    active: Uptime,
    attended: Uptime,
    has_focus: bool,
}

impl Windows {
    /// Why they cannot be handed over at this moment.
    pub fn unrest(&self, now: Uptime) -> Option<&'static str> {
        self.all.values().find_map(|window| {
            let has_input =
                window.split_due.is_some() || window.typeahead.deadline(window.active).is_some();
            if window.ui.holds_text() {
                Some("a window has a form open")
            } else if window.ui.takes_keys() && now < window.active + AT_WORK {
                // Closed under the person's hands, a menu would leave the rest of their keys to an agent.
                Some("somebody is using a menu")
            } else if has_input || window.copies.is_busy() {
                Some("a window is in the middle of a key, a paste or a copy")
            } else {
                None
            }
        })
    }

    pub fn attached(&self) -> Attached {
        let carry = |(client, window): (&ClientId, &Window)| Carried {
            client: *client,
            caller: Arc::clone(&window.caller),
            size: window.size,
            terminal: inherit::bequeath(window.terminal.fd()),
            outer: window.canvas.outer.clone(),
            outlook: window.ui.outlook(),
            active: window.active,
            attended: window.attended,
            has_focus: window.has_focus,
        };
        Attached(self.all.iter().map(carry).collect())
    }

    /// Returns what to wait on.
    pub fn inherit(&mut self, attached: Attached, now: Uptime) -> Vec<(ClientId, Arc<OwnedFd>)> {
        let take_over = |old: Carried| {
            let terminal = inherit::claim(old.terminal).ok()?;
            let descriptor = self
                .add(old.client, old.caller, old.size, terminal, None, now)
                .ok()?;
            let window = self.all.get_mut(&old.client)?;
            // A slow terminal may have got only the start of a sequence, which this cancels.
            window.terminal.write(b"\x18\x1b[0m");
            window.canvas.outer = old.outer;
            window.ui.take_outlook(old.outlook);
            window.active = old.active;
            window.attended = old.attended;
            window.has_focus = old.has_focus;
            Some((old.client, descriptor))
        };
        attached.0.into_iter().filter_map(take_over).collect()
    }
}
