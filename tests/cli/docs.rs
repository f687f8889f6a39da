//! The documentation's examples are real: each `console` block that starts with `$ volwarden` is run.
//!
//! `UPDATE_DOCS=1 cargo test --test cli docs` writes what they print into the pages.

use super::*;

const FENCE: &str = "```console\n";

/// A block's commands, each followed by what it prints from the repository's root.
fn replay(block: &str, root: &Path) -> String {
    let run = |line: &str| {
        assert!(!line.contains("--fix"), "`{line}` would edit the repository");
        let script = format!("volwarden() {{ \"$0\" \"$@\"; }}; exec 2>&1; {line}");
        let ran = finish(command("/bin/sh", root).args(["-c", &script, BINARY]).env("PATH", "/usr/bin:/bin"), b"");
        format!("$ {line}\n{}", ran.out)
    };
    block.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect()
}

fn shows_real_output(page: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(root.join(page)).unwrap();
    for wanted in ["\n$ volwarden check ", "\n$ volwarden explain "] {
        assert!(text.contains(wanted), "{page} has no example of {wanted:?}");
    }
    let blocks = text.split(FENCE).skip(1).filter_map(|rest| rest.split("```").next());
    let mut updated = text.clone();
    for block in blocks.filter(|block| block.starts_with("$ volwarden ")) {
        let real = replay(block, root);
        if real.trim_end() != block.trim_end() {
            assert!(
                std::env::var_os("UPDATE_DOCS").is_some(),
                "{page} is out of date (UPDATE_DOCS=1 mends it):\n{real}"
            );
            updated = updated.replace(&format!("{FENCE}{block}```"), &format!("{FENCE}{real}```"));
            fs::write(root.join(page), &updated).unwrap();
        }
    }
}

#[test]
fn the_readme_shows_real_output() {
    shows_real_output("README.md");
}

#[test]
fn the_command_lines_page_shows_real_output() {
    shows_real_output("docs/cli.md");
}
