//! Manifests after public bug reports. `# finds:` lists the rules that `strict` must report, and `# keeps:` the fields
//! of the Pod's spec that `--fix` must leave alone at `safe`.

use volwarden::manifest::Manifest;

use super::*;

const REPORTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/reports");

fn listed<'t>(text: &'t str, label: &str) -> Option<Vec<&'t str>> {
    let line = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(line.split([' ', ',']).filter(|word| !word.is_empty()).collect())
}

/// The field in each object's Pod spec.
fn field(text: &str, pointer: &str) -> Vec<Option<Value>> {
    let manifest = Manifest::parse(text.to_owned());
    let specs = manifest.roots().filter_map(|root| root.pointer("/spec/template/spec").or(root.get("spec")));
    specs.map(|spec| spec.pointer(pointer).map(|field| field.to_value())).collect()
}

#[test]
fn each_report_finds_and_keeps_what_it_says() {
    let (mut tried, mut wrong) = (0, Vec::new());
    for entry in fs::read_dir(REPORTS).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap_or_default();
        let Some(finds) = listed(&text, "# finds:") else { continue };
        tried += 1;
        let found = pipe("check -o json --level strict -", &text).findings(&["rule"]);
        let missed = finds.iter().filter(|rule| !found.iter().any(|found| found == *rule));
        wrong.extend(missed.map(|rule| format!("{path:?} misses {rule}")));

        let fixed = pipe("check --fix --level safe -", &text);
        assert!(fixed.code < 2, "{path:?}: {}", fixed.err);
        let keeps = listed(&text, "# keeps:").unwrap_or_default();
        let changed = keeps.iter().filter(|pointer| field(&text, pointer) != field(&fixed.out, pointer));
        wrong.extend(changed.map(|pointer| format!("{path:?} changes {pointer}")));
    }
    assert_eq!(wrong, [""; 0]);
    assert!(tried >= 17, "only {tried} reports were found");
}

#[test]
fn fix_merges_two_secrets_in_a_custom_resource() {
    let text = fs::read(Path::new(REPORTS).join("custom-resource-two-secrets-one-folder.yaml")).unwrap();
    let fixed = pipe("check --fix -", text).out;
    let sources = field(&fixed, "/volumes/0/projected/sources").remove(0).unwrap_or_else(|| panic!("{fixed}"));
    assert_eq!([&sources[0]["secret"]["name"], &sources[1]["secret"]["name"]], ["mail", "billing"]);
    assert_eq!(field(&fixed, "/containers/0/volumeMounts/1"), [None]);
}
