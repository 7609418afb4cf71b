//! Pages of other sites, and a server that passes a player's login on to another.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use tradelane_web::limits::MAX_HEAD_BYTES;

use super::*;

in_each_browser!(a_foreign_page_joins_only_if_it_is_allowed, a_login_that_another_server_relays_is_refused);

/// Passes a few connections on to a server, and replaces some text in their requests with text of the same length.
fn relay(listener: TcpListener, server: &Served, replace: Option<[String; 2]>) {
    let to = server.page.trim_start_matches("http://").to_owned();
    let pass_on = move |mut client: TcpStream| {
        let mut server = TcpStream::connect(&to).ok()?;
        let (mut from_server, mut to_client, replace) =
            (server.try_clone().ok()?, client.try_clone().ok()?, replace.clone());
        std::thread::spawn(move || {
            std::io::copy(&mut from_server, &mut to_client).and(to_client.shutdown(Shutdown::Both))
        });
        Some(std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(len @ 1..) = client.read(&mut buffer) {
                let request = str::from_utf8(&buffer[..len])
                    .ok()
                    .zip(replace.as_ref())
                    .map(|(text, [old, new])| text.replace(old, new));
                server.write_all(request.as_ref().map_or(&buffer[..len], String::as_bytes)).ok();
            }
        }))
    };
    std::thread::spawn(move || listener.incoming().take(100).flatten().filter_map(pass_on).for_each(drop));
}

/// A port, and its origin.
fn other_site() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    (listener, origin)
}

#[track_caller]
pub fn assert_refused(browser: &Browser, url: &str, reason: &str) {
    browser.open(url);
    browser.wait_for("texts('#error').length > 0");
    let shown = browser.value("texts('#error')[0]");
    assert!(shown.as_str().unwrap().contains(reason), "{shown}");
}

fn a_foreign_page_joins_only_if_it_is_allowed(browser: &Browser) {
    let ((allowed, allowed_origin), (foreign, foreign_origin)) = (other_site(), other_site());
    let served = Served::start(&format!("--web-origin {allowed_origin}"));
    let name = format!("for-{}.html", served.page.rsplit(':').next().unwrap());
    let page = format!(
        "<meta name=tradelane-server content={}><body><script type=module src=loader.js></script>",
        served.page
    );
    std::fs::write(SITE.join(&name), page).unwrap();
    [allowed, foreign].into_iter().for_each(|listener| relay(listener, &served, None));

    // This asks for each kind of session directly, as a page would that ignored the server's first refusal.
    browser.open(&format!("{allowed_origin}/{name}?name=Ada"));
    let directions = browser
        .value(&format!("fetch('{0}/tradelane.json?server={0}').then(response => response.json())", served.page));
    let try_both = format!(
        "(async ({{ webtransport, certificates }}, page) => {{
            const query = server => `/tradelane?${{new URLSearchParams({{ server, nonce: '00'.repeat(32) }})}}`;
            const serverCertificateHashes = certificates.map(hex => ({{ algorithm: 'sha-256', value: Uint8Array.fromHex(hex) }}));
            const session = new WebTransport(webtransport + query(webtransport), {{ serverCertificateHashes }});
            const socket = new WebSocket(page.replace('http', 'ws') + query(page));
            const isOpen = new Promise(done => {{ socket.onopen = () => done(true); socket.onerror = () => done(false); }});
            return [await session.ready.then(() => true, () => false), await isOpen];
        }})({directions}, '{}')",
        served.page
    );
    assert_eq!(browser.value(&try_both), serde_json::json!([true, true]));
    let too_long =
        try_both.replace("{ server, nonce", &format!("{{ server, more: '~'.repeat({MAX_HEAD_BYTES} * 2), nonce"));
    assert_eq!(browser.value(&too_long), serde_json::json!([false, false]));
    assert_eq!(wait_until(|| report(browser), |report| travelled(report, "Ada") > 1.0)["transport"], "webtransport");

    assert_refused(browser, &format!("{foreign_origin}/{name}"), &format!("--web-origin {foreign_origin}"));
    assert_eq!(browser.value(&try_both), serde_json::json!([false, false]));
    std::fs::remove_file(SITE.join(name)).unwrap();
}

fn a_login_that_another_server_relays_is_refused(browser: &Browser) {
    let (served, port_of) = (Served::start(""), |origin: &str| origin.rsplit(':').next().unwrap().to_owned());
    let (honest, origin) = other_site();
    relay(honest, &served, None);
    assert_refused(browser, &origin, &format!("does not know itself as {origin}"));

    // This one tells the server that the browser came to the server itself. The browser signs where it really went.
    let (lying, origin) = other_site();
    relay(lying, &served, Some([port_of(&origin), port_of(&served.page)]));
    assert_refused(browser, &origin, "did not sign this connection");
    play_at(browser, &served.page);
}
