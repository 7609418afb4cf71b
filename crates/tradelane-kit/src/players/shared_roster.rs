//! One roster for many servers.
//!
//! A roster is shared as small entries, each a key and a text. So two servers that change one player at once both have their way, unless
//! they change the same thing. A key is what the entry says, a line break, and the identity that it is about, if any.
//!
//! | Says | Of a player | Text |
//! |---|---|---|
//! | `ban` | yes | The reason |
//! | `mute`, `allow`, `may PERMISSION` | yes | |
//! | `name` | yes, if it has any of those | Its name |
//! | `allow_list`, `invite NAME` | no | |
//! | `ban RANGE` | no | The reason |

use std::collections::{BTreeMap, BTreeSet};

use tradelane_store::{Records, StoreError};

use super::roster_records::{MEMBER, has_standing};
use super::{Identity, Roster};

/// An entry's key, and its new text or `None` if it is gone.
pub type RosterChange = (String, Option<String>);

/// Whom entries are about. `None` is the whole server.
type Subject = Option<Identity>;
type Entries = BTreeMap<String, String>;

fn entries_of(roster: &Roster, subject: &Subject) -> Entries {
    let flag = |is_set: bool, word: &str| is_set.then(|| (word.to_owned(), String::new()));
    let Some(identity) = subject else {
        let invited = roster.invited.iter().map(|name| (format!("invite {name}"), String::new()));
        let ranges = roster.banned_addresses.iter().map(|(range, reason)| (format!("ban {range}"), reason.clone()));
        return invited.chain(ranges).chain(flag(roster.has_allow_list, "allow_list")).collect();
    };
    let Some(member) = roster.members.get(identity).filter(|member| has_standing(member)) else {
        return Entries::new();
    };
    let name = (!member.name.is_empty()).then(|| ("name".into(), member.name.clone()));
    let ban = member.ban.clone().map(|reason| ("ban".into(), reason));
    let permissions = member.permissions.iter().map(|permission| (format!("may {permission}"), String::new()));
    [name, ban, flag(member.is_muted, "mute"), flag(member.is_allowed, "allow")]
        .into_iter()
        .flatten()
        .chain(permissions)
        .collect()
}

/// Those whose entries may have changed since the roster was last saved.
fn edited(roster: &Roster) -> impl Iterator<Item = Subject> {
    roster.archived.iter().flat_map(|archived| &archived.changed).cloned().map(Some).chain([None])
}

fn key_of(subject: &Subject, says: &str) -> String {
    subject.as_ref().map_or(says.into(), |Identity(identity)| format!("{says}\n{identity}"))
}

fn set_in(set: &mut BTreeSet<String>, word: &str, is_in: bool) {
    _ = if is_in { set.insert(word.into()) } else { set.remove(word) };
}

/// An entry that this version does not know changes nothing.
fn set_entry(roster: &mut Roster, subject: &Subject, says: &str, text: Option<String>) {
    let (verb, word) = says.split_once(' ').unwrap_or((says, ""));
    let Some(identity) = subject else {
        return match (verb, word.parse(), text) {
            ("allow_list", _, text) => roster.has_allow_list = text.is_some(),
            ("invite", _, text) => set_in(&mut roster.invited, word, text.is_some()),
            ("ban", Ok(range), Some(reason)) => _ = roster.banned_addresses.insert(range, reason),
            ("ban", Ok(range), None) => _ = roster.banned_addresses.remove(&range),
            _ => {}
        };
    };
    if text.is_none() && !roster.members.contains_key(identity) {
        return;
    }
    let member = roster.members.entry(identity.clone()).or_default();
    match (verb, text) {
        ("ban", reason) => member.ban = reason,
        ("mute", text) => member.is_muted = text.is_some(),
        ("allow", text) => member.is_allowed = text.is_some(),
        ("may", text) => set_in(&mut member.permissions, word, text.is_some()),
        ("name", Some(name)) => {
            let old = std::mem::replace(&mut member.name, name).to_ascii_lowercase();
            if roster.owners.get(&old) == Some(identity) {
                roster.owners.remove(&old);
            }
            roster.owners.insert(member.name.to_ascii_lowercase(), identity.clone());
        }
        _ => {}
    }
}

/// Keeps a [`Roster`]'s bans, mutes, permissions and allow list the same as those of other servers. The caller carries the changes
/// between them, and gives each server all of them in one order, its own included.
pub struct SharedRoster {
    /// The entries as they were last taken or applied.
    known: BTreeMap<Subject, Entries>,
}

impl SharedRoster {
    /// For a roster whose entries the other servers have already.
    pub fn new(roster: &Roster) -> Self {
        let subjects = roster.members.keys().cloned().map(Some).chain([None]);
        Self { known: subjects.map(|subject| (subject.clone(), entries_of(roster, &subject))).collect() }
    }

    /// All the entries, as for a world that is new to the other servers.
    pub fn entries(&self) -> impl Iterator<Item = RosterChange> {
        self.known
            .iter()
            .flat_map(|(subject, all)| all.iter().map(|(says, text)| (key_of(subject, says), Some(text.clone()))))
    }

    /// Whether [`take_changes`](Self::take_changes) would give any.
    pub fn has_changes(&self, roster: &Roster) -> bool {
        edited(roster)
            .any(|subject| *self.known.get(&subject).unwrap_or(&Entries::new()) != entries_of(roster, &subject))
    }

