//! The workloads through the real binary. Their counts are exact for a seed, so they guard
//! against regressions; their times are left alone.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::process::Command;

use serde_json::Value;

fn bench(args: &[&str]) -> Value {
    let output = Command::new(env!("CARGO_BIN_EXE_tradelane-bench")).args(args).arg("--json").output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn number(figures: &Value, key: &str) -> f64 {
    figures[key].as_f64().unwrap_or_else(|| panic!("no {key} in {figures}"))
}

/// Bodies that tumble round circles, one after another.
fn recording() -> String {
    let mut csv = String::from("tick,id,event,x,y,z,qx,qy,qz,qw,vx,vy,vz\n");
    for tick in (0..900).step_by(2) {
        for id in (0..8).filter(|id| (id * 100..=id * 100 + 300).contains(&tick)) {
            let event = [(0, "spawn"), (300, "despawn")]
                .iter()
                .find(|(at, _)| tick == id * 100 + at)
                .map_or("move", |(_, event)| event);
            let (sin, cos) = (f64::from(tick + id * 17) / 30.0).sin_cos();
            let (x, y) = (cos * 20.0, sin * 20.0);
            writeln!(csv, "{tick},{id},{event},{x},{y},1,{},0,{},{cos},{},{x},0", sin * 0.6, sin * 0.8, -y).unwrap();
        }
    }
    csv
}

#[test]
fn motion_is_right_on_every_link() {
    let path = format!("{}/circles.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, recording()).unwrap();
    for link in ["clean", "typical", "rough", "lossy"] {
        let figures = bench(&["motion", &path, "--link", link]);
        assert!(number(&figures, "states_checked") > number(&figures, "rows") * 0.4, "{link}: {figures}");
        assert!(number(&figures, "bytes_per_update") <= if link == "clean" { 11.0 } else { 14.0 }, "{link}: {figures}");
    }
}

/// A workload's arguments, and the range of each of its counts.
type Guard<'a> = (&'a str, &'a [(&'static str, RangeInclusive<f64>)]);

const ALL_SENT: (&str, RangeInclusive<f64>) = ("updates_sent", 0.98..=1.1);
/// On a bad link, buffers go on meeting new worst cases for a while.
const FEW_ALLOCATIONS: (&str, RangeInclusive<f64>) = ("allocations_per_tick", 0.0..=40.0);

fn hold(guards: &[Guard]) {
    for (args, counts) in guards {
        let figures = bench(&args.split(' ').collect::<Vec<_>>());
        for (key, allowed) in *counts {
            assert!(allowed.contains(&number(&figures, key)), "{args}: {key} is not within {allowed:?} in {figures}");
        }
    }
}

#[test]
fn a_pair_takes_few_bytes_and_is_never_corrected() {
    hold(&[(
        "pair",
        &[
            ("down_bytes_per_s", 300.0..=500.0),
            ("up_bytes_per_s", 400.0..=565.0),
            ("corrections", 0.0..=0.0),
            ("inputs_on_time", 1.0..=1.0),
        ],
    )]);
}

fn feels_as_it_should(body: &str, lossy_jump_m: f64) {
    let keys = [
        "inputs_on_time",
        "input_lead_ms",
        "corrections_per_min",
        "max_jump_m",
        "extrapolated_frames",
        "view_delay_ms",
        "hit_agreement",
    ];
    for (link, allowed) in [
        ("clean", [1.0..=1.0, 0.0..=25.0, 0.0..=0.0, 0.0..=0.0, 0.0..=0.0, 45.0..=55.0, 1.0..=1.0]),
        ("rough", [0.999..=1.0, 0.0..=65.0, 0.0..=1.0, 0.0..=0.05, 0.0..=0.005, 45.0..=85.0, 0.995..=1.0]),
        ("lossy", [0.997..=1.0, 0.0..=170.0, 0.0..=5.0, 0.0..=lossy_jump_m, 0.0..=0.02, 45.0..=220.0, 0.98..=1.0]),
    ] {
        let always = [("absorbed_in_half_s", 0.9..=1.0), ("shots_inside", 0.4..=0.6), ("bumps", 0.0..=0.0)];
        let counts: Vec<_> = keys.into_iter().zip(allowed).chain(always).collect();
        hold(&[(&format!("feel --body {body} --link {link}"), &counts)]);
    }
}

#[test]
fn a_character_feels_as_it_should_on_terrain() {
    feels_as_it_should("character --terrain", 0.10);
}

#[test]
fn a_character_feels_as_it_should_on_every_link() {
    feels_as_it_should("character", 0.10);
}

