//! The commands of chat.

use std::sync::Arc;

use clap::Parser;

use super::{Caller, ChatLine, CommandSet, Filter, Host, NameTaken, Reply, Voice};
use crate::players::Permission;

/// Says something to everyone
#[derive(Parser)]
#[command(name = "say")]
struct Say {
    #[arg(required = true)]
    text: Vec<String>,
}

/// Says something to one player
#[derive(Parser)]
#[command(name = "whisper")]
struct Whisper {
    player: String,
    #[arg(required = true)]
    text: Vec<String>,
}

/// Says something to those around you
#[derive(Parser)]
#[command(name = "nearby")]
struct Nearby {
    #[arg(required = true)]
    text: Vec<String>,
}

/// Lists who is in the game, with their pings
#[derive(Parser)]
#[command(name = "players")]
struct Players;

/// `say`, `whisper`, `nearby` and `players`.
pub struct Chat<C> {
    host: Host<C>,
    filter: Box<dyn Filter>,
}

impl<C: 'static> Chat<C> {
    /// How far `nearby` carries.
    pub const NEARBY_M: f64 = 50.0;

    /// Adds the chat commands to a server's commands. All that is said goes through the filter.
    pub fn add_to(commands: &mut CommandSet<C>, host: &Host<C>, filter: impl Filter) -> Result<(), NameTaken> {
        let chat = Arc::new(Self { host: host.clone(), filter: Box::new(filter) });
        let [say, whisper, nearby] = [(); 3].map(|()| chat.clone());
        commands.add(Permission::ANYONE, move |context, caller, words| say.say(context, caller, words))?;
        commands.add(Permission::ANYONE, move |context, caller, words| whisper.whisper(context, caller, words))?;
        commands.add(Permission::ANYONE, move |context, caller, words| nearby.nearby(context, caller, words))?;
        commands.add(Permission::ANYONE, move |context, _, Players| Ok(chat.players(context)))
    }

    fn message(&self, caller: &Caller, voice: fn(String) -> Voice, words: &[String]) -> Result<ChatLine, String> {
        let identity = caller.player.and_then(|player| self.host.gate.identity(player));
        if identity.is_some_and(|identity| self.host.gate.roster().get(&identity).is_some_and(|one| one.is_muted)) {
            return Err("you are muted".into());
        }
        Ok(ChatLine { voice: voice(caller.name.clone()), text: self.filter.filter(caller, &words.join(" "))? })
    }

    fn say(&self, context: &mut C, caller: &Caller, Say { text }: Say) -> Reply {
        self.host.announce(context, &self.message(caller, Voice::Say, &text)?);
        Ok(String::new())
    }

    fn whisper(&self, context: &mut C, caller: &Caller, Whisper { player, text }: Whisper) -> Reply {
        let (listener, message) = (self.host.player(context, &player)?, self.message(caller, Voice::Whisper, &text)?);
        (self.host.server)(context).send_event(listener, &message).map_err(|cause| cause.to_string())?;
        Ok(format!("To {player}: {}", message.text))
    }

    fn nearby(&self, context: &mut C, caller: &Caller, Nearby { text }: Nearby) -> Reply {
        let (Host { server, position, .. }, message) = (&self.host, self.message(caller, Voice::Nearby, &text)?);
        let here = caller.player.and_then(|player| position(context, player)).ok_or("you are nowhere in the world")?;
        let mut listeners: Vec<_> = server(context).players().map(|player| player.id()).collect();
        listeners
            .retain(|&player| position(context, player).is_some_and(|there| there.distance(here) <= Self::NEARBY_M));
        server(context).send_event_among(listeners, &message).map(|()| String::new()).map_err(|cause| cause.to_string())
    }

    fn players(&self, context: &mut C) -> String {
        let players = (self.host.server)(context).players();
        let rows: Vec<_> = players
            .map(|one| format!("{} ({:.0} ms)", one.name(), one.link().round_trip.as_secs_f64() * 1000.0))
            .collect();
        format!("{} playing{}{}", rows.len(), if rows.is_empty() { "" } else { ": " }, rows.join(", "))
    }
}
