//! What the peers run of a played workload: inputs that move a body on the server, footsteps, and shots that are answered.
//!
//! Nothing is predicted, interpolated or rewound, a shot is not tested, and a body has one precision for all.

use bevy_ecs::entity::{EntityHashMap, MapEntities};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_bench::Body;
use tradelane_bench::scale::{Experience, Footstep, Shot, Steer, Turn};

use crate::forms::Form;

#[derive(Message, Clone, Serialize, Deserialize)]
pub struct Input(pub Steer);

#[derive(Message, Clone, Serialize, Deserialize)]
pub struct Fire(pub Shot);

#[derive(Message, Clone, Serialize, Deserialize)]
pub struct Verdict;

#[derive(Message, MapEntities, Clone, Serialize, Deserialize)]
pub struct Heard {
    #[entities]
    pub mover: Entity,
    pub footstep: Footstep,
}

/// On a client.
#[derive(Resource, Default)]
pub struct Player {
    pub turn: Turn,
    pub experience: Experience,
}

/// On the server: by connection, the player's body and its last input.
#[derive(Resource)]
pub struct Players(EntityHashMap<(Entity, Steer)>);

impl Players {
    pub fn new(connections: &[Entity], bodies: &[Entity]) -> Self {
        Self(
            connections.iter().zip(bodies).map(|(&connection, &body)| (connection, (body, Steer::default()))).collect(),
        )
    }

    pub fn steer(&mut self, connection: Entity, Input(steer): Input) {
        self.0.entry(connection).and_modify(|(_, held)| *held = steer);
    }
}

pub fn walk<B: Form>(players: Res<Players>, mut bodies: Query<&mut B>) {
    for &(body, steer) in players.0.values() {
        let Ok(mut body) = bodies.get_mut(body) else { continue };
        let was: Body = (*body).into();
        if steer.moved(was) != was {
            *body = steer.moved(was).into();
        }
    }
}
