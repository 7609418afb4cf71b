//! Chat and commands.

use tradelane::{Disconnect, Refusal};

use super::*;

impl Play {
    /// Returns what each player is then shown.
    fn type_line(&mut self, bot: usize, line: &str) -> Vec<String> {
        (0..self.bots.len()).for_each(|bot| _ = self.events::<ChatLine>(bot));
        self.bots[bot].client.send_event(&Typed(line.into())).unwrap();
        self.run(1.1);
        let count = self.bots.len();
        let shown = |bot| Vec::from_iter(self.events::<ChatLine>(bot).iter().map(ChatLine::to_string)).join("|");
        (0..count).map(shown).collect()
    }
}

#[test]
fn chat_reaches_all_or_one_or_those_nearby_through_the_filter_and_stays_text() {
    let mut play = Play::start(1, Setup { words: "drat", ..Default::default() }, &Records::default());
    let [.., far] = ["Ada", "Bea", "Cy"].map(|name| play.puppet(name, Link::typical()));
    play.teleport(far, DVec3::X * 65.0);
    let notices: Vec<_> = play.events::<ChatLine>(0).iter().map(ChatLine::to_string).collect();
    assert_eq!(notices, ["* Ada has joined", "* Bea has joined", "* Cy has joined"]);

    assert_eq!(play.type_line(0, "-1 Drat \u{1b}[2J\n<Bea> hi"), [r"<Ada> -1 **** \u{1b}[2J <Bea> hi"; 3]);
    assert_eq!(play.type_line(0, "/whisper cy psst"), ["To cy: psst", "", "<Ada whispers> psst"]);
    assert_eq!(play.type_line(0, "/nearby hello"), ["<Ada nearby> hello", "<Ada nearby> hello", ""]);
    let players = play.type_line(1, "/players").remove(1);
    let ping_ms = players.strip_prefix("3 playing: Ada (").and_then(|rest| rest.split(' ').next()?.parse().ok());
    assert!(matches!(ping_ms, Some(90..200)), "{players}");
    assert_eq!(play.chat_log.len(), 1, "the log has only what was said to all");

    play.console("mute Ada");
    assert_eq!(play.type_line(0, "/whisper Bea hi"), ["you are muted", "", ""]);
    (0..20).for_each(|_| play.bots[1].client.send_event(&Typed("spam".into())).unwrap());
    assert_eq!(play.type_line(1, "spam")[2], ["<Bea> spam"; 6].join("|"));
    play.bots[2].client.disconnect();
    assert_eq!(play.type_line(0, "")[0], "* Cy has left");
}

#[test]
fn commands_need_their_permissions_and_say_what_is_wrong() {
    let mut play = Play::with_puppets(["Ada", "Bea"], Link::typical());
    let mut line = CommandLine::<()>::default();
    let mut completions = |play: &mut Play, text: &str| {
        play.notices(0, |notice| line.notice(&notice));
        line.complete(&play.bots[0].client, text).join("|")
    };
    assert_eq!(completions(&mut play, "/"), "/die|/help|/nearby|/players|/say|/whisper");
    assert_eq!(play.type_line(0, "/give Ada torch")[0], "/give needs the permission `give`");
    play.console("op Ada give");
    assert_eq!(
        ["/g", "/give b", "/give Bea s"].map(|text| completions(&mut play, text)),
        ["/give", "/give Bea", "/give Bea sand|/give Bea slab|/give Bea stone"]
    );
    assert_eq!(play.type_line(0, "/give Bea pick 40")[0], "Bea had room for only 29");
    for (text, cause) in [
        ("/give Bea gold", "ITEM is one of stone"),
        ("/give Bea", "that needs ITEM"),
        ("/give Zed pick", "Zed is not in"),
    ] {
        let reply = play.type_line(0, text).remove(0);
        assert!(reply.contains(cause), "{reply}");
    }
    assert_eq!(play.type_line(0, "/op Ada")[0], "/op needs the permission `op`");
    play.audit();

    play.console("op Ada");
    assert!(play.type_line(0, "/teleport Bea 1 NaN 2")[0].ends_with("Write /teleport PLAYER X Y Z"));
    ["/ghost Bea", "/teleport Bea -30 50.5 2", "/save", "/stop"].iter().for_each(|text| _ = play.type_line(0, text));
    let ghost = play.truth::<Character>(play.body(1)).unwrap();
    assert_eq!(
        (ghost.mode, ghost.position, play.app.is_stop_requested()),
        (Mode::Ghost, DVec3::new(-30.0, 50.5, 2.0), true)
    );
    play.save();
    play.run(0.5);
    assert!(play.events::<ChatLine>(0).iter().any(|line| line.text == "Saved"));
    assert!(play.chat_log.iter().any(|line| line.text == "Ada runs /stop"));
    play.console("deop Ada");
    assert_eq!(completions(&mut play, "/g"), "");
}

