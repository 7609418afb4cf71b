//! Requests and their replies.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Replicate;
use tradelane_bevy::*;

use crate::party::*;

/// The server doubles an even number at once, and puts an odd one aside.
#[derive(Replicate, Clone)]
struct Double(u32);

impl Rpc for Double {
    type Reply = u32;

    const TIMEOUT: Duration = Duration::from_secs(2);
}

#[derive(Resource, Default)]
struct PutAside(Vec<Responder<Double>>);

fn game(app: &mut App) {
    app.rpc::<Double>().rpc::<Double>().init_resource::<PutAside>();
    app.add_observer(|called: On<Called<Double>>, mut aside: ResMut<PutAside>, mut commands: Commands| {
        match called.request.0 % 2 {
            0 => commands.reply(called.responder, called.request.0 * 2),
            _ => aside.0.push(called.responder),
        }
    });
    app.add_observer(|replied: On<Replied<Double>>, mut log: ResMut<Log>| {
        log.0.push(format!("{} {:?}", replied.request.0, replied.reply))
    });
}

fn call(app: &mut App, number: u32) {
    app.world_mut().commands().call(Double(number));
    app.world_mut().flush();
}

fn reply_to_all(party: &mut Party) {
    for responder in party.server().world().resource::<PutAside>().0.clone() {
        party.server().world_mut().commands().reply(responder, 0);
    }
    party.server().world_mut().flush();
    party.wait(0.5);
}

#[test]
fn each_request_of_a_guest_or_a_host_gets_its_own_reply_once_at_once_or_later() {
    let mut party = Party::hosted(60, game);
    for app in [party.guest, party.server] {
        [1, 2, 4].into_iter().for_each(|number| call(&mut party[app], number));
    }
    party.wait(1.0);
    reply_to_all(&mut party);
    reply_to_all(&mut party);
    party.wait(3.0);
    for app in [party.guest, party.server] {
        assert_eq!(log(&party[app]), ["2 Ok(4)", "4 Ok(8)", "1 Ok(0)"]);
    }
}

#[test]
fn a_request_with_no_reply_says_why_and_a_late_reply_is_dropped() {
    let mut party = Party::new(60, game);
    call(party.guest(), 1);
    party.wait(2.1);
    reply_to_all(&mut party);
    call(party.guest(), 3);
    party.wait(0.5);
    party.guest().leave();
    party.wait(0.5);
    call(party.guest(), 5);
    reply_to_all(&mut party);
    assert_eq!(log(party.guest()), ["1 Err(TimedOut)", "3 Err(Disconnected)", "5 Err(NotSent(NotJoined))"]);
}
