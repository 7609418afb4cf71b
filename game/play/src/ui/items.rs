//! The inventory and any open container, with drag and drop.

use bevy::prelude::{Local, Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_kit::{Side, Slot};
use tradelane_sandbox::{Bag, Deed, Me, Portion};

use super::icons::{Icons, SLOT, name_of};
use super::theme::{FAINT, PANEL, TEXT, backdrop, chip};
use crate::game::{LastFrame, PendingInput};

const PITCH: f32 = SLOT + 3.0;
const COLUMNS: u8 = Me::HOTBAR_SLOTS;
const HEADING: f32 = 28.0;
const MARGIN: f32 = 14.0;
const HOTBAR_GAP: f32 = 8.0;

type Spot = (Side, Slot);

/// Where everything is on the screen.
struct Layout {
    window: Rect,
    headings: Vec<(&'static str, Pos2)>,
    slots: Vec<(Spot, Rect)>,
}

impl Layout {
    fn new(me: &Me, centre: Pos2) -> Self {
        let (mut headings, mut slots, mut top) = (Vec::new(), Vec::new(), 0.0);
        let name = |container: &Bag| if container.iter().count() > COLUMNS.into() { "Chest" } else { "Bookshelf" };
        let container = me.container.as_ref().map(|container| (name(container), Side::Container, container));
        for (heading, side, bag) in container.into_iter().chain([("Inventory", Side::Own, &me.bag)]) {
            headings.push((heading, pos2(0.0, top + HEADING / 2.0)));
            let rows = bag.iter().count().div_ceil(COLUMNS.into()) as f32;
            for (number, (slot, _)) in (0..=u8::MAX).zip(bag.iter()) {
                // The hotbar goes at the bottom, as it does on the screen.
                let y = match (side, f32::from(number / COLUMNS)) {
                    (Side::Own, 0.0) => (rows - 1.0) * PITCH + HOTBAR_GAP,
                    (Side::Own, row) => (row - 1.0) * PITCH,
                    (Side::Container, row) => row * PITCH,
                };
                let corner = pos2(f32::from(number % COLUMNS) * PITCH, top + HEADING + y);
                slots.push(((side, slot), Rect::from_min_size(corner, Vec2::splat(SLOT))));
            }
            top += HEADING + rows * PITCH + HOTBAR_GAP;
        }
        let window = Rect::from_center_size(centre, vec2(f32::from(COLUMNS) * PITCH - 3.0, top + 18.0));
        headings.iter_mut().for_each(|(_, at)| *at += window.min.to_vec2());
        slots.iter_mut().for_each(|(_, place)| *place = place.translate(window.min.to_vec2()));
        Self { window: window.expand(MARGIN), headings, slots }
    }

    fn spot_at(&self, at: Pos2) -> Option<Spot> {
        self.slots.iter().find(|(_, place)| place.expand(1.5).contains(at)).map(|&(spot, _)| spot)
    }
}

/// Turns presses and releases into deeds. A stack can be dragged, or picked up with one click and put down with
/// another.
#[derive(Default)]
pub struct Gesture {
    /// The slot where a press picked up a stack, and how much of the stack it took.
    dragged_from: Option<(Spot, Portion)>,
}

/// What the pointer is over.
#[derive(Clone, Copy, PartialEq)]
enum Over {
    Slot(Spot),
    Window,
    World,
}

impl Gesture {
    fn press(&mut self, over: Over, [is_secondary, is_shifted, is_carrying]: [bool; 3]) -> Option<Deed> {
        let put = if is_secondary { Portion::One } else { Portion::All };
        self.dragged_from = None;
        match over {
            Over::Slot((side, slot)) if is_shifted => Some(Deed::Shift(side, slot)),
            Over::Slot((side, slot)) if is_carrying => Some(Deed::Put(side, slot, put)),
            Over::Slot((side, slot)) => {
                let taken = if is_secondary { Portion::Half } else { Portion::All };
                self.dragged_from = Some(((side, slot), taken));
                Some(Deed::Take(side, slot, taken))
            }
            Over::World if is_carrying => Some(Deed::Drop(Slot::Cursor, put)),
            _ => None,
        }
    }

    fn release(&mut self, over: Over) -> Vec<Deed> {
        let Some((from, taken)) = self.dragged_from.take().filter(|&(from, _)| over != Over::Slot(from)) else {
            return Vec::new();
        };
        let dropped = match over {
            Over::Slot((side, slot)) => Some(Deed::Put(side, slot, Portion::All)),
            Over::World => Some(Deed::Drop(Slot::Cursor, Portion::All)),
            Over::Window => None,
        };
        // What is displaced, or has no room, goes where the drag began, unless half a stack is still there.
        let back = (taken == Portion::All || dropped.is_none()).then_some(Deed::Put(from.0, from.1, Portion::All));
        dropped.into_iter().chain(back).collect()
    }
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, icons): (Res<LastFrame>, Res<Icons>),
    mut pending_input: ResMut<PendingInput>,
    mut gesture: Local<Gesture>,
) -> Result {
    let (ctx, Some(me)) = (contexts.ctx_mut()?, &last_frame.picture.me) else { return Ok(()) };
    let (layout, carried) = (Layout::new(me, ctx.content_rect().center()), me.bag.get(Slot::Cursor));
    // Each event's own position is used, as a whole drag may fall within one slow frame.
    for event in ctx.input(|input| input.events.clone()) {
        let Event::PointerButton { pos, button, pressed, modifiers } = event else { continue };
        let over = layout
            .spot_at(pos)
            .map_or(if layout.window.contains(pos) { Over::Window } else { Over::World }, Over::Slot);
        match pressed {
            true => pending_input
                .deeds
                .extend(gesture.press(over, [button == PointerButton::Secondary, modifiers.shift, carried.is_some()])),
            false => pending_input.deeds.extend(gesture.release(over)),
        }
    }

    backdrop(ctx).rect_filled(ctx.content_rect(), 0, Color32::from_black_alpha(70));
    let (painter, pointer) =
        (ctx.layer_painter(LayerId::new(Order::Foreground, Id::new("items"))), ctx.pointer_latest_pos());
    let stack_in =
        |(side, slot): Spot| if side == Side::Own { me.bag.get(slot) } else { me.container.as_ref()?.get(slot) };
    let hovered = pointer.and_then(|at| layout.spot_at(at));
    painter.rect_filled(layout.window, 8, PANEL);
    layout
        .headings
        .iter()
        .for_each(|&(text, at)| _ = painter.text(at, Align2::LEFT_CENTER, text, FontId::proportional(17.0), TEXT));
    let advice = "Drag to move. Right button: half, or one. Shift: send across.";
    painter.text(
        layout.window.center_bottom() - vec2(0.0, 10.0),
        Align2::CENTER_BOTTOM,
        advice,
        FontId::proportional(13.0),
        FAINT,
    );
    for &(spot, place) in &layout.slots {
        painter.rect_filled(
            place,
            4,
            if hovered == Some(spot) { Color32::from_rgb(72, 90, 124) } else { Color32::from_rgb(42, 54, 78) },
        );
    }
    layout
        .slots
        .iter()
        .filter_map(|&(spot, place)| Some((place, stack_in(spot)?)))
        .for_each(|(place, stack)| icons.draw(&painter, place, stack));
    match (pointer, carried, hovered.and_then(stack_in)) {
        (Some(at), Some(stack), _) => icons.draw(&painter, Rect::from_center_size(at, Vec2::splat(SLOT)), stack),
        (Some(at), None, Some(stack)) => chip(&painter, at - vec2(0.0, 30.0), &name_of(&stack.item), 15.0, TEXT),
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drag_puts_a_stack_down_and_a_click_leaves_it_on_the_cursor() {
        let (from, to, mut gesture) = ((Side::Own, Slot::At(1)), (Side::Container, Slot::At(5)), Gesture::default());
        let put = |(side, slot)| Deed::Put(side, slot, Portion::All);
        for (over, deeds) in [
            (Over::Slot(to), vec![put(to), put(from)]),
            (Over::Slot(from), vec![]),
            (Over::Window, vec![put(from)]),
            (Over::World, vec![Deed::Drop(Slot::Cursor, Portion::All), put(from)]),
        ] {
            assert_eq!(gesture.press(Over::Slot(from), [false; 3]), Some(Deed::Take(from.0, from.1, Portion::All)));
            assert_eq!(gesture.release(over), deeds);
        }
        assert_eq!(gesture.press(Over::Slot(to), [true, false, true]), Some(Deed::Put(to.0, to.1, Portion::One)));
        assert_eq!(gesture.release(Over::World), []);
        gesture.press(Over::Slot(from), [true, false, false]);
        assert_eq!(gesture.release(Over::Slot(to)), [put(to)]);
    }
}
