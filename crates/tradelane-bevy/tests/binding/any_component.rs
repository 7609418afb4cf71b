//! Components that are foreign, immutable, without a `Default` or only serde's, and entities that arrive whole.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_math::{Dir2, Dir3, Rot2, Vec3};
use bevy_platform::collections::HashMap;
use bevy_transform::components::Transform;
use serde::{Deserialize, Serialize};
use tradelane::{Disconnect, Replicate};
use tradelane_bevy::*;

use crate::party::*;

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
#[component(immutable)]
enum Faction {
    Pirates { bounty: u32 },
    Traders([String; 2]),
}

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Turret {
    aim: Dir2,
    up: Dir3,
    turn: Rot2,
    ammo: HashMap<String, u8>,
    #[replicate(from = owner)]
    label: u8,
}

#[test]
fn bevys_own_types_and_components_that_are_immutable_or_have_no_default_replicate() {
    let mut party = Party::new(60, |app| {
        _ = app.replicate::<Transform>().replicate::<Name>().replicate::<Faction>().replicate::<Turret>()
    });
    let turret = Turret {
        aim: Dir2::SOUTH_WEST,
        up: Dir3::Z,
        turn: Rot2::degrees(33.0),
        ammo: [("shot".into(), 4)].into(),
        label: 0,
    };
    let (place, owner) =
        (Transform::from_xyz(1.5, -2.25, 900.0).with_scale(Vec3::splat(0.3)), Owner(player(party.guest())));
    let ship = party.spawn((place, Name::new("Zoë"), Faction::Pirates { bounty: 7 }, turret.clone(), owner));
    party.wait(0.5);
    let mut copy = party.copy(ship);
    assert_eq!((copy.get(), copy.get(), copy.get()), (Some(&place), Some(&Name::new("Zoë")), Some(&turret)));
    assert_eq!(copy.get(), Some(&Faction::Pirates { bounty: 7 }));

    copy.get_mut::<Turret>().unwrap().label = 3;
    let traders = Faction::Traders(["ore".into(), "ice".into()]);
    party.server().world_mut().entity_mut(ship).insert(traders.clone()).remove::<Name>();
    party.wait(0.5);
    assert_eq!(party.copy(ship).get(), Some(&traders));
    assert_eq!(party.server().world().get::<Turret>(ship).unwrap().label, 3);
    assert!(!party.copy(ship).contains::<Name>());
}

#[test]
fn a_skipped_field_starts_as_in_the_components_default() {
    #[derive(Component, Replicate, Debug, PartialEq)]
    struct Lamp(u8, #[replicate(skip)] f32);

    impl Default for Lamp {
        fn default() -> Self {
            Self(0, 0.5)
        }
    }
    let mut party = Party::new(60, |app| _ = app.replicate::<Lamp>());
    let lamp = party.spawn(Lamp(2, 9.0));
    party.wait(0.5);
    assert_eq!(party.copy(lamp).get(), Some(&Lamp(2, 0.5)));
}

/// As if from another crate.
#[derive(Component, Clone, Debug, PartialEq)]
#[require(TickInput<i8>)]
struct Position(f32);

#[derive(Replicate, Default)]
struct NetPosition(#[replicate(step = 0.01)] f32);

impl StandIn<Position> for NetPosition {
    fn from_component(position: &Position) -> Self {
        Self(position.0)
    }

    fn into_component(self) -> Position {
        Position(self.0)
    }
}

#[test]
fn a_foreign_component_is_predicted_and_drawn_through_its_stand_in() {
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, |app| {
            characters(app, || Position(0.0)).simulate_as::<Position, NetPosition>().input::<i8>();
            app.add_systems(Simulate, |mut all: Query<(&mut Position, &TickInput<i8>), With<Simulated>>| {
                all.iter_mut().for_each(|(mut position, stick)| position.0 += 0.104 * f32::from(stick.0));
            });
        });
        own::<Position>(party.guest()).insert(Controls(1_i8));
        party.wait(2.0);
        let [original] = all::<Position>(party.server())[..] else { panic!() };
        let (truth, copy) = (party.server().world().get::<Position>(original).unwrap().0, party.copy(original));
        let (predicted, drawn) = (copy.get::<Position>().unwrap().0, copy.get::<Drawn<Position>>().unwrap().0);
        assert!(10.0 < truth && truth < drawn && drawn <= predicted && predicted < 12.1, "{truth} {drawn} {predicted}");
        assert_eq!(corrections(party.guest()), 0);
    }
}

#[test]
#[should_panic(expected = "registered to travel as another type")]
fn a_component_travels_as_one_type() {
    #[derive(Replicate)]
    struct Flat(f32);

    impl StandIn<Transform> for Flat {
        fn from_component(transform: &Transform) -> Self {
            Self(transform.translation.x)
        }

        fn into_component(self) -> Transform {
            Transform::from_xyz(self.0, 0.0, 0.0)
        }
    }
    App::new().add_plugins(TradelanePlugin::default()).replicate::<Transform>().replicate_as::<Transform, Flat>();
}

mod bits {
    use super::*;

