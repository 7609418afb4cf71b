//! Moving, dropping and picking up items. Each function gives `None` if it does nothing.

use std::time::Duration;

use tradelane::{NetId, Posed, Time};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Item as _, PickUp, Place, Select, Side, Slot, Stack, Toss, Transfer};

use super::{Me, Portion, Session};
use crate::rules::Ask;
use crate::rules::items::{Bag, Item};

const CURSOR: (Side, Slot) = (Side::Own, Slot::Cursor);
const TOSS_M: f64 = 2.2;
const PICKUP_INTERVAL: Duration = Duration::from_millis(100);

/// The state of automatic pickup, which collects the loot that the player walks near.
#[derive(Default)]
pub(super) struct AutoPickup {
    next_at: Time,
    /// Where the player last dropped something. Nothing is picked up until the player moves off, or the drop would be
    /// undone.
    dropped_from: Option<DVec3>,
}

impl Session {
    pub(super) fn bag(&self) -> Option<Bag> {
        self.client.get::<Carried<Bag>>(self.body()?).map(|Carried(bag)| bag)
    }

    /// The open container, which is the only one that the server replicates to this client.
    pub(super) fn container(&self) -> Option<(NetId, Bag)> {
        self.client.iter::<Bag>().next().filter(|_| self.on_foot.wants_container)
    }

    fn some_of(&self, (side, slot): (Side, Slot), portion: Portion) -> Option<Stack<Item>> {
        let slots = if side == Side::Own { self.bag()? } else { self.container()?.1 };
        slots.get(slot).map(|stack| Stack { item: stack.item.clone(), count: portion.of(stack.count) })
    }

    fn transfer(&mut self, from: (Side, Slot), portion: Portion, to: Place) -> Option<()> {
        let transfer = Transfer { stack: self.some_of(from, portion)?, from, to };
        let container = if transfer.uses_container() { Some(self.container()?.0) } else { None };
        self.act(container, &transfer).map(drop)
    }

    pub(super) fn select(&mut self, slot: Slot) -> Option<()> {
        (self.bag()?.selected() != slot).then(|| self.act(None, &Select::<Item>::from(slot)))?.map(drop)
    }

    pub(super) fn take(&mut self, from: (Side, Slot), portion: Portion) -> Option<()> {
        self.transfer(from, portion, Place::Slot(Side::Own, Slot::Cursor))
    }

    pub(super) fn put(&mut self, (side, slot): (Side, Slot), portion: Portion) -> Option<()> {
        self.transfer(CURSOR, portion, Place::Slot(side, slot))
    }

    pub(super) fn shift(&mut self, from: (Side, Slot)) -> Option<()> {
        let to = match (from, self.container()) {
            ((Side::Container, _), _) => Place::Anywhere(Side::Own),
            (_, Some(_)) => Place::Anywhere(Side::Container),
            ((_, slot), None) => {
                let (bag, item) = (self.bag()?, self.some_of(from, Portion::All)?.item);
                let is_in_hotbar = |slot| matches!(slot, Slot::At(number) if number < Me::HOTBAR_SLOTS);
                let has_room = |there: &Stack<Item>| there.item == item && there.count < item.max_stack();
                let free = bag
                    .iter()
                    .filter(|&(to, there)| is_in_hotbar(to) != is_in_hotbar(slot) && there.is_none_or(has_room));
                Place::Slot(Side::Own, free.min_by_key(|(_, there)| there.is_none())?.0)
            }
        };
        self.transfer(from, Portion::All, to)
    }

    pub(super) fn toss(&mut self, slot: Slot, portion: Portion) -> Option<()> {
        let character = self.active_character()?;
        let pose = self.client.drawn().in_world(&character.pose())?;
        let (hand, way) = (pose.point(DVec3::Y), pose.rotation * DVec3::NEG_Z * (TOSS_M * TOSS_M - 1.0).sqrt());
        let free = self.physics.space.scenery.sweep(0.3, hand, way).map_or(1.0, |touch| touch.fraction);
        let toss =
            Toss::<Bag> { stack: self.some_of((Side::Own, slot), portion)?, from: Some(slot), at: hand + way * free };
        self.auto_pickup.dropped_from = Some(pose.position);
        self.act(None, &toss).map(drop)
    }

    pub(super) fn close(&mut self) {
        self.on_foot.wants_market = false;
        self.transfer(CURSOR, Portion::All, Place::Anywhere(Side::Own));
        // Whatever does not fit in the inventory is dropped.
        self.toss(Slot::Cursor, Portion::All);
        if std::mem::take(&mut self.on_foot.wants_container) {
            self.act(None, &Ask::Close);
        }
    }

    pub(super) fn pick_up_nearby(&mut self, body: NetId) -> Option<()> {
        (self.now >= self.auto_pickup.next_at).then(|| self.auto_pickup.next_at = self.now + PICKUP_INTERVAL)?;
        let feet = self.client.drawn().in_world(&self.active_character()?.pose())?.position;
        self.auto_pickup.dropped_from.take_if(|from| from.distance(feet) > TOSS_M * 0.6);
        let loot = PickUp::<Bag>::find(&self.client, body, feet).filter(|_| self.auto_pickup.dropped_from.is_none())?;
        self.pickups.insert(self.client.act_at(body, loot, &PickUp::<Bag>::default()).ok()?);
        Some(())
    }
}
