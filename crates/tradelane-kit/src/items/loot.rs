//! Items that lie in the world.

use std::marker::PhantomData;

use glam::DVec3;
use tradelane::{Action, ActionError, Client, Forecast, Hertz, NetId, Pose, Replicate, Tick};

use super::{Carried, Inventory, ItemError, Slot, Stack};
use crate::collision::{Collision, Figure};
use crate::fixture::Fixture;

/// A late action is judged from where its player is now, so reach has this tolerance.
const REACH_SLACK_M: f64 = 2.0;
const SIZE: Figure = Figure { radius_m: 0.15, height_m: 0.3 };
const GRAVITY_M_PER_S2: f64 = 20.0;
/// Ejected loot lies in a ring of this radius, which is within the room that its owner took.
const EJECT_RADIUS_M: f64 = 0.14;

/// Items on the ground, as an ordered component on an entity with a [`Fixture`]. Once it is empty it is not to be drawn,
/// and the server despawns it.
#[doc(alias("dropped item", "item drop"))]
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Loot<I>(pub Option<Stack<I>>);

impl<I> Default for Loot<I> {
    fn default() -> Self {
        Self(None)
    }
}

fn check_reach(feet: DVec3, place: DVec3) -> Result<(), ItemError> {
    let is_in_reach = feet.distance(place) <= Loot::<()>::REACH_M + REACH_SLACK_M;
    is_in_reach.then_some(()).ok_or(ItemError::OutOfReach)
}

impl<I> Loot<I> {
    /// How far from its feet a player picks up and drops.
    pub const REACH_M: f64 = 2.5;

    /// Empties an inventory, cursor and all, as at a death. Spawn an entity for each result.
    pub fn eject(inventory: &mut impl Inventory<Item = I>, feet: DVec3) -> Vec<(Self, Fixture)> {
        let place = |number: u32| Fixture(Pose::at(feet + (DVec3::X * EJECT_RADIUS_M).rotate_y(number.into())));
        inventory.take_all().into_iter().map(|stack| Self(Some(stack))).zip((0..).map(place)).collect()
    }

    /// Runs one tick of falling, on the server. It changes nothing at rest.
    pub fn fall(Fixture(pose): &mut Fixture, collision: &dyn Collision, tick: Tick, tick_rate: Hertz) {
        let seconds = tick_rate.interval().as_secs_f64();
        let velocity = pose.velocity + DVec3::NEG_Y * GRAVITY_M_PER_S2 * seconds;
        pose.velocity = DVec3::ZERO;
        if collision.is_known(SIZE, pose.position, velocity * seconds) {
            let slide = collision.slide(SIZE, pose.position, velocity * seconds, tick);
            pose.position = slide.position;
            pose.velocity = if slide.normals == [DVec3::ZERO; 3] { velocity } else { DVec3::ZERO };
        }
    }
}

/// The action of picking up the [`Loot`] that it is [aimed at](Client::act_at), or as much of that as fits.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct PickUp<V>(#[replicate(skip)] PhantomData<V>);

impl<V: Inventory> PickUp<V> {
    /// On a client, some loot in reach that a body has room for. A game that picks up by walking over acts on this.
    pub fn find(client: &Client, body: NetId, feet: DVec3) -> Option<NetId> {
        let Carried(inventory) = client.get::<Carried<V>>(body)?;
        let fits = |&entity: &NetId| {
            let loot = client.get::<Loot<V::Item>>(entity).filter(|_| !client.is_local(entity));
            loot.is_some_and(|mut loot| Self::apply(&mut inventory.clone(), &mut loot).is_ok())
        };
        client.drawn().near::<Fixture>(feet.into(), Loot::<V::Item>::REACH_M).map(|(entity, _)| entity).find(fits)
    }

    /// Validates and applies the pickup, on the server.
    pub fn judge(
        (inventory, feet): (&mut V, DVec3),
        (loot, place): (&mut Loot<V::Item>, DVec3),
    ) -> Result<(), ItemError> {
        check_reach(feet, place).and_then(|()| Self::apply(inventory, loot))
    }

    fn apply(inventory: &mut V, Loot(lying): &mut Loot<V::Item>) -> Result<(), ItemError> {
        let rest = inventory.add(lying.clone().ok_or(ItemError::Missing)?);
        (std::mem::replace(lying, rest) != *lying).then_some(()).ok_or(ItemError::NoRoom)
    }
}

impl<V: Inventory> Action for PickUp<V> {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let target = forecast.target().ok_or(ItemError::Missing)?;
        let mut loot = forecast.get(target).ok_or(ItemError::Missing)?;
        Carried::change(forecast, |inventory| Self::apply(inventory, &mut loot))?;
        forecast.set(target, &loot)
    }
}

/// The action of dropping items.
#[doc(alias = "drop")]
#[derive(Replicate, Clone)]
pub struct Toss<V: Inventory> {
    /// What to drop.
    pub stack: Stack<V::Item>,
    /// The slot to take the stack from, or `None` for any.
    pub from: Option<Slot>,
    /// Where the loot appears, within [`Loot::REACH_M`] of the player's feet.
    #[replicate(step = 0.01)]
    pub at: DVec3,
}

impl<V: Inventory> Toss<V> {
    /// Validates and applies the drop, on the server. Spawn an entity with the result, and name the entity in accepting
    /// the action.
    pub fn judge(&self, inventory: &mut V, feet: DVec3) -> Result<(Loot<V::Item>, Fixture), ItemError> {
        check_reach(feet, self.at).and_then(|()| self.apply(inventory))
    }

    fn apply(&self, inventory: &mut V) -> Result<(Loot<V::Item>, Fixture), ItemError> {
        match self.from {
            _ if self.stack.count == 0 => Err(ItemError::Missing),
            Some(slot) => inventory.remove_at(slot, &self.stack),
            None => inventory.remove(&self.stack),
        }?;
        Ok((Loot(Some(self.stack.clone())), Fixture(Pose::at(self.at))))
    }
}

impl<V: Inventory> Action for Toss<V> {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let ((loot, place), entity) =
            (Carried::change(forecast, |inventory| self.apply(inventory))?, forecast.spawn()?);
        forecast.set(entity, &loot).and_then(|()| forecast.set(entity, &place))
    }
}
