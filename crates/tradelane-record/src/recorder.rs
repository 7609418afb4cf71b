//! Writing a recording.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_bytes::ByteBuf;
use tradelane::{ClientConfig, Credentials, Digest, PathProperties, PeerId, Transport, TransportEvent};

use crate::block;
use crate::error::RecordingError;
use crate::step::{Happened, PeerPath, Polled, Step, StepTraffic, encode, stored_overhead};

/// Writes a recording. Clones write to the same recording.
///
/// Each step is written and flushed as it ends, so a process that is killed loses one step at most. A step that a panic
/// interrupts is written when the recorder and its taps are dropped, so the replay reproduces the panic.
#[doc(alias = "demo", alias = "capture", alias = "packet log")]
#[derive(Clone)]
pub struct Recorder(Arc<Mutex<StepWriter>>);

struct StepWriter {
    /// `None` once writing has failed.
    out: Option<Box<dyn Write + Send>>,
    unreported_error: Option<RecordingError>,
    steps_written: u64,
    taps: u32,
    /// The step being recorded. Its `input` is empty between steps.
    step: Step,
    traffic: StepTraffic,
}

impl StepWriter {
    fn try_write(&mut self, act: impl FnOnce(&mut dyn Write, &mut Step, u64) -> Result<(), RecordingError>) {
        if let Some(Err(cause)) = self.out.as_mut().map(|out| act(out, &mut self.step, self.steps_written)) {
            (self.out, self.unreported_error) = (None, Some(cause));
        }
    }

    fn write_step(&mut self) {
        if !self.step.input.is_empty() || self.out.is_none() {
            self.try_write(|out, step, number| Ok(block::write(out, &encode(number, step)?)?));
            (self.step, self.traffic) = Default::default();
            self.steps_written += 1;
        }
    }
}

impl Drop for StepWriter {
    fn drop(&mut self) {
        self.write_step();
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

impl Recorder {
    /// Starts a recording of the game that has this name. `setup` is all that a replay needs to start from the same state.
    pub fn start(
        mut out: impl Write + Send + 'static,
        game: &str,
        setup: &impl Serialize,
    ) -> Result<Self, RecordingError> {
        let input = encode(0, &(game, ByteBuf::from(encode(0, setup)?)))?.into();
        block::write_file_header(&mut out)?;
        let (step, traffic) = (Step { input, ..Step::default() }, StepTraffic::default());
        let writer =
            StepWriter { out: Some(Box::new(out)), unreported_error: None, steps_written: 0, taps: 0, step, traffic };
        Ok(Self(Arc::new(Mutex::new(writer))))
    }

    fn writer(&self) -> MutexGuard<'_, StepWriter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wraps a transport, so that its events are recorded. Call this before the first step, or within a step.
    pub fn tap<T: Transport>(&self, inner: T) -> Tap<T> {
        let mut writer = self.writer();
        writer.step.taps.push(stored_overhead(inner.overhead_bytes()));
        writer.taps += 1;
        Tap { inner, number: writer.taps - 1, recorder: self.clone() }
    }

    /// Records a client's credentials, so that a replay does not need the key that makes them.
    pub fn tap_login(&self, config: ClientConfig) -> ClientConfig {
        let (recorder, inner) = (self.clone(), config.credentials.clone());
        let make = move |binding| {
            let bytes = inner.make(binding);
            recorder.writer().step.credentials.push(bytes.clone().into());
            bytes
        };
        ClientConfig { credentials: Credentials::new(make), ..config }
    }

    /// Starts a step. Call it before the game acts on `input`.
    pub fn begin(&self, input: &impl Serialize) {
        let mut writer = self.writer();
        writer.write_step();
        writer.try_write(|_, step, number| encode(number, input).map(|bytes| step.input = bytes.into()));
    }

    /// Ends the step, with a digest of the resulting state. An error is returned only once: the recording stops there,
    /// and the game can go on.
    pub fn end(&self, state: Digest) -> Result<(), RecordingError> {
        let mut writer = self.writer();
        writer.step.digests = Some((state.0, writer.traffic.sent_digest));
        writer.write_step();
        writer.unreported_error.take().map_or(Ok(()), Err)
    }
}

/// A transport that is being recorded.
pub struct Tap<T> {
    inner: T,
    number: u32,
    recorder: Recorder,
}

impl<T: Transport> Transport for Tap<T> {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let (event, mut writer) = (self.inner.poll(), self.recorder.writer());
        let earlier = writer.traffic.count_poll();
        let happened = event.as_ref().filter(|_| writer.out.is_some()).map(Happened::of);
        writer.step.events.extend(happened.map(|(peer, happened)| Polled(self.number, earlier, peer.0, happened)));
        event
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.recorder.writer().traffic.add_sent(peer, datagram);
        self.inner.send(peer, datagram);
    }

    fn flush(&mut self) {
        self.inner.flush();
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.close(peer);
    }

    fn overhead_bytes(&self) -> Option<usize> {
        self.inner.overhead_bytes()
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        let path = self.inner.path_to(peer);
        if path != (PathProperties { overhead_bytes: self.inner.overhead_bytes(), ..PathProperties::default() }) {
            self.recorder.writer().step.paths.push(PeerPath::new(self.number, peer, path));
        }
        path
    }

    fn redirect(&mut self, address: &str, url: &str) -> bool {
        self.inner.redirect(address, url)
    }
}
