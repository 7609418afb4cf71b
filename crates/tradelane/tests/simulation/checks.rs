//! What must hold of one client on every frame.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tradelane::{BulkTag, Client, ClientId, ClientNotice, ComponentKind, Event, NetId, Tick};

use crate::components::{Hold, Motion, Note, Pilot, Poke, Score, Spark, asset};
use crate::model::{Seen, World};

/// The bytes that a bulk payload has, given its tag.
pub fn payload(BulkTag(tag): BulkTag) -> Vec<u8> {
    (0..tag % 20_000).map(|at| (at ^ tag) as u8).collect()
}

#[derive(Default)]
pub struct Witness {
    /// The state that the notices alone add up to.
    pub noticed: BTreeMap<NetId, Seen>,
    /// Kept after a despawn, because an entity must not come back older either.
    newest_ticks: BTreeMap<NetId, Tick>,
    pub notes_received: u32,
    pub notes_sent: u32,
    pub pokes: Vec<u32>,
    sparks: BTreeSet<u32>,
    pub payloads: BTreeSet<BulkTag>,
    /// Those that have appeared and not vanished.
    appeared: BTreeSet<NetId>,
    /// Only what is interpolated is said to appear.
    interpolates: bool,
}

impl Witness {
    pub fn new(interpolates: bool) -> Self {
        Self { interpolates, ..Default::default() }
    }

    pub fn check(&mut self, client: &mut Client, id: ClientId, history: &BTreeMap<Tick, World>) {
        while let Some(notice) = client.poll() {
            self.follow(notice, client);
        }
        assert!(self.noticed.keys().all(|&entity| client.contains(entity)), "a despawn went unannounced");
        let drawn = client.drawn();
        for entity in drawn.iter::<Motion>().map(|(one, _)| one).chain(drawn.iter::<Pilot>().map(|(one, _)| one)) {
            assert_eq!(self.appeared.contains(&entity), self.interpolates, "whether {entity} was said to appear");
        }
        for entity in client.entities().filter(|&entity| !client.is_local(entity)) {
            let tick = client.tick_of(entity).unwrap();
            let before = self.newest_ticks.insert(entity, tick);
            assert!(before <= Some(tick), "{entity} went back from {before:?} to {tick:?}");
            if before != Some(tick) {
                let (seen, then) = (Seen::read(client, entity), &history[&tick]);
                assert!(then.may_see(entity, id), "{entity} was not to be seen at {tick:?}");
                assert_eq!(
                    seen.clone().comparable(false),
                    then.seen_by(entity, id, client).comparable(false),
                    "{entity} at {tick:?}"
                );
                assert_eq!(Some(&seen), self.noticed.get(&entity), "a change to {entity} went unannounced");
            }
        }
    }

    /// Once all is calm, what is drawn is just what is held.
    pub fn check_drawn(&self, client: &Client) {
        let drawn = client.drawn();
        assert!(self.appeared.iter().all(|&entity| client.contains(entity)));
        assert_eq!(drawn.iter::<Motion>().collect::<BTreeMap<_, _>>(), client.iter().collect());
        assert_eq!(drawn.iter::<Pilot>().collect::<BTreeMap<_, _>>(), client.iter().collect());
    }

    fn follow(&mut self, notice: ClientNotice, client: &mut Client) {
        match notice {
            ClientNotice::Spawned(entity) => assert!(self.noticed.insert(entity, Seen::default()).is_none()),
            ClientNotice::Despawned(entity) => assert!(self.noticed.remove(&entity).is_some()),
            ClientNotice::Appeared(entity) => assert!(self.appeared.insert(entity)),
            ClientNotice::Vanished(entity) => assert!(self.appeared.remove(&entity)),
            ClientNotice::TornAway(entity) => assert!(client.is_local(entity) && client.despawn_local(entity)),
            ClientNotice::Ownership { entity, owned } => self.noticed.get_mut(&entity).unwrap().is_owned = owned,
            ClientNotice::Added { entity, component }
            | ClientNotice::Changed { entity, component }
            | ClientNotice::Removed { entity, component } => self.reread(client, entity, component),
            ClientNotice::Event(event) => self.hear(&event, client),
            ClientNotice::Bulk { tag, bytes } => assert!(bytes == payload(tag) && self.payloads.insert(tag)),
            ClientNotice::Joined(_) | ClientNotice::Sent(_) | ClientNotice::BulkCancelled(_) => {}
            other => panic!("nothing here should cause {other:?}"),
        }
    }

    fn hear(&mut self, event: &Event, client: &Client) {
        assert!(
            event.target().is_none_or(|target| self.noticed.contains_key(&target) && client.contains(target)),
            "{event:?} has no target"
        );
        match (event.get(), event.get(), event.get()) {
            (Some(&Note { number, ref stamp, .. }), ..) => {
                assert_eq!(*stamp, asset(number.into()));
                assert_eq!(number, std::mem::replace(&mut self.notes_received, number + 1))
            }
            (_, Some(&Poke(number)), _) => {
                assert!(self.pokes.last() < Some(&number));
                self.pokes.push(number);
            }
            (.., spark) => assert!(spark.is_some_and(|&Spark(number)| self.sparks.insert(number))),
        }
    }

    pub fn reread(&mut self, client: &Client, entity: NetId, kind: ComponentKind) {
        let components = &mut self.noticed.get_mut(&entity).unwrap().components;
        match kind {
            _ if kind.is::<Motion>() => components.motion = client.get(entity),
            _ if kind.is::<Pilot>() => components.pilot = client.get(entity),
            _ if kind.is::<Hold>() => components.hold = client.get(entity).map(Rc::new),
            _ if kind.is::<Score>() => components.score = client.get(entity),
            _ => components.docked = client.get(entity),
        }
    }
}
