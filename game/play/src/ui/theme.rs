//! The look that all screens share.

use bevy::prelude::{Local, Result, Single, Window};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;

pub const ACCENT: Color32 = Color32::from_rgb(0xf5, 0xa0, 0x3c);
pub const CYAN: Color32 = Color32::from_rgb(0x7f, 0xdc, 0xff);
pub const RED: Color32 = Color32::from_rgb(0xff, 0x6a, 0x5c);
pub const GREEN: Color32 = Color32::from_rgb(0x7c, 0xe0, 0x8a);
pub const TEXT: Color32 = Color32::from_rgb(0xf2, 0xf5, 0xfa);
pub const FAINT: Color32 = Color32::from_rgb(0xc6, 0xd0, 0xe0);
pub const PANEL: Color32 = Color32::from_rgba_premultiplied(18, 24, 38, 253);
pub const GLASS: Color32 = Color32::from_rgba_premultiplied(12, 16, 26, 224);
/// As shares of the text's size.
const CHIP_MARGIN: Vec2 = vec2(0.45, 0.15);
/// Every screen fits in this many points.
const LEAST_ROOM: Vec2 = vec2(860.0, 484.0);
/// On a large window, the UI is scaled to be this many points high.
const USUAL_HEIGHT: f32 = 720.0;

pub fn apply(mut contexts: EguiContexts, window: Single<&Window>, mut is_styled: Local<bool>) -> Result {
    let ctx = contexts.ctx_mut()?;
    let fitting = (window.width() / LEAST_ROOM.x).min(window.height() / LEAST_ROOM.y);
    ctx.set_zoom_factor((window.height() / USUAL_HEIGHT).max(1.0).min(fitting).max(0.2));
    if !std::mem::replace(&mut *is_styled, true) {
        ctx.set_theme(Theme::Dark);
        ctx.options_mut(|options| options.zoom_with_keyboard = false);
        ctx.all_styles_mut(restyle);
    }
    Ok(())
}

fn restyle(style: &mut Style) {
    for (kind, size) in
        [(TextStyle::Heading, 26.0), (TextStyle::Body, 16.0), (TextStyle::Button, 17.0), (TextStyle::Small, 13.0)]
    {
        style.text_styles.insert(kind, FontId::proportional(size));
    }
    (style.spacing.item_spacing, style.spacing.button_padding) = (vec2(10.0, 8.0), vec2(12.0, 5.0));
    (style.spacing.slider_width, style.interaction.selectable_labels, style.animation_time) = (200.0, false, 0.0);
    (style.spacing.interact_size.y, style.spacing.icon_width, style.spacing.icon_width_inner) = (30.0, 22.0, 13.0);
    let Visuals { widgets, selection, extreme_bg_color, slider_trailing_fill, .. } = &mut style.visuals;
    (*extreme_bg_color, *slider_trailing_fill) = (Color32::from_rgb(6, 9, 16), true);
    (selection.bg_fill, selection.stroke) = (Color32::from_rgb(0xa8, 0x62, 0x18), Stroke::new(1.0, TEXT));
    widgets.noninteractive.fg_stroke.color = TEXT;
    for (widget, fill) in [
        (&mut widgets.inactive, [50, 64, 92]),
        (&mut widgets.hovered, [70, 90, 126]),
        (&mut widgets.active, [80, 100, 140]),
    ] {
        let fill = Color32::from_rgb(fill[0], fill[1], fill[2]);
        (widget.bg_fill, widget.weak_bg_fill, widget.fg_stroke.color, widget.corner_radius) =
            (fill, fill, TEXT, 5.into());
    }
}

/// A box at one of the screen's edges, or in its middle.
pub fn panel<R>(
    ctx: &Context,
    id: &str,
    (anchor, offset): (Align2, Vec2),
    fill: Color32,
    add: impl FnOnce(&mut Ui) -> R,
) -> R {
    let frame = Frame::new().fill(fill).corner_radius(8).inner_margin(if fill == PANEL { 16 } else { 8 });
    let area = Area::new(Id::new(id)).anchor(anchor, offset).fade_in(false);
    area.order(if fill == PANEL { Order::Foreground } else { Order::Middle })
        .show(ctx, |ui| frame.show(ui, add).inner)
        .inner
}

/// A window in the middle, under a heading.
pub fn dialog<R>(ctx: &Context, heading: &str, width: f32, add: impl FnOnce(&mut Ui) -> R) -> R {
    panel(ctx, heading, (Align2::CENTER_CENTER, Vec2::ZERO), PANEL, |ui| {
        ui.set_width(width);
        ui.heading(heading);
        add(ui)
    })
}

pub fn wide_button(ui: &mut Ui, label: &str) -> bool {
    ui.add_sized([ui.available_width(), 34.0], Button::new(label)).clicked()
}

/// Draws under every window.
pub fn backdrop(ctx: &Context) -> Painter {
    ctx.layer_painter(LayerId::background())
}

/// Text that can be read against the world.
pub fn caption(painter: &Painter, at: Pos2, anchor: Align2, text: &str, size: f32, colour: Color32) {
    let shadow = Color32::from_black_alpha(200).gamma_multiply(f32::from(colour.a()) / 255.0);
    for (offset, colour) in [(1.0 + size / 40.0, shadow), (0.0, colour)] {
        painter.text(at + Vec2::splat(offset), anchor, text, FontId::proportional(size), colour);
    }
}

/// Text on a dark strip.
pub fn chip(painter: &Painter, at: Pos2, text: &str, size: f32, colour: Color32) {
    let galley = painter.layout_no_wrap(text.into(), FontId::proportional(size), colour);
    let place = Align2::CENTER_CENTER.anchor_size(at, galley.size());
    painter.rect_filled(place.expand2(CHIP_MARGIN * size), 4, GLASS);
    painter.galley(place.min, galley, colour);
}

pub fn chip_size(painter: &Painter, text: &str, size: f32) -> Vec2 {
    painter.layout_no_wrap(text.into(), FontId::proportional(size), TEXT).size() + CHIP_MARGIN * size * 2.0
}

/// The corners of the mark for a place.
pub fn diamond(at: Pos2) -> Vec<Pos2> {
    [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y].map(|corner| at + corner * 7.0).into()
}

pub fn distance(metres: f64) -> String {
    if metres < 1000.0 { format!("{metres:.0} m") } else { format!("{:.1} km", metres / 1000.0) }
}

pub fn bar(painter: &Painter, place: Rect, share: f32, colour: Color32) {
    painter.rect_filled(place.expand(1.5), 3, Color32::from_rgb(44, 54, 76));
    painter.rect_filled(place.with_max_x(place.left() + place.width() * share.clamp(0.0, 1.0)), 2, colour);
}

/// Capitalises a message. Error messages start in lower case, as they are written to follow a colon.
pub fn sentence(message: &str) -> String {
    let mut rest = message.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}
