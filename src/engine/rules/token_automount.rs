use super::RuleId;
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::api_token::{self, ApiVolume, TOKEN_FOLDER};
use crate::engine::phases::Check;
use crate::engine::policy::Setting;
use crate::engine::run::Run;
use crate::engine::view::{Change, Pod, Quoted, VolumeIndex};
use crate::engine::{Context, Grantee, annotations};

pub const CHECK: Check = Check::Repair(check);

const UNUSED: Case = Case::risk("token-automount/unused");
const WITHHELD: Case = Case::risk("token-automount/withheld").never_denied();
const RESTORED: Case = Case::risk("token-automount/restored");

const POINTER: &str = "/spec/automountServiceAccountToken";

/// The annotations and labels of injectors and executors that log in with the token, though it has no grants.
const READER_MARKS: [&str; 8] = [
    "consul.hashicorp.com/connect-inject",
    "consul.hashicorp.com/connect-inject-status",
    "dapr.io/enabled",
    "kuma.io/sidecar-injected",
    "kuma.io/sidecar-injection",
    "linkerd.io/inject",
    "linkerd.io/proxy-version",
    "workflows.argoproj.io/workflow",
];

/// In lower case: what a Pod says when it names Vault, the token or its folder.
const READER_WORDS: [&str; 5] = [
    "vault",
    "secrets/kubernetes.io",
    "kubernetes.io/serviceaccount",
    "service-account-token",
    "service_account_token",
];

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let was_withheld = annotations::was_changed_by(model.pod, RuleId::TokenAutomount);
    match (model.pod.automount, ApiVolume::find(model.pod)) {
        (None, Some(api)) => withhold(model, run, api, was_withheld),
        // A later webhook has put it back.
        (Some(false), Some(api)) if was_withheld && api.token.is_some() => withhold(model, run, api, was_withheld),
        (Some(false), found) if was_withheld => revisit(model, run, found),
        _ => {}
    }
}

fn withhold(model: &Model<'_>, run: &mut Run<'_>, ApiVolume { volume, token }: ApiVolume, was_withheld: bool) {
    let (pod, context) = (model.pod, model.context);
    let is_default = pod.account == "default";
    let applies = match run.pass.edits_manifest {
        // A manifest cannot keep the token's companions, and files cannot show that nothing binds an account.
        true => run.pass.is_strict && (is_default || run.pass.sees_cluster),
        false => run.pass.is_strict || is_default,
    };
    let Some(token) = token.filter(|_| applies) else { return };
    let account = context.facts.account(context.namespace, &pod.account);
    if account.is_none_or(|account| account.granted || account.covered || account.automount.is_some())
        || shows_reader(pod, Some(volume))
    {
        return;
    }
    if !run.may_fix() {
        let message = format!("the API token is mounted, but ServiceAccount {:?} has no RBAC grants", pod.account);
        // Where `/mutate` left the token, it may not have known the account yet, which is no ground for a denial.
        let case = if was_withheld { UNUSED.denied_at_strict() } else { UNUSED };
        run.report(
            case,
            About::pod(),
            POINTER.into(),
            message,
            "set automountServiceAccountToken: false, or true to keep it",
        );
        return;
    }
    let mut changes = vec![Change::Automount(false)];
    for (container, owner) in pod.containers.indexed() {
        for (index, mount) in owner.mounts.indexed().filter(|(_, mount)| mount.volume == Some(volume)) {
            let removal = Change::RemoveMount { container, mount: index };
            if run.pass.is_strict {
                changes.push(removal);
            } else if run.pass.is_incoming_pod && mount.slot.is_none() {
                // An earlier webhook added this container, and the API server will no longer give it the mount.
                changes.extend([
                    removal,
                    Change::AddMount { container, name: mount.name.to_string(), path: TOKEN_FOLDER },
                ]);
            }
        }
    }
    changes.push(if run.pass.is_strict {
        Change::RemoveVolume(volume)
    } else {
        Change::RemoveSource { volume, source: token }
    });
    let message = format!(
        "API token removed, as ServiceAccount {:?} has no RBAC grants; to keep it, set automountServiceAccountToken: true",
        pod.account
    );
    run.fix(
        UNUSED,
        About::pod(),
        POINTER.into(),
        message,
        "set automountServiceAccountToken to false, or to true if the Pod reads it",
        changes,
    );
}

