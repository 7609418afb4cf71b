//! Parsing a link from the syntax of `tc netem`.

use std::iter::Peekable;
use std::num::NonZeroU64;
use std::str::{FromStr, SplitWhitespace};
use std::time::Duration;

use crate::link::{Chance, Distribution, Link, Policer};

const PRESETS: [(&str, &str); 6] = [
    ("clean", "delay 50ms"),
    ("typical", "delay 50ms 5ms loss 1%"),
    ("rough", "delay 100ms 20ms distribution normal loss 0.3% 25% duplicate 1% corrupt 0.1% reorder 25% 50%"),
    ("lossy", "delay 100ms 20ms distribution normal loss 50%"),
    ("wifi", "delay 15ms slot 2ms 40ms loss 0.5%"),
    ("mobile", "delay 30ms rate 10mbit fade 95% slot 1ms 10ms"),
];

/// A kind of number, with the size of each of its units.
struct Quantity {
    units: &'static [(&'static str, f64)],
    range: std::ops::RangeInclusive<f64>,
    expected: &'static str,
}

const TIME_NANOS: Quantity = Quantity {
    units: &[
        ("us", 1e3),
        ("usec", 1e3),
        ("usecs", 1e3),
        ("ms", 1e6),
        ("msec", 1e6),
        ("msecs", 1e6),
        ("s", 1e9),
        ("sec", 1e9),
        ("secs", 1e9),
    ],
    range: 0.0..=3600e9,
    expected: "a time of up to an hour with its unit, such as 50ms",
};
const PERCENT: Quantity =
    Quantity { units: &[("%", 1.0)], range: 0.0..=100.0, expected: "a percentage from 0% to 100%, such as 1.5%" };
const RATE_BITS: Quantity = Quantity {
    units: &[
        ("bit", 1.0),
        ("kbit", 1e3),
        ("mbit", 1e6),
        ("gbit", 1e9),
        ("kibit", 1024.0),
        ("mibit", 1_048_576.0),
        ("bps", 8.0),
        ("kbps", 8e3),
        ("mbps", 8e6),
        ("gbps", 8e9),
    ],
    range: 1.0..=1e15,
    expected: "a rate above zero with its unit, such as 512kbit",
};

const BURST_BYTES: Quantity = Quantity {
    units: &[("b", 1.0), ("k", 1024.0), ("kb", 1024.0), ("m", 1_048_576.0), ("mb", 1_048_576.0)],
    range: 1500.0..=1e12,
    expected: "a burst of at least 1500b after its rate, as in `police rate 1mbit burst 16kb`",
};

const FADE_PERCENT: Quantity =
    Quantity { units: &[("%", 1.0)], range: 0.0..=99.9, expected: "a percentage from 0% to 99.9%, such as 90%" };

/// Why some words do not describe a link.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// There were no words.
    #[error("a link needs a name, such as clean, or words, such as \"delay 50ms loss 1%\"")]
    Empty,
    /// A word is not one of those that are understood.
    #[error(
        "{0:?} is not understood here: start with clean, typical, rough, lossy, wifi or mobile if you like, then write \
         delay, distribution, loss, duplicate, corrupt, reorder, rate, limit, slot, police, fade or tcp"
    )]
    UnknownWord(String),
    /// A word's value is wrong.
    #[error("`{word}` needs {expected}, not {found:?}")]
    BadValue {
        /// The word.
        word: String,
        /// What the word takes.
        expected: &'static str,
        /// What followed the word, which is empty at the end of the text.
        found: String,
    },
    /// Two words do not go together, or one needs another.
    #[error("{0}")]
    Inconsistent(&'static str),
}

impl FromStr for Link {
    type Err = LinkError;

    fn from_str(text: &str) -> Result<Self, LinkError> {
        let text = text.to_lowercase();
        let mut words = text.split_whitespace().peekable();
        let first = *words.peek().ok_or(LinkError::Empty)?;
        let mut link = match PRESETS.iter().find(|(name, _)| *name == first) {
            Some((_, meaning)) => {
                words.next();
                meaning.parse()?
            }
            None => Self::default(),
        };
        while let Some(word) = words.next() {
            Arguments { word, rest: &mut words }.apply(&mut link)?;
        }
        if link.reorder.rate > 0.0 && link.delay.is_zero() {
            return Err(LinkError::Inconsistent(
                "`reorder` lets packets skip the delay, so it needs one: add `delay 50ms`",
            ));
        }
        if link.distribution != Distribution::Uniform && link.jitter.is_zero() {
            return Err(LinkError::Inconsistent(
                "`distribution` shapes the jitter, so it needs some: write `delay 50ms 5ms`",
            ));
        }
        if link.fade > 0.0 && link.rate_bits_per_s.is_none() {
            return Err(LinkError::Inconsistent("`fade` lowers the rate, so it needs one: add `rate 10mbit`"));
        }
        if link.tcp_flows > 0 && link.rate_bits_per_s.is_none() && link.policer.is_none() {
            return Err(LinkError::Inconsistent("`tcp` competes for a bottleneck, so it needs one: add `rate 2mbit`"));
        }
        Ok(link)
    }
}

