//! The layers of `docs/architecture.md`, which are the groups of modules in `lib.rs`.

use caliper_tests::repository;

use crate::{captures, source};

#[test]
fn no_module_uses_a_later_layer_and_no_adapter_another() {
    let root = source("caliper-rs/src/lib.rs");
    let groups = root
        .split("\n\n")
        .map(|group| captures(r"mod ([a-z]\w*);", group));
    let layers: Vec<_> = groups.filter(|modules| !modules.is_empty()).collect();
    assert!(layers.len() > 5, "{layers:?}");
    for (at, layer) in layers.iter().enumerate() {
        let forbidden = layers[(at + 1).min(layers.len() - 1)..].concat();
        for module in layer {
            let folder = format!("caliper-rs/src/{module}");
            let is_folder = repository(&folder).is_dir();
            let code = source(if is_folder { folder } else { folder + ".rs" });
            for names in captures(r"[^$]crate::(\w+|\{[^;]*)", &code) {
                for used in captures(r"(?:^|[{,]\s*)(\w+)", &names) {
                    assert!(
                        used == *module || !forbidden.contains(&used),
                        "{module} uses {used}"
                    );
                }
            }
        }
    }
}
