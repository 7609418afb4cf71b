//! TLS, the schema, importing and the directory.

use super::*;

#[test]
#[ignore = "it needs PostgreSQL"]
fn tls_is_used_only_with_a_certificate_that_is_trusted_and_names_the_host() {
    let (folder, [own, other]) = (
        tempfile::tempdir().unwrap(),
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap()),
    );
    let cluster = Cluster::start(Some([&own.cert.pem(), &own.signing_key.serialize_pem()]));
    let connect = |host: &str, authority: &rcgen::Certificate| {
        std::fs::write(folder.path().join("root.pem"), authority.pem()).unwrap();
        let url = format!(
            "{}?sslmode=verify-full&sslrootcert={}/root.pem",
            cluster.url().replace("127.0.0.1", host),
            folder.path().display()
        );
        open(&url, "world").and_then(|mut world| put(&mut world.store, "a", "1")).map_err(|error| error.to_string())
    };
    assert_eq!(connect("localhost", &own.cert), Ok(()));
    for refused in [connect("localhost", &other.cert), connect("127.0.0.1", &own.cert)] {
        assert!(refused.as_ref().unwrap_err().contains("certificate"), "{refused:?}");
    }
    assert!(Database::connect(&cluster.url()).err().unwrap().to_string().contains("no encryption"));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn servers_that_start_together_make_the_schema_once_and_a_newer_schema_is_refused() {
    let cluster = Cluster::start(None);
    assert_eq!(Database::connect(&cluster.url()).unwrap().read_all(&[]), Ok([].into()));
    assert_eq!(
        cluster.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'tradelane'"),
        "0",
        "reading writes nothing"
    );
    std::thread::scope(|scope| {
        let url = cluster.url();
        ["a", "b", "c", "d"]
            .map(|name| (name, url.clone()))
            .into_iter()
            .for_each(|(name, url)| _ = scope.spawn(move || drop(open(&url, name).unwrap())));
    });
    assert_eq!(Database::connect(&cluster.url()).unwrap().worlds().unwrap().len(), 4);
    cluster.sql("UPDATE tradelane.version SET number = 99");
    assert!(matches!(open(&cluster.url(), "a"), Err(StoreError::Newer { found: 99, .. })));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn an_imported_world_keeps_its_key_replaces_none_and_is_listed_while_it_has_a_server() {
    let (cluster, mut records) = (Cluster::start(None), Records::default());
    let mut database = Database::connect(&cluster.url()).unwrap();
    put(&mut records, "a", "1").unwrap();
    let world = Import { server_key: b"the old key".into(), records: records.clone(), ..Import::default() };
    database.import("sol", &world).unwrap();
    assert!(database.import("sol", &Import::default()).unwrap_err().to_string().contains("already"));
    assert!(database.import("Sol 2", &world).unwrap_err().to_string().contains("letters a to z"));

    let (sol, mut vega) = (open(&cluster.url(), "sol").unwrap(), open(&cluster.url(), "vega").unwrap());
    assert_eq!((&sol.server_key[..], get(&mut vega.store, "a")), (&b"the old key"[..], Ok(None)));
    assert_eq!(database.read_all(&[]), Ok([("sol".into(), records), ("vega".into(), Records::default())].into()));
    sol.lease.on_frame(|listing| (listing.address, listing.players) = (Some("sol.example:7450".into()), 3));
    let mut first = || database.worlds().map(|worlds| (worlds[0].address.clone(), worlds[0].players)).unwrap();
    wait_until(|| first() == (Some("sol.example:7450".into()), 3));
    drop(sol);
    assert_eq!(first(), (None, 0));
}
