//! Judging the [`Wield`] action: melee attacks, digging, placing blocks and opening containers.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use tradelane::{AttachedTo, ClientId, Pose, To};
use tradelane_bevy::{NetEntities, NetEntity, NetServer, Requested};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{
    Aim, BodyPart, Carried, Cause, Character, Fixture, Hands, Inventory, Lids, Loot, Mode, Ship, Stack, Verb,
};
use tradelane_voxel::{Block, BlockEdit, BlockPos, Edit, ServerWorld};

use super::chests::{self, Chest};
use super::effects::{RewindWatchers, burst};
use super::health::{ApplyDamage, PlaySound};
use super::inventory::{Ledger, spawn_loot};
use super::players::Avatar;
use crate::rules::blocks::KINDS;
use crate::rules::effects::{Burst, Swung};
use crate::rules::items::{Bag, Item, Wield, grip};
use crate::rules::town::{is_in_outcrop, permit_edit};

const FIST_DAMAGE: f32 = 10.0;
const PICK_DAMAGE: f32 = 20.0;
const HEAD_FACTOR: f32 = 1.5;

pub fn plugin(app: &mut App) {
    app.add_observer(wield);
}

#[derive(SystemParam)]
struct WieldContext<'w, 's> {
    commands: Commands<'w, 's>,
    server: ResMut<'w, NetServer>,
    world: ResMut<'w, ServerWorld>,
    ledger: ResMut<'w, Ledger>,
    lids: ResMut<'w, Lids>,
    entities: Res<'w, NetEntities>,
    watchers: Res<'w, RewindWatchers>,
    ids: Query<'w, 's, &'static NetEntity>,
    chests: Query<'w, 's, &'static Chest>,
    characters: Query<'w, 's, &'static Character>,
    ships: Query<'w, 's, &'static Ship>,
}

type Wielder = (&'static Avatar, &'static Character, &'static mut Hands, &'static mut Carried<Bag>);

fn wield(mut asked: On<Requested<Wield>>, mut context: WieldContext, mut wielders: Query<Wielder>) {
    let Ok((avatar, character, mut hands, mut bag)) = wielders.get_mut(asked.body) else {
        return asked.refuse("only a character has hands");
    };
    let (Wield { using, edit }, player, Carried(bag)) = (asked.action(), asked.client, &mut *bag);
    let grip = grip(using.verb, bag.held().map(|(_, held)| &held.item));
    let aim = hands.judge((asked.request(), using), (character, grip), &context.server, context.world.blocks());
    if aim.is_ok() {
        context.server.send_event_at(asked.request().body(), To::AllBut(player), &Swung).ok();
    }
    if aim.is_ok() && (using.verb, edit.is_none()) == (Verb::Attack, true) {
        let way = using.towards.normalize_or_zero() * grip.reach_m;
        context.watchers.send_rewound(&mut context.server, asked.request(), (using.from, way));
    }
    let outcome = aim.map_err(String::from).and_then(|aim| match (using.verb, edit, aim) {
        (Verb::Attack | Verb::Apply, Some(edit), _) => context.edit((player, using.from), (using.verb, edit), bag),
        (Verb::Attack, None, Aim::Body(target, part)) => {
            let damage = if context.wear_pick(bag) { PICK_DAMAGE } else { FIST_DAMAGE };
            let (damage, cause) =
                (damage * if part == BodyPart::Head { HEAD_FACTOR } else { 1.0 }, Cause::Attack(avatar.name.clone()));
            let hurt = |entity| ApplyDamage { entity, damage, cause, by: Some(player) };
            context.entities.get(target).map(hurt).into_iter().for_each(|hurt| context.commands.trigger(hurt));
            Ok(())
        }
        (Verb::Interact, None, Aim::Scenery(point)) => context.open(player, BlockPos::containing(point)),
        (Verb::Attack, None, _) => Ok(()),
        _ => Err("there is nothing to do that to".into()),
    });
    match outcome {
        Ok(()) => asked.accept(),
        Err(reason) => asked.refuse(reason),
    }
}

