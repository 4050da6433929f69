//! The open documents and the settings, and the snapshots of them that the model works from.

use std::{
    cmp::Reverse, collections::HashMap, ops::Range, path::PathBuf, sync::Arc, time::Instant,
};

use anyhow::{Result, ensure};
use globset::GlobSet;
use tower_lsp_server::{
    gen_lsp_types::{self as lsp, Uri},
    jsonrpc,
};
use url::Url;

use super::{
    handlers::{alternative::Cycle, configuration::Layers, highlights::Highlights},
    pace::Pace,
    privacy::{self, GitRules},
    protocol::from_range,
};
use crate::{
    anchor::Anchor,
    complete::{Neighbour, Request},
    settings::Settings,
    syntax::Language,
    text::{Document, Snapshot, View},
};

const MAX_DOCUMENT_BYTES: usize = 16 << 20;
pub const MAX_LINE_BYTES: usize = 16 << 10;
/// How many other documents, the last used, are offered to a prompt; and how large they may be.
const MAX_NEIGHBOURS: usize = 16;
const MAX_NEIGHBOUR_BYTES: usize = 256 << 10;
/// What must be answered between keystrokes reads this much on each side of the cursor.
const NEARBY_BYTES: usize = 64 << 10;

/// What a document is, whatever its text.
pub struct Identity {
    pub language: Language,
    language_id: String,
    path: PathBuf,
    scheme: String,
}

impl Identity {
    pub fn new(uri: &Uri, language_id: String) -> Self {
        let (scheme, path) = match Url::parse(&uri.0) {
            Ok(url) => {
                let path = url.to_file_path().unwrap_or_else(|()| url.path().into());
                (url.scheme().to_owned(), path)
            }
            Err(_) => (String::new(), PathBuf::from(&uri.0)),
        };
        Self {
            language: Language::detect(&language_id, &path),
            language_id,
            path,
            scheme,
        }
    }

    /// What the model is told that the file is called.
    fn name(&self) -> String {
        let name = self.path.file_name().filter(|_| self.scheme != "untitled");
        name.unwrap_or_default().to_string_lossy().into_owned()
    }
}

pub struct Open {
    pub document: Document,
    pub identity: Arc<Identity>,
    pub used: Instant,
    /// An edit was refused, so the text is no longer the editor's.
    pub out_of_step: bool,
    pub highlights: Highlights,
    /// The words that the last explanation found ignored, as stored ranges.
    pub ignored: Vec<Range<usize>>,
    pub cycle: Option<Cycle>,
}

impl Open {
    pub fn new(document: Document, identity: Identity) -> Self {
        Self {
            document,
            identity: Arc::new(identity),
            used: Instant::now(),
            out_of_step: false,
            highlights: Highlights::default(),
            ignored: Vec::new(),
            cycle: None,
        }
    }

    /// The text around a stored offset, at a cost that does not grow with the document.
    pub fn nearby(&self, offset: usize) -> View {
        let snapshot = self.document.snapshot();
        snapshot.view(snapshot.widen(offset..offset, NEARBY_BYTES))
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "anchor-ls is off in this file: it holds secrets, or `disabledLanguages` or `disabledPaths` names it."
)]
pub struct Disabled;

#[derive(Default)]
pub struct Workspace {
    pub open: HashMap<Uri, Open>,
    /// Closed documents that have marks.
    pub closed: HashMap<Uri, Document>,
    pub layers: Layers,
    pub settings: Arc<Settings>,
    pub disabled_paths: GlobSet,
    pub pace: Pace,
}

impl Workspace {
    pub fn get(&mut self, uri: &Uri) -> Result<&mut Open> {
        let unopened = || jsonrpc::Error::invalid_params(format!("{uri} is not open."));
        Ok(self.open.get_mut(uri).ok_or_else(unopened)?)
    }

    fn is_disabled(&self, it: &Identity) -> bool {
        let names = |id: &String| *id == it.language_id || id == it.language.id();
        self.settings.disabled_languages.iter().any(names)
            || self.disabled_paths.is_match(&it.path)
            || privacy::stores_secrets(&it.path, &it.language_id)
    }

