//! The rules' own documentation, as a list and as Markdown.

use crate::engine::{Rule, RuleId};

/// One line for each rule.
pub fn list() -> String {
    let width = RuleId::ALL.iter().map(|id| id.as_str().len()).max().unwrap_or(0);
    RuleId::ALL.iter().map(|id| format!("{id:width$}  {}\n", id.rule().summary)).collect()
}

/// One rule's section of the reference.
pub fn page(Rule { id, at_safe, at_strict, what, why, bad, good, fix, .. }: &Rule) -> String {
    let [what, why, fix] = [what, why, fix].map(|text| text.trim());
    let [bad, good] = [bad, good].map(|manifest| format!("```yaml\n{}\n```", manifest.trim()));
    format!(
        "## {id}\n\n{what}\n\n- At `safe`: {at_safe}\n- At `strict`: {at_strict}\n\n### Why it matters\n\n{why}\n\n\
         ### The fix\n\n{fix}\n\n### Example\n\n{bad}\n\nPut right:\n\n{good}\n"
    )
}

/// A table of all rules, and then each one's section.
pub fn reference() -> String {
    let rules = RuleId::ALL.map(RuleId::rule);
    let rows = rules.map(|rule| {
        format!("| [`{0}`](#{0}) | {1} | {2} | {3} |\n", rule.id, rule.summary, rule.at_safe, rule.at_strict)
    });
    format!(
        "# Rules\n\nThis page is the output of `volwarden rules --markdown`.\n\n\
         | Rule | Finds | `safe` | `strict` |\n| --- | --- | --- | --- |\n{}\n{}",
        rows.concat(),
        rules.map(page).join("\n")
    )
}
