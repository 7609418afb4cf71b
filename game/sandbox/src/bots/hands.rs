//! What bots that handle items have in common.

use tradelane::{Client, NetId};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Character, Hands, Inventory, PickUp, Use, Verb};

use crate::rules::items::{Bag, grip};

/// A use of a character's hands towards a point, if they are ready.
pub fn reach_for(client: &Client, body: NetId, hands: &mut Hands, (verb, point): (Verb, DVec3)) -> Option<Use> {
    let (character, Carried(bag)) = client.predicted::<Character>(body).zip(client.get::<Carried<Bag>>(body))?;
    let (grip, using) =
        (grip(verb, bag.held().map(|(_, held)| &held.item)), Use::new(verb, &character, client.drawn())?);
    hands
        .begin(verb, grip, client.tick()?, client.tick_rate()?)
        .then_some(Use { towards: (point - using.from).try_normalize()?, ..using })
}

/// An action that cannot be taken just now is passed over, here as in the scripts.
pub fn pick_up(client: &mut Client, body: NetId, feet: DVec3) {
    if let Some(loot) = PickUp::<Bag>::find(client, body, feet) {
        client.act_at(body, loot, &PickUp::<Bag>::default()).ok();
    }
}
