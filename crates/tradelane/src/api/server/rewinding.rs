//! The server's methods for lag compensation.

use std::time::Duration;

use crate::base::{ClientId, Moment, NetId};
use crate::messages::{ActionHeader, ViewTime};
use crate::server::{Request, Server};
use crate::sim::{Rewind, Scene, SceneTime};

impl Server {
    /// The world as a player had drawn it when it took an action, to test a shot against.
    ///
    /// It has the entities that the player was being sent then. Their interpolated components are blended from the
    /// same two states as on the client. If the client had other states of an entity than of the rest, because that
    /// is sent seldom or one of a send's several packets was lost, it is exact only as the action's
    /// [target](crate::Client::act_at). It goes back no further than the player's link explains, and than
    /// [`ServerConfig::max_rewind`](crate::ServerConfig::max_rewind).
    ///
    /// The player's own entities are as they are now. It also saw in the present whatever else it predicts, such as
    /// crates, so test those against [`scene`](Self::scene).
    #[doc(alias("lag compensation", "hit registration"))]
    pub fn rewind(&self, request: &Request) -> Scene<'_> {
        let ActionHeader { view_time, target, target_view_time, .. } = request.header;
        let mover = target.map(|target| self.world.topmost(target));
        self.rewound_scene(request.client, view_time, mover.zip(target_view_time))
    }

    /// The world as a player would draw it if that were `delay` behind this tick, within
    /// [`ServerConfig::max_rewind`](crate::ServerConfig::max_rewind). With the [`Request::rewind`] of the action that
    /// fired it, a projectile hits what its shooter sees it hit. It is exact only where the player lost no packet.
    pub fn rewind_by(&self, client: ClientId, delay: Duration) -> Scene<'_> {
        let (rates, now) = (self.ticker.rates, Moment::from(self.tick()));
        let at = now.earlier_by(delay.min(self.config.max_rewind), rates.tick);
        self.rewound_scene(client, ViewTime::plain(at, rates.max_ticks_per_round()), None)
    }

    fn rewound_scene(&self, client: ClientId, view_time: ViewTime, target: Option<(NetId, ViewTime)>) -> Scene<'_> {
        let Some(&player) = self.peers.players.get(&client) else { return Scene::default() };
        Scene::new(self, SceneTime::Rewound(Rewind { player, view_time, target }))
    }
}
