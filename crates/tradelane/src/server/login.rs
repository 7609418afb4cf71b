//! A request to join, and an answer to it that may come later.

use core::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::base::{ChannelBinding, ClientId};
use crate::messages::Refusal;

/// A request to join, for the hook given to [`Server::on_login`](crate::Server::on_login).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Login<'a> {
    /// The id that the player will have if accepted.
    pub client: ClientId,
    /// The name that the player gave, or that an earlier hook [admitted](PendingLogin::admit) it under. It is short and has no
    /// control characters, but may be taken.
    pub name: &'a str,
    /// The account that an earlier hook has [admitted](PendingLogin::admit) the player as.
    pub account: Option<&'a str>,
    /// Whatever the client's [`credentials`](crate::ClientConfig::credentials) made.
    pub credentials: &'a [u8],
    /// The binding that the client's credentials were made for. If the hook checks that they cover it, they are valid
    /// on this connection only.
    pub binding: ChannelBinding,
    /// Where the player is, if the transport has addresses.
    pub address: Option<SocketAddr>,
    /// How many more players the server has room for.
    pub free_seats: usize,
    /// The time that the server was last given, for rate limits.
    pub now: Duration,
    /// Set once the hook has deferred its answer.
    pub(super) deferred: &'a OnceLock<AnswerCell>,
}

impl Login<'_> {
    /// Has the login wait for an answer, as from a backend. The hook then returns `Ok`. The answer may also be given at once, to
    /// name the player.
    ///
    /// A waiting player holds no seat, is shown to nobody, and can neither send nor receive anything of the game's. It is refused as
    /// [`TimedOut`](Refusal::TimedOut) after the server's [`timeout`](crate::ServerConfig::timeout).
    #[doc(alias("async login", "authenticate"))]
    pub fn defer(&self) -> PendingLogin {
        PendingLogin(self.deferred.get_or_init(AnswerCell::default).clone())
    }
}

#[derive(Clone, Debug)]
pub(super) enum Answer {
    Proceed,
    Admit { account: String, name: String },
    Refuse(Refusal),
}

pub(super) type AnswerCell = Arc<OnceLock<Answer>>;

/// A login that waits for its answer, which any thread may give. Dropping it refuses the player as [`Refusal::Unavailable`], after which a
/// client that is [reconnecting](crate::Rejoin) tries again.
///
/// The server takes the answer in its next [`receive`](crate::Server::receive). An admitted player still needs a free seat, and
/// the agreement of any later hooks.
#[derive(Debug)]
#[must_use = "dropping it refuses the player"]
pub struct PendingLogin(AnswerCell);

impl PendingLogin {
    /// Admits the player as an [account](crate::Player::account), under a name of the server's choosing.
    pub fn admit(self, account: impl Into<String>, name: impl Into<String>) {
        self.0.set(Answer::Admit { account: account.into(), name: name.into() }).ok();
    }

    /// Lets the login go on as it is.
    pub fn proceed(self) {
        self.0.set(Answer::Proceed).ok();
    }

    /// Refuses the player, who is shown the reason.
    pub fn refuse(self, reason: impl Into<String>) {
        self.refuse_as(Refusal::Login(reason.into()));
    }

    /// Refuses the player in another way, such as [for now](Refusal::Later) or by [naming another server](Refusal::Elsewhere).
    pub fn refuse_as(self, refusal: Refusal) {
        self.0.set(Answer::Refuse(refusal)).ok();
    }

    /// Whether the server still waits. It does not once the player has left or timed out.
    pub fn is_awaited(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Drop for PendingLogin {
    fn drop(&mut self) {
        self.0.get_or_init(|| Answer::Refuse(Refusal::Unavailable));
    }
}
