//! Deciding who may join.

use core::net::SocketAddr;

use crate::base::{ChannelBinding, ClientId, is_valid_player_name};
use crate::codec::Malformed;
use crate::messages::{Disconnect, Ending, Refusal};

/// A request to join, for the hook given to [`Server::on_login`](crate::Server::on_login).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Login<'a> {
    /// The id that the player will have if accepted.
    pub client: ClientId,
    /// The name that the player gave. It is short and has no control characters, but may be taken.
    pub name: &'a str,
    /// Whatever the client's [`credentials`](crate::ClientConfig::credentials) made.
    pub credentials: &'a [u8],
    /// The binding that the client's credentials were made for. If the hook checks that they cover it, they are valid
    /// on this connection only.
    pub binding: ChannelBinding,
    /// Where the player is, if the transport has addresses.
    pub address: Option<SocketAddr>,
    /// How many more players the server has room for.
    pub free_seats: usize,
}

/// Why the hook given to [`Server::on_login_even_if_full`](crate::Server::on_login_even_if_full) turns a player away.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// The server has no room for the player.
    Full,
    /// Any other reason, which the player is shown.
    Reason(String),
}

type LoginHook = Box<dyn FnMut(&Login) -> Result<(), Denial> + Send + Sync>;

/// The game's login hooks, and whether the server still admits players.
#[derive(Default)]
pub(crate) struct Admission {
    pub login_hooks: Vec<LoginHook>,
    /// The hooks that also decide whether the server is full. They are asked last.
    pub capacity_hooks: Vec<LoginHook>,
    pub is_shut_down: bool,
}

impl Admission {
    /// Fails if the server is shut down, or is full and has no hook that could overrule that.
    pub fn check_capacity(&self, free_seats: usize) -> Result<(), Ending> {
        if self.is_shut_down {
            return Err(Disconnect::Shutdown.into());
        }
        if !self.capacity_hooks.is_empty() || free_seats > 0 { Ok(()) } else { Err(Refusal::Full.into()) }
    }

    pub fn check_login(&mut self, login: &Login) -> Result<(), Ending> {
        if !is_valid_player_name(login.name) {
            return Err(Malformed::Unexpected("a blank name, or one with control characters,").into());
        }
        self.check_capacity(login.free_seats)?;
        let outcome = self.login_hooks.iter_mut().chain(&mut self.capacity_hooks).try_for_each(|hook| hook(login));
        outcome.map_err(|denial| match denial {
            Denial::Full => Refusal::Full.into(),
            Denial::Reason(reason) => Refusal::Login(reason).into(),
        })
    }
}
