use std::collections::BTreeMap;

use bevy::prelude::*;
use tradelane_host::bevy::{self as hosted, Account};
use tradelane_host::{Format, Game, NoSettings, Result, Snapshot, Start};

#[derive(Resource)]
struct Places(BTreeMap<String, [f32; 3]>);

fn restore(added: On<Add, Account>, accounts: Query<&Account>, places: Res<Places>, mut commands: Commands) {
    if let Some(&place) = accounts.get(added.entity).ok().and_then(|Account(who)| places.0.get(&who.0)) {
        commands.entity(added.entity).insert(Transform::from_translation(place.into()));
    }
}

fn remember(cubes: Query<(&Account, &Transform), Changed<Transform>>, mut places: ResMut<Places>) {
    places.0.extend(cubes.iter().map(|(Account(who), cube)| (who.0.clone(), cube.translation.into())));
}

struct Cubes(App);

impl Game for Cubes {
    const FORMAT: Format = Format { game: "my-cubes", migrations: &[] };
    type Settings = NoSettings;

    fn start(start: Start<NoSettings>) -> Result<Self> {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, my_cubes::rules)).add_observer(restore).add_systems(Update, remember);
        app.insert_resource(Places(start.records.get("places", "")?.unwrap_or_default()));
        hosted::start(&mut app, &start).map(|()| Self(app))
    }
    fn server(&mut self) -> &mut tradelane::Server {
        hosted::server(&mut self.0)
    }
    fn frame(&mut self, now: std::time::Duration) -> Result<()> {
        hosted::frame(&mut self.0, now)
    }
    fn save(&mut self, snapshot: &mut Snapshot) {
        snapshot.put("places", "", self.0.world().resource::<Places>().0.clone());
    }
}

fn main() -> std::process::ExitCode {
    tradelane_host::run::<Cubes>()
}
