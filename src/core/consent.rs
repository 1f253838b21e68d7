//! Lists what a project wants a shell to run, and takes the person's agreement to it.

use std::path::PathBuf;
use std::sync::Arc;

use super::Core;
use super::commands::answer;
use super::job::{BRIEF, DONE, Step, job};
use crate::config::Project;
use crate::git::{self, Git};
use crate::protocol::{Answer, ShellText};
use crate::system::consent;

pub fn list_unagreed(core: &mut Core, folder: PathBuf) -> Step {
    let (paths, settings) = (core.paths.clone(), Arc::clone(&core.settings));
    let read = move |off_loop: &_| {
        let texts = Project::load(&folder, &settings.config, &[]).shell_texts();
        let project = || git::project_root(&Git::new(off_loop, &folder));
        consent::missing(off_loop, &paths, project, &texts)
    };
    job("reading the project", BRIEF, read, |_, texts| {
        answer(Answer::ShellTexts(texts?))
    })
}

pub fn agree(core: &mut Core, texts: Vec<ShellText>) -> Step {
    let paths = core.paths.clone();
    let store = move |off_loop: &_| consent::agree(off_loop, &paths, &texts);
    job("storing your answer", BRIEF, store, |_, stored| {
        stored.and(DONE)
    })
}

/// Fails unless the texts of each folder's project are agreed to.
pub fn require(core: &mut Core, asked: Vec<(PathBuf, Vec<String>)>) -> Step {
    let paths = core.paths.clone();
    let look = move |off_loop: &_| {
        asked.iter().try_for_each(|(folder, texts)| {
            let project = || git::project_root(&Git::new(off_loop, folder));
            consent::require(off_loop, &paths, project, texts)
        })
    };
    job("reading your answers", BRIEF, look, |_, agreed| {
        agreed.and(DONE)
    })
}
