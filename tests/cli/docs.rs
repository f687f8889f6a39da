//! The documentation's examples are real: each `console` block that starts with `$ volwarden` is run.

use super::*;

/// Runs the page's examples from the repository's root, and returns their commands.
fn run_examples(page: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(root.join(page)).unwrap();
    let blocks = text.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut commands = Vec::new();
    for block in blocks.filter(|block| block.starts_with("$ volwarden ")) {
        for example in format!("\n{block}").split("\n$ ").skip(1) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            assert!(!line.contains("--fix"), "{page}: `{line}` would edit the repository");
            let script = format!("volwarden() {{ \"$0\" \"$@\"; }}; exec 2>&1; {line}");
            let ran = finish(command("/bin/sh", root).args(["-c", &script, BINARY]).env("PATH", "/usr/bin:/bin"), b"");
            assert!(ran.out.trim_end() == shown.trim_end(), "{page}: `{line}` now prints:\n{}", ran.out);
            commands.push(line.to_owned());
        }
    }
    commands
}

#[test]
fn the_pages_show_real_output_of_check_and_explain() {
    for page in ["README.md", "docs/cli.md"] {
        let commands = run_examples(page);
        for wanted in ["volwarden check ", "volwarden explain "] {
            assert!(commands.iter().any(|line| line.starts_with(wanted)), "{page} has no example of `{wanted}`");
        }
    }
}
