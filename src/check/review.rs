//! What the webhook would find in a bundle, and what could not be looked at.

use std::collections::HashSet;

use super::bundle::Bundle;
use super::holder::{Holder, Trace, unknown_pod};
use super::part::Part;
use crate::engine::policy::Level;
use crate::engine::{self, Context, Finding, Pod};
use crate::manifest::{Resource, map_all};
use crate::report::{PassedOver, Problem, Source, Workload};

pub struct Review<R> {
    /// One for each workload that could be read.
    pub results: Vec<R>,
    pub problems: Vec<Problem>,
    pub passed_over: Vec<PassedOver>,
}

impl Bundle<'_> {
    /// A finding that several overlays have from one source is given once, for the first of them.
    pub fn review(&self) -> Review<Workload<'_>> {
        let Review { results, problems, passed_over } = self.each_holder(|holder, pod, context| {
            let mut workload = self.workload(holder, context.level);
            workload.record(engine::survey(pod, context));
            (holder, workload)
        });
        let mut seen = HashSet::new();
        let mut workloads = Vec::with_capacity(results.len());
        for (holder, mut workload) in results {
            if let Some(ancestor) = holder.ancestor() {
                let mut is_new = |finding: &Finding, is_skipped: bool| {
                    let place = holder.locate(&[holder.template, &finding.pointer].concat());
                    let place = (place.file, place.span.map(|span| span.bytes.start));
                    let verdict = (finding.action, finding.severity, is_skipped);
                    seen.insert((ancestor, holder.template, finding.code, finding.subject.clone(), verdict, place))
                };
                workload.findings.retain(|finding| is_new(finding, false));
                workload.skipped.retain(|skipped| is_new(&skipped.finding, true));
            }
            workloads.push(workload);
        }
        Review { results: workloads, problems, passed_over }
    }

    /// Runs `work` on each workload that can be read.
    pub fn each<'s, R: Send>(
        &'s self,
        work: impl Fn(Workload<'s>, &mut Pod<'s>, &Context<'_>) -> R + Sync,
    ) -> Review<R> {
        self.each_holder(|holder, pod, context| work(self.workload(holder, context.level), pod, context))
    }

    fn each_holder<'s, R: Send>(
        &'s self,
        work: impl Fn(&'s Holder<'s>, &mut Pod<'s>, &Context<'_>) -> R + Sync,
    ) -> Review<R> {
        let (mut results, mut refused) = (Vec::with_capacity(self.holders.len()), Vec::new());
        for (holder, result) in self.holders.iter().zip(self.run(work)) {
            match result {
                Ok(result) => results.extend(result),
                Err(fault) => refused.push((holder, fault)),
            }
        }
        let is_alone = results.is_empty();
        let mut problems: Vec<_> = map_all(self.parts, |part| part.problems(is_alone)).into_iter().flatten().collect();
        for (holder, fault) in refused {
            problems.push(holder.place(holder.part.problem(fault.cause, is_alone), fault.offset));
        }
        let mut passed_over = Vec::new();
        for (part, resource) in &self.others {
            match resource.misspelling() {
                Some(fault) => problems.push(part.place(Problem::error(fault.cause), fault.offset)),
                None => passed_over.extend(pass_over(part, resource)),
            }
        }
        // Several overlays may share a broken base.
        problems.sort_by(|a, b| (&a.file, a.position).cmp(&(&b.file, b.position)));
        problems.dedup_by(|a, b| (&a.file, a.position, &a.message) == (&b.file, b.position, &b.message));
        Review { results, problems, passed_over }
    }

    fn workload<'s>(&'s self, holder: &'s Holder<'s>, level: Level) -> Workload<'s> {
        let Holder { part, resource, template, trace, .. } = holder;
        let source = match trace {
            Trace::Written => {
                Source::File { name: &part.file.name, manifest: &part.file.manifest, node: resource.node }
            }
            _ => Source::Rendered {
                from: if part.is_rendered() { &part.file.name } else { "" },
                locate: Box::new(|pointer| holder.locate(pointer)),
            },
        };
        Workload::new(resource.kind, self.namespace(holder), resource.name(), level, template, source)
    }
}

fn pass_over(part: &Part, resource: &Resource<'_>) -> Option<PassedOver> {
    let pod_spec = unknown_pod(resource)?;
    let unknown = format!("{} of {} is no known workload", resource.kind, resource.api_version);
    let why = match pod_spec.strip_suffix("/spec") {
        Some(template) if !template.is_empty() && resource.group().contains('.') => {
            format!("{unknown}; to check it, add it to the policy's `workloads` with `template: {template}`")
        }
        _ => format!("{unknown}, and has containers at {pod_spec}"),
    };
    let Problem { file, position, .. } = part.place(Problem::note(""), resource.node.span().start);
    let (kind, name) = (resource.kind.to_owned(), resource.name().to_owned());
    Some(PassedOver { kind, namespace: resource.namespace().map(str::to_owned), name, why, file, position })
}
