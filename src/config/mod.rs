//! Settings, key bindings, themes and custom commands, read from the user's and the project's files.

mod command;
mod file;
mod keys;
mod notify;
mod paths;
mod project;
mod settings;
mod show;
mod spelling;
mod step;
mod theme;
mod worktree;

pub use crate::protocol::{Chord, CustomCommand, Project};
pub use file::{corrected, parse_toml, read_text};
pub use keys::Keymap;
pub use paths::{Paths, ensure_private_folder};
pub use project::{PROJECT_FILE_NAME, find_project_file};
pub use settings::{AfterLimit, Config, Sidebar};
pub use theme::{Color, Colors, Role, Theme};
