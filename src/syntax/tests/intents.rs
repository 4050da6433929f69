use std::{ops::Range, path::Path};

use super::{check, cursor};
use crate::syntax::{Intent, Language, intent_at, outline, site, tags};

fn join(text: &str, ranges: &[Range<usize>]) -> String {
    let parts: Vec<_> = ranges.iter().map(|range| &text[range.clone()]).collect();
    parts.join("|")
}

fn show(text: &str, intent: Option<Intent>) -> String {
    intent.map_or(String::new(), |intent| match &*intent.examples {
        [] => join(text, &intent.prose),
        examples => format!("{} EX {}", join(text, &intent.prose), join(text, examples)),
    })
}

/// Each case is a language, a file, and the prose and examples of the intent at the cursor.
#[track_caller]
fn reads(find: fn(&str, Language, usize) -> Option<Intent>, cases: &[(&str, &str, &str)]) {
    check(cases.iter().map(|&(id, marked, expected)| {
        let (text, at) = cursor(marked);
        (
            marked,
            show(&text, find(&text, Language::named(id), at)),
            expected,
        )
    }));
}

#[test]
fn markers_are_not_prose() {
    reads(
        intent_at,
        &[
            (
                "python",
                "# 🧭 größe:▮ absteigend\n# 计算总和(不含税)\n",
                "🧭 größe: absteigend|计算总和(不含税)",
            ),
            (
                "python",
                "#!/bin/python\n# G▮o.\n# pylint: disable=all\n",
                "Go.",
            ),
            ("python", "def f():\n    r'''G▮o\n\n    on.'''\n", "Go|on."),
            ("python", "def f():\n    \"\"\"Half wri▮", "Half wri"),
            ("c", "/**\n * G▮o\n * on. **/\n", "Go|on."),
            ("lua", "--[[ G▮o\non. ]]\n", "Go|on."),
            ("ruby", "=begin\nG▮o.\n=end\n", "Go."),
            ("jsx", "<p>\n  {/* G▮o. */}\n</p>\n", "Go."),
            ("sql", "-- G▮o.\n", "Go."),
            ("html", "<!-- G▮o. -->\n", "Go."),
            ("unheard-of", "// G▮o.\n", "Go."),
            ("python", "# return the▮ sum\n", "return the sum"),
            ("python", "# use bis▮ect\n", "use bisect"),
            (
                "python",
                "# if x is None, return▮ f(y)\n",
                "if x is None, return f(y)",
            ),
            (
                "ruby",
                "# sort by len(x)▮ descending\n",
                "sort by len(x) descending",
            ),
            (
                "python",
                "# type: the kind of▮ file to open\n",
                "type: the kind of file to open",
            ),
            (
                "python",
                "# copyright notice▮ goes in the footer\n",
                "copyright notice goes in the footer",
            ),
        ],
    );
}

#[test]
fn examples_are_not_prose() {
    reads(
        intent_at,
        &[
            (
                "python",
                "'''G▮o.\n>>> f(1)\n2\n\nOn.'''",
                "Go.|On. EX >>> f(1)|2",
            ),
            (
                "python",
                "'''G▮o.\nf(1) == 2\nf(2) -> 3\n* f(3) => 4\nf([4]) ➞ 5\nassert f(5)'''",
                "Go. EX f(1) == 2|f(2) -> 3|f(3) => 4|f([4]) ➞ 5|assert f(5)",
            ),
            (
                "python",
                "'''G▮o.\nExamples:\n\nFor a, b.\nNote: on.'''",
                "Go.|Note: on. EX For a, b.",
            ),
            ("python", "# G▮o, e.g. f(1) == 2\n", "Go, e.g. EX f(1) == 2"),
            (
                "python",
                "# Find▮ x such that f(x) = 0.\n",
                "Find x such that f(x) = 0.",
            ),
            (
                "rust",
                "/// G▮o.\n///\n/// # Examples\n/// ```\n/// let a = f();\n/// ```\n/// # Panics\n",
                "Go.|# Panics EX let a = f();",
            ),
        ],
    );
}

#[test]
fn some_comments_describe_nothing() {
    let cases = [
        ("python", "s = '# a▮ b'\n"),
        ("python", "s = '''\n# a▮ b\n'''\n"),
        ("python", "f(\n    '''a▮ b'''\n)\n"),
        ("python", "#!/usr/bin/env▮ python\n"),
        ("python", "# -*- coding:▮ utf-8 -*-\n"),
        ("python", "# Copyright 2020 A▮\n# Does things.\n"),
        ("python", "# type: ▮ignore\n"),
        ("python", "# print(x▮)\n"),
        ("python", "# import ▮os\n"),
        ("python", "# for x in▮ xs:\n#     total += x\n"),
        ("python", "# return▮ x + 1\n"),
        ("python", "# -----▮-----\n"),
        ("js", "// eslint-disable-next-line▮ no-console\n"),
        ("js", "// if (a) {▮\n//   b();\n// }\n"),
        ("js", "// const a = ▮1\n"),
        ("rust", "// SPDX-License-Identifier:▮ MIT\n"),
        ("rust", "// let x = ▮f(y);\n"),
        ("go", "//go:build▮ linux\n"),
        ("c", "/* free(p▮); */\n"),
        ("sh", "# rm -rf \"$di▮r\"\n"),
    ];
    reads(intent_at, &cases.map(|(id, text)| (id, text, "")));
}

