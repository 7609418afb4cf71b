//! A human player's connection, from joining to its end.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tradelane::{Action, ActionError, ActionId, Client, ClientConfig, NetId, Printable, Status, Time, Transport};
use tradelane_host::Connection;
use tradelane_host::recording::{OptionalRecorder, Sink};
use tradelane_kit::{Cause, Character, CommandLine, Ship};
use tradelane_sim::{Impaired, LinkSwitch};
use tradelane_voxel::{Chunk, ChunkLight, ChunkPos, ClientWorld, Progress, ViewConfig, ViewDistance};

use super::camera::Camera;
use super::chat::{LocalCommandState, command_line};
use super::controls::Move;
use super::items::AutoPickup;
use super::net_stats::NetSampler;
use super::on_foot::OnFoot;
use super::piloting::PilotState;
use super::{Controls, Deed, Happening, Picture, TestLink};
use crate::recording::{GAME, Subject};
use crate::rules::blocks::KINDS;
use crate::rules::effects::WatchRewinds;
use crate::rules::physics::Physics;
use crate::rules::{self, Ask};

/// With no frame for this long, the controls count as released.
const CONTROLS_TIMEOUT: Duration = Duration::from_secs(1);

/// How far a game has got.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// The world is being opened, or the server looked up.
    Opening,
    /// The server has not let the player in yet.
    Joining,
    /// The land is arriving, and the character has not spawned.
    Loading(Progress),
    /// There is a character.
    Playing,
    /// The connection has ended for this reason, and the game is waiting for its server.
    Resuming(String),
    /// The player is on the way to this star system, whose server has its character.
    Jumping(String),
    /// The connection is ending, and any hosted world is being saved.
    Closing,
    /// The game has ended. The reason is `None` if the player chose to leave.
    Over(Option<String>),
}

/// A chunk with its light, as they were at one time.
#[derive(Clone)]
pub struct LitChunk {
    /// The chunk's blocks.
    pub blocks: Arc<Chunk>,
    /// The light at each block.
    pub light: ChunkLight,
}

/// All that there is to show of one frame.
pub struct Frame {
    /// How far the game has got.
    pub stage: Stage,
    /// The world as it is now.
    pub picture: Picture,
    /// The events since the last frame, in order.
    pub happenings: Vec<Happening>,
    /// The chunks that have changed since the last frame, with `None` for one that has gone.
    pub land: Vec<(ChunkPos, Option<LitChunk>)>,
}

impl From<Stage> for Frame {
    fn from(stage: Stage) -> Self {
        Self { stage, picture: Picture::default(), happenings: Vec::new(), land: Vec::new() }
    }
}

/// A human player's connection, with no clock or thread of its own. Call [`frame`](Self::frame) for each rendered
/// frame, and [`keep_up`](Self::keep_up) between frames that are far apart.
pub struct Session {
    pub(crate) client: Connection,
    pub(crate) world: ClientWorld,
    /// The distance that the session started with.
    view: ViewDistance,
    pub(super) physics: Physics,
    pub(super) now: Time,
    pub(super) controls: Controls,
    controls_given_at: Time,
    pub(super) camera: Camera,
    pub(super) on_foot: OnFoot,
    pub(super) pilot: PilotState,
    pub(super) auto_pickup: AutoPickup,
    pub(super) commands: CommandLine<LocalCommandState>,
    pub(super) link: TestLink,
    switch: LinkSwitch,
    recorder: OptionalRecorder,
    pub(super) sampler: NetSampler,
    pub(super) is_inspecting: bool,
    pub(super) death: Option<Cause>,
    pub(super) pickups: BTreeSet<ActionId>,
    pub(super) torn_away: Vec<NetId>,
    pub(super) happenings: VecDeque<Happening>,
    changed_land: BTreeSet<ChunkPos>,
    /// The chunks that frames have given, and not taken away.
    shown_land: BTreeSet<ChunkPos>,
}

impl Session {
    /// Starts joining. `clock` must be the source of the times that are passed to the other methods.
    pub fn new(
        login: ClientConfig,
        distance: ViewDistance,
        transport: impl Transport,
        clock: impl Fn() -> Time + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::recorded(login, distance, transport, clock, None)
    }

    pub(crate) fn recorded(
        login: ClientConfig,
        view: ViewDistance,
        transport: impl Transport,
        clock: impl Fn() -> Time + Send + Sync + 'static,
        recording: Option<Sink>,
    ) -> Result<Self> {
        let (switch, now) = (LinkSwitch::default(), clock());
        let subject = || Ok(Subject::Player { name: login.name.clone(), view, at: now.since(Time::ZERO) });
        let recorder = OptionalRecorder::start(recording, GAME, subject)?;
        let transport = recorder.tap(Impaired::new(transport, &switch, 1, clock));
        let client = Client::new(rules::protocol(), recorder.tap_login(login), transport)?;
        Ok(Self { switch, recorder, ..Self::with_client(client, view, now) })
    }

