//! Documented functions of real code, found by parsing whole files, independently of `syntax`.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use anchor_ls::{syntax::Language, text};
use tree_sitter::{Node, Parser, Tree};

const SEED: u64 = 3;
const FUNCTIONS: &[&str] = &[
    "function_definition",
    "function_item",
    "function_declaration",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
    "method",
];

pub struct Function {
    /// `path:line`, from the folder that holds the file.
    pub name: String,
    pub text: Arc<str>,
    pub language: Language,
    /// The start of the comment above it, or of its docstring.
    pub comment: usize,
    /// Its statements and comments, from the first character to the last.
    pub body: Range<usize>,
}

/// Up to `count` documented functions a language that `accept` takes, from the folders in
/// `ANCHOR_LS_CORPUS`: files in a seeded order, and at most `per_file` functions from each.
pub fn sample(count: usize, per_file: usize, accept: impl Fn(&Function) -> bool) -> Vec<Function> {
    let folders = std::env::var_os("ANCHOR_LS_CORPUS")
        .expect("set ANCHOR_LS_CORPUS to folders of source code, separated as in PATH");
    let mut files = BTreeMap::<_, Vec<(PathBuf, PathBuf)>>::new();
    for folder in std::env::split_paths(&folders) {
        let walk = ignore::WalkBuilder::new(&folder)
            .standard_filters(false)
            .sort_by_file_path(Path::cmp)
            .build();
        for path in walk.flatten().map(ignore::DirEntry::into_path) {
            let language = Language::detect("", &path);
            if grammar(language).is_some() {
                files
                    .entry(language.id())
                    .or_default()
                    .push((path, folder.clone()));
            }
        }
    }
    let mut sample = Vec::new();
    for mut files in files.into_values() {
        let mut random = fastrand::Rng::with_seed(SEED);
        random.shuffle(&mut files);
        let functions = files.iter().flat_map(|(path, folder)| {
            let mut found =
                documented(path, path.strip_prefix(folder).unwrap()).unwrap_or_default();
            found.retain(&accept);
            random.shuffle(&mut found);
            found.into_iter().take(per_file)
        });
        sample.extend(functions.take(count));
    }
    assert!(
        !sample.is_empty(),
        "ANCHOR_LS_CORPUS holds no documented function"
    );
    sample
}

/// The tree of a text that has no syntax error.
pub fn parse(text: &str, language: Language) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&grammar(language)?).unwrap();
    parser
        .parse(text, None)
        .filter(|tree| !tree.root_node().has_error())
}

fn grammar(language: Language) -> Option<tree_sitter::Language> {
    let grammar = match language.id() {
        "c" => tree_sitter_c::LANGUAGE,
        "cpp" => tree_sitter_cpp::LANGUAGE,
        "csharp" => tree_sitter_c_sharp::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "javascript" => tree_sitter_javascript::LANGUAGE,
        "lua" => tree_sitter_lua::LANGUAGE,
        "php" => tree_sitter_php::LANGUAGE_PHP,
        "python" => tree_sitter_python::LANGUAGE,
        "ruby" => tree_sitter_ruby::LANGUAGE,
        "rust" => tree_sitter_rust::LANGUAGE,
        "shellscript" => tree_sitter_bash::LANGUAGE,
        "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        _ => return None,
    };
    Some(grammar.into())
}

fn documented(path: &Path, name: &Path) -> Option<Vec<Function>> {
    let source = std::fs::read_to_string(path)
        .ok()
        .filter(|source| source.len() < 200_000)?;
    let text = Arc::<str>::from(text::normalize(&source).0);
    let language = Language::detect("", path);
    let tree = parse(&text, language)?;
    let (mut pending, mut found) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = pending.pop() {
        pending.extend(node.named_children(&mut node.walk()));
        if FUNCTIONS.contains(&node.kind())
            && let Some((comment, body)) = parts(&text, node, language)
        {
            let name = format!("{}:{}", name.display(), node.start_position().row + 1);
            found.push(Function {
                name,
                text: text.clone(),
                language,
                comment,
                body,
            });
        }
    }
    Some(found)
}

/// The comment and the body of a function whose body starts on a line of its own.
fn parts(text: &str, function: Node, language: Language) -> Option<(usize, Range<usize>)> {
    let starts_line = |at: usize| text[..at].trim_end_matches([' ', '\t']).ends_with('\n');
    let block = function.child_by_field_name("body")?;
    let (comment, inside) = if language.id() == "python" {
        let docstring = block.named_child(0)?.named_child(0).filter(|node| {
            node.kind() == "string" && node.parent().unwrap().kind() == "expression_statement"
        })?;
        (
            docstring.start_byte(),
            line_end(text, docstring.end_byte())..line_end(text, block.end_byte()),
        )
    } else {
        let outer = function
            .parent()
            .filter(|parent| matches!(parent.kind(), "export_statement" | "template_declaration"));
        let mut below = outer.unwrap_or(function);
        while let Some(attribute) = below
            .prev_sibling()
            .filter(|node| node.kind() == "attribute_item")
        {
            below = attribute;
        }
        let comment = below
            .prev_sibling()
            .filter(|node| node.kind().contains("comment"))?;
        let gap = &text[text[..comment.end_byte()].trim_end().len()..below.start_byte()];
        if gap.matches('\n').count() != 1 || !starts_line(comment.start_byte()) {
            return None;
        }
        let inside = if text[block.byte_range()].starts_with('{')
            && !matches!(language.id(), "ruby" | "lua")
        {
            line_end(text, block.start_byte())..block.end_byte() - 1
        } else {
            let header = function
                .child_by_field_name("parameters")
                .or(function.child_by_field_name("name"))?;
            line_end(text, header.end_byte())..function.end_byte() - "end".len()
        };
        (comment.start_byte(), inside)
    };
    let code = text.get(inside.clone())?;
    let body = inside.end - code.trim_start().len()..inside.start + code.trim_end().len();
    let alone = text[body.end..]
        .trim_start_matches([' ', '\t'])
        .starts_with('\n');
    (!body.is_empty()
        && alone
        && block.start_byte() < body.end
        && starts_line(below_header(text, &block, &body)))
    .then_some((comment, body))
}

fn below_header(text: &str, block: &Node, body: &Range<usize>) -> usize {
    let first = block
        .named_child(0)
        .map_or(body.start, |node| node.start_byte());
    if text[first..].starts_with(['/', '#']) {
        body.start
    } else {
        first
    }
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |end| at + end)
}
