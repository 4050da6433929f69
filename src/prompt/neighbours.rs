//! Signatures from other open files that this one refers to, as a comment.

use std::{
    cell::RefCell,
    collections::HashSet,
    path::Path,
    rc::Rc,
    sync::{Arc, Weak},
};

use crate::{
    llama::Vocab,
    syntax::{self, Definition, Language},
};

/// Larger files are not searched, which keeps a request quick however many are open.
const MAX_SEARCHED_BYTES: usize = 256 << 10;
const MAX_HEADER_BYTES: usize = 400;

/// Another open file. Whoever makes one has ruled out secret, ignored and disabled files.
#[derive(Clone, Debug)]
pub struct Neighbour {
    pub path: String,
    pub text: Arc<str>,
    pub language: Language,
}

/// Lists the definitions that `code` names, and all those of a file that `imports` names. The
/// order is by path and position, so it does not change as the user moves between files.
pub fn describe(
    vocab: &Vocab,
    neighbours: &[Neighbour],
    language: Language,
    (imports, code): (&[&str], &[&str]),
    mut budget: usize,
) -> String {
    let (imported, used) = (identifiers(imports), identifiers(code));
    let mut sorted: Vec<&Neighbour> = neighbours
        .iter()
        .filter(|n| n.language == language)
        .collect();
    sorted.sort_by_key(|neighbour| &neighbour.path);

    let mut searchable = MAX_SEARCHED_BYTES;
    let mut described = String::new();
    for Neighbour { path, text, .. } in sorted {
        let Some(left) = searchable.checked_sub(text.len()) else {
            continue;
        };
        searchable = left;
        let stem = Path::new(path).file_stem().and_then(|stem| stem.to_str());
        let is_imported = stem.is_some_and(|stem| imported.contains(stem));
        let mut title = Some(path.as_str());
        for definition in definitions(text, language).iter().cloned() {
            let (name, header) = (&text[definition.name], &text[definition.header]);
            let relevant = is_imported || imported.contains(name) || used.contains(name);
            if !relevant || header.len() > MAX_HEADER_BYTES {
                continue;
            }
            let lines = title.into_iter().flat_map(str::lines).chain(header.lines());
            let entry: String = lines.map(|line| language.comment(line) + "\n").collect();
            match budget.checked_sub(vocab.tokenize_within(&entry).len()) {
                Some(left) => (budget, title) = (left, None),
                None => return described,
            }
            described += &entry;
        }
    }
    described
}

/// Parsed once for each version of a file, since a prompt is built at every keystroke.
fn definitions(text: &Arc<str>, language: Language) -> Rc<[Definition]> {
    type Parsed = (Weak<str>, Rc<[Definition]>);
    thread_local! {
        static KNOWN: RefCell<Vec<Parsed>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| {
        let version = Arc::downgrade(text);
        known.retain(|(other, _)| other.strong_count() > 0);
        let found = known.iter().position(|(other, _)| other.ptr_eq(&version));
        let index = found.unwrap_or_else(|| {
            known.push((version, syntax::definitions(text, language).into()));
            known.len() - 1
        });
        known[index].1.clone()
    })
}

fn identifiers<'a>(texts: &[&'a str]) -> HashSet<&'a str> {
    let split = |text: &&'a str| text.split(|c| !syntax::is_word(c));
    texts
        .iter()
        .flat_map(split)
        .filter(|word| word.len() > 2)
        .collect()
}
