//! What a scale workload reports, and the sums that it is worked out from.

use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::engine::TIMED_CLIENTS;
use super::played::{Experience, SPEED_M_PER_S, TICKS_PER_FOOTSTEP};
use super::process::{Answer, Order};
use super::workload::{Scale, TICK};

/// An entity that comes into view is spawned and not changed, so even a complete share is a little under 1.
const COMPLETE: f64 = 0.98;

/// What a scale workload reports. Means are over the measured ticks.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    /// The server app's whole update, less `shots_ms`: its CPU time or, on several threads, the time that passes.
    pub server_ms: f64,
    /// The same update's CPU time, on all threads together.
    pub server_cpu_ms: f64,
    /// The CPU time of rewinding and testing a tick's shots. `None` unless the engine can rewind, and the workload is played.
    pub shots_ms: Option<f64>,
    /// The mean CPU time of one client app's whole update.
    pub client_ms: f64,
    /// All of the server's payload, per mover in a client's view, per tick. `None` when nothing moves.
    pub bytes_per_update: Option<f64>,
    /// All of the server's payload.
    pub bytes_per_tick: f64,
    /// The server's datagrams, to all clients.
    pub packets_per_tick: f64,
    /// The datagrams that reached the server.
    pub packets_in_per_tick: f64,
    /// Allocations within the server's update, reallocations included. `None` if the program does not count them.
    pub allocations_per_tick: Option<f64>,
    /// The same for one client app's update.
    pub client_allocations_per_tick: Option<f64>,
    /// Records encoded. `None` if the engine does not report them.
    pub encodes_per_tick: Option<f64>,
    /// Entities, watchers and distances that the server dealt with. `None` if the engine does not report them.
    pub work_per_tick: Option<f64>,
    /// The peak memory of the server's process. `None` on systems other than Linux.
    pub peak_rss_mib: Option<f64>,
    /// Records of any entity that the server sent, per mover in a client's view, per tick. `None` if the engine does not
    /// tell, or nothing moves.
    pub updates_sent: Option<f64>,
    /// The share of the movers' updates that clients showed. `None` when nothing moves.
    pub updates_shown: Option<f64>,
    /// The share of the server's payload that the link delivered in order, counting at most one tick's in each frame.
    pub fresh_share: f64,
    /// The share of the footsteps in their views that players heard. `None` unless there are any.
    pub footsteps_heard: Option<f64>,
    /// The mean speed of the players' bodies on the server. `None` unless the workload is played.
    pub player_speed_m_per_s: Option<f64>,
    /// The verdicts that a player got in a second. `None` unless the workload is played.
    pub shots_per_s: Option<f64>,
    /// The share of shots that hit what they were aimed at. `None` unless some were rewound.
    pub shots_hit: Option<f64>,
    /// For each player. `None` unless bodies are predicted.
    pub corrections_per_min: Option<f64>,
    /// A hash of all the server's datagrams, in order.
    pub datagrams_digest: String,
    /// The mean number of entities that a client holds at the end.
    pub entities_seen: f64,
    /// Clients' copies that were compared with the server's state.
    pub states_checked: u64,
}

impl Figures {
    /// An error if clients missed more than the link explains, so that the figures cannot be compared with others.
    pub fn check_complete(&self) -> Result<()> {
        let walked = self.player_speed_m_per_s.filter(|_| self.updates_shown.is_some());
        for (share, what) in [
            (self.updates_shown, "updates were shown"),
            (self.footsteps_heard, "footsteps were heard"),
            (walked.map(|speed| speed / f64::from(SPEED_M_PER_S)), "players' steps were taken"),
        ] {
            let (share, fresh) = (share.unwrap_or(1.0), self.fresh_share);
            ensure!(
                share >= COMPLETE * fresh,
                "only {share:.3} of the {what}, where the link allows {fresh:.3}, so the figures look better than they are"
            );
        }
        Ok(())
    }
}

/// Sums over the measured ticks.
#[derive(Default)]
pub(super) struct Totals {
    ticks: usize,
    server_time: Duration,
    server_cpu_time: Duration,
    shots_time: Option<Duration>,
    payload_bytes: usize,
    packets: usize,
    packets_in: usize,
    allocations: Option<u64>,
    encodes: Option<u64>,
    records: Option<u64>,
    work: Option<u64>,
    movers_seen: usize,
    player_speeds: f64,
    digest: DefaultHasher,
    pub client_time: Duration,
    pub client_allocations: Option<u64>,
    pub fresh_bytes: usize,
    pub bodies_changed: usize,
    /// Of each player, before the measured ticks.
    pub experience_before: Vec<Experience>,
}

