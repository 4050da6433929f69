//! Draws a sweep: pass@1 against strength, a line for each blend.

use anyhow::{Context, Result};
use plotters::prelude::*;

use super::{
    Report,
    generate::{blend_name, sweep_row},
};

/// From Okabe and Ito's palette, which survives colour blindness.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

/// The plot, as SVG.
pub fn plot(report: &Report) -> Result<String> {
    let plan = &report.header.plan;
    let plain = report.rows.first().filter(|_| !plan.strengths.is_empty());
    let plain = plain.context("a plot needs the results of a run with --strengths")?;
    let strengths = || plan.strengths.iter().map(|strength| strength.get());
    let (left, right) = (
        strengths().fold(1.0, f64::min),
        strengths().fold(1.0, f64::max),
    );
    let best = report
        .rows
        .iter()
        .map(|row| row.pass_rate())
        .fold(0.0, f64::max);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (720, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    let title = format!("{}, {} tasks", report.header.model, plain.tasks);
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(52)
        .build_cartesian_2d(left - 0.1..right + 0.1, 0.0..(best + 10.0).min(100.0))?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style(("sans-serif", 15))
        .y_label_formatter(&|rate| format!("{rate:.0}"))
        .x_desc("strength ω")
        .y_desc("pass@1 (%)")
        .draw()?;

    let level = plain.pass_rate();
    let mut lines = vec![(
        plain.row.clone(),
        BLACK,
        vec![(left, level), (right, level)],
        0,
    )];
    for (&blend, &colour) in plan.blends.iter().zip(COLOURS.iter().cycle()) {
        let measured = plan.strengths.iter().filter_map(|&strength| {
            let row = report
                .rows
                .iter()
                .find(|row| row.row == sweep_row(blend, strength))?;
            Some((strength.get(), row.pass_rate()))
        });
        // Every blend is plain decoding at 1.
        let mut points: Vec<_> = measured.chain([(1.0, level)]).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        lines.push((blend_name(blend), colour, points, 3));
    }
    for (name, colour, points, dot) in lines {
        let style = colour.filled().stroke_width(2);
        chart
            .draw_series(LineSeries::new(points, style).point_size(dot))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    area.present()?;
    drop(chart);
    drop(area);
    Ok(svg)
}
