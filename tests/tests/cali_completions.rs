//! `cali completions`, in a real bash.

use caliper_tests::{Scratch, binary, cali, program};

const PRESS_TAB: &str = r#"
source <("$0" completions bash)
read -r -a registration < <(complete -p cali)
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
"${registration[-2]}" cali "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"#;

#[test]
fn bash_completes_commands_flags_and_values() {
    let scratch = Scratch::default();
    let complete = |line: &str| {
        let mut bash = program("bash");
        bash.args(["-c", PRESS_TAB]).arg(binary("cali"));
        scratch.run(bash.args(line.split(' '))).stdout
    };
    assert_eq!(complete("cali imb"), "imbalance\n");
    assert_eq!(complete("cali diff a.json b.json --fail"), "--fail-above\n");
    assert_eq!(complete("cali top --format "), "table csv json\n");
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    let refusal = Scratch::default().fail(&mut cali("completions tcsh"));
    assert!(refusal.stderr.contains("bash, elvish, fish"));
}
