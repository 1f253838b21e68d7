//! Every command that a window or a script can give, with the type of its answer.
//! `typed.rs` explains the tables.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::typed::commands;
use super::*;

commands! {
    /// A command for a server.
    enum Command, mod request {
        /// Opens a pane.
        Open(open: super::Open) -> Opened;
        /// Queues a task, which starts as soon as a place is free.
        Task(task: NewTask) -> Opened;
        /// Queues cues in one pane or several.
        Send(order: Order) -> Vec<Placement>;
        /// Runs a command on one pane.
        Pane(pane: PaneRef, command: PaneCommand) -> Answer, as command;
        /// Lists the open panes.
        List -> Vec<PaneInfo>;
        /// Lists the programs that a new pane can run.
        FindPrograms -> Vec<Program>;
        /// Says which of these folders exist.
        FindFolders(folders: Vec<PathBuf>) -> Vec<PathBuf>;
        /// Lists the earlier panes that can be restored.
        ListRestorable -> Vec<Restorable>;
        /// Opens these earlier panes, or with none named, the latest of each name.
        Restore(panes: Vec<PaneRef>) -> Restored;
        /// As `Restore`, with the person's consent to another endpoint or account.
        RestoreAnyway(panes: Vec<PaneRef>) -> Restored;
        /// Drops these earlier panes, or with none named, all.
        Forget(panes: Vec<PaneRef>) -> ();
        /// Lists the shell commands of this folder's project that the person has not allowed.
        ListUnagreed(folder: PathBuf) -> Vec<ShellText>;
        /// Allows these shell commands. It is sent only once the person has read them and said yes.
        Agree(texts: Vec<ShellText>) -> ();
        /// Lists the other machines.
        Hosts -> Vec<HostInfo>;
        /// Runs a command about the connection to another machine.
        Host(name: String, command: HostCommand) -> Answer, as command;
        /// Sends a command that names no pane to another machine.
        On(host: String, command: Box<Command>) -> Answer, as command;
        /// A command about the repository that this folder is in.
        Repository(folder: PathBuf, command: RepositoryCommand) -> Answer, as command;
    }
}

commands! {
    /// A command for one pane.
    enum PaneCommand, mod pane_request {
        /// Cancels one cue, or all.
        Cancel(cue: Option<CueId>) -> ();
        /// Cancels the cues of a sender that has stopped waiting. A cue in flight still runs to its
        /// receipt.
        Withdraw(cues: Vec<CueId>, why: String) -> ();
        /// Changes a queued cue's text, and with `when`, what it waits for.
        EditCue(cue: CueId, text: String, when: Option<When>) -> ();
        /// Lets a cue skip what it waits for now. `seen` is the wait that the person was shown.
        GoOn(cue: CueId, seen: Option<Reason>) -> ();
        /// Queues a cue that tells the agent to go on once its usage limit has reset.
        ContinueAtReset -> ();
        /// Tells the agent to take up a turn that was cut short, ahead of all queued cues, and resumes the queue.
        TellToGoOn -> ();
        /// Moves a queued cue to this position in the queue.
        MoveCue(cue: CueId, place: usize) -> ();
        /// Pauses the queue.
        Pause -> ();
        /// Resumes the queue, or gives the go-ahead to a cue that waits for one.
        Resume -> ();
        /// Queues again the cue whose turn did not complete.
        Retry -> ();
        /// Sends the first cue although cuebar cannot tell that the agent is ready.
        SendNow -> ();
        /// Keeps text in the bar that the person typed and that did not reach the agent.
        Park(text: String) -> ();
        /// Pastes the text kept in the bar into the agent's input box.
        InsertHeld -> ();
        /// Discards the text kept in the bar.
        DiscardHeld -> ();
        /// Wakes a suspended agent, or starts one whose setup has failed.
        Continue -> ();
        /// Reads the project's file again if it has changed. With `commands`, also reads the branch
        /// and the agent's commands and skills.
        Rescan { commands: bool } -> ();
        /// Brings the pane's details up to date with all that its program has written.
        Observe -> ();
        Rename(name: String) -> ();
        /// Gives the pane this place in the list of panes.
        Move(place: usize) -> ();
        /// Restarts the pane's program.
        Restart -> ();
        /// Ends the pane's processes and closes it. The answer names any that were left running.
        Stop -> Option<String>;
        Land(command: LandCommand) -> Answer, as command;
        /// Opens the person's shell in the pane's folder.
        Shell -> Opened;
        /// Opens a pane that runs a custom command's `run` in this pane's folder. A project's needs consent.
        RunTool { name: String, text: String, is_projects: bool } -> Opened;
        /// Has another agent review this pane's changes.
        ReviewWith(reviewer: Reviewer) -> Vec<Placement>;
        /// Queues the review findings that the person has read. With `None`, discards the pending findings.
        Findings(read: Option<super::Findings>) -> Option<Vec<Placement>>;
        /// Marks the turns up to this time as seen. It is in milliseconds since 1970.
        SawTurns(time: u64) -> ();
        /// Copies the history of a pane on another machine to this one, so that it can be scrolled.
        FetchHistory -> ();
        /// Stores an image for the pane's agent, and answers with its path. `ending` is the file's
        /// extension, and `data` is Base64.
        Upload { ending: String, data: String } -> String;
        /// Reads the pane's lines of the cue log.
        Log -> Vec<LogEntry>;
        /// Reads the screen as text, with or without the history above it.
        Read { history: bool } -> String;
        /// Reads a page of the conversation.
        Turns(query: TurnQuery) -> TurnPage;
        /// Opens a pane with a copy of this one's conversation.
        Fork { name: Option<String> } -> Opened;
        Changes(command: ChangesCommand) -> Answer, as command;
        /// Lists the conditions of the gate, and whether each holds.
        Explain -> Vec<Condition>;
        /// Records the screen, for a bug report or a test.
        Capture -> super::Capture;
    }
}

