//! Profiles of real MPI runs in real Hatchet, Thicket and caliper-reader.

use caliper_tests::{Scratch, binary, mpirun, python, repository};

/// Each Python environment, and the classes of `hatchet_checks.py` that it runs.
const CHECKS: [(&str, &[&str]); 3] = [
    ("hatchet", &["AnyHatchet", "StandardProblems"]),
    ("llnl-hatchet", &["AnyHatchet", "Thicket"]),
    ("llnl-hatchet-pandas2", &["AnyHatchet"]),
];

/// Outputs with Caliper's columns, and the options with which its sample files were made.
const CALIPERS_COLUMNS: &str = "\
    hatchet-region-profile(output=plain.json,columns=caliper),\
    hatchet-region-profile(output=full.json,columns=caliper,time.inclusive,region.count),\
    hatchet-region-profile(output=full.cali,columns=caliper,time.inclusive,region.count)";

fn run_lulesh(scratch: &Scratch, ranks: usize) {
    let mut config = format!(
        "profile.mpi,runtime-report(output=report-{ranks}.txt,time.exclusive,max_column_width=60),\
         hatchet-region-profile(output=lulesh-{ranks}.json),\
         hatchet-region-profile(output=lulesh-{ranks}.cali),spot(output=spot-{ranks}.cali)"
    );
    match ranks {
        8 => config = format!("{config},{CALIPERS_COLUMNS}"),
        // Its children move up, so this tree and the others each have paths of their own.
        27 => config += ",exclude_regions(CalcQForElems)",
        _ => {}
    }
    let mut command = mpirun(ranks);
    command.arg(binary("lulesh")).args(["-s", "3", "-i", "3"]);
    scratch.run(
        command
            .env("CALI_CONFIG", config)
            .env("RAYON_NUM_THREADS", "1"),
    );
}

/// One test, because the runs cost more than all checks on them.
#[test]
fn every_hatchet_reads_our_profiles() {
    let scratch = Scratch::default();
    for ranks in [1, 8, 27, 64] {
        run_lulesh(&scratch, ranks);
    }
    let config = "hatchet-region-profile(output=odd.json,per_thread),\
                  hatchet-region-profile(output=odd.cali)";
    scratch.run(
        mpirun(4)
            .arg(binary("examples/odd_names"))
            .env("CALI_CONFIG", config),
    );

    std::thread::scope(|scope| {
        for (environment, classes) in CHECKS {
            let mut command = python(environment);
            command
                .arg(repository("tests/python/hatchet_checks.py"))
                .args(classes);
            let scratch = &scratch;
            scope.spawn(move || scratch.run(&mut command));
        }
    });
}
