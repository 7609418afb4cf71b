use std::collections::BTreeMap;

use anyhow::Result;
use tradelane::glam::Vec2;
use tradelane::{ClientId, NetId, Request, Server, ServerNotice, Tick, To};

use crate::rules::*;

const SPAWNS: [Vec2; 4] = [Vec2::new(-9.0, 0.0), Vec2::new(9.0, 0.0), Vec2::new(0.0, -6.5), Vec2::new(0.0, 6.5)];

struct Contestant {
    client: ClientId,
    player: Player,
    standing: Standing,
    may_fire_on: Tick,
}

#[derive(Default)]
pub struct Referee {
    contestants: BTreeMap<NetId, Contestant>,
    pub scores: BTreeMap<String, u32>,
}

impl Referee {
    pub fn tick(&mut self, server: &mut Server) -> Result<()> {
        while let Some(notice) = server.poll() {
            match notice {
                ServerNotice::Joined(client) => self.admit(server, client)?,
                ServerNotice::Left { client, .. } => {
                    let mut gone = self.contestants.extract_if(.., |_, one| one.client == client);
                    gone.try_for_each(|(id, _)| server.despawn(id))?
                }
                _ => {}
            }
        }
        while let Some(request) = server.next_action() {
            self.judge(server, request)?;
        }
        for (&id, Contestant { player, standing, .. }) in &mut self.contestants {
            standing.score = self.scores.get(&standing.name).copied().unwrap_or(0);
            server.step(id, player, &())?;
            server.set(id, standing)?;
        }
        Ok(())
    }

    fn admit(&mut self, server: &mut Server, client: ClientId) -> Result<()> {
        // It may have left again already.
        let Some(name) = server.player(client).map(|player| player.name().to_owned()) else { return Ok(()) };
        let (id, position) = (server.spawn()?, SPAWNS[self.contestants.len() % SPAWNS.len()]);
        server.set_owner(id, client)?;
        let (player, standing) = (Player { position, ..Default::default() }, Standing { name, ..Default::default() });
        self.contestants.insert(id, Contestant { client, player, standing, may_fire_on: Tick(0) });
        Ok(())
    }

    fn judge(&mut self, server: &mut Server, request: Request) -> Result<()> {
        let (id, now) = (request.body(), server.tick());
        let Some((&shot, shooter)) = request.get::<Shot>().zip(self.contestants.get_mut(&id)) else { return Ok(()) };
        // A bad link bunches shots up, so count from when each was fired, but let nobody save many.
        let fired_on = request.tick().max(now.earlier_by(COOLDOWN_TICKS));
        if fired_on < shooter.may_fire_on || shot.from.distance(shooter.player.position) > 1.4 {
            return Ok(server.refuse(request, "it is too soon, or not from where you are")?);
        }
        shooter.may_fire_on = fired_on + COOLDOWN_TICKS;
        let name = shooter.standing.name.clone();

        let (tracer, victim) = shot.trace(server.rewind(&request).without(id));
        server.send_event(To::AllBut(request.client()), &tracer)?;
        server.accept(request, &[])?;
        if let Some((victim, wounded)) = victim.and_then(|id| Some((id, self.contestants.get_mut(&id)?))) {
            wounded.standing.wounds = (wounded.standing.wounds + 1) % 4;
            if wounded.standing.wounds == 0 {
                server.command(victim, &Respawn(SPAWNS[now.0 as usize % SPAWNS.len()]))?;
                *self.scores.entry(name).or_default() += 1;
            }
        }
        Ok(())
    }
}
