//! The menu, the lobby and the score.

use bevy::prelude::*;
use bevy_egui::egui::{self, Align2, Color32, RichText, Ui};
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass};
use tradelane_ball::*;
use tradelane_bevy::*;
use tradelane_quic::{QuicTransport, ServerKey};

use crate::pitch::colour;

#[derive(Resource)]
struct Form {
    name: String,
    address: String,
    /// Why the last choice of a team was refused.
    refusal: Option<String>,
}

pub fn plugin(app: &mut App) {
    let online = (
        lobby.run_if(in_state(Match::Lobby)),
        score.run_if(not(in_state(Match::Lobby))),
        result.run_if(in_state(Match::Over)),
    );
    let screens = (
        menu.run_if(in_state(NetState::Offline)),
        waiting.run_if(in_state(NetState::Joining).or_else(in_state(NetState::Disconnected))),
        online.run_if(in_state(NetState::Online)),
    );
    app.insert_resource(Form { name: "Player".into(), address: "127.0.0.1:7460".into(), refusal: None })
        .add_plugins(EguiPlugin::default())
        .add_systems(EguiPrimaryContextPass, screens)
        .add_observer(|replied: On<Replied<Side>>, mut form: ResMut<Form>| {
            form.refusal = replied.reply.clone().unwrap_or_else(|cause| Some(cause.to_string()));
        });
}

fn panel(contexts: &mut EguiContexts, title: &str, anchor: Align2, add: impl FnOnce(&mut Ui)) -> Result {
    egui::Window::new(title)
        .title_bar(false)
        .resizable(false)
        .anchor(anchor, [0.0, 0.0])
        .show(contexts.ctx_mut()?, add);
    Ok(())
}

fn in_colour(team: Team, text: impl Into<String>) -> RichText {
    let [red, green, blue] = colour(team).to_u8_array_no_alpha();
    RichText::new(text).color(Color32::from_rgb(red, green, blue))
}

fn menu(mut contexts: EguiContexts, mut form: ResMut<Form>, mut commands: Commands) -> Result {
    panel(&mut contexts, "menu", Align2::CENTER_CENTER, |ui| {
        ui.heading("Ball");
        ui.label("Your name");
        ui.text_edit_singleline(&mut form.name);
        ui.label("The address to host at or to join");
        ui.text_edit_singleline(&mut form.address);
        ui.horizontal(|ui| {
            let (name, address) = (form.name.trim(), form.address.trim().to_owned());
            if ui.button("Host").clicked() {
                let address = address.clone();
                commands.host(name, move || -> Result<_> {
                    Ok(QuicTransport::listen(address.parse()?, &ServerKey::generate()?)?)
                });
            }
            if ui.button("Join").clicked() {
                commands.join(name, move || QuicTransport::join(&address.parse()?));
            }
            if ui.button("Practise alone").clicked() {
                commands.play_alone(name);
            }
        });
    })
}

fn waiting(mut contexts: EguiContexts, reason: Option<Res<DisconnectReason>>, mut commands: Commands) -> Result {
    panel(&mut contexts, "waiting", Align2::CENTER_CENTER, |ui| {
        ui.label(reason.map_or("Connecting…".into(), |reason| format!("Not in the game: {}", *reason)));
        if ui.button("Back").clicked() {
            commands.leave();
        }
    })
}

fn lobby(
    mut contexts: EguiContexts,
    form: Res<Form>,
    players: Query<(&Name, &Side, Has<Owned>)>,
    mut commands: Commands,
) -> Result {
    panel(&mut contexts, "lobby", Align2::CENTER_CENTER, |ui| {
        ui.heading("Pick a team");
        ui.columns(3, |columns| {
            for (ui, team) in columns.iter_mut().zip([Some(Team::Red), None, Some(Team::Blue)]) {
                if ui.button(team.map_or("Watch".into(), |team| in_colour(team, format!("{team:?}")))).clicked() {
                    commands.call(Side(team));
                }
                for (name, _, is_own) in players.iter().filter(|(_, side, _)| side.0 == team) {
                    ui.label(if is_own { format!("{name} (you)") } else { name.to_string() });
                }
            }
        });
        ui.separator();
        ui.label(form.refusal.clone().unwrap_or(format!("Move with WASD or the arrows. {GOALS_TO_WIN} goals win.")));
        ui.horizontal(|ui| {
            let is_in_team = players.iter().any(|(_, side, is_own)| is_own && side.0.is_some());
            if ui.add_enabled(is_in_team, egui::Button::new("Start")).clicked() {
                commands.send_to_server(None, Proceed);
            }
            if ui.button("Leave").clicked() {
                commands.leave();
            }
        });
    })
}

fn score(
    mut contexts: EguiContexts,
    score: Res<Score>,
    own: Query<(), (With<Striker>, With<Owned>)>,
    state: Res<State<Match>>,
    mut commands: Commands,
) -> Result {
    panel(&mut contexts, "score", Align2::CENTER_TOP, |ui| {
        ui.horizontal(|ui| {
            ui.heading(in_colour(Team::Red, format!("Red {}", score.0[0])));
            ui.heading(in_colour(Team::Blue, format!("{} Blue", score.0[1])));
            if own.is_empty() && *state == Match::Playing {
                ui.label("You are watching.");
            }
            if ui.button("Leave").clicked() {
                commands.leave();
            }
        });
    })
}

fn result(mut contexts: EguiContexts, score: Res<Score>, mut commands: Commands) -> Result {
    let winner = if score.0[0] > score.0[1] { Team::Red } else { Team::Blue };
    panel(&mut contexts, "result", Align2::CENTER_CENTER, |ui| {
        ui.heading(in_colour(winner, format!("{winner:?} wins")));
        if ui.button("Back to the lobby").clicked() {
            commands.send_to_server(None, Proceed);
        }
    })
}
