//! What the derive makes of each kind of field, seen from a client.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::net::Ipv4Addr;
use std::time::Duration;

use tradelane::glam::{Affine3A, DQuat, DVec2, DVec3, IVec3, Mat3, Quat, Vec2, Vec3, Vec3A, Vec4};
use tradelane::{Adjusted, As, ClientId, Each, NetId, Protocol, Replicate, ServerNotice, Tick, ValueError, mint};
use tradelane_sim::Link;

use crate::support::*;

/// What a client holds after `value` is set.
fn arrives<T: Replicate + Default>(value: &T) -> T {
    let (mut sim, guest) = joined_with(Protocol::new().component::<T>(), Link::default());
    let entity = spawn(&mut sim, value);
    wait(&mut sim, 0.2);
    sim[guest].get(entity).unwrap()
}

#[track_caller]
fn assert_exact<T: Replicate + Default + PartialEq + Debug>(value: T) {
    assert_eq!(arrives(&value), value);
}

#[test]
fn unquantised_values_arrive_exactly() {
    assert_exact((u64::MAX, i64::MIN, u128::MAX - 1, i128::MIN + 1));
    assert_exact((usize::MAX, -1i8, 'ß', Duration::new(u64::MAX, 999_999_999)));
    assert_exact((f64::MIN_POSITIVE, f32::NEG_INFINITY, "snö\0\u{10FFFF}".to_string(), Some(Some(false))));
    assert_exact((Vec2::new(0.1, -0.2), Vec3A::splat(1e-9), Vec4::X, IVec3::MIN));
    assert_exact((
        DVec3::splat(0.1),
        Quat::from_rotation_x(1.0),
        Mat3::from_rotation_y(2.0),
        Affine3A::from_rotation_z(3.0),
    ));
    assert_exact((
        VecDeque::from([Box::new([1.5f32; 9])]),
        BTreeSet::from([(1u8, true)]),
        HashMap::from([(IVec3::Y, vec![()])]),
    ));
    assert!(arrives(&f32::NAN).is_nan());
}

