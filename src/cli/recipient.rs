//! Sends typed requests to the server, and returns each answer in its own type.

use anyhow::{Context, Result, bail, ensure};

use super::{connect_for_pane, print, send_and_receive, session};
use crate::client::ServerConnection;
use crate::config::Paths;
use crate::protocol::{
    AnswerType, Caller, ClientMessage, Command, HostCommand, LandCommand, PaneCommand, PaneRef,
    RepositoryCommand, Request, RequestId, ServerMessage,
};

/// What one request is addressed to: the server, a pane, a repository or a host. `Table` is the enum
/// of the commands that it accepts.
pub struct Recipient<Table> {
    connection: ServerConnection,
    /// This process's environment and folder, for a request that starts a program.
    caller: Option<Caller>,
    /// Wraps a command for this recipient in a command for the server.
    wrap: Box<dyn FnOnce(Table) -> Command>,
}

impl Recipient<Command> {
    /// Addresses the server at the other end of `link`.
    pub fn server(connection: ServerConnection) -> Self {
        Self::new(connection, |command| command)
    }

    /// Addresses the server of the machine `host`, or with `None`, the local server.
    pub fn server_on(connection: ServerConnection, host: Option<String>) -> Self {
        Self::new(connection, move |command| command.on(host.as_ref()))
    }
}

impl Recipient<PaneCommand> {
    /// Addresses the pane with this name.
    pub fn pane(paths: &Paths, name: &str) -> Result<Self> {
        let (connection, pane) = (
            connect_for_pane(paths, name)?,
            PaneRef::Name(name.to_owned()),
        );
        Ok(Self::new(connection, |command| {
            Command::Pane(pane, command)
        }))
    }

    /// Addresses this pane's branch, for the commands that land it.
    pub fn branch(self) -> Recipient<LandCommand> {
        Recipient {
            connection: self.connection,
            caller: self.caller,
            wrap: Box::new(|command| (self.wrap)(PaneCommand::Land(command))),
        }
    }
}

impl Recipient<RepositoryCommand> {
    /// Addresses the repository that the current folder is in.
    pub fn repository(paths: &Paths) -> Result<Self> {
        let (connection, folder) = (
            ServerConnection::connect_or_start(paths)?,
            session::current_folder()?,
        );
        Ok(
            Self::new(connection, |command| Command::Repository(folder, command))
                .with_caller(session::current_caller()),
        )
    }

    /// Addresses the worktree that has this branch, for the commands that land it.
    pub fn branch(self, name: String) -> Recipient<LandCommand> {
        Recipient {
            connection: self.connection,
            caller: self.caller,
            wrap: Box::new(|command| (self.wrap)(RepositoryCommand::Land(name, command))),
        }
    }
}

impl Recipient<HostCommand> {
    /// Addresses the local server's connection to the machine with this name.
    pub fn host(paths: &Paths, name: &str) -> Result<Self> {
        let (connection, name) = (ServerConnection::connect_or_start(paths)?, name.to_owned());
        Ok(
            Self::new(connection, |command| Command::Host(name, command))
                .with_caller(session::current_caller()),
        )
    }
}

impl<Table> Recipient<Table> {
    fn new(connection: ServerConnection, wrap: impl FnOnce(Table) -> Command + 'static) -> Self {
        Self {
            connection,
            caller: None,
            wrap: Box::new(wrap),
        }
    }

    /// Sends `caller` with the request, so that a program that it starts inherits that environment.
    pub fn with_caller(self, caller: Caller) -> Self {
        Self {
            caller: Some(caller),
            ..self
        }
    }

    /// Sends a request and returns its answer. For an answer that the server may split, use
    /// [`Self::call_in_parts`].
    pub fn call<R: Request<Table = Table>>(self, request: R) -> Result<R::Answer> {
        let mut answer = None;
        self.call_in_parts(request, |part| {
            ensure!(
                answer.replace(part).is_none(),
                "the server gave more than one answer"
            );
            Ok(())
        })?;
        answer.context("the server gave no answer")
    }

    /// Sends a request and passes each part of its answer to `on_part`. The server sends a list of panes
    /// as one part for each pane, and splits a very long text between lines.
    pub fn call_in_parts<R: Request<Table = Table>>(
        self,
        request: R,
        mut on_part: impl FnMut(R::Answer) -> Result<()>,
    ) -> Result<()> {
        let message = ClientMessage::Command {
            id: RequestId::default(),
            command: (self.wrap)(request.into()),
            caller: self.caller,
        };
        send_and_receive(self.connection, &message, |reply| match reply {
            ServerMessage::Answer(_, answer) => match R::Answer::from_answer(answer) {
                Some(part) => on_part(part),
                None => bail!("the server gave an answer of the wrong type"),
            },
            other => print::server_message(other),
        })
    }
}
