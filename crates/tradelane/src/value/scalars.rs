//! Numbers, bools and text.

use std::time::Duration;

use super::Replicate;
use super::capture::Capture;
use super::options::{Options, Takes};
use super::restore::Restore;
use super::shaping::{Member, Shaping};
use crate::base::{ClientId, NetId, Tick};
use crate::codec::{IntRange, Kind, Shape, push_text, text_from_words};

macro_rules! integers {
    ($($int:ty as $wire:ty),*) => {$(
        impl Replicate for $int {
            const TAKES: Takes = Takes { bounds: true, int_range: [<$wire>::MIN as f64, <$wire>::MAX as f64], ..Takes::NOTHING };

            fn shape(options: &Options, _: &mut Shaping) -> Shape {
                Shape::new(Kind::Int(options.narrow(IntRange { min: <$wire>::MIN.into(), max: <$wire>::MAX.into() })))
            }

            #[inline]
            fn capture(&self, options: &Options, out: &mut Capture) {
                out.int(*self as i128, options.narrow(IntRange { min: <$wire>::MIN.into(), max: <$wire>::MAX.into() }));
            }

            #[inline]
            fn restore(_: &Options, input: &mut Restore) -> Self {
                // Only a pointer-sized integer on a 32-bit machine can be too narrow.
                i128::from(input.word() as $wire).clamp(Self::MIN as i128, Self::MAX as i128) as Self
            }
        }
    )*};
}

integers!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, usize as u64);
integers!(i8 as i8, i16 as i16, i32 as i32, i64 as i64, isize as i64);

macro_rules! floats {
    ($($float:ty as $bits:ty),*) => {$(
        impl Replicate for $float {
            const TAKES: Takes = Takes::floats(1);

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                Shape::new(match options.grid(shaping.view) {
                    Some(&grid) => Kind::Stepped { grid, axes: 1 },
                    None => Kind::Float { bits: <$bits>::BITS, axes: 1 },
                })
            }

            #[inline]
            fn capture(&self, options: &Options, out: &mut Capture) {
                match options.grid(out.view) {
                    Some(grid) => out.stepped([(*self).into()], grid),
                    None => out.words.push(self.to_bits() as i64),
                }
            }

            #[inline(always)]
            fn capture_each<const N: usize>(values: &[Self; N], options: &Options, out: &mut Capture) {
                match options.grid(out.view) {
                    Some(grid) if N <= 4 => out.stepped(values.map(f64::from), grid),
                    _ => values.iter().for_each(|value| value.capture(options, out)),
                }
            }

            #[inline(always)]
            fn restore(options: &Options, input: &mut Restore) -> Self {
                if let Some(blended) = input.blended() {
                    return blended as Self;
                }
                let word = input.word();
                match options.grid(input.view) {
                    // Dividing gives 0.29 for 29 steps of 0.01, where multiplying is a bit off.
                    Some(grid) => (word as f64 / grid.steps_per_unit) as Self,
                    None => match Self::from_bits(word as $bits) {
                        exact if input.finite_only && !exact.is_finite() => 0.0,
                        exact => exact,
                    },
                }
            }

            #[inline(always)]
            fn restore_each<const N: usize>(options: &Options, input: &mut Restore) -> [Self; N] {
                let mut values = [0.0; N];
                match options.grid(input.view) {
                    Some(grid) => {
                        for (value, number) in values.iter_mut().zip(input.numbers::<N>(grid.steps_per_unit)) {
                            *value = number as Self;
                        }
                    }
                    None => values.fill_with(|| Self::restore(options, input)),
                }
                values
            }
        }
    )*};
}

floats!(f32 as u32, f64 as u64);

/// Implements `Replicate` for a type by way of one that has it.
macro_rules! by_way_of {
    ($type:ty as $wire:ty, $takes:expr, $to_wire:expr, $from_wire:expr) => {
        impl Replicate for $type {
            const TAKES: Takes = $takes;

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                <$wire>::shape(options, shaping)
            }

            #[inline(always)]
            fn capture(&self, options: &Options, out: &mut Capture) {
                let to_wire: fn(Self) -> $wire = $to_wire;
                to_wire(*self).capture(options, out);
            }

            #[inline(always)]
            fn restore(options: &Options, input: &mut Restore) -> Self {
                let from_wire: fn($wire) -> Self = $from_wire;
                from_wire(<$wire>::restore(options, input))
            }
        }
    };
}
pub(super) use by_way_of;

by_way_of!(char as u32, Takes::NOTHING, u32::from, |code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
by_way_of!(u128 as (u64, u64), Takes::NOTHING, |n| ((n >> 64) as u64, n as u64), |(high, low)| u128::from(high) << 64
    | u128::from(low));
by_way_of!(i128 as (i64, u64), Takes::NOTHING, |n| ((n >> 64) as i64, n as u64), |(high, low)| i128::from(high) << 64
    | i128::from(low));
by_way_of!(Duration as (u64, u32), Takes::NOTHING, |span| (span.as_secs(), span.subsec_nanos()), |(secs, nanos)| {
    Duration::new(secs, nanos.min(999_999_999))
});

by_way_of!(Tick as u64, Takes::NOTHING, |tick| tick.0, Tick);
by_way_of!(NetId as (u32, u32), Takes::NOTHING, |id| (id.index, id.generation), NetId::from_untrusted);

impl Replicate for ClientId {
    fn shape(_: &Options, shaping: &mut Shaping) -> Shape {
        shaping.record(&[Member::plain::<u64>("0", &Options::NONE)])
    }

    fn capture(&self, _: &Options, out: &mut Capture) {
        self.0.capture(&Options::NONE, out);
    }

    fn restore(_: &Options, input: &mut Restore) -> Self {
        Self(u64::restore(&Options::NONE, input))
    }
}

impl Replicate for bool {
    fn shape(_: &Options, _: &mut Shaping) -> Shape {
        Shape::new(Kind::Bool)
    }

    #[inline]
    fn capture(&self, _: &Options, out: &mut Capture) {
        out.words.push((*self).into());
    }

    #[inline]
    fn restore(_: &Options, input: &mut Restore) -> Self {
        input.word() != 0
    }
}

impl Replicate for String {
    const TAKES: Takes = Takes::NOTHING.collected();

    fn shape(options: &Options, _: &mut Shaping) -> Shape {
        Shape::new(Kind::Text { max_len: options.max_len() })
    }

    fn capture(&self, options: &Options, out: &mut Capture) {
        if out.admits(self.len(), options) {
            push_text(out.words, self.as_bytes());
        }
    }

    fn restore(_: &Options, input: &mut Restore) -> Self {
        let text = text_from_words(input.words);
        input.words = &input.words[1 + text.len().div_ceil(8)..];
        text
    }
}
