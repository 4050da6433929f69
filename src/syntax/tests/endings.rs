use super::{Language, check, cursor, ending, stream};

/// Each case is a language, a file, what the model says, and what is inserted.
#[track_caller]
pub fn inserts(cases: &[(&str, &str, &str, &str)]) {
    check(cases.iter().map(|&(id, marked, raw, expected)| {
        let (text, at) = cursor(marked);
        (
            marked,
            stream(&ending(&text, Language::named(id), at), raw).0.text,
            expected,
        )
    }));
}

pub const RUST: &str = "// double n\nfn d(n: i32) -> i32 {\n    ▮\n}\n";
pub const PYTHON: &str = "def f(x):\n    \"\"\"Double x.\"\"\"\n    ▮\n";

#[test]
fn closers_are_neither_doubled_nor_missing() {
    inserts(&[
        ("rust", RUST, "n * 2\n}\n\nfn next() {}", "n * 2"),
        (
            "rust",
            "// double n\nfn d(n: i32) -> i32 {\n    ▮",
            "n * 2\n}\n\nfn next() {}",
            "n * 2\n}",
        ),
        (
            "rust",
            "// double n\nfn d(n: i32) -> i32 {\n▮",
            "    n * 2",
            "    n * 2\n}",
        ),
        (
            "rust",
            "// double n\nfn d(n: i32) -> i32 {▮}",
            "\n    n * 2\n}\n",
            "\n    n * 2\n",
        ),
        (
            "rust",
            "// double n\nfn d(n: i32) -> i32 {\n▮}",
            "    n * 2\n}\n",
            "    n * 2\n",
        ),
        (
            "rust",
            "// double n\nfn d(n: i32) -> i32 {▮}",
            " n * 2 }\n",
            " n * 2 ",
        ),
        (
            "rust",
            "fn d(n: i32) -> i32 {▮\n\nfn e() {\n    1\n}\n",
            "\n    n\n}\n\nfn x",
            "\n    n\n}",
        ),
        (
            "rust",
            "impl A {\n    fn d() {\n        ▮\n}\n",
            "go();\n    }\n}\n",
            "go();\n    }",
        ),
        (
            "rust",
            RUST,
            "if a {\n        f(g(\n            1,",
            "if a {\n        f(g(\n            1,\n        ))\n    }",
        ),
        ("rust", RUST, "f(n\n}\n", "f(n)"),
        ("rust", RUST, "f(n // so", "f(n // so\n    )"),
        (
            "rust",
            RUST,
            "let c = '}'; // }\n    f(\"}\")\n}",
            "let c = '}'; // }\n    f(\"}\")",
        ),
        (
            "java",
            "class S {\n    /** Add. */\n    int f() {\n▮",
            "        return 1;\n    }\n\n    int g() {",
            "        return 1;\n    }\n}",
        ),
        (
            "js",
            "xs.forEach((x) => {\n  ▮\n});\n",
            "use(x);\n});\n",
            "use(x);",
        ),
        (
            "js",
            "xs.forEach((x) => {\n  ▮",
            "use(x);\n});\nmore();",
            "use(x);\n});",
        ),
        (
            "js",
            "xs.forEach((x) => {▮\n",
            "\n  use(x);\n});\nmore();",
            "\n  use(x);\n});",
        ),
        (
            "ruby",
            "# Double x.\ndef f(x)\n  ▮\nend\n",
            "x * 2\nend\n\ndef g",
            "x * 2",
        ),
        (
            "ruby",
            "# Double x.\ndef f(x)\n  ▮\n",
            "x * 2\nend\n\ndef g",
            "x * 2\nend",
        ),
        (
            "lua",
            "-- Double x.\nlocal function f(x)\n  ▮",
            "return x * 2",
            "return x * 2\nend",
        ),
        (
            "sh",
            "for f in *; do\n  ▮",
            "echo \"$f\"\ndone\nls\n",
            "echo \"$f\"\ndone",
        ),
    ]);
}

