//! The human player's client, driven as a window would drive it.

use glam::Vec2;
use tradelane_voxel::Progress;

use super::table::*;
use super::*;
use crate::player::{Controls, Deed, Form, Happening, NetSample, Offer, Portion, Stage, TestLink};
use crate::rules::effects::Capsule;

#[test]
fn the_frame_rate_does_not_change_how_far_a_player_walks() {
    let walked_m = [1, 6, 30].map(|ticks_per_frame| {
        let mut table = Table::new(Link::typical(), &["Ada"]);
        let start = table.truth::<Character>(0).position;
        (table.ticks, table.seats[0].ticks_per_frame, table.seats[0].controls) = (0, ticks_per_frame, AHEAD);
        table.run(4.0);
        table.seats[0].controls = Controls::NONE;
        table.run(2.0);
        assert_eq!(table.seats[0].session.client.prediction().corrections, 0);
        table.truth::<Character>(0).position.distance(start)
    });
    // Just after joining, a client's ticks are still being stretched.
    assert!((19.5..20.1).contains(&walked_m[0]) && walked_m == [walked_m[0]; 3], "{walked_m:?}");
}

#[test]
fn with_no_frames_the_controls_lapse_and_the_connection_stays() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    let start = table.truth::<Character>(0).position;
    (table.ticks, table.seats[0].ticks_per_frame, table.seats[0].controls) = (0, u64::MAX, AHEAD);
    table.run(30.0);
    assert!((table.truth::<Character>(0).position.distance(start) - 5.0).abs() < 0.3);
    assert!(matches!(table.seats[0].session.client.status(), Status::Joined(_)));
}

#[test]
fn loading_shows_progress_the_view_changes_in_play_and_a_kick_gives_its_reason() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    let loading =
        |stage: &Stage| if let Stage::Loading(land) = stage { Some(Progress::ground_share(*land)) } else { None };
    let shares: Vec<_> = table.seats[0].stages.iter().filter_map(loading).collect();
    assert!(shares.is_sorted() && shares.iter().any(|share| (0.1..0.9).contains(share)) && shares.last() == Some(&1.0));
    table.perform([Deed::See(ViewDistance::new(3))]);
    assert_eq!(table.seats[0].picture.view, Some(ViewDistance::new(3)));
    table.play.app.run_command("kick Ada no reason");
    table.run(1.0);
    assert_eq!(table.seats[0].stages.last(), Some(&Stage::Over(Some("removed from the server: no reason".into()))));
}

#[test]
fn a_dug_block_bursts_once_for_everyone_is_picked_up_and_can_be_replaced() {
    let (mut table, at) = (Table::new(Link::rough(), &["Ada", "Bob"]), BlockPos::new(0, -1, 20));
    let block_there = |table: &Table| table.play.app.world().resource::<Blocks>().get(at).unwrap();
    table.stand(0, DVec3::new(0.5, 0.0, 19.5), at.bounds().centre() + DVec3::new(0.0, 0.5, -0.3));
    table.click(PRIMARY);
    assert_eq!(block_there(&table), Block::AIR);
    for seat in &mut table.seats {
        let bursts = seat.take(|one| if let Happening::Burst(_, place) = one { Some(place) } else { None });
        assert_eq!(bursts, [at.bounds().centre()]);
    }
    assert_eq!(table.play.app.world_mut().query::<&Burst>().iter(table.play.app.world()).count(), 0);
    assert_eq!(table.truth::<Carried<Bag>>(0).0.count(&Item::Block("grass".into())), 1);

    table.perform([Deed::Select(Slot::At(1))]);
    table.click(SECONDARY);
    assert_eq!(block_there(&table), block("planks"));
    let seen = table.seats[1].picture.things.iter().find_map(|thing| match &thing.form {
        Form::Person(person) if person.name.as_deref() == Some("Ada") => person.held.clone(),
        _ => None,
    });
    assert_eq!(seen, Some(Item::Block("planks".into())));
}

#[test]
fn items_move_into_a_chest_and_what_is_dropped_stays_until_the_player_steps_to_it() {
    let (mut table, planks) = (Table::new(Link::rough(), &["Ada"]), Item::Block("planks".into()));
    let carried = |table: &Table| table.truth::<Carried<Bag>>(0).0.count(&planks);
    table.stand(0, DVec3::new(-0.5, 0.0, 6.0), Town::FIRST.chests()[1].bounds().centre());
    assert_eq!(table.seats[0].me().offer, Some(Offer::Open));
    table.click(SECONDARY);
    table.perform([
        Deed::Take(Side::Own, Slot::At(1), Portion::Half),
        Deed::Put(Side::Container, Slot::At(4), Portion::One),
    ]);
    assert_eq!(table.seats[0].me().container.as_ref().unwrap().count(&planks), 1);
    table.perform([Deed::Close]);
    assert!(table.seats[0].me().container.is_none() && table.seats[0].me().bag.get(Slot::Cursor).is_none());
    assert_eq!(carried(&table), 47);

    table.perform([Deed::Shift(Side::Own, Slot::At(1)), Deed::Drop(Slot::At(9), Portion::All)]);
    assert_eq!(carried(&table), 0);
    table.seats[0].controls = AHEAD;
    table.run(2.0);
    assert_eq!(carried(&table), 47);
    assert_eq!(table.seats[0].refusals(), [""; 0]);
    table.play.audit();
}