/// Adds to a sum that is `None` for as long as what is added is.
pub(super) fn add<T: Default + std::ops::AddAssign>(sum: &mut Option<T>, more: Option<T>) {
    more.into_iter().for_each(|more| *sum.get_or_insert_default() += more);
}

impl Totals {
    pub fn add_server_frame(&mut self, order: &Order, answer: &Answer) {
        self.ticks += 1;
        self.server_time += answer.time.waited;
        self.server_cpu_time += answer.time.cpu;
        self.payload_bytes += answer.sent.payload_bytes();
        self.packets += answer.sent.len();
        self.packets_in += order.arrivals.len();
        self.movers_seen += answer.movers_seen;
        self.player_speeds += answer.players.iter().map(|body| f64::from(body.velocity.length())).sum::<f64>();
        self.digest.write_u64(answer.digest());
        add(&mut self.shots_time, answer.shots_time);
        add(&mut self.allocations, answer.allocations);
        add(&mut self.encodes, answer.effort.map(|effort| effort.encodes));
        add(&mut self.records, answer.effort.map(|effort| effort.records));
        add(&mut self.work, answer.effort.map(|effort| effort.work));
    }

    /// `experience` is each player's after the measured ticks. What only the end of a run can tell is left at zero.
    pub fn figures(&self, scale: &Scale, experience: &[Experience]) -> Figures {
        let per_tick = |total: f64| total / self.ticks as f64;
        let ms_per_tick = |total: Duration| per_tick(total.as_secs_f64() * 1000.0);
        let per_update = |total: f64| (!scale.is_idle).then(|| total / self.movers_seen as f64);
        let per_player_s = |total: f64| per_tick(total) / scale.clients as f64 / TICK.as_secs_f64();
        let timed_clients = scale.clients.min(TIMED_CLIENTS) as f64;
        let played = |count: fn(&Experience) -> Option<u64>| {
            let players = experience.iter().zip(&self.experience_before).filter(|_| scale.is_played);
            players.filter_map(|(after, before)| Some((count(after)? - count(before)?) as f64)).reduce(|a, b| a + b)
        };
        let answered = played(|player| Some(player.shots_answered));
        Figures {
            server_ms: ms_per_tick(self.server_time),
            server_cpu_ms: ms_per_tick(self.server_cpu_time),
            shots_ms: self.shots_time.map(ms_per_tick),
            client_ms: ms_per_tick(self.client_time) / timed_clients,
            bytes_per_update: per_update(self.payload_bytes as f64),
            bytes_per_tick: per_tick(self.payload_bytes as f64),
            packets_per_tick: per_tick(self.packets as f64),
            packets_in_per_tick: per_tick(self.packets_in as f64),
            allocations_per_tick: self.allocations.map(|count| per_tick(count as f64)),
            client_allocations_per_tick: self.client_allocations.map(|count| per_tick(count as f64) / timed_clients),
            encodes_per_tick: self.encodes.map(|count| per_tick(count as f64)),
            work_per_tick: self.work.map(|count| per_tick(count as f64)),
            updates_sent: self.records.and_then(|count| per_update(count as f64)),
            updates_shown: per_update(self.bodies_changed as f64),
            fresh_share: (self.fresh_bytes as f64 / self.payload_bytes as f64).min(1.0),
            footsteps_heard: played(|player| Some(player.footsteps))
                .and_then(|heard| per_update(heard * TICKS_PER_FOOTSTEP as f64)),
            player_speed_m_per_s: scale.is_played.then(|| per_tick(self.player_speeds) / scale.clients as f64),
            shots_per_s: answered.map(per_player_s),
            shots_hit: played(|player| player.shots_hit)
                .zip(answered.filter(|&answered| answered > 0.0))
                .map(|(hit, answered)| hit / answered),
            corrections_per_min: played(|player| player.corrections).map(|count| per_player_s(count) * 60.0),
            datagrams_digest: format!("{:016x}", self.digest.finish()),
            entities_seen: 0.0,
            states_checked: 0,
            peak_rss_mib: None,
        }
    }
}
