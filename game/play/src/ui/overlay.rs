//! The network debug overlay: graphs, hitboxes, and the switch for simulated latency and loss.

use std::collections::VecDeque;
use std::time::Duration;

use bevy::math::Vec3;
use bevy::prelude::{Real, Res, ResMut, Resource, Result, Time};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_sandbox::{Capsule, Deed, Happening, NetSample, TestLink};

use super::nameplates::on_screen;
use super::theme::{ACCENT, CYAN, FAINT, GLASS, GREEN, RED, TEXT, backdrop, panel};
use crate::game::{LastFrame, PendingInput};
use crate::timing::Timing;
use crate::view::CameraView;

const SAMPLES: usize = 120;
const GRAPH: Vec2 = vec2(262.0, 28.0);
const SHOT_SHOWN_FOR: Duration = Duration::from_secs(4);
const GHOSTS_WITHIN_M: f32 = 400.0;
/// Nearer than this, the camera is inside the ghost.
const GHOSTS_BEYOND_M: f32 = 1.2;
const VIOLET: Color32 = Color32::from_rgb(0xf0, 0x7c, 0xff);

#[derive(Resource, Default)]
pub struct History {
    samples: VecDeque<NetSample>,
    /// The last shot's hitboxes, as drawn and as rewound, with when each came.
    shot: [(Duration, Vec<Capsule>); 2],
}

pub fn listen(mut history: ResMut<History>, last_frame: Res<LastFrame>, time: Res<Time<Real>>) {
    if last_frame.stage.is_none() {
        *history = History::default();
    }
    for happening in &last_frame.happenings {
        match happening {
            Happening::Measured(sample) => history.samples.push_back(*sample),
            Happening::Aimed(parts) => history.shot[0] = (time.elapsed(), parts.clone()),
            Happening::Rewound(parts) => history.shot[1] = (time.elapsed(), parts.clone()),
            _ => {}
        }
    }
    let excess = history.samples.len().saturating_sub(SAMPLES);
    history.samples.drain(..excess);
}

