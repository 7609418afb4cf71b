//! Opening the window, or saying why not.

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};
use bevy::app::TerminalCtrlCHandlerPlugin;
use bevy::prelude::*;

const ADVICE: &str = "A server needs no window: run `tradelane-sandbox serve`";

pub fn open(size: UVec2) -> Result<App> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(all(unix, not(target_os = "macos"))) && !is_set("DISPLAY") {
        let hint = if is_set("WAYLAND_DISPLAY") { " On Wayland it needs XWayland." } else { "" };
        return Err(anyhow!("there is no display, as DISPLAY is not set.{hint} {ADVICE}"));
    }
    let plugins =
        crate::bevy_plugins(Window { resolution: size.into(), ..default() }).disable::<TerminalCtrlCHandlerPlugin>();

    // Bevy reports a missing display, library or GPU only by panicking.
    let (mut app, usual_hook) = (App::new(), panic::take_hook());
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| _ = app.add_plugins(plugins)));
    panic::set_hook(usual_hook);
    outcome.map(|()| app).map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        anyhow!("cannot open a window on the display: {}\n{ADVICE}", cause.unwrap_or("the cause is unknown"))
    })
}
