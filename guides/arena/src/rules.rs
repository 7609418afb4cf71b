use tradelane::glam::Vec2;
use tradelane::{Action, Hitbox, NetId, Predicted, Protocol, Ray, Replicate, Scene, Step, Volume};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Player {
    #[replicate(step = 0.01, owner_step = 0.001, rate = velocity)]
    pub position: Vec2,
    #[replicate(step = 0.01)]
    pub velocity: Vec2,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Standing {
    #[replicate(initial)]
    pub name: String,
    pub wounds: u8,
    pub score: u32,
}

pub fn protocol() -> Protocol {
    let state = Protocol::new().module("my-arena", "1").predicted::<Player>().component::<Standing>();
    state.command::<Respawn>().action::<Shot>().delayed_server_event::<Tracer>()
}

pub const HALF_FLOOR: Vec2 = Vec2::new(12.0, 8.0);
pub const RADIUS: f32 = 0.5;
/// Each is a centre and half of a size.
pub const WALLS: [[Vec2; 2]; 2] =
    [[Vec2::new(-4.0, 4.0), Vec2::new(2.5, 0.5)], [Vec2::new(4.0, -4.0), Vec2::new(2.5, 0.5)]];

#[derive(Replicate, Default)]
pub struct Walk(#[replicate(step = 0.01, min = -1, max = 1)] pub Vec2);

#[derive(Replicate)]
pub struct Respawn(pub Vec2);

impl Predicted for Player {
    type Input = Walk;
    type Context = ();

    fn step(&mut self, Walk(way): &Walk, step: &mut Step<()>) {
        if let Some(&Respawn(place)) = step.commands().last() {
            self.position = place;
            step.mark_teleport();
        }
        let (from, seconds) = (self.position, step.delta.as_secs_f32());
        self.position =
            (from + way.clamp_length_max(1.0) * 6.0 * seconds).clamp(RADIUS - HALF_FLOOR, HALF_FLOOR - RADIUS);
        for [centre, half] in WALLS {
            let nearest = self.position.clamp(centre - half, centre + half);
            self.position = nearest + (self.position - nearest).clamp_length_min(RADIUS);
        }
        self.velocity = (self.position - from) / seconds;
    }
}

pub const COOLDOWN_TICKS: u64 = 20;

#[derive(Replicate, Clone, Copy)]
pub struct Shot {
    #[replicate(step = 0.001)]
    pub from: Vec2,
    #[replicate(step = 0.001)]
    pub through: Vec2,
}

impl Action for Shot {}

#[derive(Replicate, Clone, Copy)]
pub struct Tracer(#[replicate(step = 0.01)] pub [Vec2; 2]);

impl Hitbox for Player {
    type Part = ();

    fn parts(&self, _: NetId, _: &Scene) -> impl IntoIterator<Item = ((), Volume)> {
        [((), Volume::ball(self.position, RADIUS.into()))]
    }
}

impl Shot {
    /// Follows it to the first wall or player.
    pub fn trace(self, scene: Scene) -> (Tracer, Option<NetId>) {
        let way = (self.through - self.from).normalize_or(Vec2::X);
        let ray = Ray::new(self.from, way, 30.0);
        let walls = WALLS.iter().filter_map(|&[centre, half]| Volume::rectangle(centre, half, 0.0).cast_ray(ray));
        let length = walls.fold(ray.length, f64::min);
        let hit = scene.first_hit::<Player>(Ray { length, ..ray });
        let end = self.from + way * hit.map_or(length, |hit| hit.distance) as f32;
        (Tracer([self.from, end]), hit.map(|hit| hit.entity))
    }
}
