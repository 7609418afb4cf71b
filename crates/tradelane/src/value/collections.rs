//! Options, tuples, arrays, lists, maps and sets.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use smallvec::SmallVec;

use super::Replicate;
use super::capture::{Capture, ValueError};
use super::options::{Options, Takes};
use super::restore::Restore;
use super::shaping::{Member, Shaping};
use crate::codec::{Kind, Length, SMALL_COLLECTION, Shape};

impl<T: Replicate> Replicate for Option<T> {
    const TAKES: Takes = T::TAKES.wrapped();

    fn release_presses(&mut self) {
        self.iter_mut().for_each(T::release_presses);
    }

    fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
        shaping.choice(&[("None", &[]), ("Some", &[Member::plain::<T>("0", options)])])
    }

    #[inline]
    fn capture(&self, options: &Options, out: &mut Capture) {
        out.variant(self.is_some().into());
        if let Some(value) = self {
            value.capture(options, out);
        }
    }

    #[inline]
    fn restore(options: &Options, input: &mut Restore) -> Self {
        (input.word() != 0).then(|| T::restore(options, input))
    }

    fn restore_into(&mut self, options: &Options, input: &mut Restore) {
        match (input.word() != 0, &mut *self) {
            (true, Some(value)) => value.restore_into(options, input),
            (present, _) => *self = present.then(|| T::restore(options, input)),
        }
    }
}

impl<T: Replicate> Replicate for Box<T> {
    const TAKES: Takes = T::TAKES;
    const HAS_CUSTOM_BLEND: bool = T::HAS_CUSTOM_BLEND;

    fn blend_custom(&mut self, from: &Self, to: &Self, fraction: f32) {
        T::blend_custom(self, from, to, fraction);
    }

    fn release_presses(&mut self) {
        T::release_presses(self);
    }

    fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
        T::shape(options, shaping)
    }

    fn capture(&self, options: &Options, out: &mut Capture) {
        T::capture(self, options, out);
    }

    fn restore(options: &Options, input: &mut Restore) -> Self {
        Self::new(T::restore(options, input))
    }

    fn restore_into(&mut self, options: &Options, input: &mut Restore) {
        T::restore_into(self, options, input);
    }

    fn accept_field(&mut self, index: usize, input: &mut Restore) -> bool {
        T::accept_field(self, index, input)
    }
}

impl Replicate for () {
    fn shape(_: &Options, shaping: &mut Shaping) -> Shape {
        shaping.record(&[])
    }

    fn capture(&self, _: &Options, _: &mut Capture) {}

    fn restore(_: &Options, _: &mut Restore) -> Self {}
}

