//! The codec against values of every kind: what is written is read back, and no bytes panic it.

use std::collections::{BTreeMap, HashSet};

use proptest::collection::{btree_map, hash_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{AssetAccess, AssetTable, Capture, Replicate, Restore, Shaping, View};
use crate::base::Hertz;
use crate::codec::*;

#[derive(Replicate, Clone, Debug)]
enum Choice {
    Empty,
    Pair(bool, i8),
    Named { text: String, inner: Option<Vec<u16>> },
}

#[derive(Replicate, Clone, Debug)]
struct Everything {
    wide: (u64, i64, u128),
    exact: (f32, [f64; 2]),
    #[replicate(step = 0.01, rate = velocity)]
    position: [f64; 3],
    #[replicate(step = 0.05, min = -1000, max = 1000)]
    velocity: [f32; 3],
    #[replicate(step = 0.25, wrap = 360, min = -180)]
    heading: f32,
    #[replicate(degrees = 0.25)]
    rotation: mint::Quaternion<f32>,
    #[replicate(min = 10, max = 2000)]
    bounded: u32,
    choices: Vec<Choice>,
    bytes: Vec<u8>,
    grid: [[bool; 2]; 3],
    map: BTreeMap<String, Choice>,
    set: HashSet<i16>,
}

/// Every field has a fixed width.
#[derive(Replicate, Clone, Debug)]
struct Flat {
    nothing: (),
    #[replicate(step = 0.01, rate = velocity)]
    position: [f64; 3],
    #[replicate(step = 0.05, min = -1000, max = 1000)]
    velocity: [f32; 3],
    #[replicate(degrees = 0.25)]
    rotation: mint::Quaternion<f32>,
    #[replicate(step = 0.25, wrap = 360, rate = spin)]
    heading: f32,
    #[replicate(step = 0.1)]
    spin: f32,
    grid: [[bool; 2]; 3],
}

impl From<Everything> for Flat {
    fn from(Everything { position, velocity, rotation, heading, exact, grid, .. }: Everything) -> Self {
        Self { nothing: (), position, velocity, rotation, heading, spin: exact.0, grid }
    }
}

fn choice() -> impl Strategy<Value = Choice> {
    prop_oneof![
        Just(Choice::Empty),
        (any::<bool>(), -2..2i8).prop_map(|(a, b)| Choice::Pair(a, b)),
        (".{0,10}", proptest::option::of(vec(0..3u16, 0..4))).prop_map(|(text, inner)| Choice::Named { text, inner }),
    ]
}

fn float() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), -2.0..2.0, -1e4..1e4, proptest::num::f64::ANY]
}

prop_compose! {
    fn everything()(
        wide in any::<(u64, i64, u128)>(),
        floats in proptest::array::uniform14(float()),
        bounded in 0..3000u32,
        choices in vec(choice(), 0..6),
        bytes in vec(0..3u8, 0..60),
        grid in any::<[[bool; 2]; 3]>(),
        map in btree_map("[a-c]{0,2}", choice(), 0..5),
        set in hash_set(-5..5i16, 0..6),
    ) -> Everything {
        let [a, b, c, x, y, z, vx, vy, vz, heading, qx, qy, qz, qw] = floats;
        Everything {
            wide,
            exact: (a as f32, [b, c]),
            position: [x, y, z],
            velocity: [vx, vy, vz].map(|part| part as f32),
            heading: heading as f32,
            rotation: [qx, qy, qz, qw].map(|part| part as f32).into(),
            bounded, choices, bytes, grid, map, set,
        }
    }
}

fn words_of<T: Replicate>(value: &T) -> Vec<i64> {
    let mut words = Vec::new();
    Capture::new(&mut words, View::Others, AssetAccess::Fixed(&AssetTable::default())).run(value).unwrap();
    words
}

fn restore<T: Replicate>(words: &[i64]) -> T {
    Restore::new(words, View::Others, &AssetTable::default()).build()
}

fn shape_of<T: Replicate>() -> Shape {
    Shaping::layout_of::<T>(View::Others).unwrap().shape
}

fn elapsed() -> Elapsed {
    Elapsed::of(4, Hertz::new(30))
}

fn encode<T: Replicate>(base: Option<&[i64]>, new: &[i64]) -> Vec<u8> {
    let (shape, mut out) = (shape_of::<T>(), BitWriter::default());
    Encoder::new(&mut out, elapsed()).root(&shape, base, new, |_, _| {});
    out.finish().to_vec()
}

fn decode<T: Replicate>(base: Option<&[i64]>, bytes: &[u8]) -> Result<Vec<i64>, Malformed> {
    let (shape, mut words) = (shape_of::<T>(), Vec::new());
    Decoder::new(&mut BitReader::new(bytes), elapsed(), &mut words).root(&shape, base, |_, _| {})?;
    assert_eq!(shape.len(&words), words.len());
    Ok(words)
}

