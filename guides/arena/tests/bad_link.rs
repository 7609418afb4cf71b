use std::time::Duration;

use my_arena::pilot::{Intent, Pilot, bot_intent};
use my_arena::referee::Referee;
use my_arena::rules::*;
use tradelane::{Client, Server, ServerConfig, Tick};
use tradelane_sim::{Game, Guest, Sim};

/// The first guest stands still and shoots at the second, which runs.
#[derive(Default)]
struct Duel {
    referee: Referee,
    pilots: [Pilot; 2],
    shots_left: usize,
}

impl Game for Duel {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        self.referee.tick(server).unwrap();
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        let (bot, is_shooter) = (bot_intent(client), guest.number() == 0);
        let in_the_open = bot.fire_at.filter(|at| at.y.abs() < 3.0);
        let intent = match is_shooter {
            true => Intent { fire_at: in_the_open.filter(|_| self.shots_left > 0), ..Default::default() },
            false => Intent { fire_at: None, ..bot },
        };
        let tracers = self.pilots[guest.number()].frame(client, intent).unwrap();
        self.shots_left -= if is_shooter { tracers.len() } else { 0 };
    }
}

#[test]
fn with_half_of_all_packets_lost_shots_at_a_runner_hit_as_they_were_seen() -> anyhow::Result<()> {
    for seed in 0..10 {
        let (mut sim, mut duel) = (Sim::new(protocol(), ServerConfig::default(), seed)?, Duel::default());
        let link = "delay 100ms 20ms loss 50%".parse()?;
        let [shooter, runner] = [sim.connect(link), sim.connect(link)];
        // First both join, and their clocks settle.
        sim.run(Duration::from_secs(10), &mut duel);
        duel.shots_left = 3;
        sim.run(Duration::from_secs(5), &mut duel);

        let body = sim[runner].owned::<Player>().unwrap();
        assert_eq!(sim[shooter].get::<Standing>(body).unwrap().wounds, 3, "seed {seed}");
        assert!(sim[runner].prediction().corrections <= 2, "seed {seed}");
    }
    Ok(())
}
