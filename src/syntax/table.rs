//! The languages. Adding one is a row here and a fixture in `tests/fixtures/languages`.

use super::language::{Grammar, Quirk::*, Quote, Spec, Words};

const fn quote(mark: &'static str) -> Quote {
    Quote {
        open: mark,
        close: mark,
        escapes: true,
        multiline: false,
        interpolation: None,
    }
}

const fn long(mark: &'static str) -> Quote {
    Quote {
        multiline: true,
        ..quote(mark)
    }
}

const fn raw(open: &'static str, close: &'static str) -> Quote {
    Quote {
        open,
        escapes: false,
        ..long(close)
    }
}

const fn template(mark: &'static str, interpolation: &'static str) -> Quote {
    Quote {
        interpolation: Some(interpolation),
        ..long(mark)
    }
}

const fn grammar(
    load: fn() -> tree_sitter::Language,
    functions: Words,
    class: Option<&'static str>,
) -> Option<Grammar> {
    Some(Grammar {
        load,
        functions,
        class,
    })
}

const CLASS: Option<&str> = Some("class C {\n");

/// A language with braces and C's comments.
const BRACES: Spec = Spec {
    ids: &[],
    suffixes: &[],
    grammar: None,
    line_comments: &["//"],
    block_comment: Some(("/*", "*/")),
    quotes: &[long("\"\"\""), quote("\""), quote("'")],
    quirks: &[],
    open_last: &[],
    open_first: &[],
    end_words: &[],
    function_words: &[
        "fn", "fun", "func", "function", "def", "defp", "sub", "proc",
    ],
    type_words: &[
        "class",
        "struct",
        "enum",
        "interface",
        "trait",
        "object",
        "module",
        "defmodule",
    ],
    import_words: &["import", "package", "use", "require"],
    decorators: &["@"],
    indent: "    ",
};

/// A language known only by its comment markers and indentation.
const fn plain(ids: Words, suffixes: Words, line_comments: Words) -> Spec {
    Spec {
        ids,
        suffixes,
        line_comments,
        block_comment: None,
        quotes: const { &[long("\"\"\""), quote("\"")] },
        quirks: &[Script],
        open_last: &[":", "=", "do", "where", "->"],
        ..BRACES
    }
}

const fn braces(ids: Words, suffixes: Words) -> Spec {
    Spec {
        ids,
        suffixes,
        ..BRACES
    }
}

const JS_FUNCTIONS: Words = &[
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "generator_function",
    "arrow_function",
    "method_definition",
];

const JAVASCRIPT: Spec = Spec {
    grammar: grammar(
        || tree_sitter_javascript::LANGUAGE.into(),
        JS_FUNCTIONS,
        CLASS,
    ),
    quotes: &[template("`", "${"), quote("\""), quote("'")],
    quirks: &[Script, BareFunctions, Regexes],
    function_words: &["function"],
    type_words: &["class", "interface", "enum", "namespace", "type"],
    import_words: &["import", "'use strict'", "\"use strict\""],
    indent: "  ",
    ..BRACES
};

const C: Spec = Spec {
    quotes: &[quote("\""), quote("'")],
    quirks: &[BareFunctions, Preprocessor, DelimitedStrings],
    function_words: &[],
    type_words: &["class", "struct", "enum", "union", "namespace"],
    import_words: &["#include", "using namespace"],
    decorators: &["template", "[[", "__attribute__"],
    ..BRACES
};

pub(super) static UNKNOWN: Spec = Spec {
    block_comment: Some(("/*", "*/")),
    ..plain(&["plaintext"], &[], &["#", "//", "-- "])
};