#[test]
fn the_middle_of_a_line_gets_the_rest_of_it() {
    inserts(&[
        ("python", "y = abs(▮)\n", "g(x)", "g(x)"),
        ("python", "y = abs(▮)\n", "g(x))\nprint(y)", "g(x)"),
        ("python", "y = abs(▮\n", "g(x)) + 1\nprint(y)", "g(x)) + 1"),
        (
            "python",
            "if ▮:\n    go()\n",
            "xs[1:] == ys:\n    stop()",
            "xs[1:] == ys",
        ),
        ("python", "f(▮, c)\n", "a, b, c)\n", "a, b"),
        ("python", "print(\"hello ▮\", x)\n", "world\")\n", "world"),
        ("python", "x = ▮\n", "[\n    1,\n]\ny = 2\n", "[\n    1,\n]"),
        (
            "rust",
            "fn f() {\n    if ▮ {\n    }\n}\n",
            "x > 0 {\n        go();",
            "x > 0",
        ),
        (
            "rust",
            "fn f() {\n    let s = ▮;\n}\n",
            "\"a;b\"; // c\n",
            "\"a;b\"",
        ),
        (
            "js",
            "run(▮);\n",
            "() => {\n  go();\n});\n",
            "() => {\n  go();\n}",
        ),
        ("js", "const a = {▮};\n", " b: 1 };\n", " b: 1 "),
        (
            "js",
            "const a = [\n  1,\n  ▮\n];\n",
            "2,\n  3,\n];\n",
            "2,\n  3,",
        ),
        ("python", "x = 1  # the ▮\n", "count\ny = 2", "count"),
    ]);
}

#[test]
fn what_precedes_the_cursor_is_not_repeated() {
    inserts(&[
        ("rust", "pub ▮", " fn f() {}\n\nfn g", "fn f() {}"),
        ("rust", "pub ▮", "pub fn f() {}\n", "fn f() {}"),
        ("python", "x = tot▮", "total + 1\n", "al + 1"),
        ("python", "x = tot▮", "al + 1\n", "al + 1"),
    ]);
}

#[test]
fn indentation_is_the_files() {
    let go = |typed: &str| format!("// Clamp x.\nfunc f(x int) int {{\n{typed}▮\n}}\n");
    let body = "if x < 0 {\n\t\treturn 0\n\t}\n\treturn x";
    let spaces = "    if x < 0 {\n        return 0\n    }\n    return x\n}";
    let flush = "if x < 0 {\n\treturn 0\n}\nreturn x\n";
    for raw in [
        &format!("\t{body}\n}}"),
        &format!("{body}\n}}"),
        spaces,
        flush,
    ] {
        let indented = format!("\t{body}");
        inserts(&[("go", &go(""), raw, &indented)]);
        if raw != flush {
            inserts(&[("go", &go("\t"), raw, body), ("go", &go("\t\t"), raw, body)]);
        }
    }
    inserts(&[
        (
            "python",
            PYTHON,
            "    y = x\n    return y\n",
            "y = x\n    return y",
        ),
        (
            "python",
            PYTHON,
            "    y = x\n        return y\n",
            "y = x\n    return y",
        ),
        (
            "python",
            PYTHON,
            " y = x\n     return y\n",
            "y = x\n    return y",
        ),
        (
            "python",
            PYTHON,
            "if x:\n\t\treturn 1\n",
            "if x:\n        return 1",
        ),
        ("python", PYTHON, "\n\n    return x\n", "return x"),
        (
            "python",
            "def f(x):\n▮",
            "  return x\nprint(1)",
            "  return x",
        ),
    ]);
}

