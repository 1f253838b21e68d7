//! What a process keeps when it becomes another program: its descriptors and its children.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::Pid;

use crate::protocol::carry::Carried;

#[derive(Default)]
struct Ledger {
    /// The descriptors that have been packed, or unpacked.
    named: BTreeSet<RawFd>,
    /// Only the process that has inherited them may take them. A trial gets `/dev/null` for each.
    is_heir: bool,
}

thread_local! {
    static LEDGER: RefCell<Ledger> = RefCell::default();
}

/// Names a descriptor that its owner keeps open until the `exec`.
pub fn bequeath(fd: &impl AsRawFd) -> RawFd {
    LEDGER.with_borrow_mut(|ledger| ledger.named.insert(fd.as_raw_fd()));
    fd.as_raw_fd()
}

/// Takes the list of those that were named since the last call.
pub fn bequeathed() -> BTreeSet<RawFd> {
    LEDGER.take().named
}

/// Has each stay open through an `exec`, or close at one.
pub fn keep_open(descriptors: &BTreeSet<RawFd>, keep: bool) -> Result<()> {
    let flags = if keep {
        FdFlags::empty()
    } else {
        FdFlags::CLOEXEC
    };
    for fd in descriptors {
        // SAFETY: whoever named it keeps it open.
        fcntl_setfd(unsafe { BorrowedFd::borrow_raw(*fd) }, flags)?;
    }
    Ok(())
}

/// # Safety
/// The descriptors that are unpacked from now on must be inherited ones, with no other owner.
pub unsafe fn become_heir() {
    LEDGER.with_borrow_mut(|ledger| ledger.is_heir = true);
}

pub fn claim(fd: RawFd) -> Result<OwnedFd> {
    LEDGER.with_borrow_mut(|ledger| {
        ensure!(ledger.named.insert(fd), "descriptor {fd} has two owners");
        if !ledger.is_heir {
            return Ok(File::open("/dev/null")?.into());
        }
        // SAFETY: this fails for a number that names nothing.
        let is_open = unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) } == 0;
        ensure!(is_open, "descriptor {fd} was not inherited");
        // SAFETY: it is open, `become_heir` says that it has no owner, and it is claimed once.
        Ok(unsafe { OwnedFd::from_raw_fd(fd) })
    })
}

impl Carried for OwnedFd {
    type Packed = RawFd;

    fn pack(&self) -> Result<RawFd> {
        Ok(bequeath(self))
    }

    fn unpack(fd: RawFd) -> Result<Self> {
        claim(fd)
    }
}

impl Carried for Arc<OwnedFd> {
    type Packed = RawFd;

    fn pack(&self) -> Result<RawFd> {
        Ok(bequeath(self))
    }

    fn unpack(fd: RawFd) -> Result<Self> {
        claim(fd).map(Arc::new)
    }
}

impl Carried for Pid {
    type Packed = i32;

    fn pack(&self) -> Result<i32> {
        Ok(self.as_raw_pid())
    }

    fn unpack(pid: i32) -> Result<Self> {
        Pid::from_raw(pid.max(0)).context("a process has no id")
    }
}
