//! Walking, and using the hands.

use tradelane::{NetId, Posed, PredictError};
use tradelane_kit::{Aim, Character, CharacterInput, Hands, Inventory, Mode, Use, Verb};
use tradelane_voxel::{Block, BlockHit, BlockPos, Material};

use super::{Controls, Happening, Session};
use crate::rules::blocks::{FACING, KINDS};
use crate::rules::effects::{Burst, Capsule};
use crate::rules::items::{Wield, grip};
use crate::rules::town::permit_edit;

#[derive(Default)]
pub(super) struct OnFoot {
    hands: Hands,
    /// Latches a jump, as a key tap may be over before the next tick.
    wants_jump: bool,
    /// A container opens once for each press.
    has_opened: bool,
    /// True from asking for a container until closing it. The server follows a round trip later.
    pub wants_container: bool,
    /// Whether the player has opened the market of the counter in reach.
    pub wants_market: bool,
}

impl OnFoot {
    pub fn latch(&mut self, controls: &Controls) {
        self.wants_jump |= controls.rise;
        self.has_opened &= controls.secondary;
    }

    /// Takes the latched jump. A pilot discards it.
    pub fn take_jump(&mut self) -> bool {
        std::mem::take(&mut self.wants_jump)
    }
}

/// What the player's hands are aimed at, within reach.
pub(super) enum HandTarget {
    Body(NetId),
    Block(BlockHit),
    Nothing,
}

impl Session {
    pub(super) fn walk(&mut self, body: NetId) -> Result<(), PredictError> {
        let Controls { stick, rise, sink: crouch, hurry: run, .. } = self.controls;
        let (jump, look) = (self.on_foot.take_jump() || rise, Some(self.camera.look));
        self.pick_up_nearby(body);
        self.client.set_input(body, &CharacterInput { forward: stick.y, right: stick.x, look, jump, run, crouch })
    }

    /// The predicted character, facing where the player looks now. `None` unless the character can use its hands.
    pub(super) fn active_character(&self) -> Option<Character> {
        let character = self.client.predicted::<Character>(self.body()?)?;
        let look = character.look_for(self.camera.look);
        matches!(character.mode, Mode::Walking | Mode::Ghost).then_some(Character { look, ..character })
    }

    pub(super) fn hand_target(&self, verb: Verb) -> Option<(Use, HandTarget)> {
        let (scene, blocks, reach_m) = (self.client.drawn(), self.world.blocks(), grip(verb, None).reach_m);
        let using = Use::new(verb, &self.active_character()?, scene)?;
        let hit = blocks.cast_ray(using.from, using.towards * reach_m, Material::is_tangible);
        let free_m = hit.map_or(reach_m, |hit| hit.distance_m);
        match using.aim(free_m, scene.without(self.body()?), blocks) {
            Aim::Body(target, _) => Some((using, HandTarget::Body(target))),
            _ => Some((using, hit.map_or(HandTarget::Nothing, HandTarget::Block))),
        }
    }

    /// Attacks, digs, places or opens, as the controls ask. `None` if nothing was done.
    pub(super) fn use_hands(&mut self) -> Option<()> {
        let Controls { primary, secondary, sink, .. } = self.controls;
        let (using, reach) =
            self.hand_target(if primary { Verb::Attack } else { secondary.then_some(Verb::Apply)? })?;
        match (using.verb, reach) {
            (Verb::Attack, HandTarget::Block(hit)) => self.edit(using, hit.at, (hit.block, Block::AIR)),
            (Verb::Attack, HandTarget::Body(target)) => self.strike(using, Some(target)),
            (Verb::Attack, HandTarget::Nothing) => self.strike(using, None),
            (_, HandTarget::Block(hit)) if KINDS.is_container(hit.block) && !sink => self.open(),
            (_, HandTarget::Block(hit)) if !self.on_foot.has_opened => {
                let (at, block) = (hit.at.beside(hit.face), self.block_to_place(hit.at.beside(hit.face))?);
                self.edit(using, at, (self.world.blocks().get(at)?, block))
            }
            _ => None,
        }
    }

    pub(super) fn open(&mut self) -> Option<()> {
        let (using, _) = self.hand_target(Verb::Interact).filter(|_| !self.on_foot.has_opened)?;
        self.swing(Verb::Interact)?;
        (self.on_foot.has_opened, self.on_foot.wants_container) = (true, true);
        self.act(None, &Wield { using, edit: None }).map(drop)
    }

    /// Starts the cooldown, if the hands are ready.
    fn swing(&mut self, verb: Verb) -> Option<()> {
        let grip = grip(verb, self.bag()?.held().map(|(_, held)| &held.item));
        self.on_foot.hands.begin(verb, grip, self.client.tick()?, self.client.tick_rate()?).then_some(())?;
        self.emit(Happening::Swing(self.body()?));
        Some(())
    }

    fn strike(&mut self, using: Use, target: Option<NetId>) -> Option<()> {
        self.swing(Verb::Attack)?;
        if self.is_inspecting {
            let (way, scene) = (using.towards * grip(Verb::Attack, None).reach_m, self.client.drawn());
            self.emit(Happening::Aimed(Capsule::along(using.from, way, scene.without(self.body()?))));
        }
        self.act(target, &Wield { using, edit: None }).map(drop)
    }

    /// The held block, turned to face the player. `None` if the player is in the block's way.
    fn block_to_place(&self, at: BlockPos) -> Option<Block> {
        let (block, character) = (self.bag()?.held()?.1.item.block()?, self.active_character()?);
        let own = character.figure().bounds(self.client.drawn().in_world(&character.pose())?.position);
        let material = KINDS.types.material(block);
        let is_in_the_way = material.shape.iter().any(|part| part.moved(at.bounds().min).overlaps(own.grown(-0.001)));
        let quarters = ((character.look.yaw_deg + 180.0) / 90.0).round().rem_euclid(4.0) as u8;
        (!(material.is_solid() && is_in_the_way))
            .then(|| KINDS.types.with_state(block, FACING, quarters).unwrap_or(block))
    }

    fn edit(&mut self, using: Use, at: BlockPos, (old, new): (Block, Block)) -> Option<()> {
        let (body, centre) = (self.body()?, at.bounds().centre());
        self.swing(using.verb)?;
        if let Err(reason) = permit_edit(at, new) {
            self.emit(Happening::Refused(reason.into()));
            return None;
        }
        self.world.edit_within(&mut self.client, body, at, new, |edit| Wield { using, edit: Some(edit) }).ok()?;
        self.sound(if new == Block::AIR { "dig" } else { "place" }, centre);
        if KINDS.types.material(old).is_tangible() {
            self.emit(Happening::Burst(Burst::Rubble { block: KINDS.name(old).into(), digger: None }, centre));
        }
        Some(())
    }
}
