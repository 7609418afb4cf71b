//! Deciding who may join.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use super::login::{Answer, AnswerCell, Login};
use super::peer::Peer;
use crate::base::{ClientId, ClientSlot, MAX_PLAYER_NAME_BYTES, is_valid_player_name};
use crate::messages::{Disconnect, Ending, Refusal};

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

/// A login on its way through the hooks.
pub(super) struct Applicant {
    pub slot: ClientSlot,
    pub name: String,
    pub account: Option<String>,
    credentials: Vec<u8>,
    /// How many of the plain hooks, and of the capacity hooks, have been asked.
    asked: [usize; 2],
    /// Where the hook that was asked last gives its answer, if it has deferred that.
    deferred: OnceLock<AnswerCell>,
}

impl Applicant {
    pub fn new(slot: ClientSlot, name: String, credentials: Vec<u8>) -> Self {
        Self { slot, name, account: None, credentials, asked: [0; 2], deferred: OnceLock::new() }
    }

    pub fn is_answered(&self) -> bool {
        self.deferred.get().is_none_or(|cell| cell.get().is_some())
    }

    /// Acts on any deferred answer. Returns false if that has not come yet.
    fn take_answer(&mut self) -> Result<bool, Ending> {
        let Some(cell) = self.deferred.get() else { return Ok(true) };
        match cell.get().cloned() {
            None => return Ok(false),
            Some(Answer::Proceed) => {}
            Some(Answer::Refuse(refusal)) => return Err(refusal.into()),
            Some(Answer::Admit { account, name }) if is_valid_player_name(&name) => {
                (self.account, self.name) = (Some(account), name)
            }
            Some(Answer::Admit { .. }) => {
                let rule = format!(
                    "the account's name is blank, is over {MAX_PLAYER_NAME_BYTES} bytes or has control characters"
                );
                return Err(Refusal::Login(rule).into());
            }
        }
        self.deferred.take();
        Ok(true)
    }
}

/// The game's login hooks, the logins that wait for them, and whether the server still admits players.
#[derive(Default)]
pub(crate) struct Admission {
    pub login_hooks: Vec<LoginHook>,
    /// The hooks that also decide whether the server is full. They are asked last.
    pub capacity_hooks: Vec<LoginHook>,
    pub(super) waiting: BTreeMap<ClientId, Applicant>,
    /// What players are told, once the server has shut down.
    pub shutdown: Option<Disconnect>,
}

impl Admission {
    /// Fails if the server is shut down, or is full and has no hook that could overrule that.
    pub fn check_capacity(&self, free_seats: usize) -> Result<(), Ending> {
        if let Some(reason) = &self.shutdown {
            return Err(reason.clone().into());
        }
        if !self.capacity_hooks.is_empty() || free_seats > 0 { Ok(()) } else { Err(Refusal::Full.into()) }
    }

    /// Asks the hooks that have not been asked yet. Returns true once all have agreed, and false while one is awaited.
    pub(super) fn advance(
        &mut self,
        applicant: &mut Applicant,
        peer: &Peer,
        free_seats: usize,
        now: Duration,
    ) -> Result<bool, Ending> {
        while applicant.take_answer()? {
            self.check_capacity(free_seats)?;
            let Applicant { name, account, credentials, asked, deferred, .. } = &mut *applicant;
            let mut lists = [&mut self.login_hooks, &mut self.capacity_hooks].into_iter().zip(asked);
            let Some((hook, asked)) = lists.find_map(|(hooks, asked)| Some((hooks.get_mut(*asked)?, asked))) else {
                return Ok(true);
            };
            *asked += 1;
            let (client, binding, address, account) =
                (peer.id, peer.endpoint.binding, peer.endpoint.address, account.as_deref());
            match hook(&Login { client, name, account, credentials, binding, address, free_seats, now, deferred }) {
                Ok(()) => {}
                Err(Denial::Full) => return Err(Refusal::Full.into()),
                Err(Denial::Reason(reason)) => return Err(Refusal::Login(reason).into()),
            }
        }
        Ok(false)
    }
}
