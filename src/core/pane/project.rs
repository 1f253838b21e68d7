//! The settings, and the commands of the pane's agent and project.

use std::sync::Arc;

use super::Pane;
use crate::protocol::Catalog;
use crate::system::FileStamp;
use crate::system::settings::Settings;

impl Pane {
    pub fn command_catalog(&self) -> &Arc<Catalog> {
        &self.command_catalog
    }

    /// Whether its catalog was read from this version of the project's file, or from no file.
    pub fn project_file_stamp(&self) -> Option<&Option<FileStamp>> {
        self.project_file_stamp.as_ref()
    }

    pub fn set_command_catalog(&mut self, project_file: Option<FileStamp>, catalog: Catalog) {
        self.project_file_stamp = Some(project_file);
        self.command_catalog = Arc::new(catalog);
    }

    /// Has the project's file and the branch read again.
    pub(super) fn reread_project(&mut self) {
        self.project_file_stamp = None;
        self.repository.is_stale = true;
    }

    /// Takes settings that have changed, with any edits to its agent's profile.
    pub fn apply_settings(&mut self, settings: &Settings) {
        self.reread_project();
        self.run
            .terminal
            .set_history_limit(settings.config.history_lines);
        if let Some(edited) = self
            .profile()
            .and_then(|old| settings.profiles.find_by_name(&old.name).ok())
        {
            self.run.tracker.replace_profile(edited);
        }
    }
}
