//! The game on its host, with a real folder and a virtual clock.
#![cfg(unix)]

use tradelane_host::{backup, read_world};

use super::*;

#[test]
fn a_hundred_backups_of_a_busy_server_are_whole_and_no_tick_waits_for_one() {
    let (folder, network, mut settings) = (tempfile::tempdir().unwrap(), Network::new(1), Settings::<Rules>::default());
    settings.host.autosave = Duration::from_millis(50);
    let world = folder.path().join("world");
    let mut host = tradelane_host::Host::<Sandbox>::open(&settings, Some(&world), None).unwrap();
    host.game.add_transport(network.listen());
    let join = |(name, script): (&str, _)| {
        let play = PlayArgs { script, view: ViewDistance::MIN, ..Default::default() };
        let line = Line::new((Link::clean(), None).into());
        Bot::new(key_for(name).login_as(name), dial(network.clone(), line), (play, name.len() as u64), None).unwrap()
    };
    let mut bots = [("Ada", Script::Trade), ("Cy", Script::Trade), ("Dina", Script::Build)].map(join);
    let mut frames = 0;
    let mut frame = |host: &mut tradelane_host::Host<Sandbox>| {
        host.frame_at(FRAME * frames).unwrap();
        network.advance(FRAME);
        bots.iter_mut().for_each(|bot| bot.frame(network.now()).unwrap());
        frames += 1;
        bots.iter().all(|bot| bot.stats.arrival.is_some())
    };
    while !frame(&mut host) {}

    let (mut states, mut ticks_during_backups) = (std::collections::BTreeSet::new(), 0);
    for number in 0..100 {
        (0..15).for_each(|_| _ = frame(&mut host));
        let (world, target) = (world.clone(), folder.path().join(number.to_string()));
        let copying = std::thread::spawn(move || backup(&world, &target).map(|summary| (summary, target)));
        while !copying.is_finished() {
            let before = host.summary().ticks;
            frame(&mut host);
            assert_eq!(host.summary().ticks, before + 1);
            ticks_during_backups += 1;
            std::thread::sleep(Duration::from_millis(1));
        }
        let (summary, target) = copying.join().unwrap().unwrap();
        let audit = Audit::of_save(&read_world(&target, &FORMAT).unwrap()).unwrap();
        assert!(
            audit.ok && audit.players == 3 && summary.was_running && summary.warning.is_none(),
            "{audit:?} {summary:?}"
        );
        states.insert(format!("{audit:?}"));
    }
    assert!(states.len() > 50 && ticks_during_backups > 200, "{} {ticks_during_backups}", states.len());
    host.close(false).unwrap();
}
