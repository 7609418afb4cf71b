//! The real proxy, between real sockets on loopback.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

fn netem(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tradelane-netem"));
    command.args(words.split(' '));
    command
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
    socket
}

fn receive(socket: &UdpSocket) -> Option<(Vec<u8>, SocketAddr)> {
    let mut buffer = [0; 2000];
    socket.recv_from(&mut buffer).ok().map(|(len, from)| (buffer[..len].to_vec(), from))
}

struct Running(Child, SocketAddr);

impl Running {
    fn before(server: &UdpSocket, words: &str) -> Self {
        Self::listening_on("127.0.0.1:0", server, words)
    }

    fn listening_on(address: &str, server: &UdpSocket, words: &str) -> Self {
        let words = format!("--listen {address} --to {} --for 60s {words}", server.local_addr().unwrap());
        let mut child = netem(&words).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, line.split(' ').nth(2).unwrap().parse().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn each_client_gets_its_own_answers_after_the_delay_both_ways() {
    let (server, clients) = (socket(), [socket(), socket()]);
    let (proxy, started) = (Running::before(&server, "delay 100ms"), Instant::now());
    for (number, client) in (0..).zip(&clients) {
        client.send_to(&[number; 1400], proxy.1).unwrap();
    }
    for (datagram, from) in [(); 2].map(|()| receive(&server).unwrap()) {
        server.send_to(&datagram, from).unwrap();
    }
    for (number, client) in (0..).zip(&clients) {
        assert_eq!(receive(client), Some((vec![number; 1400], proxy.1)));
    }
    assert!(started.elapsed() >= Duration::from_millis(200));
}

#[test]
#[cfg(target_os = "linux")]
fn a_proxy_on_every_address_answers_from_the_one_that_was_asked() {
    let (server, client) = (socket(), socket());
    let proxy = Running::listening_on("0.0.0.0:0", &server, "delay 1ms");
    let second_address = SocketAddr::from(([127, 0, 1, 1], proxy.1.port()));
    client.send_to(&[1], second_address).unwrap();
    server.send_to(&[2], receive(&server).unwrap().1).unwrap();
    assert_eq!(receive(&client), Some((vec![2], second_address)));
}

#[test]
fn the_seed_decides_which_packets_are_lost() {
    let survivors = |seed: u64| {
        let (server, client) = (socket(), socket());
        let proxy = Running::before(&server, &format!("--seed {seed} loss 50%"));
        (0..100).for_each(|number| _ = client.send_to(&[number], proxy.1).unwrap());
        std::iter::from_fn(|| receive(&server)).map(|(datagram, _)| datagram[0]).collect::<Vec<_>>()
    };
    let [first, again, other] = [7, 7, 8].map(survivors);
    assert!(first == again && first != other && (35..=65).contains(&first.len()), "{first:?} {again:?} {other:?}");
}

#[test]
fn wrong_arguments_name_the_cause() {
    let (taken, free) = (socket(), socket().local_addr().unwrap());
    let taken = taken.local_addr().unwrap();
    for (words, cause) in [
        (format!("--listen 127.0.0.1:0 --to {taken} delay 50"), "such as 50ms"),
        (format!("--listen 127.0.0.1:0 --to {taken} lousy"), "lousy"),
        (format!("--listen 127.0.0.1:0 --to {taken}"), "NAME-OR-WORDS"),
        (format!("--listen 7451 --to {taken} rough"), "write HOST:PORT"),
        (format!("--listen {taken} --to {free} rough"), "cannot listen on"),
        (format!("--listen {free} --to {free} rough"), "this proxy itself"),
    ] {
        let output = netem(&format!("--for 1s {words}")).output().unwrap();
        assert!(!output.status.success() && str::from_utf8(&output.stderr).unwrap().contains(cause), "{output:?}");
    }
}
