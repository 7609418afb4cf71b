//! What bots that handle items have in common.

use tradelane::{Client, NetId};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Character, Hands, Inventory, PickUp, Use, Verb};

use crate::rules::items::{Bag, grip};

/// Starts a use of a character's hands towards a point. `None` during the cooldown.
pub fn begin_use(client: &Client, body: NetId, hands: &mut Hands, (verb, point): (Verb, DVec3)) -> Option<Use> {
    let (character, Carried(bag)) = client.predicted::<Character>(body).zip(client.get::<Carried<Bag>>(body))?;
    let (grip, using) =
        (grip(verb, bag.held().map(|(_, held)| &held.item)), Use::new(verb, &character, client.drawn())?);
    hands
        .begin(verb, grip, client.tick()?, client.tick_rate()?)
        .then_some(Use { towards: (point - using.from).try_normalize()?, ..using })
}

/// Picks up any loot in reach. As in the scripts, an action that cannot be sent now is skipped.
pub fn pick_up(client: &mut Client, body: NetId, feet: DVec3) {
    if let Some(loot) = PickUp::<Bag>::find(client, body, feet) {
        client.act_at(body, loot, &PickUp::<Bag>::default()).ok();
    }
}
