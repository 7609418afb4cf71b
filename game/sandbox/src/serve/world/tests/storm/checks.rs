//! The invariants that hold throughout, and the convergence checks for when the faults are over.

use std::fmt::Debug;
use std::mem::take;

use tradelane::{Disconnect, Refusal, Replicate, Server, ServerConfig};
use tradelane_sim::Sim;
use tradelane_voxel::{BlockId, Chunk, ChunkPos, CodedChunk, Generator};

use super::super::simulation::books_shown;
use super::*;
use crate::rules::map::generator;

/// The seconds that clients get to rejoin and catch up.
const HEALING_S: u32 = 15;

/// What a save must bring back.
pub struct Inventory {
    /// Items held, created and destroyed, and credits held.
    items: [u64; 4],
    chests: usize,
    ships: usize,
    /// What was loaded of the first town.
    land: Vec<(ChunkPos, Arc<Chunk>)>,
}

fn town_chunks() -> impl Iterator<Item = ChunkPos> {
    ChunkPos::between(ChunkPos::new(-2, -1, -2), ChunkPos::new(1, 0, 1))
}

impl Inventory {
    pub fn of(game: &mut Runner<Sandbox>) -> Self {
        let Audit { items_held, items_created, items_destroyed, credits_held, chests, ships, .. } =
            Audit::of(game.world());
        let blocks = game.world().resource::<Blocks>();
        let land = town_chunks().filter_map(|at| Some((at, blocks.chunk(at)?))).collect();
        Self { items: [items_held, items_created, items_destroyed, credits_held], chests, ships, land }
    }

    /// Checks that a server which has just started has restored all of this.
    pub fn check_against(&self, game: &mut Runner<Sandbox>) {
        let restored = Self::of(game);
        assert_eq!(
            (restored.items, restored.chests, restored.ships),
            (self.items, self.chests, self.ships),
            "the save is not of one tick"
        );
    }

    /// Land that is not in a save must be as it was generated.
    fn check_land(&self, records: &Records) {
        let Some(header) = persistence::header(records).unwrap() else { return };
        let saved = BTreeMap::from_iter(persistence::chunks(records).unwrap());
        let block_of = |id: BlockId| KINDS.types.find(&header.land.block_names[usize::from(id.0)]);
        for (at, chunk) in &self.land {
            let restored = match saved.get(at) {
                Some(bytes) => CodedChunk::from_bytes(bytes, block_of).unwrap().decode().unwrap(),
                None => generator(header.seed).generate(*at),
            };
            assert!(restored.blocks().eq(chunk.blocks()), "the save has other land at {at}");
        }
    }
}

fn is_accusation(reason: &Disconnect) -> bool {
    matches!(reason, Disconnect::BadData(_) | Disconnect::Misbehaved(_) | Disconnect::Mismatch(_) | Disconnect::TooSlow)
}

pub fn nobody_honest_is_accused(entry: &LogEntry) {
    if let LogEntry::Left(_, reason) | LogEntry::Refused(_, Refusal::Interrupted(reason)) = entry {
        assert!(!is_accusation(reason), "an honest client was cut off: {reason}");
    }
}

/// What differs between a client's copies of a component and the server's, its own entities' apart.
fn difference<T: Replicate + Default + PartialEq + Debug>(server: &Server, client: &Client) -> Option<String> {
    let mut others = client.entities().filter(|&entity| !client.owns(entity) && !client.is_local(entity));
    others.find_map(|entity| {
        let (held, truth) = (client.get::<T>(entity), server.get::<T>(entity));
        (held != truth).then(|| format!("it has {held:?} of {entity}, not {truth:?}"))
    })
}

/// Like [`difference`], for a component that is sent more coarsely to others than `Server::get` gives it. A second server
/// on a clean link shows how the game's own value should arrive. `detach` takes out the parent, which that server lacks.
fn coarse_difference<T>(truth: &World, client: &Client, detach: fn(&mut T) -> AttachedTo) -> Option<String>
where
    T: Component + Replicate + Clone + Default + PartialEq + Debug,
{
    let mut sim = Sim::new(rules::protocol(), ServerConfig::default(), 0).unwrap();
    let mut expected = Vec::new();
    for entity in client.entities().filter(|&entity| !client.owns(entity) && !client.is_local(entity)) {
        let real = truth.resource::<NetEntities>().get(entity).and_then(|real| truth.get::<T>(real));
        let (mut real, stand_in) = (real.cloned(), sim.server.spawn().unwrap());
        expected.push((entity, stand_in, real.as_mut().map(detach)));
        real.inspect(|real| sim.server.set(stand_in, real).unwrap());
    }
    let stranger = sim.join(Link::clean()).unwrap();
    sim.run(Duration::from_secs(1), &mut ());
    expected.into_iter().find_map(|(entity, stand_in, parent)| {
        let held = client.get::<T>(entity).map(|mut held| (detach(&mut held), held));
        let due = parent.zip(sim[stranger].get::<T>(stand_in));
        (held != due).then(|| format!("it has {held:?} of {entity}, not {due:?}"))
    })
}

impl Storm {
    pub fn check_clients(&mut self) {
        for Guest { bot: Bot { client, stats, .. }, shown: (connection, ticks), .. } in &mut self.guests {
            assert!(!matches!(client.status(), Status::Disconnected(why) if is_accusation(why)), "{}", client.status());
            let books = books_shown(client);
            assert_eq!(BTreeSet::from_iter(&books).len(), books.len(), "a client shows an item twice");
            let mut bags = client.iter::<Carried<Bag>>();
            assert!(
                bags.all(|(body, bag)| client.owns(body) || bag == Carried::default()),
                "it sees into another's bag"
            );

            let mut accounts = client.iter::<Account>();
            assert!(
                accounts.all(|(body, account)| client.owns(body) || account == Account::default()),
                "it sees another's credits"
            );

            let is_same_connection = std::mem::replace(connection, stats.earlier.len()) == stats.earlier.len();
            ticks.retain(|&entity, _| is_same_connection && client.contains(entity));
            for (entity, tick) in client.entities().filter_map(|entity| Some((entity, client.tick_of(entity)?))) {
                let before = ticks.insert(entity, tick);
                assert!(client.is_local(entity) || before <= Some(tick), "{entity} went back in time");
            }
        }
    }

