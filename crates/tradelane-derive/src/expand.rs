//! Writing the `Replicate` implementation.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, parse_quote};

use crate::attributes::Blend;
use crate::checks;
use crate::model::{Field, Item, Record};

pub fn implement(item: &Item) -> TokenStream {
    let constants = item.sent_fields().map(options_constant);
    let assertions: TokenStream = item.records.iter().map(checks::assertions).collect();
    let (ident, generics) = (&item.input.ident, bounded_generics(item));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // This makes the checks fail `cargo check` too. A generic type's checks run only when it is monomorphised.
    let eager_checks = generics.params.is_empty().then(|| quote!(const _: () = #ident::__REPLICATE_CHECKS;));
    let (name, shape, capture) = (name(item), shape(item), capture(item));
    let (restore, restore_into, accept_field) = (restore(item), restore_into(item), accept_field(item));
    let release_presses = release_presses(item);
    let (header, blend_custom) = (header(item.input, bounded_generics(item)), blend_custom(item));
    quote! {
        const _: () = {
            use ::tradelane::__derive as __engine;

            // These are the type's own constants, so that attributes can name `Self` and its parameters.
            impl #parameters #ident #arguments #bounds {
                #(#constants)*
                const __REPLICATE_CHECKS: () = { #assertions };
            }
            #eager_checks

            #[automatically_derived]
            #header {
                #name

                fn default_value() -> ::core::option::Option<Self> {
                    // This fallback is unused for a type that has a `Default`, which a macro cannot know.
                    #[allow(unused_imports)]
                    use __engine::NoDefault as _;
                    __engine::DefaultOf::<Self>(::core::marker::PhantomData).get()
                }

                fn shape(_: &__engine::Options, __shaping: &mut __engine::Shaping) -> __engine::Shape {
                    let () = Self::__REPLICATE_CHECKS;
                    #shape
                }

                #[inline]
                fn capture(&self, _: &__engine::Options, __out: &mut __engine::Capture) {
                    #capture
                }

                #[inline]
                fn restore(_: &__engine::Options, __input: &mut __engine::Restore) -> Self {
                    #restore
                }

                #[inline]
                fn restore_into(&mut self, _options: &__engine::Options, __input: &mut __engine::Restore) {
                    #restore_into
                }

                #accept_field
                #blend_custom
                #release_presses
            }
        };
    }
}

/// A stub implementation to emit with a compile error, so that each use of the type does not add another error.
pub fn placeholder(input: &DeriveInput) -> TokenStream {
    if !input.generics.params.is_empty() {
        return TokenStream::new();
    }
    let header = header(input, Generics::default());
    quote! {
        const _: () = {
            use ::tradelane::__derive::{Capture, Options, Restore, Shape, Shaping};
            #header {
                fn shape(_: &Options, _: &mut Shaping) -> Shape { ::core::unreachable!() }
                fn capture(&self, _: &Options, _: &mut Capture) {}
                fn restore(_: &Options, _: &mut Restore) -> Self { ::core::unreachable!() }
            }
        };
    }
}

