//! The registered types under the ids that the server gave them, and coding their values.

use std::any::TypeId;

use rustc_hash::FxHashMap;

use super::builtin::{MotionState, ServerControl};
use super::checks::ProtocolError;
use super::conditional_fields::{Gate, GateState, Predicate, with_gate_states};
use super::costs::{COUNTERS_PER_BLOCK, Cost, Tally};
use super::declared::{Declared, Role};
use crate::codec::{BitReader, BitWriter, Decoder, Elapsed, Encoder, Malformed, Shape, TypeIndex, differs};
use crate::value::{AssetAccess, AssetTable, Capture, Handles, Replicate, Restore, Rule, View};

/// Says which component a notice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ComponentKind(pub(crate) TypeId);

impl ComponentKind {
    /// The kind of `T`.
    pub fn of<T: Replicate>() -> Self {
        Self(TypeId::of::<T>())
    }

    /// Whether this is the kind of `T`.
    pub fn is<T: Replicate>(self) -> bool {
        self == Self::of::<T>()
    }
}

/// A type was used in a role that the server's [`Protocol`](crate::Protocol) does not give it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` is not in the server's protocol: add `.{}::<{name}>()`", role.method())]
pub struct Unregistered {
    name: String,
    role: Role,
}

pub(crate) struct Registered {
    pub declared: Declared,
    /// By view, the shape as stored in a version, which includes the gate states of conditional fields.
    shapes: [Shape; 2],
    pub(super) gates: [Vec<Gate>; 2],
    /// The positions, in the owner's view, of the fields that the owner may write.
    pub from_owner: Vec<usize>,
    pub has_two_views: bool,
    pub(super) is_gated: bool,
    pub has_references: bool,
    /// By view. Empty for types that have no baseline.
    pub(super) defaults: [Vec<i64>; 2],
    /// The traffic counter of the whole type. Those of its fields follow it.
    pub counter: u32,
    pub field_names: Vec<&'static str>,
}

impl Registered {
    pub(super) fn new(declared: Declared) -> Self {
        let layouts = declared.layouts.clone().expect("a protocol is checked before it is used");
        let mut field_names = Vec::new();
        for field in layouts.iter().flat_map(|layout| layout.shape.fields()) {
            field_names.resize(field_names.len().max(field.index + 1), "");
            field_names[field.index] = field.name;
        }
        let gate = |&(place, rule): &(usize, Rule)| match rule {
            Rule::Initial => Some(Gate { place, predicate: (|condition| condition.is_first) as Predicate }),
            Rule::When(predicate) => Some(Gate { place, predicate }),
            Rule::FromOwner => None,
        };
        let gates = layouts.each_ref().map(|layout| layout.rules.iter().filter_map(gate).collect::<Vec<_>>());
        let [others, owner] = &layouts;
        let from_owner = owner.rules.iter().filter(|(_, rule)| matches!(rule, Rule::FromOwner));
        Self {
            shapes: [0, 1].map(|view| with_gate_states(&layouts[view].shape, &gates[view])),
            from_owner: from_owner.map(|(place, _)| *place).collect(),
            // A predicate may answer the owner differently.
            has_two_views: others.shape != owner.shape
                || owner.rules.iter().any(|(_, rule)| matches!(rule, Rule::When(_))),
            has_references: others.shape.has_references || owner.shape.has_references,
            is_gated: gates.iter().any(|gates| !gates.is_empty()),
            gates,
            declared,
            defaults: Default::default(),
            counter: 0,
            field_names,
        }
    }

    /// Appends an open state for each gate and a removal count of zero, which turns a value's words into a version's.
    pub(super) fn open_gates(&self, view: View, words: &mut Vec<i64>) {
        let gates = &self.gates[view as usize];
        words.extend(gates.iter().map(|_| GateState::Open as i64).chain(gates.first().map(|_| 0)));
    }

    #[inline]
    pub fn shape(&self, view: View) -> &Shape {
        &self.shapes[view as usize]
    }

    /// The shape without gate states, as in a value that is shown or captured.
    pub fn plain_shape(&self, view: View) -> &Shape {
        self.declared.layouts.as_ref().map_or(self.shape(view), |layouts| &layouts[view as usize].shape)
    }

