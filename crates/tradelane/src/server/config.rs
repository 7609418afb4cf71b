//! What a server is made with.

use std::time::Duration;

use crate::base::{Bandwidth, Hertz, MAX_BULK_BACKLOG_BYTES, MAX_REWIND, Tick};
use crate::error::{SetupError, check_timeout};
use crate::link::Rates;

/// A server's settings. Write `..Default::default()` for the rest, as more may be added.
#[derive(Clone, Debug)]
pub struct ServerConfig {
    /// How often the game steps. Clients take it from the server. 60 Hz by default.
    pub tick_rate: Hertz,
    /// How often clients are sent state, at most once a tick. 30 Hz by default.
    pub send_rate: Hertz,
    /// How often clients send their inputs, at most once a tick. 60 Hz by default.
    pub client_send_rate: Hertz,
    /// The events, writes and actions that a client may send in a second, with bursts of a
    /// [`timeout`](Self::timeout)'s worth. One that sends more is disconnected. 1,000 by default.
    pub max_client_messages_per_s: u32,
    /// The most that one client's [bulk payloads](crate::Client::send_bulk) on their way may add up to, and so the largest of
    /// them. A client is told, and sending more is an error there. 8 MiB by default, and at most
    /// [`MAX_BULK_BACKLOG_BYTES`].
    pub max_upload_bytes: usize,
    /// With this many players in the game, more are refused, unless a
    /// [hook](crate::Server::on_login_even_if_full) lets them in. 64 by default.
    pub max_players: usize,
    /// How long joining may take, and how long a player may go unheard. 20 s by default, so that a player whose
    /// window stalls for ten comes back.
    pub timeout: Duration,
    /// The tick at which the server starts, for a world that has run before. Zero by default.
    pub start_tick: Tick,
    /// The most that the server sends in any second, to all clients together. What one client does not
    /// need goes to the others. No limit by default.
    pub upstream: Option<Bandwidth>,
    /// Whether each link has congestion control. It then starts at 32 kB/s, and takes
    /// some ten round trips to find a fast link's rate. On by default.
    pub adapts_to_links: bool,
    /// How far beyond its range an entity must go to leave a view, as a share of that range. 0.1 by default.
    pub hysteresis: f64,
    /// The furthest back that [`rewind`](crate::Server::rewind) goes. The states of interpolated entities are kept for twice
    /// this long, so a game that never rewinds saves work with zero. 750 ms by default.
    pub max_rewind: Duration,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            tick_rate: Hertz::new(60),
            send_rate: Hertz::new(30),
            client_send_rate: Hertz::new(60),
            max_client_messages_per_s: 1000,
            max_upload_bytes: 8 << 20,
            max_players: 64,
            timeout: Duration::from_secs(20),
            start_tick: Tick(0),
            upstream: None,
            adapts_to_links: true,
            hysteresis: 0.1,
            max_rewind: Duration::from_millis(750),
        }
    }
}

impl ServerConfig {
    pub(crate) fn check(&self) -> Result<(), SetupError> {
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
        if self.start_tick.0 > self.tick_rate.ticks_in(CENTURY) {
            return Err(SetupError::StartTick);
        }
        if !(0.0..=1.0).contains(&self.hysteresis) {
            return Err(SetupError::Hysteresis);
        }
        if self.max_rewind > MAX_REWIND {
            return Err(SetupError::Rewind(self.max_rewind));
        }
        if self.max_upload_bytes > MAX_BULK_BACKLOG_BYTES {
            return Err(SetupError::UploadLimit);
        }
        if self.max_client_messages_per_s == 0 {
            return Err(SetupError::MessageRate);
        }
        check_timeout(self.timeout)
    }

    /// For how many ticks replaced states are kept. That is twice `max_rewind`, as the earlier of the two states that a
    /// player interpolated between may be much older than the moment drawn.
    pub(crate) fn past_ticks(&self) -> u64 {
        self.tick_rate.ticks_in(self.max_rewind * 2)
    }

    pub(crate) fn rates(&self) -> Rates {
        let tick = self.tick_rate;
        Rates { tick, server_send: self.send_rate.min(tick), client_send: self.client_send_rate.min(tick) }
    }
}
