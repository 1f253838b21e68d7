//! File descriptors that stay open through the `exec` of a reload.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};

use anyhow::{Result, ensure};
use rustix::io::{FdFlags, fcntl_setfd};

/// Has each descriptor stay open through an `exec`, or close at one again.
///
/// # Safety
/// They must all be open.
pub unsafe fn keep_open(descriptors: &[RawFd], keep: bool) -> Result<()> {
    let flags = if keep {
        FdFlags::empty()
    } else {
        FdFlags::CLOEXEC
    };
    for fd in descriptors {
        // SAFETY: the caller says that it is open.
        fcntl_setfd(unsafe { BorrowedFd::borrow_raw(*fd) }, flags)?;
    }
    Ok(())
}

/// Turns the descriptor numbers in a handover into owned descriptors, each at most once.
pub struct InheritedFds {
    adopted: BTreeSet<RawFd>,
    is_trial: bool,
}

impl InheritedFds {
    /// For the process that has inherited them.
    ///
    /// # Safety
    /// Each number that is adopted must be an inherited descriptor with no other owner.
    pub unsafe fn new() -> Self {
        Self {
            adopted: BTreeSet::new(),
            is_trial: false,
        }
    }

    /// For a trial, which has inherited none. It gets `/dev/null` for each.
    pub fn for_trial() -> Self {
        Self {
            adopted: BTreeSet::new(),
            is_trial: true,
        }
    }

    pub fn adopt(&mut self, fd: RawFd) -> Result<OwnedFd> {
        ensure!(self.adopted.insert(fd), "descriptor {fd} has two owners");
        if self.is_trial {
            return Ok(File::open("/dev/null")?.into());
        }
        // SAFETY: this only fails for a number that names nothing.
        let is_open = unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) } == 0;
        ensure!(is_open, "descriptor {fd} was not inherited");
        // SAFETY: it is open, the caller of `new` says that it has no owner, and it is adopted once.
        Ok(unsafe { OwnedFd::from_raw_fd(fd) })
    }
}