    /// What this server has changed. Call it just before each [`Roster::save`].
    pub fn take_changes(&mut self, roster: &Roster) -> Vec<RosterChange> {
        let mut changes = Vec::new();
        for subject in edited(roster) {
            let (old, new) = (self.known.remove(&subject).unwrap_or_default(), entries_of(roster, &subject));
            let differing =
                BTreeSet::from_iter(old.keys().chain(new.keys()).filter(|&says| old.get(says) != new.get(says)));
            changes.extend(differing.into_iter().map(|says| (key_of(&subject, says), new.get(says).cloned())));
            self.known.extend((!new.is_empty()).then_some((subject, new)));
        }
        changes
    }

    /// Makes the changes of any server. One of this server's that has not been taken yet comes later, and so stands.
    pub fn apply(&mut self, roster: &mut Roster, changes: impl IntoIterator<Item = RosterChange>) {
        // What is untaken is judged before any of the changes, as one entry can bring others with it.
        let mut untaken = BTreeMap::<Subject, BTreeSet<String>>::new();
        for (key, text) in changes {
            let (says, subject) =
                key.split_once('\n').map_or((&key[..], None), |(says, of)| (says, Some(Identity(of.into()))));
            let known = self.known.entry(subject.clone()).or_default();
            let own = untaken.entry(subject.clone()).or_insert_with(|| {
                let now = entries_of(roster, &subject);
                now.keys().chain(known.keys()).filter(|&says| now.get(says) != known.get(says)).cloned().collect()
            });
            _ = match text.clone() {
                Some(text) => known.insert(says.into(), text),
                None => known.remove(says),
            };
            if !own.contains(says) {
                set_entry(roster, &subject, says, text);
            }
        }
        for subject in untaken.into_keys() {
            // A name with nothing else is no entry of this server's to remove.
            if self.known[&subject].keys().all(|says| says == "name") {
                self.known.remove(&subject);
            }
        }
    }
}

impl Roster {
    /// The name of everyone who has ever joined, from the whole save that this roster was restored from.
    pub fn all_names(&self, records: &Records) -> Result<BTreeMap<Identity, String>, StoreError> {
        let saved = records.all::<String>(MEMBER)?.into_iter().map(|(identity, name)| (Identity(identity), name));
        let in_memory = self.members.iter().filter(|(_, member)| !member.name.is_empty());
        Ok(saved.chain(in_memory.map(|(identity, member)| (identity.clone(), member.name.clone()))).collect())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use tradelane_store::{Reader, Snapshot};

    use super::*;

    struct Member {
        roster: Roster,
        shared: SharedRoster,
        heard: usize,
    }

    impl Member {
        fn new() -> Self {
            let mut roster = Roster::restore(&Records::default(), Reader::of(Records::default())).unwrap();
            ["Ada", "Bea"].into_iter().for_each(|name| roster.admit(&Identity(format!("key\n{name}")), name).unwrap());
            Self { shared: SharedRoster::new(&roster), roster, heard: 0 }
        }

        fn save(&mut self, log: &mut Vec<RosterChange>) {
            log.extend(self.shared.take_changes(&self.roster));
            self.roster.save(&mut Snapshot::default());
        }

        fn hear(&mut self, log: &[RosterChange]) {
            let heard = std::mem::replace(&mut self.heard, log.len());
            self.shared.apply(&mut self.roster, BTreeMap::from_iter(log[heard..].iter().cloned()));
        }
    }

    #[test]
    fn a_login_and_a_mute_on_a_server_that_has_not_heard_of_a_ban_do_not_lift_it() {
        let ([mut sol, mut vega], mut log) = ([(); 2].map(|()| Member::new()), Vec::new());
        sol.roster.named("Ada").unwrap().ban = Some("griefing".into());
        sol.save(&mut log);
        vega.roster.admit(&Identity("key\nAda".into()), "Ada").unwrap();
        vega.roster.named("Ada").unwrap().is_muted = true;
        vega.save(&mut log);
        for server in [&mut sol, &mut vega] {
            server.hear(&log);
            let ada = server.roster.named("ada").unwrap();
            assert_eq!((ada.ban.as_deref(), ada.is_muted), (Some("griefing"), true));
        }
    }

    #[test]
    fn servers_that_change_save_and_hear_in_any_order_end_up_the_same() {
        for seed in 0..300 {
            let (mut rng, mut servers, mut log) =
                (rand_pcg::Pcg64Mcg::seed_from_u64(seed), [(); 3].map(|()| Member::new()), Vec::new());
            for step in 0..40 {
                let (server, name, is_set) = (
                    &mut servers[rng.random_range(0..3)],
                    ["Ada", "Bea"][rng.random_range(0..2)],
                    rng.random::<bool>(),
                );
                let (roster, range) = (&mut server.roster, "203.0.113.0/24".parse().unwrap());
                match rng.random_range(0..11) {
                    0 => roster.named(name).unwrap().ban = is_set.then(|| step.to_string()),
                    1 => roster.named(name).unwrap().is_muted = is_set,
                    2 => set_in(&mut roster.named(name).unwrap().permissions, "op", is_set),
                    3 => _ = roster.set_allowed([name, "Cy"][step % 2], is_set),
                    4 => roster.has_allow_list = is_set,
                    5 if is_set => _ = roster.banned_addresses.insert(range, step.to_string()),
                    5 => _ = roster.banned_addresses.remove(&range),
                    6..9 => server.save(&mut log),
                    _ => server.hear(&log),
                }
            }
            servers.iter_mut().for_each(|server| server.save(&mut log));
            servers.iter_mut().for_each(|server| server.hear(&log));
            assert!(servers.iter().all(|server| server.roster == servers[0].roster), "seed {seed}");
        }
    }
}
