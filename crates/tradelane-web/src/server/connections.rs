//! The thread that accepts TCP connections, within their limits, and keeps the certificates fresh.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::{LocalSet, spawn_blocking, spawn_local};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tradelane::subscriber_of;

use super::certificates::{Certificates, provider};
use super::gatekeeper::Gatekeeper;
use super::http::{Ends, Site};
use super::limits::{HANDSHAKE_TIMEOUT, MAX_CONNECTIONS, MAX_CONNECTIONS_PER_ADDRESS};
use super::websocket::Event;

const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// The pause after `accept` fails, as when the system is out of memory.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
/// The file descriptors that are left for the rest of the process.
const RESERVED_FILES: usize = 128;
/// The threads that read files. With many, downloads could take the cores from the game.
const FILE_THREADS: usize = 2;

/// Dropping it closes every connection, and ends the thread.
pub(super) struct WebThread(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl WebThread {
    pub fn start(
        listener: std::net::TcpListener,
        gatekeeper: Arc<Gatekeeper>,
        events: mpsc::Sender<Event>,
    ) -> io::Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(FILE_THREADS).build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("tradelane-web".into()).spawn(move || {
            let tasks = LocalSet::new();
            tasks.spawn_local(keep_fresh(gatekeeper.certificates.clone()));
            tasks.spawn_local(accept(listener, Site::new(gatekeeper, events).into()));
            tasks.block_on(&runtime, stopped).ok();
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for WebThread {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            thread.join().unwrap_or_else(|_| tracing::error!("the thread for browsers panicked"));
        }
    }
}

async fn keep_fresh(certificates: Arc<Certificates>) {
    loop {
        sleep(REFRESH_EVERY).await;
        let certificates = certificates.clone();
        spawn_blocking(move || certificates.refresh(SystemTime::now())).await.ok();
    }
}

/// Raises the process's limit on open files as far as is useful and allowed. A download takes two: its socket and its file.
fn most_connections() -> usize {
    let wanted = 2 * MAX_CONNECTIONS + RESERVED_FILES;
    let allowed =
        rlimit::increase_nofile_limit(wanted as u64).map_or(wanted, |files| files.min(wanted as u64) as usize);
    (allowed.saturating_sub(RESERVED_FILES) / 2).max(1)
}

fn tls_acceptor(certificates: Arc<Certificates>) -> TlsAcceptor {
    let builder = rustls::ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    Arc::new(builder.expect("ring has the default versions").with_no_client_auth().with_cert_resolver(certificates))
        .into()
}

async fn accept(listener: TcpListener, site: Rc<Site>) {
    let certificates = &site.gatekeeper.certificates;
    let tls = (!certificates.is_self_signed()).then(|| tls_acceptor(certificates.clone()));
    let (room, by_address) =
        (Arc::new(Semaphore::new(most_connections())), Rc::new(RefCell::new(HashMap::<IpAddr, usize>::new())));
    while let Ok(permit) = room.clone().acquire_owned().await {
        let Ok((stream, remote)) = listener.accept().await else {
            sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let subscriber = subscriber_of(remote.ip());
        if by_address.borrow().get(&subscriber) >= Some(&MAX_CONNECTIONS_PER_ADDRESS) && !site.is_proxy(remote.ip()) {
            continue;
        }
        *by_address.borrow_mut().entry(subscriber).or_default() += 1;
        let (connection, by_address) = (spawn_local(serve(stream, tls.clone(), site.clone())), by_address.clone());
        // A task of its own, so that the place is given back even after a panic.
        spawn_local(async move {
            connection.await.ok();
            let mut by_address = by_address.borrow_mut();
            let others = by_address.remove(&subscriber).unwrap_or(1) - 1;
            by_address.extend((others > 0).then_some((subscriber, others)));
            drop(permit);
        });
    }
}

async fn serve(stream: TcpStream, tls: Option<TlsAcceptor>, site: Rc<Site>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let ends = Ends { remote: stream.peer_addr()?, local_ip: stream.local_addr()?.ip() };
    match tls {
        Some(tls) => site.serve(timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await??, ends).await,
        None => site.serve(stream, ends).await,
    }
    Ok(())
}
