//! The Hugging Face Hub: its HTTP interface, and the cache that all its clients share.

mod cache;
mod choose;
mod client;
mod download;

use std::{collections::BTreeMap, env, fmt, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

pub use cache::Cache;

use super::{Watcher, disk};
use client::Client;
use download::Blob;

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    owner: String,
    pub name: String,
}

impl Repository {
    /// Reads `OWNER/NAME`, by the Hub's rules for names.
    pub fn parse(text: &str) -> Option<Self> {
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                && !part.contains("--")
        };
        let (owner, name) = text.split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| Self {
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    pub fn folder_name(&self) -> String {
        format!("models--{}--{}", self.owner, self.name)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// A repository's files at the commit that `main` names now.
pub struct Remote {
    pub repository: Repository,
    client: Client,
    cache: Cache,
    commit: String,
    files: BTreeMap<String, Blob>,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct TreeEntry {
    r#type: String,
    path: String,
    #[serde(flatten)]
    blob: Blob,
    /// For a large file, `blob` describes only the pointer that git holds.
    lfs: Option<Blob>,
}

impl Remote {
    pub fn open(repository: &Repository, watcher: &mut Watcher) -> Result<Self> {
        const MAX_PAGES: usize = 100;
        let client = Client::new(repository)?;
        let url = client.url(&format!("api/models/{repository}/revision/main"));
        let (Revision { sha: commit }, _) = client.json(&url, watcher)?;
        ensure!(
            is_hex(&commit, 40),
            "the hub named no valid commit for {repository}; check HF_ENDPOINT"
        );

        let mut files = BTreeMap::new();
        let mut url = client.url(&format!("api/models/{repository}/tree/{commit}"));
        url.set_query(Some("recursive=true"));
        for _ in 0..MAX_PAGES {
            let (entries, next): (Vec<TreeEntry>, _) = client.json(&url, watcher)?;
            files.extend(
                entries
                    .into_iter()
                    .filter(|entry| entry.r#type == "file" && disk::stays_inside(&entry.path))
                    .map(|entry| (entry.path, entry.lfs.unwrap_or(entry.blob))),
            );
            let Some(next) = next else {
                let cache = Cache::of(repository)?;
                return Ok(Self {
                    repository: repository.clone(),
                    client,
                    cache,
                    commit,
                    files,
                });
            };
            url = next;
        }
        bail!("{repository} lists too many files; download the one you want and give its path")
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// The folder in which fetched files appear.
    pub fn snapshot(&self) -> PathBuf {
        self.cache.snapshot(&self.commit)
    }

    /// Downloads every part of a GGUF and returns the first; `None` if the repository has no GGUF.
    pub fn fetch_gguf(
        &self,
        wanted: Option<&str>,
        watcher: &mut Watcher,
    ) -> Result<Option<PathBuf>> {
        let names: Vec<String> = self.files.keys().cloned().collect();
        let Some(parts) = choose::gguf(&names, wanted) else {
            let Some(wanted) = wanted else {
                return Ok(None);
            };
            let offered: Vec<_> = choose::offered(&names).collect();
            let offered = if offered.is_empty() {
                "none".to_owned()
            } else {
                offered.join(", ")
            };
            bail!(
                "{} has no GGUF that matches `{wanted}`; it has {offered}",
                self.repository
            );
        };
        for part in &parts {
            self.fetch(part, watcher)?;
        }
        Ok(Some(self.snapshot().join(&parts[0])))
    }

    /// Puts a verified copy of one file in the snapshot.
    pub fn fetch(&self, name: &str, watcher: &mut Watcher) -> Result<()> {
        let repository = &self.repository;
        let blob = self
            .files
            .get(name)
            .with_context(|| format!("{repository} has no {name}"))?;
        // The Hub hides the checksums of a gated repository from those who lack access.
        ensure!(
            blob.has_checksum(),
            "the hub gave no checksum for {name}; if {repository} is gated, accept its terms and set HF_TOKEN"
        );
        let _lock = disk::lock(&self.cache.lock(&blob.oid), watcher)?;
        let path = self.cache.blob(&blob.oid);
        if !path.metadata().is_ok_and(|file| file.len() == blob.size) {
            let url = self
                .client
                .url(&format!("{repository}/resolve/{}/{name}", self.commit));
            blob.download(&self.client, &url, name, &path, watcher)?;
        }
        self.cache.link(&self.commit, name, &blob.oid)
    }
}

/// An environment variable; empty counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The path that the variable `name` gives, or else `default` within `HF_HOME`.
pub fn location(name: &str, default: &str) -> Result<PathBuf> {
    let path = variable(name)
        .map(PathBuf::from)
        .or_else(|| Some(PathBuf::from(variable("HF_HOME")?).join(default)))
        .unwrap_or_else(|| {
            let cache = variable("XDG_CACHE_HOME").unwrap_or_else(|| "~/.cache".to_owned());
            PathBuf::from(cache).join("huggingface").join(default)
        });
    let path = disk::expand_home(&path).context("there is no home folder; set HF_HOME")?;
    Ok(std::path::absolute(path)?)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
