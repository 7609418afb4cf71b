//! The game on the server, as a headless Bevy app.

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::TimePlugin;
use tradelane::{Server, ServerConfig, Transport, Visibility};
use tradelane_bevy::{NetServer, NetVisibility, PlayerCharacter, ReplicateApp, TradelanePlugin};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Gait};

use crate::rules;

const SEEN_WITHIN_M: f64 = 100.0;
const SPAWN_RING_M: f64 = 5.0;
/// The golden angle, which spreads any number of players evenly round the ring.
const SPAWN_STEP_RAD: f64 = 2.399_963;

pub fn build(config: ServerConfig, gait: Gait, transport: impl Transport) -> Result<App> {
    let mut app = App::new();
    app.add_plugins((TimePlugin, TradelanePlugin { protocol: rules::protocol() }))
        .predict::<Character>(rules::surroundings(gait))
        .place_by::<Character>(|character| character.position.into())
        .add_observer(give_body);
    let mut server = Server::new(app.protocol(), config)?;
    server.set_settings(&gait)?;
    server.add_transport(transport);
    app.insert_resource(NetServer::new(server));
    Ok(app)
}

fn give_body(added: On<Add, PlayerCharacter>, mut commands: Commands, mut arrivals: Local<u32>) {
    *arrivals = arrivals.wrapping_add(1);
    let position = (DVec3::X * SPAWN_RING_M).rotate_y(f64::from(*arrivals) * SPAWN_STEP_RAD);
    let visibility = NetVisibility(Visibility::Within { range: SEEN_WITHIN_M });
    commands.entity(added.entity).insert((Character { position, ..Default::default() }, visibility));
}

#[cfg(test)]
mod tests {
    use bevy_time::TimeUpdateStrategy;
    use tradelane::{Client, ClientConfig, PlayerInfo};
    use tradelane_sim::{Link, Network};

    use super::*;
    use crate::bots::{Bot, Summary};

    #[test]
    fn bots_play_by_the_servers_settings_on_every_link_and_leave_no_character_behind() {
        let (network, config) = (Network::new(1), ServerConfig::default());
        let frame = config.tick_rate.interval();
        let mut app = build(config, Gait { walk_m_per_s: 9.0, ..Gait::default() }, network.listen()).unwrap();
        app.insert_resource(TimeUpdateStrategy::ManualDuration(frame));
        let links = [
            ("clean", Link::clean()),
            ("typical", Link::typical()),
            ("rough", Link::rough()),
            ("lossy", Link::lossy()),
        ];
        let mut bots = links.map(|(name, link)| {
            Bot::new(Client::new(rules::protocol(), ClientConfig::named(name), network.connect(link).0).unwrap(), 1)
        });
        let mut play = |bots: &mut [Bot], seconds: u32| {
            for _ in 0..seconds * 60 {
                network.advance(frame);
                app.update();
                bots.iter_mut().for_each(|bot| bot.frame(network.now()).unwrap());
            }
        };

        play(&mut bots, 60);
        for (bot, (least_on_time, most_corrections)) in
            bots.chunks(1).zip([(1.0, 0.0), (0.999, 2.0), (0.995, 6.0), (0.99, 20.0)])
        {
            let summary = Summary::of(bot);
            assert!(
                summary.inputs_on_time >= least_on_time && summary.corrections_per_min <= most_corrections,
                "{summary}"
            );
            assert!(summary.connected == 1 && summary.distance_m > 420.0, "{summary}");
        }

        bots[3].client.disconnect();
        play(&mut bots, 3);
        let mut names: Vec<_> = bots[0].client.iter().map(|(_, PlayerInfo { name, .. })| name).collect();
        names.sort();
        assert_eq!(names, ["clean", "rough", "typical"]);
        assert!(bots[0].client.iter::<Character>().count() <= 3);
    }
}