#[test]
fn a_ship_feels_as_it_should_on_every_link() {
    feels_as_it_should("ship", 0.25);
}

#[test]
fn a_dogfight_has_long_replays_with_collisions_and_converges() {
    hold(&[(
        "dogfight",
        &[("ticks_per_replay", 30.0..=33.0), ("replays", 30.0..=600.0), ("bumps_per_replay", 0.1..=2.0)],
    )]);
}

#[test]
fn props_take_few_bytes_while_they_tumble_and_none_asleep() {
    let counts = [("awake", 850.0..=900.0), ("bytes_per_update", 5.0..=7.2), ("asleep_entity_bytes_per_s", 0.0..=0.0)];
    hold(&[("props", &counts)]);
}

#[test]
fn dense_shares_its_encodings_and_allocates_for_no_entity_or_packet() {
    hold(&[
        (
            "dense --ticks 1000",
            &[
                ("bytes_per_update", 4.0..=4.8),
                ("encodes_per_tick", 1000.0..=1001.0),
                ("packets_per_tick", 64.0..=80.0),
                ("allocations_per_tick", 0.0..=1.0),
                ("client_allocations_per_tick", 0.0..=1.0),
                ("work_per_tick", 16_000.0..=34_000.0),
                ("updates_shown", 1.0..=1.0),
            ],
        ),
        (
            "dense --ticks 150 --link typical",
            &[("bytes_per_update", 4.0..=5.1), ("encodes_per_tick", 1000.0..=1500.0), ALL_SENT, FEW_ALLOCATIONS],
        ),
        (
            "dense --ticks 150 --link rough",
            &[("bytes_per_update", 4.0..=5.3), ("encodes_per_tick", 1000.0..=3500.0), ALL_SENT, FEW_ALLOCATIONS],
        ),
    ]);
}

#[test]
fn a_crowd_costs_its_changes_and_an_idle_one_nothing() {
    hold(&[
        (
            "crowd --ticks 150",
            &[
                ALL_SENT,
                ("entities_seen", 280.0..=380.0),
                ("bytes_per_update", 4.0..=5.5),
                ("encodes_per_tick", 1900.0..=2150.0),
                ("packets_per_tick", 100.0..=100.0),
                ("allocations_per_tick", 0.0..=5.0),
                ("work_per_tick", 6000.0..=50_000.0),
                #[cfg(target_os = "linux")]
                ("peak_rss_mib", 10.0..=48.0),
            ],
        ),
        (
            "crowd --ticks 150 --link rough",
            &[("bytes_per_update", 4.0..=6.0), ("encodes_per_tick", 1900.0..=4000.0), ALL_SENT, FEW_ALLOCATIONS],
        ),
        (
            "idle --ticks 150",
            &[
                ("encodes_per_tick", 0.0..=0.0),
                ("work_per_tick", 0.0..=0.0),
                ("bytes_per_tick", 0.0..=1100.0),
                ("allocations_per_tick", 0.0..=1.0),
            ],
        ),
    ]);
}

/// Every player walks, hears, and hits what it aims at, and none is corrected.
const WELL_PLAYED: [(&str, RangeInclusive<f64>); 6] = [
    ("updates_shown", 0.99..=1.0),
    ("footsteps_heard", 0.99..=1.01),
    ("player_speed_m_per_s", 4.99..=5.01),
    ("shots_per_s", 0.95..=1.05),
    ("shots_hit", 1.0..=1.0),
    ("corrections_per_min", 0.0..=0.0),
];

/// Each shot takes about ten allocations on the server, and twenty on its client. A tick of this battle has two shots, 60
/// bodies, six footsteps and 120 packets.
#[test]
fn a_played_tick_allocates_for_no_entity_packet_or_footstep() {
    let counts = [
        ("allocations_per_tick", 0.0..=22.0),
        ("client_allocations_per_tick", 0.0..=0.8),
        ("encodes_per_tick", 120.0..=121.0),
        ("bytes_per_update", 4.0..=6.0),
    ];
    hold(&[("battle --clients 60", &[&counts[..], &WELL_PLAYED].concat())]);
}

#[test]
fn a_played_crowd_costs_its_changes() {
    let counts = [
        ("encodes_per_tick", 2000.0..=2250.0),
        ("bytes_per_update", 5.0..=6.3),
        ("work_per_tick", 6000.0..=50_000.0),
        ("allocations_per_tick", 0.0..=45.0),
        ("client_allocations_per_tick", 0.0..=9.0),
        #[cfg(target_os = "linux")]
        ("peak_rss_mib", 10.0..=85.0),
    ];
    hold(&[("crowd --played --ticks 90", &[&counts[..], &WELL_PLAYED].concat())]);
}

