//! The game's own lines in players' chat.

use bevy_ecs::prelude::*;
use tradelane::To;
use tradelane_bevy::NetServer;
use tradelane_host::Handle;
use tradelane_kit::{ChatLine, Voice};

pub fn broadcast(world: &mut World, text: String) {
    world.resource_mut::<NetServer>().send_event(To::All, &ChatLine { voice: Voice::Notice, text }).ok();
}

pub fn broadcast_and_log(world: &mut World, text: String) {
    world.resource::<Handle>().log_chat(ChatLine { voice: Voice::Notice, text: text.clone() });
    broadcast(world, text);
}
