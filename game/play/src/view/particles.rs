//! Rubble, sparks and beams, which live on this client alone.

use bevy::math::{DQuat, DVec3};
use bevy::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::Pose;
use tradelane_sandbox::{Burst, Happening, KINDS};
use tradelane_voxel::Face;

use super::draw_list::DrawList;
use super::models::ModelId;
use super::paint::light_tag;
use crate::art::{Tile, rgb};
use crate::game::LastFrame;

/// Beyond this many, the oldest particles are removed early.
const MAX_PARTICLES: usize = 400;
const BEAM_S: f32 = 0.14;

pub struct Particle {
    model_id: ModelId,
    pose: Pose,
    size: Vec3,
    gravity_m_per_s2: f64,
    life_s: f32,
    age_s: f32,
}

struct Spray {
    count: usize,
    size_m: f32,
    speed_m_per_s: f64,
    gravity_m_per_s2: f64,
    life_s: f32,
}

fn spray(burst: &Burst, centre: DVec3, rng: &mut Pcg64Mcg) -> Vec<Particle> {
    let fire = [0xfff0b0, 0xffa030, 0xe84820].map(|tint| ModelId::Spark(rgb(tint)));
    let (model_ids, Spray { count, size_m, speed_m_per_s, gravity_m_per_s2, life_s }) = match burst {
        Burst::Rubble { block, .. } => {
            let block = KINDS.types.find(block).unwrap_or(KINDS.hills.stone);
            let chips = [Face::Up, Face::Down, Face::East].map(|face| ModelId::Chip(Tile::of(block, face)));
            (chips, Spray { count: 18, size_m: 0.17, speed_m_per_s: 2.4, gravity_m_per_s2: 14.0, life_s: 0.75 })
        }
        Burst::Sparks => {
            (fire, Spray { count: 14, size_m: 0.7, speed_m_per_s: 16.0, gravity_m_per_s2: 0.0, life_s: 0.5 })
        }
        Burst::Wreck => {
            (fire, Spray { count: 60, size_m: 2.2, speed_m_per_s: 22.0, gravity_m_per_s2: 0.0, life_s: 1.6 })
        }
    };
    let particle = |number: usize| {
        let way = DVec3::from([(); 3].map(|()| rng.random_range(-1.0..1.0)));
        let velocity = way * speed_m_per_s + DVec3::Y * gravity_m_per_s2 * 0.22;
        let pose = Pose { velocity, spin: way.zxy() * 8.0, ..Pose::at(centre + way * 0.4) };
        let (size, life_s) = (Vec3::splat(size_m * rng.random_range(0.6..1.2)), life_s * rng.random_range(0.6..1.0));
        Particle { model_id: model_ids[number % 3], pose, size, gravity_m_per_s2, life_s, age_s: 0.0 }
    };
    (0..count).map(particle).collect()
}

fn beam([from, to]: [DVec3; 2]) -> Particle {
    let rotation = DQuat::from_rotation_arc(DVec3::Z, (to - from).normalize_or(DVec3::Z));
    let (pose, size) = (Pose { rotation, ..Pose::at(from.midpoint(to)) }, vec3(0.3, 0.3, from.distance(to) as f32));
    Particle { model_id: ModelId::Spark(rgb(0xff5a3c)), pose, size, gravity_m_per_s2: 0.0, life_s: BEAM_S, age_s: 0.0 }
}

pub fn show(
    last_frame: Res<LastFrame>,
    time: Res<Time<Real>>,
    mut draw_list: ResMut<DrawList>,
    mut particles: Local<Vec<Particle>>,
) {
    // The time step is capped, or in a slow frame the particles would expire unseen.
    let (seconds, mut rng) =
        (time.delta_secs_f64().min(0.1), Pcg64Mcg::seed_from_u64(time.elapsed().as_micros() as u64));
    particles.retain_mut(|particle| {
        particle.pose.velocity.y -= particle.gravity_m_per_s2 * seconds;
        (particle.pose, particle.age_s) = (particle.pose.advanced(seconds), particle.age_s + seconds as f32);
        particle.age_s < particle.life_s
    });
    for happening in &last_frame.happenings {
        match happening {
            Happening::Burst(burst, centre) => particles.extend(spray(burst, *centre, &mut rng)),
            Happening::Beam(ends) => particles.push(beam(*ends)),
            _ => {}
        }
    }
    let excess = particles.len().saturating_sub(MAX_PARTICLES);
    particles.drain(..excess);
    let tag = light_tag(last_frame.picture.me.as_ref().and_then(|me| me.light), false);
    for Particle { model_id, pose, size, life_s, age_s, .. } in &*particles {
        let left = (2.5 * (1.0 - age_s / life_s)).min(1.0);
        draw_list.add(*model_id, pose, Transform::from_scale(*size * left), &tag);
    }
}
