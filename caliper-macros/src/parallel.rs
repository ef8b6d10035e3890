//! Hands an annotated function's path to the rayon jobs that its body starts, as the wrappers would.
//!
//! Names alone cannot tell that something is rayon's, so nothing here may stop other code from
//! compiling: an iterator is asked for its type, and a closure keeps its signature.

use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, ExprCall, ExprClosure, ExprMethodCall, Ident, Item, Pat, Stmt, parse_quote,
};

use crate::hidden::hidden_variable;

/// The methods that run a parallel iterator.
#[rustfmt::skip]
const CONSUMERS: [&str; 37] = [
    "all", "any", "collect", "collect_into_vec", "collect_vec_list", "count", "find_any",
    "find_first", "find_last", "find_map_any", "find_map_first", "find_map_last", "for_each",
    "for_each_init", "for_each_with", "max", "max_by", "max_by_key", "min", "min_by", "min_by_key",
    "partition", "partition_map", "position_any", "position_first", "position_last", "product",
    "reduce", "reduce_with", "sum", "try_for_each", "try_for_each_init", "try_for_each_with",
    "try_reduce", "try_reduce_with", "unzip", "unzip_into_vecs",
];
const CARRY: &str = "caliper_in_context";

/// Returns the import that the body then needs, if any.
pub fn carry_path(body: &mut Block) -> Option<Stmt> {
    let mut carrier = Carrier::default();
    carrier.visit_block_mut(body);
    let import = || {
        parse_quote!(
            #[allow(unused_imports)]
            use ::caliper::__private::NotParallel as _;
        )
    };
    carrier.has_iterators.then(import)
}

#[derive(Default)]
struct Carrier {
    has_iterators: bool,
    /// The variables that are rayon's scopes here.
    scopes: Vec<Ident>,
}

impl VisitMut for Carrier {
    /// An inner function is not annotated, and could not see the import.
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        self.scopes.retain(|scope| *scope != binding.ident);
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Call(call) => match rayon_function(call).as_deref() {
                Some("spawn" | "spawn_fifo") => self.carry_jobs(call.args.iter_mut()),
                Some("join" | "scope" | "scope_fifo") => {
                    self.carry_jobs(call.args.iter_mut());
                    *expression = parse_quote!(::caliper::__private::waited(::caliper::__private::wait(), #call));
                }
                _ => visit_mut::visit_expr_call_mut(self, call),
            },
            Expr::MethodCall(call) if self.is_spawn(call) => self.carry_jobs(call.args.iter_mut()),
            Expr::MethodCall(call) => {
                visit_mut::visit_expr_method_call_mut(self, call);
                if is_consumer(call) && is_parallel(&call.receiver) {
                    let (items, carry) = (&call.receiver, Ident::new(CARRY, call.method.span()));
                    *call.receiver = parse_quote!(::caliper::__private::Items(#items).#carry());
                    self.has_iterators = true;
                }
            }
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }
}

impl Carrier {
    fn is_spawn(&self, call: &ExprMethodCall) -> bool {
        let is_scope = |it: &Expr| matches!(it, Expr::Path(it) if self.scopes.iter().any(|scope| it.path.is_ident(scope)));
        (call.method == "spawn" || call.method == "spawn_fifo")
            && is_scope(&call.receiver)
            && call.args.iter().all(is_plain_closure)
    }

    /// Each is a plain closure, whose parameter, if it has one, is a scope.
    fn carry_jobs<'a>(&mut self, jobs: impl Iterator<Item = &'a mut Expr>) {
        for job in jobs {
            let Expr::Closure(closure) = job else {
                continue;
            };
            let outer = self.scopes.clone();
            closure
                .inputs
                .iter_mut()
                .for_each(|input| self.visit_pat_mut(input));
            if let Some(Pat::Ident(scope)) = closure.inputs.first() {
                self.scopes.push(scope.ident.clone());
            }
            self.visit_expr_mut(&mut closure.body);
            self.scopes = outer;
            *job = carried(closure);
        }
    }
}

fn carried(closure: &mut ExprClosure) -> Expr {
    let (caller, guard) = (hidden_variable("caller"), hidden_variable("job"));
    let first: Stmt = parse_quote!(let #guard = #caller.enter(););
    match &mut *closure.body {
        Expr::Block(body) if body.label.is_none() => body.block.stmts.insert(0, first),
        body => *body = parse_quote!({ #first #body }),
    }
    parse_quote!({ let #caller = ::caliper::__private::Caller::here(); #closure })
}

/// The name in `rayon::name(|| ..)`.
fn rayon_function(call: &ExprCall) -> Option<String> {
    let Expr::Path(function) = &*call.func else {
        return None;
    };
    let names: Vec<_> = function.path.segments.iter().map(|it| &it.ident).collect();
    match names[..] {
        [module, name] if module == "rayon" && call.args.iter().all(is_plain_closure) => {
            Some(name.to_string())
        }
        _ => None,
    }
}

fn is_plain_closure(argument: &Expr) -> bool {
    matches!(argument, Expr::Closure(it) if it.asyncness.is_none() && it.attrs.is_empty())
}

fn is_consumer(call: &ExprMethodCall) -> bool {
    CONSUMERS.iter().any(|name| call.method == name)
}

/// Whether a chain of methods makes a parallel iterator that nothing has run or carries yet.
fn is_parallel(items: &Expr) -> bool {
    let Expr::MethodCall(call) = items else {
        return false;
    };
    match call.method.to_string().as_str() {
        "in_context" | CARRY => false,
        name if name.starts_with("par_") || name == "into_par_iter" => true,
        _ => !is_consumer(call) && is_parallel(&call.receiver),
    }
}
