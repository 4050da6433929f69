//! One repository's folder in the Hub's standard cache.
//!
//! `blobs/CHECKSUM` holds content, `snapshots/COMMIT/NAME` links to it, and `refs/main` names a commit.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use same_file::is_same_file;
use tempfile::NamedTempFile;

use super::{Repository, choose, location};
use crate::models::disk;

pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub fn of(repository: &Repository) -> Result<Self> {
        let root = location("HF_HUB_CACHE", "hub")?;
        let name = repository.folder_name();
        Ok(Self {
            folder: root.join(&name),
            locks: root.join(".locks").join(name),
        })
    }

    pub fn blob(&self, checksum: &str) -> PathBuf {
        self.folder.join("blobs").join(checksum)
    }

    /// The same file that `huggingface_hub` locks, so that the two never write one blob at once.
    pub fn lock(&self, checksum: &str) -> PathBuf {
        self.locks.join(format!("{checksum}.lock"))
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// Every snapshot, that of `main` first. Another program may have moved `main` to a commit
    /// whose weights it never fetched.
    pub fn snapshots(&self) -> Vec<PathBuf> {
        let main = fs::read_to_string(self.folder.join("refs/main")).unwrap_or_default();
        let entries = fs::read_dir(self.folder.join("snapshots"))
            .into_iter()
            .flatten()
            .flatten();
        let mut snapshots: Vec<_> = entries.map(|entry| entry.path()).collect();
        snapshots.sort_by_key(|path| (!path.ends_with(main.trim()), path.clone()));
        snapshots
    }

    /// The first part of a GGUF whose parts are all here.
    pub fn gguf(&self, wanted: Option<&str>) -> Option<PathBuf> {
        self.snapshots().into_iter().find_map(|snapshot| {
            let names = names_in(&snapshot);
            let parts = choose::gguf(&names, wanted)?;
            parts
                .iter()
                .all(|part| names.contains(part))
                .then(|| snapshot.join(&parts[0]))
        })
    }

    /// Gives a blob its name in a snapshot, and records that snapshot as `main`.
    pub fn link(&self, commit: &str, name: &str, checksum: &str) -> Result<()> {
        let pointer = self.snapshot(commit).join(name);
        let main = self.folder.join("refs/main");
        disk::create_parent(&pointer)?;
        disk::create_parent(&main)?;
        let write = || -> io::Result<()> {
            if !pointer.is_file() {
                // A link whose blob was deleted.
                let _ = fs::remove_file(&pointer);
                #[cfg(unix)]
                {
                    let up = "../".repeat(name.split('/').count() + 1);
                    std::os::unix::fs::symlink(format!("{up}blobs/{checksum}"), &pointer)?;
                }
                // Symbolic links need a privilege on Windows.
                #[cfg(not(unix))]
                fs::hard_link(self.blob(checksum), &pointer)?;
            }
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(commit.as_bytes())?;
            // Temporary files are private, and a cache may be shared between users.
            file.as_file()
                .set_permissions(pointer.metadata()?.permissions())?;
            file.persist(&main)?;
            Ok(())
        };
        write().map_err(disk::unwritable(&pointer))
    }

    /// Removes the whole repository; false if there was none.
    pub fn remove(&self) -> Result<bool> {
        disk::remove_folder(&self.folder)
    }

    /// Removes one GGUF and leaves the repository's other files; false if there was nothing to remove.
    pub fn remove_gguf(&self, wanted: &str) -> Result<bool> {
        let (mut doomed, mut kept) = (Vec::new(), Vec::new());
        for snapshot in self.snapshots() {
            let names = names_in(&snapshot);
            let parts = choose::gguf(&names, Some(wanted)).unwrap_or_default();
            for name in names {
                let list = if parts.contains(&name) {
                    &mut doomed
                } else {
                    &mut kept
                };
                list.push(snapshot.join(name));
            }
        }
        if kept.is_empty() {
            return self.remove();
        }
        // A name may be a symbolic link to its blob, or a hard one.
        let is_named = |names: &[PathBuf], blob: &Path| {
            (names.iter()).any(|name| is_same_file(name, blob).unwrap_or(false))
        };
        let blobs = fs::read_dir(self.folder.join("blobs"))
            .into_iter()
            .flatten();
        let orphans: Vec<_> = (blobs.flatten().map(|entry| entry.path()))
            .filter(|blob| is_named(&doomed, blob) && !is_named(&kept, blob))
            .collect();
        for path in doomed.iter().chain(&orphans) {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(!doomed.is_empty())
    }
}

/// The files of a snapshot, named as the hub names them.
fn names_in(snapshot: &Path) -> Vec<String> {
    let walk = WalkBuilder::new(snapshot).standard_filters(false).build();
    walk.flatten()
        .filter(|entry| entry.path().is_file())
        .filter_map(|entry| {
            Some(
                entry
                    .path()
                    .strip_prefix(snapshot)
                    .ok()?
                    .to_str()?
                    .replace('\\', "/"),
            )
        })
        .collect()
}
