//! Prints a report as Markdown tables.

use std::fmt::{self, Display, Formatter};

use super::{
    generate::OFFERED,
    report::{Band, ExplainHits, Recommendation, Report},
    results::PLAIN,
    stats::{Comparison, percent},
};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(plain) = self.rows.first() else {
            return writeln!(f, "No task has finished.");
        };
        let plus = if self.header.plus {
            ", with the + tests"
        } else {
            ""
        };
        writeln!(f, "{} tasks, {}{plus}", plain.tasks, self.header.model)?;
        let rows = self.rows.iter().map(|row| {
            let mut cells = vec![row.row.clone(), row.passed.to_string()];
            cells.push(format!("{:.1}%", row.pass_rate()));
            if row.row != PLAIN {
                cells.extend([row.won.to_string(), row.lost.to_string(), gain(row)]);
            }
            cells
        });
        let head = [
            "",
            "passed",
            "pass@1",
            "won",
            "lost",
            "points (95% interval)",
        ];
        table(f, head.map(String::from).into(), rows)?;

        bands(f, "passed, by plain's tokens", &self.by_length)?;
        bands(f, "passed, by language", &self.by_language)?;
        let times = self.latency.iter().map(|(name, time)| {
            vec![
                name.clone(),
                format!("{:.0}", time.prefill_ms),
                format!("{:.0}", time.decode_ms),
            ]
        });
        table(
            f,
            ["median ms", "prefill", "decode"].map(String::from).into(),
            times,
        )?;

        if let Some(ratio) = self.together_ratio {
            writeln!(
                f,
                "\nTogether, the candidates decode in {ratio:.2} of the time one by one."
            )?;
        }
        if let Some(ExplainHits {
            tasks,
            hits,
            chance,
            refused,
        }) = self.explain
        {
            writeln!(
                f,
                "\nA deciding word is among the {OFFERED} that explain offers in {hits} of {tasks} \
                 tasks ({:.0}%); by chance it would be in {chance:.1}. It refused {refused}.",
                percent(hits, tasks)
            )?;
        }
        if let Some(Recommendation {
            tuned, validated, ..
        }) = &self.recommendation
        {
            let (row, points) = (&tuned.row, tuned.gain);
            writeln!(
                f,
                "\nRecommended: {row}, the best on {} tasks ({points:+.1} points).",
                tuned.tasks
            )?;
            let verdict = match validated.interval {
                (low, _) if low > 0.0 => "better than",
                (_, high) if high < 0.0 => "worse than",
                _ => "not distinguishable from",
            };
            writeln!(
                f,
                "On the other {}: {}, {verdict} plain.",
                validated.tasks,
                gain(validated)
            )?;
        }
        Ok(())
    }
}

fn gain(row: &Comparison) -> String {
    format!(
        "{:+.1} ({:+.1} to {:+.1})",
        row.gain, row.interval.0, row.interval.1
    )
}

fn bands(f: &mut Formatter<'_>, title: &str, bands: &[Band]) -> fmt::Result {
    let [first, _, ..] = bands else { return Ok(()) };
    let names = bands
        .iter()
        .map(|band| format!("{} (of {})", band.name, band.rows[0].tasks));
    let rows = first.rows.iter().enumerate().map(|(index, row)| {
        let counts = bands.iter().map(|band| band.rows[index].passed.to_string());
        [row.row.clone()].into_iter().chain(counts).collect()
    });
    table(
        f,
        [title.to_owned()].into_iter().chain(names).collect(),
        rows,
    )
}

/// A Markdown table that also lines up in a terminal.
fn table(
    f: &mut Formatter<'_>,
    head: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    let columns = head.len();
    let mut lines: Vec<_> = [head].into_iter().chain(rows).collect();
    let width = |column| {
        lines
            .iter()
            .filter_map(|line| line.get(column))
            .map(String::len)
            .max()
    };
    let widths: Vec<_> = (0..columns).filter_map(width).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    writeln!(f)?;
    for line in &lines {
        for (column, &width) in widths.iter().enumerate() {
            let cell = line.get(column).map_or("", String::as_str);
            if column == 0 {
                write!(f, "| {cell:<width$} |")?;
            } else {
                write!(f, " {cell:>width$} |")?;
            }
        }
        writeln!(f)?;
    }
    Ok(())
}