pub(super) static LANGUAGES: &[Spec] = &[
    Spec {
        ids: &["python"],
        suffixes: &["py", "pyi", "pyw"],
        grammar: grammar(
            || tree_sitter_python::LANGUAGE.into(),
            &["function_definition"],
            None,
        ),
        line_comments: &["#"],
        block_comment: None,
        quotes: &[long("\"\"\""), long("'''"), quote("\""), quote("'")],
        quirks: &[Script, Docstrings],
        open_last: &[":"],
        function_words: &["def"],
        type_words: &["class"],
        import_words: &["import", "from"],
        ..BRACES
    },
    Spec {
        ids: &["rust"],
        suffixes: &["rs"],
        grammar: grammar(
            || tree_sitter_rust::LANGUAGE.into(),
            &["function_item"],
            None,
        ),
        quotes: &[long("\""), quote("'")],
        quirks: &[Lifetimes, NestedComments],
        function_words: &["fn"],
        type_words: &["struct", "enum", "union", "trait", "impl", "mod", "type"],
        import_words: &["use", "pub use", "extern crate"],
        decorators: &["#["],
        ..BRACES
    },
    Spec {
        ids: &["javascript"],
        suffixes: &["js", "mjs", "cjs"],
        ..JAVASCRIPT
    },
    Spec {
        ids: &["javascriptreact"],
        suffixes: &["jsx"],
        ..JAVASCRIPT
    },
    Spec {
        ids: &["typescript"],
        suffixes: &["ts", "mts", "cts"],
        grammar: grammar(
            || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            JS_FUNCTIONS,
            CLASS,
        ),
        ..JAVASCRIPT
    },
    Spec {
        ids: &["typescriptreact"],
        suffixes: &["tsx"],
        grammar: grammar(
            || tree_sitter_typescript::LANGUAGE_TSX.into(),
            JS_FUNCTIONS,
            CLASS,
        ),
        ..JAVASCRIPT
    },
    Spec {
        ids: &["go"],
        suffixes: &["go"],
        grammar: grammar(
            || tree_sitter_go::LANGUAGE.into(),
            &["function_declaration", "method_declaration", "func_literal"],
            None,
        ),
        quotes: &[raw("`", "`"), quote("\""), quote("'")],
        function_words: &["func"],
        type_words: &["type"],
        import_words: &["import", "package"],
        indent: "\t",
        ..BRACES
    },
    Spec {
        ids: &["java"],
        suffixes: &["java"],
        grammar: grammar(
            || tree_sitter_java::LANGUAGE.into(),
            &["method_declaration", "constructor_declaration"],
            CLASS,
        ),
        quirks: &[BareFunctions],
        function_words: &[],
        type_words: &["class", "interface", "enum", "record"],
        import_words: &["import", "package"],
        ..BRACES
    },
    Spec {
        ids: &["c"],
        suffixes: &["c"],
        grammar: grammar(
            || tree_sitter_c::LANGUAGE.into(),
            &["function_definition"],
            None,
        ),
        ..C
    },
    Spec {
        ids: &["cpp", "c++", "cuda-cpp"],
        suffixes: &["cpp", "cc", "cxx", "h", "hpp", "hh", "hxx", "cu"],
        grammar: grammar(
            || tree_sitter_cpp::LANGUAGE.into(),
            &["function_definition", "lambda_expression"],
            CLASS,
        ),
        ..C
    },
    Spec {
        ids: &["csharp", "c-sharp", "c_sharp", "c#"],
        suffixes: &["cs", "csx"],
        grammar: grammar(
            || tree_sitter_c_sharp::LANGUAGE.into(),
            &[
                "method_declaration",
                "constructor_declaration",
                "operator_declaration",
                "local_function_statement",
            ],
            CLASS,
        ),
        quotes: &[
            raw("\"\"\"", "\"\"\""),
            raw("@\"", "\""),
            quote("\""),
            quote("'"),
        ],
        quirks: &[BareFunctions, Preprocessor],
        function_words: &[],
        type_words: &[
            "class",
            "struct",
            "interface",
            "enum",
            "record",
            "namespace",
        ],
        import_words: &["using"],
        decorators: &["["],
        ..BRACES
    },
    Spec {
        ids: &["ruby"],
        suffixes: &["rb", "rake", "gemspec", "gemfile", "rakefile"],
        grammar: grammar(
            || tree_sitter_ruby::LANGUAGE.into(),
            &["method", "singleton_method"],
            None,
        ),
        line_comments: &["#"],
        block_comment: None,
        quotes: &[template("\"", "#{"), long("'"), quote("`")],
        quirks: &[Script, Regexes, Heredocs, Sigils],
        open_last: &["do"],
        open_first: &[
            "def",
            "private def",
            "class",
            "module",
            "if",
            "unless",
            "while",
            "until",
            "for",
            "case",
            "begin",
            "else",
            "elsif",
            "when",
            "rescue",
            "ensure",
        ],
        end_words: &["end"],
        function_words: &["def"],
        type_words: &["class", "module"],
        import_words: &["require", "require_relative"],
        decorators: &["sig"],
        indent: "  ",
    },
    Spec {
        ids: &["php"],
        suffixes: &["php"],
        grammar: grammar(
            || tree_sitter_php::LANGUAGE_PHP_ONLY.into(),
            &[
                "function_definition",
                "method_declaration",
                "anonymous_function",
            ],
            CLASS,
        ),
        line_comments: &["//", "#"],
        quotes: &[long("\""), long("'"), raw("?>", "<?")],
        quirks: &[Script, Heredocs],
        function_words: &["function"],
        import_words: &[
            "<?php",
            "use",
            "namespace",
            "require",
            "require_once",
            "include",
            "include_once",
        ],
        decorators: &["#["],
        ..BRACES
    },
    Spec {
        ids: &["lua"],
        suffixes: &["lua"],
        grammar: grammar(
            || tree_sitter_lua::LANGUAGE.into(),
            &["function_declaration", "function_definition"],
            None,
        ),
        line_comments: &["--"],
        block_comment: None,
        quotes: &[quote("\""), quote("'")],
        quirks: &[Script, LongBrackets],
        open_last: &["do", "then", "else", "repeat", "function"],
        open_first: &["function", "local function"],
        end_words: &["end", "until"],
        function_words: &["function"],
        type_words: &[],
        import_words: &["require"],
        decorators: &[],
        indent: "  ",
    },
    Spec {
        ids: &["shellscript", "shell"],
        suffixes: &["sh", "bash", "zsh", "ksh", ".bashrc", ".zshrc", ".profile"],
        grammar: grammar(
            || tree_sitter_bash::LANGUAGE.into(),
            &["function_definition"],
            None,
        ),
        line_comments: &["#"],
        block_comment: None,
        quotes: &[
            template("\"", "$("),
            Quote {
                open: "$'",
                ..long("'")
            },
            raw("'", "'"),
        ],
        quirks: &[Script, BareFunctions, Heredocs, ShellWords],
        open_last: &["do", "then", "else", "in"],
        open_first: &[],
        end_words: &["fi", "done", "esac"],
        function_words: &["function"],
        type_words: &[],
        import_words: &["source", ". "],
        decorators: &[],
        indent: "  ",
    },
    braces(&["kotlin"], &["kt", "kts"]),
    braces(&["swift"], &["swift"]),
    braces(&["scala"], &["scala", "sc"]),
    braces(&["zig"], &["zig"]),
    Spec {
        quirks: &[BareFunctions],
        ..braces(&["dart"], &["dart"])
    },
    Spec {
        quirks: &[BareFunctions, Script],
        ..braces(&["groovy"], &["groovy", "gradle"])
    },
    Spec {
        line_comments: &[],
        ..braces(&["css"], &["css"])
    },
    Spec {
        end_words: &["end"],
        ..plain(&["elixir"], &["ex", "exs"], &["#"])
    },
    Spec {
        open_first: &[
            "function", "struct", "module", "if", "else", "elseif", "for", "while", "try", "catch",
        ],
        end_words: &["end"],
        ..plain(&["julia"], &["jl"], &["#"])
    },
    plain(&["perl"], &["pl", "pm"], &["#"]),
    plain(&["r"], &["r"], &["#"]),
    plain(&["powershell"], &["ps1"], &["#"]),
    plain(&["yaml"], &["yaml", "yml"], &["#"]),
    plain(&["toml"], &["toml"], &["#"]),
    plain(&["makefile", "make"], &["mk", "makefile"], &["#"]),
    plain(&["dockerfile"], &["dockerfile"], &["#"]),
    plain(&["haskell"], &["hs"], &["--"]),
    plain(&["sql"], &["sql"], &["--"]),
    plain(&["clojure"], &["clj", "cljs"], &[";"]),
    plain(&["lisp", "scheme"], &["lisp", "el", "scm"], &[";"]),
    plain(&["erlang"], &["erl"], &["%"]),
    plain(&["latex"], &["tex"], &["%"]),
    Spec {
        block_comment: Some(("(*", "*)")),
        ..plain(&["ocaml"], &["ml", "mli"], &[])
    },
    Spec {
        block_comment: Some(("<!--", "-->")),
        ..plain(&["html"], &["html", "htm"], &[])
    },
    Spec {
        block_comment: Some(("<!--", "-->")),
        ..plain(&["xml"], &["xml", "svg"], &[])
    },
    Spec {
        block_comment: Some(("<!--", "-->")),
        ..plain(&["markdown"], &["md"], &[])
    },
];
