//! Human players' clients, driven as a window would drive them.

use glam::Vec2;

use super::*;
use crate::player::{Controls, Deed, Happening, Me, Picture, Session, Stage};

pub struct Seat {
    pub session: Session,
    pub controls: Controls,
    pub deeds: Vec<Deed>,
    /// The session renders one frame in this many ticks.
    pub ticks_per_frame: u64,
    pub stages: Vec<Stage>,
    pub picture: Picture,
    pub happenings: Vec<Happening>,
}

pub struct Table {
    pub play: Play,
    pub seats: Vec<Seat>,
    pub ticks: u64,
}

impl Seat {
    pub fn me(&self) -> &Me {
        self.picture.me.as_ref().unwrap()
    }

    pub fn take<T>(&mut self, pick: impl FnMut(Happening) -> Option<T>) -> Vec<T> {
        self.happenings.drain(..).filter_map(pick).collect()
    }

    pub fn aim_at(&mut self, point: DVec3) {
        let Me { eye, cockpit, .. } = self.me();
        let angles = |way: DVec3| Vec2::new((-way.x).atan2(-way.z) as f32, way.normalize().y.asin() as f32);
        let radians = match cockpit {
            Some(_) => angles(eye.rotation.conjugate() * (point - eye.position)),
            None => angles(point - eye.position) - angles(eye.rotation * DVec3::NEG_Z),
        };
        self.controls.turn_deg = radians.map(f32::to_degrees);
    }

    pub fn ship(&self) -> Ship {
        self.me().cockpit.unwrap().ship
    }

    pub fn refusals(&mut self) -> Vec<String> {
        self.take(|one| if let Happening::Refused(reason) = one { Some(reason) } else { None })
    }
}

impl Table {
    pub fn new(link: Link, names: &[&str]) -> Self {
        Self::at(Play::new(1, Gait::default()), link, names)
    }

    pub fn at(play: Play, link: Link, names: &[&str]) -> Self {
        let seat = |name: &&str| {
            let (network, (transport, _)) = (play.network.clone(), play.network.connect(link));
            let session =
                Session::new(key_for(name).login_as(name), ViewDistance::new(2), transport, move || network.now());
            let (controls, deeds, stages, picture, happenings) = Default::default();
            Seat { session: session.unwrap(), controls, deeds, ticks_per_frame: 1, stages, picture, happenings }
        };
        let mut table = Self { seats: names.iter().map(seat).collect(), play, ticks: 0 };
        table.until(20, |table| table.seats.iter().all(|seat| seat.picture.me.is_some()));
        table.run(2.0);
        table
    }

    pub fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds * 60.0).round() as u32 {
            self.play.run(1.01 / 60.0);
            for seat in &mut self.seats {
                if !self.ticks.is_multiple_of(seat.ticks_per_frame) {
                    seat.session.keep_up(self.play.network.now());
                    continue;
                }
                let frame = seat.session.frame(self.play.network.now(), seat.controls, seat.deeds.drain(..));
                (seat.controls.turn_deg, seat.picture) = (Vec2::ZERO, frame.picture);
                seat.stages.push(frame.stage);
                seat.happenings.extend(frame.happenings);
            }
            self.ticks += 1;
        }
    }

    #[track_caller]
    pub fn until(&mut self, most_s: u32, is_done: impl Fn(&Self) -> bool) {
        assert!((0..most_s * 10).any(|_| (self.run(0.1), is_done(self)).1), "it did not happen in {most_s} s");
    }

    pub fn perform(&mut self, deeds: impl IntoIterator<Item = Deed>) {
        self.seats[0].deeds.extend(deeds);
        self.run(1.5);
    }

    pub fn stand(&mut self, seat: usize, feet: DVec3, facing: DVec3) {
        self.play.server().command(self.seats[seat].me().body, &CharacterCommand::Teleport(feet)).unwrap();
        self.run(1.5);
        self.seats[seat].aim_at(facing);
        self.run(0.5);
    }

    pub fn click(&mut self, controls: Controls) {
        self.seats[0].controls = controls;
        self.run(1.0 / 60.0);
        self.seats[0].controls = Controls::default();
        self.run(1.5);
    }

    /// Saves, and brings the same players to a new server.
    pub fn restart(mut self, link: Link, names: &[&str]) -> Self {
        let disk = Disk::default();
        self.play.save_to(&disk);
        assert!(Audit::of_save(&disk.0.lock().unwrap()).unwrap().ok);
        Self::at(Play::open_saved(&disk), link, names)
    }

    /// Has a player take the helm of the ship on a pad.
    pub fn take_ship(&mut self, seat: usize, pad: u8) {
        let ship = Town::FIRST.pad(pad);
        self.stand(seat, ship.with_y(0.0) + DVec3::Z * 5.0, ship);
        self.seats[seat].deeds.push(Deed::Accept);
        self.until(10, |table| table.seats[seat].me().cockpit.is_some());
    }

    /// Puts a pilot's ship at rest somewhere, and has the pilot look along it.
    pub fn move_ship(&mut self, seat: usize, position: DVec3, facing: DVec3) {
        let (ship, rotation) = (self.seats[seat].me().cockpit.unwrap().entity, glam::DQuat::IDENTITY);
        self.play.server().command(ship, &ShipCommand::Teleport { position, rotation }).unwrap();
        self.run(1.5);
        self.seats[seat].aim_at(position + facing * 1e6);
        self.run(4.0);
    }

    pub fn truth<C: Component>(&self, seat: usize) -> &C {
        self.play.truth(self.seats[seat].me().body).unwrap()
    }
}

pub const AHEAD: Controls = Controls { stick: Vec2::Y, ..Controls::NONE };
pub const PRIMARY: Controls = Controls { primary: true, ..Controls::NONE };
pub const SECONDARY: Controls = Controls { secondary: true, ..Controls::NONE };
