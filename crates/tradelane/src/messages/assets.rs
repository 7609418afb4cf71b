//! The private asset names that one client has been told, and its ids for them.
//!
//! The server's own ids would show how many names a client has not been told, so they never reach the wire.

use rustc_hash::FxHashMap;

use super::handshake::Handshake;
use crate::codec::{Malformed, Shape};
use crate::link::{Delivery, Link};
use crate::schema::{Event, Schema};
use crate::value::View;

/// Keeps a message of names far below the limit on a value's size.
const NAMES_PER_MESSAGE: usize = 256;

#[derive(Default)]
pub(crate) struct ClientAssets {
    /// The client's id for each server id.
    client_ids: FxHashMap<i64, i64>,
    /// The server's id for each client id, at index `client_id - 1`.
    server_ids: Vec<i64>,
}

impl ClientAssets {
    /// Turns the ids in a value from the client into the server's.
    pub fn translate_from_client(&self, shape: &Shape, words: &mut [i64], schema: &Schema) -> Result<(), Malformed> {
        let mut is_known = true;
        shape.each_asset(words, &mut |id| {
            let own = if *id > 0 { self.server_ids.get(*id as usize - 1).copied() } else { Some(*id) };
            is_known &= own.is_some_and(|own| schema.assets.name(own).is_some());
            *id = own.unwrap_or_default();
        });
        if is_known { Ok(()) } else { Err(Malformed::OutOfRange("an asset id")) }
    }

    pub fn translate_event(&self, event: &mut Event, schema: &Schema) -> Result<(), Malformed> {
        self.translate_from_client(schema[event.index].shape(View::Others), &mut event.words, schema)
    }
}

/// A server's link to one client, with that client's ids for asset names.
pub(crate) struct Recipient<'a> {
    pub link: &'a mut Link,
    pub assets: &'a mut ClientAssets,
}

impl Recipient<'_> {
    /// Turns the server's ids in a value into the client's, and queues the names that the client lacks.
    pub fn translate_for_client(&mut self, shape: &Shape, words: &mut [i64], schema: &Schema) {
        let ClientAssets { client_ids, server_ids } = &mut *self.assets;
        let known = server_ids.len();
        shape.each_asset(words, &mut |id| {
            if *id > 0 {
                *id = *client_ids.entry(*id).or_insert_with(|| {
                    server_ids.push(*id);
                    server_ids.len() as i64
                });
            }
        });
        for ids in server_ids[known..].chunks(NAMES_PER_MESSAGE) {
            let names = ids.iter().map(|&id| schema.assets.name(id).expect("the server gave the id").to_string());
            self.link.ordered_out.push(Handshake::Assets(names.collect()).encode(), Delivery::Patient);
        }
    }
}
