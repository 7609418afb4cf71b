//! Ranking the server's children, so that clients can put them in the same order.

use bevy_ecs::prelude::*;
use tradelane::binding::SiblingRank;

use super::changes::NewlyReplicated;
use crate::base::markers::Replicated;

type HasNewChildren = (Changed<Children>, With<Replicated>);

/// A child keeps its rank if that is still above those before it, so adding or removing a child sends nothing about the rest.
pub(crate) fn rank(
    mut commands: Commands,
    (changed, parents): (Query<Entity, HasNewChildren>, Query<&Children, With<Replicated>>),
    (newly_replicated, links): (Res<NewlyReplicated>, Query<&ChildOf>),
    ranks: Query<Option<&SiblingRank>, With<Replicated>>,
) {
    let new = newly_replicated.0.iter().flat_map(|&entity| [Some(entity), links.get(entity).ok().map(ChildOf::parent)]);
    let mut unranked: Vec<_> = changed.iter().chain(new.flatten().filter(|&one| parents.contains(one))).collect();
    unranked.sort_unstable();
    unranked.dedup();
    for children in unranked.into_iter().filter_map(|parent| parents.get(parent).ok()) {
        let mut least = 0;
        for (child, rank) in children.iter().filter_map(|child| Some((child, ranks.get(child).ok()?))) {
            let rank = rank.map_or(0, |rank| rank.0);
            if rank < least {
                commands.entity(child).insert(SiblingRank(least));
            }
            least = least.max(rank).saturating_add(1);
        }
    }
}
