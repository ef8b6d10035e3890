//! A program that the test signals while it runs.
#![allow(unsafe_code)]

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use caliper_tests::{Run, Scratch};

pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    /// The programs that have said that they are ready.
    pub processes: Vec<i32>,
    /// The parent of the last of them.
    pub parent: i32,
}

impl Running {
    pub fn until_ready(scratch: &Scratch, command: &mut Command, programs: usize) -> Self {
        command.current_dir(scratch.path(""));
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let (mut processes, mut parent) = (Vec::new(), 0);
        while processes.len() < programs {
            let line = stdout.by_ref().lines().next().expect("it ended").unwrap();
            if let ["ready", process, its_parent] = line.split(' ').collect::<Vec<_>>()[..] {
                processes.push(process.parse().unwrap());
                parent = its_parent.parse().unwrap();
            }
        }
        Self {
            child,
            stdout,
            processes,
            parent,
        }
    }

    /// A negative `process` is a group. The code of the outcome is minus the signal that ended it.
    pub fn end_with(self, signal: i32, process: i32) -> Run {
        // SAFETY: it touches no memory, and the process is one that this test started.
        assert_eq!(unsafe { libc::kill(process, signal) }, 0);
        self.wait()
    }

    pub fn wait(mut self) -> Run {
        let output = self.child.wait_with_output().unwrap();
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        Run {
            code: (output.status.code()).or(output.status.signal().map(|signal| -signal)),
            stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
