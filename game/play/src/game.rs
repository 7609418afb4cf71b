//! Starting a game, running its frames, and which screen that leads to.

use std::path::PathBuf;
use std::time::Duration;

use bevy::prelude::*;
use tradelane_sandbox::{
    Controls, Deed, Destination, Frame, Game, Happening, Picture, Profile, ServerAddress, Stage, TestLink,
};
use tradelane_voxel::{BlockPos, ViewDistance};

use crate::settings::Settings;
use crate::view::Land;

/// The longest that the loading screen waits for the land round the character to be meshed. In space there is no land.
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
    Keys,
    Loading,
    /// Playing: the mouse and the keys control the character.
    World,
    Items,
    Chat,
    Pause,
}

/// The output of the last call to [`Game::frame`].
#[derive(Resource, Default)]
pub struct LastFrame {
    /// `None` with no game.
    pub stage: Option<Stage>,
    pub picture: Picture,
    pub happenings: Vec<Happening>,
}

/// The input for the next call to [`Game::frame`].
#[derive(Resource, Default)]
pub struct PendingInput {
    pub controls: Controls,
    pub deeds: Vec<Deed>,
    pub is_inspecting: bool,
}

#[derive(Resource)]
pub struct GameState {
    pub profile: Profile,
    pub game: Option<Game>,
    /// The player's name and the destination of the last game.
    pub last: Option<(String, Destination)>,
    /// Why the last game ended, unless the player chose to leave.
    pub reason: Option<String>,
    /// If the last game ended because the server's key had changed, the address that trusts the new key.
    pub new_key: Option<ServerAddress>,
    /// The simulated link for the first game.
    pub link: TestLink,
    /// The file to record the first game to.
    recording: Option<PathBuf>,
    spawned_at: Option<Duration>,
}

impl GameState {
    pub fn new(profile: Profile, link: TestLink, recording: Option<PathBuf>) -> Self {
        Self { profile, game: None, last: None, reason: None, new_key: None, link, recording, spawned_at: None }
    }

    /// Starts a game. `follow_stage` then changes the screen.
    pub fn start(&mut self, name: String, destination: Destination, settings: &Settings) {
        let view = ViewDistance::new(settings.view_distance);
        self.game = Some(Game::start(self.profile.clone(), &name, destination.clone(), view, self.recording.take()));
        (self.last, self.reason, self.spawned_at) = (Some((name, destination)), None, None);
    }
}

fn play(
    (mut game_state, mut pending_input, mut last_frame): (ResMut<GameState>, ResMut<PendingInput>, ResMut<LastFrame>),
    (mut land, settings, time): (ResMut<Land>, Res<Settings>, Res<Time<Real>>),
) {
    let (GameState { game, link, .. }, mut deeds) = (&mut *game_state, std::mem::take(&mut pending_input.deeds));
    let Some(game) = game else { return *last_frame = LastFrame::default() };
    deeds.extend([Deed::See(ViewDistance::new(settings.view_distance)), Deed::Inspect(pending_input.is_inspecting)]);
    if *link != TestLink::Direct && !matches!(last_frame.stage, None | Some(Stage::Opening)) {
        deeds.push(Deed::Feel(std::mem::take(link)));
    }
    let Frame { stage, mut picture, happenings, land: changes } = game.frame(pending_input.controls, deeds);
    changes.into_iter().for_each(|(at, chunk)| land.change(at, chunk, time.elapsed()));
    // Keeps the last `me` for the moment in which a character has no pose, because what it rides has gone.
    picture.me = picture.me.or(last_frame.picture.me.take().filter(|_| stage == Stage::Playing));
    *last_frame = LastFrame { stage: Some(stage), picture, happenings };
}

fn follow_stage(
    (mut game_state, mut screen, mut settings): (ResMut<GameState>, ResMut<Screen>, ResMut<Settings>),
    (last_frame, mut land, time): (Res<LastFrame>, ResMut<Land>, Res<Time<Real>>),
) {
    match (&last_frame.stage, &last_frame.picture.me) {
        (None, _) => {}
        (Some(Stage::Over(reason)), _) => {
            reason.iter().for_each(|reason| eprintln!("The game has ended: {reason}"));
            game_state.new_key = game_state.game.as_ref().and_then(Game::address_with_new_key).cloned();
            (game_state.game, game_state.reason, *screen) = (None, reason.clone(), Screen::Title);
            land.clear();
        }
        (Some(Stage::Playing), Some(me)) if *screen == Screen::Loading => {
            let waited = time.elapsed() - *game_state.spawned_at.get_or_insert(time.elapsed());
            if waited > MESHING_WAIT || land.is_shown_around(BlockPos::containing(me.eye.position)) {
                *screen = Screen::World;
                if let Some(address) = game_state.last.as_ref().and_then(|(_, destination)| destination.address()) {
                    settings.remember_server(address.host_and_port().into());
                }
            }
        }
        (Some(Stage::Playing), _) if game_state.spawned_at.is_some() => {}
        _ => (*screen, game_state.spawned_at) = (Screen::Loading, None),
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Screen>().init_resource::<LastFrame>().init_resource::<PendingInput>();
    app.configure_sets(Update, (Phase::Input, Phase::Play, Phase::Show).chain());
    app.add_systems(Update, (play, follow_stage).chain().in_set(Phase::Play));
}
