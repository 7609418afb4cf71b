//! The derive macro of Tradelane. Use it through the `tradelane` crate, which documents it.

mod attributes;
mod checks;
mod expand;
mod model;

use proc_macro::TokenStream;

/// Implements `Replicate` for a struct or an enum. The trait's documentation lists the `#[replicate(...)]` attributes.
#[proc_macro_derive(Replicate, attributes(replicate))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    match model::Item::read(&input) {
        Ok(item) => expand::implement(&item).into(),
        Err(error) => {
            let (error, placeholder) = (error.into_compile_error(), expand::placeholder(&input));
            quote::quote!(#error #placeholder).into()
        }
    }
}
