//! The README's first code is the example, which is compiled and run.

#[test]
fn the_readme_opens_with_the_example_and_it_is_short() {
    let example = include_str!("../examples/moving_player.rs");
    let first_code = include_str!("../../../README.md").split("```").nth(1).unwrap();
    assert!(first_code.lines().skip(1).eq(example.lines()), "copy examples/moving_player.rs into the README");
    assert!(example.lines().count() <= 60);
}