/// Whether a character or a ship is where a new block would be.
pub fn is_in_the_way((at, new): (BlockPos, Block), characters: &Query<&Character>, ships: &Query<&Ship>) -> bool {
    let material = KINDS.types.material(new);
    let loose = characters.iter().filter(|one| one.parent == AttachedTo::NOTHING && one.mode == Mode::Walking);
    let mut bodies = loose.map(|character| character.figure().bounds(character.position).grown(-0.001));
    let mut flying = ships.iter().filter(|ship| ship.pose.parent == AttachedTo::NOTHING);
    material.is_solid()
        && (bodies.any(|body| material.shape.iter().any(|part| part.moved(at.bounds().min).overlaps(body)))
            || flying.any(|ship| at.bounds().distance(ship.pose.position) < Ship::RADIUS_M))
}

fn holds_power_pick(bag: &Bag) -> bool {
    bag.held().is_some_and(|(_, held)| held.item == Item::PowerPick)
}

impl WieldContext<'_, '_> {
    fn edit(
        &mut self,
        (player, eye): (ClientId, DVec3),
        (verb, edit): (Verb, &BlockEdit),
        bag: &mut Bag,
    ) -> Result<(), String> {
        let held = bag.held().and_then(|(_, held)| held.item.block());
        let wanted = if verb == Verb::Attack { Some(Block::AIR) } else { held };
        let permit = |edit: Edit| match () {
            _ if wanted != Some(KINDS.types.type_of(edit.new)) => Err("the character does not hold that block".into()),
            _ if let Err(reason) = permit_edit(edit.at, edit.new) => Err(reason.into()),
            _ if is_in_the_way((edit.at, edit.new), &self.characters, &self.ships) => {
                Err("someone is in the way".into())
            }
            _ => Ok(()),
        };
        let Edit { at, old, new, .. } = self.world.judge(player, edit, eye, permit)?;
        let position = at.bounds().centre();
        // A placement knocks out a torch that was there.
        if KINDS.types.material(old).is_tangible() {
            let mut stack = self.ledger.create(KINDS.name(old));
            // Elsewhere a block could be put back, and dug again for two more.
            if holds_power_pick(bag) && is_in_outcrop(at) {
                stack.count += self.ledger.create(KINDS.name(old)).count;
            }
            let loot = Loot(Some(stack));
            spawn_loot(&mut self.commands, &self.server, (loot, Fixture(Pose::at(position))));
            self.commands.spawn(burst(Burst::Rubble { block: KINDS.name(old).into(), digger: Some(player) }, position));
        }
        if new == Block::AIR {
            self.wear_pick(bag);
        } else {
            self.ledger.destroyed += u64::from(bag.spend_held().is_ok());
            chests::spawn_if_container(&mut self.commands, at, new);
        }
        let name = if new == Block::AIR { "dig" } else { "place" };
        self.commands.trigger(PlaySound { name, position, instigator: Some(player) });
        Ok(())
    }

    /// Takes one use off the held pick. Returns whether a pick was held.
    fn wear_pick(&mut self, bag: &mut Bag) -> bool {
        let Some((slot, &Stack { item: Item::Pick { durability }, .. })) = bag.held() else {
            return holds_power_pick(bag);
        };
        bag.spend_held().expect("it is held");
        match durability {
            ..=1 => self.ledger.destroyed += 1,
            _ => {
                _ = bag
                    .add_at(slot, Stack { item: Item::Pick { durability: durability - 1 }, count: 1 })
                    .expect("it is empty")
            }
        }
        true
    }

    fn open(&mut self, player: ClientId, at: BlockPos) -> Result<(), String> {
        let chest =
            self.world.entity_at(&self.server, at).and_then(|chest| self.chests.get(self.entities.get(chest)?).ok());
        let contents = chest.and_then(|chest| self.ids.get(chest.contents).ok()).ok_or("there is nothing to open")?;
        self.lids.open(&mut self.server, player, contents.id(), at.bounds().centre());
        self.commands.trigger(PlaySound { name: "open", position: at.bounds().centre(), instigator: None });
        Ok(())
    }
}
