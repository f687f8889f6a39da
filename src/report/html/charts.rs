//! The page's charts: the share of secrets closed, and findings by rule and by group.

use std::io::{self, Write};

use super::{Text, number};
use crate::engine::RuleId;
use crate::engine::survey::Hold;
use crate::report::summary::assumed;
use crate::report::text::count;
use crate::report::totals::{Group, Secrets, percent, share};
use crate::report::{GroupBy, Report};

/// How many bars a chart shows before it folds the rest away.
const BARS: usize = 10;

pub fn write_secrets(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let secrets = report.secrets();
    let Secrets { total, closed, fixed, .. } = secrets;
    if total == 0 {
        return Ok(());
    }
    writeln!(
        out,
        r#"<section id="secrets"><h2>Secrets closed</h2>
<p class="quiet">A secret is closed when its files can be read only by those who need them, and not by every user in the container.</p>
<div class="card secrets"><figure><svg viewBox="0 0 40 40" role="img" aria-label="{now} secrets closed">
<circle class="open"/><circle class="fixed" pathLength="{total}" stroke-dasharray="{closed_or_fixed} {total}"/>
<circle class="good" pathLength="{total}" stroke-dasharray="{closed} {total}"/><text x="20" y="20">{percent}%</text></svg>
<figcaption><strong>{some} of {all} closed</strong>"#,
        now = share(closed, total),
        closed_or_fixed = closed + fixed,
        percent = percent(closed, total),
        some = number(closed),
        all = number(total),
    )?;
    if let Some(before) = report.progress.as_ref().and_then(|progress| progress.secrets_before) {
        writeln!(out, "<small>{}% in the baseline</small>", percent(before.closed, before.total))?;
    }
    writeln!(out, "</figcaption></figure><div>")?;
    let heading = if closed == total { "Nothing is held back" } else { "What holds the rest back" };
    writeln!(out, "<h3>{heading}</h3>")?;

    let mut reasons = Vec::new();
    if fixed > 0 {
        let step = format!("volwarden closes {} as Pods are next made{}.", number(fixed), assumed(secrets.assumed));
        reasons.push(("fixed", fixed, "waiting for new Pods".to_owned(), step));
    }
    for (hold, open) in secrets.holds() {
        reasons.push(("open", open, hold.to_string(), next_step(hold).to_owned()));
    }
    for (class, secrets, reason, step) in reasons {
        write!(
            out,
            r#"<div class="bar"><span><strong class="sentence">{reason}</strong><small>{step}</small></span>"#
        )?;
        write_bar(&[(class, secrets)], total - closed, out)?;
        writeln!(out, "</div>")?;
    }
    writeln!(out, "</div></div></section>")
}

fn next_step(hold: Hold) -> &'static str {
    match hold {
        Hold::ImageUnread => "Make this report with --images, and let the webhook read the same registries.",
        Hold::MaySwitch => "Have the workload's owner say which group the program ends in.",
        Hold::GroupsDiffer => "Give the containers one group in common, or each a volume of its own.",
        Hold::Copies => "Have the workload's owner check who reads the copy.",
        Hold::Disk => "Have the workload's owner decide whether the disk's files may change their group.",
        Hold::Policy => "Raise the namespace's level, or look at the policy's exceptions.",
        _ => "Each secret-mode finding below says what to do.",
    }
}

pub fn write_groups(report: &Report<'_>, group_by: &GroupBy, out: &mut dyn Write) -> io::Result<()> {
    let rules = report.groups(&GroupBy::Rule);
    if rules.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        r#"<section id="charts"><h2>Where the findings are</h2>
<p class="quiet"><span class="key fault">Fault</span> <span class="key risk">Risk</span> <span class="key advice">Advice</span> Press a bar to see its findings.</p>
<div class="charts">"#
    )?;
    let meaning = |rule: &Group<'_>| RuleId::named(rule.name).map_or("", |id| id.rule().summary).replace('`', "");
    write_chart("rule", &GroupBy::Rule, &rules, meaning, out)?;
    let standing = |group: &Group<'_>| match group.secrets.total {
        0 => count(group.workloads, "workload"),
        total => {
            format!("{}, secrets {}% closed", count(group.workloads, "workload"), percent(group.secrets.closed, total))
        }
    };
    write_chart("group", group_by, &report.groups(group_by), standing, out)?;
    writeln!(out, "</div></section>")
}

/// `filter` is the one that a bar sets when it is pressed.
fn write_chart(
    filter: &str,
    by: &GroupBy,
    groups: &[Group<'_>],
    caption: impl Fn(&Group<'_>) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let longest = groups.iter().map(|group| group.counts.findings).max().unwrap_or(0);
    writeln!(out, r#"<div class="card" id="by-{filter}"><h3>By {}</h3>"#, Text(&by.to_string()))?;
    for (index, group) in groups.iter().enumerate() {
        if index == BARS {
            writeln!(out, "<details><summary>{} more</summary>", number(groups.len() - BARS))?;
        }
        let (name, counts) = (Text(group.name), &group.counts);
        write!(
            out,
            r#"<button class="bar" data-filter="{filter}" value="{name}" title="{} fault, {} risk, {} advice"><span><strong>{name}</strong><small class="sentence">{}</small></span>"#,
            counts.fault,
            counts.risk,
            counts.advice,
            Text(&caption(group))
        )?;
        write_bar(&[("fault", counts.fault), ("risk", counts.risk), ("advice", counts.advice)], longest, out)?;
        writeln!(out, "</button>")?;
    }
    if groups.len() > BARS {
        writeln!(out, "</details>")?;
    }
    writeln!(out, "</div>")
}

/// A bar of several parts, each with its class, and their sum. One of length `longest` fills the width.
fn write_bar(parts: &[(&str, usize)], longest: usize, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#"<svg viewBox="0 0 {} 1" preserveAspectRatio="none" aria-hidden="true">"#, longest.max(1))?;
    let mut sum = 0;
    for &(class, length) in parts.iter().filter(|(_, length)| *length > 0) {
        write!(out, r#"<rect class="{class}" x="{sum}" width="{length}" height="1"/>"#)?;
        sum += length;
    }
    write!(out, "</svg><b>{}</b>", number(sum))
}
