//! `cuebar capture` and `cuebar profile check`: save a pane's screen as a test fixture, and check a profile
//! against such fixtures.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Exit, Recipient, print, warn};
use crate::config::{Paths, ensure_private_folder};
use crate::protocol::{Capture, InputState, pane_request};
use crate::server::inspect;

/// The header line of a fixture folder's `labels.tsv`.
const LABELS_HEADER: &str = "name\trecording\toffset\tcols\trows\tstatus\tinput\twrite\tnote\n";

/// Saves a pane's screen as a fixture in `folder`.
pub fn capture(paths: &Paths, pane: String, folder: &Path) -> Result<()> {
    let capture = Recipient::pane(paths, &pane)?.call(pane_request::Capture {})?;
    save_fixture(&capture, folder)
        .with_context(|| format!("cannot save the screen in {}", folder.display()))
}

/// Writes the screen to the next free `screen-N.raw`, and appends a row to `labels.tsv` with the status and
/// input state that cuebar detected.
fn save_fixture(capture: &Capture, folder: &Path) -> Result<()> {
    if !folder.exists() {
        ensure_private_folder(folder)?;
    }
    let Capture {
        recording,
        size: (cols, rows),
        profile,
        status,
        input,
    } = capture;
    let name = (1..)
        .map(|number| format!("screen-{number}"))
        .find(|name| !folder.join(format!("{name}.raw")).exists())
        .unwrap_or_default();
    let (file, labels) = (
        folder.join(format!("{name}.raw")),
        folder.join("labels.tsv"),
    );
    std::fs::write(&file, recording)?;
    let write = if status.waits() && *input == InputState::Empty {
        "yes"
    } else {
        "never"
    };
    let header = if labels.exists() { "" } else { LABELS_HEADER };
    let row = format!(
        "{header}{name}\t{name}.raw\t{}\t{cols}\t{rows}\t{status}\t{input}\t{write}\tas cuebar read it\n",
        recording.len()
    );
    std::fs::File::options()
        .append(true)
        .create(true)
        .open(&labels)?
        .write_all(row.as_bytes())?;
    print_line!("{}", file.display());
    warn(
        "the file holds all that was on the screen, which may be private; look at it with `cat` before you share it",
    );
    let profile = profile.as_deref().unwrap_or("PROFILE");
    warn(&format!(
        "correct its row in {}, then run `cuebar profile check {profile} {}`",
        labels.display(),
        folder.display()
    ));
    Ok(())
}

/// Prints whether the profile reads each screen in `folder` as its label says.
pub fn check_profile(paths: &Paths, profile: &str, folder: &Path) -> Result<Exit> {
    let verdicts = inspect::check_profile(paths, profile, folder)?;
    let wrong = verdicts
        .iter()
        .filter(|verdict| verdict.fault.is_some())
        .count();
    print::table(verdicts.iter().map(|verdict| {
        let (mark, gate) = (
            if verdict.fault.is_some() {
                "WRONG"
            } else {
                "ok"
            },
            if verdict.opens { "open" } else { "shut" },
        );
        let cells = [
            mark,
            &verdict.name,
            if verdict.status_judged {
                verdict.status.word()
            } else {
                "(status not judged)"
            },
            verdict.input.word(),
            gate,
            verdict.fault.as_deref().unwrap_or_default(),
        ];
        cells.map(String::from).to_vec()
    }))?;
    print_line!(
        "{} of {} screens are read as labelled",
        verdicts.len() - wrong,
        verdicts.len()
    );
    Ok(if wrong == 0 { Exit::Done } else { Exit::Error })
}
