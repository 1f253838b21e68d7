//! Moves the server out of the macOS login session that started it.
//!
//! A process finds the system's services, such as DNS and the user database, through its Mach
//! bootstrap port, which dies at logout. The user's own port lasts. The calls are private, so they
//! are looked up at run time, and without them the server stays where it is.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;

type Port = u32;
type GetRoot = unsafe extern "C" fn(Port, *mut Port) -> c_int;
type LookUpPerUser = unsafe extern "C" fn(Port, *const c_char, libc::uid_t, *mut Port) -> c_int;
type SetSpecialPort = unsafe extern "C" fn(Port, c_int, Port) -> c_int;

const TASK_BOOTSTRAP_PORT: c_int = 4;

/// # Safety
///
/// No other thread may run yet.
pub unsafe fn outlive_logout() {
    if cfg!(target_os = "macos") {
        // SAFETY: libSystem's symbols have the types above.
        unsafe { switch_port(|name| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())) };
    }
}

/// `None` if nothing was changed.
///
/// # Safety
///
/// `find` gives null, or the address of that symbol. No other thread uses the port.
unsafe fn switch_port(find: impl Fn(&CStr) -> *mut c_void) -> Option<()> {
    let symbol = |name| Some(find(name)).filter(|address| !address.is_null());
    let succeeded = |code: c_int| (code == 0).then_some(());
    let user = rustix::process::getuid().as_raw();
    // SAFETY: as the caller promises.
    unsafe {
        let get_root = transmute::<*mut c_void, GetRoot>(symbol(c"bootstrap_get_root")?);
        let look_up =
            transmute::<*mut c_void, LookUpPerUser>(symbol(c"bootstrap_look_up_per_user")?);
        let set_port = transmute::<*mut c_void, SetSpecialPort>(symbol(c"task_set_special_port")?);
        let task = *symbol(c"mach_task_self_")?.cast::<Port>();
        let current = symbol(c"bootstrap_port")?.cast::<Port>();
        let (mut root, mut lasting) = (0, 0);
        succeeded(get_root(*current, &mut root))?;
        succeeded(look_up(root, std::ptr::null(), user, &mut lasting))?;
        // Children inherit the task's port, and this process's libraries read the variable.
        succeeded(set_port(task, TASK_BOOTSTRAP_PORT, lasting))?;
        *current = lasting;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const SESSION: Port = 10;
    const ROOT: Port = 20;
    const LASTING: Port = 30;
    const TASK: Port = 40;

    unsafe extern "C" fn get_root(from: Port, root: *mut Port) -> c_int {
        // SAFETY: `switch_port` passes a local variable.
        unsafe { *root = ROOT };
        c_int::from(from != SESSION)
    }

    unsafe extern "C" fn look_up(from: Port, _: *const c_char, _: u32, port: *mut Port) -> c_int {
        // SAFETY: `switch_port` passes a local variable.
        unsafe { *port = LASTING };
        c_int::from(from != ROOT)
    }

    extern "C" fn set_port(task: Port, which: c_int, port: Port) -> c_int {
        c_int::from((task, which, port) != (TASK, 4, LASTING))
    }

    /// The bootstrap port afterwards, on an imitated system that lacks one symbol.
    fn port_after(port: Port, missing: &str) -> Port {
        let (port, task) = (Cell::new(port), Cell::new(TASK));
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
        assert_eq!(port_after(SESSION, ""), LASTING);
        assert_eq!(port_after(SESSION, "bootstrap_look_up_per_user"), SESSION);
        assert_eq!(port_after(11, ""), 11);
    }
}
