//! The README's examples print what it shows.

use crate::common::{Output, Repo};

const PAGE: &str = include_str!("../../README.md");

#[test]
fn each_example_prints_the_lines_that_the_readme_shows() {
    let examples: Vec<_> = PAGE.split("```console\n$ preadmit ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let (words, shown) = example.split("```").next().unwrap().split_once('\n').unwrap();
        let repo = Repo::new();
        let mut command = repo.preadmit();
        command.current_dir(env!("CARGO_MANIFEST_DIR")).args(words.split(' '));
        let Output { stdout, stderr, .. } = Output::of(&mut command);
        let printed = stdout + &stderr;
        for part in shown.split("...\n") {
            assert!(printed.contains(part), "`preadmit {words}` prints:\n{printed}");
        }
    }
}
