//! The workloads through the real binary. Their byte counts are exact for a seed, so they guard
//! against regressions; their times are left alone.

use std::fmt::Write;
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

#[test]
fn a_pair_is_never_corrected_on_a_clean_link() {
    let figures = bench(&["pair"]);
    assert_eq!((number(&figures, "corrections"), number(&figures, "inputs_on_time")), (0.0, 1.0));
    assert!(number(&figures, "down_bytes_per_s") <= 600.0 && number(&figures, "up_bytes_per_s") <= 600.0, "{figures}");
}

#[test]
fn dense_encodes_each_mover_once_for_all_clients() {
    let figures = bench(&["dense"]);
    assert!(
        (1000.0..1001.0).contains(&number(&figures, "encodes_per_tick")) && number(&figures, "updates_shown") == 1.0,
        "{figures}"
    );
    assert!(number(&figures, "bytes_per_update") <= 7.0, "{figures}");
}

#[test]
fn a_crowd_sees_its_surroundings_and_an_idle_one_encodes_nothing() {
    let (crowd, idle) = (bench(&["crowd"]), bench(&["idle"]));
    assert!(
        (280.0..380.0).contains(&number(&crowd, "entities_seen")) && number(&crowd, "bytes_per_update") <= 8.5,
        "{crowd}"
    );
    assert_eq!(number(&idle, "encodes_per_tick"), 0.0);
}