/// A line's name, colour and reading.
type Line = (&'static str, Color32, fn(&NetSample) -> f32);

struct Graph {
    title: &'static str,
    unit: &'static str,
    /// The least value for the top of the graph's scale.
    least: f32,
    decimals: usize,
    lines: &'static [Line],
}

fn in_ms(time: Duration) -> f32 {
    time.as_secs_f32() * 1000.0
}

#[rustfmt::skip]
const GRAPHS: [Graph; 5] = [
    Graph { title: "Round trip", unit: "ms", least: 50.0, decimals: 0, lines: &[("", CYAN, |one| in_ms(one.round_trip))] },
    Graph { title: "Loss", unit: "%", least: 10.0, decimals: 0, lines: &[
        ("down", RED, |one| one.loss[0] * 100.0),
        ("up", ACCENT, |one| one.loss[1] * 100.0),
    ] },
    Graph { title: "Lanes", unit: "kB/s", least: 2.0, decimals: 1, lines: &[
        ("latest", CYAN, |one| one.down_bytes_per_s[0] / 1e3),
        ("ordered", ACCENT, |one| one.down_bytes_per_s[1] / 1e3),
        ("bulk", GREEN, |one| one.down_bytes_per_s[2] / 1e3),
    ] },
    Graph { title: "Delays", unit: "ms", least: 50.0, decimals: 0, lines: &[
        ("input lead", GREEN, |one| in_ms(one.input_lead)),
        ("view", VIOLET, |one| in_ms(one.view_delay)),
    ] },
    Graph { title: "Corrections", unit: "", least: 2.0, decimals: 0, lines: &[("", RED, |one| one.corrections as f32)] },
];

impl Graph {
    fn show(&self, ui: &mut Ui, samples: &VecDeque<NetSample>) {
        let last = samples.back().copied().unwrap_or_default();
        ui.horizontal(|ui| {
            ui.small(self.title);
            for &(name, colour, read) in self.lines {
                let text = match self.unit {
                    "" => format!(
                        "{} in {} s",
                        samples.iter().map(read).fold(0.0, |sum, one| sum + one),
                        (NetSample::SPAN * SAMPLES as u32).as_secs()
                    ),
                    _ => format!("{name} {:.*}", self.decimals, read(&last)),
                };
                ui.label(RichText::new(text.trim_start()).small().color(colour));
            }
        });
        let (place, _) = ui.allocate_exact_size(GRAPH, Sense::hover());
        let highest = self.lines.iter().flat_map(|&(.., read)| samples.iter().map(read)).fold(0.0, f32::max);
        let top = self.least * (highest / self.least).log2().ceil().max(0.0).exp2();
        ui.painter().rect_filled(place, 2, Color32::from_black_alpha(110));
        ui.painter().text(
            place.left_top() + vec2(3.0, 1.0),
            Align2::LEFT_TOP,
            format!("{top} {}", self.unit),
            FontId::proportional(11.0),
            FAINT,
        );
        for &(_, colour, read) in self.lines {
            let point =
                |(age, one)| place.right_bottom() - vec2(age as f32 / SAMPLES as f32, read(one) / top) * place.size();
            ui.painter().line(samples.iter().rev().enumerate().map(point).collect(), Stroke::new(1.3, colour));
        }
    }
}

/// Draws the approximate outline of a capsule.
fn outline(painter: &Painter, camera_view: &CameraView, room: Rect, capsule: &Capsule, stroke: Stroke) -> Option<()> {
    let end = |way: Vec3| {
        let at = on_screen(camera_view, room, way)
            .filter(|_| (GHOSTS_BEYOND_M + capsule.radius_m as f32..GHOSTS_WITHIN_M).contains(&-way.z))?;
        Some((at, on_screen(camera_view, room, way + Vec3::X * capsule.radius_m as f32)?.x - at.x))
    };
    let [a, b] = capsule.ends.map(|point| end(camera_view.way_to(point)));
    let (a, b) = a.zip(b)?;
    let arc = |(centre, radius): (Pos2, f32), from_rad: f32| {
        (0..=6).map(move |step| centre + Vec2::angled(from_rad + step as f32 * std::f32::consts::FRAC_PI_6) * radius)
    };
    let across = (b.0 - a.0).angle() + std::f32::consts::FRAC_PI_2;
    painter.add(Shape::closed_line(arc(a, across).chain(arc(b, across + std::f32::consts::PI)).collect(), stroke));
    Some(())
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, history, camera_view): (Res<LastFrame>, Res<History>, Res<CameraView>),
    (timing, time, mut pending_input): (Res<Timing>, Res<Time<Real>>, ResMut<PendingInput>),
) -> Result {
    if !pending_input.is_inspecting {
        return Ok(());
    }
    let ctx = contexts.ctx_mut()?;
    let [aimed, rewound] =
        history.shot.each_ref().map(|(at, parts)| if time.elapsed() < *at + SHOT_SHOWN_FOR { &parts[..] } else { &[] });
    let ghosts = [
        ("Server's pose", &last_frame.picture.ghosts[..], CYAN, 1.0),
        ("Shot: rewound", rewound, VIOLET, 3.0),
        ("drawn", aimed, TEXT, 1.0),
    ];
    for (_, parts, colour, width) in ghosts {
        parts.iter().for_each(|part| {
            _ = outline(&backdrop(ctx), &camera_view, ctx.content_rect(), part, Stroke::new(width, colour))
        });
    }
    panel(ctx, "overlay", (Align2::RIGHT_TOP, vec2(-8.0, 8.0)), GLASS, |ui| {
        ui.set_width(GRAPH.x);
        let spacing = ui.spacing_mut();
        (spacing.item_spacing, spacing.button_padding, spacing.interact_size.y) =
            (vec2(7.0, 2.0), vec2(4.0, 1.0), 14.0);
        GRAPHS.iter().for_each(|graph| graph.show(ui, &history.samples));
        let NetSample { down_bytes_per_s: down, up_bytes_per_s: up, .. } =
            history.samples.back().copied().unwrap_or_default();
        let frames = 1.0 / timing.frame.as_secs_f32().max(1e-4);
        ui.small(format!(
            "{:.1} kB/s down, {:.1} up.  {frames:.0} frames a second",
            down.iter().sum::<f32>() / 1e3,
            up / 1e3
        ));
        ui.horizontal(|ui| {
            ghosts.iter().for_each(|&(name, _, colour, _)| _ = ui.label(RichText::new(name).small().color(colour)))
        });
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            ui.small("F4");
            for link in TestLink::ALL {
                let is_chosen = ui
                    .selectable_label(link == last_frame.picture.link, RichText::new(link.to_string()).small())
                    .clicked();
                pending_input.deeds.extend(is_chosen.then_some(Deed::Feel(link)));
            }
        });
    });
    Ok(())
}
