//! Items, chests, wounds and death.

use super::*;

const PLANKS: Slot = Slot::At(1);

fn planks(count: u16) -> Stack<Item> {
    Stack { item: Item::Block("planks".into()), count }
}

fn own(slot: u8) -> Place {
    Place::Slot(Side::Own, Slot::At(slot))
}

impl Play {
    pub(super) fn with_puppets<const N: usize>(names: [&str; N], link: Link) -> Self {
        let mut play = Self::new(1, Gait::default());
        names.iter().for_each(|name| _ = play.puppet(name, link));
        play.run(5.0);
        play
    }

    pub(super) fn chest(&self, bot: usize) -> Option<(NetId, Bag)> {
        self.bots[bot].client.iter().next()
    }

    /// Goes to stand beside a block, and opens it.
    pub(super) fn open(&mut self, bot: usize, at: BlockPos) -> NetId {
        let centre = at.bounds().centre();
        self.teleport(self.body(bot), centre.with_y(0.0) + DVec3::Z * if bot == 0 { -2.0 } else { 2.0 });
        self.wield(bot, Verb::Interact, centre, None);
        self.chest(bot).unwrap().0
    }

    pub(super) fn transfer(&mut self, bot: usize, chest: NetId, (stack, from, to): (Stack<Item>, (Side, Slot), Place)) {
        let body = self.body(bot);
        self.bots[bot].client.act_at(body, chest, &Transfer { stack, from, to }).unwrap();
    }

    fn loot(&self, bot: usize) -> Vec<Stack<Item>> {
        self.bots[bot].client.iter().filter_map(|(_, Loot(stack))| stack).collect()
    }

    pub(super) fn lift_planks(&mut self, bot: usize) {
        self.act(
            bot,
            Transfer { stack: planks(10), from: (Side::Own, PLANKS), to: Place::Slot(Side::Own, Slot::Cursor) },
        );
        self.run(1.0);
    }
}

#[test]
fn w7_of_two_players_who_take_one_stack_one_keeps_it_and_the_others_later_moves_are_recomputed() {
    let mut play = Play::with_puppets(["Ada", "Bea"], "delay 100ms".parse().unwrap());
    let [chest, _] = [0, 1].map(|bot| play.open(bot, Town::FIRST.chests()[0]));
    play.transfer(0, chest, (planks(48), (Side::Own, PLANKS), Place::Anywhere(Side::Container)));
    play.run(1.0);
    let torches = Stack { item: Item::Block("torch".into()), count: 16 };
    for bot in [0, 1] {
        play.transfer(bot, chest, (planks(48), (Side::Container, Slot::At(0)), own(20)));
        assert_eq!(
            (play.bag(bot).get(Slot::At(20)), play.chest(bot).unwrap().1.stacks().count()),
            (Some(&planks(48)), 0)
        );
        play.run(0.05);
    }
    play.run(0.1);
    // One of these depends on the stack, and the other swaps with it or else goes in an empty slot.
    play.transfer(1, chest, (planks(8), (Side::Own, Slot::At(20)), own(21)));
    play.transfer(1, chest, (torches.clone(), (Side::Own, Slot::At(3)), own(20)));
    assert_eq!(play.bag(1).get(Slot::At(3)), Some(&planks(40)));
    while play.bag(1).count(&planks(0).item) > 48 {
        play.run(0.02);
    }
    let recomputed = play.bag(1);
    assert_eq!([3, 20, 21].map(|slot| recomputed.get(Slot::At(slot))), [None, Some(&torches), None]);
    assert!(play.bots[1].client.pending_actions() >= 2);
    play.run(1.0);
    assert_eq!((play.bag(1), play.bag(0).get(Slot::At(20))), (recomputed, Some(&planks(48))));
    assert_eq!((play.refusals(0).len(), play.refusals(1)), (0, vec![ItemError::Missing.to_string(); 2]));
    play.audit();
}

