//! Transfers an image that the user pastes on this machine to an agent on another machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{OffLoop, find_program};
use crate::config::ensure_private_folder;
use crate::protocol::Caller;

const MAX_IMAGE_BYTES: usize = 16 << 20;
const TOO_LARGE_MESSAGE: &str = "the image is larger than 16 MiB";
/// The extensions of the files that are transferred.
const IMAGE_EXTENSIONS: [&str; 8] = ["png", "jpg", "jpeg", "gif", "webp", "bmp", "heic", "pdf"];
/// The first bytes of every PNG file.
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

/// An image to upload: its file extension, and its contents in Base64.
pub type Image = (String, String);

/// Parses a paste that consists only of absolute image paths, as dragging files onto a terminal produces.
/// Returns `None` for any other text.
pub fn parse_dropped_paths(text: &str) -> Option<Vec<PathBuf>> {
    let image = |word: &str| {
        let path = match word.strip_prefix("file://") {
            Some(address) => percent_encoding::percent_decode_str(address)
                .decode_utf8_lossy()
                .into_owned()
                .into(),
            None => PathBuf::from(word),
        };
        let extension = path.extension()?.to_str()?.to_lowercase();
        (path.is_absolute() && IMAGE_EXTENSIONS.contains(&extension.as_str())).then_some(path)
    };
    let text = Some(text.trim()).filter(|text| (1..8192).contains(&text.len()))?;
    let words = shlex::split(text).and_then(|words| words.iter().map(|word| image(word)).collect());
    words.or_else(|| image(text).map(|path| vec![path]))
}

/// Reads the image files. Returns `None` if any path is not a local file, because it may then name a file
/// on the remote machine.
pub fn read(_: &OffLoop, paths: &[PathBuf]) -> Result<Option<Vec<Image>>> {
    let mut images = Vec::new();
    for path in paths {
        let Some(metadata) = path.metadata().ok().filter(|metadata| metadata.is_file()) else {
            return Ok(None);
        };
        ensure!(metadata.len() <= MAX_IMAGE_BYTES as u64, TOO_LARGE_MESSAGE);
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        images.push((extension, STANDARD.encode(bytes)));
    }
    Ok(Some(images))
}

/// Reads a PNG image from the clipboard of the desktop that `caller` runs on, if it holds one.
pub fn from_clipboard(off_loop: &OffLoop, caller: &Caller) -> Result<Option<Vec<Image>>> {
    const MACOS_CLIPBOARD_SCRIPT: &str = "ObjC.import('AppKit'); $.NSFileHandle.fileHandleWithStandardOutput.writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))";
    let programs: [(&str, &[&str]); 3] = [
        ("wl-paste", &["--type", "image/png"]),
        (
            "xclip",
            &["-selection", "clipboard", "-target", "image/png", "-out"],
        ),
        (
            "osascript",
            &["-l", "JavaScript", "-e", MACOS_CLIPBOARD_SCRIPT],
        ),
    ];
    for (name, arguments) in programs {
        let Some(program) = find_program(off_loop, name, caller.env.get("PATH"), Path::new("/"))
        else {
            continue;
        };
        let stdout = off_loop
            .run(
                Command::new(program)
                    .args(arguments)
                    .env_clear()
                    .envs(&caller.env),
            )?
            .stdout;
        if stdout.starts_with(PNG_SIGNATURE) {
            ensure!(stdout.len() <= MAX_IMAGE_BYTES, TOO_LARGE_MESSAGE);
            return Ok(Some(vec![("png".into(), STANDARD.encode(stdout))]));
        }
    }
    Ok(None)
}

/// Saves an uploaded image and returns its path. The file is in the pane's private folder, and is deleted
/// with that folder.
pub fn store(_: &OffLoop, pane_folder: &Path, extension: &str, data: &str) -> Result<String> {
    ensure!(
        IMAGE_EXTENSIONS.contains(&extension),
        "a .{extension} file is no image"
    );
    let folder = pane_folder.join("images");
    ensure_private_folder(&folder)?;
    let file = tempfile::Builder::new()
        .prefix("image-")
        .suffix(&format!(".{extension}"))
        .tempfile_in(folder)?;
    std::fs::write(&file, STANDARD.decode(data)?).context("cannot store the image")?;
    Ok(file.keep()?.1.to_string_lossy().into_owned())
}
