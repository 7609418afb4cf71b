//! Programs with main loops of their own, such as Bevy apps, each at its own frame rate.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use tradelane::Time;

use crate::network::Network;

/// Something that runs by frames. With the feature `bevy_0_19` or `bevy_0_20`, Bevy's `App` is one.
pub trait Program {
    /// Runs one frame, which comes `delta` after the last.
    fn run_frame(&mut self, delta: Duration);
}

#[cfg(any(feature = "bevy_0_19", feature = "bevy_0_20"))]
macro_rules! bevy_program {
    ($app:ident, $ecs:ident, $time:ident) => {
        /// The first frame adds `TimePlugin` if the app lacks it, and finishes the app's plugins, as `App::run` would. It also
        /// has every schedule run on one thread, so that a test repeats exactly.
        impl Program for $app::App {
            fn run_frame(&mut self, delta: Duration) {
                if self.plugins_state() != $app::PluginsState::Cleaned {
                    if !self.is_plugin_added::<$time::TimePlugin>() {
                        self.add_plugins($time::TimePlugin);
                    }
                    self.finish();
                    self.cleanup();
                    for (_, schedule) in self.world_mut().resource_mut::<$ecs::schedule::Schedules>().iter_mut() {
                        schedule.set_executor($ecs::schedule::SingleThreadedExecutor::new());
                    }
                }
                self.insert_resource($time::TimeUpdateStrategy::ManualDuration(delta)).update();
            }
        }
    };
}

#[cfg(feature = "bevy_0_19")]
bevy_program!(bevy_app, bevy_ecs, bevy_time);
#[cfg(feature = "bevy_0_20")]
bevy_program!(bevy_app_0_20, bevy_ecs_0_20, bevy_time_0_20);

/// One of the programs in [`Apps`]. Index them with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppId(usize);

struct Running<A> {
    app: A,
    frame: Duration,
    last_frame_at: Time,
    next_frame_at: Time,
}

/// Runs programs in a [`Network`]'s virtual time. Frames that are due together run in the order that their programs were added.
#[doc(alias = "Bevy", alias = "test harness", alias = "stepper")]
pub struct Apps<A> {
    network: Network,
    running: Vec<Running<A>>,
}

impl<A: Program> Apps<A> {
    /// No programs yet. They take their transports from `network`.
    pub fn new(network: &Network) -> Self {
        Self { network: network.clone(), running: Vec::new() }
    }

    /// Adds a program that has this many frames a second.
    ///
    /// # Panics
    /// If `frames_per_s` is zero.
    pub fn add(&mut self, app: A, frames_per_s: u32) -> AppId {
        assert!(frames_per_s > 0, "a program needs at least one frame a second");
        let (now, frame) = (self.network.now(), Duration::from_nanos(1_000_000_000_u64.div_ceil(frames_per_s.into())));
        self.running.push(Running { app, frame, last_frame_at: now, next_frame_at: now + frame });
        AppId(self.running.len() - 1)
    }

    /// Makes a program's next frame late, as a hitch or a suspended machine does.
    pub fn stall(&mut self, app: AppId, time: Duration) {
        self.running[app.0].next_frame_at += time;
    }

    /// Runs every frame that is due within `time`.
    pub fn run(&mut self, time: Duration) {
        self.run_until(time, |_| false);
    }

    /// Runs until `is_done` holds after a frame, or `most` has passed. Returns whether it held.
    pub fn run_until(&mut self, most: Duration, mut is_done: impl FnMut(&mut Self) -> bool) -> bool {
        let end = self.network.now() + most;
        while self.run_next(end).is_some() {
            if is_done(self) {
                return true;
            }
        }
        self.network.advance(end.since(self.network.now()));
        false
    }

    /// Runs until one program has had its next frame.
    pub fn run_frame(&mut self, app: AppId) {
        let end = self.running[app.0].next_frame_at;
        while self.run_next(end).is_some_and(|ran| ran != app) {}
    }

    /// Runs the earliest frame, if it is due by `end`.
    fn run_next(&mut self, end: Time) -> Option<AppId> {
        let (index, next) = self.running.iter_mut().enumerate().min_by_key(|(_, one)| one.next_frame_at)?;
        (next.next_frame_at <= end).then_some(())?;
        self.network.advance(next.next_frame_at.since(self.network.now()));
        let now = self.network.now();
        next.next_frame_at = now + next.frame;
        next.app.run_frame(now.since(std::mem::replace(&mut next.last_frame_at, now)));
        Some(AppId(index))
    }
}

impl<A> Index<AppId> for Apps<A> {
    type Output = A;

    fn index(&self, app: AppId) -> &A {
        &self.running[app.0].app
    }
}

impl<A> IndexMut<AppId> for Apps<A> {
    fn index_mut(&mut self, app: AppId) -> &mut A {
        &mut self.running[app.0].app
    }
}
