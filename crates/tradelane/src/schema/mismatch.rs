//! How a client's protocol differs from its server's.

use super::declared::Role;
use crate::base::Printable;
use crate::value::Replicate;

/// The first difference between a client's protocol and its server's.
#[derive(Replicate, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// They were built with versions of Tradelane that cannot talk to each other.
    #[error("the server speaks version {server} of the network protocol, and the client version {client}")]
    ProtocolVersion {
        /// The server's [`PROTOCOL_VERSION`](crate::PROTOCOL_VERSION).
        server: u16,
        /// The client's.
        client: u16,
    },
    /// The client lacks a module, or has another version of it.
    #[error(
        "the server has the module `{}` in version {}, and the client {}",
        Printable(name),
        Printable(server),
        module(client)
    )]
    Module {
        /// The module.
        name: String,
        /// The server's version of it.
        server: String,
        /// The client's, if it has one.
        client: Option<String>,
    },
    /// The client has not registered a type that the server has.
    #[error("the client lacks the {role} `{}`", Printable(name))]
    Type {
        /// What the server uses it for.
        role: Role,
        /// The type.
        name: String,
    },
    /// A field or an enum's variant is missing on one side, or is coded differently.
    #[error("in the {role} `{}`, the server has {} and the client {}", Printable(path), coding(server), coding(client))]
    Field {
        /// What the type is used for.
        role: Role,
        /// The type and the path to the field, such as `Pilot.paint.hue`.
        path: String,
        /// How the server codes it, if it has it.
        server: Option<String>,
        /// How the client codes it, if it has it.
        client: Option<String>,
    },
}

fn module(version: &Option<String>) -> String {
    version.as_ref().map_or("lacks it".into(), |version| format!("has version {}", Printable(version)))
}

fn coding(coding: &Option<String>) -> Printable<'_> {
    Printable(coding.as_deref().unwrap_or("nothing"))
}

impl Mismatch {
    /// The texts in this mismatch, which a peer may have supplied.
    pub(crate) fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::ProtocolVersion { .. } => Vec::new(),
            Self::Module { name, server, client } => [name, server].into_iter().chain(client).collect(),
            Self::Type { name, .. } => vec![name],
            Self::Field { path, server, client, .. } => [path].into_iter().chain(server).chain(client).collect(),
        }
    }
}
