//! A histogram with fixed buckets.

/// Counts of observations that only ever grow.
#[derive(Clone)]
pub(crate) struct Histogram {
    /// Each bucket's upper bound, and the observations of at most that. Prometheus requires such cumulative counts.
    pub buckets: Vec<(f64, u64)>,
    pub count: u64,
    pub sum: f64,
}

impl Histogram {
    pub fn new(upper_bounds: &[f64]) -> Self {
        Self { buckets: upper_bounds.iter().map(|&bound| (bound, 0)).collect(), count: 0, sum: 0.0 }
    }

    pub fn observe(&mut self, value: f64, times: u64) {
        self.buckets.iter_mut().filter(|(bound, _)| value <= *bound).for_each(|(_, count)| *count += times);
        self.count += times;
        self.sum += value * times as f64;
    }
}
