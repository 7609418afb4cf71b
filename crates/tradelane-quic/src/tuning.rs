//! QUIC's settings for a game. quinn's defaults suit downloads, and each change from them gives its reason.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::congestion::{Controller, ControllerFactory};
use quinn_proto::{AckFrequencyConfig, EndpointConfig, RandomConnectionIdGenerator, TransportConfig, VarInt};
use ring::hmac;
use tradelane::limits::{MAX_DATAGRAM_BYTES, MAX_TIMEOUT};

use crate::webtransport::MAX_REQUEST_BYTES;

/// The length of the connection ids by which a server tells connections apart, even when a client's address changes.
///
/// To see whether ids of up to 4 bytes are running out, quinn-proto 0.11 counts them in a `usize`. With 4 bytes that overflows
/// on a 32-bit machine. With 3, ids would be so few that anybody could collect the stateless reset of each in minutes.
pub(crate) const SERVER_CONNECTION_ID_BYTES: usize = if usize::BITS > 32 { 4 } else { 5 };

/// Connection ids are random, not keyed, so a restarted server takes the ids of its predecessor as valid.
pub(crate) fn server_endpoint(reset_key: hmac::Key, id_bytes: usize) -> Arc<EndpointConfig> {
    let mut config = EndpointConfig::new(Arc::new(reset_key));
    config
        .cid_generator(move || Box::new(RandomConnectionIdGenerator::new(id_bytes)))
        // The default of 20 ms would tell only 50 players a second of a restart. `ResetLimiter` limits resets instead.
        .min_reset_interval(Duration::ZERO);
    Arc::new(config)
}

pub(crate) fn client_endpoint() -> Arc<EndpointConfig> {
    let mut config = EndpointConfig::default();
    // A client has one connection to an address, so packets to it need no id at all.
    config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
    Arc::new(config)
}

pub(crate) fn transport() -> Arc<TransportConfig> {
    Arc::new(datagrams_only())
}

/// A server must state its limits before it knows whether the client is a browser.
pub(crate) fn transport_with_browsers() -> Arc<TransportConfig> {
    let (mut config, window) = (datagrams_only(), MAX_REQUEST_BYTES as u32 * 2);
    config
        // One for the request. HTTP/3 needs three of the others (RFC 9114, section 6.2), and a browser may add a reserved one.
        .max_concurrent_bidi_streams(VarInt::from_u32(1))
        .max_concurrent_uni_streams(VarInt::from_u32(4))
        .stream_receive_window(VarInt::from_u32(window))
        .receive_window(VarInt::from_u32(window * 2));
    Arc::new(config)
}

fn datagrams_only() -> TransportConfig {
    // The engine has acks of its own, so QUIC's should ride on datagrams rather than go alone.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(VarInt::from_u32(64))
        .reordering_threshold(VarInt::from_u32(0))
        .max_ack_delay(Some(Duration::from_millis(100)));

    let mut config = TransportConfig::default();
    config
        .congestion_controller_factory(Arc::new(NoCongestionControl))
        // The buffers are small, as a datagram that waits goes stale.
        .datagram_send_buffer_size(4 * MAX_DATAGRAM_BYTES)
        .datagram_receive_buffer_size(Some(16 * MAX_DATAGRAM_BYTES))
        .max_concurrent_bidi_streams(VarInt::from_u32(0))
        .max_concurrent_uni_streams(VarInt::from_u32(0))
        // The default of 333 ms makes each lost handshake packet cost a second.
        .initial_rtt(Duration::from_millis(50))
        // Datagrams fit the smallest MTU that QUIC allows.
        .mtu_discovery_config(None)
        .ack_frequency_config(Some(acks))
        // The engine's own timeout comes first.
        .max_idle_timeout((MAX_TIMEOUT * 2).try_into().ok());
    config
}

/// A congestion controller that never holds a packet back. quinn's own controllers take random loss for congestion, and
/// queue datagrams for seconds at 25% loss. The engine does its own congestion control.
#[derive(Clone)]
struct NoCongestionControl;

impl NoCongestionControl {
    /// With a window above `u32::MAX`, quinn does no pacing either.
    const WINDOW_BYTES: u64 = 1 << 40;
}

impl Controller for NoCongestionControl {
    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, _: u64) {}

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        Self::WINDOW_BYTES
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self)
    }

    fn initial_window(&self) -> u64 {
        Self::WINDOW_BYTES
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for NoCongestionControl {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        Box::new(Self)
    }
}
