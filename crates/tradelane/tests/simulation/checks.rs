//! What must hold of one client on every frame.

use std::collections::BTreeMap;
use std::rc::Rc;

use tradelane::{Client, ClientId, ClientNotice, ComponentKind, NetId, Tick};

use crate::model::{Docked, Hold, Motion, Note, Pilot, Seen, World};

#[derive(Default)]
pub struct Witness {
    /// The state that the notices alone add up to.
    pub noticed: BTreeMap<NetId, Seen>,
    /// Kept after a despawn, because an entity must not come back older either.
    newest_ticks: BTreeMap<NetId, Tick>,
    pub notes_received: u32,
    pub notes_sent: u32,
}

impl Witness {
    pub fn check(&mut self, client: &mut Client, id: ClientId, history: &BTreeMap<Tick, World>) {
        while let Some(notice) = client.poll() {
            self.follow(notice, client);
        }
        assert!(self.noticed.keys().all(|&entity| client.contains(entity)), "a despawn went unannounced");
        for entity in client.entities() {
            let tick = client.tick_of(entity).unwrap();
            let before = self.newest_ticks.insert(entity, tick);
            assert!(before <= Some(tick), "{entity} went back from {before:?} to {tick:?}");
            if before != Some(tick) {
                let (seen, expected) =
                    (Seen::read(client, entity), history[&tick].get(&entity).and_then(|then| then.seen_by(id)));
                assert_eq!(Some(&seen), expected.as_ref(), "{entity} is not as it was at {tick:?}");
                assert_eq!(Some(&seen), self.noticed.get(&entity), "a change to {entity} went unannounced");
            }
        }
    }

    fn follow(&mut self, notice: ClientNotice, client: &Client) {
        match notice {
            ClientNotice::Spawned(entity) => assert!(self.noticed.insert(entity, Seen::default()).is_none()),
            ClientNotice::Despawned(entity) => assert!(self.noticed.remove(&entity).is_some()),
            ClientNotice::Ownership { entity, owned } => self.noticed.get_mut(&entity).unwrap().is_owned = owned,
            ClientNotice::Added { entity, component }
            | ClientNotice::Changed { entity, component }
            | ClientNotice::Removed { entity, component } => self.reread(client, entity, component),
            ClientNotice::Event(event) => {
                assert_eq!(event.get::<Note>().unwrap().number, self.notes_received);
                self.notes_received += 1;
            }
            ClientNotice::Joined(_) => {}
            other => panic!("nothing here should cause {other:?}"),
        }
    }

    fn reread(&mut self, client: &Client, entity: NetId, kind: ComponentKind) {
        let components = &mut self.noticed.get_mut(&entity).unwrap().components;
        match kind {
            _ if kind.is::<Motion>() => components.motion = client.get(entity),
            _ if kind.is::<Pilot>() => components.pilot = client.get(entity),
            _ if kind.is::<Hold>() => components.hold = client.get(entity).map(Rc::new),
            _ => components.docked = client.get::<Docked>(entity),
        }
    }
}
