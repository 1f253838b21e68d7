//! Takes an image that a person pastes on one machine to an agent on another.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{OffLoop, find_program};
use crate::config::private_folder;
use crate::protocol::Caller;

const MOST_BYTES: usize = 16 << 20;
const TOO_LARGE: &str = "the image is larger than 16 MiB";
const ENDINGS: [&str; 8] = ["png", "jpg", "jpeg", "gif", "webp", "bmp", "heic", "pdf"];
const PNG: &[u8] = b"\x89PNG";

/// A file's ending, and its bytes in Base64.
pub type Image = (String, String);

/// The files that a paste names, if it is nothing but paths of images, as a drop is.
pub fn dropped(text: &str) -> Option<Vec<PathBuf>> {
    let image = |word: &str| {
        let path = match word.strip_prefix("file://") {
            Some(address) => percent_encoding::percent_decode_str(address)
                .decode_utf8_lossy()
                .into_owned()
                .into(),
            None => PathBuf::from(word),
        };
        let ending = path.extension()?.to_str()?.to_lowercase();
        (path.is_absolute() && ENDINGS.contains(&ending.as_str())).then_some(path)
    };
    let text = Some(text.trim()).filter(|text| (1..8192).contains(&text.len()))?;
    let words = shlex::split(text).and_then(|words| words.iter().map(|word| image(word)).collect());
    words.or_else(|| image(text).map(|path| vec![path]))
}

/// `None` if any of them is no file here, and so may be one over there.
pub fn read(_: &OffLoop, paths: &[PathBuf]) -> Result<Option<Vec<Image>>> {
    let mut images = Vec::new();
    for path in paths {
        let Some(about) = path.metadata().ok().filter(|about| about.is_file()) else {
            return Ok(None);
        };
        ensure!(about.len() <= MOST_BYTES as u64, TOO_LARGE);
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let ending = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        images.push((ending, STANDARD.encode(bytes)));
    }
    Ok(Some(images))
}

/// The image on the clipboard of the desktop that `caller` is on, if there is one.
pub fn from_clipboard(off_loop: &OffLoop, caller: &Caller) -> Result<Option<Vec<Image>>> {
    const SCRIPT: &str = "ObjC.import('AppKit'); $.NSFileHandle.fileHandleWithStandardOutput.writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))";
    let programs: [(&str, &[&str]); 3] = [
        ("wl-paste", &["--type", "image/png"]),
        (
            "xclip",
            &["-selection", "clipboard", "-target", "image/png", "-out"],
        ),
        ("osascript", &["-l", "JavaScript", "-e", SCRIPT]),
    ];
    for (name, arguments) in programs {
        let Some(program) = find_program(off_loop, name, caller.env.get("PATH"), Path::new("/"))
        else {
            continue;
        };
        let printed = off_loop
            .run(
                Command::new(program)
                    .args(arguments)
                    .env_clear()
                    .envs(&caller.env),
            )?
            .stdout;
        if printed.starts_with(PNG) {
            ensure!(printed.len() <= MOST_BYTES, TOO_LARGE);
            return Ok(Some(vec![("png".into(), STANDARD.encode(printed))]));
        }
    }
    Ok(None)
}

/// Returns its path. It goes with the pane's private folder.
pub fn store(_: &OffLoop, pane_folder: &Path, ending: &str, data: &str) -> Result<String> {
    ensure!(ENDINGS.contains(&ending), "a .{ending} file is no image");
    let folder = pane_folder.join("images");
    private_folder(&folder)?;
    let file = tempfile::Builder::new()
        .prefix("image-")
        .suffix(&format!(".{ending}"))
        .tempfile_in(folder)?;
    std::fs::write(&file, STANDARD.decode(data)?).context("cannot store the image")?;
    Ok(file.keep()?.1.to_string_lossy().into_owned())
}
