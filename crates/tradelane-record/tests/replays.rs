//! A small game on a bad link, recorded at both ends.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::*;
use tradelane_record::{Recorder, RecordingError, Replay, ReplayStats};
use tradelane_sim::{Link, Network};

const FRAMES: u64 = 300;

#[derive(Replicate, Default)]
struct Walker(i32);

impl Predicted for Walker {
    type Input = i8;
    type Context = i32;

    fn step(&mut self, stick: &i8, step: &mut Step<i32>) {
        self.0 += i32::from(*stick) * step.context;
    }
}

fn protocol() -> Protocol {
    Protocol::new().predicted::<Walker>()
}

/// A file with room for so many bytes.
#[derive(Clone)]
struct Disk(Arc<Mutex<Vec<u8>>>, usize);

impl Disk {
    fn new(room: usize) -> Self {
        Self(Arc::default(), room)
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.0.lock().unwrap();
        match bytes.len().min(self.1 - file.len()) {
            0 => Err(io::ErrorKind::StorageFull.into()),
            len => file.write(&bytes[..len]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Host(Server, Vec<(NetId, Walker)>);

impl Host {
    fn new(transport: impl Transport) -> Self {
        let mut server = Server::new(protocol(), ServerConfig::default()).unwrap();
        server.add_transport(transport);
        Self(server, Vec::new())
    }

    fn frame(&mut self, now: Duration, speed: i32) -> Digest {
        let Self(server, walkers) = self;
        server.receive(now);
        while let Some(notice) = server.poll() {
            let ServerNotice::Joined(player) = notice else { continue };
            walkers.push((server.spawn().unwrap(), Walker(0)));
            server.set_owner(walkers[0].0, player).unwrap();
        }
        while server.next_tick().is_some() {
            walkers.iter_mut().for_each(|(entity, walker)| server.step(*entity, walker, &speed).unwrap());
        }
        server.send();
        server.digest()
    }
}

fn client_frame(client: &mut Client, (now, stick): (Duration, i8)) -> Digest {
    client.receive(now);
    while client.next_tick().is_some() {
        let Some(me) = client.owned::<Walker>() else { continue };
        client.set_input(me, &stick).and(client.predict::<Walker>(me, &1)).unwrap();
    }
    client.send();
    client.digest()
}

/// Returns the errors that recording gave, and where the walker ended.
fn record([for_server, for_client]: [Disk; 2]) -> (Vec<RecordingError>, i32) {
    let (network, mut errors) = (Network::new(1), Vec::new());
    let [of_server, of_client] = [for_server, for_client].map(|disk| Recorder::start(disk, "walk", &7).unwrap());
    let login = ClientConfig { credentials: Credentials::new(|_| b"signed".into()), ..Default::default() };
    let (mut host, transport) = (Host::new(of_server.tap(network.listen())), network.connect(Link::rough()).0);
    let mut client = Client::new(protocol(), of_client.tap_login(login), of_client.tap(transport)).unwrap();
    for frame in 0..FRAMES {
        network.advance(Duration::from_millis(17));
        let (now, stick) = (network.now().since(Time::ZERO), (frame / 20 % 3) as i8);
        of_server.begin(&now);
        errors.extend(of_server.end(host.frame(now, 1)).err());
        of_client.begin(&(now, stick));
        errors.extend(of_client.end(client_frame(&mut client, (now, stick))).err());
    }
    (errors, host.1[0].1.0)
}

fn recordings() -> ([Vec<u8>; 2], i32) {
    let disks = [(); 2].map(|()| Disk::new(usize::MAX));
    let (errors, place) = record(disks.clone());
    assert!(errors.is_empty() && place > 100);
    (disks.map(|disk| disk.bytes()), place)
}

fn replay_server(bytes: &[u8], speed: i32) -> Result<(ReplayStats, Host), RecordingError> {
    let (mut replay, 7u8) = Replay::open(bytes, "walk")? else { panic!("it has another setup") };
    let mut host = Host::new(replay.transports().take()?);
    while let Some(now) = replay.next_input()? {
        replay.check(host.frame(now, speed))?;
    }
    Ok((replay.stats(), host))
}

fn replay_client(bytes: &[u8], login: ClientConfig) -> Result<ReplayStats, RecordingError> {
    let (mut replay, _): (_, u8) = Replay::open(bytes, "walk")?;
    let mut client = Client::new(protocol(), replay.transports().login(login), replay.transports().take()?).unwrap();
    while let Some(input) = replay.next_input()? {
        replay.check(client_frame(&mut client, input))?;
    }
    Ok(replay.stats())
}

fn error<T>(outcome: Result<T, RecordingError>) -> String {
    outcome.err().unwrap().to_string()
}

#[test]
fn both_ends_replay_step_for_step_and_a_client_needs_no_key() {
    let ([server, client], place) = recordings();
    let (stats, Host(server, walkers)) = replay_server(&server, 1).unwrap();
    assert_eq!((stats.steps, stats.is_cut_short, walkers[0].1.0), (FRAMES, false, place));
    assert_eq!(stats.bytes_in, server.traffic().received.bytes);
    assert!(replay_client(&client, ClientConfig::default()).unwrap().datagrams_in > 100);
}

#[test]
fn a_game_that_does_something_else_is_told_where() {
    let ([server, client], _) = recordings();
    assert!(matches!(replay_server(&server, 2), Err(RecordingError::Diverged { step: 30..100, what: "its state" })));
    assert!(error(replay_client(&client, ClientConfig::named("Eve"))).ends_with("in what it sent"));
}

#[test]
fn a_file_that_is_cut_anywhere_replays_up_to_there_and_a_changed_byte_is_found() {
    let ([whole, _], _) = recordings();
    for at in (100..whole.len()).step_by(89) {
        let (stats, _) = replay_server(&whole[..at], 1).unwrap();
        assert!(
            stats.steps < FRAMES && (stats.is_cut_short || replay_server(&whole[..at - 1], 1).unwrap().0.is_cut_short)
        );
        let mut changed = whole.clone();
        changed[at] ^= 0x40;
        assert_eq!(error(replay_server(&changed, 1)), format!("step {} is damaged", stats.steps + 1));
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let ([server, client], _) = recordings();
    assert_eq!(error(replay_server(b"", 1)), "it is not a recording");
    assert_eq!(error(replay_server(&server[..30], 1)), "it is cut short before its first step");
    assert!(error(replay_server(b"tradelane recording 2\n", 1)).contains("version 2"));
    assert_eq!(error(Replay::open::<u8>(&server[..], "chess")), "it is a recording of another game, `walk`");
    assert!(error(replay_server(&client, 1)).starts_with("step 1 does not fit this game"));
}

#[test]
fn a_full_disk_is_reported_once_and_ends_the_recording_but_not_the_game() {
    let disk = Disk::new(5000);
    let (errors, place) = record([disk.clone(), Disk::new(usize::MAX)]);
    assert!(matches!(errors[..], [RecordingError::Io(_)]) && place == recordings().1);
    assert!(replay_server(&disk.bytes(), 1).unwrap().0.steps > 20);
}

#[test]
fn the_step_that_panics_is_in_the_file() {
    let disk = Disk::new(usize::MAX);
    let crash = || {
        let recorder = Recorder::start(disk.clone(), "walk", &()).unwrap();
        recorder.begin(&"the fatal input");
        panic!("the game's bug");
    };
    assert!(catch_unwind(AssertUnwindSafe(crash)).is_err());
    let bytes = disk.bytes();
    let (mut replay, ()) = Replay::open(&bytes[..], "walk").unwrap();
    assert_eq!(replay.next_input().unwrap(), Some(String::from("the fatal input")));
    assert!(replay.stats().is_cut_short);
}

#[test]
fn a_file_of_version_1_opens_whole() {
    // To make the fixture of a new version, name a file for it.
    if let Some(path) = std::env::var_os("TRADELANE_KEEP_RECORDING") {
        std::fs::write(path, &recordings().0[1]).unwrap();
    }
    let (mut replay, setup): (_, u8) = Replay::open(&include_bytes!("version-1.rec")[..], "walk").unwrap();
    let (mut transport, mut sticks) = (replay.transports().take().unwrap(), 0);
    while let Some((_, stick)) = replay.next_input::<(Duration, u32)>().unwrap() {
        while transport.poll().is_some() {}
        sticks += stick;
    }
    assert_eq!((setup, sticks, replay.stats().steps), (7, 300, FRAMES));
    assert!(replay.stats().datagrams_in > 100);
}

/// A transport whose second peer has longer headers than the others.
struct TwoPaths;

impl Transport for TwoPaths {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        None
    }

    fn send(&mut self, _: PeerId, _: &[u8]) {}

    fn close(&mut self, _: PeerId) {}

    fn path_to(&self, peer: PeerId) -> PathProperties {
        if peer == PeerId(2) { STREAM } else { PathProperties::default() }
    }
}

const STREAM: PathProperties =
    PathProperties { overhead_bytes: Some(88), max_datagram_bytes: 900, kind: PathKind::Reliable };

#[test]
fn a_replay_has_the_path_that_each_peer_of_each_transport_had() {
    let paths = |transport: &dyn Transport| [1, 2, 2].map(|peer| transport.path_to(PeerId(peer)));
    let expected = [[PathProperties::default(), STREAM, STREAM], [PathProperties::default(); 3]];
    let disk = Disk::new(usize::MAX);
    let recorder = Recorder::start(disk.clone(), "walk", &7).unwrap();
    let (first, second) = (recorder.tap(TwoPaths), recorder.tap(Network::new(1).listen()));
    for step in 0..2 {
        recorder.begin(&step);
        assert_eq!([paths(&first), paths(&second)], expected);
        recorder.end(Digest(0)).unwrap();
    }

    let bytes = disk.bytes();
    let (mut replay, _): (_, u8) = Replay::open(&bytes[..], "walk").unwrap();
    let [first, second] = [(); 2].map(|()| replay.transports().take().unwrap());
    for step in 0..2 {
        assert_eq!(replay.next_input().unwrap(), Some(step));
        assert_eq!([paths(&first), paths(&second)], expected);
    }
}
