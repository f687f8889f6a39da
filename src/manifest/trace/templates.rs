//! The templates behind helm's output, which names each in a `# Source:` line.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::align::align;
use crate::manifest::Manifest;
use crate::manifest::file::{decode, read};
use crate::manifest::render::Chart;

const MARKER: &str = "# Source: ";

/// How many folders down from the current one the chart of piped output is looked for.
const SEARCH_DEPTH: usize = 4;

pub struct Templates {
    /// Where each `# Source:` line is, and the index of its template.
    markers: Vec<(usize, usize)>,
    templates: Vec<Template>,
}

pub struct Template {
    /// Its path or, if it is not on this disk, what helm calls it.
    pub name: String,
    text: OnceLock<Option<Manifest>>,
}

impl Templates {
    pub fn of_chart(output: &Manifest, folder: &Path) -> Self {
        Self::new(output, |_| Some(folder.to_owned()))
    }

    /// Helm names a chart and not its folder, so that is looked for.
    pub fn of_piped(output: &Manifest) -> Self {
        let charts = OnceLock::new();
        Self::new(output, |name| match &charts.get_or_init(charts_nearby).get(name)?[..] {
            [only] => Some(only.clone()),
            _ => None,
        })
    }

    fn new(output: &Manifest, folder_of: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let text = output.text();
        let (mut markers, mut templates, mut indices) = (Vec::new(), Vec::new(), HashMap::new());
        for at in memchr::memmem::find_iter(text.as_bytes(), MARKER) {
            if at > 0 && !text[..at].ends_with(['\n', '\r']) {
                continue;
            }
            let source = text[at + MARKER.len()..].split(['\n', '\r']).next().unwrap_or_default().trim_end();
            let Some((chart, inside)) = source.split_once('/') else { continue };
            if !(inside.contains("templates/") || inside.contains("crds/")) || source.contains("../") {
                continue;
            }
            let index = *indices.entry(source).or_insert_with(|| {
                let path = folder_of(chart).map_or_else(|| source.into(), |folder| folder.join(inside));
                let name = path.strip_prefix(".").unwrap_or(&path).to_string_lossy().into_owned();
                templates.push(Template { name, text: OnceLock::new() });
                templates.len() - 1
            });
            markers.push((at, index));
        }
        Self { markers, templates }
    }

    pub fn all(&self) -> &[Template] {
        &self.templates
    }

    /// The template of the document that holds `offset`.
    pub fn at<'a>(&'a self, output: &'a Manifest, offset: usize) -> Option<TemplateLines<'a>> {
        let document = output.document_at(offset)?.range.clone();
        let first = self.markers.partition_point(|&(at, _)| at < document.start);
        let &(at, index) = self.markers.get(first)?;
        let template = &self.templates[index];
        document.contains(&at).then(|| TemplateLines { template, output, document, lines: OnceLock::new() })
    }
}

/// The folders of the charts under the current one, by the charts' names.
fn charts_nearby() -> HashMap<String, Vec<PathBuf>> {
    let mut charts: HashMap<_, Vec<_>> = HashMap::new();
    let mut walk = ignore::WalkBuilder::new(".");
    walk.require_git(false).same_file_system(true).max_depth(Some(SEARCH_DEPTH));
    for entry in walk.build().flatten().filter(|entry| entry.file_name() == Chart::FILE) {
        if let Some(folder) = entry.path().parent()
            && let Some(name) = Chart::field(folder, "name")
        {
            charts.entry(name).or_default().push(folder.to_owned());
        }
    }
    charts
}

impl Template {
    /// `None` for one that is not on this disk, as in a packed subchart.
    fn text(&self) -> Option<&Manifest> {
        let load = || {
            let path = Path::new(&self.name);
            if !path.is_file() {
                return None;
            }
            Some(Manifest::unparsed(decode(read(Some(path)).ok()?).0))
        };
        self.text.get_or_init(load).as_ref()
    }
}

/// One rendered document beside its template.
pub struct TemplateLines<'a> {
    pub template: &'a Template,
    output: &'a Manifest,
    document: Range<usize>,
    /// The template's line for each of the document's.
    lines: OnceLock<Vec<usize>>,
}

impl<'a> TemplateLines<'a> {
    /// The place in the template for these bytes of the output.
    pub fn trace(&self, bytes: Range<usize>) -> Option<(&'a Manifest, Range<usize>)> {
        let (template, output) = (self.template.text()?, self.output);
        let first = output.lines().index(self.document.start);
        let lines = self.lines.get_or_init(|| {
            let written: Vec<_> = (0..template.lines().count(template.text())).map(|at| template.line(at)).collect();
            let last = output.lines().index(self.document.end);
            align(&written, &(first..=last).map(|at| output.line(at)).collect::<Vec<_>>())
        });
        let index = *lines.get(output.lines().index(bytes.start).checked_sub(first)?)?;
        let (line, start) = (template.line(index), template.lines().range(template.text(), index).start);
        let field = output.text().get(bytes)?;
        let within = match line.find(field) {
            Some(at) if !field.is_empty() => at..at + field.len(),
            _ => line.trim_end().len() - line.trim().len()..line.trim_end().len(),
        };
        Some((template, start + within.start..start + within.end))
    }
}
