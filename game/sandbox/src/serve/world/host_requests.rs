//! What commands ask of the server's main loop, and the replies that wait for a save.

use bevy_ecs::prelude::*;
use tradelane_kit::{Caller, Reply};

#[derive(Resource, Default)]
pub struct HostRequests {
    /// The save requests that no snapshot has been taken for yet.
    pub save: Vec<SaveRequest>,
    pub stop: bool,
}

/// A command's caller, who is waiting for the outcome of the next save.
pub struct SaveRequest {
    pub caller: Caller,
    /// The words that confirm a change to the roster. `None` for the `save` command.
    pub change: Option<String>,
}

pub enum SaveOutcome {
    /// `warning` is anything that the host must know, such as that the world is in another folder now.
    Saved { warning: Option<String> },
    /// The save failed, for this reason.
    Failed(String),
    /// The server has no world folder.
    NoFolder,
}

impl SaveOutcome {
    /// The reply to a [`SaveRequest`] with this `change`.
    pub fn reply(&self, change: Option<&str>) -> Reply {
        match (self, change) {
            (Self::Saved { warning: None }, _) | (Self::NoFolder, Some(_)) => Ok(change.unwrap_or("Saved").into()),
            (Self::Saved { warning: Some(warning) }, _) => {
                Ok(format!("{}. Warning: {warning}", change.unwrap_or("Saved")))
            }
            (Self::Failed(cause), None) => Err(format!("Saving failed, and the last save stands: {cause}")),
            (Self::Failed(cause), Some(change)) => {
                Err(format!("Saving failed ({cause}), so a restart would undo this: {change}"))
            }
            (Self::NoFolder, None) => Err("this server saves nothing: start it with --world DIR".into()),
        }
    }
}

/// Requests a save, and defers the reply to a command's caller until that save is over.
pub fn reply_after_save(world: &mut World, caller: &Caller, change: Option<String>) -> Reply {
    world.resource_mut::<HostRequests>().save.push(SaveRequest { caller: caller.clone(), change });
    Ok(String::new())
}
