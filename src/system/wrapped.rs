//! Finds the user's own command for a setting that cuebar's hook has replaced, so that the hook can run
//! that command too. Claude Code's status line is such a setting.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::Value;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::OffLoop;
use crate::agent::{AgentContext, FileReader, WrappedCommand};

/// How many ancestor processes are searched for the agent, which runs a hook through one or two shells.
const MAX_ANCESTORS: usize = 4;

/// Looks up the user's own command in the agent's settings. `lookup_file` was written at launch and says
/// where to look. `input` is the JSON that the agent passed to the hook.
pub fn own_command(off_loop: &OffLoop, lookup_file: &Path, input: &[u8]) -> Option<String> {
    let wrapped: WrappedCommand = serde_json::from_str(&off_loop.read(lookup_file).ok()?).ok()?;
    let input: Value = serde_json::from_slice(input).ok()?;
    let cwd = match &wrapped.settings.cwd_pointer {
        Some(pointer) => input.pointer(pointer)?.as_str()?.into(),
        None => std::env::current_dir().ok()?,
    };
    let env = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let user = rustix::process::geteuid().as_raw();
    let found = wrapped.find(&AgentContext {
        cwd: &cwd,
        env: &env.collect(),
        arguments: &(wrapped.settings.flag.as_deref())
            .and_then(ancestor_arguments_with)
            .unwrap_or_default(),
        files: off_loop,
        is_owned_by_user: &|path| path.metadata().is_ok_and(|metadata| metadata.uid() == user),
    })?;
    Some(found["command"].as_str()?.to_owned())
}

/// Returns the command line of the nearest ancestor process that has `flag`. It can differ from the one
/// that cuebar launched, because a wrapper script may add arguments.
fn ancestor_arguments_with(flag: &str) -> Option<Vec<String>> {
    let (mut system, mut pid) = (System::new().ok()?, std::os::unix::process::parent_id());
    for _ in 0..MAX_ANCESTORS {
        let id = Pid::from_u32(pid);
        let refresh = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, refresh);
        let process = system.process(id)?;
        if process.cmd().iter().any(|word| word == flag) {
            let words = process.cmd().iter();
            return Some(words.map(|word| word.to_string_lossy().into()).collect());
        }
        pid = process.parent()?.as_u32();
    }
    None
}