commands! {
    /// A command of the Changes view, for one pane.
    enum ChangesCommand, mod changes_request {
        /// Computes the diff for this scope.
        Diff(scope: Scope) -> Arc<super::Diff>;
        /// Lists what each turn changed, oldest first.
        Turns -> Vec<TurnChanges>;
        /// Replaces the note with this id, or with no id, adds one.
        PutNote(id: Option<NoteId>, note: Note) -> ();
        RemoveNote(id: NoteId) -> ();
        /// Queues the person's own notes that are not queued yet, as one cue.
        SendNotes(source: Source) -> Vec<Placement>;
        /// As `SendNotes`, with those notes by others that the person has `read`.
        SendReadNotes { source: Source, read: Vec<NoteId> } -> Vec<Placement>;
        /// Marks this version of a file as seen. With `None`, removes the mark.
        See { path: String, version: Option<String> } -> ();
        /// Opens a pane with the person's editor on this line.
        Edit { path: String, line: u32 } -> Opened;
    }
}

commands! {
    /// A command about landing a pane's branch. The text that it answers with is for the person.
    enum LandCommand, mod land_request {
        /// Says what landing would do.
        Plan -> Box<Landing>;
        /// Merges the branch into its base.
        /// Fetches the base's upstream. The answer says why, if that failed.
        Fetch -> Option<String>;
        /// Dismisses the failures and stops of every pane in the worktree, open or closed.
        Dismiss -> ();
        /// Stops the landing that is under way, unless the base has begun to move.
        CallOff -> ();
        /// Commits all uncommitted work, unless there is more than the paths that the person has `seen`.
        Commit { message: String, seen: Vec<String> } -> ();
        /// Lands the branch. `tip` is the commit that the person was shown. With `no_verify`, failed work,
        /// conflict markers, the hooks and the check do not stop it.
        Merge { squash: bool, tip: Option<String>, #[serde(default)] no_verify: bool } -> String;
        /// Pushes the branch, and opens a pull request unless it has one.
        Push -> String;
        /// As `Push`, unless the commit or the destination is not the one that the person was shown.
        PushShown { tip: String, destination: String } -> String;
    }
}

commands! {
    /// A command about a repository's worktrees.
    enum RepositoryCommand, mod repository_request {
        /// Lists its branches and worktrees. With `counts`, also counts each worktree's changes.
        Survey { counts: bool } -> Repository;
        /// Says what removing the worktree with this branch or folder would lose.
        PlanRemoval(which: String) -> Box<Removal>;
        /// Stops the worktree's panes and removes it, unless more would be lost than was agreed.
        Remove(agreed: Box<Removal>) -> String;
        /// A command about landing the worktree with this branch or folder, which need have no pane.
        Land(which: String, command: LandCommand) -> Answer, as command;
        /// Takes back the latest landing. With `branch`, only if it was that branch's.
        Undo { branch: Option<String> } -> String;
    }
}

commands! {
    /// A command about another machine.
    enum HostCommand, mod host_request {
        /// Remembers the host. It is answered once the host is connected, or has failed to be.
        Connect -> ();
        /// Opens a pane on this machine in which `ssh` can ask the person.
        LogIn -> Opened;
        /// Forgets the host. Its panes keep running.
        Forget -> ();
    }
}

impl Command {
    /// Wraps the command so that it runs on `host`. With `None`, returns it unchanged.
    pub fn on(self, host: Option<&String>) -> Self {
        match host {
            Some(host) => Self::On(host.clone(), Box::new(self)),
            None => self,
        }
    }

    /// Whether the command changes no stored state, so that its answer need not wait for the disk.
    pub fn is_read_only(&self) -> bool {
        use PaneCommand::{Capture, Explain, Log, Observe, Read, Turns};
        matches!(
            self,
            Self::List
                | Self::ListRestorable
                | Self::FindPrograms
                | Self::FindFolders(_)
                | Self::Pane(
                    _,
                    Read { .. } | Turns(_) | Log | Explain | Capture | Observe
                )
        )
    }
}
