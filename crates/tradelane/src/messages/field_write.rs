//! A client's write to `from = owner` fields, and its wire format.

use super::assets::ClientAssets;
use super::kind::MessageKind;
use crate::base::{ClientId, NetId};
use crate::codec::{BitReader, BitWriter, Decoder, Elapsed, Encoder, Malformed, TypeIndex};
use crate::schema::{ComponentKind, Registered, Role, Schema};
use crate::value::{Replicate, View};

/// The new words of each changed field, by its place in the owner's view.
pub(crate) type Fields = Vec<(usize, Vec<i64>)>;

/// New values that an entity's owner proposes for its `from = owner` fields. The game holds the
/// component, so it passes both to [`Server::apply`](crate::Server::apply).
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias("client authority"))]
pub struct FieldWrite {
    /// The owner.
    pub client: ClientId,
    /// Its entity.
    pub entity: NetId,
    /// The component that has the fields.
    pub component: ComponentKind,
    index: TypeIndex,
    fields: Fields,
}

pub(crate) fn changed_fields(registered: &Registered, shown: &[i64], new: &[i64]) -> Fields {
    let shape = registered.shape(View::Owner);
    let field = |&place: &usize| {
        let [was, now] = [shown, new].map(|words| &words[shape.field_range(place, words)]);
        (was != now).then(|| (place, now.to_vec()))
    };
    registered.from_owner.iter().filter_map(field).collect()
}

pub(crate) fn encode_write(entity: NetId, index: TypeIndex, fields: &Fields, schema: &Schema) -> BitWriter {
    let mut out = MessageKind::Write.start();
    entity.write(&mut out);
    index.write(&mut out);
    for &place in &schema[index].from_owner {
        let words = fields.iter().find(|(written, _)| *written == place);
        out.write_flag(words.is_some());
        if let Some((_, words)) = words {
            let shape = &schema[index].shape(View::Owner).fields()[place].shape;
            Encoder::new(&mut out, Elapsed::default()).root(shape, None, words, |_, _| {});
        }
    }
    out
}

impl FieldWrite {
    pub(crate) fn read(
        client: ClientId,
        schema: &Schema,
        assets: &ClientAssets,
        input: &mut BitReader,
    ) -> Result<Self, Malformed> {
        let (entity, index) = (NetId::read(input)?, schema.read_index(input, &[Role::Component])?);
        let (registered, mut fields) = (&schema[index], Fields::new());
        for &place in &registered.from_owner {
            if input.read_flag()? {
                let mut words = Vec::new();
                let shape = &registered.shape(View::Owner).fields()[place].shape;
                Decoder::new(input, Elapsed::default(), &mut words).root(shape, None, |_, _| {})?;
                assets.translate_from_client(shape, &mut words, schema)?;
                fields.push((place, words));
            }
        }
        Ok(Self { client, entity, component: ComponentKind(registered.declared.type_id), index, fields })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.fields.iter().map(|(_, words)| size_of_val(words.as_slice()) + size_of::<(usize, Vec<i64>)>()).sum()
    }

    /// Returns whether every field was accepted.
    pub(crate) fn apply_to<T: Replicate>(
        &self,
        value: &mut T,
        schema: &Schema,
        is_seen: &dyn Fn(NetId) -> bool,
    ) -> bool {
        let accept = |(place, words): &(usize, Vec<i64>)| {
            let index = schema[self.index].shape(View::Owner).fields()[*place].index;
            value.accept_field(index, &mut schema.restore(words, View::Owner).finite_only().resolving(is_seen))
        };
        self.component.is::<T>() && self.fields.iter().map(accept).filter(|is_accepted| !is_accepted).count() == 0
    }
}
