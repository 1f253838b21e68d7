//! A profile crosses a reload by its name, so a running agent gets the new release's rules.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Profile, Profiles};
use crate::protocol::carry::Carried;

thread_local! {
    static KNOWN: RefCell<Vec<Arc<Profile>>> = const { RefCell::new(Vec::new()) };
}

/// Has `load` find its profiles among these.
pub fn carry_profiles_to<T>(profiles: &Profiles, load: impl FnOnce() -> T) -> T {
    KNOWN.set(profiles.all().to_vec());
    let loaded = load();
    KNOWN.take();
    loaded
}

impl Carried for Arc<Profile> {
    type Packed = String;

    fn pack(&self) -> Result<String> {
        Ok(self.name.clone())
    }

    fn unpack(name: String) -> Result<Self> {
        KNOWN
            .with_borrow(|known| known.iter().find(|profile| profile.name == name).cloned())
            .with_context(|| {
                format!("a pane uses the profile {name:?}, which is gone or has a mistake")
            })
    }
}
