//! Starting a game, running its frames, and which screen that leads to.

use std::path::PathBuf;
use std::time::Duration;

use bevy::prelude::*;
use tradelane_quic::ServerAddress;
use tradelane_sandbox::{Controls, Deed, Destination, Frame, Game, Happening, Picture, Profile, Stage, TestLink};
use tradelane_voxel::{BlockPos, ViewDistance};

use crate::settings::Settings;
use crate::view::Land;

/// The loading screen waits this long for the land round a character to be drawn. In space there is none.
const MESHING_WAIT: Duration = Duration::from_secs(3);

#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Input,
    Play,
    Show,
}

#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Screen {
    #[default]
    Title,
    Solo,
    Host,
    Join,
    Settings,
    Loading,
    /// The mouse and the keys are the character's.
    World,
    Items,
    Chat,
    Pause,
}

/// What the last frame gave.
#[derive(Resource, Default)]
pub struct Shown {
    /// `None` with no game.
    pub stage: Option<Stage>,
    pub picture: Picture,
    pub happenings: Vec<Happening>,
}

/// What the next frame is given.
#[derive(Resource, Default)]
pub struct Wishes {
    pub controls: Controls,
    pub deeds: Vec<Deed>,
    pub is_inspecting: bool,
}

#[derive(Resource)]
pub struct Lobby {
    pub profile: Profile,
    pub game: Option<Game>,
    /// The last game's name and place.
    pub last: Option<(String, Destination)>,
    /// Why that ended, unless the player chose to leave.
    pub reason: Option<String>,
    /// If that was a key that has changed, the address that trusts the new one.
    pub new_key: Option<ServerAddress>,
    /// For the first game.
    pub link: TestLink,
    /// Likewise.
    recording: Option<PathBuf>,
    spawned_at: Option<Duration>,
}

impl Lobby {
    pub fn new(profile: Profile, link: TestLink, recording: Option<PathBuf>) -> Self {
        Self { profile, game: None, last: None, reason: None, new_key: None, link, recording, spawned_at: None }
    }

    /// The screen follows by itself.
    pub fn start(&mut self, name: String, destination: Destination, settings: &Settings) {
        let view = ViewDistance::new(settings.view_distance);
        self.game = Some(Game::start(self.profile.clone(), &name, destination.clone(), view, self.recording.take()));
        (self.last, self.reason, self.spawned_at) = (Some((name, destination)), None, None);
    }
}

fn play(
    (mut lobby, mut wishes, mut shown): (ResMut<Lobby>, ResMut<Wishes>, ResMut<Shown>),
    (mut land, settings, time): (ResMut<Land>, Res<Settings>, Res<Time<Real>>),
) {
    let (Lobby { game, link, .. }, mut deeds) = (&mut *lobby, std::mem::take(&mut wishes.deeds));
    let Some(game) = game else { return *shown = Shown::default() };
    deeds.extend([Deed::See(ViewDistance::new(settings.view_distance)), Deed::Inspect(wishes.is_inspecting)]);
    if *link != TestLink::Direct && !matches!(shown.stage, None | Some(Stage::Opening)) {
        deeds.push(Deed::Feel(std::mem::take(link)));
    }
    let Frame { stage, mut picture, happenings, land: changes } = game.frame(wishes.controls, deeds);
    changes.into_iter().for_each(|(at, chunk)| land.change(at, chunk, time.elapsed()));
    // A character has no place for the moment that what it rides is gone.
    picture.me = picture.me.or(shown.picture.me.take().filter(|_| stage == Stage::Playing));
    *shown = Shown { stage: Some(stage), picture, happenings };
}

fn follow_stage(
    (mut lobby, mut screen, mut settings): (ResMut<Lobby>, ResMut<Screen>, ResMut<Settings>),
    (shown, mut land, time): (Res<Shown>, ResMut<Land>, Res<Time<Real>>),
) {
    match (&shown.stage, &shown.picture.me) {
        (None, _) => {}
        (Some(Stage::Over(reason)), _) => {
            reason.iter().for_each(|reason| eprintln!("The game has ended: {reason}"));
            lobby.new_key = lobby.game.as_ref().and_then(Game::address_with_new_key).cloned();
            (lobby.game, lobby.reason, *screen) = (None, reason.clone(), Screen::Title);
            land.clear();
        }
        (Some(Stage::Playing), Some(me)) if *screen == Screen::Loading => {
            let waited = time.elapsed() - *lobby.spawned_at.get_or_insert(time.elapsed());
            if waited > MESHING_WAIT || land.is_shown_around(BlockPos::containing(me.eye.position)) {
                *screen = Screen::World;
                if let Some((_, Destination::Join(address))) = &lobby.last {
                    settings.remember_server(address.host_and_port().into());
                }
            }
        }
        (Some(Stage::Playing), _) if lobby.spawned_at.is_some() => {}
        _ => *screen = Screen::Loading,
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Screen>().init_resource::<Shown>().init_resource::<Wishes>();
    app.configure_sets(Update, (Phase::Input, Phase::Play, Phase::Show).chain());
    app.add_systems(Update, (play, follow_stage).chain().in_set(Phase::Play));
}
