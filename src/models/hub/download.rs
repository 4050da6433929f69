//! One file's download: resumed where it stopped, verified, and only then given its name.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use anyhow::{Result, bail};
use serde::Deserialize;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    client::{Client, Retries, Transient},
    hex, is_hex,
};
use crate::models::{Watcher, disk};

const CHUNK: usize = 1 << 20;

/// A file's content as the hub describes it.
#[derive(Deserialize)]
pub struct Blob {
    /// The SHA-256 of a large file, or git's SHA-1 of a small one.
    pub oid: String,
    #[serde(default)]
    pub size: u64,
}

impl Blob {
    pub fn has_checksum(&self) -> bool {
        is_hex(&self.oid, 64) || is_hex(&self.oid, 40)
    }

    /// The caller holds this blob's lock.
    pub fn download(
        &self,
        client: &Client,
        url: &Url,
        name: &str,
        path: &Path,
        watcher: &mut Watcher,
    ) -> Result<()> {
        let partial = path.with_extension("incomplete");
        disk::create_parent(path)?;
        // What an earlier run left may be the corrupt part, so a fresh start gets its turn.
        let rounds = if partial.exists() { 2 } else { 1 };
        for _ in 0..rounds {
            let mut retries = Retries::default();
            let mut furthest = length(&partial);
            while let Err(error) = self.extend(client, url, name, &partial, watcher) {
                if length(&partial) > furthest {
                    (furthest, retries) = (length(&partial), Retries::default());
                }
                retries.pause(error, watcher)?;
            }
            if length(&partial) == self.size
                && self
                    .checksum(name, &partial, watcher)?
                    .eq_ignore_ascii_case(&self.oid)
            {
                return fs::rename(&partial, path).map_err(disk::unwritable(path));
            }
            fs::remove_file(&partial).map_err(disk::unwritable(&partial))?;
        }
        bail!(
            "{name} does not match the size and checksum that the hub lists, and was discarded; \
             pull again, and check any proxy if it happens again"
        )
    }

    /// Appends to `partial` until the server has no more to send.
    fn extend(
        &self,
        client: &Client,
        url: &Url,
        name: &str,
        partial: &Path,
        watcher: &mut Watcher,
    ) -> Result<()> {
        let unwritable = disk::unwritable(partial);
        let mut done = length(partial);
        if done > 0 && done >= self.size {
            return Ok(());
        }
        let response = client.get(url, done)?;
        // A server may ignore the range and send everything.
        let resumes = response.status() == 206;
        if !resumes {
            done = 0;
        }
        let has_length = response.body().content_length().is_some();
        let file = File::options()
            .create(true)
            .write(true)
            .append(resumes)
            .truncate(!resumes)
            .open(partial);
        let mut file = file.map_err(&unwritable)?;
        // One byte too many is enough to fail the check; an endless answer must not fill the disk.
        let mut body = response
            .into_body()
            .into_reader()
            .take((self.size - done).saturating_add(1));
        let label = format!("Downloading {name}");
        let mut buffer = vec![0; CHUNK];
        let mut reported = done;
        watcher.report(&label, done, self.size)?;
        loop {
            let count = body
                .read(&mut buffer)
                .map_err(|error| Transient::connection(url, error))?;
            if count == 0 {
                break;
            }
            file.write_all(&buffer[..count]).map_err(&unwritable)?;
            done += count as u64;
            watcher.cancel.check()?;
            if done - reported >= CHUNK as u64 || done == self.size {
                reported = done;
                watcher.report(&label, done.min(self.size), self.size)?;
            }
        }
        // With no stated length, a cut looks like an ordinary end.
        if done < self.size && !has_length {
            return Err(Transient::connection(url, "the download ended early"));
        }
        file.sync_all().map_err(&unwritable)
    }

    fn checksum(&self, name: &str, path: &Path, watcher: &mut Watcher) -> Result<String> {
        let label = format!("Verifying {name}");
        let report = |done| watcher.report(&label, done, self.size);
        if is_hex(&self.oid, 64) {
            digest(Sha256::new(), path, report)
        } else {
            digest(
                Sha1::new_with_prefix(format!("blob {}\0", self.size)),
                path,
                report,
            )
        }
    }
}

fn digest(
    mut hasher: impl Digest,
    path: &Path,
    mut report: impl FnMut(u64) -> Result<()>,
) -> Result<String> {
    let mut file = File::open(path)?;
    let mut buffer = vec![0; CHUNK];
    let mut done = 0;
    loop {
        let count = file.read(&mut buffer)?;
        if count == 0 {
            return Ok(hex(&hasher.finalize()));
        }
        hasher.update(&buffer[..count]);
        done += count as u64;
        report(done)?;
    }
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
