//! The players that a server knows, and what each may do.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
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
    pub(super) name: String,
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
    /// The roster is in a save, which could not be read, for this reason.
    #[error("the server cannot read its list of players: {0}")]
    Unreadable(String),
    /// Nobody has joined under the name.
    #[error("no player has joined as {}", Printable(.0))]
    Unknown(String),
}

impl From<RosterError> for String {
    fn from(error: RosterError) -> Self {
        error.to_string()
    }
}

/// Where a roster finds the members that are not in memory. Those have only a name.
pub(super) trait Archive: std::fmt::Debug + Send + Sync {
    fn name_of(&self, identity: &Identity) -> Result<Option<String>, RosterError>;

    /// The name is in lower case.
    fn owner_of(&self, name: &str) -> Result<Option<Identity>, RosterError>;
}

/// A roster's archive, and what has changed since the roster was last saved there.
#[derive(Clone, Debug)]
pub(super) struct Archived {
    pub archive: Arc<dyn Archive>,
    pub changed: BTreeSet<Identity>,
    /// The names that their owners have given up, in lower case.
    pub freed: BTreeSet<String>,
}

/// Everyone who has ever joined. A name belongs to the first identity that joins under it, whatever its case, until
/// that identity joins under another.
///
/// A roster that is restored from a save keeps in memory only the players who are here, and those with a permission, a ban, a mute or
/// a place on the allow list.
#[doc(alias("ban list", "allowlist", "whitelist"))]
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "Stored"))]
pub struct Roster {
    pub(super) members: BTreeMap<Identity, Member>,
    /// Who owns the name of each of those members, keyed in lower case.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) owners: BTreeMap<String, Identity>,
    /// The names on the allow list that nobody has joined under yet, in lower case.
    pub(super) invited: BTreeSet<String>,
    /// Whether only those on the allow list, and operators, may join.
    pub has_allow_list: bool,
    /// The reason for each ban of an address or a range.
    pub(crate) banned_addresses: BTreeMap<IpNet, String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) archived: Option<Archived>,
}

impl PartialEq for Roster {
    fn eq(&self, other: &Self) -> bool {
        (&self.members, &self.invited, self.has_allow_list, &self.banned_addresses)
            == (&other.members, &other.invited, other.has_allow_list, &other.banned_addresses)
    }
}

impl Eq for Roster {}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize, Default)]
#[serde(default)]
struct Stored {
    members: BTreeMap<Identity, Member>,
    invited: BTreeSet<String>,
    has_allow_list: bool,
    banned_addresses: BTreeMap<IpNet, String>,
}

#[cfg(feature = "serde")]
impl From<Stored> for Roster {
    fn from(Stored { members, invited, has_allow_list, banned_addresses }: Stored) -> Self {
        let owners = members.iter().map(|(identity, one)| (one.name.to_ascii_lowercase(), identity.clone())).collect();
        Self { members, owners, invited, has_allow_list, banned_addresses, archived: None }
    }
}

fn check_name(name: &str) -> Result<(), RosterError> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    (is_plain && (1..=Roster::MAX_NAME_BYTES).contains(&name.len())).then_some(()).ok_or(RosterError::BadName)
}

impl Roster {
    /// The longest name.
    pub const MAX_NAME_BYTES: usize = 24;

    /// Fails for a bad name, a ban, or want of a place on the allow list.
    pub(super) fn check_standing(&self, identity: &Identity, name: &str) -> Result<(), RosterError> {
        check_name(name)?;
        let known = self.members.get(identity);
        let is_allowed =
            known.is_some_and(|known| known.is_allowed || Permission::OPERATOR.is_among(&known.permissions));
        match known.and_then(|known| known.ban.clone()) {
            Some(reason) => Err(RosterError::Banned(reason)),
            None if self.has_allow_list && !(is_allowed || self.invited.contains(&name.to_ascii_lowercase())) => {
                Err(RosterError::NotAllowed(name.into()))
            }
            None => Ok(()),
        }
    }

