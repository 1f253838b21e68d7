//! Moves the server out of the macOS login session that started it.
//!
//! A process finds system services, such as DNS and the user database, through its Mach bootstrap port. A
//! login session's port dies at logout, but the per-user port does not. The functions that switch ports are
//! private API, so they are looked up at run time. If one is missing, the server stays in the session.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;

/// A Mach port name, `mach_port_t`.
type MachPort = u32;
/// The signature of `bootstrap_get_root`.
type GetRoot = unsafe extern "C" fn(MachPort, *mut MachPort) -> c_int;
/// The signature of `bootstrap_look_up_per_user`.
type LookUpPerUser =
    unsafe extern "C" fn(MachPort, *const c_char, libc::uid_t, *mut MachPort) -> c_int;
/// The signature of `task_set_special_port`.
type SetSpecialPort = unsafe extern "C" fn(MachPort, c_int, MachPort) -> c_int;

const TASK_BOOTSTRAP_PORT: c_int = 4;

/// Switches this process to the per-user bootstrap port, so that it keeps working after a logout. Does
/// nothing on systems other than macOS.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn outlive_logout() {
    if cfg!(target_os = "macos") {
        // SAFETY: libSystem's symbols have the types above.
        unsafe { switch_port(|name| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())) };
    }
}

/// Replaces the bootstrap port with the per-user port. Returns `None`, with nothing changed, if a symbol is
/// missing or a call fails.
///
/// # Safety
///
/// `find` must return null or the address of the named symbol. No other thread may be using the port.
unsafe fn switch_port(find: impl Fn(&CStr) -> *mut c_void) -> Option<()> {
    let symbol = |name| Some(find(name)).filter(|address| !address.is_null());
    let succeeded = |code: c_int| (code == 0).then_some(());
    let user = rustix::process::getuid().as_raw();
    // SAFETY: the caller guarantees that each address is that of the named symbol.
    unsafe {
        let get_root = transmute::<*mut c_void, GetRoot>(symbol(c"bootstrap_get_root")?);
        let look_up =
            transmute::<*mut c_void, LookUpPerUser>(symbol(c"bootstrap_look_up_per_user")?);
        let set_port = transmute::<*mut c_void, SetSpecialPort>(symbol(c"task_set_special_port")?);
        let task = *symbol(c"mach_task_self_")?.cast::<MachPort>();
        let current = symbol(c"bootstrap_port")?.cast::<MachPort>();
        let (mut root, mut user_port) = (0, 0);
        succeeded(get_root(*current, &mut root))?;
        succeeded(look_up(root, std::ptr::null(), user, &mut user_port))?;
        // Set both: children inherit the task's port, and this process's libraries read the global
        // variable.
        succeeded(set_port(task, TASK_BOOTSTRAP_PORT, user_port))?;
        *current = user_port;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const SESSION_PORT: MachPort = 10;
    const ROOT_PORT: MachPort = 20;
    const USER_PORT: MachPort = 30;
    const TASK_PORT: MachPort = 40;

    unsafe extern "C" fn get_root(from: MachPort, root: *mut MachPort) -> c_int {
        // SAFETY: `switch_port` passes a local variable.
        unsafe { *root = ROOT_PORT };
        c_int::from(from != SESSION_PORT)
    }

    unsafe extern "C" fn look_up(
        from: MachPort,
        _: *const c_char,
        _: u32,
        port: *mut MachPort,
    ) -> c_int {
        // SAFETY: `switch_port` passes a local variable.
        unsafe { *port = USER_PORT };
        c_int::from(from != ROOT_PORT)
    }

    extern "C" fn set_port(task: MachPort, which: c_int, port: MachPort) -> c_int {
        c_int::from((task, which, port) != (TASK_PORT, 4, USER_PORT))
    }

    /// Runs `switch_port` on a fake system that lacks the symbol `missing`, and returns the resulting
    /// bootstrap port.
    fn port_after(port: MachPort, missing: &str) -> MachPort {
        let (port, task) = (Cell::new(port), Cell::new(TASK_PORT));
        let find = |name: &CStr| match name.to_str().unwrap() {
            name if name == missing => std::ptr::null_mut(),
            "bootstrap_get_root" => get_root as *mut c_void,
            "bootstrap_look_up_per_user" => look_up as *mut c_void,
            "task_set_special_port" => set_port as *mut c_void,
            "mach_task_self_" => task.as_ptr().cast(),
            _ => port.as_ptr().cast(),
        };
        // SAFETY: each address has the symbol's type.
        unsafe { switch_port(find) };
        port.get()
    }

    #[test]
    fn the_port_changes_only_if_every_call_is_there_and_succeeds() {
        assert_eq!(port_after(SESSION_PORT, ""), USER_PORT);
        assert_eq!(
            port_after(SESSION_PORT, "bootstrap_look_up_per_user"),
            SESSION_PORT
        );
        assert_eq!(port_after(11, ""), 11);
    }
}