#[test]
fn a_blow_scores_and_the_server_rewinds_to_the_hitboxes_that_were_drawn() {
    let mut table = Table::new(Link::rough(), &["Ada", "Bob"]);
    table.perform([Deed::Inspect(true)]);
    table.stand(0, DVec3::new(0.0, 0.0, -16.0), DVec3::new(0.0, 1.2, -20.0));
    table.stand(1, DVec3::new(-6.0, 0.0, -19.0), DVec3::new(20.0, 1.65, -19.0));
    table.seats[1].controls = AHEAD;
    let bob = table.seats[1].me().body;
    while table.seats[0].picture.things.iter().any(|thing| thing.entity == bob && thing.pose.position.x < -0.1) {
        table.run(1.0 / 60.0);
    }
    assert!(table.truth::<Character>(1).position.x > 0.5);
    assert!(
        table.seats[0]
            .picture
            .ghosts
            .iter()
            .any(|ghost| (ghost.ends[0].z + 19.0).abs() < 0.01 && ghost.ends[0].x > 0.0)
    );
    table.click(PRIMARY);

    assert_eq!(table.seats[0].happenings.iter().filter(|one| matches!(one, Happening::Scored)).count(), 1);
    let shots = table.seats[0]
        .take(|one| if let Happening::Aimed(parts) | Happening::Rewound(parts) = one { Some(parts) } else { None });
    let [drawn, rewound] = <[Vec<Capsule>; 2]>::try_from(shots).unwrap();
    assert!(drawn.len() >= 4 && drawn.len() == rewound.len());
    assert!(drawn.iter().zip(&rewound).all(|(a, b)| a.ends[0].distance(b.ends[0]) < 0.02), "{drawn:?} {rewound:?}");
    assert!(table.seats[1].happenings.iter().any(|one| matches!(one, Happening::Swing(_))));
}

#[test]
fn the_dead_are_told_why_and_respawn() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    assert_eq!(table.seats[0].session.complete("/link r"), ["/link rough"]);
    assert_eq!(table.seats[0].session.complete("/di"), ["/die"]);
    table.perform([Deed::Type("/die".into())]);
    assert_eq!(table.seats[0].me().death, Some(Cause::Other("gave up".into())));
    table.perform([Deed::Respawn]);
    assert!(table.seats[0].me().death.is_none() && !table.truth::<Health>(0).is_dead());
}

#[test]
fn the_switch_puts_the_connection_on_a_link_and_takes_it_off() {
    let mut table = Table::new(Link::default(), &["Ada"]);
    let mut measure = |deed| -> NetSample {
        table.perform([deed]);
        table.run(20.0);
        table.seats[0]
            .take(|one| if let Happening::Measured(sample) = one { Some(sample) } else { None })
            .pop()
            .unwrap()
    };
    let lossy = measure(Deed::Type("/link lossy".into()));
    assert!(
        (180..260).contains(&lossy.round_trip.as_millis()) && lossy.loss.iter().all(|loss| (0.3..0.7).contains(loss)),
        "{lossy:?}"
    );
    let direct = measure(Deed::Feel(TestLink::Direct));
    assert!(direct.round_trip.as_millis() < 40 && direct.loss.iter().all(|&loss| loss < 0.1), "{direct:?}");
    assert!(direct.down_bytes_per_s[0] > 0.0 && direct.input_lead < lossy.input_lead);
}

#[test]
fn a_pilot_steers_by_looking_is_seen_to_fire_and_rides_the_lane_to_dock() {
    let mut table = Table::new(Link::typical(), &["Ada", "Bob"]);
    let ship = |table: &Table| table.seats[0].me().cockpit.unwrap().ship;
    let is_offered = |table: &Table, offer| table.seats[0].me().offer == Some(offer);
    table.stand(0, DVec3::new(7.0, 0.0, -25.0), DVec3::new(7.0, 4.0, -30.0));
    table.perform([Deed::Accept]);
    assert!(is_offered(&table, Offer::Leave));
    table.seats[0].controls = Controls { rise: true, ..Controls::NONE };
    table.run(2.0);
    table.seats[0].controls = Controls { turn_deg: Vec2::new(120.0, 20.0), ..Controls::NONE };
    table.run(5.0);
    let wanted = Look { yaw_deg: 120.0, pitch_deg: 20.0 };
    assert!(ship(&table).ahead().angle_between(wanted.direction()) < 0.03);
    assert!((ship(&table).pose.rotation * DVec3::X).dot(wanted.axes()[1]) > 0.99);
    table.click(PRIMARY);
    let beams = table.seats[1].take(|one| if let Happening::Beam([from, to]) = one { Some(to - from) } else { None });
    assert!(beams.len() == 1 && beams[0].angle_between(wanted.direction()) < 0.01, "{beams:?}");

    table.perform([Deed::Autopilot]);
    table.until(60, |table| ship(table).pose.position.y > 39_000.0 && ship(table).flight == Flight::Free);
    table.until(5, |table| matches!(table.seats[0].me().offer, Some(Offer::Dock(_))));
    table.perform([Deed::Accept]);
    table.until(30, |table| is_offered(table, Offer::Launch));
    table.perform([Deed::Accept]);
    table.run(3.0);
    assert!(ship(&table).ahead().dot((ship(&table).pose.position - map::STATIONS[0]).normalize()) > 0.9);
}

