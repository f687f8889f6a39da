use serde_json::{Value, json};

use super::{Cause, Manifest};

const HEAD: &str = "apiVersion: v1\nkind: X\n";

fn values(text: &str) -> Vec<Value> {
    let manifest = Manifest::parse(text.to_owned());
    manifest.resources().iter().map(|resource| resource.node.get("v").unwrap().to_value()).collect()
}

fn faults(text: &str) -> Vec<(usize, Cause)> {
    let manifest = Manifest::parse(text.to_owned());
    manifest.faults().map(|fault| (manifest.position(fault.offset).line, fault.cause)).collect()
}

fn object(v: u8) -> String {
    json!({"apiVersion": "v1", "kind": "X", "v": v}).to_string()
}

#[test]
fn the_last_key_wins_even_a_merge_key() {
    let text =
        "w: &w {a: 1, b: 1}\nx: &x {a: 3}\nv: [{a: 2, <<: *w}, {<<: *w, a: 2}, {<<: [*w, *x]}, {a: {x: 1}, a: {z: 2}}]";
    let expected = json!([{"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 1, "b": 1}, {"a": {"z": 2}}]);
    assert_eq!(values(&format!("{HEAD}{text}")), [expected]);
}

#[test]
fn takes_what_kubectl_takes_and_yaml_forbids() {
    assert_eq!(values(&format!("{HEAD}v: [\"it\\'s \\\\'\", 'a']#c\nw: \"b\"#d")), [json!(["it's \\'", "a"])]);
}

#[test]
fn splits_yaml_and_json_streams() {
    let (one, two) = (object(1), object(2));
    let yaml = format!("---\n# nothing\n---\n{HEAD}v: 1\n--- # next\n\u{feff}{HEAD}v: 2\n...\n---\n");
    let streams = [format!("{one}{two}"), format!(" {one}\n{two}\n"), format!("{one}\n---\n{two}")];
    for text in streams.into_iter().chain([yaml.replace('\n', "\r\n"), yaml.replace('\n', "\r"), yaml]) {
        assert_eq!((values(&text), faults(&text)), (vec![json!(1), json!(2)], vec![]), "{text:?}");
    }
}

#[test]
fn a_broken_document_hides_no_other() {
    let yaml = format!("{HEAD}v: 1\n---\nv: [\n---\n{HEAD}v: 2\n");
    let json = format!("{}\n\n\n\n{{\"v\": oops}}\n{}\n", object(1), object(2));
    for text in [yaml, json] {
        assert_eq!(values(&text), [1, 2]);
        assert!(matches!(faults(&text)[..], [(5, Cause::Syntax(_))]), "{:?}", faults(&text));
    }
}

#[test]
fn a_typed_list_lends_its_kind() {
    let manifest = Manifest::parse("apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n".to_owned());
    let found: Vec<_> = manifest.resources().iter().map(|item| (item.api_version, item.kind, item.name())).collect();
    assert_eq!(found, [("v1", "Pod", "a")]);
}

#[test]
fn other_tools_yaml_is_passed_over() {
    for text in
        ["- hosts: {{ all }}\n", "--- !ruby/object\na: 1\n", "? [a, b]\n: c\n", "%YAML 1.2\n---\na: 1\n", "text", ""]
    {
        assert_eq!((values(text), faults(text)), (vec![], vec![]), "{text:?}");
    }
}

#[test]
fn a_manifest_that_kubectl_would_not_see_is_not_passed_over() {
    for text in [format!("Rendering the chart\n{HEAD}"), format!("// comment\n{:#}", json!({"kind": "X", "v": 1}))] {
        assert!(matches!(faults(&text)[..], [(_, Cause::Syntax(_))]), "{text}");
    }
    assert_eq!(faults(&format!("{HEAD}...\n{HEAD}")), [(4, Cause::Unread)]);
    assert_eq!(faults(&format!("  {HEAD}")), [(2, Cause::Unread)]);
    let misspelt = "apiversion: v1\nkind: Pod\nmetadata: {}\nspec: {containers: []}\n";
    assert_eq!(faults(misspelt), [(1, Cause::Refused("it has no apiVersion"))]);
    let misspelt = misspelt.replace("apiversion", "apiVersion").replace("Pod", "pod");
    let fault = Manifest::parse(misspelt).resources()[0].misspelling().unwrap();
    assert!(fault.cause.to_string().ends_with(r#"apiVersion "v1" has no kind "pod"; there is Pod in v1"#), "{fault:?}");
}

#[test]
fn a_template_is_named_and_a_broken_config_map_is_not() {
    for body in
        ["name: {{ .Values.name }}\n", "{{- if .Values.on }}\nv: 1\n{{- end }}\n", "a:\n  {{- include \"x\" . }}\n"]
    {
        assert!(matches!(faults(&format!("{HEAD}{body}"))[..], [(_, Cause::HelmTemplate)]), "{body}");
    }
    assert!(matches!(faults(&format!("{HEAD}a: |\n  {{{{ $labels.job }}}}\nb: [\n"))[..], [(_, Cause::Syntax(_))]));
}

#[test]
fn refuses_past_the_limits() {
    let nested = |depth: usize| format!("{HEAD}v: {}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(faults(&nested(199)), []);
    assert_eq!(faults(&nested(200)), [(3, Cause::TooDeep)]);
    assert_eq!(faults(&nested(100_000)), [(3, Cause::TooDeep)]);
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(matches!(faults(&format!("a0: &a0 x\n{laughs}"))[..], [(_, Cause::TooManyAliases)]));
    let chain: String = (1..300).map(|n| format!("a{n}: &a{n} [*a{}] #{:200}\n", n - 1, "")).collect();
    assert!(matches!(faults(&format!("a0: &a0 x\n{chain}"))[..], [(_, Cause::TooDeep)]));
    assert!(matches!(faults(&format!("{HEAD}v: &v [*v]"))[..], [(3, Cause::Refused(_))]));
}

#[test]
fn masks_secrets_wherever_they_are_written() {
    let text = "{x: &p hunter2, env: [{name: A, value: *p}, {name: B, value: \"é\"}], data: {k: c2VjcmV0}}";
    let masked = "{x: &p ***, env: [{name: A, value: *p}, {name: B, value: ***}], data: {***: ***}}";
    assert_eq!(Manifest::parse(text.to_owned()).masked(0..text.len()), masked);
    let patch =
        "[{path: /spec/a, value: {name: A, value: hunter2}}, {path: /spec/b, value: x}, {path: /data, value: {k: v}}]";
    let masked = "[{path: /spec/a, value: {name: A, value: ***}}, {path: /spec/b, value: ***}, {path: /data, value: {***: ***}}]";
    assert_eq!(Manifest::parse(patch.to_owned()).masked(0..patch.len()), masked);
    assert_eq!(Manifest::parse("data: [c2VjcmV0\n".to_owned()).masked(0..16), "***\n");
}
