//! Saving Bevy entities.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;

use super::*;

#[derive(Component, Serialize, Deserialize, Clone)]
struct Friend(String, #[entities] Entity);

fn friendships(world: &World) -> Vec<String> {
    let name_of = |entity| world.get::<Friend>(entity).map_or("nobody", |friend| &friend.0);
    let pair = |(_, Friend(name, friend)): (_, &Friend)| format!("{name} {}", name_of(*friend));
    let mut pairs: Vec<_> = including_disabled(world).map(pair).collect();
    pairs.sort();
    pairs
}

#[test]
fn entities_come_back_with_their_references_and_without_those_that_were_despawned() {
    let ((_folder, path), mut world, persistence) =
        (place(), World::new(), Persistence::default().with::<Friend>("friend"));
    let [passer_by, a, b, c, d] = [(); 5].map(|()| world.spawn_empty().id());
    for (entity, name, friend) in [(a, "a", b), (b, "b", a), (c, "c", passer_by), (d, "d", d)] {
        world.entity_mut(entity).insert((Persistent, Friend(name.into(), friend)));
    }
    let mut save = open(&path, &FIRST).unwrap().0;
    for gone in [passer_by, d] {
        let mut snapshot = Snapshot::default();
        world.despawn(gone);
        persistence.capture(&mut world, &mut snapshot);
        save.write(snapshot).unwrap();
    }
    drop(save);
    let (records, mut world) = (open(&path, &FIRST).unwrap().1, World::new());
    assert!(
        Persistence::default().restore(&records, &mut world).unwrap_err().to_string().contains("no such component")
    );
    persistence.restore(&records, &mut world).unwrap();
    assert_eq!(friendships(&world), ["a b", "b a", "c nobody"]);
}

#[derive(Component, Serialize, Deserialize, Clone)]
struct Label(String);

#[derive(Component, Serialize, Deserialize, Clone)]
struct Asleep {
    until: u32,
}

#[derive(Component, Default)]
struct Hidden;

fn world_with_disabling_components() -> World {
    let mut world = World::new();
    world.register_disabling_component::<Asleep>();
    world.register_disabling_component::<Hidden>();
    world
}

fn save_and_restore(persistence: &Persistence, world: &mut World) -> Result<World, StoreError> {
    let ((_folder, path), mut snapshot) = (place(), Snapshot::default());
    persistence.capture(world, &mut snapshot);
    open(&path, &FIRST)?.0.write(snapshot)?;
    let mut restored = world_with_disabling_components();
    persistence.restore(&open(&path, &FIRST)?.1, &mut restored).map(|()| restored)
}

/// Each entity's label, and whether it is disabled, asleep and hidden.
fn labels(world: &mut World) -> Vec<(String, [bool; 3])> {
    let mut query = world.query::<(&Label, Has<Disabled>, Has<Asleep>, Has<Hidden>)>();
    let mut all: Vec<_> = query.iter(world).map(|(label, a, b, c)| (label.0.clone(), [a, b, c])).collect();
    all.sort();
    all
}

#[test]
fn disabled_entities_are_saved_and_come_back_disabled() {
    let mut world = world_with_disabling_components();
    let [_, b, c, d] = ["a", "b", "c", "d"].map(|name| world.spawn((Persistent, Label(name.into()))).id());
    world.entity_mut(b).insert(Disabled);
    world.entity_mut(c).insert(Asleep { until: 7 });
    world.entity_mut(d).insert((Disabled, Asleep { until: 7 }));
    let persistence = Persistence::default().with::<Label>("label").with::<Asleep>("asleep");
    let mut restored = save_and_restore(&persistence, &mut world).unwrap();
    assert_eq!(labels(&mut restored), labels(&mut world));
    assert_eq!(restored.query::<&Label>().iter(&restored).count(), 1);
    assert_eq!(restored.query::<&Asleep>().single(&restored).unwrap().until, 7);
}

#[test]
fn a_disabling_component_must_be_registered_before_an_entity_with_it_is_saved() {
    let mut world = world_with_disabling_components();
    world.spawn((Persistent, Label("a".into()), Hidden));
    let persistence = Persistence::default().with::<Label>("label");
    let error = save_and_restore(&persistence, &mut world).unwrap_err().to_string();
    assert!(error.contains("Persistence::with_marker"), "{error}");
    let mut restored = save_and_restore(&persistence.with_marker::<Hidden>("hidden"), &mut world).unwrap();
    assert_eq!(labels(&mut restored), [("a".into(), [false, false, true])]);
}

#[test]
fn a_persistent_entity_with_no_registered_component_is_still_there_to_point_at() {
    let (mut world, persistence) = (World::new(), Persistence::default().with::<ChildOf>("parent"));
    let group = world.spawn(Persistent).id();
    world.spawn((Persistent, ChildOf(group)));
    let mut restored = save_and_restore(&persistence, &mut world).unwrap();
    assert_eq!(restored.query::<&Children>().single(&restored).unwrap().len(), 1);
}

#[test]
fn a_child_whose_parent_is_not_persistent_comes_back_without_one() {
    let (mut world, persistence) = (World::new(), Persistence::default().with::<ChildOf>("parent"));
    let scenery = world.spawn_empty().id();
    world.spawn((Persistent, ChildOf(scenery)));
    let mut restored = save_and_restore(&persistence, &mut world).unwrap();
    assert!(!restored.query_filtered::<Has<ChildOf>, With<Persistent>>().single(&restored).unwrap());
}

#[test]
#[should_panic(expected = "two components are saved under the name `label`")]
fn a_name_is_one_components() {
    _ = Persistence::default().with::<Label>("label").with::<Asleep>("label");
}

#[test]
fn a_file_of_version_1_opens_whole() {
    let (_folder, path) = place();
    std::fs::write(&path, include_bytes!("version-1.db")).unwrap();
    let (records, mut world) = (open(&path, &FIRST).unwrap().1, World::new());
    assert_eq!(records.get("thing", "Zoë"), Ok(Some((3, String::from("coins")))));
    assert_eq!((&records.0[&Key::new("raw", "")][..], records.0.len()), (&[0, 255][..], 5));
    Persistence::default().with::<Friend>("friend").restore(&records, &mut world).unwrap();
    assert_eq!(friendships(&world), ["a b", "b a"]);
}
