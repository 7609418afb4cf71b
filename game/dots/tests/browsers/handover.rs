//! A browser that is handed from server to server.

use tradelane_mocks::Cluster;

use super::*;

in_each_browser!(a_page_follows_its_player_to_another_server_and_comes_back_from_one_that_takes_no_browsers);

fn a_page_follows_its_player_to_another_server_and_comes_back_from_one_that_takes_no_browsers(browser: &Browser) {
    let (cluster, folder) = (Cluster::start(None), tempfile::tempdir().unwrap());
    let flags = |world: &str| format!("--database {} --system {world} --world {world}", cluster.url());
    let [sol, vega] = ["sol", "vega"].map(|world| Served::start_in(folder.path(), ["127.0.0.1:0"; 2], &flags(world)));
    let server = |words: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dots-server"));
        command.current_dir(&folder).args(words.split(' '));
        command
    };
    let rigel = Running::start(&mut server(&format!("serve --for 10m --listen 127.0.0.1:0 {}", flags("rigel"))));
    let send = |from: &str, to: &str| {
        wait_until(
            || server(&format!("console {from} send Ada {to}")).output().unwrap(),
            |output| output.status.success(),
        );
    };
    let wait_for_joins = |count| {
        wait_until(
            || vega.process.lines(),
            |lines| lines.iter().filter(|line| line.contains("Ada joined")).count() == count,
        );
        wait_until(|| report(browser), |report| travelled(report, "Ada") > 1.0 && travelled(report, "Native") > 1.0);
    };
    let _native = Native::join(&vega.udp);
    assert_eq!(travelled(&play_at(browser, &sol.page), "Native"), 0.0);
    send("sol", "vega");
    wait_for_joins(1);

    send("vega", "rigel");
    wait_for_joins(2);
    assert!(!rigel.lines().iter().any(|line| line.contains("Ada")));

    play_at(browser, &sol.page);
    wait_for_joins(3);
}