/// A keyword, and the words after it, from which its arguments are read.
struct Arguments<'a, 'text> {
    word: &'text str,
    rest: &'a mut Peekable<SplitWhitespace<'text>>,
}

impl Arguments<'_, '_> {
    fn apply(mut self, link: &mut Link) -> Result<(), LinkError> {
        let time = |nanos: f64| Duration::from_nanos(nanos.round() as u64);
        match self.word {
            "delay" | "latency" => {
                link.delay = time(self.required(&TIME_NANOS)?);
                link.jitter = time(self.optional(&TIME_NANOS)?);
                link.jitter_correlation = self.optional(&PERCENT)? / 100.0;
            }
            "distribution" => {
                link.distribution = match self.rest.next().unwrap_or_default() {
                    "uniform" => Distribution::Uniform,
                    "normal" => Distribution::Normal,
                    "pareto" => Distribution::Pareto,
                    "paretonormal" => Distribution::ParetoNormal,
                    other => return Err(self.bad_value("uniform, normal, pareto or paretonormal", other)),
                };
            }
            "loss" => {
                self.rest.next_if_eq(&"random");
                link.loss = self.chance()?;
            }
            "duplicate" => link.duplicate = self.chance()?,
            "corrupt" => link.corrupt = self.chance()?,
            "reorder" => link.reorder = self.chance()?,
            "rate" => link.rate_bits_per_s = NonZeroU64::new(self.required(&RATE_BITS)?.round() as u64),
            "limit" => {
                let found = self.rest.next().unwrap_or_default();
                let packets = found.parse().ok().filter(|&packets| packets > 0);
                link.limit_packets = packets
                    .ok_or_else(|| self.bad_value("a whole number of packets above zero, such as 100", found))?;
            }
            "slot" => {
                let (least, most) = (self.required(&TIME_NANOS)?, self.optional(&TIME_NANOS)?);
                if most > 0.0 && most < least {
                    return Err(LinkError::Inconsistent("`slot` takes the shorter time first: write `slot 2ms 40ms`"));
                }
                link.slot = Some([least, most.max(least)].map(time)).filter(|[_, most]| !most.is_zero());
            }
            "police" => {
                self.rest.next_if_eq(&"rate");
                let rate = NonZeroU64::new(self.required(&RATE_BITS)?.round() as u64);
                self.rest.next_if_eq(&"burst");
                let burst_bytes = self.required(&BURST_BYTES)? as u64;
                link.policer = rate.map(|rate_bits_per_s| Policer { rate_bits_per_s, burst_bytes });
            }
            "fade" => link.fade = self.required(&FADE_PERCENT)? / 100.0,
            "tcp" => {
                let found = self.rest.next().unwrap_or_default();
                link.tcp_flows =
                    found.parse().map_err(|_| self.bad_value("a number of flows up to 255, such as 1", found))?;
            }
            other => return Err(LinkError::UnknownWord(other.into())),
        }
        Ok(())
    }

    fn chance(&mut self) -> Result<Chance, LinkError> {
        Ok(Chance { rate: self.required(&PERCENT)? / 100.0, correlation: self.optional(&PERCENT)? / 100.0 })
    }

    /// Zero unless a number comes next.
    fn optional(&mut self, quantity: &Quantity) -> Result<f64, LinkError> {
        let is_number = self.rest.peek().is_some_and(|next| !next.starts_with(char::is_alphabetic));
        if is_number { self.required(quantity) } else { Ok(0.0) }
    }

    fn required(&mut self, quantity: &Quantity) -> Result<f64, LinkError> {
        let found = self.rest.next().unwrap_or_default();
        let (number, unit) =
            found.split_at(found.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(found.len()));
        let size = quantity.units.iter().find(|(name, _)| *name == unit).map(|(_, size)| *size);
        let value = match (number.parse::<f64>(), size) {
            (Ok(number), Some(size)) => Some(number * size),
            (Ok(0.0), None) if unit.is_empty() => Some(0.0),
            _ => None,
        };
        value.filter(|value| quantity.range.contains(value)).ok_or_else(|| self.bad_value(quantity.expected, found))
    }

    fn bad_value(&self, expected: &'static str, found: &str) -> LinkError {
        LinkError::BadValue { word: self.word.into(), expected, found: found.into() }
    }
}
