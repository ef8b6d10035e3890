//! The name of the construct at an address.

use caliper_data::openmp::{Construct, Directive};
use foldhash::HashMap;

use crate::collectors::sites::{self, Sites};
use crate::os::modules;
use crate::recorder::intern::Name;

/// In a recursion, nearly every call has a stack of its own, and unwinding it takes microseconds. After
/// so many, a construct stands directly under the one around it.
const MAX_STACKS: u32 = 100;
const MAX_STACKS_OF_REGION: u32 = 2_000;

/// One thread's.
pub struct Names {
    by_place: HashMap<(usize, Directive), &'static Name>,
    by_stack: Sites<&'static Name>,
    unwound: HashMap<&'static Name, u32>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            by_place: HashMap::default(),
            by_stack: Sites::new(sites::MAX_CALLERS),
            unwound: HashMap::default(),
        }
    }
}

impl Names {
    /// While sampling, with the stack of this call as its callers.
    #[inline(always)]
    pub fn here(&mut self, directive: Directive, place: usize) -> &'static Name {
        let name = self.of(directive, place);
        match sites::are_wanted() {
            true => self.called_from_here(name, directive),
            false => name,
        }
    }

    #[inline(never)]
    fn called_from_here(&mut self, name: &'static Name, directive: Directive) -> &'static Name {
        let unwound = self.unwound.entry(name).or_default();
        let limit = if directive == Directive::Parallel {
            MAX_STACKS_OF_REGION
        } else {
            MAX_STACKS
        };
        if *unwound >= limit {
            return name;
        }
        self.by_stack
            .find(std::ptr::from_ref(name).addr(), |callers| {
                *unwound += 1;
                name.called_from(callers)
            })
    }

    #[inline(always)]
    pub fn of(&mut self, directive: Directive, place: usize) -> &'static Name {
        match self.by_place.get(&(place, directive)) {
            Some(name) => name,
            None => self.add(directive, place),
        }
    }

    #[cold]
    fn add(&mut self, directive: Directive, place: usize) -> &'static Name {
        let mut loaded = modules::loaded();
        loaded.retain(|module| module.holds(place as u64));
        let module = modules::add_new(&mut Vec::new(), loaded).first().cloned();
        let module = module.unwrap_or_default();
        let name = Name::of_construct(Construct {
            directive,
            offset: (place as u64).wrapping_sub(module.bias),
            binary: module.binary,
        });
        self.by_place.insert((place, directive), name);
        name
    }
}
