//! The game's loop: dig, load, fly, sell and buy.

use super::table::*;
use super::*;
use crate::player::{Controls, Deed, Form, Hint, Offer};
use crate::rules::market::{Good, Site};
use crate::rules::trade::Order;
use crate::serve::world::inventory::Ledger;

impl Seat {
    /// Does what the hint says, as a newcomer would. Returns the hint.
    fn follow_hint(&mut self) -> Option<Hint> {
        let ((hint, goal), me) = (self.picture.hint?, self.me());
        let (offer, iron, coal) =
            (me.offer, me.account.hold[Good::Iron as usize], me.account.hold[Good::Coal as usize]);
        let (deed, controls) = match (hint, offer) {
            (Hint::DigOre(_), _) => return Some(self.dig(hint, goal?)),
            (Hint::TakeShip | Hint::Board, Some(Offer::Pilot(_))) | (Hint::Dock, Some(Offer::Dock(_))) => {
                (Some(Deed::Accept), Controls::NONE)
            }
            (Hint::TakeShip | Hint::Board | Hint::Dock, _) => (None, AHEAD),
            (Hint::Load, _) => (Some(Deed::MoveCargo), Controls::NONE),
            (Hint::TakeOff, _) => (None, Controls { rise: true, ..Controls::NONE }),
            (Hint::FlyToLane, _) => (Some(Deed::Autopilot), Controls::NONE),
            (Hint::Sell, _) if iron > 0 => (Some(Deed::Trade(Order::Sell(Good::Iron, iron))), Controls::NONE),
            (Hint::Sell, _) => (Some(Deed::Trade(Order::Sell(Good::Coal, coal))), Controls::NONE),
            (Hint::Buy, _) => (Some(Deed::Trade(Order::Buy(Good::PowerPick, 1))), Controls::NONE),
            (Hint::Wait, _) => (None, Controls::NONE),
            _ => panic!("{hint:?} is not on the way"),
        };
        self.controls = controls;
        self.deeds.extend(deed);
        goal.filter(|_| controls == AHEAD).inspect(|&goal| self.aim_at(goal));
        Some(hint)
    }

    /// Walks to whatever has fallen, or else to the outcrop, and digs there.
    fn dig(&mut self, hint: Hint, outcrop: DVec3) -> Hint {
        let eye = self.me().eye.position;
        let loot =
            self.picture.things.iter().find(|thing| matches!(thing.form, Form::Loot(_))).map(|loot| loot.pose.position);
        let blocks = self.session.world.blocks();
        let ore =
            Town::FIRST.outcrop().filter(|&(at, ore)| blocks.get(at) == Some(ore)).map(|(at, _)| at.bounds().centre());
        let target = loot.or(ore.min_by_key(|ore| ore.distance(eye) as u64)).unwrap_or(outcrop);
        self.controls = if loot.is_some() || target.distance(eye) > 3.5 { AHEAD } else { PRIMARY };
        self.aim_at(target);
        hint
    }
}

impl Table {
    /// Follows the hints until one, or until they end. Returns each that was shown.
    fn follow_hints_until(&mut self, last: Option<Hint>) -> Vec<Hint> {
        let mut shown = Vec::new();
        while self.seats[0].picture.hint.map(|(hint, _)| hint) != last {
            let hint = self.seats[0].follow_hint().unwrap();
            shown.push(if let Hint::DigOre(_) = hint { Hint::DigOre(0) } else { hint });
            // On a bad link, a player waits for a key to take effect.
            self.run(if self.seats[0].deeds.is_empty() { 0.25 } else { 2.5 });
            assert!(self.ticks < 60 * 180, "stuck at {hint:?}, at {}", self.seats[0].me().eye.position);
        }
        self.seats[0].controls = Controls::NONE;
        shown.dedup();
        shown
    }

    fn grant(&mut self, seat: usize, credits: u64) {
        let (body, world) = (self.seats[seat].me().body, self.play.app.world_mut());
        let avatar = world.resource::<NetEntities>().get(body).unwrap();
        world.get_mut::<Account>(avatar).unwrap().credits += credits;
        world.resource_mut::<Ledger>().credits_created += credits;
    }

