//! One connection of a person's, from joining to its end.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tradelane::{Action, ActionError, ActionId, Client, ClientConfig, NetId, Status, Time, Transport};
use tradelane_kit::{Cause, Character, CommandLine, Ship};
use tradelane_sim::{Impaired, LinkSwitch};
use tradelane_voxel::{Chunk, ChunkLight, ChunkPos, ClientWorld, Progress, ViewConfig, ViewDistance};

use super::afoot::Afoot;
use super::controls::Move;
use super::helm::AtHelm;
use super::items::Gathering;
use super::meter::Meter;
use super::sight::Sight;
use super::talk::{Local, command_line};
use super::{Controls, Deed, Happening, Picture, TestLink};
use crate::recording::{Sink, Subject, Tape};
use crate::rules::blocks::KINDS;
use crate::rules::physics::Physics;
use crate::rules::shows::WatchRewinds;
use crate::rules::{self, Ask};

/// With no frame for this long, the controls are taken to be let go of.
const CONTROLS_LAPSE: Duration = Duration::from_secs(1);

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
    /// The connection is ending, and any hosted world is being saved.
    Closing,
    /// With the reason, unless the player chose to leave.
    Over(Option<String>),
}

/// A chunk with its light, as they were at one time.
#[derive(Clone)]
pub struct LitChunk {
    /// Its blocks.
    pub blocks: Arc<Chunk>,
    /// Their light.
    pub light: ChunkLight,
}

/// All that there is to show of one frame.
pub struct Frame {
    /// How far the game has got.
    pub stage: Stage,
    /// The world as it is now.
    pub picture: Picture,
    /// Since the last frame, in order.
    pub happenings: Vec<Happening>,
    /// The chunks that have changed since the last frame, with `None` for one that has gone.
    pub land: Vec<(ChunkPos, Option<LitChunk>)>,
}

impl From<Stage> for Frame {
    fn from(stage: Stage) -> Self {
        Self { stage, picture: Picture::default(), happenings: Vec::new(), land: Vec::new() }
    }
}

/// A person's connection, with no clock or thread of its own. Call [`frame`](Self::frame) for each picture, and
/// [`keep_up`](Self::keep_up) between those that are far apart.
pub struct Session {
    pub(crate) client: Client,
    pub(super) world: ClientWorld,
    pub(super) physics: Physics,
    pub(super) now: Time,
    pub(super) controls: Controls,
    controls_given_at: Time,
    pub(super) sight: Sight,
    pub(super) afoot: Afoot,
    pub(super) helm: AtHelm,
    pub(super) gathering: Gathering,
    pub(super) commands: CommandLine<Local>,
    pub(super) link: TestLink,
    switch: LinkSwitch,
    tape: Tape,
    pub(super) meter: Meter,
    pub(super) is_inspecting: bool,
    pub(super) death: Option<Cause>,
    pub(super) pickups: BTreeSet<ActionId>,
    pub(super) torn_away: Vec<NetId>,
    pub(super) happenings: VecDeque<Happening>,
    changed_land: BTreeSet<ChunkPos>,
}

