//! Removes documented function bodies from real code and writes them again, as `docs/languages.md` describes.

mod corpus;

use std::{collections::BTreeMap, fmt::Write, path::Path};

use anchor_ls::syntax::{self, Ending, Language};

use self::corpus::Function;
use crate::support;

/// Saves a run's details in `target/tmp`, to be read.
fn save(name: &str, report: &str) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(path, report).unwrap();
}

/// What lands at `cursor` if the model writes `raw` a few characters at a time.
fn stream(text: &str, language: Language, cursor: usize, raw: &str) -> Result<String, String> {
    let ending = Ending::new(
        text,
        language,
        cursor,
        &syntax::site(text, language, cursor),
        &[],
    );
    let mut random = fastrand::Rng::with_seed(raw.len() as u64);
    let (mut end, mut shown) = (0, String::new());
    loop {
        end = raw.ceil_char_boundary(end + random.usize(1..8 + end / 8));
        let fit = ending.fit(&raw[..end], end == raw.len());
        if !fit.text.starts_with(&shown) {
            return Err(format!("taken back:\n{}", fit.text));
        }
        shown = fit.text;
        if fit.done || end == raw.len() {
            return Ok(shown);
        }
    }
}

/// Space at the ends of lines is not kept.
fn same_lines(a: &str, b: &str) -> bool {
    a.lines()
        .map(str::trim_end)
        .eq(b.lines().map(str::trim_end))
}

