//! What a listen server's own client draws in place of a prediction: the server's last two ticks.

use std::collections::BTreeMap;

use crate::base::NetId;
use crate::codec::TypeIndex;
use crate::sim::InterpolationSpan;
use crate::value::View;

#[derive(Default)]
pub(crate) struct DrawnOverride {
    pub ends: [Vec<i64>; 2],
    pub span_s: f64,
    pub elapsed_s: f64,
    /// Whether this frame has set it.
    pub is_fresh: bool,
}

#[derive(Default)]
pub(crate) struct DrawnOverrides(pub BTreeMap<(NetId, TypeIndex), DrawnOverride>);

impl DrawnOverrides {
    pub fn span(&self, entity: NetId, component: TypeIndex) -> Option<InterpolationSpan<'_>> {
        let &DrawnOverride { ends: [ref from, ref to], span_s, elapsed_s, .. } = self.0.get(&(entity, component))?;
        let still = InterpolationSpan::still(to, View::Owner);
        Some(InterpolationSpan { ends: [from, to], span_s, elapsed_s, is_predicted: true, ..still })
    }
}
