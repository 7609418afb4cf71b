//! One connection to the database, which blocks, gives up in time, and is made again after any failure.

use std::error::Error as _;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};
use tradelane_store::StoreError;

use super::url::Target;

/// A value, and its type in the statement.
pub(crate) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// A server that is paused within a transaction must not keep its locks. And a commit must be on disk, whatever the database's default.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL client_min_messages = error;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

/// The `postgres` crate would block for ever on a database that has stopped answering, so this runs `tokio-postgres` with a timer.
pub(crate) struct Connection {
    target: Target,
    /// How long each step may take.
    pub patience: Duration,
    /// Dropping these closes the socket, which rolls back any transaction.
    open: Option<(Client, Runtime)>,
    is_in_transaction: bool,
}

fn explain(error: tokio_postgres::Error) -> StoreError {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) if *said.code() == SqlState::DISK_FULL => StoreError::DiskFull,
        (Some(said), _) => {
            StoreError::Io(format!("the database says: {}", said.message().escape_debug()).replace("\\\"", "\""))
        }
        (None, Some(cause)) => StoreError::Io(format!("cannot reach the database: {error}: {cause}")),
        (None, None) => StoreError::Io(format!("cannot reach the database: {error}")),
    }
}

fn wait<T>(
    runtime: &Runtime,
    patience: Duration,
    step: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, StoreError> {
    let outcome = runtime.block_on(async { tokio::time::timeout(patience, step).await });
    outcome
        .map_err(|_| StoreError::Io(format!("the database has not answered in {} s", patience.as_secs())))?
        .map_err(explain)
}

impl Connection {
    /// It connects at its first use.
    pub fn new(target: &Target, patience: Duration) -> Self {
        Self { target: target.clone(), patience, open: None, is_in_transaction: false }
    }

    fn close(&mut self) {
        // A name that is still being looked up must not hold this up.
        self.open.take().into_iter().for_each(|(_, runtime)| runtime.shutdown_background());
    }

    fn connect(&self) -> Result<(Client, Runtime), StoreError> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        match wait(&runtime, self.patience, self.target.config.connect(self.target.tls.clone())) {
            Ok((client, connection)) => {
                runtime.spawn(connection);
                Ok((client, runtime))
            }
            Err(error) => Err((error, runtime.shutdown_background()).0),
        }
    }

    fn run<T>(&mut self, step: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>) -> Result<T, StoreError> {
        // Outside a transaction, a connection that the database has closed since its last use is replaced with no error.
        if let Some((client, runtime)) = self.open.as_ref().filter(|_| !self.is_in_transaction) {
            runtime.block_on(async {
                tokio::task::yield_now().await;
                tokio::task::yield_now().await;
            });
            if client.is_closed() {
                self.close();
            }
        }
        if self.open.is_none() {
            self.open = Some(self.connect()?);
        }
        let (client, runtime) = self.open.as_ref().expect("it has just been opened");
        wait(runtime, self.patience, step(client)).inspect_err(|_| self.close())
    }

    /// Runs one statement, in one round trip.
    pub fn query(&mut self, statement: &str, parameters: &[Parameter]) -> Result<Vec<Row>, StoreError> {
        self.run(async |client| client.query_typed(statement, parameters).await)
    }

    /// Runs statements that have no parameters.
    pub fn execute(&mut self, statements: &str) -> Result<(), StoreError> {
        self.run(async |client| client.batch_execute(statements).await)
    }

    /// Commits what `work` does, unless it fails. `work` must stop at its first error. If the commit's answer is lost, this is an error
    /// although the commit may have happened.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.transaction_from(BEGIN, work)
    }

    /// Like [`transaction`](Self::transaction), but `work` only reads, and sees the database as of one moment.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.transaction_from("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", work)
    }

    fn transaction_from<T>(
        &mut self,
        begin: &str,
        work: impl FnOnce(&mut Self) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.execute(begin)?;
        self.is_in_transaction = true;
        let outcome = work(self).and_then(|result| self.execute("COMMIT").map(|()| result));
        self.is_in_transaction = false;
        outcome.inspect_err(|_| self.close())
    }
}
