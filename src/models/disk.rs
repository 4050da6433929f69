//! File operations that downloads and imports share.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Error, Result, anyhow};

use super::Watcher;

/// Waits for the only right to write what `path` guards, which lasts while the file is open.
pub fn lock(path: &Path, watcher: &mut Watcher) -> Result<File> {
    create_parent(path)?;
    let file = File::create(path).map_err(unwritable(path))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(unwritable(path)(error)),
            Err(TryLockError::WouldBlock) => {
                watcher.report("Waiting for another pull of this model", 0, 0)?;
                thread::sleep(Duration::from_millis(100));
            }
        }
    }
}

pub fn create_parent(path: &Path) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .map_err(unwritable(path))
}

/// Replaces a leading `~`. Editors pass settings on without a shell to do that.
pub fn expand_home(path: &Path) -> Result<PathBuf> {
    Ok(match path.strip_prefix("~") {
        Ok(rest) => etcetera::home_dir()?.join(rest),
        Err(_) => path.to_owned(),
    })
}

/// Whether there was anything to remove.
pub fn remove_folder(path: &Path) -> Result<bool> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        result => result
            .map(|()| true)
            .with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Turns a failed write into advice.
pub fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let path = path.display();
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => anyhow!(
                "the disk is full at {path}; free some space, or set HF_HOME to another disk, and pull again"
            ),
            _ => anyhow!("cannot write {path}: {error}; HF_HOME chooses where models are stored"),
        }
    }
}

/// Whether a name from a hub or an index stays inside the folder it is joined to, on any system.
pub fn stays_inside(name: &str) -> bool {
    !name.contains(|c: char| c == '\\' || c == ':' || c.is_control())
        && name
            .split('/')
            .all(|part| !part.trim_matches(['.', ' ']).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_leave_the_folder_are_refused() {
        for name in ["a.gguf", "Q8_0/a b.gguf", ".gitattributes", "größe..gguf"] {
            assert!(stays_inside(name), "{name}");
        }
        for name in [
            "",
            "..",
            "../a",
            "a/../../b",
            "/a",
            "a//b",
            r"..\a",
            "C:a",
            "a\0",
            ".. /a",
        ] {
            assert!(!stays_inside(name), "{name}");
        }
    }
}