    /// Has the session resume through a dialer when its link is lost or its server restarts. Any recording ends there.
    #[cfg(any(feature = "server", target_family = "wasm"))]
    pub(crate) fn resume_by(
        &mut self,
        login: ClientConfig,
        dialer: tradelane_host::Dialer,
        clock: impl Fn() -> Time + Copy + Send + Sync + 'static,
    ) {
        let switch = self.switch.clone();
        self.client.resume_by(move || {
            Ok(Client::new(rules::protocol(), login.clone(), Impaired::new(dialer.connect()?, &switch, 1, clock))?)
        });
    }

    /// Starts afresh if the connection has a new client, and keeps what is the player's own.
    fn resume_if_due(&mut self) {
        if self.client.resume(self.now) {
            self.world =
                ClientWorld::new(KINDS.types.clone(), ViewConfig { distance: self.view, ..Default::default() });
            (self.physics, self.commands) = (Physics::new(self.world.blocks()), command_line());
            (self.on_foot, self.pilot, self.auto_pickup, self.sampler, self.recorder) = Default::default();
            (self.camera, self.is_inspecting, self.death, self.pickups, self.torn_away) = Default::default();
            self.changed_land.clone_from(&self.shown_land);
        }
    }

    pub(crate) fn with_client(client: Client, distance: ViewDistance, now: Time) -> Self {
        let world = ClientWorld::new(KINDS.types.clone(), ViewConfig { distance, ..Default::default() });
        Self {
            client: client.into(),
            physics: Physics::new(world.blocks()),
            world,
            view: distance,
            now,
            controls: Controls::default(),
            controls_given_at: now,
            camera: Camera::default(),
            on_foot: OnFoot::default(),
            pilot: PilotState::default(),
            auto_pickup: AutoPickup::default(),
            commands: command_line(),
            link: TestLink::Direct,
            switch: LinkSwitch::default(),
            recorder: OptionalRecorder::default(),
            sampler: NetSampler::default(),
            is_inspecting: false,
            death: None,
            pickups: BTreeSet::new(),
            torn_away: Vec::new(),
            happenings: VecDeque::new(),
            changed_land: BTreeSet::new(),
            shown_land: BTreeSet::new(),
        }
    }

    /// Runs the game up to `now`, does what the player asks, and says what to show.
    pub fn frame(&mut self, now: Time, controls: Controls, deeds: impl IntoIterator<Item = Deed>) -> Frame {
        let deeds = Vec::from_iter(deeds);
        self.recorder.begin(|| Move::Frame(now.since(Time::ZERO), controls, deeds.clone()));
        self.camera.turn(controls.turn_deg);
        self.on_foot.latch(&controls);
        (self.controls, self.controls_given_at) = (controls, now);
        self.advance(now);
        self.on_foot.wants_market = self.on_foot.wants_market && self.market_in_reach().is_some();
        deeds.into_iter().for_each(|deed| self.apply_deed(deed));
        // Attacks start only in rendered frames, so that lag compensation rewinds to a picture that the player saw.
        match self.client.owned::<Ship>() {
            Some(ship) => _ = self.use_guns(ship),
            None => _ = self.use_hands(),
        }
        self.client.send();
        self.recorder.end(|| self.client.digest());
        self.resume_if_due();

        let (world, changed) = (&self.world, std::mem::take(&mut self.changed_land));
        let lit = |at| Some(LitChunk { blocks: world.blocks().chunk(at)?, light: world.light_of(at)? });
        let land = Vec::from_iter(changed.into_iter().map(|at| (at, lit(at))));
        land.iter().for_each(|(at, chunk)| {
            _ = if chunk.is_some() { self.shown_land.insert(*at) } else { self.shown_land.remove(at) }
        });
        Frame { stage: self.stage(), picture: self.picture(), happenings: self.happenings.drain(..).collect(), land }
    }

    /// Runs the game up to `now` with the last controls, so that the frame rate does not affect gameplay.
    pub fn keep_up(&mut self, now: Time) {
        self.recorder.begin(|| Move::KeepUp(now.since(Time::ZERO)));
        if now.since(self.controls_given_at) > CONTROLS_TIMEOUT {
            self.controls = Controls::default();
        }
        self.advance(now);
        self.client.send();
        self.recorder.end(|| self.client.digest());
        self.resume_if_due();
    }

