//! A player of dots, on a desktop or in a browser. Four times a second it shows a line of JSON.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tradelane::Status;
use tradelane_dots::{pace, protocol, report};
use tradelane_host::{Connection, Launch, Profile};
#[cfg(target_family = "wasm")]
use tradelane_web::page::show;

#[cfg(not(target_family = "wasm"))]
fn show(text: &str) {
    println!("{text}");
}

fn play() -> Result<()> {
    let (Launch { server, name, .. }, profile) = (Launch::read()?, Profile("profile".into()));
    let dialer = profile.dialer(&server.context("give a server's address, and then a name")?)?;
    let (mut client, mut next_report) = (Connection::join(protocol(), profile.login(&name)?, dialer)?, Duration::ZERO);

    tradelane_host::run_frames(Duration::from_millis(5), move |now| {
        client.receive(now);
        while client.poll().is_some() {}
        pace(&mut client)?;
        client.send();
        client.resume(now);
        if matches!(client.status(), Status::Refused(_) | Status::Disconnected(_)) && client.interruption().is_none() {
            bail!("{client}");
        }
        if now >= next_report {
            next_report = now + Duration::from_millis(250);
            show(&report(&client).to_string());
        }
        Ok(ControlFlow::Continue(()))
    })
}

fn main() -> std::process::ExitCode {
    tradelane_host::exit_code(play())
}
