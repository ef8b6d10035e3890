//! Which functions of an item become regions, and under which names.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, ImplItem, Item, ItemImpl, Meta, Signature, Type, parse_quote};

use crate::arguments::{self, RegionArguments};
use crate::body::{Name, returned_future, site, time_body, time_body_with};
use crate::hidden::hidden_variable;

pub fn region(arguments: TokenStream, item: &mut Item) -> syn::Result<()> {
    let RegionArguments { name, skip } = arguments::region(arguments)?;
    match item {
        Item::Fn(_) | Item::Impl(_) if skip => Ok(()),
        Item::Fn(function) => {
            refuse_const(&function.sig)?;
            let own = || Name::Own(function.sig.ident.unraw().to_string());
            let site = site(&name.map_or_else(own, Name::Given), &function.sig);
            time_body(&site, &function.sig, &mut function.block);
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
    let config = arguments::main(arguments.clone())?;
    let Item::Fn(function) = item else {
        return Err(Error::new(
            Span::call_site(),
            "`#[caliper::main]` applies to a function",
        ));
    };
    refuse_const(&function.sig)?;
    if function.sig.asyncness.is_none() && returned_future(&mut function.block).is_some() {
        let cause =
            "the session would end before the returned future runs; make this an `async fn`";
        return Err(Error::new(function.sig.ident.span(), cause));
    }
    if function.sig.asyncness.is_some()
        && let Some(runtime) = function.attrs.iter().rposition(starts_runtime)
    {
        // That attribute goes first, so that the session is around the runtime in either order.
        let again = parse_quote!(#[::caliper::main(#arguments)]);
        function.attrs.insert(runtime + 1, again);
        return Ok(());
    }
    let main = hidden_variable("main");
    let new_visit = quote!(::caliper::__private::Visit::of_main(#main.site));
    time_body_with(
        &quote!(#main.site),
        &new_visit,
        &function.sig,
        &mut function.block,
    );
    let site = site(&Name::Given("main".to_owned()), &function.sig);
    let name = format!("::{}", function.sig.ident);
    let path = quote!(if ::core::cfg!(test) {
        ::core::concat!(::core::module_path!(), #name)
    } else {
        ""
    });
    let start = parse_quote!(let #main = ::caliper::__private::start_main(#config, #site, #path););
    function.block.stmts.insert(0, start);
    Ok(())
}

/// Such as `#[tokio::main]` and `#[tokio::test]`.
fn starts_runtime(attribute: &Attribute) -> bool {
    let segments = &attribute.path().segments;
    let is_entry = |last: &syn::PathSegment| last.ident == "main" || last.ident == "test";
    segments.last().is_some_and(is_entry) && segments[0].ident != "caliper"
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
    let own_type = type_name(&block.self_ty);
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
        let ident = method.sig.ident.unraw();
        let name = match (own.and_then(|own| own.name), &prefix) {
            (Some(name), _) => Name::Given(name),
            (None, Some(prefix)) => Name::Given(format!("{prefix}::{ident}")),
            (None, None) => Name::Own(format!("{own_type}::{ident}")),
        };
        time_body(&site(&name, &method.sig), &method.sig, &mut method.block);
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
