//! The authoritative server's side of the game: joins, shots with lag compensation, and scores.

use std::collections::BTreeMap;

use anyhow::Result;
use tradelane::{ClientId, NetId, Request, Server, ServerNotice, Tick, To};

use crate::Vec2;
use crate::map::{CRATES, PLAYER_RADIUS_M, SPAWNS, WALL_THICKNESS_M};
use crate::physics::{self, Bodies};
use crate::shooting::COOLDOWN_TICKS;
use crate::state::{Crate, FULL_HEALTH, Player, Shot, Standing, Teleport};

/// How far a shot may start from its shooter, whom an honest client draws a little off its true place. This is too
/// little to reach through a wall.
const MAX_ORIGIN_ERROR_M: f32 = PLAYER_RADIUS_M + WALL_THICKNESS_M * 0.9;
/// Longer than the furthest rewind, so that a shot at a player's last life cannot harm its next.
const SHIELD_TICKS: u64 = 60;

struct Contestant {
    client: ClientId,
    standing: Standing,
    may_fire_on: Tick,
    shielded_until: Tick,
}

/// Owns the game's true state. Each frame, after the server has received, call [`admit`](Self::admit), and then
/// [`tick`](Self::tick) for each of the server's ticks.
pub struct Referee {
    bodies: Bodies,
    /// One for each of `bodies.players`.
    contestants: BTreeMap<NetId, Contestant>,
}

impl Referee {
    /// Sets out the crates.
    pub fn new(server: &mut Server) -> Result<Self> {
        let mut bodies = Bodies::default();
        for position in CRATES {
            let (id, cargo) = (server.spawn()?, Crate { position, ..Default::default() });
            server.set(id, &cargo)?;
            bodies.crates.insert(id, cargo);
        }
        Ok(Self { bodies, contestants: BTreeMap::new() })
    }

    /// Where everything really is.
    pub fn bodies(&self) -> &Bodies {
        &self.bodies
    }

    /// Gives a body to each player that has joined, and takes it from each that has left.
    pub fn admit(&mut self, server: &mut Server) -> Result<()> {
        while let Some(notice) = server.poll() {
            match notice {
                ServerNotice::Joined(client) => self.add(server, client)?,
                ServerNotice::Left { client, .. } => self.remove(server, client)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Judges this tick's shots, and then moves everything.
    pub fn tick(&mut self, server: &mut Server) -> Result<()> {
        while let Some(request) = server.next_action() {
            match self.allow(server.tick(), &request) {
                Ok(shot) => self.fire(server, request, shot)?,
                Err(reason) => server.refuse(request, reason)?,
            }
        }
        physics::tick(server, &mut self.bodies)?;
        for (&id, contestant) in &mut self.contestants {
            contestant.standing.is_shielded = server.tick() < contestant.shielded_until;
            server.set(id, &contestant.standing)?;
        }
        Ok(())
    }

    fn add(&mut self, server: &mut Server, client: ClientId) -> Result<()> {
        // The player may have left again already.
        let Some(name) = server.player(client).map(|player| player.name().to_owned()) else { return Ok(()) };
        let (id, player) = (server.spawn()?, Player { position: self.emptiest_spawn(), ..Default::default() });
        let standing = Standing { name, health: FULL_HEALTH, ..Default::default() };
        server.set_owner(id, client)?;
        server.set(id, &player)?;
        server.set(id, &standing)?;
        self.bodies.players.insert(id, player);
        let (may_fire_on, shielded_until) = (server.tick(), server.tick() + SHIELD_TICKS);
        self.contestants.insert(id, Contestant { client, standing, may_fire_on, shielded_until });
        Ok(())
    }

    fn remove(&mut self, server: &mut Server, client: ClientId) -> Result<()> {
        for (id, _) in self.contestants.extract_if(.., |_, contestant| contestant.client == client) {
            self.bodies.players.remove(&id);
            server.despawn(id)?;
        }
        Ok(())
    }

    /// Checks what the player claims, and starts its cooldown.
    fn allow(&mut self, now: Tick, request: &Request) -> Result<Shot, &'static str> {
        let shot = *request.get::<Shot>().ok_or("that is not a shot")?;
        let shooter = self.contestants.get_mut(&request.body()).ok_or("only players shoot")?;
        // Jitter bunches honest shots up, so count from when each was fired. The cap keeps a cheat from saving shots
        // up.
        let fired_on = request.tick().max(now.earlier_by(COOLDOWN_TICKS));
        if fired_on < shooter.may_fire_on {
            return Err("the gun is not ready");
        }
        if shot.from.distance(self.bodies.players[&request.body()].position) > MAX_ORIGIN_ERROR_M {
            return Err("the shot starts too far from its shooter");
        }
        shooter.may_fire_on = fired_on + COOLDOWN_TICKS;
        Ok(shot)
    }

    fn fire(&mut self, server: &mut Server, request: Request, shot: Shot) -> Result<()> {
        let shooter = request.body();
        // The shooter saw other players in the past, but it predicts the crates, and so saw those in the present.
        let (tracer, victim) = shot.trace(server.rewind(&request).without(shooter), server.scene());
        server.send_event(To::AllBut(request.client()), &tracer)?;
        server.accept(request, &[])?;
        victim.map_or(Ok(()), |victim| self.wound(server, shooter, victim))
    }

    fn wound(&mut self, server: &mut Server, shooter: NetId, victim: NetId) -> Result<()> {
        let (now, spawn) = (server.tick(), self.emptiest_spawn());
        let Some(wounded) = self.contestants.get_mut(&victim).filter(|one| now >= one.shielded_until) else {
            return Ok(());
        };
        wounded.standing.health -= 1;
        if wounded.standing.health == 0 {
            (wounded.standing.health, wounded.shielded_until) = (FULL_HEALTH, now + SHIELD_TICKS);
            server.command(victim, &Teleport { to: spawn })?;
            self.contestants.entry(shooter).and_modify(|winner| winner.standing.score += 1);
        }
        Ok(())
    }

    /// The spawn point that is furthest from any player or crate.
    fn emptiest_spawn(&self) -> Vec2 {
        let room = |spawn: &Vec2| {
            let players = self.bodies.players.values().map(|player| player.position);
            let crates = self.bodies.crates.values().map(|cargo| cargo.position);
            players.chain(crates).map(|taken| taken.distance(*spawn)).fold(f32::INFINITY, f32::min)
        };
        SPAWNS.into_iter().max_by(|a, b| room(a).total_cmp(&room(b))).unwrap_or_default()
    }
}
