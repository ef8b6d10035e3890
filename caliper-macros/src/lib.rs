//! The attributes of `caliper-rs`. Use them through that crate, which documents them.

mod arguments;
mod body;
mod hidden;
mod items;
mod parallel;
mod shared_library;
mod spawns;

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn region(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item| items::region(arguments.into(), item))
}

#[proc_macro_attribute]
pub fn main(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item| items::main(arguments.into(), item))
}

#[doc(hidden)]
#[proc_macro]
pub fn shared_library_of(dependency: TokenStream) -> TokenStream {
    shared_library::bytes_of(&dependency.to_string()).into()
}

fn expand(
    tokens: TokenStream,
    rewrite: impl FnOnce(&mut syn::Item) -> syn::Result<()>,
) -> TokenStream {
    // The compiler explains half-written code better than we can, and editors still need it.
    let Ok(mut item) = syn::parse(tokens.clone()) else {
        return tokens;
    };
    match rewrite(&mut item) {
        Ok(()) => quote::quote!(#item).into(),
        // Keeping the item spares its users a second error.
        Err(error) => [error.into_compile_error().into(), tokens]
            .into_iter()
            .collect(),
    }
}
