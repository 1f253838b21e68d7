//! Carries out what the views ask for.

use anyhow::{Context, Result, anyhow};

use super::Server;
use super::connection::Peer;
use super::cues::Resolved;
use super::os::find_program;
use crate::protocol::{Caller, Open, PaneId, Reply};
use crate::ui::{Effect, Program};

impl Server {
    pub(super) fn carry(&mut self, peer: Peer, effect: Effect) -> Result<()> {
        let now = self.now;
        match effect {
            Effect::Input(pane, input) => self
                .index(pane)
                .map(|at| self.panes[at].person(&input, now)),
            Effect::Cue {
                pane,
                steps,
                source,
            } => self.change(pane, |server, at| {
                let payloads = steps
                    .iter()
                    .map(|step| server.payload(at, step))
                    .collect::<Result<_>>()?;
                server.enqueue(at, payloads, source).map(drop)
            }),
            Effect::Press {
                pane,
                button,
                source,
            } => self.change(pane, |server, at| match server.press(at, button)? {
                Resolved::Cues(payloads, _) => server.enqueue(at, payloads, source).map(drop),
                Resolved::Answer(text) => Err(anyhow!(text)),
            }),
            Effect::Cancel { pane, cue } => self.change(pane, |server, at| {
                let count = server.panes[at]
                    .gate
                    .cancel(cue.as_deref(), "you cancelled it");
                (count > 0)
                    .then_some(())
                    .context("it is too late to cancel")
            }),
            Effect::EditCue { pane, cue, text } => self.change(pane, |server, at| {
                let payload = server.payload(at, &text)?;
                server.panes[at]
                    .gate
                    .edit(&cue, payload)
                    .map_err(|why| anyhow!(why))
            }),
            Effect::MoveCue { pane, cue, to } => self.change(pane, |server, at| {
                server.panes[at]
                    .gate
                    .reorder(&cue, to)
                    .map_err(|why| anyhow!(why))
            }),
            Effect::Resume(pane) => self.change(pane, |server, at| {
                server.panes[at].gate.resume();
                Ok(())
            }),
            Effect::Pause(pane) => self.change(pane, |server, at| {
                server.panes[at].gate.pause();
                Ok(())
            }),
            Effect::Retry(pane) => self.change(pane, |server, at| server.retry(at)),
            Effect::SendNow(pane) => self.change(pane, |server, at| server.panes[at].send_now(now)),
            Effect::InsertHeld(pane) => {
                self.change(pane, |server, at| server.panes[at].insert_held(now))
            }
            Effect::DiscardHeld(pane) => self.change(pane, |server, at| {
                server.panes[at].gate.take_held();
                Ok(())
            }),
            Effect::Continue(pane) => self.index(pane).map(|at| self.panes[at].wake()),
            Effect::Scan(pane) => self.change(pane, |server, at| {
                server.panes[at].scan(&server.settings.config);
                server.panes[at].checkout_stale = true;
                Ok(())
            }),
            Effect::Rename(pane, name) => self.change(pane, |server, at| {
                server.check_name(&name, Some(pane))?;
                server.panes[at].spec.name = name;
                Ok(())
            }),
            Effect::MovePane(pane, to) => self.change(pane, |server, at| {
                let (pane, view, to) = (
                    server.panes.remove(at),
                    server.views.remove(at),
                    to.min(server.panes.len()),
                );
                server.panes.insert(to, pane);
                server.views.insert(to, view);
                server.world += 1;
                Ok(())
            }),
            Effect::Restart(pane) => self.restart(peer, self.index(pane)?),
            Effect::Stop(pane) => self.stop(self.index(pane)?, Self::close),
            Effect::RemoveWorktree(pane) => self.remove_worktree(peer, self.index(pane)?),
            Effect::Open {
                command,
                cwd,
                worktree,
            } => self.run(
                peer,
                self.caller(peer),
                Open {
                    command,
                    cwd,
                    worktree,
                    ..Open::default()
                },
                None,
            ),
            Effect::Restore => self.restore(&self.caller(peer)).1,
            Effect::FindPrograms => {
                self.find_programs(peer);
                Ok(())
            }
            Effect::ForgetRestorable => {
                self.restorable.clear();
                self.world += 1;
                self.save();
                Ok(())
            }
            Effect::Copy(text) => {
                self.seats
                    .get_mut(&peer)
                    .into_iter()
                    .for_each(|seat| seat.say(|canvas, out| canvas.copy(&text, out)));
                Ok(())
            }
            Effect::Detach => {
                self.reply(
                    peer,
                    &Reply::Text("detached; run `cuebar` to come back".into()),
                );
                self.reply(peer, &Reply::Done);
                self.store.note_prefs(&self.prefs, now);
                self.unseat(peer);
                Ok(())
            }
        }
    }

    fn change(
        &mut self,
        pane: PaneId,
        change: impl FnOnce(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        change(self, self.index(pane)?)?;
        self.store.save_soon(self.now);
        self.index(pane).map(|at| self.refresh(at))
    }

    fn caller(&self, peer: Peer) -> Caller {
        self.seats
            .get(&peer)
            .map(|seat| seat.caller.clone())
            .unwrap_or_default()
    }

    pub(super) fn find_programs(&mut self, peer: Peer) {
        let Some(seat) = self.seats.get_mut(&peer) else {
            return;
        };
        let Caller { env, cwd, .. } = &seat.caller;
        let installed = self.settings.profiles.all().iter().filter_map(|profile| {
            let program = profile
                .programs
                .iter()
                .find(|program| find_program(program, env.get("PATH"), cwd).is_some())?;
            Some(Program {
                title: profile.title.clone(),
                command: vec![program.clone()],
            })
        });
        let demo = Program {
            title: "Demo agent".into(),
            command: vec![
                self.program.to_string_lossy().into_owned(),
                "demo-agent".into(),
            ],
        };
        let shell = Program {
            title: "Shell".into(),
            command: vec![
                env.get("SHELL")
                    .cloned()
                    .unwrap_or_else(|| "/bin/sh".into()),
            ],
        };
        seat.machine.programs = installed.chain([demo, shell]).collect();
        seat.invalidate();
    }
}
