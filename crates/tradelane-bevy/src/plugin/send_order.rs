//! Making the send come after every system of `Last` that is not explicitly ordered after the send.
//!
//! Otherwise a system could run between the last applying of commands and the send. The system's writes would then be
//! sent without the commands that hide them.

use std::collections::HashSet;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{
    FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey, SystemSetKey,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

/// The one system that applies commands ahead of the send.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BeforeSend;

/// The build pass that puts every system before [`BeforeSend`], unless the system is ordered after that set.
#[derive(Debug)]
pub(crate) struct SendLast;

impl ScheduleBuildPass for SendLast {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        _: &mut World,
        graph: &mut ScheduleGraph,
        mut order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let set = graph.system_sets.get_key(BeforeSend.intern());
        let member = set.and_then(|set| graph.hierarchy().neighbors(NodeId::Set(set)).next());
        let Some(NodeId::System(first)) = member else { return Ok(()) };
        let (mut later, mut unvisited) = (HashSet::new(), vec![first]);
        while let Some(system) = unvisited.pop() {
            if later.insert(system) {
                unvisited.extend(order.neighbors(system));
            }
        }
        let earlier: Vec<_> = order.nodes().filter(|system| !later.contains(system)).collect();
        earlier.into_iter().for_each(|system| order.add_edge(system, first));
        Ok(())
    }
}
