//! A database that goes away, loses answers or goes back in time, and a server that is replaced.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// What a proxy before the database does to its connections.
#[derive(Default)]
struct Faults {
    /// Nothing passes, and nothing is closed.
    is_silent: AtomicBool,
    /// The next commit reaches the database, and then its connection is cut.
    loses_an_answer: AtomicBool,
}

/// Returns the URL that goes through the proxy.
fn proxy(cluster: &Cluster, faults: &Arc<Faults>) -> String {
    let faults = faults.clone();
    cluster.url_through(move |piece| {
        wait_until(|| !faults.is_silent.load(Ordering::SeqCst));
        !(piece.ends_with(b"COMMIT\0") && faults.loses_an_answer.swap(false, Ordering::SeqCst))
    })
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_server_that_was_cut_off_and_replaced_stopped_taking_players_first_and_can_never_write_again() {
    let (cluster, faults) = (Cluster::start(None), Arc::default());
    let mut old = open(&proxy(&cluster, &faults), "sol").unwrap();
    put(&mut old.store, "chest", "full").unwrap();
    faults.is_silent.store(true, Ordering::SeqCst);
    wait_until(|| matches!(old.lease.standing(), Standing::Unsure(_)));
    assert_eq!(cluster.sql("SELECT expires > now() + interval '3 s' FROM tradelane.lease"), "t");

    let mut new = open(&cluster.url(), "sol").unwrap();
    put(&mut new.store, "chest", "emptied").unwrap();
    faults.is_silent.store(false, Ordering::SeqCst);
    wait_until(|| matches!(old.lease.standing(), Standing::Lost(_)));
    assert!(put(&mut old.store, "chest", "still full").is_err());
    drop(old);
    assert_eq!((get(&mut new.store, "chest"), new.lease.standing()), (Ok(Some("emptied".into())), Standing::Held));
    assert_eq!(cluster.sql("SELECT expires > now() FROM tradelane.lease"), "t");
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn each_commit_and_read_checks_the_epoch_and_the_serial_by_itself() {
    let cluster = Cluster::start(None);
    // The lease's row is left alone, so only the store can notice. The second change is that of a replica that lagged.
    for (number, change) in
        ["epoch = epoch + 1", "serial = serial - 1"].into_iter().flat_map(|change| [change; 2]).enumerate()
    {
        let mut world = open(&cluster.url(), &number.to_string()).unwrap();
        put(&mut world.store, "chest", "full").unwrap();
        cluster.sql(&format!("UPDATE tradelane.world SET {change} WHERE name = '{number}'"));
        let outcome = if number % 2 == 0 {
            put(&mut world.store, "chest", "changed")
        } else {
            get(&mut world.store, "chest").map(drop)
        };
        assert!(outcome.is_err() && matches!(world.lease.standing(), Standing::Lost(_)), "{change}");
    }
    assert_eq!(cluster.sql("SELECT count(*) FROM tradelane.record WHERE value = 'full'"), "4");
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_commit_whose_answer_is_lost_is_an_error_and_the_next_goes_on_from_it() {
    let (cluster, faults) = (Cluster::start(None), Arc::default());
    let mut world = open(&proxy(&cluster, &faults), "sol").unwrap();
    faults.loses_an_answer.store(true, Ordering::SeqCst);
    assert!(put(&mut world.store, "a", "1").is_err());
    wait_until(|| get(&mut world.store, "a") == Ok(Some("1".into())));
    assert_eq!(put(&mut world.store, "a", "2").and_then(|()| get(&mut world.store, "a")), Ok(Some("2".into())));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_world_outlasts_a_crash_of_its_database_and_meanwhile_knows_what_it_never_saved() {
    let cluster = Cluster::start(None);
    let mut world = open(&cluster.url(), "sol").unwrap();
    put(&mut world.store, "a", "1").unwrap();
    cluster.crash();
    assert!(put(&mut world.store, "b", "2").is_err() && get(&mut world.store, "a").is_err());
    assert_eq!(get(&mut world.store, "never saved"), Ok(None));
    wait_until(|| matches!(world.lease.standing(), Standing::Unsure(_)));

    cluster.resume();
    wait_until(|| world.lease.standing() == Standing::Held);
    assert_eq!([get(&mut world.store, "a"), get(&mut world.store, "b")], [Ok(Some("1".into())), Ok(None)]);
    // An idle connection that was closed is made again with no error.
    cluster.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'tradelane'");
    assert_eq!(put(&mut world.store, "b", "2"), Ok(()));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_record_that_was_changed_or_deleted_by_hand_is_damage() {
    let cluster = Cluster::start(None);
    let mut world = open(&cluster.url(), "sol").unwrap();
    ["a", "b"].into_iter().try_for_each(|name| put(&mut world.store, name, "1")).unwrap();
    cluster
        .sql("UPDATE tradelane.record SET value = '2' WHERE name = 'a'; DELETE FROM tradelane.record WHERE name = 'b'");
    for outcome in
        [get(&mut world.store, "a").map(drop), get(&mut world.store, "b").map(drop), world.store.load().map(drop)]
    {
        assert!(matches!(outcome, Err(StoreError::Damaged(_))), "{outcome:?}");
    }
}