#[test]
fn the_editors_indent_decides_in_a_file_that_has_none_yet() {
    for (id, header, body) in [
        (
            "javascript",
            "// Go.\nfunction f(x) {",
            "a();\n>if (x) {\n>>b();\n>}\n>c();\n}",
        ),
        (
            "c",
            "// Go.\nvoid f(int x) {",
            "a();\n>if (x) {\n>>b();\n>}\n>c();\n}",
        ),
        (
            "go",
            "// Go.\nfunc f(x bool) {",
            "a()\n>if x {\n>>b()\n>}\n>c()\n}",
        ),
        ("python", "# Go.\ndef f(x):", "a()\n>if x:\n>>b()\n>c()"),
        (
            "lua",
            "-- Go.\nfunction f(x)",
            "a()\n>if x then\n>>b()\n>end\n>c()\nend",
        ),
    ] {
        for unit in ["\t", "  ", "    ", "        "] {
            let (file, body) = (format!("{header}\n{unit}▮"), body.replace('>', unit));
            inserts(&[(id, &file, &format!("{body}\n"), &body)]);
        }
        let (file, tabs) = (format!("{header}\n\t▮"), body.replace('>', "\t"));
        for unit in ["  ", "    "] {
            inserts(&[(id, &file, &format!("{}\n", body.replace('>', unit)), &tabs)]);
        }
    }
}

#[test]
fn a_body_ends_with_its_scope() {
    let body = "try:\n        y = (\n1)\n\n\n    except E:\n        s = '''\ndef a'''\n    else:\n        pass\n\n    return y";
    inserts(&[
        (
            "python",
            PYTHON,
            &format!("{body}\n\n\ndef g():\n    pass"),
            body,
        ),
        ("python", PYTHON, "return x\n# Tests\nprint(1)", "return x"),
        (
            "python",
            "def f(x):\n    \"\"\"Double x.\n    \"\"\"\n▮",
            "    return x\n\nprint(1)",
            "    return x",
        ),
        (
            "python",
            "def f(x):\n    \"\"\"Double x.\"\"\"\n▮",
            "\n\ndef g():\n    pass",
            "",
        ),
        (
            "python",
            "def f(x):\n    \"\"\"Double x.\"\"\"▮",
            "\n    return x\n\ndef g",
            "\n    return x",
        ),
        (
            "python",
            "def f(x):\n    \"\"\"Double x.\"\"\"▮",
            "return x",
            "\n    return x",
        ),
        (
            "python",
            "def f(x):\n    \"\"\"Double x.\"\"\"\n▮def g():\n    pass\n",
            "    return x\ndef h",
            "    return x\n",
        ),
        (
            "python",
            "class A:\n    def f(x):\n        \"Double x.\"\n        ▮\n",
            "return x\n\n    def g(y):",
            "return x",
        ),
        (
            "python",
            "def f(x):\n    \"\"\"Sum x.\"\"\"\n    for y in x:\n        t += y▮\n",
            "\n\n    return t\n\nf(1)",
            "\n\n    return t",
        ),
        (
            "rust",
            "// Sum x.\nfn f() {\n    for y in x {\n        t += y;▮\n}\n",
            "\n    }\n\n    t\n}\n",
            "\n    }\n\n    t",
        ),
    ]);
    let (text, at) = cursor(RUST);
    let (fit, read) = stream(
        &ending(&text, Language::named("rust"), at),
        &format!("n\n}}\n{}", "fn g() {}\n".repeat(5000)),
    );
    assert_eq!((fit.done, read), (true, 3));
}

