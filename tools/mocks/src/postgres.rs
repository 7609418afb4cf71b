//! A real PostgreSQL in a temporary folder, on loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A database server, which is stopped and deleted when this is dropped.
pub struct Cluster {
    folder: tempfile::TempDir,
    port: u16,
}

/// Debian keeps the server's programs off the `PATH`.
fn program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    versions
        .map(|version| version.path().join("bin").join(name))
        .filter(|path| path.exists())
        .max()
        .unwrap_or(name.into())
}

impl Cluster {
    /// Makes and starts one. With a certificate and its key, in PEM, it takes only TLS.
    pub fn start(tls: Option<[&str; 2]>) -> Self {
        let (folder, port) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let this = Self { folder, port };
        if this.folder.path().metadata().unwrap().uid() == 0 {
            chown(&this.folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        this.run(
            "initdb",
            "--pgdata data --username game --auth trust --no-sync --locale C --encoding UTF8".split(' '),
        );
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nssl = {}\n",
            tls.is_some()
        );
        this.write("postgresql.auto.conf", &settings);
        if let Some([certificate, key]) = tls {
            let files = [
                ("server.crt", certificate),
                ("server.key", key),
                ("pg_hba.conf", "hostssl all all 127.0.0.1/32 trust"),
            ];
            files.into_iter().for_each(|(name, text)| this.write(name, text));
        }
        this.resume();
        this
    }

    fn write(&self, name: &str, text: &str) {
        let (path, owner) = (self.folder.path().join("data").join(name), self.folder.path().metadata().unwrap().uid());
        std::fs::write(&path, text).and_then(|()| chown(&path, Some(owner), None)).unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o600)).unwrap();
    }

    fn command(&self, name: &str) -> Command {
        let (mut command, folder) = (Command::new(program(name)), self.folder.path().metadata().unwrap());
        command.current_dir(&self.folder).uid(folder.uid()).gid(folder.gid());
        command
    }

    #[track_caller]
    fn run<'a>(&self, name: &str, arguments: impl IntoIterator<Item = &'a str>) -> String {
        let output = self
            .command(name)
            .args(arguments)
            .output()
            .unwrap_or_else(|cause| panic!("this test needs PostgreSQL's {name}: {cause}"));
        assert!(output.status.success(), "{name}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Its one database.
    pub fn url(&self) -> String {
        format!("postgres://game@127.0.0.1:{}/postgres", self.port)
    }

    /// A URL that leads to the database through a proxy. `inspect` sees each piece that passes, either way, and may hold it up or change it.
    /// If it returns false, that piece is the last, and its sender gets no answer.
    pub fn url_through(&self, inspect: impl Fn(&mut [u8]) -> bool + Clone + Send + 'static) -> String {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.port);
        let url = self.url().replace(&port.to_string(), &listener.local_addr().unwrap().port().to_string());
        let pass_on = move |from: &TcpStream, to: &TcpStream| {
            let (mut from, mut to, inspect) = (from.try_clone().unwrap(), to.try_clone().unwrap(), inspect.clone());
            std::thread::spawn(move || {
                let (mut buffer, _) = ([0; 8192], to.set_nodelay(true));
                while let Ok(len @ 1..) = from.read(&mut buffer) {
                    if !inspect(&mut buffer[..len]) {
                        from.shutdown(Shutdown::Both).ok();
                    }
                    to.write_all(&buffer[..len]).ok();
                }
                to.shutdown(Shutdown::Write).ok();
            });
        };
        std::thread::spawn(move || {
            for client in listener.incoming().take(10_000).flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
                pass_on(&client, &server);
                pass_on(&server, &client);
            }
        });
        url
    }

    /// Runs SQL, and gives what it prints.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        self.run("psql", [&self.url(), "--no-psqlrc", "--tuples-only", "--no-align", "--command", statements])
    }

    /// Ends it as a crash would.
    pub fn crash(&self) {
        self.run("pg_ctl", "stop --pgdata data --mode immediate".split(' '));
    }

    /// Starts it again, and waits until it answers.
    pub fn resume(&self) {
        self.run("pg_ctl", "start --pgdata data --log log --wait".split(' '));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.command("pg_ctl").args("stop --pgdata data --mode immediate".split(' ')).output().ok();
    }
}
