//! Draws a sweep as panels that share one logarithmic axis of time.

use std::ops::Range;

use anyhow::{Context, Result};
use plotters::coord::Shift;
use plotters::prelude::*;
use tradelane_bench::scale::TICK;

use crate::sweep::{Growth, Panel, Point, Sweep, TWO_THREADS};

const SIZE: (u32, u32) = (1140, 420);
const FONT: &str = "sans-serif";
/// Each engine's name, label and colour. The colours stay apart for readers who are colour-blind.
const CURVES: [(&str, &str, RGBColor); 4] = [
    ("lightyear", "lightyear 0.30", RGBColor(204, 121, 167)),
    ("bevy_replicon", "bevy_replicon 0.44", RGBColor(230, 159, 0)),
    ("tradelane", "Tradelane", RGBColor(0, 114, 178)),
    (TWO_THREADS, "Tradelane on 2 threads", RGBColor(0, 158, 115)),
];
const GRID: RGBColor = RGBColor(228, 228, 228);
const BUDGET: RGBColor = RGBColor(110, 110, 110);

/// Returns the SVG.
pub fn draw(sweep: &Sweep) -> Result<String> {
    let tick_ms = TICK.as_secs_f64() * 1000.0;
    let times = sweep.panels.iter().flat_map(|panel| panel.curves.values().flatten()).map(|point| point.server_ms);
    let (least, most) = times.fold((tick_ms, tick_ms), |(least, most), time| (least.min(time), most.max(time)));
    let decades = 10f64.powf(least.log10().floor())..10f64.powf(most.log10().ceil());

    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    page.fill(&WHITE)?;
    for (place, (area, panel)) in page.split_evenly((1, sweep.panels.len())).iter().zip(&sweep.panels).enumerate() {
        draw_panel(area, panel, decades.clone(), tick_ms, place + 1 == sweep.panels.len())?;
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

fn draw_panel(
    area: &DrawingArea<SVGBackend, Shift>,
    panel: &Panel,
    times_ms: Range<f64>,
    tick_ms: f64,
    has_legend: bool,
) -> Result<()> {
    let points = panel.curves.values().max_by_key(|points| points.len()).context("a panel has no curve")?;
    let Point { entities, clients, .. } = *points.first().context("a curve has no point")?;
    let (title, axis) = match panel.growth {
        Growth::Entities => (format!("More entities, for {clients} clients"), "Entities"),
        Growth::Clients => (format!("More clients, of {} entities", grouped(entities as f64)), "Clients"),
        Growth::Both => (format!("Both, at {} entities a client", entities / clients), "Clients"),
        Growth::Players => (format!("Spread out, at {} entities a player", entities / clients), "Players"),
        Growth::Battle => ("All in each other's view".into(), "Players"),
    };
    let x_of = |point: &Point| (if panel.growth == Growth::Entities { point.entities } else { point.clients }) as f64;
    let sizes: Vec<_> = points.iter().map(x_of).collect();
    let (left, right) = (sizes[0] / 1.25, sizes[sizes.len() - 1] * 1.25);
    let decades = std::iter::successors(Some(times_ms.start), |time| Some(time * 10.0));
    let decades = decades.take_while(|&time| time < times_ms.end * 2.0).collect();

    let mut chart = ChartBuilder::on(area)
        .caption(title, (FONT, 19))
        .margin(14)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(
            (left..right).log_scale().with_key_points(sizes),
            times_ms.log_scale().with_key_points(decades),
        )?;
    chart
        .configure_mesh()
        .bold_line_style(GRID)
        .light_line_style(TRANSPARENT)
        .label_style((FONT, 15))
        .x_desc(axis)
        .y_desc("Server time a tick (ms)")
        .x_label_formatter(&|&size| grouped(size))
        .y_label_formatter(&|&time| grouped(time))
        .draw()?;

    let swatch = |style: ShapeStyle| move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style);
    for (name, label, colour) in CURVES {
        let Some(points) = panel.curves.get(name) else { continue };
        let (places, line) = (points.iter().map(|point| (x_of(point), point.server_ms)), colour.stroke_width(2));
        chart.draw_series(LineSeries::new(places.clone(), line))?.label(label).legend(swatch(line));
        chart.draw_series(places.map(|place| Circle::new(place, 3, colour.filled())))?;
    }
    let budget = DashedLineSeries::new([(left, tick_ms), (right, tick_ms)], 5, 4, BUDGET.into());
    chart.draw_series(budget)?.label("A whole tick at 30 Hz").legend(swatch(BUDGET.into()));
    if has_legend {
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperLeft).label_font((FONT, 15)).background_style(WHITE).draw()?;
    }
    Ok(())
}

/// With a comma before the last three digits of a thousand or more, and without a float's noise.
fn grouped(number: f64) -> String {
    match number.round() as u64 {
        whole @ 1000.. => format!("{},{:03}", whole / 1000, whole % 1000),
        _ => (number as f32).to_string(),
    }
}