#[test]
fn w8_a_move_in_a_chest_that_is_far_closed_or_destroyed_is_refused_and_so_is_a_far_drop() {
    let mut play = Play::with_puppets(["Ada", "Bea"], "delay 150ms".parse().unwrap());
    let (at, body) = (BlockPos::new(0, 0, 30), play.body(0));
    play.teleport(body, DVec3::new(0.5, 0.0, 28.5));
    play.act(0, Select::<Item>::from(Slot::At(4)));
    play.wield(0, Verb::Apply, at.bounds().centre(), Some(KINDS.chest));
    let bag = play.bag(0);
    type Upset = fn(&mut Play, NetId);
    let upsets: [Upset; 3] = [
        |play, body| play.server().command(body, &CharacterCommand::Teleport(DVec3::X * 40.0)).unwrap(),
        |play, _| play.act(0, Ask::Close),
        |play, _| _ = play.app.world().resource::<Blocks>().set(BlockPos::new(0, 0, 30), Block::AIR).unwrap(),
    ];
    for upset in upsets {
        let chest = play.open(0, at);
        assert_eq!(play.chest(1), None, "only those who have it open see it");
        upset(&mut play, body);
        play.transfer(0, chest, (planks(48), (Side::Own, PLANKS), Place::Anywhere(Side::Container)));
        play.run(1.0);
        assert_eq!((play.refusals(0), play.chest(0), &play.bag(0)), (vec![ItemError::NotOpen.to_string()], None, &bag));
    }
    play.act(0, Toss::<Bag> { stack: planks(5), from: Some(PLANKS), at: DVec3::new(0.5, 0.0, 40.0) });
    assert_eq!(play.loot(0), [planks(5)]);
    play.run(1.0);
    assert_eq!((play.refusals(0), play.loot(0), play.bag(0)), (vec![ItemError::OutOfReach.to_string()], vec![], bag));
}

#[test]
fn w10_a_stack_on_the_cursor_is_kept_on_leaving_and_ejected_at_death() {
    let mut play = Play::with_puppets(["Ada"], Link::rough());
    play.lift_planks(0);
    let bag = play.bag(0);
    play.bots[0].client.disconnect();
    play.run(3.0);
    play.puppet("Ada", Link::rough());
    assert_eq!((bag.get(Slot::Cursor), &play.bag(1)), (Some(&planks(10)), &bag));

    play.console("teleport Ada 0 30 20");
    play.run(3.0);
    let (loot, client) = (play.loot(1), &play.bots[1].client);
    assert!(loot.len() == bag.stacks().count() && bag.stacks().all(|stack| loot.contains(stack)), "{loot:?}");
    assert_eq!((play.bag(1).stacks().count(), client.get::<Character>(play.body(1)).unwrap().mode), (0, Mode::Dead));
    assert_eq!(play.events::<Died>(1), [Died(Cause::Fall)]);
    play.audit();

    play.ask(1, None, Ask::Respawn);
    let character = play.truth::<Character>(play.body(1)).unwrap();
    assert!(character.mode == Mode::Walking && character.position.length() < 6.0);
    play.teleport(play.body(1), DVec3::Z * 20.0);
    let (body, client) = (play.body(1), &mut play.bots[1].client);
    while let Some(loot) = PickUp::<Bag>::find(client, body, DVec3::Z * 20.0) {
        client.act_at(body, loot, &PickUp::<Bag>::default()).unwrap();
    }
    play.run(1.0);
    assert_eq!((play.loot(1), play.bag(1).count(&planks(0).item)), (vec![], 48));
}

