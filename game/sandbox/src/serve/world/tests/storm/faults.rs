//! Fault injection.

use tradelane_sim::Direction;

use super::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Restarts {
    Never,
    Sometimes,
}

impl Storm {
    /// Plays with faults about `apart_s` from each other, and checks safety throughout.
    pub fn rage(&mut self, seconds: f64, apart_s: f64, restarts: Restarts) {
        for frame in 0..(seconds * 60.0) as u64 {
            if self.rng.random_bool(1.0 / (apart_s * 60.0)) {
                self.strike(restarts);
            }
            self.frame();
            self.check_clients();
            if frame % 60 == 0 && self.launch().is_some() {
                self.count("launches", 1);
            }
            if frame % 15 == 0 {
                self.check_server();
                self.lift_bans(false);
                self.bring_back_the_stranded();
            }
        }
    }

    fn strike(&mut self, restarts: Restarts) {
        let (guest, roll) = (self.rng.random_range(0..self.guests.len()), self.rng.random_range(0..28));
        // Some faults outlast the timeout.
        let until = self.network.now() + TIMEOUT.mul_f64(self.rng.random::<f64>().powi(2) * 1.5);
        let what = match roll {
            0..5 => {
                let way = [Some(Direction::Up), Some(Direction::Down), None][self.rng.random_range(0..3)];
                self.guests[guest].cut(way, until);
                "partitions"
            }
            5 => {
                self.guests.iter_mut().for_each(|guest| guest.cut(None, until));
                "partitions"
            }
            6..9 => {
                self.guests[guest].clock.stalled_until = until;
                "client stalls"
            }
            9 => {
                self.host.clock.stalled_until = until;
                "server stalls"
            }
            10..12 => {
                self.guests[guest].clock.speed = self.rng.random_range(0.97..1.03);
                "clock changes"
            }
            12..14 => {
                self.replace(guest);
                "client crashes"
            }
            14..16 => {
                let line = ["teleport {} 0 26 6", "teleport {} 20 1 20"][self.rng.random_range(0..2)];
                if self.host.game.run_command(&line.replace("{}", NAMES[guest])).voice == Voice::Reply {
                    self.voyages.excuse(NAMES[guest]);
                }
                "teleports"
            }
            20..22 if restarts == Restarts::Sometimes => {
                self.restart();
                "server crashes"
            }
            22 if restarts == Restarts::Sometimes => {
                self.save();
                self.host.game.shutdown();
                self.run(0.3);
                self.restart();
                "server stops"
            }
            24..26 => {
                self.ban(guest, until);
                // Some bans come while the save for another ban is being written.
                if self.rng.random() {
                    self.run(0.05);
                    self.ban((guest + 1) % self.guests.len(), until);
                }
                // A crash is likeliest to undo a ban just after it.
                if restarts == Restarts::Sometimes && self.rng.random() {
                    let seconds = self.rng.random_range(0.0..0.4);
                    self.run(seconds);
                    self.restart();
                    self.count("server crashes", 1);
                }
                "bans"
            }
            26..28 => {
                self.guests.iter_mut().rev().take(2).for_each(|guest| guest.bot.leave());
                "logouts"
            }
            _ => {
                self.save();
                "saves"
            }
        };
        self.count(what, 1);
    }

    fn begin_save(&mut self) {
        let saved = (checks::Inventory::of(&mut self.host.game), self.voyages.clone());
        let ends_at = self.network.now() + FRAME * self.rng.random_range(0..15);
        self.host.writing = Some((self.host.game.snapshot(), ends_at, saved));
    }

    fn finish_save(&mut self) {
        let Some((snapshot, _, saved)) = self.host.writing.take() else { return };
        self.host.save.write(snapshot).unwrap();
        self.saved = saved;
        let lines = self.host.game.report_save(&SaveOutcome::Saved { warning: None });
        lines.iter().for_each(|line| self.bans.hear(line));
    }

    /// A save that a command asks for takes up to a quarter of a second, and a crash meanwhile undoes it.
    pub fn keep_saving(&mut self) {
        match self.host.writing {
            Some((_, ends_at, _)) if ends_at <= self.network.now() => self.finish_save(),
            None if self.host.game.is_save_requested() => self.begin_save(),
            _ => {}
        }
    }

    pub fn save(&mut self) {
        self.finish_save();
        self.begin_save();
        self.finish_save();
    }

    pub fn restart(&mut self) {
        self.host = Host::start(&self.recipe, (&self.disk, &self.network), &mut self.rng, None);
        self.saved.0.check_against(&mut self.host.game);
        self.voyages = self.saved.1.clone();
        self.voyages.all_have_left();
        self.check_restored_bans();
    }

    /// The player starts its game again, and its last connection is left without a word.
    pub fn replace(&mut self, guest: usize) {
        self.count_deeds(guest);
        self.guests[guest] = Guest::join(NAMES[guest], script_of(guest), &self.network, &mut self.rng, None);
    }

    pub fn count_deeds(&mut self, guest: usize) {
        let bot = &self.guests[guest].bot;
        let Summary { digs, placements, item_moves, trades, deaths, .. } = Summary::of(std::slice::from_ref(bot));
        let rejoins = bot.stats.earlier.len() as u64;
        let deeds = [
            ("edits", digs + placements),
            ("item moves", item_moves),
            ("trades", trades),
            ("deaths", deaths),
            ("rejoins", rejoins),
        ];
        deeds.into_iter().for_each(|(what, how_many)| self.count(what, how_many));
    }

    /// Restarts the clients that were told of a shutdown or never got in, as those do not reconnect by themselves.
    pub fn bring_back_the_stranded(&mut self) {
        for guest in 0..self.guests.len() {
            let Bot { client, rejoin, .. } = &self.guests[guest].bot;
            if client.is_drained() && !rejoin.is_trying() {
                self.replace(guest);
            }
        }
    }
}

impl Guest {
    fn cut(&mut self, way: Option<Direction>, until: Time) {
        self.cut_until = Some(until);
        match way {
            Some(way) => self.line.lock().unwrap().1.iter().for_each(|cable| cable.set_one_way(way, cut())),
            None => set_link(&self.line, cut()),
        }
    }
}
