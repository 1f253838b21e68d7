//! Opens the person's shell, or a tool of theirs, in a pane's folder. The window shows it over that pane.

use super::{PaneHandler, open};
use crate::core::Origin;
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::git::{self, Git};
use crate::persist::Spec;
use crate::protocol::pane_request::{RunTool, Shell};
use crate::protocol::{Fault, Handle, Opened};
use crate::system::{consent, shell};

impl PaneHandler<'_> {
    /// Opens a pane that is named after `name`, with this pane's size.
    async fn open_over(&self, name: &str, spec: Spec, origin: Origin) -> Result<Opened, Fault> {
        let spec = Spec {
            name: self.core.panes().choose_name(None, name)?,
            id: self.core.next_pane_id(),
            ..spec
        };
        let origin = Origin {
            size_in_opening_window: Some(self.pane()?.current_run().wanted_size()),
            ..origin
        };
        let pane = open::launch_pane(self.core, spec, &origin, false).await?;
        Ok(open::add_pane(self.core, pane))
    }
}

impl Handle<Shell> for PaneHandler<'_> {
    async fn handle(self, _: Shell) -> Result<Opened, Fault> {
        let chosen = self.origin.caller.env.get("SHELL");
        let shell = chosen
            .filter(|shell| !shell.is_empty())
            .map_or("/bin/sh", String::as_str);
        let spec = Spec {
            command: vec![shell.into()],
            cwd: self.pane()?.folder().into(),
            closes_when_left: true,
            ..Spec::default()
        };
        let name = shell.rsplit('/').next().unwrap_or_default();
        self.open_over(name, spec, self.origin.clone()).await
    }
}

impl Handle<RunTool> for PaneHandler<'_> {
    async fn handle(self, tool: RunTool) -> Result<Opened, Fault> {
        let (pane_name, folder, caller) = {
            let pane = self.pane()?;
            (
                pane.name().to_owned(),
                pane.folder().to_owned(),
                self.core.environment_of(&pane),
            )
        };
        let paths = self.core.paths.clone();
        let preparing = self
            .core
            .job("preparing the tool", SHORT_JOB_TIMEOUT, move |off_loop| {
                if tool.is_projects {
                    let project = || git::project_root(&Git::new(off_loop, &folder));
                    consent::require(off_loop, &paths, project, std::slice::from_ref(&tool.text))?;
                }
                let place = git::shell_place(off_loop, pane_name, folder.clone());
                Ok(Spec {
                    command: shell::tool_command_line(&tool.text, &place),
                    cwd: folder,
                    ..Spec::default()
                })
            });
        let origin = Origin {
            caller,
            closes_when_done: true,
            ..Origin::default()
        };
        self.open_over(&tool.name, preparing.await?, origin).await
    }
}