impl Session {
    /// Starts joining. `clock` must be the one whose readings it is given.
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
        let subject = || Subject::Player { name: login.name.clone(), view, at: now.since(Time::ZERO) };
        let tape = Tape::start(recording, subject)?;
        let transport = tape.tap(Impaired::new(transport, &switch, 1, clock));
        let client = Client::new(rules::protocol(), tape.tap_login(login), transport)?;
        Ok(Self { switch, tape, ..Self::around(client, view, now) })
    }

    pub(crate) fn around(client: Client, distance: ViewDistance, now: Time) -> Self {
        let world = ClientWorld::new(KINDS.types.clone(), ViewConfig { distance, ..Default::default() });
        Self {
            client,
            physics: Physics::new(world.blocks()),
            world,
            now,
            controls: Controls::default(),
            controls_given_at: now,
            sight: Sight::default(),
            afoot: Afoot::default(),
            helm: AtHelm::default(),
            gathering: Gathering::default(),
            commands: command_line(),
            link: TestLink::Direct,
            switch: LinkSwitch::default(),
            tape: Tape::default(),
            meter: Meter::default(),
            is_inspecting: false,
            death: None,
            pickups: BTreeSet::new(),
            torn_away: Vec::new(),
            happenings: VecDeque::new(),
            changed_land: BTreeSet::new(),
        }
    }

    /// Runs the game up to `now`, does what the player asks, and says what to show.
    pub fn frame(&mut self, now: Time, controls: Controls, deeds: impl IntoIterator<Item = Deed>) -> Frame {
        let deeds = Vec::from_iter(deeds);
        self.tape.begin(|| Move::Frame(now.since(Time::ZERO), controls, deeds.clone()));
        self.sight.turn(controls.turn_deg);
        self.afoot.hold(&controls);
        (self.controls, self.controls_given_at) = (controls, now);
        self.advance(now);
        deeds.into_iter().for_each(|deed| self.carry_out(deed));
        // Only here, so that a shot is judged by a picture that the player is shown.
        match self.client.owned::<Ship>() {
            Some(ship) => _ = self.use_guns(ship),
            None => _ = self.use_hands(),
        }
        self.client.send();
        self.tape.end(|| self.client.digest());

        let (world, changed) = (&self.world, std::mem::take(&mut self.changed_land));
        let lit = |at| Some(LitChunk { blocks: world.blocks().chunk(at)?, light: world.light_of(at)? });
        let land = changed.into_iter().map(|at| (at, lit(at))).collect();
        Frame { stage: self.stage(), picture: self.picture(), happenings: self.happenings.drain(..).collect(), land }
    }

    /// Runs the game up to `now`, with the controls as they were. So the frame rate does not decide how it plays.
    pub fn keep_up(&mut self, now: Time) {
        self.tape.begin(|| Move::KeepUp(now.since(Time::ZERO)));
        if now.since(self.controls_given_at) > CONTROLS_LAPSE {
            self.controls = Controls::default();
        }
        self.advance(now);
        self.client.send();
        self.tape.end(|| self.client.digest());
    }

    /// Starts leaving. Keep it up until its stage is [`Stage::Over`], and for a moment longer.
    pub fn leave(&mut self) {
        self.tape.begin(|| Move::Leave);
        self.client.disconnect();
        self.tape.end(|| self.client.digest());
    }

    fn stage(&self) -> Stage {
        match self.client.status() {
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
        self.sight.follow(&self.client);
        while self.client.next_tick().is_some() {
            let Some(body) = self.body() else { continue };
            let steered = match self.client.owned::<Ship>() {
                Some(ship) => self.fly(ship),
                None => self.walk(body),
            };
            // It fails only for what the server has just taken away, or with too many bolts to predict.
            steered.and_then(|()| self.physics.predict(&mut self.client, body)).ok();
        }
        self.take_notices();
        self.meter.follow(&self.client, now).into_iter().for_each(|sample| self.tell(Happening::Measured(sample)));
    }

    fn take_notices(&mut self) {
        while let Some(notice) = self.client.poll() {
            self.world.notice(&notice);
            self.physics.notice(&notice, &self.client);
            match self.commands.notice(&notice) {
                Some(line) => self.tell(Happening::Said(line)),
                None => self.report(notice),
            }
        }
        self.report_bursts();
    }

    fn carry_out(&mut self, deed: Deed) {
        match deed {
            Deed::Accept => _ = self.accept_offer(),
            Deed::Ride => _ = self.nearest_ship().and_then(|ship| self.act(Some(ship), &Ask::Ride)),
            Deed::Autopilot => {
                let is_on = self.client.owned::<Ship>().map(|ship| self.client.is_driven(ship));
                is_on.and_then(|is_on| self.act(None, &Ask::Autopilot(!is_on)));
            }
            Deed::Respawn => _ = self.act(None, &Ask::Respawn).inspect(|_| self.sight.look.pitch_deg = 0.0),
            Deed::Select(slot) => _ = self.select(slot),
            Deed::Take(side, slot, portion) => _ = self.take((side, slot), portion),
            Deed::Put(side, slot, portion) => _ = self.put((side, slot), portion),
            Deed::Shift(side, slot) => _ = self.shift((side, slot)),
            Deed::Drop(slot, portion) => _ = self.toss(slot, portion),
            Deed::Close => self.close(),
            Deed::Type(line) => self.submit(&line),
            Deed::See(distance) => self.world.set_view_distance(distance),
            Deed::Feel(link) => self.feel(link),
            Deed::Inspect(is_on) if is_on != self.is_inspecting => {
                self.is_inspecting ^= self.client.send_event(&WatchRewinds(is_on)).is_ok();
            }
            Deed::Inspect(_) => {}
        }
    }

    pub(super) fn feel(&mut self, link: TestLink) {
        self.link = link;
        self.switch.set(link.faults());
    }

    /// Has the character take an action. If its prediction refuses, the player is told why.
    pub(super) fn act(&mut self, target: Option<NetId>, action: &impl Action) -> Option<ActionId> {
        let outcome = match (self.body()?, target) {
            (body, Some(target)) => self.client.act_at(body, target, action),
            (body, None) => self.client.act(body, action),
        };
        if let Err(ActionError::Refused(reason)) = &outcome {
            self.tell(Happening::Refused(reason.clone()));
        }
        outcome.ok()
    }
}
