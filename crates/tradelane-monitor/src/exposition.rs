//! A writer of Prometheus's text exposition format, version 0.0.4.

use std::fmt::{Display, Write};

use crate::histogram::Histogram;

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MetricType {
    Counter,
    Gauge,
    Histogram,
}

impl MetricType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
        }
    }
}

pub(crate) fn is_valid_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || ['_', ':'].contains(&letter);
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_allowed)
}

fn escape_help(text: &str) -> String {
    text.replace('\\', r"\\").replace('\n', r"\n")
}

fn escape_label(value: &dyn Display) -> String {
    escape_help(&value.to_string()).replace('"', "\\\"")
}

fn number(value: f64) -> String {
    match value {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ => value.to_string(),
    }
}

#[derive(Default)]
pub(crate) struct Exposition {
    pub text: String,
    family: String,
}

impl Exposition {
    /// Starts a metric family, which the samples that follow belong to.
    pub fn start(&mut self, metric_type: MetricType, family: &str, help: &str) {
        self.family = family.into();
        _ = writeln!(self.text, "# HELP {family} {}\n# TYPE {family} {}", escape_help(help), metric_type.name());
    }

    pub fn add(&mut self, labels: &[(&str, &dyn Display)], value: f64) {
        self.add_with_suffix("", labels, value);
    }

    pub fn add_histogram(&mut self, histogram: &Histogram) {
        for &(upper_bound, count) in histogram.buckets.iter().chain([&(f64::INFINITY, histogram.count)]) {
            self.add_with_suffix("_bucket", &[("le", &number(upper_bound))], count as f64);
        }
        self.add_with_suffix("_sum", &[], histogram.sum);
        self.add_with_suffix("_count", &[], histogram.count as f64);
    }

    fn add_with_suffix(&mut self, suffix: &str, labels: &[(&str, &dyn Display)], value: f64) {
        let labels: Vec<_> = labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escape_label(value))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        _ = writeln!(self.text, "{}{suffix}{labels} {}", self.family, number(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_labels_value_cannot_end_the_label_or_the_line() {
        let mut out = Exposition { family: "size".into(), ..Exposition::default() };
        out.add(&[("type", &"a\"b\\c\nd")], 1.0);
        assert_eq!(out.text, "size{type=\"a\\\"b\\\\c\\nd\"} 1\n");
    }
}
