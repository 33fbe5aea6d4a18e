//! The derive macros of `ndnpy`. Use them through that crate's `derive` feature.

#![forbid(unsafe_code)]

mod expand;
mod input;
mod npz;

use proc_macro::TokenStream;

/// Makes a struct an element type. Its fields match those of a NumPy record by name.
#[proc_macro_derive(Element, attributes(npy))]
pub fn derive_element(item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::DeriveInput);
    input::Record::parse(&item, &["rename", "dtype"])
        .map_or_else(syn::Error::into_compile_error, |record| expand::impls(&item, &record))
        .into()
}

/// Makes a struct an NPZ archive. Its fields match the members by name.
#[proc_macro_derive(Npz, attributes(npy))]
pub fn derive_npz(item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::DeriveInput);
    npz::impls(&item).unwrap_or_else(syn::Error::into_compile_error).into()
}
