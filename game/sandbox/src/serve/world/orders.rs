//! What commands ask of the server's main loop, and the replies that wait for a save.

use bevy_ecs::prelude::*;
use tradelane_kit::{Caller, Reply};

#[derive(Resource, Default)]
pub struct Orders {
    /// Those that no snapshot has been taken for yet.
    pub save: Vec<SaveRequest>,
    pub stop: bool,
}

/// Someone who waits to hear how the next save goes.
pub struct SaveRequest {
    pub caller: Caller,
    /// The words that confirm a change to the roster. `None` for the `save` command.
    pub change: Option<String>,
}

pub enum SaveOutcome {
    /// With anything that the host must know, such as that the world is in another folder now.
    Saved { warning: Option<String> },
    /// With the cause.
    Failed(String),
    /// The server has no world folder.
    NotKept,
}

impl SaveOutcome {
    /// For a request with this `change`.
    pub fn reply(&self, change: Option<&str>) -> Reply {
        match (self, change) {
            (Self::Saved { warning: None }, _) | (Self::NotKept, Some(_)) => Ok(change.unwrap_or("Saved").into()),
            (Self::Saved { warning: Some(warning) }, _) => {
                Ok(format!("{}. Warning: {warning}", change.unwrap_or("Saved")))
            }
            (Self::Failed(cause), None) => Err(format!("Saving failed, and the last save stands: {cause}")),
            (Self::Failed(cause), Some(change)) => {
                Err(format!("Saving failed ({cause}), so a restart would undo this: {change}"))
            }
            (Self::NotKept, None) => Err("this server saves nothing: start it with --world DIR".into()),
        }
    }
}

/// Has a command's caller answered once the next save is over, and not before.
pub fn reply_after_save(world: &mut World, caller: &Caller, change: Option<String>) -> Reply {
    world.resource_mut::<Orders>().save.push(SaveRequest { caller: caller.clone(), change });
    Ok(String::new())
}