    /// Whether an identity has every permission.
    pub fn is_operator(&self, identity: &Identity) -> bool {
        self.get(identity).is_some_and(|one| Permission::OPERATOR.is_among(&one.permissions))
    }

    /// Decides whether an identity may join under a name, and if so records the name.
    pub fn admit(&mut self, identity: &Identity, name: &str) -> Result<(), RosterError> {
        let (standing, lower_case) = (self.check_standing(identity, name), name.to_ascii_lowercase());
        // To ask for a place on the allow list would be no use with another player's name.
        if matches!(standing, Ok(()) | Err(RosterError::NotAllowed(_)))
            && self.owner_of(name)?.is_some_and(|owner| owner != *identity)
        {
            return Err(RosterError::NameTaken(name.into()));
        }
        standing?;
        let (is_invited, member) = (self.invited.contains(&lower_case), self.edit(identity)?);
        member.is_allowed |= is_invited;
        let old_name = std::mem::replace(&mut member.name, name.into()).to_ascii_lowercase();
        self.invited.remove(&lower_case);
        self.owners.remove(&old_name);
        self.owners.insert(lower_case, identity.clone());
        self.archived
            .iter_mut()
            .filter(|_| !old_name.is_empty())
            .for_each(|one| _ = one.freed.insert(old_name.clone()));
        Ok(())
    }

    fn archived_name(&self, identity: &Identity) -> Result<Option<String>, RosterError> {
        self.archived.as_ref().map_or(Ok(None), |archived| archived.archive.name_of(identity))
    }

    /// Whether an identity has joined before.
    pub(super) fn knows(&self, identity: &Identity) -> Result<bool, RosterError> {
        Ok(self.members.contains_key(identity) || self.archived_name(identity)?.is_some())
    }

    /// Brings a member into memory, or adds one with no name, and marks it to be saved.
    fn edit(&mut self, identity: &Identity) -> Result<&mut Member, RosterError> {
        if !self.members.contains_key(identity) {
            let name = self.archived_name(identity)?;
            self.owners.extend(name.as_ref().map(|name| (name.to_ascii_lowercase(), identity.clone())));
            self.members.insert(identity.clone(), Member { name: name.unwrap_or_default(), ..Member::default() });
        }
        self.archived.iter_mut().for_each(|archived| _ = archived.changed.insert(identity.clone()));
        Ok(self.members.entry(identity.clone()).or_default())
    }

    fn owner_of(&self, name: &str) -> Result<Option<Identity>, RosterError> {
        let name = name.to_ascii_lowercase();
        match (self.owners.get(&name), &self.archived) {
            // A member who is in memory and does not own the name has given it up since the last save.
            (None, Some(archived)) => {
                Ok(archived.archive.owner_of(&name)?.filter(|owner| !self.members.contains_key(owner)))
            }
            (owner, _) => Ok(owner.cloned()),
        }
    }

    /// Who has a name.
    pub fn find(&self, name: &str) -> Result<Identity, RosterError> {
        self.owner_of(name)?.ok_or_else(|| RosterError::Unknown(name.into()))
    }

    /// The member with an identity, if it is in memory.
    pub fn get(&self, identity: &Identity) -> Option<&Member> {
        self.members.get(identity)
    }

    /// The member with a name, for changing.
    pub fn named(&mut self, name: &str) -> Result<&mut Member, RosterError> {
        self.edit(&self.find(name)?)
    }

    /// All who have joined and are in memory.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    /// The reason for a ban that covers an address.
    pub fn address_ban(&self, address: IpAddr) -> Option<&str> {
        self.banned_addresses
            .iter()
            .find(|(range, _)| range.contains(&address.to_canonical()))
            .map(|(_, reason)| reason.as_str())
    }

    /// Puts a name on the allow list, or takes it off. If nobody has it yet, the first to join under it gets the place.
    pub fn set_allowed(&mut self, name: &str, is_allowed: bool) -> Result<(), RosterError> {
        check_name(name)?;
        match self.named(name) {
            Ok(member) => member.is_allowed = is_allowed,
            Err(RosterError::Unknown(_)) if is_allowed => _ = self.invited.insert(name.to_ascii_lowercase()),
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
