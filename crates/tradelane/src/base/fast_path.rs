//! The fast paths, each of which does some of a general path's work in less time.
//!
//! This crate's unit tests can turn each off, and check that every datagram and notice stays the same.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FastPath {
    /// The server overwrites a component in place if its length is unchanged.
    OverwriteComponent,
    /// The server publishes a draft that it knows to differ, without comparing.
    PublishKnownChange,
    /// The server marks consecutive entities dirty as one range.
    DirtyRun,
    /// The server encodes a change to one small component straight into an inline delta.
    EncodeSmallChange,
    /// The server writes a run of records whose heads differ only in the alias.
    RecordRun,
    /// The server finds what is near in a scene by a spatial index.
    SceneIndex,
    /// The client copies a new state over the one that it shows.
    OverwriteShown,
}

impl FastPath {
    /// Always true outside tests. Call it once the path is known to apply, and before the path has changed anything.
    #[cfg(not(test))]
    #[inline(always)]
    pub fn is_on(self) -> bool {
        true
    }
}

#[cfg(test)]
mod switch {
    use std::cell::RefCell;
    use std::collections::BTreeSet;

    use super::FastPath;

    thread_local! {
        static OFF: RefCell<BTreeSet<FastPath>> = RefCell::default();
        static TAKEN: RefCell<BTreeSet<FastPath>> = RefCell::default();
    }

    impl FastPath {
        pub fn is_on(self) -> bool {
            let is_on = !OFF.with_borrow(|off| off.contains(&self));
            TAKEN.with_borrow_mut(|taken| taken.extend(is_on.then_some(self)));
            is_on
        }

        /// Runs `work` with the paths in `off` disabled. Also returns the fast paths that `work` took.
        pub fn without<T>(off: &[Self], work: impl FnOnce() -> T) -> (T, Vec<Self>) {
            OFF.set(off.iter().copied().collect());
            TAKEN.take();
            let result = work();
            OFF.take();
            (result, TAKEN.take().into_iter().collect())
        }
    }
}
