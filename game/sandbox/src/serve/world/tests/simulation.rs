//! Bots that trade, build, die and reconnect on bad links, all from one seed.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;

/// The numbers of all books that a client shows, wherever they are.
pub fn books_shown(client: &Client) -> Vec<u64> {
    let bags: Vec<Bag> = client.iter().map(|(_, Carried(bag))| bag).chain(client.iter().map(|(_, bag)| bag)).collect();
    let loot = client.iter::<Loot<Item>>().filter_map(|(_, Loot(stack))| stack);
    let stacks = bags.iter().flat_map(|bag| bag.stacks().cloned()).chain(loot);
    stacks.filter_map(|stack| if let Item::Book { number } = stack.item { Some(number) } else { None }).collect()
}

#[test]
fn no_item_is_made_or_lost_and_no_client_ever_shows_one_twice() {
    for seed in seeds(0..3) {
        let (mut play, mut rng) = (Play::new(seed, Gait::default()), Pcg64Mcg::seed_from_u64(seed));
        let names = ["Ada", "Bea", "Cy", "Di", "Ed"];
        let script = |bot| if bot == 4 { Script::Build } else { Script::Trade };
        (0..5).for_each(|bot| play.join(names[bot], [Link::rough(), Link::lossy()][bot % 2], script(bot)));
        play.until(30.0, |play| play.bots.iter().all(|bot| bot.stats.arrival.is_some()));
        names[..4].iter().for_each(|name| play.console(&format!("give {name} book 12")));
        let (mut lines, mut deaths, mut most_shown) = ([0, 1, 2, 3, 4], 0, 0);
        for frame in 0..90 * 60 {
            let bot = rng.random_range(0..5);
            match rng.random_range(0..3000) {
                // The first is cut off for long enough to be dropped, and resumes.
                _ if frame == 600 || frame == 2400 => {
                    play.set_link(lines[0], if frame == 600 { cut() } else { Link::rough() })
                }
                0..4 if bot > 0 => {
                    // Half of them say goodbye, and half crash.
                    rng.random::<bool>().then(|| play.bots[bot].client.disconnect());
                    play.run(0.2);
                    play.join(names[bot], Link::lossy(), script(bot));
                    (deaths, lines[bot]) = (deaths + play.bots.swap_remove(bot).stats.deaths, play.lines.len() - 1);
                }
                4..7 => _ = play.app.run_command(&format!("teleport {} 0 26 6", names[bot])),
                _ => {}
            }
            play.run(0.017);
            assert!(Audit::of(play.app.world()).ok, "seed {seed}, frame {frame}");
            for (bot, shown) in play.bots.iter().map(|bot| books_shown(&bot.client)).enumerate() {
                assert_eq!(BTreeSet::from_iter(&shown).len(), shown.len(), "seed {seed}, frame {frame}, bot {bot}");
                most_shown = most_shown.max(shown.len());
            }
        }
        let summary = Summary::of(&play.bots);
        assert!(summary.item_moves > 50 && deaths + summary.deaths > 0 && most_shown > 14, "seed {seed}: {summary}");
        assert!(!play.bots[0].stats.earlier.is_empty() && play.audit().items_destroyed > 0, "seed {seed}");

        play.bots.iter_mut().for_each(|bot| bot.behaviour = Behaviour::Puppet(Vec::new()));
        play.run(15.0);
        for bot in 0..5 {
            assert_eq!(Some(&Carried(play.bag(bot))), play.truth(play.body(bot)), "seed {seed}");
        }
    }
}
