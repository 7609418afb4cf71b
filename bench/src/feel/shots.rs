//! Lag compensation: shots that pass close to a target's edge, and whether the server judges them as their shooters saw
//! them.

use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_pcg::Pcg64Mcg;
use tradelane::{Action, Client, NetId, Ray, Replicate, Scene, Server, Volume};
use tradelane_kit::glam::DVec3;

use super::avatar::Avatar;

/// How far inside or outside the edge a shot passes.
const MARGINS_M: [f64; 2] = [0.05, 0.10];

#[derive(Replicate)]
pub struct Shot {
    number: u32,
    #[replicate(step = 0.001)]
    from: DVec3,
    #[replicate(step = 0.001)]
    towards: DVec3,
}

impl Action for Shot {}

impl Shot {
    fn ray(&self) -> Ray {
        Ray { origin: self.from.into(), direction: self.towards.into(), length: f64::INFINITY }
    }

    fn hits<B: Avatar>(&self, target: NetId, scene: Scene) -> bool {
        scene.cast_ray::<B>(self.ray()).iter().any(|hit| hit.entity == target)
    }

    /// Whether the shot would hit if the target's radii were larger by `by_m`.
    fn hits_grown(&self, parts: &[Volume], by_m: f64) -> bool {
        let grown = |part: &Volume| match *part {
            Volume::Ball { centre, radius } => Volume::Ball { centre, radius: radius + by_m },
            Volume::Capsule { ends, radius } => Volume::Capsule { ends, radius: radius + by_m },
            other => unreachable!("each body is balls and capsules, not {other:?}"),
        };
        parts.iter().any(|part| grown(part).cast_ray(self.ray()).is_some())
    }
}

struct ShotRecord {
    target: NetId,
    was_seen_to_hit: bool,
    /// `None` unless the server received the shot.
    was_judged_to_hit: Option<bool>,
}

#[derive(Default)]
pub struct HitChecker {
    records: Vec<ShotRecord>,
    pub clamped: usize,
}

impl HitChecker {
    /// Fires at some other player, if one is drawn. The shot does not name its target.
    pub fn shoot<B: Avatar>(&mut self, client: &mut Client, body: NetId, rng: &mut Pcg64Mcg) {
        let scene = client.drawn();
        let Some(from) = scene.get::<B>(body).map(|me| me.muzzle()) else { return };
        let others = scene.without(body).iter::<B>();
        let Some((target, drawn)) = others.filter(|(_, one)| one.muzzle().distance(from) > B::MIN_RANGE_M).choose(rng)
        else {
            return;
        };
        let parts: Vec<_> = drawn.parts(target, &scene).into_iter().map(|(_, volume)| volume).collect();
        let [near, far] = MARGINS_M;
        let growths = if rng.random() { [-near, -far] } else { [far, near] };
        let mut aim = || {
            let point = drawn.pose().position + DVec3::from(B::AIM_BOX.map(|all| rng.random_range(all)));
            Shot { number: self.records.len() as u32, from, towards: point - from }
        };
        let is_at_edge = |shot: &Shot| growths.map(|by_m| shot.hits_grown(&parts, by_m)) == [true, false];
        let shot = std::iter::repeat_with(&mut aim).find(is_at_edge).expect("the aiming goes on until it succeeds");
        self.records.push(ShotRecord {
            target,
            was_seen_to_hit: shot.hits::<B>(target, scene),
            was_judged_to_hit: None,
        });
        // A shot that cannot be sent counts as lost, and so as a disagreement.
        client.act(body, &shot).ok();
    }

    pub fn judge<B: Avatar>(&mut self, server: &mut Server) {
        while let Some(request) = server.next_action() {
            if let Some(shot) = request.get::<Shot>() {
                let record = &mut self.records[shot.number as usize];
                record.was_judged_to_hit = Some(shot.hits::<B>(record.target, server.rewind(&request)));
            }
            self.clamped += usize::from(request.was_clamped());
            server.accept(request, &[]).expect("it is answered at once");
        }
    }

    pub fn shots(&self) -> usize {
        self.records.len()
    }

    fn share(&self, test: impl Fn(&&ShotRecord) -> bool) -> f64 {
        self.records.iter().filter(test).count() as f64 / self.records.len() as f64
    }

    pub fn agreement(&self) -> f64 {
        self.share(|record| record.was_judged_to_hit == Some(record.was_seen_to_hit))
    }

    pub fn share_inside(&self) -> f64 {
        self.share(|record| record.was_seen_to_hit)
    }
}
