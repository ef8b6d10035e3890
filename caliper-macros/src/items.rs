//! Which functions of an item become regions, and under which names.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Error, ImplItem, Item, ItemImpl, Meta, Signature, Type, parse_quote};

use crate::arguments::{self, RegionArguments};
use crate::body::{hidden_variable, returned_async_block, time_body};

pub fn region(arguments: TokenStream, item: &mut Item) -> syn::Result<()> {
    let RegionArguments { name, skip } = arguments::region(arguments)?;
    match item {
        Item::Fn(_) | Item::Impl(_) if skip => Ok(()),
        Item::Fn(function) => {
            refuse_const(&function.sig)?;
            let name = name.unwrap_or_else(|| function.sig.ident.unraw().to_string());
            time_body(&name, &function.sig, &mut function.block);
            Ok(())
        }
        Item::Impl(block) => time_methods(name, block),
        _ => Err(Error::new(
            Span::call_site(),
            "`#[region]` applies to a function with a body or to an `impl` block; \
             inside a function, use `caliper::scope!(\"name\")`",
        )),
    }
}

pub fn main(arguments: TokenStream, item: &mut Item) -> syn::Result<()> {
    let config = arguments::main(arguments)?;
    let Item::Fn(function) = item else {
        return Err(Error::new(
            Span::call_site(),
            "`#[caliper::main]` applies to a function",
        ));
    };
    refuse_const(&function.sig)?;
    if function.sig.asyncness.is_none() && returned_async_block(&mut function.block).is_some() {
        let cause =
            "the session would end before the returned future runs; make this an `async fn`";
        return Err(Error::new(function.sig.ident.span(), cause));
    }
    time_body("main", &function.sig, &mut function.block);
    let session = hidden_variable("session");
    let start = parse_quote!(let #session = ::caliper::__private::start_main(#config););
    function.block.stmts.insert(0, start);
    Ok(())
}

fn refuse_const(signature: &Signature) -> syn::Result<()> {
    match signature.constness {
        Some(keyword) => Err(Error::new(
            keyword.span,
            "a `const fn` cannot read the clock; remove `const`, or put the region on its caller",
        )),
        None => Ok(()),
    }
}

fn time_methods(prefix: Option<String>, block: &mut ItemImpl) -> syn::Result<()> {
    let prefix = prefix.unwrap_or_else(|| type_name(&block.self_ty));
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let own = take_region_attribute(&mut method.attrs)?;
        // A `const fn` is an error only where the user asked for that very method.
        if own
            .as_ref()
            .map_or(method.sig.constness.is_some(), |own| own.skip)
        {
            continue;
        }
        refuse_const(&method.sig)?;
        let name = own.and_then(|own| own.name);
        let name = name.unwrap_or_else(|| format!("{prefix}::{}", method.sig.ident.unraw()));
        time_body(&name, &method.sig, &mut method.block);
    }
    Ok(())
}

fn take_region_attribute(attributes: &mut Vec<Attribute>) -> syn::Result<Option<RegionArguments>> {
    let is_ours = |attribute: &Attribute| {
        attribute
            .path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "region")
    };
    let Some(position) = attributes.iter().position(is_ours) else {
        return Ok(None);
    };
    let tokens = match attributes.remove(position).meta {
        Meta::Path(_) => TokenStream::new(),
        other => other.require_list()?.tokens.clone(),
    };
    arguments::region(tokens).map(Some)
}

/// `Mesh` for `&crate::Mesh<T>`.
fn type_name(of: &Type) -> String {
    match of {
        Type::Reference(reference) => type_name(&reference.elem),
        Type::Group(group) => type_name(&group.elem),
        Type::Paren(inner) => type_name(&inner.elem),
        Type::Path(path) if !path.path.segments.is_empty() => path.path.segments
            [path.path.segments.len() - 1]
            .ident
            .unraw()
            .to_string(),
        other => other.to_token_stream().to_string(),
    }
}
