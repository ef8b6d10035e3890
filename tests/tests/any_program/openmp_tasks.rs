//! OpenMP's tasks and their graphs, whose sizes `docs/reference/tasks.md` gives.

use caliper_tests::{Scratch, cali, cali_json};

use crate::build::{compile, profile, record};
use crate::openmp::{COMPILERS, value};

/// Tasks, edges, depth and waits.
#[track_caller]
fn graph(scratch: &Scratch, trace: &str) -> [u64; 4] {
    let graph = cali_json(scratch, &format!("tasks {trace}"));
    assert_eq!(graph["notes"], serde_json::json!([]), "{trace}");
    ["tasks", "edges", "depth", "waits"].map(|field| graph[field].as_u64().unwrap())
}

#[test]
fn three_graphs_have_exactly_their_tasks_and_edges() {
    let depend = [[120, 252, 22, 1], [84, 164, 22, 1], [152, 216, 11, 8]];
    let taskwait = [[120, 0, 22, 22], [76, 0, 14, 16], [152, 0, 15, 64]];
    for compiler in COMPILERS {
        for (form, expected) in [("", depend), ("-DTASKWAIT", taskwait)] {
            let scratch = Scratch::default();
            let graphs = compile(
                &scratch,
                &format!("{compiler} -O0 {form} -lm"),
                "openmp/graphs.c",
            );
            let programs = [("cholesky", "8"), ("sparselu", "8"), ("strassen", "2")];
            for ((name, size), expected) in programs.into_iter().zip(expected) {
                let mut command = record(&format!("--trace --threads 3 -o {name}"));
                let run = scratch.run(command.arg(&graphs).args([name, size, "8"]));
                assert_eq!(run.stdout, "correct\n");
                assert_eq!(graph(&scratch, name), expected, "{compiler} {form} {name}");
            }
            let cholesky = cali_json(&scratch, "tasks cholesky");
            assert_eq!(cholesky["workers"].as_array().unwrap().len(), 3);
            let types = cholesky["types"].as_array().unwrap().iter();
            assert!(types.clone().all(|it| {
                it["type"]
                    .as_str()
                    .unwrap()
                    .starts_with("omp task cholesky:")
            }));
            let mut counts = Vec::from_iter(types.map(|it| it["tasks"].as_u64().unwrap()));
            counts.sort_unstable();
            assert_eq!(counts, [8, 28, 28, 56]);
        }
    }
}

#[test]
fn one_thread_gives_the_same_graph() {
    for compiler in COMPILERS {
        let scratch = Scratch::default();
        let graphs = compile(&scratch, &format!("{compiler} -O0 -lm"), "openmp/graphs.c");
        let mut command = record("--trace --threads 1 -o trace");
        scratch.run(command.arg(&graphs).args(["cholesky", "8", "4"]));
        assert_eq!(graph(&scratch, "trace"), [120, 252, 22, 1], "{compiler}");
    }
}

#[test]
fn tasks_of_every_form_keep_their_results_and_regions_order_them() {
    for compiler in COMPILERS {
        let scratch = Scratch::default();
        let tasks = compile(&scratch, compiler, "openmp/tasks.c");
        for flags in ["-o run.json", "--trace -o trace"] {
            assert_eq!(scratch.run(record(flags).arg(&tasks)).stdout, "10863\n");
        }
        // Each of three regions follows the one before, and the last recurses to its leaves.
        let [tasks, edges, depth, _] = graph(&scratch, "trace");
        assert_eq!((tasks, edges), (16 + 2 + 176, 0), "{compiler}");
        assert!(depth >= 3, "{compiler}: {depth}");
        let untied = "main/omp parallel main/omp task fibonacci";
        assert_eq!(value(&profile(&scratch, "run.json"), untied, "count"), 88.0);
        let rows = scratch.run(&mut cali("tasks trace --format csv")).stdout;
        let column = rows
            .lines()
            .next()
            .unwrap()
            .split(',')
            .position(|it| it == "priority");
        let urgent = rows
            .lines()
            .filter(|row| row.split(',').nth(column.unwrap()) == Some("3"));
        assert_eq!(
            urgent.count(),
            if compiler.starts_with("gcc") { 2 } else { 0 }
        );
    }
}
