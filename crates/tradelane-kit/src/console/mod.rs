//! Commands, and the chat and moderation that are made of them.

mod argument_errors;
mod chat;
mod command_line;
mod commands;
mod filter;
mod list;
mod moderation;

use std::fmt;

pub use chat::Chat;
pub use command_line::CommandLine;
pub use commands::{Caller, CommandSet, NameTaken, Reply};
pub use filter::{Filter, WordList};
use glam::DVec3;
pub use list::CommandList;
use tradelane::{ClientId, Printable, Protocol, Replicate, Server};

use crate::players::Gate;

/// A line that a player has typed, as an event to the server. One that does not start with `/` is said aloud.
#[doc(alias = "chat input")]
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
pub struct Typed(#[replicate(max_len = Typed::MAX_BYTES)] pub String);

impl Typed {
    /// The longest line. Sending a longer one is an error.
    pub const MAX_BYTES: usize = 512;

    /// Registers the events of chat and commands.
    pub fn declare(protocol: Protocol) -> Protocol {
        protocol.client_event::<Self>().server_event::<ChatLine>().server_event::<CommandList>()
    }
}

/// What kind of line a message is.
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Voice {
    /// The named player's, to all.
    Say(String),
    /// The named player's, to this player alone.
    Whisper(String),
    /// The named player's, to those nearby.
    Nearby(String),
    /// The game's, such as that someone has joined.
    Notice,
    /// What came of a command. It may have several lines.
    Reply,
    /// Why a command failed. It may have several lines.
    Error,
}

/// The event of a line for a player's chat window. It displays safely, whatever is in it.
#[doc(alias = "chat message")]
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
pub struct ChatLine {
    /// Who it is from.
    pub voice: Voice,
    /// What it says.
    pub text: String,
}

impl From<Reply> for ChatLine {
    fn from(reply: Reply) -> Self {
        reply.map_or_else(|text| Self { voice: Voice::Error, text }, |text| Self { voice: Voice::Reply, text })
    }
}

impl fmt::Display for ChatLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = Printable(&self.text);
        match &self.voice {
            Voice::Say(name) => write!(f, "<{}> {text}", Printable(name)),
            Voice::Whisper(name) => write!(f, "<{} whispers> {text}", Printable(name)),
            Voice::Nearby(name) => write!(f, "<{} nearby> {text}", Printable(name)),
            Voice::Notice => write!(f, "* {text}"),
            Voice::Reply | Voice::Error => {
                let lines: Vec<_> = self.text.lines().map(|line| Printable(line).to_string()).collect();
                f.write_str(&lines.join("\n"))
            }
        }
    }
}

/// How the kit's own commands reach into a game's state `C`, such as a Bevy world.
pub struct Host<C> {
    /// Who the players are.
    pub gate: Gate,
    /// The game's server.
    pub server: fn(&mut C) -> &mut Server,
    /// Where a player's character is in the world.
    pub position: fn(&C, ClientId) -> Option<DVec3>,
    /// Called with what is said to all, and the commands that players run by permission, for the server's log.
    pub overhear: fn(&mut C, &ChatLine),
}

impl<C> Clone for Host<C> {
    fn clone(&self) -> Self {
        Self { gate: self.gate.clone(), ..*self }
    }
}

impl<C> Host<C> {
    /// The player in the game who has a name, in any case.
    pub fn player(&self, context: &mut C, name: &str) -> Result<ClientId, String> {
        let found = (self.server)(context).players().find(|player| player.name().eq_ignore_ascii_case(name));
        found.map(|player| player.id()).ok_or_else(|| format!("{} is not in the game", Printable(name)))
    }

    /// Sends a message to every player, and to the log.
    pub fn announce(&self, context: &mut C, message: &ChatLine) {
        (self.server)(context).send_event(tradelane::To::All, message).ok();
        (self.overhear)(context, message);
    }
}
