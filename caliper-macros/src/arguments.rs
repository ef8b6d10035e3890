//! What stands between an attribute's parentheses.

use proc_macro2::TokenStream;
use syn::LitStr;
use syn::parse::Parser;

#[derive(Default)]
pub struct RegionArguments {
    pub name: Option<String>,
    pub skip: bool,
}

pub fn region(tokens: TokenStream) -> syn::Result<RegionArguments> {
    const USAGE: &str = "write `#[region]`, `#[region(name = \"...\")]` or `#[region(skip)]`";
    if let Ok(literal) = syn::parse2::<LitStr>(tokens.clone()) {
        return Err(syn::Error::new(literal.span(), USAGE));
    }
    let mut arguments = RegionArguments::default();
    let parser = syn::meta::parser(|argument| {
        if argument.path.is_ident("name") {
            let name: LitStr = argument.value()?.parse()?;
            if name.value().trim().is_empty() {
                return Err(syn::Error::new(
                    name.span(),
                    "a region's name cannot be empty",
                ));
            }
            arguments.name = Some(name.value());
        } else if argument.path.is_ident("skip") {
            arguments.skip = true;
        } else {
            return Err(argument.error(format!("unknown argument; {USAGE}")));
        }
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok(arguments)
}

/// The default configuration: any expression that gives a `&str`.
pub fn main(tokens: TokenStream) -> syn::Result<syn::Expr> {
    let mut config = syn::parse_quote!("");
    let parser = syn::meta::parser(|argument| {
        if !argument.path.is_ident("config") {
            return Err(argument.error(
                "unknown argument; write `#[caliper::main]` or `#[caliper::main(config = \"...\")]`",
            ));
        }
        config = argument.value()?.parse()?;
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok(config)
}
