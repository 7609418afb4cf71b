//! A roster as the records of a save.
//!
//! | Kind | Name | Holds |
//! |---|---|---|
//! | `roster` | | The allow list's switch and its unclaimed names, and the banned addresses. |
//! | `roster.standing` | An identity | A member who has more than a name. |
//! | `roster.member` | An identity | Its name. |
//! | `roster.name` | A name, in lower case | Its owner. |

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tradelane_store::{Reader, Records, Snapshot, StoreError};

use super::roster::{Archive, Archived};
use super::{Identity, Member, Roster, RosterError};

const ROSTER: &str = "roster";
const STANDING: &str = "roster.standing";
pub(super) const MEMBER: &str = "roster.member";
const NAME: &str = "roster.name";

fn unreadable(cause: StoreError) -> RosterError {
    RosterError::Unreadable(cause.to_string())
}

impl Archive for Reader {
    fn name_of(&self, identity: &Identity) -> Result<Option<String>, RosterError> {
        self.get(MEMBER, &identity.0).map_err(unreadable)
    }

    fn owner_of(&self, name: &str) -> Result<Option<Identity>, RosterError> {
        self.get(NAME, name).map_err(unreadable)
    }
}

pub(super) fn has_standing(member: &Member) -> bool {
    !member.permissions.is_empty() || member.ban.is_some() || member.is_muted || member.is_allowed
}

impl Roster {
    /// The kinds of record to give to `Save::open_on_demand`: a name under each identity, and an identity under each name in lower case.
    pub const ON_DEMAND: [&str; 2] = [MEMBER, NAME];

    /// The roster of a save, which may be empty. It reads most players through `reader`, when they log in or a command names them.
    pub fn restore(records: &Records, reader: Reader) -> Result<Self, StoreError> {
        let mut roster: Self = records.get(ROSTER, "")?.unwrap_or_default();
        // A roster that was saved as one record has its members there, and the next save gives each its own.
        let changed = roster.members.keys().cloned().collect();
        for (identity, member) in records.all::<Member>(STANDING)? {
            roster.owners.insert(member.name().to_ascii_lowercase(), Identity(identity.clone()));
            roster.members.insert(Identity(identity), member);
        }
        roster.archived = Some(Archived { archive: Arc::new(reader), changed, freed: BTreeSet::new() });
        Ok(roster)
    }

    /// Puts what has changed in a snapshot. Once that is written, call [`Gate::forget_saved`](crate::Gate::forget_saved).
    ///
    /// # Panics
    /// If the roster is not from [`restore`](Self::restore).
    pub fn save(&mut self, snapshot: &mut Snapshot) {
        let Archived { changed, freed, .. } = self.archived.as_mut().expect("make the roster with `Roster::restore`");
        let free = std::mem::take(freed).into_iter().filter(|name| !self.owners.contains_key(name));
        free.for_each(|name| snapshot.remove(NAME, name));
        for identity in std::mem::take(changed) {
            let member = &self.members[&identity];
            snapshot.put(MEMBER, &identity.0, member.name().to_owned());
            match has_standing(member) {
                true => snapshot.put(STANDING, &identity.0, member.clone()),
                false => snapshot.remove(STANDING, &identity.0),
            }
            snapshot.put(NAME, member.name().to_ascii_lowercase(), identity);
        }
        let (invited, banned_addresses) = (self.invited.clone(), self.banned_addresses.clone());
        let (members, owners) = (BTreeMap::new(), BTreeMap::new());
        snapshot.put(
            ROSTER,
            "",
            Self { members, owners, invited, has_allow_list: self.has_allow_list, banned_addresses, archived: None },
        );
    }

    pub(super) fn forget_saved(&mut self, present: &BTreeSet<&Identity>) {
        let Some(Archived { changed, .. }) = &self.archived else { return };
        self.members.retain(|identity, member| {
            has_standing(member) || changed.contains(identity) || present.contains(identity)
        });
        self.owners.retain(|_, identity| self.members.contains_key(identity));
    }
}
