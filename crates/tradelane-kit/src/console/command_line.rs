//! A client's command line, which runs a line locally or sends it to the server.

use tradelane::{Client, ClientNotice, PlayerInfo};

use super::{Caller, ChatLine, CommandList, CommandSet, Typed};

/// A client's commands, and what it knows of the server's. A line goes to whichever has its command.
#[doc(alias = "console")]
pub struct CommandLine<C> {
    /// The commands that run on this client, on its own state `C`. They come before the server's of the same name.
    pub local: CommandSet<C>,
    remote: CommandList,
}

impl<C> Default for CommandLine<C> {
    fn default() -> Self {
        Self { local: CommandSet::default(), remote: CommandList::default() }
    }
}

impl<C> CommandLine<C> {
    /// Takes the server's list from the client's notices. Returns a message to show, if the notice is one.
    pub fn notice(&mut self, notice: &ClientNotice) -> Option<ChatLine> {
        let ClientNotice::Event(event) = notice else { return None };
        event.get::<CommandList>().inspect(|&list| self.remote = list.clone());
        event.get().cloned()
    }

    fn list(&self) -> CommandList {
        let remote = self.remote.0.iter().filter(|usage| !self.local.has(&usage.name)).cloned();
        CommandList(self.local.list(&Caller::console()).0.into_iter().chain(remote).collect())
    }

    /// Runs a line here and returns the reply, or else sends it to the server, whose reply comes as a notice.
    pub fn submit(&self, client: &mut Client, context: &mut C, line: &str) -> Option<ChatLine> {
        let mut words = line.trim_start().strip_prefix('/').unwrap_or_default().split_whitespace();
        let reply = match words.next() {
            Some(name) if name.eq_ignore_ascii_case("help") => self.list().answer_help(words),
            Some(name) if self.local.has(name) => self.local.run(context, &Caller::console(), line),
            _ if line.len() > Typed::MAX_BYTES => Err(format!("a line is at most {} bytes", Typed::MAX_BYTES)),
            _ => Err(client.send_event(&Typed(line.into())).err()?.to_string()),
        };
        Some(ChatLine::from(reply)).filter(|message| !message.text.is_empty())
    }

    /// Each whole line that the last word of a line could be completed to.
    pub fn complete(&self, client: &Client, line: &str) -> Vec<String> {
        self.list().complete(line, client.iter().map(|(_, PlayerInfo { name, .. })| name))
    }
}
