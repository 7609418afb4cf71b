//! Where records are kept.

use crate::error::StoreError;
use crate::records::{Key, Records};

/// A record's new bytes, or `None` to delete it.
pub type Change<'a> = (&'a Key, Option<&'a [u8]>);

/// Where records are kept. [`Records`] are a store too, in memory.
#[doc(alias = "storage backend")]
pub trait Store: Send {
    /// All records, or an error if they are not exactly what was committed.
    fn load(&mut self) -> Result<Records, StoreError>;

    /// As [`load`](Self::load), without the records of some kinds. By default it loads those too, and drops them.
    fn load_except(&mut self, kinds: &[&str]) -> Result<Records, StoreError> {
        Ok(self.load()?.except(kinds))
    }

    /// One record. `None` means that none was committed, so a record that is damaged or lost is an error. By default it loads them all.
    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.load()?.0.remove(key))
    }

    /// Makes the changes atomically and durably, even if the process is killed or the power fails. With no changes, a
    /// commit still fails if the store has lost what was committed before.
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError>;
}

impl Store for Records {
    fn load(&mut self) -> Result<Records, StoreError> {
        Ok(self.clone())
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.get(key).cloned())
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        for (key, value) in changes {
            match value {
                Some(value) => self.0.insert(key.clone(), value.into()),
                None => self.0.remove(key),
            };
        }
        Ok(())
    }
}
