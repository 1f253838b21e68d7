//! Copies a window's text to the clipboard, one copy at a time: through the attached client if its desktop
//! has a clipboard program, and otherwise with an escape sequence to the terminal.

use std::collections::VecDeque;

use tokio::sync::oneshot;
use tokio::task::{spawn_blocking, spawn_local};

use crate::protocol::{Answer, ClientId, Copied, Desktop, Fault, RequestId, ServerMessage, Ticket};
use crate::server::{Server, ServerHandle};
use crate::term::Canvas;
use crate::ui::ClipboardContent;

/// The longest text that a terminal with clipboard support is trusted to copy. It may drop a longer one.
const MAX_RELIABLE_COPY_BYTES: usize = 100_000;
/// The longest text that is sent to the terminal's clipboard, since frames have to wait behind it.
const MAX_TERMINAL_COPY_BYTES: usize = 16 << 20;

/// A window's pending clipboard copies.
#[derive(Default)]
pub struct CopyQueue {
    /// The queued copies, each with the request to answer. A copy made by a pane's program has no request.
    waiting: VecDeque<(Option<RequestId>, ClipboardContent)>,
    /// Whether a task is working through the queue.
    has_task: bool,
    /// Passes the client's result for the current copy to the task.
    client_answer: Option<oneshot::Sender<Desktop>>,
}

impl CopyQueue {
    pub fn add(&mut self, request: Option<RequestId>, clip: ClipboardContent) {
        // A program that copies without end must not build up a queue.
        self.waiting.retain(|(request, _)| request.is_some());
        self.waiting.push_back((request, clip));
    }

    pub fn is_busy(&self) -> bool {
        self.has_task || !self.waiting.is_empty()
    }

    /// Returns true if copies are queued and no task handles them. The caller must then call [`start`].
    pub fn claim_task(&mut self) -> bool {
        let is_needed = !self.has_task && !self.waiting.is_empty();
        self.has_task |= is_needed;
        is_needed
    }

    fn next(&mut self) -> Option<(Option<RequestId>, ClipboardContent)> {
        self.has_task = !self.waiting.is_empty();
        self.waiting.pop_front()
    }

    /// Tells the copy task whether the client's desktop clipboard accepted the text.
    pub fn handle_client_answer(&mut self, desktop: Desktop) {
        if let Some(task) = self.client_answer.take() {
            // The task ends early only with the server.
            let _ = task.send(desktop);
        }
    }
}

/// Spawns the task that works through a window's copy queue.
pub fn start(server: ServerHandle, client: ClientId) {
    spawn_local(async move {
        let next = |server: &mut Server| server.windows.all.get_mut(&client)?.copies.next();
        while let Some((request, clip)) = server.with(next).flatten() {
            let answer = copy(&server, client, clip).await;
            if let Some(request) = request {
                server.with(|server| {
                    server.deliver_window_answer(Ticket { client, request }, answer)
                });
            }
        }
    });
}

/// Copies one text: first through the client, then through the terminal if needed.
async fn copy(
    server: &ServerHandle,
    client: ClientId,
    clip: ClipboardContent,
) -> Result<Answer, Fault> {
    let made = spawn_blocking(move || {
        let text = clip.into_text();
        (!text.trim().is_empty()).then(|| (text.chars().count(), text.clone(), text))
    });
    let (characters, for_client, text) = made
        .await
        .map_err(|_| Fault::Bug)?
        .ok_or(Fault::refused("Nothing was copied: the text is blank"))?;

    let (sender, client_answer) = oneshot::channel();
    let asked = server.with(|server| {
        let window = server.windows.all.get_mut(&client)?;
        window.copies.client_answer = Some(sender);
        server.clients.send(client, ServerMessage::Copy(for_client));
        let is_multiplexed = ["TMUX", "STY", "ZELLIJ"]
            .iter()
            .any(|name| window.caller.env.contains_key(*name));
        Some((is_multiplexed, window.canvas.supports_clipboard()))
    });
    let gone = || Fault::refused("the terminal has gone");
    let (is_multiplexed, takes_copies) = asked.flatten().ok_or_else(gone)?;
    let desktop = client_answer.await.map_err(|_| gone())?;

    let is_taken = desktop == Desktop::Took;
    let fits = text.len() <= MAX_TERMINAL_COPY_BYTES;
    if !is_taken && !fits {
        return Err(Fault::refused(
            "Nothing was copied: it is too long for the terminal. Save it with `cuebar read`",
        ));
    }
    let is_advertised = takes_copies && !is_multiplexed && text.len() <= MAX_RELIABLE_COPY_BYTES;
    // A multiplexer may be attached from another machine than its variables say.
    if fits && (!is_taken || is_multiplexed) {
        let sequence = spawn_blocking(move || Canvas::copy(&text))
            .await
            .map_err(|_| Fault::Bug)?;
        server.with(|server| {
            if let Some(window) = server.windows.all.get_mut(&client) {
                window.queue_sequence(|_, out| out.extend(sequence.as_bytes()));
            }
        });
    }
    Ok(Answer::Copied(Copied {
        characters,
        doubt: (!is_taken && !is_advertised).then_some(desktop),
    }))
}
