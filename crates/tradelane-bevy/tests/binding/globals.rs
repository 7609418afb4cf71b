//! Resources and states.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use tradelane::Replicate;
use tradelane_bevy::*;
use tradelane_sim::Link;

use crate::party::*;

#[derive(Resource, Replicate, Debug, Default, PartialEq)]
struct Score(u32);

#[derive(Resource, Replicate, Debug, PartialEq)]
struct Leader(#[replicate(with = Mapped)] Option<Entity>);

#[derive(States, Replicate, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Round {
    #[default]
    Menu,
    Number(u8),
}

fn game(app: &mut App) {
    app.init_resource::<Score>().replicate_resource::<Score>().replicate::<Leader>();
    app.init_state::<Round>().replicate_state::<Round>();
    app.add_systems(OnEnter(Round::Number(2)), |mut log: ResMut<Log>| log.0.push("round 2".into()));
}

#[test]
fn a_resource_follows_the_servers_and_is_the_apps_own_again_after_leaving() {
    let mut party = Party::offline([60, 60], game);
    let listen = party.network.listener();
    party.server().insert_resource(Score(7)).serve(listen);
    party.guest().insert_resource(Score(99));
    for _ in 0..2 {
        party.join(party.guest, "Ada");
        assert_eq!(party.guest().world().get_resource(), Some(&Score(7)));
        let leader = party.spawn(());
        party.server().insert_resource(Leader(Some(leader)));
        party.wait(0.5);
        let copy = party.copy(leader).id();
        assert_eq!(party.guest().world().get_resource(), Some(&Leader(Some(copy))));
    }
    party.server().world_mut().remove_resource::<Score>();
    party.wait(0.5);
    assert!(!party.guest().world().contains_resource::<Score>());
    party.guest().leave();
    party.wait(0.1);
    assert_eq!(party.guest().world().get_resource(), Some(&Score(99)));
    assert!(!party.guest().world().contains_resource::<Leader>());
}

#[test]
fn the_servers_resources_are_there_as_a_client_goes_online_on_any_link() {
    let mut party = Party::offline([60, 60], |app| {
        game(app.add_systems(OnEnter(NetState::Online), |score: Res<Score>, mut log: ResMut<Log>| {
            log.0.push(score.0.to_string())
        }));
    });
    let listen = party.network.listener();
    party.server().insert_resource(Score(7)).serve(listen);
    for _ in 0..5 {
        let connect = party.network.connector(Link::lossy());
        party.guest().join("Ada", connect);
        party.wait(10.0);
    }
    assert_eq!(log(party.guest()), ["7"; 5]);
}

#[test]
fn a_state_follows_the_servers_and_goes_back_on_leaving() {
    for rate in FRAME_RATES {
        let mut party = Party::hosted(rate, game);
        party.server().world_mut().resource_mut::<NextState<Round>>().set(Round::Number(2));
        party.wait(1.0);
        let late = party.add(rate);
        party.join(late, "Bo");
        for app in [party.server, party.guest, late] {
            assert_eq!((state(&party[app]), log(&party[app])), (Round::Number(2), &["round 2".to_string()][..]));
        }
        for app in [late, party.server] {
            party[app].leave();
            party.wait(0.1);
            assert_eq!(state::<Round>(&party[app]), Round::Menu);
        }
    }
}
