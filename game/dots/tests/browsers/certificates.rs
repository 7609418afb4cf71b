//! Certificates that change while the server runs.

use base64::Engine;
use rcgen::PublicKeyData;
use sha2::{Digest, Sha256};
use tradelane::{Server, ServerConfig};
use tradelane_dots::{Referee, protocol};
use tradelane_quic::ServerKey;
use tradelane_web::{Certificate, WebConfig, WebServer};

use super::*;

in_each_browser!(players_stay_and_join_while_certificates_rotate);

fn offered_hashes(browser: &Browser) -> Value {
    browser.value(
        "fetch(`tradelane.json?server=${origin}`).then(response => response.json()).then(json => json.certificates)",
    )
}

/// This server is in the test's process, as a dedicated one would take six days to rotate.
fn players_stay_and_join_while_certificates_rotate(browser: &Browser) {
    let mut config = WebConfig::new("127.0.0.1:0".parse().unwrap());
    (config.root, config.certificate) =
        (SITE.clone(), Certificate::SelfSigned { folder: None, rotate_every: Duration::from_secs(3) });
    let transport = WebServer::listen("127.0.0.1:0".parse().unwrap(), &ServerKey::generate().unwrap(), config).unwrap();
    let (page, (_running, stop)) = (transport.url(), std::sync::mpsc::channel::<()>());
    std::thread::spawn(move || {
        let (mut server, mut referee, started) =
            (Server::new(protocol(), ServerConfig::default()).unwrap(), Referee::default(), Instant::now());
        server.add_transport(transport);
        while stop.recv_timeout(Duration::from_millis(2)) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            server.receive(started.elapsed());
            while server.next_tick().is_some() {
                referee.tick(&mut server).unwrap();
            }
            server.send();
        }
    });

    for _ in 0..2 {
        assert_eq!(play_at(browser, &page)["transport"], "webtransport");
        let (told, since) = (offered_hashes(browser), Instant::now());
        wait_until(|| offered_hashes(browser), |now| (0..2).all(|place| now[0] != told[place]));
        assert!(travelled(&report(browser), "Ada") > 4.0 * since.elapsed().as_secs_f64());
    }
}

#[test]
#[ignore = "it needs Chromium, chromedriver and Rust's wasm32 target"]
fn an_operators_certificate_serves_https_and_both_transports_and_is_renewed_with_no_restart() {
    let folder = tempfile::tempdir().unwrap();
    let [untrusted, trusted] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["game.test".into()]).unwrap());
    let install = |certified: &rcgen::CertifiedKey<rcgen::KeyPair>| {
        std::fs::write(folder.path().join("chain.pem"), certified.cert.pem()).unwrap();
        std::fs::write(folder.path().join("key.pem"), certified.signing_key.serialize_pem()).unwrap();
    };
    let pin =
        base64::engine::general_purpose::STANDARD.encode(Sha256::digest(trusted.signing_key.subject_public_key_info()));
    // The second flag lets WebTransport take a certificate whose authority is not a public one.
    let browser =
        Browser::chromium(&[&format!("ignore-certificate-errors-spki-list={pin}"), "webtransport-developer-mode"]);
    let (_blocked, blocking_flag) = blocked_udp();
    for (transport, flag) in [("webtransport", ""), ("websocket", &blocking_flag)] {
        install(&untrusted);
        let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let udp_flag =
            if flag.is_empty() { format!("--web-udp-address game.test:{}", udp.port()) } else { flag.into() };
        let flags = format!(
            "--tls-certificate chain.pem --tls-key key.pem --web-url https://game.test:{} {udp_flag}",
            tcp.port()
        );
        let served = Served::start_in(folder.path(), [&udp.to_string(), &tcp.to_string()], &flags);
        browser.open(&served.page);
        browser.wait_for("document.body.innerText.includes('ERR_CERT')");

        install(&trusted);
        served.process.word_after("Browsers are shown a new ");
        assert_eq!(play_at(&browser, &served.page)["transport"], transport);
    }
}
