//! The parts of a rule's Markdown page. A test makes sure that no page lacks one.

pub struct Rule {
    pub id: &'static str,
    /// The whole page, which is the rule's section of the reference.
    pub page: &'static str,
    /// What it finds, in a few words.
    pub summary: &'static str,
    /// What `safe` does about it.
    pub at_safe: &'static str,
    /// What `strict` does about it.
    pub at_strict: &'static str,
    pub what: &'static str,
    pub why: &'static str,
    /// When volwarden fixes it, and why that is safe.
    pub fix: &'static str,
    /// A manifest in which `check --level strict` finds it.
    pub bad: &'static str,
    /// The same manifest put right, in which nothing is found.
    pub good: &'static str,
}

impl Rule {
    pub(super) fn read(id: &'static str, page: &'static str) -> Self {
        let between = |start: &str, end: &str| {
            let rest = page.split_once(start).map_or("", |(_, rest)| rest);
            rest.split(end).next().unwrap_or(rest).trim()
        };
        Self {
            id,
            page,
            summary: between("\n- Finds: ", "\n"),
            at_safe: between("\n- At `safe`: ", "\n"),
            at_strict: between("\n- At `strict`: ", "\n"),
            what: between("\n", "\n- Finds: "),
            why: between("\n### Why it matters\n", "\n### "),
            fix: between("\n### The fix\n", "\n### "),
            bad: between("\n### Example\n\n```yaml\n", "```"),
            good: between("\nPut right:\n\n```yaml\n", "```"),
        }
    }
}
