use proc_macro2::Span;
use syn::Ident;

/// A variable that the user's code can neither see nor shadow.
pub fn hidden_variable(purpose: &str) -> Ident {
    Ident::new(&format!("_caliper_{purpose}"), Span::mixed_site())
}
