//! Where imported models are kept: the Hub's cache for files that programs derive from downloads.
//!
//! Users' settings may hold these paths, so the naming is fixed; `docs/models.md` states it.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::{
    Precision, Watcher, disk, file_name,
    hub::{self, Repository},
    import,
};

fn root() -> Result<PathBuf> {
    Ok(hub::location("HF_ASSETS_CACHE", "assets")?.join("anchor-ls"))
}

pub fn repository_home(repository: &Repository) -> Result<PathBuf> {
    Ok(root()?.join(repository.folder_name()))
}

pub fn folder_home(folder: &Path) -> Result<PathBuf> {
    let key = short_hash(folder.as_os_str().as_encoded_bytes());
    Ok(root()?.join(format!("folder--{key}")))
}

pub fn of_repository(repository: &Repository, precision: Precision) -> Result<PathBuf> {
    Ok(repository_home(repository)?.join(format!("{}{}", repository.name, suffix(precision))))
}

/// The name changes with the folder's files, so that new weights are imported again.
pub fn of_folder(folder: &Path, precision: Precision) -> Result<PathBuf> {
    let mut stamp = String::new();
    let weights = import::weight_files(folder)?;
    for name in weights
        .iter()
        .map(String::as_str)
        .chain(import::DESCRIPTIONS)
    {
        if let Ok(file) = folder.join(name).metadata() {
            let modified = file
                .modified()?
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default();
            stamp += &format!("{name} {} {}\n", file.len(), modified.as_nanos());
        }
    }
    let name = format!(
        "{}-{}{}",
        file_name(folder),
        short_hash(stamp.as_bytes()),
        suffix(precision)
    );
    Ok(folder_home(folder)?.join(name))
}

fn suffix(precision: Precision) -> &'static str {
    match precision {
        Precision::Q8_0 => "-q8_0.gguf",
        Precision::F32 => "-f32.gguf",
    }
}

fn short_hash(bytes: &[u8]) -> String {
    hub::hex(&Sha256::digest(bytes)[..6])
}

/// Makes `target` appear whole or not at all, unless another process has just made it.
pub fn fill(
    target: &Path,
    watcher: &mut Watcher,
    write: impl FnOnce(&mut dyn Write, &mut Watcher) -> Result<()>,
) -> Result<()> {
    let _lock = disk::lock(&target.with_file_name("lock"), watcher)?;
    if target.is_file() {
        return Ok(());
    }
    // One fixed name, so that killed imports do not pile up.
    let partial = target.with_file_name("incomplete");
    let finish = || -> Result<()> {
        let mut out = BufWriter::new(File::create(&partial)?);
        write(&mut out, watcher)?;
        out.flush()?;
        out.get_ref().sync_all()?;
        drop(out);
        Ok(fs::rename(&partial, target)?)
    };
    if let Err(error) = finish() {
        let _ = fs::remove_file(&partial);
        // The importer describes each failed read, so a bare I/O error is a failed write.
        let is_bare = error
            .chain()
            .next()
            .is_some_and(|outer| outer.is::<io::Error>());
        return Err(if is_bare {
            disk::unwritable(target)(error.downcast()?)
        } else {
            error
        });
    }
    remove_superseded(target)
}

/// Deletes the imports of a folder's earlier weights.
fn remove_superseded(target: &Path) -> Result<()> {
    let name = file_name(target);
    let precision = name.rsplit('-').next().unwrap_or_default();
    for entry in fs::read_dir(target.parent().context("an import has a folder")?)? {
        let other = entry?.path();
        if other != target && file_name(&other).ends_with(precision) {
            // Windows refuses while a server has it open; the next import tries again.
            let _ = fs::remove_file(other);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cancel::{Cancel, Cancelled};

    #[test]
    fn a_cancelled_import_leaves_nothing_and_a_waiting_one_can_be_cancelled() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("m-q8_0.gguf");
        let cancel = &Cancel::default();
        let attempt = |write: &dyn Fn(&mut dyn Write, &mut Watcher) -> Result<()>| {
            let progress = &mut |_| cancel.cancel();
            fill(&target, &mut Watcher { progress, cancel }, write).unwrap_err()
        };
        let error = attempt(&|out, watcher| {
            out.write_all(b"half")?;
            assert!(attempt(&|_, _| panic!("the lock is held")).is::<Cancelled>());
            watcher.report("", 1, 2)
        });
        assert!(error.is::<Cancelled>());
        let names = fs::read_dir(folder.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        assert_eq!(names.collect::<Vec<_>>(), ["lock"]);
    }
}
