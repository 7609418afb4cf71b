//! The players that a server knows, and what each may do.

use std::collections::{BTreeMap, BTreeSet};

use tradelane::Printable;

use super::Identity;

/// The right to run some commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permission(pub &'static str);

impl Permission {
    /// For commands that need no permission.
    pub const ANYONE: Self = Self("");
    /// Includes every other permission.
    pub const OPERATOR: Self = Self("op");

    /// Whether the permissions named in `granted` include this one.
    pub(crate) fn is_among(self, granted: &BTreeSet<String>) -> bool {
        self == Self::ANYONE || granted.contains(self.0) || granted.contains(Self::OPERATOR.0)
    }
}

/// What a server knows of one player.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
#[non_exhaustive]
pub struct Member {
    name: String,
    /// The names of its [`Permission`]s.
    pub permissions: BTreeSet<String>,
    /// The reason for the player's ban, if there is one.
    pub ban: Option<String>,
    /// Whether the player is barred from chat.
    pub is_muted: bool,
    /// Whether the player is on the allow list.
    pub is_allowed: bool,
}

impl Member {
    /// The name that the player last joined under, which nobody else can take.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Why a player may not join, or was not found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RosterError {
    /// The name could not be typed in a command, or could pass for another.
    #[error("a name is 1 to {} of the letters A to Z, digits, `_` and `-`", Roster::MAX_NAME_BYTES)]
    BadName,
    /// Another identity has the name.
    #[error("the name {0} is another player's: choose another, or use the key that first had it")]
    NameTaken(String),
    /// The player is banned, for this reason.
    #[error("you are banned: {}", Printable(.0))]
    Banned(String),
    /// The allow list is on, and the player is not on it.
    #[error("this server has an allow list: ask its host to allow {0}")]
    NotAllowed(String),
    /// The roster is at [`Roster::MAX_MEMBERS`].
    #[error("the server knows as many players as it can")]
    Full,
    /// Nobody has joined under the name.
    #[error("no player has joined as {}", Printable(.0))]
    Unknown(String),
}

impl From<RosterError> for String {
    fn from(error: RosterError) -> Self {
        error.to_string()
    }
}

/// Everyone who has ever joined. A name belongs to the first identity that joins under it, whatever its case, until
/// that identity joins under another.
#[doc(alias("ban list", "allowlist", "whitelist"))]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "Stored"))]
pub struct Roster {
    members: BTreeMap<Identity, Member>,
    /// Who owns each name, keyed in lower case.
    #[cfg_attr(feature = "serde", serde(skip))]
    owners: BTreeMap<String, Identity>,
    /// The names on the allow list that nobody has joined under yet, in lower case.
    invited: BTreeSet<String>,
    /// Whether only those on the allow list, and operators, may join.
    pub has_allow_list: bool,
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize, Default)]
#[serde(default)]
struct Stored {
    members: BTreeMap<Identity, Member>,
    invited: BTreeSet<String>,
    has_allow_list: bool,
}

#[cfg(feature = "serde")]
impl From<Stored> for Roster {
    fn from(Stored { members, invited, has_allow_list }: Stored) -> Self {
        let owners = members.iter().map(|(identity, one)| (one.name.to_ascii_lowercase(), identity.clone())).collect();
        Self { members, owners, invited, has_allow_list }
    }
}

fn check_name(name: &str) -> Result<(), RosterError> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    (is_plain && (1..=Roster::MAX_NAME_BYTES).contains(&name.len())).then_some(()).ok_or(RosterError::BadName)
}

impl Roster {
    /// The longest name.
    pub const MAX_NAME_BYTES: usize = 24;
    /// Beyond it, newcomers are refused.
    pub const MAX_MEMBERS: usize = 100_000;

    /// Decides whether an identity may join under a name, and if so records the name.
    pub fn admit(&mut self, identity: &Identity, name: &str) -> Result<(), RosterError> {
        check_name(name)?;
        let known = self.members.get(identity);
        let is_invited = self.invited.contains(&name.to_ascii_lowercase());
        let is_allowed =
            known.is_some_and(|known| known.is_allowed || Permission::OPERATOR.is_among(&known.permissions));
        if let Some(reason) = known.and_then(|known| known.ban.clone()) {
            return Err(RosterError::Banned(reason));
        } else if self.find(name).is_ok_and(|owner| owner != *identity) {
            return Err(RosterError::NameTaken(name.into()));
        } else if self.has_allow_list && !(is_allowed || is_invited) {
            return Err(RosterError::NotAllowed(name.into()));
        } else if known.is_none() && self.members.len() >= Self::MAX_MEMBERS {
            return Err(RosterError::Full);
        }
        let member = self.members.entry(identity.clone()).or_default();
        member.is_allowed |= self.invited.remove(&name.to_ascii_lowercase());
        self.owners.remove(&std::mem::replace(&mut member.name, name.into()).to_ascii_lowercase());
        self.owners.insert(name.to_ascii_lowercase(), identity.clone());
        Ok(())
    }

    /// Who has a name.
    pub fn find(&self, name: &str) -> Result<Identity, RosterError> {
        self.owners.get(&name.to_ascii_lowercase()).cloned().ok_or_else(|| RosterError::Unknown(name.into()))
    }

    /// The member with an identity.
    pub fn get(&self, identity: &Identity) -> Option<&Member> {
        self.members.get(identity)
    }

    /// The member with a name, for changing.
    pub fn named(&mut self, name: &str) -> Result<&mut Member, RosterError> {
        Ok(self.members.entry(self.find(name)?).or_default())
    }

    /// All who have joined.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    /// Puts a name on the allow list, or takes it off. If nobody has it yet, the first to join under it gets the place.
    pub fn set_allowed(&mut self, name: &str, is_allowed: bool) -> Result<(), RosterError> {
        check_name(name)?;
        match self.named(name) {
            Ok(member) => member.is_allowed = is_allowed,
            Err(_) if is_allowed => _ = self.invited.insert(name.to_ascii_lowercase()),
            Err(unknown) => self.invited.take(&name.to_ascii_lowercase()).map(drop).ok_or(unknown)?,
        }
        Ok(())
    }

    /// The names on the allow list.
    pub fn allowed(&self) -> impl Iterator<Item = &str> {
        let members = self.members().filter(|member| member.is_allowed).map(Member::name);
        members.chain(self.invited.iter().map(String::as_str))
    }
}
