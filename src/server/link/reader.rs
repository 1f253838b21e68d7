//! Reads what the far end of a link says, and lets only text through.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::OwnedReadHalf;

use super::host::Host;
use super::ssh::Keeper;
use crate::protocol::link::{Envelope, GREETING, News, ToNear};
use crate::protocol::{Fault, Frames, Uptime};
use crate::server::connection::read_fairly;

const MOST_NOISE: u64 = 1 << 20;
const MOST_FRAME: usize = 80 << 20;

pub struct Reader {
    stream: BufReader<OwnedReadHalf>,
    frames: Frames,
}

impl Reader {
    pub fn new(stream: OwnedReadHalf) -> Self {
        Self {
            stream: BufReader::with_capacity(64 << 10, stream),
            frames: Frames::default(),
        }
    }

    pub async fn skip_noise(&mut self) -> Result<()> {
        let (mut noise, mut line) = ((&mut self.stream).take(MOST_NOISE), Vec::new());
        while line.trim_ascii() != GREETING.as_bytes() {
            ensure!(
                !line.starts_with(b"cuebar link "),
                "its cuebar and this one are too far apart to talk; install the same release on both"
            );
            line.clear();
            ensure!(
                noise.read_until(b'\n', &mut line).await? > 0,
                "the connection was closed"
            );
        }
        Ok(())
    }

    /// The next message that this release knows.
    pub async fn next(&mut self, keeper: &Keeper) -> Result<(ToNear, Vec<News>)> {
        loop {
            while let Some(json) = self.frames.take()? {
                let origin = keeper
                    .server
                    .look(|server| Some(server.hosts.all.get(&keeper.machine)?.origin()))
                    .context("the host is gone")?;
                let read = move |json: &[u8]| {
                    let Envelope::Peer(down) = serde_json::from_slice(json).ok()?;
                    let news = if let ToNear::News { items, .. } = &down {
                        read_news(items, origin)
                    } else {
                        Vec::new()
                    };
                    Some((down, news))
                };
                if let Some(message) = read_fairly(json, read).await? {
                    return Ok(message);
                }
            }
            let is_midway = !self.frames.is_empty();
            ensure!(
                self.frames.unread() <= MOST_FRAME,
                "it sent a message of more than {} MiB",
                MOST_FRAME >> 20
            );
            let bytes = self.stream.fill_buf().await?;
            ensure!(!bytes.is_empty(), "the connection was closed");
            self.frames.feed(bytes);
            let count = bytes.len();
            self.stream.consume(count);
            if is_midway {
                keeper.with(Host::shows_life)?;
            }
        }
    }
}

/// What this release cannot read of the news is left out. Of an answer, that is said.
fn read_news(items: &[Box<RawValue>], origin: Uptime) -> Vec<News> {
    #[derive(Deserialize)]
    enum Unread {
        Answer(u64, serde::de::IgnoredAny),
    }
    let read = |json: &str| {
        let mut value = serde_json::from_str(json).ok()?;
        disarm(&mut value);
        News::deserialize(&value).ok().or_else(|| {
            let Unread::Answer(number, _) = Unread::deserialize(&value).ok()?;
            Some(News::Answer(
                number,
                Err(Fault::refused(
                    "this cuebar is too old to read the answer; upgrade it",
                )),
            ))
        })
    };
    let mut news: Vec<News> = items.iter().filter_map(|item| read(item.get())).collect();
    for news in &mut news {
        if let News::Pane { state, .. } = news {
            state.rebase_times(Uptime::default(), origin);
        }
    }
    news
}

/// Takes out of every text what a terminal would obey, wherever it is later printed.
fn disarm(value: &mut Value) {
    let is_order = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    match value {
        Value::String(text) if text.contains(is_order) => {
            *text = text.replace(is_order, "\u{fffd}")
        }
        Value::Array(items) => items.iter_mut().for_each(disarm),
        Value::Object(fields) => fields.values_mut().for_each(disarm),
        _ => {}
    }
}
