//! Sound effects, a ship's engine and music, all of which are synthesised.

mod effects;
mod mixing;
mod music;

use bevy::prelude::*;
use mixing::SoundMixer;
use rodio::mixer::Mixer;
use tradelane_kit::Voice;
use tradelane_sandbox::{Burst, Happening};

use crate::game::{LastFrame, Phase};
use crate::settings::Settings;
use crate::view::CameraView;

/// A ship is heard from this many times as far as a character.
const SHIP_SCALE: f32 = 15.0;

/// Why there is no sound, if there is none.
#[derive(Resource, Default)]
pub struct SoundError(pub Option<String>);

/// The device stays open for as long as the app has it.
#[cfg(any(feature = "sound", not(target_os = "linux")))]
fn open_device(world: &mut World) -> Result<Mixer, String> {
    let mut device =
        rodio::DeviceSinkBuilder::open_default_sink().map_err(|cause| format!("There is no sound: {cause}"))?;
    device.log_on_drop(false);
    let mixer = device.mixer().clone();
    world.insert_non_send(device);
    Ok(mixer)
}

#[cfg(not(any(feature = "sound", not(target_os = "linux"))))]
fn open_device(_: &mut World) -> Result<Mixer, String> {
    Err("This build has no sound. Build it with --features sound".into())
}

fn play(
    mut sound_mixer: ResMut<SoundMixer>,
    last_frame: Res<LastFrame>,
    camera_view: Res<CameraView>,
    settings: Res<Settings>,
) {
    let speed =
        last_frame.picture.me.as_ref().and_then(|me| me.cockpit).map(|cockpit| cockpit.ship.pose.velocity.length());
    sound_mixer.set_volumes(settings.music_volume, settings.effects_volume);
    sound_mixer.set_engine(speed.map(|speed| speed as f32));
    for happening in &last_frame.happenings {
        let (name, position) = match happening {
            Happening::Sound(sound) => (&*sound.name, sound.position),
            Happening::Burst(Burst::Wreck, position) => ("wreck", Some(*position)),
            Happening::Burst(Burst::Sparks, position) => ("bump", Some(*position)),
            Happening::Scored => ("scored", None),
            Happening::Said(line) if matches!(line.voice, Voice::Say(_) | Voice::Whisper(_) | Voice::Nearby(_)) => {
                ("chat", None)
            }
            _ => continue,
        };
        let scale = if matches!(name, "gun" | "launcher" | "bump" | "wreck") { SHIP_SCALE } else { 1.0 };
        sound_mixer.play(name, position.map_or(Vec3::ZERO, |position| camera_view.way_to(position) / scale));
    }
}

fn start(world: &mut World) {
    match open_device(world) {
        Ok(mixer) => world.insert_resource(SoundMixer::new(mixer)),
        Err(reason) => world.insert_resource(SoundError(Some(reason))),
    }
}

/// A browser keeps a device silent if it was opened before the player first pressed something.
fn may_start(
    keys: Res<ButtonInput<KeyCode>>,
    buttons: Res<ButtonInput<MouseButton>>,
    mut has_started: Local<bool>,
) -> bool {
    let is_allowed =
        cfg!(not(target_family = "wasm")) || keys.get_just_pressed().len() + buttons.get_just_pressed().len() > 0;
    is_allowed && !std::mem::replace(&mut *has_started, true)
}

pub fn plugin(app: &mut App) {
    let systems = (start.run_if(may_start), play.run_if(resource_exists::<SoundMixer>));
    app.init_resource::<SoundError>().add_systems(Update, systems.chain().after(Phase::Show));
}