    fn open_counter(&mut self, seat: usize) {
        let counter = Town::FIRST.counter().bounds().centre();
        self.stand(seat, counter.with_y(0.0) + DVec3::X * 2.0, counter);
        assert_eq!(self.seats[seat].me().offer, Some(Offer::OpenMarket));
        self.seats[seat].deeds.push(Deed::Accept);
        self.run(0.1);
    }

    fn market(&mut self, site: Site) -> Market {
        let world = self.play.app.world_mut();
        *world.query::<&Market>().iter(world).find(|market| market.site == site).unwrap()
    }
}

#[test]
fn the_hints_lead_round_the_whole_loop_on_a_lossy_link_with_a_restart_in_the_middle() {
    let mut table = Table::new(Link::lossy(), &["Ada"]);
    let shown = table.follow_hints_until(Some(Hint::Wait));
    assert_eq!(shown, [Hint::DigOre(0), Hint::TakeShip, Hint::Load, Hint::TakeOff, Hint::FlyToLane]);
    table.until(60, |table| table.seats[0].ship().pose.position.y > 10_000.0);
    let [coal, iron, _] = table.truth::<Account>(0).hold;
    assert!(u32::from(coal + iron) >= Hint::FIRST_LOAD && iron > coal);

    let mut table = table.restart(Link::lossy(), &["Ada"]);
    assert_eq!(table.follow_hints_until(None), [Hint::Wait, Hint::Dock, Hint::Wait, Hint::Sell, Hint::Buy]);
    table.run(3.0);
    let usual = Market::at(Site::Highport);
    let earned = usual.proceeds(Good::Coal, coal).unwrap() + usual.proceeds(Good::Iron, iron).unwrap();
    let credits = earned - usual.cost(Good::PowerPick, 1).unwrap();
    let account = Account { credits, has_bought_gear: true, ..Account::default() };
    let market = table.market(Site::Highport);
    assert!(
        market.proceeds(Good::Iron, 1) < usual.proceeds(Good::Iron, 1) && table.seats[0].me().market == Some(market)
    );

    let mut table = table.restart(Link::lossy(), &["Ada"]);
    let me = table.seats[0].me();
    assert_eq!((me.account, me.bag.count(&Item::PowerPick), me.market), (account, 1, Some(market)));
    assert!(table.seats[0].picture.hint.is_none());
    let Audit { credits_held, credits_created, .. } = table.play.audit();
    assert_eq!((credits_held, credits_created), (credits, earned));
}

#[test]
fn two_players_who_buy_the_last_unit_at_once_end_with_one_unit_and_the_right_credits() {
    for link in [Link::clean(), Link::rough(), Link::lossy()] {
        let mut table = Table::new(link, &["Ada", "Bea"]);
        for seat in 0..2 {
            table.grant(seat, 500);
            table.open_counter(seat);
        }
        let market = table.seats[0].me().market.unwrap();
        let cost = market.cost(Good::PowerPick, 1).unwrap();
        assert_eq!(market.stock[Good::PowerPick as usize], 1);
        let holdings = |table: &Table| {
            [0, 1].map(|seat| table.seats[seat].me()).map(|me| (me.bag.count(&Item::PowerPick), me.account.credits))
        };
        table.seats.iter_mut().for_each(|seat| seat.deeds.push(Deed::Trade(Order::Buy(Good::PowerPick, 1))));
        table.run(1.0 / 60.0);
        assert_eq!(holdings(&table), [(1, 500 - cost); 2], "each has predicted its purchase");

        table.run(4.0);
        let loser = usize::from(holdings(&table)[0].0 == 1);
        assert_eq!([holdings(&table)[loser], holdings(&table)[1 - loser]], [(0, 500), (1, 500 - cost)]);
        assert_eq!(table.seats[loser].refusals(), ["the market has run out"]);
        assert_eq!(
            [0, 1].map(|seat| table.truth::<Account>(seat).credits),
            holdings(&table).map(|(_, credits)| credits)
        );
        assert_eq!(
            (table.market(market.site).stock[Good::PowerPick as usize], table.play.audit().credits_held),
            (0, 1000 - cost)
        );
    }
}

