//! Identities, and coming back.

use tradelane::{Disconnect, Refusal};

use super::*;

fn avatars(play: &mut Play) -> usize {
    play.app.world_mut().query::<&players::Avatar>().iter(play.app.world()).count()
}

#[test]
fn w11_an_identity_that_logs_in_twice_has_one_character_and_the_older_connection_is_told_why() {
    let mut play = Play::with_puppets(["Ada"], Link::rough());
    let first = play.body(0);
    play.lift_planks(0);
    let bag = play.bag(0);
    assert_eq!((play.puppet("Ada", Link::rough()), play.bag(1)), (first, bag));
    play.run(30.0);
    let reason = Disconnect::Kicked("you have joined again from elsewhere".into());
    assert_eq!((play.bots[0].client.status(), play.bots[0].rejoin.is_trying()), (&Status::Disconnected(reason), false));
    assert!(avatars(&mut play) == 1 && play.bots[1].client.owns(first));

    play.join_with(&key_for("Eve"), "ADA", Link::clean(), Script::Walk);
    play.run(2.0);
    let refusal = Refusal::Login(RosterError::NameTaken("ADA".into()).to_string());
    assert_eq!(play.bots[2].client.status(), &Status::Refused(refusal));
}

#[test]
fn a_client_that_is_cut_off_or_stalled_for_up_to_a_minute_resumes_its_character_which_could_be_hurt_meanwhile() {
    for (seconds, is_stalled) in [(10.0, false), (25.0, false), (60.0, false), (60.0, true)] {
        let mut play = Play::with_puppets(["Ada", "Bea"], Link::lossy());
        let [attacker, body] = [0, 1].map(|bot| play.body(bot));
        play.teleport(body, DVec3::Z * 40.0);
        play.bots[1].client.set_input(body, &CharacterInput { forward: 0.2, ..Default::default() }).unwrap();
        play.run(1.0);
        let away = if is_stalled { play.bots.pop() } else { None };
        play.set_link(1, if is_stalled { Link::lossy() } else { cut() });
        play.run(seconds - 5.0);
        let feet = play.truth::<Character>(body).unwrap().position;
        assert!((37.0..40.0).contains(&feet.z), "it has stood still: {feet}");
        play.teleport(attacker, feet + DVec3::X * 2.0);
        play.run(1.0);
        play.wield(0, Verb::Attack, feet + DVec3::Y * 1.1, None);
        assert!(play.truth::<Health>(body).unwrap().points() < 85.0);
        play.run(2.4);

        play.bots.extend(away);
        play.set_link(1, Link::lossy());
        play.run(1.0);
        play.until(25.0, |play| {
            let Bot { client, world, .. } = &play.bots[1];
            matches!(client.status(), Status::Joined(_))
                && client.get::<Health>(body).is_some_and(|one| one != Health::default())
                && world.progress().has_ground
        });
        assert!(play.body(1) == body && avatars(&mut play) == 2, "{seconds}");
    }
}

#[test]
fn a_character_leaves_the_world_after_lingering_or_at_once_if_the_game_says_so() {
    for linger_s in [60, 0] {
        let rules = Rules { linger: Duration::from_secs(linger_s), ..Rules::default() };
        let mut play = Play::start(1, Setup { rules, ..Default::default() }, &Records::default());
        let body = play.puppet("Ada", Link::clean());
        play.bots.clear();
        play.run(19.0 + linger_s as f64);
        assert!(play.server().contains(body));
        play.run(2.0);
        assert!(!play.server().contains(body) && play.audit().players == 1);
    }
}

#[test]
fn a_full_server_keeps_the_seat_of_each_character_for_its_player() {
    let mut play = Play::start(1, Setup { max_players: Some(1), ..Default::default() }, &Records::default());
    let body = play.puppet("Ada", Link::clean());
    // Her connection is not yet found to be lost, and then it is.
    for away_s in [1.0, 30.0] {
        play.bots.clear();
        play.run(away_s);
        play.join("Bea", Link::clean(), Script::Walk);
        play.run(1.0);
        assert_eq!(play.bots.pop().unwrap().client.status(), &Status::Refused(Refusal::Full));
        assert_eq!(play.puppet("Ada", Link::clean()), body);
        assert_eq!(play.server().players().len(), 1);
    }
    play.bots.clear();
    play.run(81.0);
    assert_ne!(play.puppet("Bea", Link::clean()), body);
}

#[test]
fn a_kick_or_a_ban_frees_the_seat_of_a_lost_player_and_an_operator_needs_none() {
    for command in ["kick Ada", "ban Ada"] {
        let mut play = Play::start(1, Setup { max_players: Some(1), ..Default::default() }, &Records::default());
        play.puppet("Op", Link::clean());
        ["op Op", "kick Op"].iter().for_each(|line| play.console(line));
        let body = play.puppet("Ada", Link::clean());
        play.bots.clear();
        play.run(25.0);
        play.puppet("Op", Link::clean());
        ["kick Op", command].iter().for_each(|line| play.console(line));
        assert!(!play.server().contains(body));
        play.puppet("Bea", Link::clean());
        assert_eq!(play.audit().players, 2);
    }
}
