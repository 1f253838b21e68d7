//! Answers the command line.

use anyhow::{Result, ensure};

use super::Server;
use super::connection::Peer;
use crate::protocol::{Reply, Request};
use crate::term::Size;

/// Whether a request has had its last reply.
enum Answer {
    Now(Option<Reply>),
    Later,
}

impl Server {
    pub(super) fn request(&mut self, peer: Peer, request: Request) {
        match self.answer(peer, request) {
            Ok(Answer::Later) => {}
            Ok(Answer::Now(reply)) => {
                reply.inspect(|reply| self.reply(peer, reply));
                self.reply(peer, &Reply::Done);
            }
            Err(error) => self.reply(peer, &Reply::Error(format!("{error:#}"))),
        }
    }

    fn answer(&mut self, peer: Peer, request: Request) -> Result<Answer> {
        let now = self.now;
        let reply = match request {
            Request::Resize((cols, rows)) => {
                self.seats
                    .get_mut(&peer)
                    .into_iter()
                    .for_each(|seat| seat.resize(Size { cols, rows }));
                return Ok(Answer::Later);
            }
            Request::Withdraw => {
                self.withdraw(peer, "withdrawn by its sender");
                return Ok(Answer::Later);
            }
            Request::Attach {
                caller,
                window,
                open: None,
            } => {
                return self
                    .seat(peer, caller, window, None)
                    .map(|()| Answer::Later);
            }
            Request::Attach {
                caller,
                window,
                open: Some(open),
            } => {
                return self
                    .run(peer, caller, open, Some(window))
                    .map(|()| Answer::Later);
            }
            Request::Run { caller, open } => {
                return self.run(peer, caller, open, None).map(|()| Answer::Later);
            }
            Request::Send(order) => return self.order(peer, order).map(|()| Answer::Later),
            Request::Wait { pane, wanted } => {
                return self.wait(peer, &pane, wanted).map(|()| Answer::Later);
            }
            Request::Events { pane } => {
                return self
                    .subscribe(peer, pane.as_deref())
                    .map(|()| Answer::Later);
            }
            Request::Stop { pane } => {
                self.stop(self.named(&pane)?, move |server, at| {
                    server.close(at);
                    server.conclude(peer, Ok(()));
                })?;
                return Ok(Answer::Later);
            }
            Request::List => {
                (0..self.panes.len()).for_each(|at| self.refresh(at));
                Some(Reply::Panes(
                    self.views.iter().map(|view| view.info.clone()).collect(),
                ))
            }
            Request::Read { pane, history } => Some(Reply::Text(
                self.panes[self.named(&pane)?].terminal.text(history),
            )),
            Request::Explain { pane } => {
                let at = self.named(&pane)?;
                Some(Reply::Explained(self.panes[at].explain(now)))
            }
            Request::Capture { pane } => {
                let at = self.named(&pane)?;
                Some(Reply::Captured(self.panes[at].capture(now)))
            }
            Request::Cancel { pane, cue } => {
                let at = self.named(&pane)?;
                let count = self.panes[at]
                    .gate
                    .cancel(cue.as_deref(), "cancelled from the command line");
                ensure!(
                    count > 0 || cue.is_none(),
                    "{pane} has no cue {} that can still be withdrawn",
                    cue.unwrap_or_default()
                );
                self.refresh(at);
                None
            }
            Request::Resume { pane } => {
                let at = self.named(&pane)?;
                self.panes[at].gate.resume();
                self.refresh(at);
                None
            }
            Request::Pause { pane } => {
                let at = self.named(&pane)?;
                self.panes[at].gate.pause();
                self.refresh(at);
                None
            }
            Request::Retry { pane } => {
                let at = self.named(&pane)?;
                self.retry(at)?;
                self.refresh(at);
                None
            }
            Request::Restore { caller } => {
                let (opened, result) = self.restore(&caller);
                for name in opened
                    .into_iter()
                    .map(|at| self.panes[at].spec.name.clone())
                    .collect::<Vec<_>>()
                {
                    self.reply(peer, &Reply::Text(name));
                }
                result.map(|()| None)?
            }
            Request::Hook { run, event } => {
                if let Some(at) = self.panes.iter().position(|pane| pane.token == run) {
                    self.panes[at].hook(&event, now);
                    self.refresh(at);
                }
                None
            }
        };
        Ok(Answer::Now(reply))
    }
}
