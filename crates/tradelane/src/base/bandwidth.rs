//! Rates of traffic.

use std::fmt;
use std::str::FromStr;

/// A rate on the wire, which counts the transport's headers as well as the payload.
///
/// It parses from text such as `512kbit` or `1.5mbit`. A limit is never below [`Bandwidth::MIN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias("rate limit", "bandwidth cap"))]
pub struct Bandwidth(u64);

impl Bandwidth {
    /// 32 kbit/s, which is a few full packets a second.
    pub const MIN: Self = Self(4000);

    /// A rate in bytes a second, raised to [`MIN`](Self::MIN) if it is below that.
    pub const fn from_bytes_per_s(bytes: u64) -> Self {
        if bytes < Self::MIN.0 { Self::MIN } else { Self(bytes) }
    }

    /// A rate in thousands of bits a second, raised to [`MIN`](Self::MIN) if it is below that.
    pub const fn from_kbit_per_s(kbit: u64) -> Self {
        Self::from_bytes_per_s(kbit.saturating_mul(125))
    }

    /// The rate in bytes a second.
    pub const fn bytes_per_s(self) -> u64 {
        self.0
    }
}

/// Text that is not a [`Bandwidth`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a rate of at least 32kbit: write a number and kbit, mbit or gbit, such as 512kbit")]
pub struct BandwidthError(String);

impl FromStr for Bandwidth {
    type Err = BandwidthError;

    fn from_str(text: &str) -> Result<Self, BandwidthError> {
        let lower = text.trim().to_ascii_lowercase();
        let in_unit = |(unit, bytes): (&str, f64)| {
            Some(lower.trim_end_matches("/s").strip_suffix(unit)?.trim().parse::<f64>().ok()? * bytes)
        };
        let bytes = [("kbit", 125.0), ("mbit", 125e3), ("gbit", 125e6)].into_iter().find_map(in_unit);
        let bytes = bytes.filter(|bytes| (Self::MIN.0 as f64..1e15).contains(bytes));
        bytes.map(|bytes| Self(bytes as u64)).ok_or_else(|| BandwidthError(text.into()))
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}kbit", self.0 as f64 / 125.0)
    }
}
