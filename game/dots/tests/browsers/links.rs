//! A browser beside a desktop, both through `tradelane-netem`.

use super::*;

in_each_browser!(inputs_are_on_time_on_bad_links);

const SETTLE: Duration = Duration::from_secs(10);
const MEASURE: Duration = Duration::from_secs(30);

/// The share of inputs that were on time between two reports, and the corrections a minute.
fn figures(before: &Value, after: &Value) -> (f64, f64) {
    let change = |key: &str| after[key].as_f64().unwrap() - before[key].as_f64().unwrap();
    assert!(change("inputs_due") > MEASURE.as_secs_f64() * 50.0, "{before} {after}");
    (change("inputs_on_time") / change("inputs_due"), change("corrections") * 60.0 / MEASURE.as_secs_f64())
}

fn inputs_are_on_time_on_bad_links(browser: &Browser) {
    // The proxy carries only UDP, so a WebSocket would win unfairly while WebTransport's handshake meets the loss.
    std::fs::write(
        SITE.join("no-websocket.html"),
        "<body><script>WebSocket = null</script><script type=module src=loader.js></script>",
    )
    .unwrap();
    for (link, least_on_time) in [("rough", 0.995), ("lossy", 0.95)] {
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let netem = Running::start(program("tradelane-netem").args([
            "--listen",
            "127.0.0.1:0",
            "--for",
            "10m",
            "--to",
            &udp,
            link,
        ]));
        let through = netem.word_after("Listening on ");
        let served = Served::start_in(
            Path::new(env!("CARGO_TARGET_TMPDIR")),
            [&udp, "127.0.0.1:0"],
            &format!("--web-udp-address {through}"),
        );
        let native = Native::join(&through);
        // A browser gives up on a handshake after some seconds, which at 50% loss it often needs.
        let has_joined = |_: &u32| {
            browser.open(&format!("{}/no-websocket.html?name=Ada", served.page));
            browser.wait_for("texts('#error').length > 0 || texts('#text').join().includes('\"Ada\"')");
            browser.value("texts('#error').length") == 0
        };
        let attempts = (1..=12).find(has_joined).expect("it never joined");
        std::thread::sleep(SETTLE);

        let measure = |_| {
            let before = [report(browser), native.report()];
            std::thread::sleep(MEASURE);
            let after = [report(browser), native.report()];
            for (before, after) in before.iter().zip(&after) {
                let ((on_time, corrections), lead_ms, transport) =
                    (figures(before, after), &after["input_lead_ms"], &after["transport"]);
                println!(
                    "{link}, {transport}: {on_time:.4} on time, {corrections:.0} corrections a minute, a lead of {lead_ms} ms"
                );
            }
            assert_eq!(after[0]["transport"], "webtransport");
            figures(&before[0], &after[0]).0
        };
        println!("{link}: joined at attempt {attempts}");
        // One pause of the whole machine for 0.15 s would miss the target, so there is a second try.
        assert!((0..2).map(measure).any(|on_time| on_time >= least_on_time), "on {link}");
    }
}
