//! Chat, and the commands that run on the client.

use clap::Parser;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{CommandLine, Permission};

use super::{Happening, Session, TestLink};

/// What this client's own commands can see and change.
pub(super) struct LocalCommandState {
    link: TestLink,
    position: Option<DVec3>,
}

/// Adds a link's delay and loss to your own connection
#[derive(Parser)]
#[command(name = "link")]
struct SetLink {
    #[arg(value_enum)]
    name: Option<TestLink>,
}

/// Says where you are
#[derive(Parser)]
#[command(name = "where")]
struct Where;

pub(super) fn command_line() -> CommandLine<LocalCommandState> {
    let mut line = CommandLine::default();
    let link = line.local.add(Permission::ANYONE, |local: &mut LocalCommandState, _, SetLink { name }| {
        local.link = name.unwrap_or(local.link);
        let others = TestLink::ALL.iter().filter(|&&link| link != local.link).map(ToString::to_string);
        Ok(format!(
            "Your link is {}. To try another, write /link and one of: {}",
            local.link,
            Vec::from_iter(others).join(", ")
        ))
    });
    let place = line.local.add(Permission::ANYONE, |local, _, Where| {
        let DVec3 { x, y, z } = local.position.ok_or("you have not spawned yet")?;
        Ok(format!("You are at {x:.1} {y:.1} {z:.1}"))
    });
    link.and(place).expect("their names differ");
    line
}

impl Session {
    /// Tab completion: each whole line that results from completing the last word of `line`.
    pub fn complete(&self, line: &str) -> Vec<String> {
        self.commands.complete(&self.client, line)
    }

    pub(super) fn submit(&mut self, line: &str) {
        let position = self.feet();
        let mut local = LocalCommandState { link: self.link, position };
        let reply = self.commands.submit(&mut self.client, &mut local, line);
        self.set_test_link(local.link);
        reply.into_iter().for_each(|reply| self.emit(Happening::Said(reply)));
    }
}