    pub fn serialize<S: serde::Serializer>(entity: &Entity, out: S) -> Result<S::Ok, S::Error> {
        entity.to_bits().serialize(out)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Entity, D::Error> {
        u64::deserialize(input).map(Entity::from_bits)
    }
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(untagged)]
enum Reward {
    Coins(u32),
    Item { name: String },
}

#[derive(Component, Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Quest {
    rewards: Vec<Reward>,
    #[entities]
    #[serde(with = "bits")]
    giver: Entity,
}

#[test]
fn a_serde_type_replicates_and_its_entities_are_mapped() {
    let mut party = Party::new(60, |app| _ = app.replicate_serde::<Quest>());
    party.guest().world_mut().spawn_batch([(); 50]);
    let giver = party.spawn(());
    let quest = party.spawn(Quest { rewards: Vec::new(), giver });
    for reward in [Reward::Coins(5), Reward::Item { name: "rope".into() }] {
        party.server().world_mut().get_mut::<Quest>(quest).unwrap().rewards.push(reward);
        party.wait(0.5);
        let rewards = party.server().world().get::<Quest>(quest).unwrap().rewards.clone();
        let expected = Quest { rewards, giver: party.copy(giver).id() };
        assert!(party.copy(quest).get() == Some(&expected) && expected.giver != giver);
    }
}

#[test]
fn a_serde_value_that_a_client_cannot_decode_ends_its_connection_with_the_types_name() {
    mod newer {
        #[derive(bevy_ecs::component::Component, serde::Serialize, serde::Deserialize)]
        pub struct Quest(pub String);
    }
    let mut party = Party::offline([60, 60], |_| {});
    let listen = party.network.listener();
    party.server().replicate_serde::<newer::Quest>().serve(listen);
    party.guest().replicate_serde::<Quest>();
    party.spawn(newer::Quest("fetch".into()));
    party.join(party.guest, "Ada");
    let DisconnectReason::Ended(Disconnect::BadData(cause)) = party.guest().world().resource() else { panic!() };
    assert!(cause.contains("Quest` cannot be decoded"), "{cause}");
}

#[derive(Component, Replicate)]
struct Hull(u8);

#[derive(Component, Replicate)]
struct Sails;

#[derive(Component, Replicate)]
struct Cargo;

#[derive(Component, Replicate)]
struct Escorts(#[replicate(with = Mapped)] Option<Entity>);

#[test]
fn an_observer_finds_the_whole_entity_and_its_parent_when_any_part_arrives() {
    type Whole = (With<Hull>, With<Sails>, With<Cargo>, With<Owned>, With<NetEntity>);
    fn check(entity: Entity, ships: Query<(&ChildOf, &Escorts), Whole>, names: Query<&Name>, mut log: ResMut<Log>) {
        let (link, escorts) = ships.get(entity).unwrap();
        log.0.push(format!("{} {}", names.get(link.parent()).unwrap(), escorts.0.is_some()));
    }
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, |app| {
            app.replicate::<Hull>()
                .replicate::<Sails>()
                .replicate_ordered::<Cargo>()
                .replicate::<Escorts>()
                .replicate::<Name>();
        });
        let guest = party.guest();
        guest
            .add_observer(|added: OnAdd<Hull>, a: Query<_, _>, b: Query<_>, c: ResMut<_>| check(added.entity, a, b, c));
        guest.add_observer(|added: OnAdd<Owned>, a: Query<_, _>, b: Query<_>, c: ResMut<_>| {
            check(added.entity, a, b, c)
        });
        let owner = Owner(player(party.guest()));
        let ship = party.spawn((Hull(1), Sails, Cargo, owner));
        let (fleet, other) = (party.spawn(Name::new("fleet")), party.spawn(()));
        party.server().world_mut().entity_mut(ship).insert((ChildOf(fleet), Escorts(Some(other))));
        party.wait(0.5);
        assert_eq!(log(party.guest()), ["fleet true"; 2]);
    }
}

#[test]
fn children_are_in_the_servers_order() {
    let mut party = Party::new(60, |app| _ = app.replicate::<Hull>());
    let earlier = [(); 4].map(|()| party.spawn(()));
    party.wait(0.5);
    earlier.into_iter().for_each(|entity| _ = party.server().world_mut().despawn(entity));
    party.wait(0.5);
    let parent = party.spawn(());
    let children = [1, 2, 3, 4].map(|number| party.spawn((Hull(number), ChildOf(parent))));
    let order = |party: &mut Party| {
        party.wait(0.5);
        let copy = party.copy(parent);
        Vec::from_iter(
            copy.get::<Children>()
                .unwrap()
                .iter()
                .map(|child| copy.world().get::<Hull>(child).map_or(0, |hull| hull.0)),
        )
    };
    assert_eq!(order(&mut party), [1, 2, 3, 4]);
    party.copy(parent).with_child(());
    let first = party.spawn(Hull(5));
    party.server().world_mut().entity_mut(parent).insert_children(0, &[first]);
    assert_eq!(order(&mut party), [5, 1, 2, 3, 0, 4]);
    party.server().world_mut().despawn(children[1]);
    party.server().world_mut().get_mut::<Children>(parent).unwrap().swap(0, 3);
    assert_eq!(order(&mut party), [4, 1, 3, 0, 5]);
}
