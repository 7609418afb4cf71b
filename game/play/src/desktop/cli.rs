//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use bevy::math::UVec2;
use clap::{Parser, value_parser};
use tradelane_sandbox::{Destination, Guests, Hosting, Profile, ServerAddress, TestLink};
use tradelane_voxel::ViewDistance;

use super::worlds;

pub const MAX_BOTS: u16 = 32;

/// Plays Tradelane's reference game in a window. With no --join, --host, --name or --world, it starts at the menu.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    /// Join a server: HOST, HOST:PORT, or HOST:PORT#KEY to refuse any that lacks that key
    #[arg(long, value_name = "ADDR", value_parser = tradelane_sandbox::server_address)]
    #[arg(conflicts_with_all = ["host", "world", "listen", "seed", "bots"])]
    join: Option<ServerAddress>,
    /// Host a game that others can join
    #[arg(long)]
    host: bool,
    /// Play under this name. Without --join or --host, play alone [default: the one in the menu]
    #[arg(long, value_parser = name)]
    pub name: Option<String>,
    /// The IP address and UDP port to host on. 0.0.0.0:7450 lets other machines join [default: 127.0.0.1:7450]
    #[arg(long, value_name = "ADDR", requires = "host", value_parser = tradelane_sandbox::listen_address)]
    listen: Option<SocketAddr>,
    /// The folder of the world to play or host, which is made if need be [default: worlds/World in the profile]
    #[arg(long, value_name = "DIR")]
    world: Option<PathBuf>,
    /// Decides the land of a new world [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many bots play along [default: 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(0..=i64::from(MAX_BOTS)))]
    bots: Option<u16>,
    /// The folder for settings, keys and worlds [default: the system's folder for a user's data]
    #[arg(long, value_name = "DIR")]
    pub profile: Option<PathBuf>,
    /// Set how far to see, in chunks of 32 m
    #[arg(long, value_name = "CHUNKS")]
    pub view: Option<ViewDistance>,
    /// Add a link's delay and loss to the connection
    #[arg(long, value_name = "NAME", value_enum, default_value_t)]
    pub link: TestLink,
    /// Write all that the first game's client is fed to a new file, for `tradelane-sandbox replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// The window's size
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    pub size: UVec2,
    /// Close after this long, such as 30s
    #[arg(long = "for", value_name = "TIME", value_parser = tradelane_sandbox::duration)]
    pub duration: Option<Duration>,
    /// End with the frames' times as one line of JSON
    #[arg(long)]
    pub json: bool,
}

fn name(text: &str) -> Result<String, String> {
    Profile::check_name(text)?;
    Ok(text.into())
}

fn size(text: &str) -> Result<UVec2, &'static str> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (200..=8192).contains(side));
    let size =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some(UVec2::new(side(width)?, side(height)?)));
    size.ok_or("write a width and a height from 200 to 8192, such as 1280x720")
}

impl Cli {
    /// The game to start at once, if the flags skip the menu.
    pub fn destination(&self, profile: &Profile) -> Option<Destination> {
        if let Some(address) = &self.join {
            return Some(Destination::Join(address.clone()));
        }
        let is_local =
            self.host || self.name.is_some() || self.world.is_some() || self.seed.is_some() || self.bots.is_some();
        let guests = if self.host { self.listen.map_or(Guests::AsConfigured, Guests::At) } else { Guests::Nobody };
        let folder = self.world.clone().unwrap_or_else(|| worlds::folder(profile, worlds::FIRST));
        is_local.then_some(Destination::Host(Hosting { folder, seed: self.seed, guests, bots: self.bots.unwrap_or(0) }))
    }
}
