//! What other threads and processes ask of a running server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};

use serde::{Deserialize, Serialize};
use tradelane_kit::ChatLine;

/// Keeps a server from writing to its save for as long as it lives, so that the file can be copied.
#[derive(Default)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(super) struct Hold {
    /// Set if the server had to write all the same, as it was stopping.
    pub is_broken: AtomicBool,
}

/// What a backup is told once the save's file is quiet.
#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    /// The subfolder that has the world, if it was rescued into one.
    pub rescue_folder: Option<String>,
    /// Why the world could not be saved first. The file then has the last save that worked.
    pub save_error: Option<String>,
    /// Whether another file was copied into the save, so that the world is no longer there.
    pub is_overwritten: bool,
}

/// Who waits for a command's reply.
#[cfg_attr(not(unix), allow(dead_code))]
pub(super) enum Requester {
    Console(Sender<ChatLine>),
    /// Another process. It hears the reply to `stop` only once the server has let go of its world and its port.
    Socket(Sender<ChatLine>),
    /// A backup, whose command is `save`.
    Backup(Sender<(Held, Arc<Hold>)>),
}

/// A line to run, and who waits for its reply.
pub(super) type Request = (String, Requester);

/// The holds that backups have on a save.
#[derive(Default)]
pub(super) struct Holds(Vec<Weak<Hold>>);

impl Holds {
    pub fn grant(&mut self) -> Arc<Hold> {
        let hold = Arc::default();
        self.0.push(Arc::downgrade(&hold));
        hold
    }

    pub fn are_released(&mut self) -> bool {
        self.0.retain(|hold| hold.strong_count() > 0);
        self.0.is_empty()
    }

    pub fn break_all(&mut self) {
        self.0
            .drain(..)
            .filter_map(|hold| hold.upgrade())
            .for_each(|hold| hold.is_broken.store(true, Ordering::SeqCst));
    }
}