    #[inline]
    pub fn is_interpolated(&self) -> bool {
        self.declared.flags.is_interpolated
    }

    #[inline]
    pub fn can_attach(&self) -> bool {
        self.shapes[0].can_attach
    }

    pub fn default_words(&self, view: View) -> &[i64] {
        &self.defaults[view as usize]
    }

    /// Counts a field's bits. The first fields' counts follow the whole type's in `block`, so that one call adds them all.
    #[inline]
    fn count_field(&self, index: usize, bits: usize, block: &mut [u32; COUNTERS_PER_BLOCK], costs: &mut impl Tally) {
        match block.get_mut(1 + index) {
            Some(gathered) => *gathered = bits as u32,
            None => costs.add(Cost { counter: self.counter + 1 + index as u32, bits: bits as u32 }),
        }
    }

    /// Writes a change flag if there is a baseline, and then the value if it has changed. The flag counts towards its
    /// channel's traffic, not the type's. Returns whether the id of a private asset name was written.
    #[inline]
    pub fn encode(
        &self,
        view: View,
        base: Option<(&[i64], Elapsed)>,
        new: &[i64],
        out: &mut BitWriter,
        costs: &mut impl Tally,
    ) -> bool {
        base.is_none_or(|(base, _)| out.write_flag(differs(base, new)))
            && self.encode_change(view, base, new, out, costs)
    }

    /// Like [`encode`](Self::encode) without the flag, for a value that the reader knows to differ from its baseline.
    #[inline]
    pub fn encode_change(
        &self,
        view: View,
        base: Option<(&[i64], Elapsed)>,
        new: &[i64],
        out: &mut BitWriter,
        costs: &mut impl Tally,
    ) -> bool {
        let start = out.len_bits();
        let (base, elapsed) = base.unzip();
        let mut block = [0; _];
        let on_field = |index, bits| self.count_field(index, bits, &mut block, costs);
        let mut encoder = Encoder::new(out, elapsed.unwrap_or_default());
        encoder.root(self.shape(view), base, new, on_field);
        block[0] = (encoder.out.len_bits() - start) as u32;
        costs.add_block(self.counter, block);
        encoder.has_private_ids
    }

    /// Replaces `words` with the value, and returns the highest asset id that was read.
    pub fn decode(
        &self,
        view: View,
        base: Option<(&[i64], Elapsed)>,
        input: &mut BitReader,
        words: &mut Vec<i64>,
        costs: &mut impl Tally,
    ) -> Result<usize, Malformed> {
        if let Some((base, _)) = base
            && !input.read_flag()?
        {
            base.clone_into(words);
            return Ok(0);
        }
        self.decode_change(view, base, input, words, costs)
    }

    /// Like [`decode`](Self::decode), for what [`encode_change`](Self::encode_change) wrote.
    pub fn decode_change(
        &self,
        view: View,
        base: Option<(&[i64], Elapsed)>,
        input: &mut BitReader,
        words: &mut Vec<i64>,
        costs: &mut impl Tally,
    ) -> Result<usize, Malformed> {
        let start = input.position_bits();
        let (base, elapsed) = base.unzip();
        let mut decoder = Decoder::new(input, elapsed.unwrap_or_default(), words);
        let mut count =
            |offset: usize, bits| costs.add(Cost { counter: self.counter + offset as u32, bits: bits as u32 });
        decoder.root(self.shape(view), base, |index, bits| count(1 + index, bits))?;
        let newest_asset = decoder.newest_asset;
        count(0, input.position_bits() - start);
        Ok(newest_asset)
    }
}

#[derive(Default)]
pub(crate) struct Schema {
    types: Vec<Registered>,
    indices: FxHashMap<(Role, TypeId), TypeIndex>,
    pub assets: AssetTable,
    pub handles: Handles,
    /// The id of `MotionState`, which is registered if any type is interpolated.
    pub motion: Option<TypeIndex>,
    /// The id of `ServerControl`, which is registered if any type has an input.
    pub control: Option<TypeIndex>,
    pub posed: Vec<TypeIndex>,
}