#[test]
fn a_comment_above_nothing_gets_one_definition() {
    let python = "import csv\n\n@cache\ndef f(p):\n    a = 1\n\n    return a";
    let rust = "#[inline]\nfn d<T>(n: T) -> T\nwhere\n    T: Copy,\n{\n    n\n}";
    inserts(&[
        (
            "python",
            "# Read the file.\n▮",
            &format!("{python}\n\n\ndef g():"),
            python,
        ),
        (
            "python",
            "# Read the file.▮",
            " Twice.\ndef f():\n    pass\nf()",
            "\ndef f():\n    pass",
        ),
        (
            "python",
            "x = f(\n\n# Read the file.\n▮",
            "def f():\n    pass\nf()",
            "def f():\n    pass",
        ),
        (
            "python",
            "# Read the file.\ndef ▮",
            "f():\n    pass\nf()",
            "f():\n    pass",
        ),
        (
            "rust",
            "/// Double n.\n▮\n\n#[inline]\nfn other() {}\n",
            &format!("{rust}\nfn e() {{}}"),
            rust,
        ),
        (
            "rust",
            "impl A {\n    /* Double n. */▮\n}\n",
            "\n    fn d() {\n        1\n    }\n\n    fn e() {",
            "\n    fn d() {\n        1\n    }",
        ),
        (
            "c",
            "// Double n.\n▮",
            "static int\nd(int n)\n{\n  return n;\n}\nint e",
            "static int\nd(int n)\n{\n  return n;\n}",
        ),
        (
            "ruby",
            "# Double n.\n▮",
            "def d(n)\n  n\nend\ndef e",
            "def d(n)\n  n\nend",
        ),
        (
            "haskell",
            "-- Double n.\n▮",
            "d :: Int -> Int\nd n =\n  n * 2\n\ne = 1",
            "d :: Int -> Int\nd n =\n  n * 2",
        ),
    ]);
}

#[test]
fn a_step_comment_gets_its_step() {
    let step = "def f(xs):\n    a = 1\n    # Sort them.\n    ▮\n    return xs\n";
    inserts(&[
        (
            "python",
            step,
            "xs.sort()\n    b = 2\n\n    print(xs)",
            "xs.sort()\n    b = 2",
        ),
        (
            "python",
            step,
            "xs.sort()\n    # Print them.\n",
            "xs.sort()",
        ),
        (
            "python",
            step,
            "if a:\n        b()\n\n    else:\n        c()\n\n    d()",
            "if a:\n        b()\n\n    else:\n        c()",
        ),
        (
            "python",
            "def f(xs):\n    # Sum them.\n    ▮",
            "t = 0\n\n    return t\nf()",
            "t = 0\n\n    return t",
        ),
        (
            "js",
            "function f() {\n  a();\n  // Sort them.\n  ▮\n}\n",
            "xs\n    .sort();\n}\n",
            "xs\n    .sort();",
        ),
    ]);
}

#[test]
fn lines_below_are_not_repeated() {
    let step = "def f(xs):\n    # Sort them.\n    ▮\n    log(xs)\n    return xs\n";
    inserts(&[
        ("python", step, "xs.sort()\n    log(xs)\n", "xs.sort()"),
        ("python", step, "xs.sort()\n    return xs", "xs.sort()"),
        ("python", step, "log(xs)\n", ""),
        ("python", step, "log(xs[0])\n", "log(xs[0])"),
        (
            "python",
            step,
            "if a:\n        return xs\n",
            "if a:\n        return xs",
        ),
        (
            "python",
            "def f():\n    \"Go.\"\n    ▮\n\ndef g():\n    return 1\n",
            "return 1\n",
            "return 1",
        ),
    ]);
}

#[test]
fn a_step_of_an_outline_ends_before_the_next_ones_work() {
    let raw = "let a = read();\n\n    // Show it.\n    show(a);\n}\n";
    let outline = "fn f() {\n    // Read it.\n    ▮\n\n    // Print it.\n}\n";
    inserts(&[
        ("rust", outline, raw, "let a = read();"),
        (
            "rust",
            &format!("/// Echo.\n{outline}"),
            raw,
            "let a = read();",
        ),
    ]);
}

#[test]
fn a_step_that_opens_a_block_or_a_literal_gets_one_paragraph() {
    inserts(&[
        (
            "python",
            "if ready:\n    # Say so.\n    ▮",
            "say()\n\n    # More.\n    more()\n",
            "say()",
        ),
        (
            "python",
            "LIMITS = {\n    # Seconds to wait.\n    ▮\n}\n",
            "'wait': 3,\n\n    'tries': 2,\n}\n",
            "'wait': 3,",
        ),
        (
            "js",
            "const limits = [\n  // The least.\n  ▮\n];\n",
            "1,\n  2,\n  // The most.\n  9,\n];\n",
            "1,\n  2,",
        ),
    ]);
}
