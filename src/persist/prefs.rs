//! What the windows remember between sessions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::{PaneId, Rgb};

/// The choices that the person has made in a window. All windows share them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefs {
    /// The keys of the list entries that are pinned.
    pub(crate) pins: Vec<String>,
    /// The keys of the list entries that were used last.
    pub(crate) recent: Vec<String>,
    /// Prompts saved from the composer, by name.
    pub(crate) prompts: BTreeMap<String, String>,
    /// The unsent text of the composer.
    pub(crate) composer: String,
    pub(crate) theme: Option<ThemeChoice>,
    /// The folders that were used last in New agent.
    pub(crate) folders: Vec<PathBuf>,
    /// The flags that were used last in New agent, by the program's title.
    pub(crate) flags: BTreeMap<String, Vec<String>>,
    /// The title of the program that was chosen last in New agent.
    pub(crate) program: Option<String>,
    /// Whether the sidebar shows, if the person has toggled it.
    pub(crate) sidebar: Option<bool>,
    pub(crate) arrangement: Arrangement,
    /// The arrangement of the panes that wait to be restored.
    pub(crate) earlier: Option<Arrangement>,
}

/// A theme that was chosen in a window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ThemeChoice {
    pub name: String,
    /// The config's theme at the time. Once the config names another, that one wins.
    pub instead_of: String,
}

/// Which panes a window shows, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Arrangement {
    pub layout: Option<Layout>,
    pub focus: Option<PaneId>,
    /// Whether the focused pane fills the window.
    pub zoomed: bool,
    /// The shells and tools that were opened over a pane.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<Cover>,
}

/// A shell or a tool that has taken a pane's place, and gives it back when it closes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cover {
    pub tool: PaneId,
    pub pane: PaneId,
}

/// A tree of splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    Pane(PaneId),
    Split {
        axis: Axis,
        /// The first half's part of the room.
        share: u16,
        halves: Box<[Layout; 2]>,
    },
}

/// How the two halves of a split lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Axis {
    SideBySide,
    Stacked,
}

/// The colours and cell size that the person's terminal has reported. Programs in panes are told these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Palette {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
    pub cursor: Option<Rgb>,
    pub ansi: [Option<Rgb>; 16],
    /// A cell's width and height in pixels.
    pub cell_pixels: Option<(u16, u16)>,
}
