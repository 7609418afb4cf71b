//! `correction`: a plot of a character that the server shoves without telling its client.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use plotters::prelude::*;
use serde::Serialize;
use tradelane::{Client, ClientNotice, Correction, Hertz, NetId, Protocol, Server, ServerConfig, Tick, Time};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, CharacterInput, FlatGround, Gait, Surroundings};
use tradelane_sim::{Game, Guest, Link, Sim};

const SHOVE_M_PER_S: DVec3 = DVec3::new(9.0, 0.0, 0.0);
/// How much of the path is shown, before and after the shove.
const SHOWN_M: [f64; 2] = [1.0, 7.0];
const VALID: &str = "the character is registered, live and owned";

/// The number of corrections in the plot, and the position error of the first.
#[derive(Serialize)]
pub struct Figures {
    corrections: usize,
    position_error_m: f64,
}

struct CorrectionGame {
    surroundings: Surroundings,
    body: NetId,
    character: Character,
    /// The true, the predicted and the drawn positions.
    paths: [Vec<DVec3>; 3],
    corrections: Vec<Correction>,
}

impl Game for CorrectionGame {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        server.step(self.body, &mut self.character, &self.surroundings).expect(VALID);
        self.paths[0].push(self.character.position);
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        if client.set_input(self.body, &CharacterInput { forward: 1.0, ..Default::default() }).is_ok() {
            client.predict::<Character>(self.body, &self.surroundings).expect(VALID);
        }
    }

    fn client_draw(&mut self, _: Guest, client: &mut Client, _: Time) {
        while let Some(notice) = client.poll() {
            if let ClientNotice::Corrected(correction) = notice {
                self.corrections.push(correction);
            }
        }
        for (path, scene) in self.paths[1..].iter_mut().zip([client.drawn().unsmoothed(), client.drawn()]) {
            path.extend(scene.get::<Character>(self.body).map(|character| character.position));
        }
    }
}

/// Runs the walk, and writes the plot to `file`.
pub fn plot(file: &Path, link: Link, seed: u64) -> Result<Figures> {
    let mut sim = Sim::new(Protocol::new().predicted::<Character>(), ServerConfig::default(), seed)?;
    let (guest, body) = (sim.join(link)?, sim.server.spawn()?);
    sim.set_frame(guest, Hertz::new(144).interval());
    sim.server.set_owner(body, sim.id(guest))?;
    let surroundings = Surroundings::new(FlatGround::default(), Gait::default());
    let (character, paths, corrections) = Default::default();
    let mut game = CorrectionGame { surroundings, body, character, paths, corrections };
    sim.run(Duration::from_secs(6), &mut game);
    let shoved_at = game.character.position;
    game.corrections.clear();
    game.character.velocity += SHOVE_M_PER_S;
    sim.run(Duration::from_secs(3), &mut game);

    let first = game.corrections.first().context("the shove caused no correction")?;
    let seen_from_above = |position: &DVec3| (shoved_at.z - position.z, position.x - shoved_at.x);
    let is_shown = |&(ahead, _): &(f64, f64)| (-SHOWN_M[0]..SHOWN_M[1]).contains(&ahead);
    let svg = draw(game.paths.each_ref().map(|path| path.iter().map(seen_from_above).filter(is_shown).collect()))?;
    std::fs::write(file, svg).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(Figures { corrections: game.corrections.len(), position_error_m: first.position_error_m })
}

fn draw([actual, predicted, drawn]: [Vec<(f64, f64)>; 3]) -> Result<String> {
    let widest = actual.iter().map(|&(_, aside)| aside).fold(0.1, f64::max);
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (760, 340)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .x_label_area_size(42)
            .y_label_area_size(54)
            .build_cartesian_2d(-SHOWN_M[0]..SHOWN_M[1], -0.1 * widest..1.15 * widest)?;
        let (font, faint) = (("sans-serif", 16), RGBColor(232, 232, 232));
        let mut mesh = chart.configure_mesh();
        mesh.x_desc("Metres ahead of the shove").y_desc("Metres aside").label_style(font);
        mesh.max_light_lines(0).bold_line_style(faint).draw()?;
        for (name, path, style) in [
            ("True, on the server", actual, RGBColor(170, 170, 170).stroke_width(6)),
            ("Predicted", predicted, RGBColor(213, 94, 0).stroke_width(2)),
            ("Drawn", drawn, RGBColor(0, 114, 178).stroke_width(3)),
        ] {
            let series = chart.draw_series(LineSeries::new(path, style))?;
            series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::LowerRight)
            .label_font(font)
            .background_style(WHITE)
            .border_style(faint)
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}
