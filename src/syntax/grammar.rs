//! The questions that tree-sitter answers. Each parses a small piece of text.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{
    language::{Grammar, Language},
    window::Window,
};

/// The longest header or comment that is parsed, in bytes.
const MAX_PIECE: usize = 4096;
/// The parser reports progress every hundred steps. Past this many reports it gives up, which
/// bounds error recovery the same way on every machine.
const MAX_REPORTS: usize = 4000;

fn parse(grammar: &Grammar, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&(grammar.load)()).ok()?;
    let mut reports = 0;
    let mut progress = |_: &ParseState| {
        reports += 1;
        if reports > MAX_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut progress)),
    )
}

/// Every node that `enter` accepts, and whose ancestors it accepts.
fn nodes<'t>(tree: &'t Tree, enter: impl Fn(&Node<'t>) -> bool) -> impl Iterator<Item = Node<'t>> {
    let mut pending = vec![tree.root_node()];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(node.children(&mut node.walk()).filter(&enter));
        Some(node)
    })
}

/// Whether `header`, followed by `body`, defines a function or a method.
pub(super) fn is_function(grammar: &Grammar, header: &str, body: &str) -> bool {
    let contexts = [Some(("", "")), grammar.class.map(|class| (class, "\n}"))];
    header.len() <= MAX_PIECE
        && contexts.into_iter().flatten().any(|(before, after)| {
            let body_start = before.len() + header.len();
            parse(grammar, &format!("{before}{header}{body}{after}\n")).is_some_and(|tree| {
                nodes(&tree, |node| {
                    node.start_byte() < body_start && node.end_byte() > body_start
                })
                .any(|node| grammar.functions.contains(&node.kind()))
            })
        })
}

/// Whether `source` parses, as it is, or with the semicolon or the block that it lacks.
pub(super) fn is_code(grammar: &Grammar, source: &str) -> bool {
    source.len() <= MAX_PIECE
        && ["\n", ";\n", "\n x()\n", "\nend\n"].iter().any(|end| {
            parse(grammar, &format!("{source}{end}"))
                .is_some_and(|tree| !tree.root_node().has_error())
        })
}

/// Whether replacing `range` with `insertion` adds no syntax error. Always true without a grammar.
pub fn fits(text: &str, language: Language, range: Range<usize>, insertion: &str) -> bool {
    let Some(grammar) = &language.0.grammar else {
        return true;
    };
    let window = Window::around(text, language, range.start);
    let (start, end) = (
        window.offset,
        text.floor_char_boundary(range.end).max(window.offset),
    );
    // Only the top-level statements that the edit touches are parsed.
    let top_level = |row: &usize| window.lines[*row].indent == 0 && !window.resumes(*row, *row);
    let first = window
        .statements(0)
        .take_while(|row| *row < window.row)
        .filter(top_level)
        .last();
    let next = window
        .statements(window.row_of(end) + 1)
        .filter(top_level)
        .nth(1);
    let next = next.map(|row| window.lines[window.prefix_start(row)].span.start);
    let last = window.lines.last().map_or(end, |line| line.span.end);
    let before = &text[window.lines[first.unwrap_or(0)].span.start..start];
    let after = &text[end..next.unwrap_or(last).max(end)];
    let errors = |middle: &str| {
        let tree = parse(grammar, &format!("{before}{middle}{after}\n"))?;
        Some(
            nodes(&tree, Node::has_error)
                .filter(|node| node.is_error() || node.is_missing())
                .count()
                .max(usize::from(tree.root_node().has_error())),
        )
    };
    // A text that the parser gives up on has more errors than any other.
    let count = |middle: &str| errors(middle).unwrap_or(usize::MAX);
    let new = count(insertion);
    new == 0 || new <= count(&text[start..end])
}