/// Looks again at a Pod whose token was withheld: since then a webhook may have added to it, or a binding may have come.
fn revisit(model: &Model<'_>, run: &mut Run<'_>, found: Option<ApiVolume>) {
    let (pod, context) = (model.pod, model.context);
    let account = context.facts.account(context.namespace, &pod.account).unwrap_or_default();
    if account.automount == Some(false) {
        return;
    }
    if run.pass.sees_cluster && !run.pass.at_admission && account.granted {
        let message = format!("the API token was withheld, and ServiceAccount {:?} has been bound since", pod.account);
        run.report(WITHHELD, About::pod(), POINTER.into(), message, "restart the Pod so that it gets its token");
    }
    if !run.pass.is_incoming_pod || !run.may_fix() {
        return;
    }
    // The API server adds no mounts once the field is false, so containers that came since have none.
    let mounts = found.map(|api| api.mount_everywhere(pod)).unwrap_or_default();
    if shows_reader(pod, found.map(|api| api.volume)) {
        let token = found.map_or_else(|| api_token::automount(pod), |api| vec![api_token::refill(api.volume)]);
        let changes = [Change::Automount(true)].into_iter().chain(token).chain(mounts);
        run.fix(
            RESTORED,
            About::pod(),
            POINTER.into(),
            "API token put back, as the Pod now shows a reader of it".into(),
            "",
            changes,
        );
    } else if !mounts.is_empty() {
        run.fix(
            RESTORED,
            About::pod(),
            POINTER.into(),
            "ca.crt and namespace mounted into the containers that were added".into(),
            "",
            mounts,
        );
    }
}

fn shows_reader(pod: &Pod<'_>, api_volume: Option<VolumeIndex>) -> bool {
    // kubectl's copy of the manifest would repeat fields that say nothing about a reader.
    let annotations =
        || pod.annotations().filter(|(key, _)| *key != "kubectl.kubernetes.io/last-applied-configuration");
    let mut marks = annotations().chain(pod.labels.iter()).filter(|(key, _)| READER_MARKS.contains(&&**key));
    let mut variables = pod.containers.iter().flat_map(|container| container.env.iter());
    if marks.any(|(_, value)| !matches!(&**value, "false" | "disabled"))
        || variables.any(|env| env.name == "JWT_POLICY" && env.value == "first-party-jwt")
        || pod.mounts().any(|it| Some(it.volume_index) == api_volume && it.mount.written_path != TOKEN_FOLDER)
    {
        return true;
    }
    // Words are searched some kilobytes at a time: one by one is slow, and all at once would copy a large Pod.
    let (mut text, mut found) = (String::with_capacity(512), false);
    let mut add = |word: &str| {
        text.extend([word, "\n"]);
        if text.len() > 8192 {
            found |= names_reader(&mut text);
            text.clear();
        }
    };
    annotations().flat_map(|(key, value)| [key, value]).for_each(|word| add(word));
    for container in &pod.containers {
        add(&container.image);
        container.arguments().for_each(|word| add(word));
        container.env.iter().flat_map(|env| [&env.name, &env.value]).for_each(|word| add(word));
        container.env_sources().for_each(|source| add(&source.reference.name));
    }
    found || names_reader(&mut text)
}

fn names_reader(text: &mut str) -> bool {
    text.make_ascii_lowercase();
    READER_WORDS.iter().any(|word| text.contains(word))
}

/// The warning for a new binding of a `default` ServiceAccount, whose running Pods may have no token.
pub fn late_binding(grantee: Grantee<'_>, context: &Context<'_>) -> Option<String> {
    let namespace = match grantee {
        Grantee::Account { namespace, name: "default" } | Grantee::Namespace(namespace) => Some(namespace),
        Grantee::Account { .. } => return None,
        Grantee::Everyone => None,
    };
    let setting =
        context.policy.account_setting(RuleId::TokenAutomount, namespace.unwrap_or_default(), "default", context.now);
    let place = namespace.map_or_else(|| "any namespace".into(), |name| format!("namespace {:?}", Quoted(name)));
    matches!(setting, None | Some(Setting::Fix)).then(|| {
        format!(
            "{}: running Pods of ServiceAccount \"default\" in {place} may have no API token; \
             restart them to use this binding (`volwarden audit` names them)",
            RuleId::TokenAutomount
        )
    })
}