    /// The stored range of a place where the user wants help, if help can be given there.
    pub fn locate(&mut self, uri: &Uri, range: lsp::Range) -> Result<Range<usize>> {
        let snapshot = self.get(uri)?.document.snapshot();
        let range = snapshot.offsets(from_range(range));
        self.admit(uri, range.start)?;
        Ok(range)
    }

    pub fn admit(&mut self, uri: &Uri, offset: usize) -> Result<()> {
        self.get(uri)?.used = Instant::now();
        let open = &self.open[uri];
        let snapshot = open.document.snapshot();
        ensure!(!self.is_disabled(&open.identity), Disabled);
        ensure!(
            !open.out_of_step,
            "anchor-ls missed an edit to {}. Close the file and open it again.",
            open.identity.path.display()
        );
        ensure!(
            snapshot.size() <= MAX_DOCUMENT_BYTES,
            "anchor-ls works in files of up to {} MiB.",
            MAX_DOCUMENT_BYTES >> 20
        );
        ensure!(
            snapshot.line(offset).len() <= MAX_LINE_BYTES,
            "anchor-ls works in lines of up to {} KiB.",
            MAX_LINE_BYTES >> 10
        );
        Ok(())
    }

    /// For a place that `admit` has passed.
    pub fn question(&self, uri: &Uri, cursor: usize, regenerate: bool) -> Question {
        let can_be_shared = |(other, open): &(&Uri, &Open)| {
            // Under any other scheme, git's rules could not be looked up.
            matches!(open.identity.scheme.as_str(), "file" | "untitled")
                && *other != uri
                && !open.out_of_step
                && open.document.snapshot().size() <= MAX_NEIGHBOUR_BYTES
        };
        let mut others: Vec<_> = self.open.iter().filter(can_be_shared).collect();
        others.sort_by_key(|(_, open)| Reverse(open.used));
        let allowed = (others.into_iter()).filter(|(_, open)| !self.is_disabled(&open.identity));
        let mut others: Vec<_> = allowed.take(MAX_NEIGHBOURS).collect();
        // An order that use does not change keeps the prompt's cache valid.
        others.sort_by_key(|(uri, _)| &uri.0);

        let file = |open: &Open| (open.identity.clone(), open.document.snapshot().clone());
        let (identity, snapshot) = file(&self.open[uri]);
        Question {
            identity,
            snapshot,
            cursor,
            regenerate,
            marks: self.open[uri].document.marks().to_vec(),
            neighbours: others.into_iter().map(|(_, open)| file(open)).collect(),
            settings: self.settings.clone(),
        }
    }
}

/// All that a request needs, taken without copying any text.
#[derive(Clone)]
pub struct Question {
    pub identity: Arc<Identity>,
    pub snapshot: Snapshot,
    pub cursor: usize,
    pub marks: Vec<Anchor>,
    pub settings: Arc<Settings>,
    regenerate: bool,
    neighbours: Vec<(Arc<Identity>, Snapshot)>,
}

impl Question {
    /// Copies text and reads the disk, so it runs on the model thread.
    pub fn request(&self, git: &mut GitRules) -> Request {
        let view = self.snapshot.whole();
        let anchor = |mark: &Anchor| Anchor {
            range: view.local_range(&mark.range),
            ..*mark
        };
        let neighbour = |(identity, snapshot): &(Arc<Identity>, Snapshot)| {
            let text = snapshot.whole().text.clone();
            let is_private = privacy::looks_secret(&identity.path, &text)
                || (identity.scheme == "file" && git.ignore(&identity.path));
            (!is_private).then(|| Neighbour {
                path: identity.name(),
                text,
                language: identity.language,
            })
        };
        Request {
            text: view.text.clone(),
            cursor: view.local(self.cursor),
            language: self.identity.language,
            path: self.identity.name(),
            anchors: self.marks.iter().map(anchor).collect(),
            neighbours: self.neighbours.iter().filter_map(neighbour).collect(),
            regenerate: self.regenerate,
        }
    }
}
