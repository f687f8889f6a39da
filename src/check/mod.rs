//! The engine, run over files that are each other's context.

mod fix;
mod neighbours;

use std::collections::BTreeSet;

use serde::Deserialize;

pub use self::fix::{Fix, fix_text};
use self::neighbours::{Around, Neighbours};
use crate::cluster::snapshot::Snapshot;
use crate::engine::policy::{Level, Policy};
use crate::engine::{self, Context, Kind, Pod, Stage};
use crate::manifest::file::{Origin, Saved};
use crate::manifest::{Cause, Fault, Manifest, Resource, map_all};
use crate::report::{Problem, Source, Workload};

/// A file that has been read.
pub struct File {
    pub origin: Origin,
    pub name: String,
    pub saved: Saved,
    pub manifest: Manifest,
}

impl File {
    pub fn read(origin: &Origin) -> Result<Self, Problem> {
        let name = origin.name();
        match origin.read() {
            Ok((text, saved)) => Ok(Self { origin: origin.clone(), name, saved, manifest: Manifest::parse(text) }),
            Err(error) => Err(Problem::error(format!("cannot be read: {error}")).in_file(&name, None)),
        }
    }

    pub fn problem(&self, problem: Problem, offset: usize) -> Problem {
        problem.in_file(&self.name, Some(self.manifest.position(offset)))
    }

    /// Its faults as problems, in order. `alone` says that no file has a workload that can be checked.
    fn problems(&self, mut faults: Vec<Fault>, alone: bool) -> impl Iterator<Item = Problem> {
        let found = matches!(self.origin, Origin::Found(_));
        // Many tools keep settings in `.json` files that are not JSON.
        let foreign = found && self.name.ends_with(".json") && !self.manifest.text().contains("apiVersion");
        let mut named = false;
        faults.sort_by_key(|fault| fault.offset);
        faults.retain(|fault| (fault.cause != Cause::Template || !std::mem::replace(&mut named, true)) && !foreign);
        faults.into_iter().map(move |Fault { offset, cause }| {
            // A repository may keep a chart beside its manifests, and kubectl accepts a file with unread text.
            // Neither must seem to have passed when it is all there is.
            let skipped = !alone && (cause == Cause::Unread || cause == Cause::Template && found);
            self.problem(if skipped { Problem::note(cause) } else { Problem::error(cause) }, offset)
        })
    }
}

/// What the user chose.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub policy: &'a Policy,
    /// One level for all, in place of each namespace's own.
    pub level: Option<Level>,
    /// The namespace of objects that name none, if it is known.
    pub namespace: Option<&'a str>,
    pub live: Option<&'a Snapshot>,
}

/// The files that were given together.
pub struct Bundle<'a> {
    settings: Settings<'a>,
    files: &'a [File],
    neighbours: Neighbours<'a>,
    templates: Vec<Template<'a>>,
}

/// A Pod, or a workload's template for one.
struct Template<'a> {
    file: usize,
    kind: Kind,
    resource: Resource<'a>,
}

impl<'a> Bundle<'a> {
    pub fn new(files: &'a [File], settings: Settings<'a>) -> Self {
        let (mut neighbours, mut templates) = (Neighbours::new(files), Vec::new());
        for (index, resources) in map_all(files, |file| file.manifest.resources()).into_iter().enumerate() {
            for resource in resources {
                match Kind::of(resource.api_version, resource.kind) {
                    Some(kind) => templates.push(Template { file: index, kind, resource }),
                    None => {
                        let namespace = resource.namespace().or(settings.namespace).unwrap_or_default();
                        neighbours.add(&files[index], &resource, namespace);
                    }
                }
            }
        }
        Self { settings, files, neighbours, templates }
    }

    /// The namespaces that the workloads are for.
    pub fn namespaces(&self) -> BTreeSet<String> {
        self.templates.iter().filter_map(|template| self.namespace(template)).map(str::to_owned).collect()
    }

    /// What the webhook would find.
    pub fn review(&self) -> (Vec<Workload<'_>>, Vec<Problem>) {
        self.each(|mut workload, pod, context| {
            workload.findings = engine::review(pod, context);
            workload
        })
    }

    /// Runs `work` on each workload that can be read, and says what cannot.
    pub fn each<'s, R: Send>(
        &'s self,
        work: impl Fn(Workload<'s>, &mut Pod<'s>, &Context<'_>) -> R + Sync,
    ) -> (Vec<R>, Vec<Problem>) {
        let mut faults: Vec<Vec<_>> = self.files.iter().map(|file| file.manifest.faults().collect()).collect();
        let mut results = Vec::with_capacity(self.templates.len());
        for (template, result) in self.templates.iter().zip(map_all(&self.templates, |one| self.run(one, &work))) {
            match result {
                Ok(result) => results.extend(result),
                Err(fault) => faults[template.file].push(fault),
            }
        }
        let alone = results.is_empty();
        (results, self.files.iter().zip(faults).flat_map(|(file, faults)| file.problems(faults, alone)).collect())
    }

    fn namespace(&self, template: &Template<'a>) -> Option<&'a str> {
        template.resource.namespace().or(self.settings.namespace)
    }

    fn run<'s, R>(
        &'s self,
        template: &Template<'a>,
        work: impl Fn(Workload<'s>, &mut Pod<'s>, &Context<'_>) -> R,
    ) -> Result<Option<R>, Fault> {
        let Template { kind, ref resource, .. } = *template;
        let Settings { policy, level, live, .. } = self.settings;
        let file = &self.files[template.file];
        let object = engine::Object::deserialize(resource.node).map_err(|error| file.manifest.mismatch(error))?;
        let Some(mut pod) = object.into_pod(kind) else { return Ok(None) };

        let namespace = self.namespace(template);
        // kubectl's own default, where nothing else is known.
        let assumed = namespace.unwrap_or("default");
        let level = level
            .or_else(|| self.neighbours.level(file, assumed))
            .or_else(|| live?.level(assumed))
            .unwrap_or(policy.level);
        let facts = Around { neighbours: &self.neighbours, file, namespace: namespace.unwrap_or_default(), live };
        let stage = if live.is_some() { Stage::Cluster } else { Stage::Files };
        let source = Source::File { name: &file.name, manifest: &file.manifest, node: resource.node };
        let workload = Workload::new(resource.kind, namespace, resource.name(), level, kind.template_pointer(), source);
        Ok(Some(work(
            workload,
            &mut pod,
            &Context { policy, level, namespace: assumed, stage, facts: &facts, now: jiff::Timestamp::now() },
        )))
    }
}