#[test]
fn bevys_threads_send_the_same_datagrams_as_one_thread() {
    let digest = |threads| {
        bench(&["battle", "--clients", "190", "--ticks", "20", "--link", "typical", "--threads", threads])["datagrams_digest"].clone()
    };
    let one = digest("1");
    assert!(one.is_string() && one == digest("3"));
}

#[test]
fn a_link_that_holds_updates_back_is_told_apart() {
    let args = ["dense", "--clients", "2", "--ticks", "30", "--link", "delay 50ms rate 500kbit"];
    let output = Command::new(env!("CARGO_BIN_EXE_tradelane-bench")).args(args).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("of the updates were shown"), "{output:?}");
}

/// Generated hills, in the format of recorded terrain.
fn terrain_file(name: &str, damage: impl FnOnce(&mut Vec<u8>)) -> String {
    use std::io::Write;
    use tradelane_voxel::{BlockPos, BlockTypes, ChunkPos, Generator, HillBlocks, Hills};

    let mut types = BlockTypes::default();
    let hills = Hills::new(HillBlocks::add_to(&mut types).unwrap(), 1);
    let places = ChunkPos::between(ChunkPos::new(0, -2, 0), ChunkPos::new(3, 1, 3));
    let chunks: std::collections::BTreeMap<_, _> = places.map(|at| (at, hills.generate(at))).collect();
    let cells = BlockPos::between(BlockPos::new(0, -64, 0), BlockPos::new(127, 63, 127));
    let id =
        |at: BlockPos| types.blocks().position(|block| block == chunks[&at.chunk()].get(at.cell())).unwrap() as u16;
    let mut bytes = [*b"VOXL", 128u32.to_le_bytes(), 128u32.to_le_bytes(), 128u32.to_le_bytes()].concat();
    bytes.extend(cells.flat_map(|at| id(at).to_le_bytes()));
    damage(&mut bytes);
    let path = format!("{}/{name}.voxl.gz", env!("CARGO_TARGET_TMPDIR"));
    let mut file = flate2::write::GzEncoder::new(std::fs::File::create(&path).unwrap(), flate2::Compression::fast());
    file.write_all(&bytes).unwrap();
    file.finish().unwrap();
    path
}

#[test]
fn terrain_is_coded_small_and_joined_within_the_upstream() {
    let file = terrain_file("hills", |_| {});
    let coded = bench(&["terrain", &file]);
    assert!(number(&coded, "chunks") == 64.0 && number(&coded, "share_of_zstd3") <= 0.45, "{coded}");
    let joined = bench(&["join", &file]);
    // Half of the upstream is left for chunks, after the second that joining takes.
    let most_s = 1.0 + 4.0 * number(&coded, "bytes") / 32_000.0;
    assert!(number(&joined, "seconds") <= most_s && number(&joined, "max_state_gap_ms") <= 70.0, "{most_s} {joined}");
    assert!((30_000.0..=64_000.0).contains(&number(&joined, "peak_wire_bytes_per_s")), "{joined}");
}

#[test]
fn a_bad_terrain_file_is_refused_with_its_cause() {
    type Damage = fn(&mut Vec<u8>);
    let cases: [(Damage, _); 3] = [
        (|bytes| bytes[0] = b'X', "does not start with VOXL"),
        (|bytes| bytes.truncate(100), "cells that its header says"),
        (|bytes| bytes[4..16].fill(0xff), "is not from 1 to"),
    ];
    for (damage, cause) in cases {
        let file = terrain_file("damaged", damage);
        let output = Command::new(env!("CARGO_BIN_EXE_tradelane-bench")).args(["terrain", &file]).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn a_swinging_mobile_link_is_filled_with_a_short_queue() {
    // From 0.6 to 6 Mbit/s and back every five seconds, with an outage of half a second in between.
    let (mut trace, mut owed_bytes) = (String::new(), 0.0);
    for millis in (1..20_000).filter(|millis| millis % 10_000 > 500) {
        owed_bytes += 75.0 + 675.0 * (f64::from(millis % 5000) / 2500.0 - 1.0).abs();
        if owed_bytes >= 1500.0 {
            owed_bytes -= 1500.0;
            writeln!(trace, "{millis}").unwrap();
        }
    }
    let path = format!("{}/swings.txt", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, trace).unwrap();
    let figures = bench(&["cellular", &path]);
    assert!(number(&figures, "used") > 0.85 && number(&figures, "queue_p95_ms") < 250.0, "{figures}");
}
