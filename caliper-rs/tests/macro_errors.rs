#[test]
fn each_misuse_gets_one_error_in_the_right_place() {
    trybuild::TestCases::new().compile_fail("tests/macro_errors/*.rs");
}