#[test]
fn generic_tuple_and_unit_types_derive() {
    #[derive(Replicate, Default, Debug, PartialEq)]
    struct Slots<T, Marker: 'static, const N: usize> {
        r#type: Option<[T; N]>,
        #[replicate(skip)]
        marker: PhantomData<Marker>,
    }
    #[derive(Replicate, Default, Debug, PartialEq)]
    struct Unit;
    #[derive(Replicate, Default, Debug, PartialEq)]
    enum Either<A> {
        #[default]
        Neither,
        One(#[replicate(step = 0.5)] f32, A),
    }
    assert_exact(Slots::<_, (), 2> { r#type: Some([Either::One(1.5, Unit), Either::Neither]), marker: PhantomData });
}

#[test]
fn attributes_round_through_options_collections_and_adapters() {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    struct Foreign(f32, f32);
    impl From<[f32; 2]> for Foreign {
        fn from([x, y]: [f32; 2]) -> Self {
            Self(x, y)
        }
    }
    impl From<Foreign> for [f32; 2] {
        fn from(Foreign(x, y): Foreign) -> Self {
            [x, y]
        }
    }
    #[derive(Replicate, Default, Debug, PartialEq)]
    struct Rounded {
        #[replicate(step = 0.01)]
        far: DVec2,
        #[replicate(step = 0.5)]
        path: HashMap<u8, Vec<Option<Vec3>>>,
        #[replicate(step = 0.25, wrap = 360, min = -180)]
        angles: [f32; 3],
        #[replicate(with = As<[f32; 2]>, step = 0.5)]
        foreign: Foreign,
        #[replicate(with = Each<As<u32>>)]
        address: Option<Ipv4Addr>,
        #[replicate(degrees = 0.25)]
        turn: Option<mint::Quaternion<f64>>,
        #[replicate(skip)]
        local: u8,
    }
    let rounded = |far, corner, angles, foreign, turn: [f64; 4], local| Rounded {
        far: DVec2::splat(far),
        path: HashMap::from([(1, vec![None, Some(Vec3::splat(corner))])]),
        angles,
        foreign: Foreign(foreign, 0.0),
        address: Some(Ipv4Addr::LOCALHOST),
        turn: Some(turn.into()),
        local,
    };
    let sent = rounded(-200_000_000.294, 0.8, [190.1, -180.0, 179.9], 1.3, [0.0, 0.0, 0.0001, -2.0], 7);
    assert_eq!(arrives(&sent), rounded(-200_000_000.29, 1.0, [-170.0, -180.0, -180.0], 1.5, [0.0, 0.0, 0.0, 1.0], 0));
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Gauges {
    #[replicate(step = 0.5, min = 10, max = 100)]
    bounded: f32,
    #[replicate(step = 0.01)]
    free: f64,
    #[replicate(min = -5, max = 5)]
    whole: i64,
    #[replicate(degrees = 1)]
    turn: DQuat,
    #[replicate(max_len = 4)]
    label: String,
}

#[test]
fn a_number_that_does_not_fit_is_clamped_and_counted_and_never_wraps() {
    let (mut sim, guest) = joined_with(Protocol::new().component::<Gauges>(), Link::default());
    let (entity, limit) = (sim.server.spawn().unwrap(), 2f64.powi(52) / 100.0);
    for ((bounded, free, whole, turn), expected) in [
        ((1e9, f64::INFINITY, i64::MAX, DQuat::NAN), (100.0, limit, 5)),
        ((-1e9, -1e300, i64::MIN, DQuat::from_array([0.0; 4])), (10.0, -limit, -5)),
        ((f32::NAN, f64::NAN, 5, DQuat::IDENTITY), (10.0, 0.0, 5)),
    ] {
        sim.server.set(entity, &Gauges { bounded, free, whole, turn, label: String::new() }).unwrap();
        wait(&mut sim, 0.1);
        let held = sim[guest].get::<Gauges>(entity).unwrap();
        assert_eq!(((held.bounded, held.free, held.whole), held.turn), (expected, DQuat::IDENTITY));
    }
    let counts =
        sim.server.adjusted().map(|(field, Adjusted { clamped, not_a_number, .. })| (field, clamped, not_a_number));
    let expected = [("Gauges.bounded", 2, 1), ("Gauges.free", 2, 1), ("Gauges.turn", 0, 2), ("Gauges.whole", 2, 0)];
    assert_eq!(counts.collect::<Vec<_>>(), expected);
}

#[test]
fn text_that_is_too_long_is_an_error_and_the_old_value_stays() {
    let (mut sim, guest) = joined_with(Protocol::new().component::<Gauges>(), Link::default());
    let short = Gauges { bounded: 10.0, label: "four".into(), ..Default::default() };
    let entity = spawn(&mut sim, &short);
    let too_long = sim.server.set(entity, &Gauges { label: "fiver".into(), whole: 1, ..short.clone() });
    assert_eq!(too_long, Err(ValueError::TooLong { field: "Gauges.label", len: 5, max_len: 4 }.into()));
    wait(&mut sim, 0.1);
    assert_eq!(sim[guest].get(entity), Some(short));
}

#[test]
fn a_change_smaller_than_the_step_sends_nothing_until_it_adds_up() {
    let (mut sim, guest) = joined_with(Protocol::new().component::<Gauges>(), Link::default());
    let entity = spawn(&mut sim, &Gauges::default());
    let mut sends = |free| {
        wait(&mut sim, 0.1);
        let before = lanes_received(&sim, guest);
        sim.server.set(entity, &Gauges { free, turn: -DQuat::IDENTITY, ..Default::default() }).unwrap();
        wait(&mut sim, 0.1);
        lanes_received(&sim, guest) > before
    };
    assert_eq!([0.002, 0.004, 0.006, 0.008].map(&mut sends), [false, false, true, false]);
}

#[test]
fn attributes_may_use_f32_constants_and_the_types_own() {
    #[derive(Replicate, Debug, PartialEq)]
    struct Dial<const N: usize> {
        #[replicate(step = Self::STEP, min = 0, max = 100)]
        level: f32,
        #[replicate(step = 0.01, max = 0.7f32)]
        trim: f32,
        #[replicate(max_len = N)]
        marks: Vec<Id<Self>>,
        #[replicate(skip)]
        speed: u8,
    }
    #[derive(Replicate, Debug, PartialEq)]
    struct Id<T: 'static>(u8, #[replicate(skip)] PhantomData<T>);
    impl<const N: usize> Dial<N> {
        const STEP: f32 = 0.1;
    }
    impl<const N: usize> Default for Dial<N> {
        fn default() -> Self {
            Self { level: 0.0, trim: 0.0, marks: Vec::new(), speed: 5 }
        }
    }
    assert_exact(Dial::<2> { level: 100.0, trim: 0.7, marks: vec![Id(1, PhantomData)], speed: 5 });
}

#[test]
fn ids_and_ticks_travel_and_what_a_client_has_to_adjust_is_counted() {
    #[derive(Replicate, Clone, Copy, Debug, PartialEq)]
    struct Report(ClientId, NetId, Tick, #[replicate(max = 10)] u8, #[replicate(step = 1, wrap = 360)] f32);
    let (mut sim, guest) = joined_with(Protocol::new().client_event::<Report>(), Link::default());
    let report = Report(sim.id(guest).unwrap(), sim.server.spawn().unwrap(), Tick(u64::MAX), 200, 1e30);
    sim[guest].send_event(&report).unwrap();
    wait(&mut sim, 0.1);
    let expected = Report(report.0, report.1, report.2, 10, 359.0);
    assert!(
        matches!(server_notices(&mut sim.server).last(), Some(ServerNotice::Event { event, .. }) if event.get() == Some(&expected))
    );
    assert_eq!(sim[guest].adjusted().map(|(field, _)| field).collect::<Vec<_>>(), ["Report.3", "Report.4"]);
}

#[test]
fn keys_that_would_arrive_as_one_are_an_error() {
    #[derive(Replicate, PartialEq, Eq, PartialOrd, Ord)]
    struct Key(#[replicate(skip)] u8);
    let (mut sim, _) = joined_with(Protocol::new().component::<BTreeSet<Key>>(), Link::default());
    let entity = sim.server.spawn().unwrap();
    assert_eq!(
        sim.server.set(entity, &BTreeSet::from([Key(1), Key(2)])),
        Err(ValueError::DuplicateKey { field: "a value" }.into())
    );
}