#[test]
fn the_server_trades_only_at_a_counter_or_a_dock_and_loads_only_a_ship_in_reach() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    table.grant(0, 500);
    table.play.app.run_command("give Ada iron_ore 5");
    let attempt = |table: &mut Table| {
        let (body, client) = (table.seats[0].me().body, &mut table.seats[0].session.client);
        let (market, _) = client.iter::<Market>().next().unwrap();
        client.act_at(body, market, &Trade { order: Order::Buy(Good::Coal, 1), quoted: 100 }).unwrap();
        client.act(body, &MoveCargo::Load).unwrap();
        table.run(1.0);
        table.seats[0].refusals()
    };
    table.stand(0, DVec3::X * 5.0, DVec3::ZERO);
    assert_eq!(attempt(&mut table), ["the counter is out of reach", "take a ship from a pad first"]);
    table.take_ship(0, 4);
    table.move_ship(0, map::STATIONS[0] + DVec3::Z * 220.0, DVec3::Z);
    assert_eq!(attempt(&mut table), ["a station trades with those who dock there in their own ships"]);
    table.play.app.run_command("give Ada iron_ore 5");
    table.play.app.run_command("teleport Ada 5 0 0");
    table.run(3.0);
    assert_eq!(attempt(&mut table), ["the counter is out of reach", "your ship is out of reach"]);
    assert_eq!((table.seats[0].me().account.hold, table.play.audit().credits_held), ([0, 5, 0], 500));
}

#[test]
fn an_engine_makes_a_ship_faster_in_flight_and_in_a_lane_with_no_corrections() {
    let mut table = Table::new(Link::typical(), &["Ada"]);
    table.take_ship(0, 4);
    table.grant(0, 1000);
    table.move_ship(0, map::STATIONS[0] + DVec3::Z * 300.0, DVec3::Z);
    table.perform([Deed::Accept]);
    table.until(20, |table| table.seats[0].me().market.is_some());
    table.perform([Deed::Trade(Order::Buy(Good::Engine, 1))]);
    table.perform([Deed::Accept]);
    let corrections = table.seats[0].session.client.prediction().corrections;
    table.seats[0].controls = AHEAD;
    table.run(4.0);
    assert!((table.seats[0].ship().pose.velocity.length() - 100.0).abs() < 0.1);
    assert_eq!(table.seats[0].session.client.prediction().corrections, corrections);
    table.seats[0].controls = Controls::NONE;
    table.move_ship(0, map::lanes()[1].gates[0], DVec3::X);
    table.perform([Deed::Accept]);
    table.run(8.0);
    assert!((table.seats[0].ship().pose.velocity.length() - 3125.0).abs() < 0.1);
}

#[test]
fn a_power_pick_gets_two_ore_from_the_outcrop_alone_and_the_outcrop_grows_back() {
    let mut table = Table::new(Link::clean(), &["Ada"]);
    table.play.app.run_command("give Ada power_pick");
    table.perform([Deed::Select(Slot::At(7))]);
    let (at, ore) = Town::FIRST.outcrop().next().unwrap();
    let block_there = |table: &Table| table.play.app.world().resource::<Blocks>().get(at).unwrap();
    for (place, name, count) in [(at.bounds().centre(), KINDS.name(ore), 2), (DVec3::new(0.5, -0.1, 20.5), "grass", 1)]
    {
        table.stand(0, place.with_y(0.0) - DVec3::X * 1.3, place);
        table.click(PRIMARY);
        assert_eq!(table.seats[0].me().bag.count(&Item::Block(name.into())), count);
    }
    assert_eq!((block_there(&table), table.seats[0].me().bag.count(&Item::PowerPick)), (Block::AIR, 1));
    table.until(15, |table| block_there(table) == ore);
    table.play.audit();
}

#[test]
fn bots_go_round_the_loop_again_and_again_and_the_ledger_adds_up() {
    let mut play = Play::new(1, Gait::default());
    play.join("Ada", Link::rough(), Script::Fly);
    play.join("Bea", Link::rough(), Script::Trade);
    play.run(240.0);
    let [flier, trader] = [0, 1].map(|bot| Summary::of(&play.bots[bot..=bot]));
    assert!(flier.dockings >= 2 && flier.trades >= flier.dockings && trader.trades >= 5, "{flier}\n{trader}");
    let Audit { credits_held, credits_destroyed, .. } = play.audit();
    assert!(credits_held > 0 && credits_destroyed > 0, "{credits_held} {credits_destroyed}");
}