#[test]
fn the_cursor_belongs_to_the_nearest_intent_that_reaches_it() {
    reads(
        |text, language, at| site(text, language, at).intent,
        &[
            ("python", "def f():\n    '''Doc.'''\n▮", "Doc."),
            (
                "python",
                "def f():\n    import a\n    '''Doc.'''\n▮",
                "Doc.",
            ),
            (
                "python",
                "def f():\n    '''Doc.'''\n    # Step.\n    if a:\n        ▮",
                "Step.",
            ),
            (
                "python",
                "def f():\n    '''Doc.'''\n    # Step.\n    a\n\n    ▮",
                "Doc.",
            ),
            (
                "python",
                "def f():\n    '''Doc.'''\n    # a()\n    ▮",
                "Doc.",
            ),
            (
                "python",
                "def f():\n    '''Doc.'''\n    return 1\n\n\n▮",
                "",
            ),
            ("python", "# Doc.\ndef f():\n    pass\ndef g():\n    ▮", ""),
            (
                "python",
                "class A:\n    '''Doc.'''\n    def f():\n        ▮",
                "",
            ),
            ("python", "x = f(\n\n# Doc.\ndef g():\n    ▮", "Doc."),
            (
                "rust",
                "/// Doc.\n#[a(\n    b\n)]\n// Remark.\nfn f() {\n▮",
                "Doc.",
            ),
            ("rust", "/*\n Doc.\n*/\n\nuse a::b;\n\nfn f() {\n▮", ""),
            (
                "cpp",
                "/*\nAdd one to a.\n*/\n#include<vector>\nusing namespace std;\nint f(int a){\n▮",
                "Add one to a.",
            ),
            (
                "go",
                "// Doc.\nfunc f() {\n\tswitch a {\n\tcase 1:\n\t\t▮\n\t}\n}\n",
                "Doc.",
            ),
            ("js", "/* Doc. */\nconst f = (a) => {\n▮", "Doc."),
        ],
    );
}

#[test]
fn knows_when_a_comment_is_being_typed() {
    let cases = [
        ("# so▮", true),
        ("x = 1  # so▮", true),
        ("def f():\n    '''So▮'''", true),
        ("def f():\n    '''So\n    ▮", true),
        ("def f():\n    '''So.'''▮", false),
        ("# so\n▮", false),
        ("▮# so", false),
        ("x = '# so▮'", false),
    ];
    for (marked, typing) in cases {
        let (text, at) = cursor(marked);
        assert_eq!(
            site(&text, Language::named("python"), at).typing_comment,
            typing,
            "{marked}"
        );
    }
}

#[test]
fn a_window_far_into_a_file_starts_outside_strings() {
    let unit = "class A:\n    def f(self):\n        '''\n        # In a string.\n        '''\n        # Step.\n        a()\n";
    let text = format!("import os\n{}", unit.repeat(4000));
    for pad in 0..unit.len() {
        let text = format!("{text}{}\n# Last.\n", " ".repeat(pad));
        assert_eq!(
            show(
                &text,
                intent_at(&text, Language::named("python"), text.len() - 3)
            ),
            "Last."
        );
    }
    let outline = outline(&text, Language::named("python"), text.len() - 2);
    assert_eq!(join(&text, &outline.imports), "import os\n");
    assert_eq!(
        join(&text, &outline.enclosing),
        "class A:\n|    def f(self):\n"
    );
}

#[test]
fn tags_are_markup() {
    let text = "# <anchor>daily</anchor> größe <anchor strength=\"2\">a b</anchor> <anchor strength=\"x\">c</anchor> <anchor>d";
    let found: Vec<_> = tags(text, 0..text.len())
        .into_iter()
        .map(|tag| (&text[tag.inner], tag.strength.map(|s| s.get())))
        .collect();
    assert_eq!(found, [("daily", None), ("a b", Some(2.0)), ("c", None)]);
    let intent = intent_at(text, Language::named("python"), 3).unwrap();
    assert_eq!(
        join(text, &intent.words(text)),
        "daily|größe|a|b|c|anchor|d"
    );
}

#[test]
fn detects_languages() {
    for (id, path, expected) in [
        ("", "a/b.PY", "python"),
        ("c-sharp", "", "csharp"),
        ("tsx", "a.py", "typescriptreact"),
        ("text", "Gemfile", "ruby"),
        ("", "", "plaintext"),
    ] {
        assert_eq!(Language::detect(id, Path::new(path)).id(), expected);
    }
    assert_eq!(Language::named("lua").comment("a\nb"), "-- a b");
    assert_eq!(Language::named("css").comment("a */ b"), "/* a   b */");
}