    /// Starts leaving. Go on calling [`keep_up`](Self::keep_up) until the stage is [`Stage::Over`], and for a moment
    /// longer.
    pub fn leave(&mut self) {
        self.recorder.begin(|| Move::Leave);
        self.client.leave();
        self.recorder.end(|| self.client.digest());
    }

    fn stage(&self) -> Stage {
        match self.client.status() {
            _ if let Some(system) = self.client.destination() => Stage::Jumping(Printable(system).to_string()),
            _ if let Some(reason) = self.client.interruption() => Stage::Resuming(reason.into()),
            Status::Joining => Stage::Joining,
            Status::Joined(_) if self.body().is_some() => Stage::Playing,
            Status::Joined(_) => Stage::Loading(self.world.progress()),
            Status::Refused(refusal) => Stage::Over(Some(refusal.to_string())),
            Status::Disconnected(tradelane::Disconnect::Left) => Stage::Over(None),
            Status::Disconnected(reason) => Stage::Over(Some(reason.to_string())),
        }
    }

    pub(super) fn body(&self) -> Option<NetId> {
        self.client.owned::<Character>()
    }

    fn advance(&mut self, now: Time) {
        self.now = now;
        self.client.receive(now);
        self.take_notices();
        // The server disconnects a client that cannot follow its world, with this error as the reason.
        self.world.update(&mut self.client).ok();
        self.changed_land.extend(self.world.changed());
        self.camera.align_with_body(&self.client);
        while self.client.next_tick().is_some() {
            let Some(body) = self.body() else { continue };
            let steered = match self.client.owned::<Ship>() {
                Some(ship) => self.fly(ship),
                None => self.walk(body),
            };
            // Prediction fails only for an entity that the server has just taken away, or with too many bolts.
            steered.and_then(|()| self.physics.predict(&mut self.client, body)).ok();
        }
        self.take_notices();
        self.sampler.poll(&self.client, now).into_iter().for_each(|sample| self.emit(Happening::Measured(sample)));
    }

    fn take_notices(&mut self) {
        while let Some(notice) = self.client.poll() {
            self.world.notice(&notice);
            self.physics.notice(&notice, &self.client);
            match self.commands.notice(&notice) {
                Some(line) => self.emit(Happening::Said(line)),
                None => self.report(notice),
            }
        }
        self.report_bursts();
    }

    fn apply_deed(&mut self, deed: Deed) {
        match deed {
            Deed::Accept if self.offer().is_none() && self.aboard().is_none() => {
                self.emit(Happening::Refused("go nearer to a ship, a counter or a chest".into()));
            }
            Deed::Accept => _ = self.accept_offer(),
            Deed::Ride => _ = self.nearest_ship().and_then(|ship| self.act(Some(ship), &Ask::Ride)),
            Deed::Autopilot => {
                let is_on = self.client.owned::<Ship>().map(|ship| self.client.is_driven(ship));
                is_on.and_then(|is_on| self.act(None, &Ask::Autopilot(!is_on)));
            }
            Deed::Respawn => _ = self.act(None, &Ask::Respawn).inspect(|_| self.camera.look.pitch_deg = 0.0),
            Deed::Select(slot) => _ = self.select(slot),
            Deed::Take(side, slot, portion) => _ = self.take((side, slot), portion),
            Deed::Put(side, slot, portion) => _ = self.put((side, slot), portion),
            Deed::Shift(side, slot) => _ = self.shift((side, slot)),
            Deed::Drop(slot, portion) => _ = self.toss(slot, portion),
            Deed::Close => self.close(),
            Deed::Type(line) => self.submit(&line),
            Deed::See(distance) => self.world.set_view_distance(distance),
            Deed::Feel(link) => self.set_test_link(link),
            Deed::Inspect(is_on) if is_on != self.is_inspecting => {
                self.is_inspecting ^= self.client.send_event(&WatchRewinds(is_on)).is_ok();
            }
            Deed::Inspect(_) => {}
            Deed::MoveCargo => _ = self.move_cargo(),
            Deed::Trade(order) => _ = self.trade(order),
        }
    }

    pub(super) fn set_test_link(&mut self, link: TestLink) {
        self.link = link;
        self.switch.set(link.faults());
    }

    /// Sends an action of the character's. If the action's prediction refuses it, the player is told why.
    pub(super) fn act(&mut self, target: Option<NetId>, action: &impl Action) -> Option<ActionId> {
        let outcome = match (self.body()?, target) {
            (body, Some(target)) => self.client.act_at(body, target, action),
            (body, None) => self.client.act(body, action),
        };
        if let Err(ActionError::Refused(reason)) = &outcome {
            self.emit(Happening::Refused(reason.clone()));
        }
        outcome.ok()
    }
}