fn header(input: &DeriveInput, generics: Generics) -> TokenStream {
    let (ident, (parameters, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    quote!(impl #parameters ::tradelane::Replicate for #ident #arguments #bounds)
}

/// Puts bounds on the fields' types rather than on the type parameters, so that marker parameters need none.
fn bounded_generics(item: &Item) -> Generics {
    let mut generics = item.input.generics.clone();
    if generics.params.is_empty() {
        return generics;
    }
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.push(parse_quote!(Self: 'static));
    for Field { ty, attributes, .. } in item.records.iter().flat_map(|record| record.sent.iter().chain(&record.skipped))
    {
        if attributes.has("skip") || attributes.has("to") {
            bounds.push(parse_quote!(#ty: ::core::default::Default));
        }
        match &attributes.with {
            Some(with) => bounds.push(parse_quote!(#with: ::tradelane::Adapter<#ty>)),
            None if attributes.has("skip") => {}
            None => bounds.push(parse_quote!(#ty: ::tradelane::Replicate)),
        }
    }
    generics
}

fn name(item: &Item) -> TokenStream {
    let name = match &item.name {
        Some(name) => name.value(),
        None if item.input.generics.params.is_empty() => item.input.ident.unraw().to_string(),
        None => return TokenStream::new(),
    };
    quote!(fn name() -> ::std::string::String { ::std::string::String::from(#name) })
}

fn options_constant(field: &Field) -> TokenStream {
    let given = field.attributes.numbers.iter().map(|(key, value)| match key == "max_len" {
        true => quote!(#key: ::core::option::Option::Some((#value) as usize)),
        false => quote!(#key: ::core::option::Option::Some((#value) as f64)),
    });
    let blend = field.attributes.blend.as_ref().map(|blend| match blend {
        Blend::Named(variant) => quote!(blend: ::core::option::Option::Some(__engine::Blend::#variant),),
        Blend::Custom(_) => quote!(blend: ::core::option::Option::Some(__engine::Blend::Custom),),
    });
    let is_press = field.attributes.has("press");
    let attributes =
        quote!(__engine::Attributes { #(#given,)* #blend is_press: #is_press, ..__engine::Attributes::NONE });
    let span = field.attributes.numbers.first().map_or(field.ty.span(), |(key, _)| key.span());
    let (name, compiled) = (&field.options, quote_spanned!(span=> __engine::Attributes::compile(#attributes)));
    quote!(const #name: __engine::Options = #compiled;)
}

fn audience(field: &Field) -> TokenStream {
    let variant = field.attributes.to.as_ref().map_or(quote!(Everyone), ToTokens::to_token_stream);
    quote!(__engine::FieldAudience::#variant)
}

/// The field's `Replicate`, spanned so that an error points at the field's type.
fn implementation(field: &Field) -> TokenStream {
    let wire = field.wire_type();
    quote_spanned!(field.ty.span()=> <#wire as ::tradelane::Replicate>)
}

fn default(field: &Field) -> TokenStream {
    let ty = field.ty;
    quote_spanned!(ty.span()=> <#ty as __engine::Unsent>::unsent())
}

fn pattern(record: &Record) -> TokenStream {
    let path = &record.path;
    let bindings = record.sent.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
    quote!(#path { #(#bindings,)* .. })
}

fn shape(item: &Item) -> TokenStream {
    let members = |record: &Record| {
        let members = record.sent.iter().map(|field| {
            let (name, options, audience, implementation) =
                (&field.name, &field.options, audience(field), implementation(field));
            let rate = match record.rate_source(field) {
                Some(Field { name, .. }) => quote!(Some(#name)),
                None => quote!(None),
            };
            let rule = rule(field);
            quote!(__engine::Member {
                name: #name,
                audience: #audience,
                rate: ::core::option::Option::#rate,
                rule: ::core::option::Option::#rule,
                options: Self::#options,
                shape: #implementation::shape,
            })
        });
        quote!(&[#(#members),*])
    };
    let all_members = item.records.iter().map(members);
    let names = item.records.iter().map(|record| &record.name);
    match item.is_enum {
        true => quote!(__shaping.choice(&[#((#names, #all_members)),*])),
        false => quote!(__shaping.record(#(#all_members)*)),
    }
}

fn capture(item: &Item) -> TokenStream {
    let arms = item.records.iter().enumerate().map(|(index, record)| {
        let (pattern, tag) = (pattern(record), item.is_enum.then(|| quote!(__out.variant(#index);)));
        let fields = record.sent.iter().map(|field| {
            let Field { label, binding, options, .. } = field;
            let (audience, implementation) = (audience(field), implementation(field));
            let value = field.adapter().map_or(quote!(#binding), |adapter| quote!(&#adapter::to_wire(#binding)));
            quote!(if __out.enter(#label, #audience) { #implementation::capture(#value, &Self::#options, __out); })
        });
        quote!(#pattern => { #tag #(#fields)* })
    });
    quote!(match self { #(#arms)* })
}

fn restored(field: &Field) -> TokenStream {
    let (implementation, options) = (implementation(field), &field.options);
    let wire = quote!(#implementation::restore(&Self::#options, __input));
    field.adapter().map_or(wire.clone(), |adapter| quote!(#adapter::from_wire(#wire)))
}

fn restore(item: &Item) -> TokenStream {
    let values = item.records.iter().map(|record| {
        let sent = record.sent.iter().map(|field| {
            let (member, value, audience, default) = (&field.member, restored(field), audience(field), default(field));
            match field.attributes.to {
                Some(_) => quote!(#member: if __input.sees(#audience) { #value } else { #default }),
                None => quote!(#member: #value),
            }
        });
        let skipped = record.skipped.iter().map(|field| {
            let (member, default) = (&field.member, default(field));
            quote!(#member: #default)
        });
        let path = &record.path;
        // Initialisers run in the order written, which is wire order.
        quote!(#path { #(#sent,)* #(#skipped,)* })
    });
    let indices = 0..item.records.len();
    match item.is_enum {
        true => quote!(match __input.word() as usize {
            #(#indices => #values,)*
            _ => ::core::unreachable!("the decoder checks variants"),
        }),
        false => quote!(#(#values)*),
    }
}

fn restore_into(item: &Item) -> TokenStream {
    let patterns = item.records.iter().map(pattern);
    let updates = item.records.iter().map(|record| record.sent.iter().map(update).collect::<TokenStream>());
    let indices = 0..item.records.len();
    match item.is_enum {
        true => quote!(match (__input.peek_variant(), &mut *self) {
            #((#indices, #patterns) => { __input.word(); #updates })*
            _ => *self = <Self as ::tradelane::Replicate>::restore(_options, __input),
        }),
        false => quote!(#(let #patterns = self; #updates)*),
    }
}

fn update(field: &Field) -> TokenStream {
    let Field { binding, options, .. } = field;
    let (implementation, value, audience) = (implementation(field), restored(field), audience(field));
    let update = match field.attributes.with {
        Some(_) => quote!(*#binding = #value;),
        None => quote!(#implementation::restore_into(#binding, &Self::#options, __input);),
    };
    let default = default(field);
    match field.attributes.to {
        Some(_) => {
            quote!(if __input.sees(#audience) { #update } else if __input.resets_hidden() { *#binding = #default; })
        }
        None => update,
    }
}

fn rule(field: &Field) -> TokenStream {
    match &field.attributes.when {
        Some(predicate) => quote_spanned!(predicate.span()=> Some(__engine::Rule::When(#predicate))),
        None if field.attributes.has("initial") => quote!(Some(__engine::Rule::Initial)),
        None if field.attributes.has("from") => quote!(Some(__engine::Rule::FromOwner)),
        None => quote!(None),
    }
}

fn accept_field(item: &Item) -> TokenStream {
    let from_owner = item.sent_fields().enumerate().filter(|(_, field)| field.attributes.has("from"));
    let arms = from_owner.map(|(index, field)| {
        let (member, ty, proposed) = (&field.member, field.ty, restored(field));
        let accepted = match &field.attributes.validate {
            Some(check) => quote!({
                let __check: fn(&Self, #ty) -> ::core::option::Option<#ty> = #check;
                __check(self, #proposed)
            }),
            None => quote!(::core::option::Option::Some(#proposed)),
        };
        quote!(#index => (#accepted).map(|__value| self.#member = __value).is_some(),)
    });
    let arms: TokenStream = arms.collect();
    if arms.is_empty() {
        return arms;
    }
    quote!(fn accept_field(&mut self, __index: usize, __input: &mut __engine::Restore) -> bool {
        match __index { #arms _ => false }
    })
}

fn release_presses(item: &Item) -> TokenStream {
    let arms = item.records.iter().map(|record| {
        let releases = record.sent.iter().map(|field| {
            let (binding, implementation) = (&field.binding, implementation(field));
            match (field.attributes.has("press"), field.attributes.has("with")) {
                (true, _) => quote!(*#binding = ::core::default::Default::default();),
                (_, true) => TokenStream::new(),
                _ => quote!(#implementation::release_presses(#binding);),
            }
        });
        let pattern = pattern(record);
        quote!(#pattern => { #(#releases)* })
    });
    quote!(fn release_presses(&mut self) { match self { #(#arms)* } })
}

/// Generates the calls to custom blending functions. The engine blends all other fields by the type's shape.
fn blend_custom(item: &Item) -> TokenStream {
    let blended = item.sent_fields().filter(|_| !item.is_enum).filter_map(|field| {
        let (Field { member, ty, attributes, .. }, implementation) = (field, implementation(field));
        let ends = quote!(&__from.#member, &__to.#member, __fraction);
        match attributes.custom_blend() {
            Some(function) => {
                let function = quote_spanned!(function.span()=> let __blend: fn(&#ty, &#ty, f32) -> #ty = #function;);
                Some((quote!(true), quote!({ #function self.#member = __blend(#ends); })))
            }
            None if attributes.has("with") || attributes.has("blend") => None,
            None => Some((
                quote!(#implementation::HAS_CUSTOM_BLEND),
                quote!(#implementation::blend_custom(&mut self.#member, #ends);),
            )),
        }
    });
    let (has_any, blends): (Vec<_>, Vec<_>) = blended.unzip();
    quote! {
        const HAS_CUSTOM_BLEND: bool = false #(| #has_any)*;

        fn blend_custom(&mut self, __from: &Self, __to: &Self, __fraction: f32) { #(#blends)* }
    }
}
