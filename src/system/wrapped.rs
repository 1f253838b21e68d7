//! Inside an agent's hook: looks up the person's own command, which the hook then runs.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::Value;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::OffLoop;
use crate::agent::{Files, Surroundings, Wrapped};

/// The agent runs a hook through a shell or two.
const MAX_ANCESTORS: usize = 4;

/// `note` is the file that the launch wrote, and `input` is what the agent gave the hook.
pub fn own_command(off_loop: &OffLoop, note: &Path, input: &[u8]) -> Option<String> {
    let wrapped: Wrapped = serde_json::from_str(&off_loop.read(note).ok()?).ok()?;
    let input: Value = serde_json::from_slice(input).ok()?;
    let cwd = match &wrapped.settings.cwd {
        Some(pointer) => input.pointer(pointer)?.as_str()?.into(),
        None => std::env::current_dir().ok()?,
    };
    let env = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let user = rustix::process::geteuid().as_raw();
    let found = wrapped.find(&Surroundings {
        cwd: &cwd,
        env: &env.collect(),
        arguments: &(wrapped.settings.flag.as_deref())
            .and_then(arguments_with)
            .unwrap_or_default(),
        files: off_loop,
        is_own: &|path| path.metadata().is_ok_and(|about| about.uid() == user),
    })?;
    Some(found["command"].as_str()?.to_owned())
}

/// The arguments of the nearest ancestor that has this flag. A wrapper may have added some.
fn arguments_with(flag: &str) -> Option<Vec<String>> {
    let (mut system, mut pid) = (System::new().ok()?, std::os::unix::process::parent_id());
    for _ in 0..MAX_ANCESTORS {
        let id = Pid::from_u32(pid);
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
        let process = system.process(id)?;
        if process.cmd().iter().any(|word| word == flag) {
            let words = process.cmd().iter();
            return Some(words.map(|word| word.to_string_lossy().into()).collect());
        }
        pid = process.parent()?.as_u32();
    }
    None
}
