//! Telling a player what is wrong with a command's arguments.

use std::error::Error;

use clap::error::{ContextKind, ErrorKind};

/// clap's own messages are written for a shell, with flags and angle brackets.
pub(super) fn in_plain_words(error: &clap::Error) -> String {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let names = context(ContextKind::InvalidArg).replace(['<', '>', '[', ']', '.'], "");
    let word = context(ContextKind::InvalidValue);
    match (error.kind(), error.source()) {
        (ErrorKind::MissingRequiredArgument, _) => format!("that needs {names}"),
        (ErrorKind::InvalidValue, _) => format!("{names} is one of {}, not `{word}`", context(ContextKind::ValidValue)),
        (ErrorKind::ValueValidation, Some(cause)) => format!("`{word}` will not do for {names}: {cause}"),
        (ErrorKind::UnknownArgument | ErrorKind::TooManyValues, _) => "that is too many words".into(),
        (kind, _) => kind.as_str().unwrap_or("those words will not do").into(),
    }
}