impl Schema {
    pub(super) fn add(&mut self, mut registered: Registered) {
        let used = self.types.last().map_or(0, |last| last.counter as usize + 1 + last.field_names.len());
        registered.counter = used.next_multiple_of(COUNTERS_PER_BLOCK) as u32;
        self.indices
            .insert((registered.declared.role, registered.declared.type_id), TypeIndex(self.types.len() as u16));

        self.posed.extend(registered.declared.pose.map(|_| TypeIndex(self.types.len() as u16)));
        self.types.push(registered);
        (self.motion, self.control) =
            (self.find::<MotionState>(Role::Component), self.find::<ServerControl>(Role::Component));
    }

    /// Fails if `declared` would change how a type in this schema travels or is drawn.
    pub(super) fn check_unchanged(&self, declared: &[Declared]) -> Result<(), ProtocolError> {
        let has_changed = |new: &&Declared| {
            let old = self.indices.get(&(new.role, new.type_id)).map(|&index| &self[index].declared);
            old.is_some_and(|old| (old.flags, old.pose.is_some()) != (new.flags, new.pose.is_some()))
        };
        declared.iter().find(has_changed).map_or(Ok(()), |changed| Err(ProtocolError::TypeInUse(changed.name.clone())))
    }

    /// Applies later registrations, such as tunings, to the types in this schema.
    pub(super) fn redeclare(&mut self, declared: &[Declared]) {
        for new in declared {
            if let Some(index) = self.indices.get(&(new.role, new.type_id)) {
                self.types[usize::from(index.0)].declared = new.clone();
            }
        }
    }

    #[inline]
    pub fn restore<'a>(&'a self, words: &'a [i64], view: View) -> Restore<'a> {
        Restore::new(words, view, &self.assets).mapping(&self.handles)
    }

    /// Rebuilds an input. Both sides use this, so that they step with the same value.
    pub fn restore_input<I: Replicate>(&self, words: &[i64]) -> I {
        self.restore(words, View::Others).finite_only().build()
    }

    /// For a client, which cannot add asset names.
    pub fn capture<'a>(&'a self, words: &'a mut Vec<i64>, view: View) -> Capture<'a> {
        Capture::new(words, view, AssetAccess::Fixed(&self.assets)).mapping(&self.handles)
    }

    pub fn types(&self) -> &[Registered] {
        &self.types
    }

    pub(super) fn has(&self, declared: &Declared) -> bool {
        self.indices.contains_key(&(declared.role, declared.type_id))
    }

    #[inline]
    pub fn find<T: 'static>(&self, role: Role) -> Option<TypeIndex> {
        self.find_type(role, TypeId::of::<T>())
    }

    #[inline]
    pub fn find_type(&self, role: Role, type_id: TypeId) -> Option<TypeIndex> {
        self.indices.get(&(role, type_id)).copied()
    }

    #[inline]
    pub fn require<T: Replicate>(&self, role: Role) -> Result<TypeIndex, Unregistered> {
        self.find::<T>(role).ok_or_else(|| Unregistered { name: T::name(), role })
    }

    pub fn read_any_index(&self, input: &mut BitReader) -> Result<TypeIndex, Malformed> {
        TypeIndex::read(self.types.len(), input)
    }

    /// Reads the id of a type that must have one of `roles`.
    pub fn read_index(&self, input: &mut BitReader, roles: &[Role]) -> Result<TypeIndex, Malformed> {
        let index = self.read_any_index(input)?;
        if roles.contains(&self[index].declared.role) {
            Ok(index)
        } else {
            Err(Malformed::Unexpected("a type in another role"))
        }
    }

    /// Fails if `newest_asset`, a private asset id, is not known yet.
    pub fn check_asset(&self, newest_asset: usize) -> Result<(), Malformed> {
        if newest_asset <= self.assets.newest_private() { Ok(()) } else { Err(Malformed::OutOfRange("an asset id")) }
    }
}

impl std::ops::Index<TypeIndex> for Schema {
    type Output = Registered;

    #[inline]
    fn index(&self, index: TypeIndex) -> &Registered {
        &self.types[usize::from(index.0)]
    }
}
