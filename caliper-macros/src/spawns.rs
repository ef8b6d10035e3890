//! Lets the async tasks that a body spawns continue under the region that is open then.

use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprCall, ExprMethodCall, Ident, Item, parse_quote};

const TOKIOS: [&str; 3] = [
    "tokio::spawn",
    "tokio::task::spawn",
    "tokio::task::spawn_local",
];

pub fn carry_context(body: &mut Block) {
    Spawns.visit_block_mut(body);
}

/// Wrapping changes a future's type. So it is done only where nothing can depend on that: for an
/// `async` block, whose type has no name, and for tokio's functions, which take any future.
struct Spawns;

impl VisitMut for Spawns {
    fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
        visit_mut::visit_expr_call_mut(self, call);
        let Expr::Path(function) = &*call.func else {
            return;
        };
        let segments = &function.path.segments;
        if !segments.last().is_some_and(|last| is_spawn(&last.ident)) {
            return;
        }
        let names = segments.iter().map(|it| it.to_token_stream().to_string());
        let names: Vec<_> = names.collect();
        let takes_any = call.args.len() == 1 && TOKIOS.contains(&names.join("::").as_str());
        let futures = (call.args.iter_mut()).filter(|it| takes_any || is_async_block(it));
        futures.for_each(wrap);
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        if is_spawn(&call.method) {
            let futures = call.args.iter_mut().filter(|it| is_async_block(it));
            futures.for_each(wrap);
        }
    }

    /// A function inside the body is not annotated, and may be `const`.
    fn visit_item_mut(&mut self, _: &mut Item) {}
}

fn is_spawn(name: &Ident) -> bool {
    name == "spawn" || name == "spawn_local"
}

/// An attribute may be a `cfg` that removes the argument.
fn is_async_block(expression: &Expr) -> bool {
    matches!(expression, Expr::Async(block) if block.attrs.is_empty())
}

fn wrap(future: &mut Expr) {
    *future = parse_quote!(::caliper::Context::wrap(&::caliper::Context::current(), #future));
}