#[test]
fn a_container_shows_from_when_it_arrives_until_it_is_closed_whatever_is_in_flight() {
    let mut table = Table::new(Link::rough(), &["Ada"]);
    table.stand(0, DVec3::new(-0.5, 0.0, 6.0), Town::FIRST.chests()[1].bounds().centre());
    table.perform([Deed::Accept, Deed::Close]);
    assert!(table.seats[0].me().container.is_none() && table.seats[0].session.client.iter::<Bag>().next().is_none());
    table.perform([Deed::Accept]);
    table.perform([Deed::Close, Deed::Accept]);
    assert!(table.seats[0].me().container.is_some());
    table.seats[0].deeds.push(Deed::Close);
    table.run(1.0 / 60.0);
    assert!(table.seats[0].me().container.is_none());
}

#[test]
fn getting_out_of_a_ship_does_not_hurt_and_in_the_air_is_refused_with_the_reason() {
    let mut table = Table::new(Link::typical(), &["Ada"]);
    for board in [Deed::Ride, Deed::Accept] {
        table.stand(0, DVec3::new(7.0, 0.0, -25.0), DVec3::new(7.0, 4.0, -30.0));
        table.perform([board]);
        assert!(table.truth::<Character>(0).parent.0.is_some());
        table.perform([Deed::Accept]);
        let Character { parent, position, mode, .. } = table.truth(0);
        assert!(parent.0.is_none() && position.y == 0.0 && *mode == Mode::Walking, "{position}");
        assert_eq!(table.truth::<Health>(0).points(), Health::FULL);
    }
    table.perform([Deed::Accept]);
    table.seats[0].controls = Controls { rise: true, ..Controls::NONE };
    table.run(2.0);
    table.perform([Deed::Accept]);
    assert_eq!(table.seats[0].refusals(), ["land first"]);
}

#[test]
fn the_time_command_moves_the_clock_on_and_ages_no_loot() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    table.perform([Deed::Drop(Slot::At(1), Portion::All)]);
    table.play.app.run_command("time 2");
    table.run(3.0);
    assert!((map::hour_at(table.seats[0].picture.clock) - 2.05).abs() < 0.01);
    assert!(table.seats[0].picture.things.iter().any(|thing| matches!(thing.form, Form::Loot(_))));
}

#[test]
fn commands_answer_in_plain_words() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    table.play.console("op Ada");
    for (line, reply) in [
        ("/time day", "The time is 09:00"),
        ("/time 6.5", "The time is 06:30"),
        ("/time", "that needs HOUR. Write /time HOUR"),
        ("/time 1 2", "that is too many words. Write /time HOUR"),
        (
            "/time tea",
            "`tea` will not do for HOUR: give a number from 0 to 24, or dawn, day, noon, dusk, night or midnight. Write /time HOUR",
        ),
        ("/teleport Ada 1", "that needs Y, Z. Write /teleport PLAYER X Y Z"),
        ("/link", "Your link is direct. To try another, write /link and one of: clean, typical, rough, lossy"),
        ("/link slow", "NAME is one of direct, clean, typical, rough, lossy, not `slow`. Write /link [NAME]"),
    ] {
        table.perform([Deed::Type(line.into())]);
        let said = table.seats[0].take(|one| if let Happening::Said(line) = one { Some(line.text) } else { None });
        assert_eq!(said.last().unwrap(), reply);
    }
}

#[test]
fn a_teleport_into_the_land_ends_on_top_of_it_and_one_into_the_open_ends_there() {
    let mut table = Table::new(Link::typical(), &["Ada"]);
    let surface = |x| map::generator(0).surface(BlockPos::new(x, 0, 900));
    let hill = (0..5000).map(surface).find(|top| top.y > 25).unwrap();
    let under_hill = |y| DVec3::new(f64::from(hill.x) + 0.5, y, 900.5);
    let (roof, open) = (DVec3::new(-8.5, 3.2, 4.5), DVec3::new(-8.5, 0.0, 3.5));
    for (place, top) in [(under_hill(12.0), hill.y), (under_hill(-440.0), hill.y), (roof, 5), (open, 0)] {
        table.play.app.run_command(&format!("teleport Ada {} {} {}", place.x, place.y, place.z));
        table.run(8.0);
        assert_eq!(table.truth::<Character>(0).position, place.with_y(top.into()));
    }
}
