//! Running a server's recording again.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use tradelane::Printable;
use tradelane_record::{RecordingError, Replay};
use tradelane_store::{Key, Records, Save, Snapshot};

use super::game::{Game, Job};
use super::runner::{Feed, Origin, Runner};

/// A server that follows a recording, with its save in memory.
pub struct Playback<G> {
    /// The game, as of the last step.
    pub game: Runner<G>,
    /// The time of the last frame.
    pub now: Duration,
    save: Save,
    being_written: Option<Snapshot>,
    jobs: BTreeMap<u64, Job<G>>,
}

impl<G: Game> Playback<G> {
    /// The limit on recorded times. No real clock gets this far, and sums of times below it cannot overflow.
    pub const MAX_TIME: Duration = Duration::from_secs(50 * 365 * 86_400);

    /// Starts the game as the recording's did.
    pub fn start(Origin { setup, records }: Origin<G::Settings>) -> Result<Self> {
        let records =
            Records(records.into_iter().map(|(kind, name, bytes)| (Key { kind, name }, bytes.into_vec())).collect());
        let (save, records) = Save::open_on_demand(records, &G::FORMAT, &Runner::<G>::on_demand_kinds())?;
        let game = Runner::start(setup, &records, save.reader(), None)?;
        Ok(Self { game, now: Duration::ZERO, save, being_written: None, jobs: BTreeMap::new() })
    }

    /// Runs the next step, and returns what it logged, or `None` at the end. Then have the replay check the server's digest.
    pub fn step(&mut self, replay: &mut Replay) -> Result<Option<Vec<String>>> {
        let Some(feed) = replay.next_input()? else { return Ok(None) };
        let (step, mut lines) = (replay.stats().steps, Vec::new());
        match feed {
            Feed::Frame(now, numbers) => {
                ensure!(now < Self::MAX_TIME, "step {step} has a time that is beyond belief");
                self.now = now;
                let finished =
                    numbers.iter().map(|number| self.jobs.remove(number).map(Job::run)).collect::<Option<_>>();
                let jobs =
                    self.game.frame(now, finished.ok_or(RecordingError::Diverged { step, what: "its jobs" })?)?;
                self.jobs.extend(jobs.into_iter().map(|job| (job.number, job)));
            }
            Feed::Transport => self.game.add_transport(replay.transports().take()?),
            Feed::Line(line) => {
                let reply = self.game.run_command(&line);
                lines.push(format!("> {}", Printable(&line)));
                lines.extend((!reply.text.is_empty()).then(|| reply.to_string()));
            }
            Feed::Snapshot => self.being_written = Some(self.game.snapshot()),
            Feed::Written(is_on_disk) => {
                // A write that failed on the recorded server may fail here too.
                self.being_written.take().map(|snapshot| self.save.write(snapshot).ok());
                self.game.end_write(is_on_disk);
            }
            Feed::Tell(players, reply) => self.game.send_reply(players, reply),
            Feed::Claims => _ = self.game.take_claims(),
            Feed::News(news) => self.game.hear(news),
            Feed::Shutdown => self.game.shutdown(),
            Feed::Restart => self.game.shutdown_for_restart(),
        }
        lines.extend(self.game.take_log().iter().map(ToString::to_string));
        Ok(Some(lines))
    }
}
