//! The rules' own documentation, as a list and as Markdown.

use crate::engine::{Rule, RuleId};

/// One line for each rule.
pub fn list() -> String {
    let width = RuleId::ALL.iter().map(|id| id.as_str().len()).max().unwrap_or(0);
    RuleId::ALL.iter().map(|id| format!("{id:width$}  {}\n", id.rule().summary)).collect()
}

/// One rule's section of the reference.
pub fn page(rule: &Rule) -> String {
    rule.page.to_owned()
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
