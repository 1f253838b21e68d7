//! Gives each task a range of ports that no other task has.

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result};

use super::OffLoop;
use crate::config::ensure_private_folder;

const PORTS_PER_TASK: u16 = 10;
/// Above the ports that programs choose by default, and below those that the system hands out.
const PORTS: std::ops::Range<u16> = 20_000..32_000;

/// Claims a free range for `owner`, and passes its first port to `keep`, which must store it.
///
/// A claim is a link in the folder `claims`, from the port's number to the owner. It has lapsed once
/// `has_port` says that the owner no longer has that port.
pub fn claim(
    _: &OffLoop,
    claims: &Path,
    owner: &Path,
    has_port: impl Fn(&Path, u16) -> bool,
    keep: impl FnOnce(u16) -> Result<u16>,
) -> Result<u16> {
    ensure_private_folder(claims)?;
    let lock = File::open(claims)?;
    lock.lock()?;
    let link = |port: u16| claims.join(port.to_string());
    let is_claimed = |port| {
        link(port)
            .read_link()
            .is_ok_and(|owner| has_port(&owner, port))
    };
    let can_listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    let port = PORTS
        .step_by(PORTS_PER_TASK.into())
        .find(|&first| !is_claimed(first) && (first..first + PORTS_PER_TASK).all(can_listen))
        .context("no range of ports is free")?;
    let _ = std::fs::remove_file(link(port));
    std::os::unix::fs::symlink(owner, link(port))?;
    keep(port)
}
