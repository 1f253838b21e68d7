//! Lists what a project wants a shell to run, and stores the person's consent to it.

use super::ServerHandler;
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::git::{self, Git};
use crate::protocol::request::{Agree, ListUnagreed};
use crate::protocol::{Fault, Handle, Project, ShellText};
use crate::system::consent;

impl Handle<ListUnagreed> for ServerHandler<'_> {
    async fn handle(self, ListUnagreed { folder }: ListUnagreed) -> Result<Vec<ShellText>, Fault> {
        let (paths, settings) = (self.core.paths.clone(), self.core.settings());
        let reading = self
            .core
            .job("reading the project", SHORT_JOB_TIMEOUT, move |off_loop| {
                let texts = Project::load(&folder, &settings.config, &[]).shell_commands();
                consent::unapproved_commands(
                    off_loop,
                    &paths,
                    || git::project_root(&Git::new(off_loop, &folder)),
                    &texts,
                )
            });
        reading.await
    }
}

impl Handle<Agree> for ServerHandler<'_> {
    async fn handle(self, Agree { texts }: Agree) -> Result<(), Fault> {
        let paths = self.core.paths.clone();
        self.core
            .job("storing your answer", SHORT_JOB_TIMEOUT, move |off_loop| {
                consent::agree(off_loop, &paths, &texts)
            })
            .await
    }
}
