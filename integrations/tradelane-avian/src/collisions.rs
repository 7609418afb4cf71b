//! Keeping a client's collision messages in pairs, though those of replays are dropped.
//!
//! Contacts are not rolled back, so avian starts and ends each pair's by turns. What a replay has changed in all is told on the
//! next live tick, and a contact that a replay ends and starts again is not told at all.

use std::collections::BTreeMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane_bevy::*;

use crate::dimension::{Collision, Dimension};

/// What replays have done to one pair of colliders.
struct Untold<D: Dimension> {
    starts_less_ends: i32,
    last_start: Option<D::CollisionStart>,
    last_end: Option<D::CollisionEnd>,
}

#[derive(Resource)]
struct ReplayedCollisions<D: Dimension>(BTreeMap<[Entity; 2], Untold<D>>);

impl<D: Dimension> ReplayedCollisions<D> {
    fn of(&mut self, message: &impl Collision) -> &mut Untold<D> {
        let mut pair = message.colliders();
        pair.sort_unstable();
        self.0.entry(pair).or_insert(Untold { starts_less_ends: 0, last_start: None, last_end: None })
    }
}

pub fn add<D: Dimension>(app: &mut App) {
    let [_, step, _] = D::sets();
    app.simulate_message::<D::CollisionStart>()
        .simulate_message::<D::CollisionEnd>()
        .insert_resource(ReplayedCollisions::<D>(BTreeMap::new()))
        .add_systems(PreSimulate, tell::<D>.run_if(not(is_replay)))
        .add_systems(PostSimulate, note_replayed::<D>.after(step));
}

fn note_replayed<D: Dimension>(
    (tick, mut replayed): (ThisTick, ResMut<ReplayedCollisions<D>>),
    mut starts: MessageReader<D::CollisionStart>,
    mut ends: MessageReader<D::CollisionEnd>,
) {
    for &start in starts.read().filter(|_| tick.is_replay()) {
        let untold = replayed.of(&start);
        (untold.starts_less_ends, untold.last_start) = (untold.starts_less_ends + 1, Some(start));
    }
    for &end in ends.read().filter(|_| tick.is_replay()) {
        let untold = replayed.of(&end);
        (untold.starts_less_ends, untold.last_end) = (untold.starts_less_ends - 1, Some(end));
    }
}

fn tell<D: Dimension>(
    mut replayed: ResMut<ReplayedCollisions<D>>,
    mut starts: MessageWriter<D::CollisionStart>,
    mut ends: MessageWriter<D::CollisionEnd>,
) {
    for untold in std::mem::take(&mut replayed.0).into_values() {
        starts.write_batch(untold.last_start.filter(|_| untold.starts_less_ends > 0));
        ends.write_batch(untold.last_end.filter(|_| untold.starts_less_ends < 0));
    }
}
