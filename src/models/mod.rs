//! From the user's name for a model to a GGUF on disk: the catalog, downloads and imports.

mod catalog;
mod disk;
mod gguf;
mod hub;
mod import;
mod layout;
mod spec;
mod store;
pub mod synthetic;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

pub use catalog::{Entry, catalog, recommended};
pub use gguf::Precision;

use crate::cancel::Cancel;
use hub::{Cache, Remote, Repository};
use spec::Spec;

/// How far one step of a pull has come, in bytes. `total` is 0 while waiting.
#[derive(Clone, Debug)]
pub struct Progress {
    pub label: String,
    pub done: u64,
    pub total: u64,
}

impl Progress {
    pub fn fraction(&self) -> f64 {
        self.done as f64 / self.total.max(1) as f64
    }
}

/// The caller's side of a pull: it hears of progress, and may stop the work.
struct Watcher<'a> {
    progress: &'a mut dyn FnMut(Progress),
    cancel: &'a Cancel,
}

impl Watcher<'_> {
    fn report(&mut self, label: &str, done: u64, total: u64) -> Result<()> {
        let label = label.to_owned();
        (self.progress)(Progress { label, done, total });
        Ok(self.cancel.check()?)
    }
}

/// The next thing that a model needs.
enum State {
    Ready(PathBuf),
    Import { folder: PathBuf, target: PathBuf },
    Download(Repository, Option<String>),
}

impl State {
    fn of(spec: &str, precision: Precision) -> Result<Self> {
        let parsed = Spec::parse(spec)?;
        let is_gguf = matches!(parsed, Spec::File(_) | Spec::Hub(_, Some(_)));
        ensure!(
            !is_gguf || precision == Precision::Q8_0,
            "{spec} is a GGUF already; only safetensors can be imported unquantised"
        );
        let (folder, target) = match parsed {
            Spec::File(path) => return Ok(Self::Ready(path)),
            Spec::Folder(folder) => {
                let target = store::of_folder(&folder, precision)?;
                (folder, target)
            }
            Spec::Hub(repository, file) => {
                let target = store::of_repository(&repository, precision)?;
                if file.is_none() && target.is_file() {
                    return Ok(Self::Ready(target));
                }
                let cache = Cache::of(&repository)?;
                if precision == Precision::Q8_0
                    && let Some(path) = cache.gguf(file.as_deref())
                {
                    return Ok(Self::Ready(path));
                }
                let mut snapshots = cache.snapshots().into_iter();
                match snapshots.find(|folder| import::is_complete(folder)) {
                    Some(folder) if file.is_none() => (folder, target),
                    _ => return Ok(Self::Download(repository, file)),
                }
            }
        };
        Ok(if target.is_file() {
            Self::Ready(target)
        } else {
            Self::Import { folder, target }
        })
    }
}

/// The model's GGUF, if it is ready. Neither downloads nor imports.
pub fn installed(spec: &str) -> Result<Option<PathBuf>> {
    Ok(match State::of(spec, Precision::Q8_0)? {
        State::Ready(path) => Some(path),
        _ => None,
    })
}

/// The model that a `model` setting stands for. An empty one takes the best that is installed, or
/// else the one to offer.
pub fn chosen(setting: &str) -> &str {
    if !setting.is_empty() {
        return setting;
    }
    let is_ready = |entry: &&Entry| matches!(installed(&entry.name), Ok(Some(_)));
    &catalog()
        .iter()
        .find(is_ready)
        .unwrap_or_else(recommended)
        .name
}

/// Fails with what to run if the model that a setting stands for would have to be downloaded.
pub fn ensure_local(setting: &str) -> Result<()> {
    let name = chosen(setting);
    if !matches!(State::of(name, Precision::Q8_0), Ok(State::Download(..))) {
        return Ok(());
    }
    let problem = match setting {
        "" => "No model is installed",
        _ => "The model in the `model` setting is not installed",
    };
    let entry = catalog().iter().find(|entry| entry.name == name);
    let size = entry.map(|entry| format!(" ({:.1} GB)", entry.size_bytes as f64 / 1e9));
    bail!(
        "{problem}. Run `anchor-ls model pull {name}`{}.",
        size.unwrap_or_default()
    )
}

/// The model's GGUF, downloaded and imported if the cache lacks it.
pub fn pull(spec: &str, progress: &mut dyn FnMut(Progress), cancel: &Cancel) -> Result<PathBuf> {
    pull_as(spec, Precision::Q8_0, progress, cancel)
}

/// [`pull`], choosing how safetensors are imported.
pub fn pull_as(
    spec: &str,
    precision: Precision,
    progress: &mut dyn FnMut(Progress),
    cancel: &Cancel,
) -> Result<PathBuf> {
    let watcher = &mut Watcher { progress, cancel };
    let (folder, target) = match State::of(spec, precision)? {
        State::Ready(path) => return Ok(path),
        State::Import { folder, target } => (folder, target),
        State::Download(repository, file) => {
            let remote = Remote::open(&repository, watcher)?;
            if precision == Precision::Q8_0
                && let Some(path) = remote.fetch_gguf(file.as_deref(), watcher)?
            {
                return Ok(path);
            }
            let folder = fetch_safetensors(&remote, watcher)?;
            (folder, store::of_repository(&repository, precision)?)
        }
    };
    store::fill(&target, watcher, |out, watcher| {
        import::convert(&folder, precision, out, watcher)
    })?;
    Ok(target)
}

/// Downloads what an import reads, and returns the folder that holds it.
fn fetch_safetensors(remote: &Remote, watcher: &mut Watcher) -> Result<PathBuf> {
    ensure!(
        remote.has(import::WEIGHTS) || remote.has(import::INDEX),
        "{} has no {} to import; {}",
        remote.repository,
        import::WEIGHTS,
        import::CONVERTER
    );
    for name in import::DESCRIPTIONS
        .into_iter()
        .filter(|name| remote.has(name))
    {
        remote.fetch(name, watcher)?;
    }
    // The descriptions are small, and tell whether the weights are worth downloading.
    let folder = remote.snapshot();
    import::check_supported(&folder)?;
    if remote.has(import::WEIGHTS) {
        remote.fetch(import::WEIGHTS, watcher)?;
    } else {
        remote.fetch(import::INDEX, watcher)?;
        for name in import::weight_files(&folder)? {
            remote.fetch(&name, watcher)?;
        }
    }
    Ok(folder)
}

/// Deletes what pulling `spec` stored, and nothing of the user's own.
pub fn remove(spec: &str) -> Result<()> {
    let removed = match Spec::parse(spec)? {
        Spec::File(path) => bail!("{} is your own file; delete it yourself", path.display()),
        Spec::Folder(folder) => disk::remove_folder(&store::folder_home(&folder)?)?,
        Spec::Hub(repository, Some(file)) => Cache::of(&repository)?.remove_gguf(&file)?,
        Spec::Hub(repository, None) => {
            let imports = disk::remove_folder(&store::repository_home(&repository)?)?;
            Cache::of(&repository)?.remove()? || imports
        }
    };
    ensure!(removed, "{spec} is not installed");
    Ok(())
}

/// A path's last part, for labels.
fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
