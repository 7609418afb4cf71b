//! The metrics that a game sets itself.

use std::collections::BTreeMap;

use crate::exposition::{Exposition, MetricType, is_valid_name};
use crate::metrics::is_built_in;

#[derive(Clone)]
struct GameMetric {
    metric_type: MetricType,
    help: &'static str,
    value: f64,
}

#[derive(Clone, Default)]
pub(crate) struct GameMetrics(BTreeMap<&'static str, GameMetric>);

impl GameMetrics {
    /// A name is checked only the first time that it is set.
    #[track_caller]
    pub fn set(&mut self, metric_type: MetricType, name: &'static str, help: &'static str, value: f64) {
        if let Some(known) = self.0.get_mut(name) {
            let (was, is) = (known.metric_type.name(), metric_type.name());
            assert!(known.metric_type == metric_type, "the metric {name:?} is a {was}: give the {is} another name");
            (known.help, known.value) = (help, value);
            return;
        }
        assert!(
            is_valid_name(name),
            "{name:?} is not a valid metric name: use ASCII letters, digits and underscores, and no digit first, \
             as in \"mygame_open_chests\""
        );
        assert!(
            !is_built_in(name),
            "the metric {name:?} is built in: start yours with your game's name, as in \"mygame_open_chests\""
        );
        self.0.insert(name, GameMetric { metric_type, help, value });
    }

    pub fn write(&self, out: &mut Exposition) {
        for (name, metric) in &self.0 {
            out.start(metric.metric_type, name, metric.help);
            out.add(&[], metric.value);
        }
    }
}
