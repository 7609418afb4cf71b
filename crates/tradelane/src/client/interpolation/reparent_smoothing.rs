//! Hiding a change of parent: the drawn pose goes on from where it was, and eases to its place.
//!
//! A player is drawn in the present and another's ship in the past, so boarding at speed is a long way even when the
//! two were side by side on the server.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::{DQuat, DVec3};
use smallvec::SmallVec;

use crate::base::{NetId, Time};
use crate::schema::{Pose, Schema};
use crate::sim::{Fade, HANDOVER_TRAVEL, LocalPose, Scene};

/// How long an entity is watched for a change of parent. A state that has arrived is drawn well within this time.
const WATCHED_FOR: Duration = Duration::from_secs(3);
/// An offset up to this long, such as to a seat or a berth, is smoothed however slow the parent is.
const BOARDING_REACH_M: f64 = 30.0;
/// A longer frame is a stall, after which nothing is smooth anyway.
const MAX_FRAME: Duration = Duration::from_millis(250);

/// The offset from a pose back to where it was drawn, in its parent's axes.
#[derive(Clone, Copy)]
struct ReparentOffset {
    position: DVec3,
    turn: DVec3,
    fade: Fade,
}

/// How an entity is drawn in one frame.
#[derive(Clone, Copy)]
pub(crate) struct DrawnPose {
    local: LocalPose,
    at: Time,
    offset: Option<ReparentOffset>,
}

impl DrawnPose {
    fn smooth(&self, pose: Pose) -> Pose {
        let offset = self.offset.filter(|_| pose.parent == self.local.pose.parent);
        let Some((offset, share)) = offset.and_then(|offset| Some((offset, offset.fade.share(self.at)?))) else {
            return pose;
        };
        let rotation = DQuat::from_scaled_axis(offset.turn * share) * pose.rotation;
        Pose { position: pose.position + offset.position * share, rotation, ..pose }
    }

    fn next_offset(&self, new: LocalPose, now: Time, scene: Scene, schema: &Schema) -> Option<ReparentOffset> {
        let (old, elapsed) = (self.local, now.since(self.at));
        if (old.is_predicted == new.is_predicted && old.teleports != new.teleports) || elapsed > MAX_FRAME {
            return None;
        }
        if old.pose.parent == new.pose.parent {
            return self.offset.filter(|offset| offset.fade.share(now).is_some());
        }
        let was = scene.reattach(&self.smooth(old.pose).advanced(elapsed.as_secs_f64()), new.pose.parent)?;
        let (position, turn) = (was.position - new.pose.position, was.rotation * new.pose.rotation.conjugate());
        let (was_in_world, is_in_world) = (scene.in_world(&was)?, scene.in_world(&new.pose)?);
        let speed = was_in_world.velocity.length();
        let tuning = schema[new.component].declared.tuning();
        let is_near = position.length() <= BOARDING_REACH_M + speed * HANDOVER_TRAVEL.as_secs_f64();
        // An entity that is only ahead in time must not be pulled back faster than it moves, however short the offset.
        let ahead_m = (was_in_world.position - is_in_world.position).dot(was_in_world.velocity.normalize_or_zero());
        let is_ahead = ahead_m > position.length() / 2.0 && position.length() <= speed * HANDOVER_TRAVEL.as_secs_f64();
        let fade =
            Fade::new([position.length(), if is_ahead { 0.0 } else { tuning.snap_beyond_m }], speed, &tuning, now)
                .filter(|_| is_near)?;
        Some(ReparentOffset { position, turn: if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis(), fade })
    }
}

#[derive(Default)]
struct Watch {
    until: Time,
    last: Option<DrawnPose>,
    current: Option<DrawnPose>,
}

/// The entities whose parent may be about to change, or has lately changed.
#[derive(Default)]
pub(crate) struct ReparentSmoothing(BTreeMap<NetId, Watch>);

impl ReparentSmoothing {
    /// `drawn` is the entity's drawn pose at `now`, if that is known.
    pub fn watch(&mut self, entity: NetId, drawn: Option<LocalPose>, now: Time) {
        let watch = self.0.entry(entity).or_default();
        watch.until = now + WATCHED_FOR;
        watch.current = watch.current.or(drawn.map(|local| DrawnPose { local, at: now, offset: None }));
    }

    pub fn forget(&mut self, entity: NetId) {
        self.0.remove(&entity);
    }

    pub fn start_frame(&mut self, now: Time) {
        self.0.retain(|_, watch| {
            watch.last = watch.current;
            now < watch.until || watch.last.is_some_and(|last| last.offset.is_some())
        });
    }

    pub fn watched(&self) -> SmallVec<[NetId; 16]> {
        self.0.keys().copied().collect()
    }

    /// The entity's pose in this frame, as `scene` has it so far. It may be computed again after the frame's ticks.
    pub fn frame_of(&self, entity: NetId, now: Time, scene: Scene, schema: &Schema) -> Option<DrawnPose> {
        let (local, last) = (scene.local(entity)?, self.0.get(&entity)?.last);
        Some(DrawnPose { local, at: now, offset: last.and_then(|last| last.next_offset(local, now, scene, schema)) })
    }

    /// Returns whether the parent has changed, which moves all that the entity carries.
    pub fn set_frame(&mut self, entity: NetId, frame: Option<DrawnPose>) -> bool {
        let Some(watch) = self.0.get_mut(&entity) else { return false };
        watch.current = frame;
        watch.last.zip(frame).is_some_and(|(last, frame)| last.local.pose.parent != frame.local.pose.parent)
    }

    pub fn smooth(&self, entity: NetId, pose: Pose) -> Pose {
        self.0.get(&entity).and_then(|watch| watch.current).map_or(pose, |frame| frame.smooth(pose))
    }
}
