//! What each command does. A command in `protocol/command.rs` has one `impl Handle` in this folder,
//! and the compiler checks that none is missing and that each answers with its declared type.

mod backlog;
mod changes;
mod consent;
mod inspect;
mod landing;
mod notes;
mod open;
mod orders;
mod pane;
mod pull_request;
mod queue;
mod restart;
mod restore;
mod review;
mod stop;
mod task;
mod terminal;
mod tools;
mod worktrees;

use std::cell::{Ref, RefMut};
use std::path::PathBuf;

pub use backlog::start_task;
pub use changes::{count_changes, record_snapshot, shared_snapshot_folder};
pub use landing::recover_landings;
pub use open::start_after_setup;
pub use pull_request::poll_pull_request;
pub use queue::continue_at_reset;
pub use restart::restart_if_nothing_is_lost;
pub use review::report_ended_reviews;
pub use stop::{close_pane, shut_down};

use super::pane::Pane;
use super::{CoreState, Origin};
use crate::protocol::{Answer, Command, Fault, Handle, HostInfo, PaneId, request};

pub async fn execute(core: &CoreState, command: Command, origin: Origin) -> Result<Answer, Fault> {
    command.dispatch(ServerHandler { core, origin }).await
}

/// The handler of a [`Command`].
struct ServerHandler<'a> {
    core: &'a CoreState,
    origin: Origin,
}

/// The handler of a command for one pane.
struct PaneHandler<'a> {
    core: &'a CoreState,
    origin: Origin,
    id: PaneId,
}

/// The handler of a command for the repository that a folder is in.
struct RepositoryHandler<'a> {
    core: &'a CoreState,
    origin: Origin,
    folder: PathBuf,
}

impl PaneHandler<'_> {
    fn pane(&self) -> Result<Ref<'_, Pane>, Fault> {
        self.core.pane(self.id)
    }

    fn pane_mut(&self) -> Result<RefMut<'_, Pane>, Fault> {
        self.core.pane_mut(self.id)
    }
}

impl Handle<request::Pane> for ServerHandler<'_> {
    async fn handle(self, request: request::Pane) -> Result<Answer, Fault> {
        let id = self.core.find_pane(&request.pane)?;
        request
            .command
            .dispatch(PaneHandler {
                core: self.core,
                origin: self.origin,
                id,
            })
            .await
    }
}

impl Handle<request::Repository> for ServerHandler<'_> {
    async fn handle(self, request: request::Repository) -> Result<Answer, Fault> {
        request
            .command
            .dispatch(RepositoryHandler {
                core: self.core,
                origin: self.origin,
                folder: request.folder,
            })
            .await
    }
}

/// The server's router takes the commands about hosts. They get here only from a linked machine.
fn refuse_relay_to_other_machines<T>() -> Result<T, Fault> {
    Err(Fault::refused(
        "a machine does not pass commands on to others",
    ))
}

impl Handle<request::Hosts> for ServerHandler<'_> {
    async fn handle(self, _: request::Hosts) -> Result<Vec<HostInfo>, Fault> {
        refuse_relay_to_other_machines()
    }
}

impl Handle<request::Host> for ServerHandler<'_> {
    async fn handle(self, _: request::Host) -> Result<Answer, Fault> {
        refuse_relay_to_other_machines()
    }
}

impl Handle<request::On> for ServerHandler<'_> {
    async fn handle(self, _: request::On) -> Result<Answer, Fault> {
        refuse_relay_to_other_machines()
    }
}
