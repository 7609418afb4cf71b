//! In place of the control socket, on a system with no Unix sockets.

use std::path::Path;
use std::sync::mpsc::Sender;

use anyhow::Result;
use tradelane_kit::Reply;

use super::requests::{Held, Request};

pub(super) const FOLDER: &str = "control";

pub(super) enum Channel {}

impl Channel {
    pub fn to_server_of(_: &Path) -> Result<Option<Self>> {
        Ok(None)
    }

    pub fn run_command(self, _: &str) -> Result<Reply> {
        match self {}
    }

    pub fn hold(&mut self) -> Result<Held> {
        match *self {}
    }

    pub fn release(self) -> Result<()> {
        match self {}
    }
}

pub(super) struct ControlSocket;

impl ControlSocket {
    pub fn open(_: &Path, _: Sender<Request>) -> std::io::Result<Self> {
        Ok(Self)
    }

    pub fn is_in_place(&self) -> bool {
        true
    }

    pub fn close(&mut self) {}
}