macro_rules! tuple {
    ($($part:ident $index:tt),*) => {
        impl<$($part: Replicate),*> Replicate for ($($part,)*) {
            const TAKES: Takes = Takes { step: $($part::TAKES.step)&&*, ..Takes::NOTHING };

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                shaping.record(&[$(Member::plain::<$part>(stringify!($index), options)),*])
            }

            fn capture(&self, options: &Options, out: &mut Capture) {
                $(self.$index.capture(options, out);)*
            }

            fn restore(options: &Options, input: &mut Restore) -> Self {
                ($($part::restore(options, input),)*)
            }

            fn restore_into(&mut self, options: &Options, input: &mut Restore) {
                $(self.$index.restore_into(options, input);)*
            }

            fn release_presses(&mut self) {
                $(self.$index.release_presses();)*
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

const fn is_vector<T: Replicate, const N: usize>() -> bool {
    T::TAKES.axes == 1 && Shape::is_vector_length(N)
}

impl<T: Replicate, const N: usize> Replicate for [T; N] {
    const TAKES: Takes = if is_vector::<T, N>() { Takes::floats(N) } else { T::TAKES.wrapped() };

    fn release_presses(&mut self) {
        self.iter_mut().for_each(T::release_presses);
    }

    fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
        let element = T::shape(options, shaping);
        if is_vector::<T, N>() { element.with_axes(N) } else { list_shape(element, Length::Exactly(N), false) }
    }

    #[inline(always)]
    fn capture(&self, options: &Options, out: &mut Capture) {
        if !is_vector::<T, N>() {
            out.words.push(N as i64);
        }
        T::capture_each(self, options, out);
    }

    #[inline(always)]
    fn restore(options: &Options, input: &mut Restore) -> Self {
        if !is_vector::<T, N>() {
            input.word();
        }
        T::restore_each(options, input)
    }

    #[inline]
    fn restore_into(&mut self, options: &Options, input: &mut Restore) {
        if !is_vector::<T, N>() {
            input.word();
        }
        self.iter_mut().for_each(|element| element.restore_into(options, input));
    }
}

fn list_shape(element: Shape, length: Length, keyed: bool) -> Shape {
    Shape::new(Kind::List { element: Box::new(element), length, keyed })
}

macro_rules! sequence {
    ($list:ident) => {
        impl<T: Replicate> Replicate for $list<T> {
            const TAKES: Takes = T::TAKES.collected();

            fn release_presses(&mut self) {
                self.iter_mut().for_each(T::release_presses);
            }

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                list_shape(T::shape(&options.for_elements(), shaping), Length::AtMost(options.max_len()), false)
            }

            fn capture(&self, options: &Options, out: &mut Capture) {
                if out.admits(self.len(), options) {
                    let options = options.for_elements();
                    out.words.push(self.len() as i64);
                    self.iter().for_each(|element| element.capture(&options, out));
                }
            }

            fn restore(options: &Options, input: &mut Restore) -> Self {
                (0..input.word()).map(|_| T::restore(options, input)).collect()
            }

            fn restore_into(&mut self, options: &Options, input: &mut Restore) {
                let len = input.word() as usize;
                self.truncate(len);
                self.iter_mut().for_each(|element| element.restore_into(options, input));
                self.extend((self.len()..len).map(|_| T::restore(options, input)));
            }
        }
    };
}

sequence!(Vec);
sequence!(VecDeque);

pub(super) fn map_shape<K: Replicate, V: Replicate>(options: &Options, shaping: &mut Shaping) -> Shape {
    let entry = [Member::plain::<K>("key", &Options::NONE), Member::plain::<V>("value", &options.for_elements())];
    list_shape(shaping.record(&entry), Length::AtMost(options.max_len()), true)
}

/// Sorts entries by their keys, so that hash order never reaches the wire.
pub(super) fn capture_entries<'a, K: Replicate, V: Replicate>(
    entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
    options: &Options,
    out: &mut Capture,
) {
    if !out.admits(entries.len(), options) {
        return;
    }
    out.words.push(entries.len() as i64);
    let (field, first, options) = (out.field, out.words.len(), options.for_elements());
    let with_sort_key = |entry: (&'a K, &'a V)| {
        let start = out.words.len();
        out.sort_key(entry.0);
        (start..out.words.len(), entry)
    };
    let mut entries: SmallVec<[_; SMALL_COLLECTION]> = entries.map(with_sort_key).collect();
    let sort_key = |(words, _): &(std::ops::Range<usize>, _)| &out.words[words.clone()];
    entries.sort_unstable_by(|a, b| sort_key(a).cmp(sort_key(b)));
    if entries.windows(2).any(|pair| sort_key(&pair[0]) == sort_key(&pair[1])) {
        out.fail(ValueError::DuplicateKey { field });
    }
    out.words.truncate(first);
    for (_, (key, value)) in entries {
        key.capture(&Options::NONE, out);
        value.capture(&options, out);
    }
}

macro_rules! map {
    ($map:ident, $set:ident, [$($key_bound:tt)*] $(, $hasher:ident)?) => {
        impl<K: Replicate + $($key_bound)*, V: Replicate $(, $hasher: BuildHasher + Default + 'static)?> Replicate
            for $map<K, V $(, $hasher)?>
        {
            const TAKES: Takes = V::TAKES.collected();

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                map_shape::<K, V>(options, shaping)
            }

            fn capture(&self, options: &Options, out: &mut Capture) {
                capture_entries(self.iter(), options, out);
            }

            fn restore(options: &Options, input: &mut Restore) -> Self {
                (0..input.word()).map(|_| (K::restore(&Options::NONE, input), V::restore(options, input))).collect()
            }

            fn restore_into(&mut self, options: &Options, input: &mut Restore) {
                let mut earlier = std::mem::take(self);
                for _ in 0..input.word() {
                    let key = K::restore(&Options::NONE, input);
                    let mut kept = earlier.remove(&key);
                    kept.iter_mut().for_each(|value| value.restore_into(options, input));
                    self.insert(key, kept.unwrap_or_else(|| V::restore(options, input)));
                }
            }
        }

        impl<K: Replicate + $($key_bound)* $(, $hasher: BuildHasher + Default + 'static)?> Replicate
            for $set<K $(, $hasher)?>
        {
            const TAKES: Takes = Takes::NOTHING.collected();

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                map_shape::<K, ()>(options, shaping)
            }

            fn capture(&self, options: &Options, out: &mut Capture) {
                capture_entries(self.iter().map(|key| (key, &())), options, out);
            }

            fn restore(_: &Options, input: &mut Restore) -> Self {
                (0..input.word()).map(|_| K::restore(&Options::NONE, input)).collect()
            }
        }
    };
}

#[cfg(any(feature = "bevy_0_19", feature = "bevy_0_20"))]
pub(super) use map;

map!(BTreeMap, BTreeSet, [Ord]);
map!(HashMap, HashSet, [Eq + Hash], S);
