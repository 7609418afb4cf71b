//! Playing by each transport, and going on through what happens to a tab and to a server.

use super::*;

in_each_browser!(
    a_browser_and_a_desktop_see_each_other_move_with_no_corrections,
    limits_metrics_and_recordings_take_in_a_browser,
    with_udp_blocked_it_joins_within_3_s,
    it_survives_a_hidden_tab_and_a_server_that_is_killed,
);

/// Each transport, with the flags that lead to it.
fn transports() -> (UdpSocket, [(&'static str, String); 2]) {
    let (socket, flag) = blocked_udp();
    (socket, [("webtransport", String::new()), ("websocket", flag)])
}

fn a_browser_and_a_desktop_see_each_other_move_with_no_corrections(browser: &Browser) {
    let (_blocked, transports) = transports();
    for (transport, flags) in transports {
        let served = Served::start(&flags);
        let native = Native::join(&served.udp);
        play_at(browser, &served.page);
        // A machine that is busy with something else makes inputs late, on a desktop too. So one of a few spans must be clean.
        let is_clean_span = |_| {
            let (before, native_before) = (report(browser), native.report());
            std::thread::sleep(Duration::from_secs(5));
            let (after, native_after) = (report(browser), native.report());
            assert_eq!((&after["transport"], &native_after["transport"]), (&transport.into(), &"udp".into()));
            assert!(travelled(&after, "Native") > travelled(&before, "Native") + 15.0, "{before} {after}");
            assert!(
                travelled(&native_after, "Ada") > travelled(&native_before, "Ada") + 15.0,
                "{native_before} {native_after}"
            );
            println!("{before}\n{after}");
            after["corrections"] == before["corrections"]
        };
        assert!((0..4).any(is_clean_span), "by {transport}");
    }
}

fn limits_metrics_and_recordings_take_in_a_browser(browser: &Browser) {
    let (_blocked, transports) = transports();
    for (_, flags) in transports {
        let (folder, more) = (
            tempfile::tempdir().unwrap(),
            "--limit-loopback true --max-per-address 1 --http 127.0.0.1:0 --record run.rec",
        );
        let served = Served::start_in(folder.path(), ["127.0.0.1:0"; 2], &format!("{flags} {more} --world world"));
        let server = |words: &str| {
            Command::new(env!("CARGO_BIN_EXE_dots-server"))
                .current_dir(&folder)
                .args(words.split(' '))
                .output()
                .unwrap()
        };
        let _native = Native::join(&served.udp);
        served.process.word_after("Native joined from ");
        refusals::assert_refused(browser, &served.page, "address");

        assert!(server("console world kick Native").status.success());
        served.process.word_after("Native: removed");
        play_at(browser, &served.page);
        let mut metrics = std::net::TcpStream::connect(served.process.word_after("Watch it at http://")).unwrap();
        std::io::Write::write_all(&mut metrics, b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let metrics = std::io::read_to_string(metrics).unwrap();
        assert!(metrics.contains("\ntradelane_players 1\n"), "{metrics}");

        browser.open(&format!("{}/elsewhere", served.page));
        let left_at = Instant::now();
        served.process.word_after(" Ada: ");
        assert!(left_at.elapsed().as_secs() < 10, "the server had to wait for its timeout");

        assert!(server("console world stop").status.success());
        let replayed = server("replay run.rec");
        assert!(
            replayed.status.success() && String::from_utf8_lossy(&replayed.stdout).contains("Ada joined"),
            "{replayed:?}"
        );
    }
}

fn with_udp_blocked_it_joins_within_3_s(browser: &Browser) {
    let (blocked, flag) = blocked_udp();
    let served = Served::start(&flag);
    browser.open(&format!("{}/?name=Ada", served.page));
    let watch =
        "new Promise(done => setInterval(() => texts('#text')[0]?.includes('\"Ada\"') && done(performance.now()), 10))";
    let joined_at_ms = browser.value(watch).as_f64().unwrap();
    let asked =
        "performance.getEntriesByType('resource').find(entry => entry.name.includes('tradelane.json')).startTime";
    let took_ms = joined_at_ms - browser.value(asked).as_f64().unwrap();
    println!("the game showed its dot {took_ms:.0} ms after it began to connect");
    assert!(took_ms < 3000.0 && report(browser)["transport"] == "websocket");
    blocked.set_nonblocking(true).unwrap();
    assert!(blocked.recv(&mut [0; 2000]).is_ok(), "WebTransport was never tried");
}

fn it_survives_a_hidden_tab_and_a_server_that_is_killed(browser: &Browser) {
    let (_blocked, transports) = transports();
    for (transport, flags) in transports {
        let (folder, flags) = (tempfile::tempdir().unwrap(), format!("--world world {flags}"));
        let served = Served::start_in(folder.path(), ["127.0.0.1:0"; 2], &flags);
        play_at(browser, &served.page);
        // An engine such as Bevy has no timer, and runs on animation frames alone.
        browser.value(
            "void (function frame() {
                if (document.hidden) (window.hiddenFrames ??= []).push(performance.now());
                requestAnimationFrame(frame);
            })()",
        );
        browser.hide_page(Duration::from_secs(31));
        let frames_ms: Vec<f64> = serde_json::from_value(browser.value("window.hiddenFrames")).unwrap();
        assert!(frames_ms.len() > 200 && frames_ms[frames_ms.len() - 1] - frames_ms[0] > 30_000.0, "{frames_ms:?}");
        // A new connection would have a new dot, which had not gone far.
        let after = report(browser);
        assert!(travelled(&after, "Ada") > 140.0 && after["transport"] == transport, "{after}");

        let Served { process, page, udp } = served;
        drop(process);
        let served = Served::start_in(folder.path(), [&udp, page.trim_start_matches("http://")], &flags);
        let resumed = wait_until(|| report(browser), |report| (1.0..100.0).contains(&travelled(report, "Ada")));
        assert_eq!(resumed["transport"], transport);

        // The server keeps a name for the key that first had it, so this shows that the browser has kept its key.
        play_at(browser, &served.page);
        browser.value("localStorage.clear()");
        browser.open(&format!("{}/?name=Ada", served.page));
        browser.wait_for("texts('#error').join().includes('name')");
    }
}
