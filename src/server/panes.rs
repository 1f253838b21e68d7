//! Names, opens and restores panes.

use anyhow::{Result, anyhow, bail, ensure};

use super::Server;
use super::connection::Peer;
use super::os::{git, pty};
use super::pane::{Host, Pane, Spec};

use crate::protocol::{Caller, Open, PaneId, Reply, Window};
use crate::term::Size;
use crate::ui;

const MAX_PANES: usize = 200;
const DETACHED: Size = Size {
    cols: 120,
    rows: 36,
};

impl Server {
    /// Opens a pane for a peer. With a window, the peer then attaches.
    pub(super) fn run(
        &mut self,
        peer: Peer,
        caller: Caller,
        mut open: Open,
        window: Option<Window>,
    ) -> Result<()> {
        self.reload_settings();
        if let Some(problem) = self
            .settings
            .config_problem
            .as_ref()
            .filter(|_| !self.seats.contains_key(&peer))
        {
            bail!("{problem}");
        }
        if window.is_some() {
            self.refuse_nesting(&caller)?;
        }
        if let Some(branch) = open.worktree.take() {
            // No worktree is made for a pane that cannot open.
            pty::check(&self.spec_for(&open)?.command, &open.cwd, &caller.env)?;
            git::check_branch(&open.cwd, &branch)?;
            let folder = open.cwd.clone();
            self.job(
                move || git::add_worktree(&folder, &branch),
                move |server, made| {
                    if let Err(error) =
                        made.and_then(|cwd| server.run(peer, caller, Open { cwd, ..open }, window))
                    {
                        server.conclude(peer, Err(error));
                    }
                },
            );
            return Ok(());
        }
        let spec = self.spec_for(&open)?;
        let (id, name) = (spec.id, spec.name.clone());
        let window_size = window
            .map(|(cols, rows)| Size { cols, rows })
            .or(self.seats.get(&peer).map(|seat| seat.window));
        let at = self.open(spec, caller.clone(), window_size, false)?;
        self.last_pane = id.0;
        self.refresh(at);
        if let Some(window) = window {
            return self.seat(peer, caller, window, Some(id));
        }
        if let Some(seat) = self.seats.get_mut(&peer) {
            seat.show(id);
            return Ok(());
        }
        self.save();
        for problem in self.problems.clone() {
            self.reply(peer, &Reply::Warning(problem));
        }
        self.reply(peer, &Reply::Text(name));
        self.conclude(peer, Ok(()));
        Ok(())
    }

    fn spec_for(&self, open: &Open) -> Result<Spec> {
        let profiles = &self.settings.profiles;
        let profile = match &open.profile {
            Some(name) => Some(profiles.named(name)?),
            None => profiles.for_command(&open.command),
        };
        let program = open
            .command
            .first()
            .and_then(|word| word.rsplit('/').next())
            .unwrap_or_default();
        let name = match &open.name {
            Some(name) => self.check_name(name, None).map(|()| name.clone())?,
            None => self.free_name(profile.as_ref().map_or(program, |profile| &profile.name)),
        };
        Ok(Spec {
            id: PaneId(self.last_pane + 1),
            name,
            command: open.command.clone(),
            cwd: open.cwd.clone(),
            profile: profile.map(|profile| profile.name.clone()),
            size: open.size,
            conversation: None,
            agent_folder: None,
        })
    }

    pub(super) fn check_name(&self, name: &str, own: Option<PaneId>) -> Result<()> {
        let fits = (1..=64).contains(&name.chars().count())
            && name.trim() == name
            && !name.starts_with('-')
            && !name.contains(|c: char| c == ',' || c.is_control());
        ensure!(
            fits,
            "{name:?} cannot name a pane: use 1 to 64 characters, with no comma and no leading dash"
        );
        ensure!(
            !self
                .named(name)
                .is_ok_and(|at| Some(self.panes[at].spec.id) != own),
            "there is a pane named {name:?} already"
        );
        Ok(())
    }

    fn free_name(&self, wish: &str) -> String {
        let base: String = wish
            .trim_start_matches('-')
            .trim()
            .chars()
            .filter(|c| *c != ',' && !c.is_control())
            .take(60)
            .collect();
        let base = if base.is_empty() { "pane".into() } else { base };
        let numbered = (2..).map(|number| format!("{base}-{number}"));
        std::iter::once(base.clone())
            .chain(numbered)
            .find(|name| self.named(name).is_err())
            .unwrap_or_default()
    }

    fn open(
        &mut self,
        spec: Spec,
        caller: Caller,
        window: Option<Size>,
        again: bool,
    ) -> Result<usize> {
        ensure!(!self.closing, "the server is shutting down");
        ensure!(
            self.panes.len() < MAX_PANES,
            "there are {MAX_PANES} panes already; stop one first"
        );
        let fitted = |window| ui::pane_size(window, &self.settings.config, self.panes.len() + 1);
        let asked = spec.size.map(|(cols, rows)| Size { cols, rows });
        let size = window
            .map(fitted)
            .or(asked)
            .or(self.latest_seat().map(|seat| fitted(seat.window)))
            .unwrap_or(DETACHED);
        let mut pane = Pane::new(spec, caller, size, self.now);
        pane.launch(&self.host(), again, self.now)?;
        // The names of its commands decide which of the project's may be used.
        if pane.read_project(&self.settings.config) {
            pane.scan(&self.settings.config);
        }
        self.views.push(pane.view());
        self.panes.push(pane);
        self.world += 1;
        self.store.save_soon(self.now);
        self.announce(self.panes.len() - 1, None);
        Ok(self.panes.len() - 1)
    }

    pub(super) fn host(&self) -> Host<'_> {
        let (profiles, history_lines) =
            (&self.settings.profiles, self.settings.config.history_lines);
        Host {
            paths: &self.paths,
            program: &self.program,
            profiles,
            palette: &self.palette,
            history_lines,
        }
    }

    /// Returns the panes that opened. Those that could not stay on offer.
    pub(super) fn restore(&mut self, caller: &Caller) -> (Vec<usize>, Result<()>) {
        let (mut opened, mut faults) = (Vec::new(), Vec::from_iter(self.store.unreadable.clone()));
        for saved in std::mem::take(&mut self.restorable) {
            let spec = Spec {
                name: self.free_name(&saved.spec.name),
                ..saved.spec.clone()
            };
            match self.open(spec, caller.clone(), None, true) {
                Ok(at) => {
                    self.panes[at]
                        .gate
                        .restore(saved.queue, saved.held, saved.in_flight);
                    opened.push(at);
                }
                Err(error) => {
                    faults.push(format!("cannot restore {}: {error:#}", saved.spec.name));
                    self.restorable.push(saved);
                }
            }
        }
        opened.iter().for_each(|at| self.refresh(*at));
        self.world += 1;
        self.save();
        (
            opened,
            if faults.is_empty() {
                Ok(())
            } else {
                Err(anyhow!(faults.join("\n")))
            },
        )
    }
}
