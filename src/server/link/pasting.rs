//! Uploads an image that is pasted or dropped into a pane on another machine, and pastes its path there.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::{spawn_blocking, spawn_local};

use super::host::{Host, Then};
use super::mirror::{far_id, machine_of};
use crate::protocol::{Answer, Caller, Command, Fault, PaneCommand, PaneId, PaneRef, Uptime};
use crate::server::Handle;
use crate::system::{OffLoop, images};
use crate::term::{Code, Input, Key, Mods};

const READING: Duration = Duration::from_secs(5);

pub struct Pasting {
    pane: PaneId,
    /// How many images are on their way, and where those that have arrived are.
    left: usize,
    paths: Vec<String>,
    /// What has been typed into the pane since, which must follow the image.
    held: Vec<Input>,
    had_dialog: bool,
}

/// Takes the person's input for one of the host's panes.
pub fn input(
    host: &mut Host,
    pane: PaneId,
    input: Input,
    (server, caller): (Handle, Arc<Caller>),
    now: Uptime,
) {
    if let Some(pasting) = host.pasting.as_mut().filter(|pasting| pasting.pane == pane) {
        let is_stop = |key: &Key| {
            key.code == Code::Esc || (key.code, key.mods) == (Code::Char('c'), Mods::CTRL)
        };
        if matches!(&input, Input::Key(key) if is_stop(key)) {
            return give_up(host, "you pressed Esc or Ctrl+C", now);
        }
        return pasting.held.push(input);
    }
    let is_agent = host
        .mirror
        .panes
        .get(&pane)
        .is_some_and(|pane| pane.info.profile.is_some());
    let dropped = match &input {
        _ if !is_agent || host.pasting.is_some() || !host.is_usable(now) => {
            return host.input(pane, input, now);
        }
        Input::Paste(text) if let Some(paths) = images::dropped(text) => Some(paths),
        Input::Key(key)
            if (key.code, key.mods, key.release) == (Code::Char('v'), Mods::CTRL, false) =>
        {
            None
        }
        _ => return host.input(pane, input, now),
    };
    host.pasting = Some(Pasting {
        pane,
        left: 0,
        paths: Vec::new(),
        held: Vec::new(),
        had_dialog: has_dialog(host, pane),
    });
    let reading = spawn_blocking(move || {
        let off_loop = OffLoop::new(READING, Default::default());
        match dropped {
            Some(paths) => images::read(&off_loop, &paths),
            None => images::from_clipboard(&off_loop, &caller),
        }
    });
    spawn_local(async move {
        let read = reading
            .await
            .map_or(Err(Fault::Bug), |read| read.map_err(Fault::from));
        server.with(|server| {
            let (host, now) = (server.hosts.all.get_mut(&machine_of(pane))?, server.now);
            match read {
                Ok(Some(images)) => {
                    host.pasting.as_mut()?.left = images.len();
                    for (ending, data) in images {
                        host.command(
                            Then::Paste,
                            Command::Pane(
                                PaneRef::Id(far_id(pane)),
                                PaneCommand::Upload { ending, data },
                            ),
                            None,
                            now,
                        );
                    }
                }
                Ok(None) => finish(host, Ok(input), now),
                Err(fault) => finish(host, Err(fault), now),
            }
            Some(())
        });
    });
}

pub fn uploaded(host: &mut Host, answer: Result<Answer, Fault>, now: Uptime) {
    let Some(pasting) = &mut host.pasting else {
        return;
    };
    match answer {
        Ok(Answer::Text(path)) => pasting
            .paths
            .push(shlex::try_quote(&path).unwrap_or_default().into_owned()),
        other => return finish(host, Err(other.err().unwrap_or(Fault::Bug)), now),
    }
    if pasting.paths.len() == pasting.left {
        let paste = Input::Paste(pasting.paths.join(" "));
        finish(host, Ok(paste), now);
    }
}

pub fn give_up(host: &mut Host, why: &str, now: Uptime) {
    if host.pasting.is_some() {
        finish(host, Err(Fault::refused(why)), now);
    }
}

fn has_dialog(host: &Host, pane: PaneId) -> bool {
    host.mirror
        .panes
        .get(&pane)
        .is_some_and(|pane| pane.info.status.asks() || pane.shows_picker)
}

fn finish(host: &mut Host, first: Result<Input, Fault>, now: Uptime) {
    let Some(Pasting {
        pane,
        held,
        had_dialog,
        ..
    }) = host.pasting.take()
    else {
        return;
    };
    host.drop_uploads();
    let why = match first {
        Ok(_) if has_dialog(host, pane) && !had_dialog => "a dialog has opened".to_owned(),
        Ok(first) => {
            return [first]
                .into_iter()
                .chain(held)
                .for_each(|input| host.input(pane, input, now));
        }
        Err(fault) => fault.to_string(),
    };
    host.mirror
        .notify(pane, &format!("The image was not pasted: {why}"), now);
    held.iter()
        .for_each(|input| host.withhold(pane, input, now));
}