#[test]
fn a_dug_chest_spills_and_a_bookshelf_takes_only_books() {
    let mut play = Play::with_puppets(["Ada"], Link::rough());
    let (at, shelf) = (BlockPos::new(0, 0, 30), play.open(0, Town::FIRST.chests()[3]));
    let (body, book) = (play.body(0), play.bag(0).get(Slot::At(5)).unwrap().clone());
    let refused = Transfer { stack: planks(1), from: (Side::Own, PLANKS), to: Place::Anywhere(Side::Container) };
    assert_eq!(play.bots[0].client.act_at(body, shelf, &refused), Err(ItemError::NotAllowed.into()));
    play.transfer(0, shelf, (book.clone(), (Side::Own, Slot::At(5)), Place::Anywhere(Side::Container)));
    play.run(1.0);
    assert_eq!(play.chest(0).unwrap().1.get(Slot::At(0)), Some(&book));

    play.teleport(body, DVec3::new(0.5, 0.0, 28.5));
    play.act(0, Select::<Item>::from(Slot::At(4)));
    play.wield(0, Verb::Apply, at.bounds().centre(), Some(KINDS.chest));
    let chest = play.open(0, at);
    play.transfer(0, chest, (planks(7), (Side::Own, PLANKS), Place::Anywhere(Side::Container)));
    play.act(0, Select::<Item>::from(Slot::At(0)));
    play.wield(0, Verb::Attack, at.bounds().centre(), Some(Block::AIR));
    play.run(1.0);
    assert_eq!(play.loot(0), [Stack { item: Item::Block("chest".into()), count: 1 }, planks(7)]);
    assert_eq!(play.bag(0).held().unwrap().1.item, Item::Pick { durability: 249 });

    let before = play.audit();
    play.app.world_mut().resource_mut::<Rules>().loot_lifetime = Duration::from_secs(1);
    play.run(2.0);
    assert_eq!((play.loot(0), play.audit().items_destroyed), (vec![], before.items_destroyed + 8));
}

#[test]
fn a_blow_hits_a_runner_where_it_was_drawn_and_others_see_the_held_item_and_hear_what_is_near() {
    let mut play = Play::with_puppets(["Ada", "Bea", "Cy"], Link::rough());
    let [ada, bea, cy] = [0, 1, 2].map(|bot| play.body(bot));
    [(ada, 30.0), (bea, 33.0), (cy, -30.0)]
        .into_iter()
        .for_each(|(body, z)| play.teleport(body, DVec3::new(0.0, 0.0, z)));
    play.teleport(bea, DVec3::new(-12.0, 0.0, 33.0));
    play.bots[1].client.set_input(bea, &CharacterInput { right: 1.0, run: true, ..Default::default() }).unwrap();
    while play.bots[0].client.drawn().pose(bea).unwrap().position.x < 0.0 {
        play.run(0.02);
    }
    let drawn = play.bots[0].client.drawn().pose(bea).unwrap().position;
    assert!(play.truth::<Character>(bea).unwrap().position.x > drawn.x + 1.0);
    let using =
        Use::new(Verb::Attack, &play.bots[0].client.predicted(ada).unwrap(), play.bots[0].client.drawn()).unwrap();
    let blow = Wield { using: Use { towards: drawn + DVec3::Y * 1.1 - using.from, ..using }, edit: None };
    [blow.clone(), blow].into_iter().for_each(|blow| play.act(0, blow));
    play.run(0.6);
    assert!((80.0..81.0).contains(&play.truth::<Health>(bea).unwrap().points()));
    assert_eq!(play.refusals(0), [Misuse::TooSoon.to_string()]);

    play.act(0, Select::<Item>::from(PLANKS));
    play.wield(0, Verb::Apply, DVec3::new(0.5, 0.5, 27.5), Some(block("planks")));
    play.run(0.5);
    let watcher = &play.bots[1].client;
    assert_eq!(watcher.get(ada), Some(Held(Some(planks(0).item))));
    assert_eq!(watcher.get::<Carried<Bag>>(ada).unwrap_or_default().0.stacks().count(), 0);
    let heard = [0, 1, 2]
        .map(|bot| Vec::from_iter(play.events::<Sound>(bot).iter().map(|sound| sound.name.to_string())).join(" "));
    assert_eq!(heard, ["", "hurt place", ""]);
}