    pub fn check_server(&mut self) {
        let world = self.host.game.world_mut();
        let audit = Audit::of(world);
        assert!(audit.ok, "items were made or lost: {audit:?}");
        let avatars: Vec<_> = world.query::<&players::Avatar>().iter(world).map(|one| &one.identity).collect();
        let offline = world.resource::<offline_players::OfflinePlayers>().all(&Records::default()).unwrap();
        assert_eq!(
            BTreeSet::from_iter(offline.keys().chain(avatars.clone())).len(),
            avatars.len() + offline.len(),
            "a twin"
        );
        self.check_ships();
        self.check_bans();
    }

    /// Why a guest is not settled in the game, if it is not.
    fn unrest(&self, Guest { bot: Bot { client, world, .. }, .. }: &Guest) -> Option<String> {
        let (&Status::Joined(id), Some(_)) = (client.status(), client.owned::<Character>()) else {
            return Some(format!("it has no character: {}", client.status()));
        };
        let is_known = self.host.game.server().player(id).is_some_and(|player| player.silence() < FRAME * 30);
        let is_settled = is_known && client.pending_actions() == 0 && world.progress().share() == 1.0;
        (!is_settled).then(|| format!("it has {} actions pending and {:?}", client.pending_actions(), world.progress()))
    }

    /// How a guest's world is not the server's, if it is not.
    fn divergence(&self, Guest { bot: Bot { client, world, .. }, .. }: &Guest) -> Option<String> {
        let (truth, server) = (self.host.game.world(), &**self.host.game.server());
        let &Status::Joined(id) = client.status() else { return Some(client.status().to_string()) };
        let due = BTreeSet::from_iter(server.entities().filter(|&entity| server.is_seen_by(entity, id)));
        let held = BTreeSet::from_iter(client.entities().filter(|&entity| !client.is_local(entity)));
        if held != due {
            return Some(format!("it has or lacks {:?}", Vec::from_iter(held.symmetric_difference(&due))));
        }
        let body = client.owned::<Character>()?;
        let own = truth.entity(truth.resource::<NetEntities>().get(body)?);
        if client.get::<Carried<Bag>>(body).as_ref() != own.get() || client.get::<Account>(body).as_ref() != own.get() {
            return Some("its bag or its account is not the server's".into());
        }
        let centre = BlockPos::containing(own.get::<players::Location>()?.feet).chunk();
        let near = ChunkPos::between(centre.offset([-2; 3]), centre.offset([2; 3]));
        for (at, chunk) in near.filter_map(|at| Some((at, world.blocks().chunk(at)?))) {
            if truth.resource::<Blocks>().chunk(at).is_some_and(|real| !real.blocks().eq(chunk.blocks())) {
                return Some(format!("its chunk at {at} is not the server's"));
            }
        }
        let components = [
            difference::<Prop>,
            difference::<Health>,
            difference::<Held<Item>>,
            difference::<Loot<Item>>,
            difference::<Bag>,
            difference::<Helm>,
            difference::<Market>,
            difference::<Nameplate>,
        ];
        components
            .into_iter()
            .find_map(|difference| difference(server, client))
            .or_else(|| coarse_difference(truth, client, |one: &mut Character| take(&mut one.parent)))
            .or_else(|| coarse_difference(truth, client, |one: &mut Ship| take(&mut one.pose.parent)))
            .or_else(|| coarse_difference(truth, client, |one: &mut Fixture| take(&mut one.0.parent)))
    }

    #[track_caller]
    fn await_all(&mut self, trouble: fn(&Self, &Guest) -> Option<String>) {
        let first_trouble =
            |storm: &Self| storm.guests.iter().zip(NAMES).find_map(|(one, name)| Some((name, trouble(storm, one)?)));
        for _ in 0..HEALING_S * 4 {
            self.lift_bans(true);
            self.bring_back_the_stranded();
            self.guests.iter_mut().for_each(Guest::calm);
            self.run(0.25);
            self.check_clients();
            if first_trouble(self).is_none() {
                return;
            }
        }
        panic!("{HEALING_S} s after the last fault: {:?}", first_trouble(self));
    }

    /// Ends the faults. All must get back in, come to hold just what the server has, and be saved as they are.
    pub fn heal(mut self) -> BTreeMap<&'static str, u64> {
        self.host.clock.stalled_until = Time::ZERO;
        (0..self.guests.len()).for_each(|guest| self.count_deeds(guest));
        self.await_all(Self::unrest);
        // The land's last changes go out with a tick, and a pause holds ticks.
        self.run(0.5);
        self.await_all(Self::unrest);
        self.host.game.world_mut().resource_mut::<NetServer>().set_paused(true);
        self.await_all(Self::divergence);
        self.check_server();
        self.save();
        self.saved.0.check_land(&self.disk.load().unwrap());
        self.restart();
        self.tally
    }
}

impl Guest {
    /// Gives a guest a clean link, ends any stall, and stops its script.
    fn calm(&mut self) {
        (self.cut_until, self.usual_link, self.clock.stalled_until) = (None, Link::clean(), Time::ZERO);
        self.bot.behaviour = Behaviour::Puppet(Vec::new());
        set_link(&self.line, Link::clean());
    }
}