#[test]
fn kicks_bans_and_the_allow_list_keep_out_whom_they_name() {
    let mut play = Play::with_puppets(["Ada", "Bea"], Link::clean());
    ["kick ada be nice", "ban Bea griefing"].iter().for_each(|line| play.console(line));
    let kicked = |reason: &str| Status::Disconnected(Disconnect::Kicked(reason.into()));
    assert_eq!(
        [0, 1].map(|bot| play.bots[bot].client.status().clone()),
        ["be nice", "you are banned: griefing"].map(kicked)
    );
    let mut refusal = |command: &str, key: &str, name: &str| {
        play.console(command);
        play.join_with(&key_for(key), name, Link::clean(), Script::Walk);
        play.run(1.0);
        match play.bots.last().unwrap().client.status() {
            Status::Refused(Refusal::Login(reason)) => reason.clone(),
            status => format!("{:.6}", format!("{status:?}")),
        }
    };
    assert_eq!(refusal("ban", "Bea", "Bea2"), "you are banned: griefing");
    assert_eq!(refusal("unban Bea", "Bea", "Bea"), "Joined");
    assert_eq!(refusal("allow on", "Ada", "Ada"), RosterError::NotAllowed("Ada".into()).to_string());
    assert_eq!(refusal("allow add Ada", "Ada", "Ada"), "Joined");
    assert_eq!(refusal("allow add cy", "Cy", "Cy"), "Joined");
    assert_eq!(refusal("allow off", "Di", "Di Di"), RosterError::BadName.to_string());
}

#[test]
fn a_player_who_is_buried_can_give_up() {
    let mut play = Play::with_puppets(["Ada"], Link::clean());
    play.console("teleport Ada 0 -20 0");
    assert_eq!(play.type_line(0, "/die"), ["* Ada gave up"]);
    assert!(play.truth::<Health>(play.body(0)).unwrap().is_dead());
    assert_eq!(play.chat_log.last().unwrap().text, "Ada gave up");
    play.audit();
}

#[test]
fn a_command_that_would_ignore_or_misread_an_argument_is_an_error_and_changes_nothing() {
    let mut play = Play::with_puppets(["Ada", "Bea"], Link::clean());
    ["op Ada give", "op Bea"].iter().for_each(|line| play.console(line));
    let roster = |play: &Play| play.app.world().resource::<Gate>().roster().clone();
    let before = roster(&play);
    let lines = [
        ("op Ada bna", "there is no permission `bna`. There are: allow, ban, ghost, give, kick, mute, op, save,"),
        ("op Ada unban", "there is no permission `unban`"),
        ("deop Ada gvie", "Ada does not have the permission `gvie`, but has: give"),
        ("deop Bea ban", "Bea is an operator, which includes every permission"),
        ("allow on Ada", "/allow on takes no name. Write /allow add Ada"),
        ("allow off Ada", "/allow off takes no name"),
        ("help ban kick", "Write /help [COMMAND]"),
    ];
    let replies = lines.map(|(line, cause)| (line, cause, play.app.run_command(line)));
    let wrong = replies.iter().filter(|(_, cause, reply)| reply.voice != Voice::Error || !reply.text.contains(cause));
    assert_eq!(Vec::from_iter(wrong.map(|(line, _, reply)| format!("{line}: {reply}"))), [""; 0]);
    assert_eq!(roster(&play), before);
}
