//! A temporary working folder, and the outcome of a command run in it.

use std::path::PathBuf;
use std::process::Command;

/// The exit codes with which `timeout` reports that it ended the command.
const TIMED_OUT: [i32; 2] = [124, 137];

/// A folder that is removed when the test ends.
pub struct Scratch(tempfile::TempDir);

/// What a finished command printed.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<String> = std::fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name))
            .unwrap_or_else(|error| panic!("{name}: {error}; the folder has {:?}", self.files()))
    }

    /// Runs `command` here, whatever its exit code.
    pub fn attempt(&self, command: &mut Command) -> Run {
        let output = command.current_dir(self.0.path()).output().unwrap();
        Run {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Runs `command` here and expects success.
    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Run {
        let run = self.attempt(command);
        assert_eq!(
            run.code,
            Some(0),
            "{command:?}\n{}\n{}",
            run.stdout,
            run.stderr
        );
        run
    }

    /// Runs `command` here and expects it to fail by itself, not by the timeout.
    #[track_caller]
    pub fn fail(&self, command: &mut Command) -> Run {
        let run = self.attempt(command);
        let failed = run
            .code
            .is_none_or(|code| code != 0 && !TIMED_OUT.contains(&code));
        assert!(failed, "{command:?}\n{run:#?}");
        run
    }
}