/// Plays a perfect model that cannot see past the cursor: it writes the rest of the true file.
fn replay(function: &Function) -> Result<(), String> {
    let Function {
        text,
        language,
        body,
        ..
    } = function;
    let hole = syntax::hole(text, *language, function.comment).ok_or("no hole:")?;
    let (old, expected) = (&text[hole.replace.clone()], &text[body.clone()]);
    if old.trim() != expected {
        return Err(format!("wrong hole:\n{old}"));
    }
    let lead = format!("{}{}", &text[..hole.replace.start], hole.before);
    let emptied = format!("{lead}{}{}", hole.after, &text[hole.replace.end..]);
    let written = stream(&emptied, *language, lead.len(), &text[body.start..])?;
    if !same_lines(&written, expected) {
        return Err(format!("wrong body:\n{written}"));
    }
    // The same in a file that ends after the header, with the cursor at the margin.
    let start = text[..body.start].rfind('\n').unwrap() + 1;
    let cut = format!("{}\n", text[..start].trim_end());
    let written = stream(&cut, *language, cut.len(), &text[start..])?;
    let closers = written.lines().skip(expected.lines().count());
    let code: Vec<_> = written.lines().take(expected.lines().count()).collect();
    let closes_only = closers
        .map(str::trim)
        .all(|line| matches!(line, "" | "}" | "};" | "}," | "end" | "fi"));
    let closed = language.id() == "python" || written.lines().count() > code.len();
    if !same_lines(&code.join("\n"), &text[start..body.end]) || !closes_only || !closed {
        return Err(format!("wrong body at the end of a file:\n{written}"));
    }
    // And with the inside of one pair of parentheses removed, as an editor that closes them leaves it.
    let call = expected
        .lines()
        .filter(|line| !line.contains(['"', '\'', '`', '/', '#', '-']))
        .find_map(|line| {
            let open = line.find('(')?;
            let close = line.rfind(')').filter(|close| {
                *close > open && !line[open..*close].contains(')') && line.matches('(').count() == 1
            })?;
            let at = line.as_ptr().addr() - text.as_ptr().addr();
            Some(at + open + 1..at + close)
        });
    if let Some(call) = call {
        let emptied = format!("{}{}", &text[..call.start], &text[call.end..]);
        let written = stream(&emptied, *language, call.start, &text[call.start..])?;
        if written != text[call] {
            return Err(format!("wrong arguments:\n{written}"));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs third-party source code in ANCHOR_LS_CORPUS"]
fn the_true_rest_of_a_file_yields_the_true_body() {
    let (mut tally, mut report) = (BTreeMap::<_, BTreeMap<_, usize>>::new(), String::new());
    let (mut right, mut tried) = (0, 0);
    for function in corpus::sample(200, 4, |function| function.body.len() < 4000) {
        let Function {
            name,
            text,
            language,
            comment,
            body,
        } = &function;
        let result = match syntax::intent_at(text, *language, *comment) {
            Some(intent)
                if text[intent.range.clone()]
                    .trim_start_matches(|c: char| !c.is_alphabetic())
                    .to_uppercase()
                    .starts_with("TODO") =>
            {
                Err("not an intent: a TODO".to_owned())
            }
            Some(_) => replay(&function).inspect(|()| right += 1),
            None => Err("not an intent:".to_owned()),
        };
        let kind = result
            .as_ref()
            .map_or_else(|error| error.split(':').next().unwrap(), |()| "exact");
        tried += usize::from(kind != "not an intent");
        *tally
            .entry(language.id())
            .or_default()
            .entry(kind.to_owned())
            .or_default() += 1;
        if let Err(error) = result {
            writeln!(
                report,
                "==== {name}\n{}\n---- {error}",
                &text[*comment..body.end]
            )
            .unwrap();
        }
    }
    save("replay.txt", &report);
    for (language, kinds) in tally {
        println!("{language}: {kinds:?}");
    }
    assert!(right * 100 >= tried * 99, "{right} of {tried} are exact");
}

/// The file with the function's body written by the model, that body, and why it ended.
fn regenerate(function: &Function) -> (String, String, String) {
    let Function { text, language, .. } = function;
    let hole = syntax::hole(text, *language, function.comment).unwrap();
    let before = format!("{}{}", &text[..hole.replace.start], hole.before);
    let after = format!("{}{}", hole.after, &text[hole.replace.end..]);
    let folder = tempfile::tempdir().unwrap();
    let (path, _) = function.name.rsplit_once(':').unwrap();
    let file = Path::new(path).file_name().unwrap();
    std::fs::write(folder.path().join(file), format!("{before}{after}")).unwrap();
    let config = folder.path().join("config.toml");
    std::fs::write(
        &config,
        "contextTokens = 512\nmaxTokens = 96\nthreads = 1\n",
    )
    .unwrap();
    let line = before.matches('\n').count() + 1;
    let column = hole.before.rsplit('\n').next().unwrap().len() + 1;
    let mut command = support::command();
    command
        .current_dir(&folder)
        .env("ANCHOR_LS_CONFIG", config)
        .env("ANCHOR_LS_MODEL", support::model());
    command
        .args([
            "complete",
            "--json",
            &format!("--line={line}"),
            &format!("--column={column}"),
        ])
        .arg(file);
    let answer: serde_json::Value = serde_json::from_str(&support::stdout(&mut command)).unwrap();
    let [written, finish] = ["text", "finish"].map(|key| answer[key].as_str().unwrap().to_owned());
    (format!("{before}{written}{after}"), written, finish)
}

/// Opening brackets less closing ones.
fn balance(text: &str) -> isize {
    text.matches(['(', '[', '{']).count() as isize - text.matches([')', ']', '}']).count() as isize
}

#[test]
#[ignore = "needs third-party source code in ANCHOR_LS_CORPUS, and runs the model 100 times"]
fn regenerated_bodies_leave_files_that_parse() {
    const COUNT: usize = 100;
    let short = |it: &Function| {
        it.body.len() <= 240 && syntax::hole(&it.text, it.language, it.comment).is_some()
    };
    // Each language takes its turn, so that all have an equal share.
    let mut turns = BTreeMap::<_, usize>::new();
    let mut sample: Vec<_> = (corpus::sample(COUNT / 4, 1, short).into_iter())
        .map(|function| {
            (
                *turns
                    .entry(function.language.id())
                    .and_modify(|turn| *turn += 1)
                    .or_default(),
                function,
            )
        })
        .collect();
    sample.sort_by_key(|(turn, _)| *turn);
    sample.truncate(COUNT);
    assert!(
        sample.len() == COUNT && turns.len() >= 4,
        "the corpus is too small"
    );

    let (mut tally, mut report) = (BTreeMap::<_, BTreeMap<_, usize>>::new(), String::new());
    for (_, function) in &sample {
        let Function {
            name,
            text,
            language,
            comment,
            body,
        } = function;
        let (edited, written, finish) = regenerate(function);
        let outcome = match &*finish {
            _ if written.contains("<|") => "leaks a special token",
            "limit" => "cut by the limit",
            _ if written.trim().is_empty() => "empty",
            _ if corpus::parse(&edited, *language).is_some() => "parses",
            _ if balance(&written) < 0 => "doubles a bracket",
            _ => "does not parse",
        };
        *tally
            .entry(outcome)
            .or_default()
            .entry(language.id())
            .or_default() += 1;
        let header = &text[*comment..body.start];
        let old = &text[body.clone()];
        writeln!(
            report,
            "==== {name}: {outcome} ({finish})\n{header}{written}\n---- was\n{old}"
        )
        .unwrap();
        save("regenerate.txt", &report);
    }
    println!("{tally:#?}");
    let count = |outcome| {
        tally
            .get(outcome)
            .map_or(0, |languages| languages.values().sum::<usize>())
    };
    assert_eq!(
        count("leaks a special token") + count("doubles a bracket"),
        0
    );
    assert!(count("parses") * 10 >= (COUNT - count("cut by the limit")) * 9);
}
