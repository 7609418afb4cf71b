//! The sprites of items that are not drawn as blocks.

use bevy::math::Vec2;
use tradelane_sandbox::Item;

use super::{Rgb, SIDE, hash_noise, rgb, shaded};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sprite {
    Pick,
    PowerPick,
    Book,
    Torch,
}

impl Sprite {
    pub const ALL: [Self; 4] = [Self::Pick, Self::PowerPick, Self::Book, Self::Torch];

    pub fn of(item: &Item) -> Option<Self> {
        match item {
            Item::Pick { .. } => Some(Self::Pick),
            Item::PowerPick => Some(Self::PowerPick),
            Item::Book { .. } => Some(Self::Book),
            Item::Block(name) => (name == "torch").then_some(Self::Torch),
        }
    }

    /// The pixels from the top left, with `None` for a transparent one.
    pub fn pixels(self) -> impl Iterator<Item = Option<Rgb>> {
        (0..SIDE * SIDE).map(move |place| self.paint(place % SIDE, place / SIDE))
    }

    fn paint(self, x: u32, y: u32) -> Option<Rgb> {
        let (at, grain) = (Vec2::new(x as f32, y as f32), 0.9 + 0.1 * hash_noise((x, y)));
        let from_grip = at.distance(Vec2::new(2.0, 13.0));
        match self {
            Self::Pick if (10.6..12.7).contains(&from_grip) && at.distance(Vec2::new(10.5, 4.5)) < 7.2 => {
                Some(shaded(if from_grip > 11.8 { 0xe6ebf2 } else { 0x98a2b3 }, grain))
            }
            Self::Pick if (15..17).contains(&(x + y)) && (1..13).contains(&x) => {
                Some(shaded(if x + y == 15 { 0xa87a44 } else { 0x74502c }, grain))
            }
            // The plain pick, with its grey head turned to crystal.
            Self::PowerPick => Self::Pick.paint(x, y).map(|[r, g, b]| if b > r { [r / 3, g, b] } else { [r, g, b] }),
            Self::Book if !(3..13).contains(&x) || !(2..15).contains(&y) => None,
            Self::Book if x > 3 && (12..14).contains(&y) => Some(rgb(0xf2ead2)),
            Self::Book if (6..11).contains(&x) && (y == 5 || y == 7) => Some(rgb(0xf0c860)),
            Self::Book => Some(shaded(if x < 5 || y == 14 { 0x7c2828 } else { 0xb03c38 }, grain)),
            Self::Torch if at.distance(Vec2::new(7.5, 4.0)) < 1.6 => Some(rgb(0xfff0a0)),
            Self::Torch if (at - Vec2::new(7.5, 3.6)).abs().dot(Vec2::new(1.2, 0.8)) < 3.2 => Some(rgb(0xff9a28)),
            Self::Torch if (7..9).contains(&x) && (5..15).contains(&y) => Some(shaded(0x946638, grain)),
            Self::Pick | Self::Torch => None,
        }
    }
}
