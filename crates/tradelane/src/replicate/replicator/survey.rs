//! Looking over all that the server holds, for tools. None of it is part of a send.

use super::Replicator;
use crate::digest::Digester;
use crate::ids::NetId;
use crate::replicate::audience::Chain;
use crate::replicate::entity::{Entity, Life, Seat};
use crate::replicate::space::Position;
use crate::schema::TypeIndex;
use crate::value::View;

impl Replicator {
    fn living(&self) -> impl Iterator<Item = &Entity> {
        self.entities.iter().filter(|entity| entity.life == Life::Live)
    }

    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.living().map(|entity| entity.id)
    }

    /// By view.
    pub fn written(&self, id: NetId, component: TypeIndex) -> Option<[&[i64]; 2]> {
        self.present(id).filter(|_| self.contains(id))?.written_by_view(component, &self.versions)
    }

    pub fn position(&self, id: NetId) -> Option<Position> {
        self.contains(id).then(|| Chain::from(&self.entities, id.index).position()).flatten()
    }

    pub fn eyes(&self, seat: Seat) -> &[Position] {
        self.spectators.0[seat.index()].as_ref().map_or(&[], |spectator| &spectator.eyes)
    }

    /// A gated component comes twice.
    pub fn components(&self, id: NetId) -> impl Iterator<Item = TypeIndex> {
        let stores = self.present(id).into_iter().flat_map(|entity| entity.stores(View::Owner, &self.versions));
        stores.flat_map(|store| store.components().map(|(component, _)| component))
    }

    pub fn digest(&self, digester: &mut Digester) {
        for entity in self.living() {
            digester.add_entity(entity.id);
            digester.add(self.owner(entity.id).map_or(u64::MAX, |seat| seat.0.into()));
            let stores = entity.distinct_views().iter().flat_map(|&view| entity.stores(view, &self.versions));
            stores.flat_map(|store| store.components()).for_each(|component| digester.add_component(component));
        }
    }
}
