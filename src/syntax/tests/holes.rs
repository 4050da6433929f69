use super::{Language, check, cursor};
use crate::syntax::hole;

/// Each case is a language, a file, and that file with `NEW` generated in it, or "" for no hole.
#[track_caller]
fn generates(cases: &[(&str, &str, &str)]) {
    check(cases.iter().map(|&(id, marked, expected)| {
        let (mut text, at) = cursor(marked);
        match hole(&text, Language::named(id), at) {
            Some(hole) => {
                text.replace_range(hole.replace, &format!("{}NEW{}", hole.before, hole.after))
            }
            None => text.clear(),
        }
        (marked, text, expected)
    }));
}

#[test]
fn a_documented_body_is_replaced() {
    let python = "def f():\n    \"\"\"Go.\"\"\"\n    NEW\n\n# Next.\ndef g():\n    pass\n";
    let rust = "/// Go.\nfn f() {\n    NEW\n}\n";
    generates(&[
        (
            "python",
            "def f():\n    \"\"\"G▮o.\"\"\"\n    pass\n\n# Next.\ndef g():\n    pass\n",
            python,
        ),
        (
            "python",
            "def ▮f():\n    \"\"\"Go.\"\"\"\n\n# Next.\ndef g():\n    pass\n",
            python,
        ),
        (
            "python",
            "def f():\n    \"\"\"Go.\"\"\"\n    a(\n\n    b▮()\n    # old\n\n# Next.\ndef g():\n    pass\n",
            python,
        ),
        (
            "python",
            "# G▮o.\n@a\ndef f(x: int): return 1\n",
            "# Go.\n@a\ndef f(x: int):\n    NEW\n",
        ),
        (
            "python",
            "# G▮o.\ndef f():\n  'Keep me.'\n  pass\n",
            "# Go.\ndef f():\n  'Keep me.'\n  NEW\n",
        ),
        ("rust", "/// G▮o.\nfn f() {\n    todo!()\n}\n", rust),
        ("rust", "/// G▮o.\nfn f() {}\n", rust),
        ("rust", "/// Go.\nfn f() { ▮old() }\n", rust),
        ("rust", "/// Go.\nfn f() {\n    old();\n}▮\n", rust),
        ("rust", "/// G▮o.\nfn f() {\n}\n", rust),
        ("rust", "/// G▮o.\nfn f() {\n    if a {\n}\n", rust),
        (
            "c",
            "// G▮o.\nvoid f() { // why\n  a();\nb();\n  c();\n}\n",
            "// Go.\nvoid f() { // why\n  NEW\n}\n",
        ),
        (
            "js",
            "// G▮o.\nfunction F({\n  a,\n}) {\n  b;\n}\n",
            "// Go.\nfunction F({\n  a,\n}) {\n  NEW\n}\n",
        ),
        (
            "js",
            "f({\n  a: 1,\n  // G▮o.\n  g() {\n    b;\n  },\n});\n",
            "f({\n  a: 1,\n  // Go.\n  g() {\n    NEW\n  },\n});\n",
        ),
        (
            "python",
            "# Read a C▮SV file.\nimport csv\n\ndef f():\n    a\n",
            "# Read a CSV file.\nimport csv\n\ndef f():\n    NEW\n",
        ),
        (
            "ruby",
            "# G▮o.\ndef f\n  a\nrescue\n  b\nend\n",
            "# Go.\ndef f\n  NEW\nend\n",
        ),
    ]);
}

#[test]
fn a_half_written_function_is_finished() {
    generates(&[
        (
            "rust",
            "/// G▮o.\nfn f() {\n",
            "/// Go.\nfn f() {\n    NEW\n}\n",
        ),
        (
            "rust",
            "/// G▮o.\nfn f() -> u8\n",
            "/// Go.\nfn f() -> u8 {\n    NEW\n}\n",
        ),
        (
            "rust",
            "impl A {\n    /// G▮o.\n    fn f() {\n\n    fn g() {}\n}\n",
            "impl A {\n    /// Go.\n    fn f() {\n        NEW\n    }\n\n    fn g() {}\n}\n",
        ),
        (
            "cpp",
            "namespace a {\n// G▮o.\nint f() {\n\nint g() {\n  a();\n}\n}\n",
            "namespace a {\n// Go.\nint f() {\n  NEW\n}\n\nint g() {\n  a();\n}\n}\n",
        ),
        ("python", "# G▮o.\ndef f()\n", "# Go.\ndef f():\n    NEW\n"),
        (
            "lua",
            "-- G▮o.\nfunction f()\n",
            "-- Go.\nfunction f()\n  NEW\nend\n",
        ),
    ]);
}

#[test]
fn a_comment_above_nothing_inserts() {
    generates(&[
        ("python", "# G▮o.", "# Go.\nNEW"),
        ("python", "# Go.\n▮", "# Go.\nNEW\n"),
        (
            "python",
            "# G▮o.\n\ndef g():\n    pass\n",
            "# Go.\nNEW\n\ndef g():\n    pass\n",
        ),
        (
            "java",
            "class A {\n  // G▮o.\n}\n",
            "class A {\n  // Go.\n  NEW\n}\n",
        ),
    ]);
}

