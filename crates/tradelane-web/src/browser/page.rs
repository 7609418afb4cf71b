//! What a game needs of its page: its server, a timer that a hidden tab does not slow, storage, and a place for errors.

use std::io;
use std::ops::ControlFlow;
use std::sync::Once;
use std::time::Duration;

use wasm_bindgen::prelude::*;

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/browser/page.js")]
    extern "C" {
        pub fn server() -> String;
        pub fn parameter(name: &str) -> Option<String>;
        pub fn every(interval_ms: f64, run: JsValue);
        #[wasm_bindgen(js_name = countConnections)]
        pub fn count_connections(change: i32);
        #[wasm_bindgen(catch)]
        pub fn load(key: &str) -> Result<Option<String>, JsValue>;
        #[wasm_bindgen(catch)]
        pub fn store(key: &str, text: &str) -> Result<(), JsValue>;
        pub fn show(text: &str);
        #[wasm_bindgen(js_name = showError)]
        pub fn show_error(text: &str);
    }
}

/// The web address of the page's server: the folder that the page came from, unless it was built with `--server`.
///
/// A link cannot change it, so no link can make a page send its player's token to another server.
pub fn server() -> String {
    js::server()
}

/// A parameter of the page's address, such as `name` in `?name=Ada`.
pub fn parameter(name: &str) -> Option<String> {
    js::parameter(name)
}

/// Calls `run` at an interval until it breaks, also in a hidden tab. Calls that are missed are not made up.
pub fn every(interval: Duration, mut run: impl FnMut() -> ControlFlow<()> + 'static) {
    show_panics();
    js::every(
        interval.as_secs_f64() * 1000.0,
        Closure::<dyn FnMut() -> bool>::new(move || run().is_continue()).into_js_value(),
    );
}

fn storage_error(_: JsValue) -> io::Error {
    io::Error::other(
        "the browser's storage is full, or is blocked for this site. A game within another site's page may need a tab of its own",
    )
}

/// The text that the browser keeps under a key, for this page's origin.
#[doc(alias = "localStorage")]
pub fn load(key: &str) -> io::Result<Option<String>> {
    js::load(key).map_err(storage_error)
}

/// Has the browser keep a text, until the player clears the site's data.
pub fn store(key: &str, text: &str) -> io::Result<()> {
    js::store(key, text).map_err(storage_error)
}

/// Shows plain text in place of what this showed before, for a game that has no canvas.
pub fn show(text: &str) {
    js::show(text);
}

/// Shows why the game has stopped, over the game. A browser has no standard error.
pub fn show_error(text: &str) {
    js::show_error(text);
}

/// Has a panic show its message on the page. Making a transport or a timer does this too.
pub fn show_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| std::panic::set_hook(Box::new(|panic| show_error(&panic.to_string()))));
}

pub(super) fn keep_frames_coming() {
    js::count_connections(1);
}

pub(super) fn release_frames() {
    js::count_connections(-1);
}
