//! Entities, values and names.

use super::*;

fn server(protocol: Protocol) -> Result<Server, SetupError> {
    Server::new(protocol, ServerConfig::default())
}

#[test]
#[ignore = "it takes 2 GB of memory"]
fn entities() {
    let mut server = server(Protocol::new()).unwrap();
    assert_eq!(capacity(|_| server.spawn()), (MAX_ENTITIES, EntityError::TooManyEntities));
}

#[test]
fn nesting() {
    macro_rules! nest {
        ($($outer:ident of $inner:ty;)*) => {$(
            #[derive(Replicate, Default)]
            struct $outer($inner);
        )*};
    }
    nest!(A of u8; B of A; C of B; D of C; E of D; F of E; G of F; H of G; I of H; J of I; K of J; L of K; M of L;);
    nest!(N of M; O of N; Sixteen of O; Seventeen of Sixteen;);
    const _: () = assert!(MAX_NESTING == 16);
    assert!(server(Protocol::new().component::<Sixteen>()).is_ok());
    let error = server(Protocol::new().component::<Seventeen>()).err();
    assert_eq!(error, Some(ProtocolError::TooDeep("Seventeen".into()).into()));
}

#[test]
fn names() {
    let name = |len| "x".repeat(len);
    let of_module = capacity(|len| server(Protocol::new().module(name(len), "1")));
    assert_eq!(of_module, (MAX_NAME_BYTES + 1, ProtocolError::NameTooLong(name(MAX_NAME_BYTES + 1)).into()));

    #[derive(Replicate, Default)]
    struct Skin(AssetName);
    let mut server = server(Protocol::new().component::<Skin>()).unwrap();
    let entity = server.spawn().unwrap();
    let (len, error) = capacity(|len| server.set(entity, &Skin(name(len).into())));
    assert!(len == MAX_NAME_BYTES + 1 && matches!(error, EntityError::Value(ValueError::AssetNameTooLong { .. })));
    let more = capacity(|number| server.set(entity, &Skin(number.to_string().into())));
    assert_eq!(more, (MAX_ASSETS - MAX_NAME_BYTES, ValueError::TooManyAssets.into()));
}

#[test]
fn viewpoints() {
    let (mut sim, _, id) = joined(Protocol::new());
    let (count, error) = capacity(|count| sim.server.set_viewpoints(id, &vec![Viewpoint::At([0, 0].into()); count]));
    assert_eq!(
        (count, error.to_string()),
        (MAX_VIEWPOINTS + 1, format!("a player has at most {MAX_VIEWPOINTS} viewpoints"))
    );
}

#[test]
fn a_scene_leaves_out_any_number_of_entities() {
    let mut server = server(Protocol::new().component::<Count>()).unwrap();
    let all: Vec<_> = (0..100).map(|_| server.spawn().unwrap()).collect();
    all.iter().for_each(|&entity| server.set(entity, &Count(1)).unwrap());
    let left = |without: &[NetId]| {
        let scene = without.iter().fold(server.scene(), |scene, &entity| scene.without(entity).without(entity));
        scene.iter::<Count>().map(|(entity, _)| entity).collect::<Vec<_>>()
    };
    (0..=all.len()).for_each(|count| assert_eq!(left(&all[..count]), all[count..]));

    // Scenes that start from the same one do not affect each other.
    let shared = all[..50].iter().fold(server.scene(), |scene, &entity| scene.without(entity));
    let halves = [&all[50..75], &all[75..]];
    let scenes = halves.map(|half| half.iter().fold(shared, |scene, &entity| scene.without(entity)));
    let kept = scenes.map(|scene| scene.iter::<Count>().map(|(entity, _)| entity).collect::<Vec<_>>());
    assert_eq!(kept, [halves[1], halves[0]]);
}

#[test]
fn torn_away_entities() {
    let (mut sim, guest, _) = joined(Protocol::new());
    let mut torn = Vec::new();
    while torn.len() <= MAX_TORN_AWAY {
        let batch: Vec<_> = (0..2000).map(|_| sim.server.spawn().unwrap()).collect();
        wait(&mut sim, 0.1);
        batch.iter().for_each(|&entity| sim.server.tear_away(entity).unwrap());
        torn.extend(batch);
    }
    wait(&mut sim, 1.0);
    assert_eq!(sim[guest].entities().count(), MAX_TORN_AWAY);
    assert!(!sim[guest].contains(torn[0]) && sim[guest].contains(torn[torn.len() - 1]));
}

#[test]
fn a_lost_parent() {
    let (mut sim, ..) = joined(Protocol::new().posed::<Pose>());
    let [ship, rider] = [(); 2].map(|()| sim.server.spawn().unwrap());
    let aboard = Pose { parent: ship.into(), ..Pose::default() };
    sim.server.set(ship, &Pose::default()).and(sim.server.set(rider, &aboard)).and(sim.server.despawn(ship)).unwrap();
    let (ticks, ()) = capacity(|_| {
        sim.step(&mut ());
        sim.server.scene().pose(rider).ok_or(())
    });
    assert_eq!(ticks, LOST_PARENT_TICKS as usize);
}

#[test]
fn settings_of_time() {
    let nudge = Duration::from_millis(1);
    let with =
        |timeout, max_rewind| Server::new(Protocol::new(), ServerConfig { timeout, max_rewind, ..Default::default() });
    assert_eq!(with(MAX_TIMEOUT + nudge, MAX_REWIND).err(), Some(SetupError::Timeout(MAX_TIMEOUT + nudge)));
    assert_eq!(with(MAX_TIMEOUT, MAX_REWIND + nudge).err(), Some(SetupError::Rewind(MAX_REWIND + nudge)));
    let mut server = with(MAX_TIMEOUT, MAX_REWIND).unwrap();
    let outcomes = [MAX_WORLD_SPEED, MAX_WORLD_SPEED + 1.0].map(|speed| server.set_world_clock(Duration::ZERO, speed));
    assert_eq!(outcomes, [Ok(()), Err(SetupError::WorldSpeed)]);

    server.receive(Duration::ZERO);
    server.receive(Duration::from_secs(60));
    let ticks = std::iter::from_fn(|| server.next_tick()).count() as u64;
    assert!(ticks.abs_diff(server.tick_rate().ticks_in(MAX_CATCH_UP)) <= 1, "{ticks}");
}