#[test]
fn a_step_replaces_its_paragraph() {
    generates(&[
        (
            "python",
            "def f():\n  a\n  # G▮o.\n  b\n  if c:\n    d\n\n    e\n\n  f\n",
            "def f():\n  a\n  # Go.\n  NEW\n\n  f\n",
        ),
        (
            "python",
            "def f():\n  a\n  # Go.\n  b▮\n  return c\n",
            "def f():\n  a\n  # Go.\n  NEW\n  return c\n",
        ),
        (
            "python",
            "def f():\n  # G▮o.\n  b\n  # Next.\n  c\n",
            "def f():\n  # Go.\n  NEW\n  # Next.\n  c\n",
        ),
        (
            "python",
            "def f():\n  # G▮o.\n  b\n  return c\n",
            "def f():\n  # Go.\n  NEW\n",
        ),
        (
            "python",
            "# G▮o.\na = 1\ndef g():\n  pass\n",
            "# Go.\nNEW\ndef g():\n  pass\n",
        ),
        (
            "js",
            "// G▮o.\nxs.map((x) => {\n  a;\n});\n\nb;\n",
            "// Go.\nNEW\n\nb;\n",
        ),
        (
            "js",
            "function f() {\n  a;\n  // G▮o.\n  if (b) {\n    c;\n  }\n}\n",
            "function f() {\n  a;\n  // Go.\n  NEW\n}\n",
        ),
    ]);
}

#[test]
fn a_todo_replaces_only_a_placeholder() {
    generates(&[
        (
            "python",
            "def f():\n  # TODO: g▮o\n  pass\n",
            "def f():\n  # TODO: go\n  NEW\n",
        ),
        (
            "python",
            "def f():\n  # TODO: g▮o\n  keep()\n",
            "def f():\n  # TODO: go\n  NEW\n  keep()\n",
        ),
        (
            "python",
            "def f():\n  a\n  # TODO: g▮o\n  passes = 1\n",
            "def f():\n  a\n  # TODO: go\n  NEW\n  passes = 1\n",
        ),
        (
            "rust",
            "// TODO: g▮o\nfn f() {\n    todo!()\n}\n",
            "// TODO: go\nfn f() {\n    NEW\n}\n",
        ),
        ("rust", "// TODO: speed ▮up\nfn f() {\n    keep()\n}\n", ""),
    ]);
}

#[test]
fn code_that_the_intent_may_not_describe_is_left_alone() {
    generates(&[
        ("python", "\"\"\"Too▮ls.\"\"\"\n\nimport os\n", ""),
        (
            "python",
            "# Third▮ party\nimport os\n\ndef f():\n    a\n",
            "",
        ),
        (
            "python",
            "# Tools for C▮SV files.\nimport csv\n\ndef f():\n    a\n\ndef g():\n    b\n",
            "",
        ),
        (
            "python",
            "class A:\n    \"\"\"A th▮ing.\"\"\"\n    x = 1\n",
            "",
        ),
        ("python", "# A th▮ing.\nclass A:\n    x = 1\n", ""),
        ("python", "def f():\n    a▮()\n", ""),
        ("rust", "/// A th▮ing.\nstruct A {\n    x: u8,\n}\n", ""),
        ("rust", "trait A {\n    /// G▮o.\n    fn f();\n}\n", ""),
        ("rust", "//! Too▮ls.\nfn f() {\n    a()\n}\n", ""),
        ("js", "// G▮o.\nconst f = (a) => g(a)\n", ""),
        ("kotlin", "// G▮o.\nfun f(a: Int) = g(a)\n", ""),
        ("java", "int f()\n    // G▮o.\n", ""),
        ("python", "def f()\n    # G▮o.\n", ""),
        ("c", "// G▮o.\nint f(void);\nint g(void);\n", ""),
        (
            "js",
            "const a = {\n  // The na▮me.\n  name: 1,\n  age: 2,\n};\n",
            "",
        ),
        (
            "js",
            "function f() {\n  g(\n    // The na▮me.\n    name,\n    age,\n  );\n}\n",
            "",
        ),
    ]);
    let long = format!(
        "def f():\n    \"\"\"G▮o.\"\"\"\n{}",
        "    step()\n".repeat(5000)
    );
    generates(&[("python", &long, "")]);
}

#[test]
fn a_step_of_an_outline_leaves_the_other_steps() {
    generates(&[
        (
            "rust",
            "fn f() {\n    // Re▮ad it.\n\n    // Print it.\n}\n",
            "fn f() {\n    // Read it.\n    NEW\n\n    // Print it.\n}\n",
        ),
        (
            "python",
            "def f():\n    # Re▮ad it.\n    old()\n    # Print it.\n",
            "def f():\n    # Read it.\n    NEW\n    # Print it.\n",
        ),
        (
            "python",
            "def f():\n    # Read it.\n\n    # Pr▮int it.\n",
            "def f():\n    # Read it.\n\n    # Print it.\n    NEW\n",
        ),
    ]);
}
