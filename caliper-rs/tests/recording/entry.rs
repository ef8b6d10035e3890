//! `#[caliper::main]` on tests and on async functions. The ignored tests are the programs, which
//! the others run in a process of their own.

use std::process::Command;

use caliper_data::profile::{Data, column};

mod program {
    use std::time::Duration;

    use caliper::{region, scope};

    #[region]
    async fn nap() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    #[test]
    #[ignore = "run by another test"]
    #[caliper::main]
    fn plain() {
        scope!("work");
        crate::sleep(100);
    }

    #[caliper::main]
    #[tokio_macros::test]
    #[ignore = "run by another test"]
    async fn above() {
        tokio::spawn(nap()).await.unwrap();
    }

    #[tokio_macros::test(flavor = "multi_thread", worker_threads = 1)]
    #[caliper::main]
    #[ignore = "run by another test"]
    async fn below() {
        tokio::spawn(nap()).await.unwrap();
    }

    #[test]
    #[ignore = "run by another test"]
    fn calls_main() {
        #[caliper::main]
        #[tokio_macros::main]
        async fn main() {
            nap().await;
        }
        main();
    }

    #[test]
    #[ignore = "run by another test"]
    fn polls_main() {
        #[caliper::main]
        async fn main() {
            nap().await;
        }
        tokio::runtime::Runtime::new().unwrap().block_on(main());
    }
}

fn run_tests(threads: &str) -> Data {
    let folder = tempfile::tempdir().unwrap();
    let run = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "entry::program", "--test-threads", threads])
        .env("CALI_CONFIG", "hatchet-region-profile")
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert!(run.status.success(), "{run:?}");
    let file = std::fs::read(folder.path().join("region_profile.json")).unwrap();
    caliper_data::format::read(&file).unwrap()
}

#[test]
fn each_test_stands_under_its_name_with_its_whole_run_time() {
    for threads in ["1", "5"] {
        let Data { header, lanes } = run_tests(threads);
        let tree = &header.tree;
        let mut paths: Vec<_> = (0..tree.len()).map(|at| tree.names(at).join("/")).collect();
        paths.retain(|path| path.contains('/'));
        paths.sort();
        let expected = [
            "above/nap",
            "below/nap",
            "calls_main/nap",
            "plain/work",
            "polls_main/nap",
        ];
        assert_eq!(paths, expected.map(|it| format!("entry::program::{it}")));
        let wall = header.column(column::WALL).unwrap();
        for test in (0..tree.len()).filter(|&at| tree.parent(at).is_none()) {
            assert!(lanes[0].row(test)[wall] > 0.099, "{}", tree.name(test));
        }
        assert_eq!(header.notes, [""; 0]);
    }
}
