//! Slots, and moves among them.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_kit::*;

use crate::Thing::{self, *};
use crate::stack;

fn counts(slots: &Slots<Thing>) -> Vec<u16> {
    slots.iter().map(|(_, stack)| stack.map_or(0, |stack| stack.count)).collect()
}

#[test]
fn adding_tops_up_stacks_first_and_removing_takes_all_or_nothing() {
    let mut slots = Slots::new(3);
    slots.add_at(Slot::At(2), stack(Log, 4)).unwrap();
    assert_eq!((slots.add(stack(Log, 9)), counts(&slots)), (None, vec![3, 0, 10]));
    assert!(
        slots.can_add(&stack(Log, 17)) && !slots.can_add(&stack(Log, 18)) && !slots.can_add(&stack(Axe { wear: 0 }, 2))
    );
    assert_eq!(slots.add(stack(Log, 20)), Some(stack(Log, 3)));
    assert_eq!((slots.remove(&stack(Log, 31)), slots.count(&Log)), (Err(ItemError::Missing), 30));
    assert_eq!((slots.remove(&stack(Log, 12)), counts(&slots)), (Ok(()), vec![10, 8, 0]));
    assert_eq!([Slot::Cursor, Slot::At(3)].map(|slot| slots.select(slot)), [Err(ItemError::NoSuchSlot); 2]);
}

#[test]
fn a_move_splits_merges_and_swaps() {
    let mut slots = Slots::new(3);
    [stack(Log, 8), stack(Axe { wear: 3 }, 1)].into_iter().for_each(|stack| _ = slots.add(stack));
    let mut after = |stack, from, to| {
        let transfer = Transfer { stack, from: (Side::Own, Slot::At(from)), to: Place::Slot(Side::Own, Slot::At(to)) };
        transfer.apply(&mut slots, None).map(|()| counts(&slots))
    };
    assert_eq!(after(stack(Log, 3), 0, 2), Ok(vec![5, 1, 3]));
    assert_eq!(after(stack(Log, 2), 0, 1), Err(ItemError::NoRoom));
    assert_eq!(after(stack(Log, 5), 0, 1), Ok(vec![1, 5, 3]));
    assert_eq!(after(stack(Axe { wear: 4 }, 1), 0, 1), Err(ItemError::Missing));
    assert_eq!(after(stack(Log, 3), 2, 1), Ok(vec![1, 8, 0]));
    assert_eq!(after(stack(Log, 8), 1, 1), Ok(vec![1, 8, 0]));
}

#[test]
fn no_move_makes_or_loses_an_item_overfills_a_slot_or_breaks_a_containers_rule() {
    let (mut rng, mut own, mut shelf) = (Pcg64Mcg::seed_from_u64(1), Slots::new(5), Slots::new(3).only("wood"));
    [stack(Log, 17), stack(Plank, 6), stack(Axe { wear: 1 }, 2)].into_iter().for_each(|stack| _ = own.add(stack));
    let totals = |sides: [&Slots<Thing>; 2]| {
        let stacks = sides
            .into_iter()
            .flat_map(Slots::stacks)
            .inspect(|one| assert!((1..=one.item.max_stack()).contains(&one.count)));
        stacks.fold(BTreeMap::<_, u16>::new(), |mut totals, one| {
            (*totals.entry(one.item).or_default() += one.count, totals).1
        })
    };
    let (at_first, mut made) = (totals([&own, &shelf]), 0);
    for _ in 0..50_000 {
        let [from, to] = [(); 2].map(|()| {
            let slot = if rng.random_bool(0.1) { Slot::Cursor } else { Slot::At(rng.random_range(0..6)) };
            (if rng.random() { Side::Own } else { Side::Container }, slot)
        });
        let there = [&own, &shelf][from.0 as usize].get(from.1).cloned().unwrap_or(stack(Log, 1));
        let count = if rng.random() { there.count } else { rng.random_range(0..12) };
        let to = if rng.random_bool(0.2) { Place::Anywhere(to.0) } else { Place::Slot(to.0, to.1) };
        let before = (own.clone(), shelf.clone());
        match (Transfer { stack: Stack { count, ..there }, from, to }).apply(&mut own, Some(&mut shelf)) {
            Ok(()) => made += 1,
            Err(_) => assert_eq!((&own, &shelf), (&before.0, &before.1)),
        }
        assert!(totals([&own, &shelf]) == at_first && shelf.stacks().all(|one| one.item.has_tag("wood")));
    }
    assert!(made > 5000, "{made}");
}
