//! Keeps the server's memory close to what it uses. Only glibc's allocator needs this.

use super::OffLoop;

/// Job threads are short-lived, and glibc would never free the arena that it makes for each.
pub fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it sets one number of the allocator's, under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// Gives the pages of freed memory back to the system. By itself, glibc does that only at the heap's end.
pub fn release_free_pages(_: &OffLoop) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free, under the allocator's lock.
    unsafe {
        libc::malloc_trim(0);
    }
}
