//! The code that goes into a function's body. The user's statements keep their spans, so errors
//! point where they would without the attribute.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, FnArg, Ident, PatIdent, PatType, Receiver, ReturnType, Signature, Stmt, Type,
    parse_quote,
};

use crate::hidden::hidden_variable;
use crate::parallel::carry_path;

/// What a region is called.
pub enum Name {
    /// The user's choice. All regions of this name are one.
    Given(String),
    /// The function's own, which other functions may have too.
    Own(String),
}

/// An expression for the function's `&'static Site`.
pub fn site(name: &Name, signature: &Signature) -> TokenStream {
    // `line!()` would give every method of an `impl` block the line of the attribute.
    let line = signature.ident.span().unwrap().line() as u32;
    let (Name::Given(text) | Name::Own(text)) = name;
    // Only the compiler knows the `impl` block around a method that is annotated by itself.
    let (item, function) = match name {
        Name::Given(_) => Default::default(),
        Name::Own(_) => (
            quote!(
                fn item() -> &'static ::core::primitive::str {
                    ::core::any::type_name_of_val(&item)
                }
            ),
            quote!(.of_function(item)),
        ),
    };
    quote!({
        #item
        static SITE: ::caliper::__private::Site =
            ::caliper::__private::Site::new(#text, ::core::file!(), #line) #function;
        &SITE
    })
}

pub fn time_body(site: &TokenStream, signature: &Signature, body: &mut Block) {
    let new_visit = quote!(::caliper::__private::Visit::new(#site));
    time_body_with(site, &new_visit, signature, body);
}

/// `new_visit` serves a body that runs in polls, and `site` any other.
pub fn time_body_with(
    site: &TokenStream,
    new_visit: &TokenStream,
    signature: &Signature,
    body: &mut Block,
) {
    crate::spawns::carry_context(body);
    let import = carry_path(body);
    add_visit(site, new_visit, signature, body);
    body.stmts.splice(0..0, import);
}

fn add_visit(site: &TokenStream, new_visit: &TokenStream, signature: &Signature, body: &mut Block) {
    if signature.asyncness.is_some() {
        let (captures, hint) = (capture_arguments(signature), output_hint(&signature.output));
        time_polls(new_visit, &quote!(#captures #hint), body);
    } else if let (has_preamble, Some(future)) = (body.stmts.len() > 1, returned_future(body)) {
        if !has_preamble {
            return time_future(new_visit, future);
        }
        // What the call does before it returns the future is the visit's first slice.
        let (visit, slice) = (hidden_variable("visit"), hidden_variable("slice"));
        time_future(&quote!(#visit), future);
        body.stmts.insert(
            body.stmts.len() - 1,
            parse_quote!(#visit.leave_slice(#slice);),
        );
        body.stmts
            .insert(0, parse_quote!(let #slice = #visit.enter_slice();));
        body.stmts
            .insert(0, parse_quote!(let mut #visit = #new_visit;));
    } else {
        let guard = hidden_variable("region");
        body.stmts.insert(
            0,
            parse_quote!(let #guard = ::caliper::__private::Site::enter(#site);),
        );
    }
}

fn time_future(visit: &TokenStream, future: &mut Expr) {
    match future {
        // It stays an `async move` block, which `#[instrument]` looks for too.
        Expr::Async(it) if it.capture.is_some() => {
            time_polls(visit, &TokenStream::new(), &mut it.block)
        }
        // Without `move`, an inner block of ours would change what the user's block captures.
        _ => *future = parse_quote!(#visit.time_polls(#future)),
    }
}

fn time_polls(visit: &TokenStream, first: &TokenStream, body: &mut Block) {
    let statements = std::mem::take(&mut body.stmts);
    let timed = parse_quote!(#visit.time_polls(async move { #first #(#statements)* }).await);
    body.stmts.push(Stmt::Expr(timed, None));
}

/// A block drops what it captured in order of first use, and a function drops its arguments last
/// to first. Using them in that order keeps, say, a lock held for as long as it was.
fn capture_arguments(signature: &Signature) -> TokenStream {
    let capture = |argument: &FnArg| match argument.clone() {
        FnArg::Receiver(Receiver {
            attrs, self_token, ..
        }) => quote!(#(#attrs)* let _ = &#self_token;),
        FnArg::Typed(PatType { attrs, mut pat, .. }) => {
            let mut names = Bindings::default();
            names.visit_pat_mut(&mut pat);
            names
                .0
                .iter()
                .rev()
                .map(|name| quote!(#(#attrs)* let _ = &#name;))
                .collect()
        }
    };
    signature.inputs.iter().rev().map(capture).collect()
}

#[derive(Default)]
struct Bindings(Vec<Ident>);

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        self.0.push(binding.ident.clone());
        visit_mut::visit_pat_ident_mut(self, binding);
    }
}

/// An `async` block has no declared type, which `?` and coercions need. An unreachable `return`
/// gives it one.
fn output_hint(output: &ReturnType) -> Option<TokenStream> {
    let mut output: Type = match output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, output) if matches!(**output, Type::Never(_)) => return None,
        ReturnType::Type(_, output) => (**output).clone(),
    };
    InferImplTrait.visit_type_mut(&mut output);
    let never = hidden_variable("output");
    Some(quote! {
        if let ::core::option::Option::Some(#never) = ::core::option::Option::None::<#output> {
            return #never;
        }
    })
}

struct InferImplTrait;

impl VisitMut for InferImplTrait {
    fn visit_type_mut(&mut self, node: &mut Type) {
        match node {
            Type::ImplTrait(_) => *node = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, node),
        }
    }
}

/// The block of a function that ends in `async { .. }` or, as async-trait writes it,
/// `Box::pin(async move { .. })`. Its work happens in the polls.
pub fn returned_future(body: &mut Block) -> Option<&mut Expr> {
    let Stmt::Expr(tail, None) = body.stmts.last_mut()? else {
        return None;
    };
    let future = if is_box_pin(tail) {
        let Expr::Call(call) = tail else { return None };
        call.args.first_mut()?
    } else {
        tail
    };
    matches!(future, Expr::Async(_)).then_some(future)
}

fn is_box_pin(expression: &Expr) -> bool {
    let Expr::Call(call) = expression else {
        return false;
    };
    let Expr::Path(function) = &*call.func else {
        return false;
    };
    let names = function
        .path
        .segments
        .iter()
        .rev()
        .map(|segment| segment.ident.to_string());
    names.take(2).eq(["pin", "Box"])
}
