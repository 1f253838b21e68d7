//! Transfers an image that the user pastes on this machine to an agent on another machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{OffLoop, find_program};
use crate::config::ensure_private_folder;
use crate::protocol::{Caller, NamedImage};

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

/// Finds the absolute image paths in a cue's text. Returns each as it is written, and as a path.
pub fn paths_in(text: &str) -> Vec<(String, PathBuf)> {
    static PATTERN: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        let ending = format!(r"\.(?i:{})", IMAGE_EXTENSIONS.join("|"));
        let pattern = format!(
            r#"(?:^|[\s@(])('/[^'\n]*{ending}'|"/[^"\n]*{ending}"|/(?:\\ |\S)*{ending}\b)"#
        );
        regex_lite::Regex::new(&pattern).expect("a valid pattern")
    });
    let parse = |found: regex_lite::Captures| {
        Some((found[1].to_owned(), parse_dropped_paths(&found[1])?.pop()?))
    };
    let paths: std::collections::BTreeSet<_> =
        PATTERN.captures_iter(text).filter_map(parse).collect();
    paths.into_iter().collect()
}

/// Reads those of a cue's images that are files on this machine.
pub fn read_named(off_loop: &OffLoop, paths: Vec<(String, PathBuf)>) -> Result<Vec<NamedImage>> {
    let (mut images, mut bytes) = (Vec::new(), 0);
    for (written, path) in paths {
        if let Some((extension, data)) =
            read(off_loop, std::slice::from_ref(&path))?.and_then(|mut one| one.pop())
        {
            bytes += data.len() / 4 * 3;
            ensure!(
                bytes <= MAX_IMAGE_BYTES + 2,
                "the cue's images are larger than 16 MiB"
            );
            images.push(NamedImage {
                written,
                path,
                extension,
                data,
            });
        }
    }
    Ok(images)
}

/// Stores the images that came with a cue, and returns its text with their new paths.
pub fn store_named(
    off_loop: &OffLoop,
    pane_folder: &Path,
    mut text: String,
    images: &[NamedImage],
) -> Result<String> {
    for image in images
        .iter()
        .filter(|image| !image.written.is_empty() && !image.path.exists())
    {
        let stored = store(off_loop, pane_folder, &image.extension, &image.data)?;
        text = text.replace(&image.written, &shlex::try_quote(&stored)?);
    }
    Ok(text)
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
