//! All of git's settings for one checkout, read with one command.

use anyhow::Result;

use super::run::Git;

pub struct GitConfig {
    /// Keys with their values, in the order that git reads them. Git lowercases a key's first and last part.
    entries: Vec<(String, String)>,
}

impl GitConfig {
    pub fn read(git: &Git) -> Result<Self> {
        let parse = |record: &String| {
            // A key with no value is a true boolean.
            let (key, value) = record.split_once('\n').unwrap_or((record, "true"));
            (key.to_owned(), value.to_owned())
        };
        let entries = git
            .records(["config", "-z", "--list"])?
            .iter()
            .map(parse)
            .collect();
        Ok(Self { entries })
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.entries
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Returns every value of a key, the latest first.
    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.entries()
            .rev()
            .filter(move |it| it.0 == key)
            .map(|it| it.1)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next()
    }

    /// Returns `None` if the key is not set, or is no boolean.
    pub fn boolean(&self, key: &str) -> Option<bool> {
        match self.get(key)?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" | "" => Some(false),
            _ => None,
        }
    }
}
