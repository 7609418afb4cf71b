//! The control socket: a Unix socket in a world's folder, through which `console` and `backup` reach its server.
//!
//! Each message is a line of JSON. A connection has one [`Call`]. A command is answered with a `Result` of its reply. A hold is answered with
//! [`Held`], and lasts until the caller sends another line, which is answered with whether the file was left alone throughout.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tradelane_kit::{Reply, Voice};

use super::keyboard::{MAX_LINE_BYTES, TooLong};
use super::requests::{Held, Request, Requester};

/// The socket's folder, which only the server's user can enter.
pub(super) const FOLDER: &str = "control";
const SOCKET: &str = "socket";
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
/// The longest that either side waits for the other, and so the longest that a backup puts off saves.
const TIMEOUT: Duration = Duration::from_secs(600);
/// The longest that a stopping server waits for its last replies to be sent.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
enum Call {
    Command(String),
    Hold,
}

/// A path to the socket in an open folder. A socket's path has about 100 bytes at most, and Linux has a short one to any open folder.
fn socket_in(path: &Path, folder: &File) -> PathBuf {
    let short = cfg!(target_os = "linux").then(|| format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(folder)));
    short.map_or(path.into(), PathBuf::from).join(SOCKET)
}

/// One end of a connection.
pub(super) struct Channel(BufReader<UnixStream>);

impl Channel {
    fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(TIMEOUT)).and(stream.set_write_timeout(Some(TIMEOUT)))?;
        Ok(Self(BufReader::new(stream)))
    }

    fn send(&mut self, message: &impl Serialize) -> Result<()> {
        Ok(self.0.get_mut().write_all(format!("{}\n", serde_json::json!(message)).as_bytes())?)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        ensure!(
            self.0.by_ref().take(MAX_MESSAGE_BYTES).read_line(&mut line)? > 0,
            "the server stopped before it answered"
        );
        Ok(serde_json::from_str(&line)?)
    }

    /// Connects to the server of a world. `None` if none is running.
    pub fn to_server_of(world: &Path) -> Result<Option<Self>> {
        let path = world.join(FOLDER);
        match File::open(&path).and_then(|folder| UnixStream::connect(socket_in(&path, &folder))).and_then(Self::new) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(None),
            outcome => outcome
                .map(Some)
                .with_context(|| format!("cannot open {}, which is only for the server's user", path.display())),
        }
    }

    pub fn run_command(mut self, line: &str) -> Result<Reply> {
        ensure!(line.len() <= MAX_LINE_BYTES, "{TooLong}");
        self.send(&Call::Command(line.into())).and_then(|()| self.receive())
    }

    /// Has the server save, and then leave the file alone.
    pub fn hold(&mut self) -> Result<Held> {
        self.send(&Call::Hold).and_then(|()| self.receive())
    }

    /// Fails unless the hold has lasted until now.
    pub fn release(mut self) -> Result<()> {
        let has_lasted = self.send(&()).and_then(|()| self.receive()).unwrap_or(false);
        ensure!(has_lasted, "the server stopped, or the copy took over ten minutes: try again");
        Ok(())
    }

    fn answer(mut self, requests: &Sender<Request>, is_answering: Arc<()>) -> Result<()> {
        let ask = |request| requests.send(request).ok().context("the server has stopped");
        match self.receive()? {
            Call::Command(line) => {
                let (reply, replied) = channel();
                ask((line, Requester::Socket(reply)))?;
                let line = replied.recv()?;
                self.send(&if line.voice == Voice::Error { Err(line.text) } else { Ok(line.text) })
            }
            Call::Hold => {
                let (grant, granted) = channel();
                ask(("save".into(), Requester::Backup(grant)))?;
                let (held, hold) = granted.recv()?;
                drop(is_answering);
                self.send(&held).and_then(|()| self.receive::<()>())?;
                self.send(&!hold.is_broken.load(Ordering::SeqCst))
            }
        }
    }
}

/// A server's control socket. Dropping it removes the socket.
pub(super) struct ControlSocket {
    path: PathBuf,
    folder: File,
    is_closed: Arc<AtomicBool>,
    /// Each connection that has yet to be answered holds a reference.
    is_answering: Arc<()>,
}

impl ControlSocket {
    /// The caller must have the world's save open, so that any socket which is there is a dead server's.
    pub fn open(world: &Path, requests: Sender<Request>) -> io::Result<Self> {
        let path = world.join(FOLDER);
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let folder = File::open(&path)?;
        folder.set_permissions(Permissions::from_mode(0o700))?;
        let socket = socket_in(&path, &folder);
        std::fs::remove_file(&socket).ok();
        let listener = UnixListener::bind(&socket)?;
        let this = Self { path, folder, is_closed: Arc::default(), is_answering: Arc::default() };
        let (is_closed, is_answering) = (this.is_closed.clone(), Arc::downgrade(&this.is_answering));
        let accept = move || {
            for stream in listener.incoming().take_while(|_| !is_closed.load(Ordering::SeqCst)) {
                let (requests, is_answering) = (requests.clone(), Weak::upgrade(&is_answering).unwrap_or_default());
                let answer = |stream| {
                    std::thread::Builder::new().spawn(move || Channel::new(stream)?.answer(&requests, is_answering))
                };
                if stream.and_then(answer).is_err() {
                    // The process may be out of file descriptors or threads.
                    std::thread::sleep(Duration::from_millis(100));
                }
            }
        };
        std::thread::Builder::new().name("control".into()).spawn(accept).map(|_| this)
    }

    /// Whether the socket's folder is still at its path. It is not if the world's folder was deleted or moved.
    pub fn is_in_place(&self) -> bool {
        let id = |folder: io::Result<std::fs::Metadata>| folder.ok().map(|folder| (folder.dev(), folder.ino()));
        id(self.path.metadata()) == id(self.folder.metadata()) && self.path.join(SOCKET).exists()
    }

    /// Takes no more connections. Those that are open can still be answered.
    pub fn close(&mut self) {
        if !self.is_closed.swap(true, Ordering::SeqCst) {
            let socket = socket_in(&self.path, &self.folder);
            // This wakes the thread that accepts.
            UnixStream::connect(&socket).ok();
            if self.is_in_place() {
                std::fs::remove_file(socket).and_then(|()| std::fs::remove_dir(&self.path)).ok();
            }
        }
    }
}

impl Drop for ControlSocket {
    fn drop(&mut self) {
        self.close();
        let began = std::time::Instant::now();
        while Arc::strong_count(&self.is_answering) > 1 && began.elapsed() < FLUSH_TIMEOUT {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