/// The encoded size of an edit in bytes. Also checks that the edit decodes.
fn edit_bytes<T: Replicate + Clone>(before: &T, edit: impl FnOnce(&mut T)) -> usize {
    let mut after = before.clone();
    edit(&mut after);
    let (base, new) = (words_of(before), words_of(&after));
    let bytes = encode::<T>(Some(&base), &new);
    assert_eq!(decode::<T>(Some(&base), &bytes), Ok(new));
    bytes.len()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_value_is_read_back_with_or_without_a_baseline(base in everything(), new in everything()) {
        let (base, new) = (words_of(&base), words_of(&new));
        prop_assume!(base != new);
        for base in [None, Some(base.as_slice())] {
            prop_assert_eq!(&decode::<Everything>(base, &encode::<Everything>(base, &new))?, &new);
        }
    }

    #[test]
    fn a_change_to_any_one_field_is_read_back(base in everything(), other in everything(), place in 0..12usize) {
        let (shape, base, other) = (shape_of::<Everything>(), words_of(&base), words_of(&other));
        let mut new = base.clone();
        new.splice(shape.field_range(place, &base), other[shape.field_range(place, &other)].iter().copied());
        prop_assume!(base != new);
        prop_assert_eq!(decode::<Everything>(Some(&base), &encode::<Everything>(Some(&base), &new))?, new);
    }

    #[test]
    fn the_flat_path_gives_the_same_bits_as_the_general_path(base in everything(), other in everything(), places in 1..128u8) {
        let (flat, base, other) = (shape_of::<Flat>(), words_of(&Flat::from(base)), words_of(&Flat::from(other)));
        let (general, mut new) = (flat.without_flat_layout(), base.clone());
        prop_assert!(flat.flat().is_some());
        for range in (0..7).filter(|place| places >> place & 1 == 1).map(|place| flat.field_range(place, &base)) {
            new[range.clone()].copy_from_slice(&other[range]);
        }
        prop_assume!(base != new);
        let [quick, slow] = [&flat, &general].map(|shape| {
            let (mut out, mut costs, mut words) = (BitWriter::default(), Vec::new(), Vec::new());
            Encoder::new(&mut out, elapsed()).root(shape, Some(&base), &new, |field, bits| costs.push((field, bits)));
            let mut input = BitReader::new(out.finish());
            let read = Decoder::new(&mut input, elapsed(), &mut words).root(shape, Some(&base), |field, bits| costs.push((field, bits)));
            (read.map(|()| words), out.finish().to_vec(), costs)
        });
        prop_assert_eq!(&quick, &slow);
        prop_assert_eq!(quick.0, Ok(new));
    }

    #[test]
    fn quantising_a_quantised_value_changes_nothing(mut value in everything()) {
        value.position = value.position.map(|part| part.clamp(-1e12, 1e12));
        let words = words_of(&value);
        prop_assert_eq!(words_of(&restore::<Everything>(&words)), words);
    }

    #[test]
    fn damaged_bytes_give_an_error_or_a_whole_value(
        base in everything(),
        new in everything(),
        flips in vec(any::<(proptest::sample::Index, u8)>(), 1..4),
    ) {
        let base = words_of(&base);
        let mut bytes = encode::<Everything>(Some(&base), &words_of(&new));
        for (place, mask) in flips {
            *place.get_mut(&mut bytes) ^= mask;
        }
        if let Ok(words) = decode::<Everything>(Some(&base), &bytes) {
            let value = restore::<Everything>(&words);
            prop_assert!((10..=2000).contains(&value.bounded) && (-180.0..180.0).contains(&value.heading));
            prop_assert!(value.velocity.iter().all(|part| part.abs() <= 1000.0));
        }
    }

    #[test]
    fn a_rotation_is_within_its_stated_angle(parts in proptest::array::uniform4(prop_oneof![-1.0..1.0, -0.01..0.01])) {
        #[derive(Replicate)]
        struct Turn(#[replicate(degrees = 0.25)] mint::Quaternion<f64>);
        let back: [f64; 4] = restore::<Turn>(&words_of(&Turn(parts.into()))).0.into();
        let dot = |a: [f64; 4], b: [f64; 4]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let angle = 2.0 * (dot(parts, back).abs() / dot(parts, parts).sqrt()).min(1.0).acos();
        prop_assert!(angle.to_degrees() <= 0.25, "{}°", angle.to_degrees());
    }
}

#[test]
fn a_collection_sends_only_what_changed() {
    let list: Vec<u32> = (0..1000).map(|n| n * 7919).collect();
    assert!(edit_bytes(&list, |list| list[500] += 1) <= 5);
    assert!(edit_bytes(&list, |list| list.insert(0, 5)) <= 3);
    assert!(edit_bytes(&list, |list| list.push(5)) <= 6);
    assert!(edit_bytes(&list, |list| drop(list.drain(100..700))) <= 6);
    assert!(edit_bytes(&list, |list| drop(list.splice(9..9, [1; 100]))) <= 60);
    assert!(edit_bytes(&list, |list| list.rotate_left(1)) <= 8);
    assert!(edit_bytes(&list, |list| list.retain(|n| n % 200 != 0)) <= 20);

    let map: BTreeMap<String, u32> = (0..1000).map(|n| (format!("key {n}"), n)).collect();
    assert!(edit_bytes(&map, |map| *map.get_mut("key 500").unwrap() += 1) <= 6);
    assert!(edit_bytes(&map, |map| assert!(map.remove("key 3").is_some())) <= 4);
}

#[test]
fn a_few_bytes_cannot_claim_a_huge_value() {
    let mut out = BitWriter::default();
    (0..40).for_each(|_| out.write_varint(200_000, LENGTH_ORDER));
    assert_eq!(decode::<Vec<Vec<()>>>(None, out.finish()), Err(Malformed::TooLarge("a list")));
}
