//! One server in virtual time, on a real database. Each commit and each claim takes several frames, so that a fault can come at any point of it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{MemoryConnector, MemoryTransport};
use tradelane_fleet::{Claims, Database, Lease, OFFER_KIND, OpenWorld, Postgres};
use tradelane_host::{Claim, Claimed, Destination, Game, News, Runner, SaveOutcome, Settings, Snapshot};
use tradelane_store::{Change, Key, Records, Save, Store, StoreError};

use crate::bank::{Bank, PURSE};
use crate::{FRAME, WORLDS};

type OwnedChanges = Vec<(Key, Option<Vec<u8>>)>;

/// The real store, and what is done to it.
struct Tampered {
    store: Postgres,
    /// The next commit or claim takes effect, and is reported to have failed.
    loses_an_answer: bool,
    /// The planted bug: the players who are offered commit by themselves, and the rest of the world a frame later.
    releases_apart: bool,
    rest_of_world: OwnedChanges,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Tampered>>);

fn commit(store: &mut Postgres, changes: &OwnedChanges) -> Result<(), StoreError> {
    store.commit(&mut changes.iter().map(|(key, value)| (key, value.as_deref())))
}

impl Store for Shared {
    fn load(&mut self) -> Result<Records, StoreError> {
        self.0.lock().unwrap().store.load()
    }

    fn read(&mut self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.lock().unwrap().store.read(key)
    }

    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> Result<(), StoreError> {
        let (this, mut changes) = (
            &mut *self.0.lock().unwrap(),
            Vec::from_iter(changes.map(|(key, value)| (key.clone(), value.map(Vec::from)))),
        );
        if this.releases_apart && changes.iter().any(|(key, _)| key.kind == OFFER_KIND) {
            (changes, this.rest_of_world) =
                changes.into_iter().partition(|(key, _)| [OFFER_KIND, PURSE].contains(&key.kind.as_str()));
        }
        commit(&mut this.store, &changes)?;
        if std::mem::take(&mut this.loses_an_answer) { Err(StoreError::Io("no answer".into())) } else { Ok(()) }
    }
}

/// What is on its way to the database, or back.
enum Message {
    Snapshot(Snapshot),
    Written(SaveOutcome),
    Claim(Claim),
    Answer(News),
}

pub struct Node {
    pub game: Runner<Bank>,
    pub connector: MemoryConnector,
    /// Taking it lets another server have the world, as after the lease has run out.
    pub lease: Option<Lease>,
    pub wants_save: bool,
    pub last_save: Option<SaveOutcome>,
    save: Save,
    claims: Claims,
    store: Shared,
    /// The saves, and the claims. Each moves on by itself.
    queues: [VecDeque<Message>; 2],
    now: Duration,
}

impl Node {
    pub fn start(url: &str, world: &str, releases_apart: bool) -> Self {
        let OpenWorld { store, lease, claims, .. } =
            Database::connect(url).unwrap().open_world(world, b"", Bank::CARRIED).unwrap();
        let store = Shared(Arc::new(
            Tampered { store, loses_an_answer: false, releases_apart, rest_of_world: Vec::new() }.into(),
        ));
        let (mut save, records) =
            Save::open_on_demand(store.clone(), &Bank::FORMAT, &Runner::<Bank>::on_demand_kinds()).unwrap();
        save.write(Snapshot::default()).unwrap();
        let (mut setup, (listener, connector)) = (Settings::default().setup(), MemoryTransport::listen());
        setup.world = Some(world.into());
        let mut game = Runner::<Bank>::start(setup, &records, save.reader(), None).unwrap();
        game.add_transport(listener);
        let directory =
            WORLDS.map(|name| (name.into(), Destination { address: Some(name.into()), ..Destination::default() }));
        game.hear(News::Directory(Some(directory.into())));
        Self {
            game,
            connector,
            lease: Some(lease),
            wants_save: false,
            last_save: None,
            save,
            claims,
            store,
            queues: Default::default(),
            now: Duration::ZERO,
        }
    }

    pub fn lose_an_answer(&self) {
        self.store.0.lock().unwrap().loses_an_answer = true;
    }

    pub fn is_idle(&self) -> bool {
        !self.wants_save && !self.game.is_fleet_waiting() && self.queues.iter().all(VecDeque::is_empty)
    }

    /// Runs a frame. Each queue that `moves` takes one step. Returns false if the game has failed.
    pub fn frame(&mut self, moves: [bool; 2]) -> bool {
        let is_running = self.game.frame(self.now, Vec::new()).is_ok();
        self.now += FRAME;
        for queue in (0..2).filter(|&queue| moves[queue]) {
            let next = self.queues[queue].pop_front().and_then(|message| self.deliver(message));
            next.into_iter().for_each(|next| self.queues[queue].push_front(next));
        }
        if self.queues[0].is_empty() && (std::mem::take(&mut self.wants_save) || self.game.is_fleet_waiting()) {
            self.queues[0].push_back(Message::Snapshot(self.game.snapshot()));
        }
        self.queues[1].extend(self.game.take_claims().into_iter().map(Message::Claim));
        is_running
    }

    fn deliver(&mut self, message: Message) -> Option<Message> {
        match message {
            Message::Snapshot(snapshot) => Some(Message::Written(match self.save.write(snapshot) {
                Ok(()) => SaveOutcome::Saved { warning: None },
                Err(cause) => SaveOutcome::Failed(cause.to_string()),
            })),
            Message::Written(outcome) => {
                let Tampered { store, rest_of_world, .. } = &mut *self.store.0.lock().unwrap();
                (!rest_of_world.is_empty()).then(|| commit(store, &std::mem::take(rest_of_world)));
                self.game.report_save(self.last_save.insert(outcome));
                None
            }
            Message::Claim(claim) => {
                let answer = self.claims.claim(&claim).ok();
                let answer = answer.filter(|_| !std::mem::take(&mut self.store.0.lock().unwrap().loses_an_answer));
                Some(Message::Answer(News::Answer(claim, answer.unwrap_or(Claimed::Failed))))
            }
            Message::Answer(news) => {
                self.game.hear(news);
                None
            }
        }
    }
}
