//! The derive macro of `ndnpy`. Use it through that crate's `derive` feature.

#![forbid(unsafe_code)]

mod expand;
mod input;

use proc_macro::TokenStream;

/// Makes a struct an element type. Its fields match those of a NumPy record by name.
#[proc_macro_derive(Element, attributes(npy))]
pub fn derive_element(item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::DeriveInput);
    input::Record::parse(&item)
        .map_or_else(syn::Error::into_compile_error, |record| expand::impls(&item, &record))
        .into()
}
