//! The camera: first person on foot, and a chase camera for ships and dead characters.

use tradelane::{Client, NetId, Pose, Posed};
use tradelane_kit::glam::{DQuat, DVec3, Vec2};
use tradelane_kit::{Character, Look, Ship, Space};

const MAX_PITCH_DEG: f32 = 89.0;
/// The chase camera's offset from its subject, in the axes of the look direction.
const CHASE_OFFSET: DVec3 = DVec3::new(0.0, 4.2, 14.0);
const CAMERA_RADIUS_M: f64 = 0.5;
/// The camera and the guns meet this far ahead.
const CONVERGENCE_M: f64 = 300.0;
/// A dead character is watched from this share of the chase camera's distance.
const DEATH_VIEW_SHARE: f64 = 0.35;
/// At a helm the camera rolls towards a level horizon, by this share of its roll in a second.
const LEVELLING_PER_S: f64 = 2.0;
/// Between these sines of its pitch the levelling fades out, as a horizon means nothing when looking straight up or down.
const LEVELLING_FADES: [f64; 2] = [0.5, 0.85];

#[derive(Default)]
pub(super) struct Camera {
    /// The look direction on foot, as in a character's input.
    pub look: Look,
    /// At a helm, the camera's rotation in the world. Yaw and pitch would not do there: straight up, yaw only spins the picture.
    attitude: Option<DQuat>,
    /// The character or ship that `look` was last aligned with.
    driven: Option<NetId>,
}

fn rotation_of(look: Look) -> DQuat {
    let [yaw, pitch] = [look.yaw_deg, look.pitch_deg].map(|degrees| f64::from(degrees).to_radians());
    DQuat::from_rotation_y(yaw) * DQuat::from_rotation_x(pitch)
}

impl Camera {
    /// The way that the camera looks, along −z.
    pub fn rotation(&self) -> DQuat {
        self.attitude.unwrap_or_else(|| rotation_of(self.look))
    }

    /// Turns to the left and up.
    pub fn turn(&mut self, by_deg: Vec2) {
        match &mut self.attitude {
            _ if !by_deg.is_finite() => {}
            Some(attitude) => {
                *attitude = (*attitude * rotation_of(Look { yaw_deg: by_deg.x, pitch_deg: by_deg.y })).normalize();
            }
            None => {
                self.look.yaw_deg = (self.look.yaw_deg + by_deg.x).rem_euclid(360.0);
                self.look.pitch_deg = (self.look.pitch_deg + by_deg.y).clamp(-MAX_PITCH_DEG, MAX_PITCH_DEG);
            }
        }
    }

    /// At a helm, turns a share of the way to a ship's rotation.
    pub fn follow(&mut self, ship: DQuat, share: f64) {
        self.attitude = self.attitude.map(|attitude| attitude.slerp(ship, share).normalize());
    }

    /// At a helm, rolls towards a level horizon for some time.
    pub fn level(&mut self, seconds: f64) {
        let Some(attitude) = &mut self.attitude else { return };
        let (up, [full, none]) = (attitude.conjugate() * DVec3::Y, LEVELLING_FADES);
        let strength = ((none - up.z.abs()) / (none - full)).clamp(0.0, 1.0);
        *attitude *= DQuat::from_rotation_z((-up.x).atan2(up.y) * strength * LEVELLING_PER_S * seconds);
    }

    /// On spawning, boarding and leaving, aligns the camera with the way that the new body faces.
    pub fn align_with_body(&mut self, client: &Client) {
        let Some(driven) = client.owned::<Ship>().or(client.owned::<Character>()) else { return };
        match (client.get::<Character>(driven), client.get::<Ship>(driven)) {
            _ if self.driven == Some(driven) => {}
            (Some(character), _) if self.driven.is_none() => {
                self.look = character.look;
                self.turn(Vec2::NEG_X * character.turned_deg);
            }
            (Some(character), _) => {
                if let Some(ahead) = self.attitude.take().map(|attitude| attitude * DVec3::NEG_Z) {
                    self.look = Look { yaw_deg: (-ahead.x).atan2(-ahead.z).to_degrees() as f32, pitch_deg: 0.0 };
                }
                self.turn(Vec2::NEG_X * character.turned_deg);
            }
            (None, Some(ship)) => match client.drawn().in_world(&ship.pose) {
                Some(pose) => self.attitude = Some(pose.rotation),
                None => return,
            },
            (None, None) => return,
        }
        self.driven = Some(driven);
    }

    /// The camera's pose at the eyes of a character that is drawn at `pose`.
    pub fn first_person(&self, character: &Character, pose: &Pose) -> Pose {
        let height_m = (character.eye() - character.position).y;
        let to_world = pose.rotation * character.pose().rotation.conjugate();
        let rotation = to_world * rotation_of(character.look_for(self.look));
        Pose { position: pose.point(DVec3::Y * height_m), rotation, ..*pose }
    }

    pub fn chase(&self, ship: &Pose, space: &Space) -> Pose {
        self.behind(ship, 1.0, space)
    }

    pub fn death_view(&self, body: &Pose, space: &Space) -> Pose {
        self.behind(&Pose::at(body.position + DVec3::Y), DEATH_VIEW_SHARE, space)
    }

    /// The camera's pose behind `subject`, at a share of the chase distance but in front of any scenery.
    fn behind(&self, subject: &Pose, share: f64, space: &Space) -> Pose {
        let free_of =
            |way| space.scenery.sweep(CAMERA_RADIUS_M, subject.position, way).map_or(1.0, |touch| touch.fraction);
        // Scenery pushes the camera forward but not down, or the subject would fill the view.
        let nearer = CHASE_OFFSET.with_z(CHASE_OFFSET.z * free_of(self.rotation() * CHASE_OFFSET * share));
        let back = self.rotation() * nearer * share;
        let free = free_of(back);
        let rotation = self.rotation() * DQuat::from_rotation_x(-CHASE_OFFSET.y * free / CONVERGENCE_M);
        Pose { position: subject.position + back * free, rotation, ..*subject }
    }
}
