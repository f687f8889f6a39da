//! A second, naive kubelet for the property tests. It shares nothing with the engine's model:
//! it works on the JSON, knows every key, and tries each user that a container could turn out to be.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::generate::UNKNOWN;
use crate::images;
use crate::support::entries;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// The object and key, or the field, that its content comes from.
    pub content: String,
    pub is_secret: bool,
    pub asked_mode: i64,
    pub optional: bool,
    owner: i64,
    group: i64,
    mode: i64,
}

#[derive(Debug)]
pub struct User {
    uid: i64,
    groups: Vec<i64>,
    has_fs_group: bool,
    overrides: bool,
    pub by_sudo: bool,
}

pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    entries(&pod["spec"]["initContainers"]).iter().chain(entries(&pod["spec"]["containers"]))
}

fn setting<'v>(pod: &'v Value, container: &'v Value, field: &str) -> &'v Value {
    container["securityContext"].get(field).unwrap_or(&pod["spec"]["securityContext"][field])
}

fn fs_group(pod: &Value) -> Option<i64> {
    pod["spec"]["securityContext"]["fsGroup"].as_i64()
}

pub fn volume_files(pod: &Value, name: &Value) -> BTreeMap<String, File> {
    let volume =
        entries(&pod["spec"]["volumes"]).iter().find(|volume| volume["name"] == *name).expect("a mount's volume");
    let Some((key, holder)) =
        ["secret", "configMap", "downwardAPI", "projected"].into_iter().find_map(|key| Some((key, volume.get(key)?)))
    else {
        return BTreeMap::new();
    };
    let sources = if key == "projected" { entries(&holder["sources"]).to_vec() } else { vec![json!({key: holder})] };
    let default_mode = holder["defaultMode"].as_i64().unwrap_or(0o644);
    let mut users = containers(pod).map(|container| setting(pod, container, "runAsUser").as_i64());
    let shared_user = users.next().flatten().filter(|&first| users.all(|user| user == Some(first)));

    let mut files = BTreeMap::new();
    for (kind, source) in
        sources.iter().flat_map(|source| source.as_object().unwrap()).filter(|(key, _)| *key != UNKNOWN)
    {
        let object =
            source["name"].as_str().or(source["secretName"].as_str()).or(source["audience"].as_str()).unwrap_or("");
        let is_token = kind == "serviceAccountToken";
        let items = match &source["items"] {
            Value::Null if is_token => vec![json!({"path": source["path"]})],
            Value::Null => vec![json!({"key": "key", "path": format!("{object}.key")})],
            items => entries(items).to_vec(),
        };
        for item in items {
            let asked_mode = item["mode"].as_i64().unwrap_or(default_mode);
            let owner = holder["defaultUser"].as_i64().or(if is_token { shared_user } else { None });
            let owned = is_token && (owner.is_some() || fs_group(pod).is_some());
            let file = File {
                content: format!("{kind} {object} {} {}", item["key"], item["fieldRef"]["fieldPath"]),
                is_secret: kind == "secret",
                asked_mode,
                optional: source["optional"] == true,
                owner: owner.unwrap_or(0),
                group: fs_group(pod).unwrap_or(0),
                mode: if owned { 0o600 } else { asked_mode } | fs_group(pod).map_or(0, |_| 0o440),
            };
            files.insert(item["path"].as_str().unwrap().to_owned(), file);
        }
    }
    files
}

/// The files that the container sees, by path.
pub fn visible(pod: &Value, container: &Value) -> BTreeMap<String, File> {
    let path = |mount: &Value| mount["mountPath"].as_str().unwrap().trim_end_matches('/').to_owned();
    let mut mounts: Vec<&Value> = entries(&container["volumeMounts"]).iter().collect();
    mounts.sort_by_key(|mount| path(mount).matches('/').count());
    let mut seen = BTreeMap::new();
    for mount in mounts {
        let at = path(mount);
        seen.retain(|file: &String, _| !format!("{file}/").starts_with(&format!("{at}/")));
        // A mount inside this one leaves a real folder in the volume, in place of the top-level name.
        let top = |path: &str| path.split('/').next().unwrap().to_owned();
        let inside = entries(&container["volumeMounts"])
            .iter()
            .filter_map(|other| Some(top(path(other).strip_prefix(&format!("{at}/"))?)));
        let displaced: Vec<String> = inside.collect();
        for (name, file) in volume_files(pod, &mount["name"]) {
            let rest = match mount["subPath"].as_str() {
                Some(sub_path) => {
                    name.strip_prefix(sub_path).filter(|rest| rest.is_empty() || rest.starts_with('/')).map(Into::into)
                }
                None => (!displaced.contains(&top(&name))).then(|| format!("/{name}")),
            };
            seen.extend(rest.map(|rest: String| (format!("{at}{rest}"), file)));
        }
    }
    seen
}

/// Everyone that the container's process could be, at its start or later.
pub fn users(pod: &Value, container: &Value) -> Vec<User> {
    let security = &container["securityContext"];
    let lists = |list: &str, name: &str| entries(&security["capabilities"][list]).contains(&name.into());
    let has = |name| lists("add", name) || !(lists("drop", "ALL") || lists("drop", name));
    let image = container["image"].as_str().unwrap();
    let truth = images::truth(image);
    let uids = match (setting(pod, container, "runAsUser").as_i64(), truth) {
        // The kubelet does not start it.
        (None, Some((0, ..))) if security["runAsNonRoot"] == true => Vec::new(),
        (Some(uid), _) | (None, Some((uid, ..))) => vec![uid],
        (None, None) if security["runAsNonRoot"] == true => vec![500],
        (None, None) => vec![0, 500],
    };
    let declared = pod["metadata"]["annotations"]["volwarden/fs-group"].as_str().map(|group| group.parse().unwrap());
    let is_unknown = image == "supervisor" || (truth.is_none() && image != "listed");
    let further = entries(&pod["spec"]["securityContext"]["supplementalGroups"]).iter().filter_map(Value::as_i64);

    let mut users = Vec::new();
    for uid in uids {
        let gids = match (setting(pod, container, "runAsGroup").as_i64(), truth) {
            (Some(gid), _) => vec![gid],
            (None, Some((own_uid, gid, _))) => vec![if own_uid == uid { gid } else { 0 }],
            (None, None) if uid == 0 => vec![0],
            (None, None) => vec![0, 500],
        };
        for gid in gids {
            let groups: Vec<i64> = further.clone().chain([gid]).collect();
            let overrides = uid == 0 && has("DAC_OVERRIDE");
            users.push(User { uid, groups: groups.clone(), has_fs_group: true, overrides, by_sudo: false });
            let switched =
                |uid, group, by_sudo| User { uid, groups: vec![group], has_fs_group: false, overrides: false, by_sudo };
            let ends_in = truth.and_then(|(.., ends_in)| ends_in).filter(|_| uid == 0);
            let may_switch = has("SETGID") && (uid == 0 || security["allowPrivilegeEscalation"] != false);
            match ends_in {
                Some(group) if may_switch => users.push(switched(group, group, false)),
                _ if !is_unknown => {}
                _ if may_switch => users.push(switched(700, declared.unwrap_or(700), uid != 0)),
                _ if uid == 0 && has("SETUID") => {
                    users.push(User { uid: 700, groups, has_fs_group: true, overrides: false, by_sudo: false })
                }
                _ => {}
            }
        }
    }
    users
}

/// The read and execute bits that the user has.
pub fn rights(pod: &Value, user: &User, file: &File) -> i64 {
    let in_group = user.groups.contains(&file.group) || user.has_fs_group && fs_group(pod).is_some();
    match () {
        () if user.overrides => 0o4 | i64::from(file.mode & 0o111 != 0),
        () if user.uid == file.owner => file.mode >> 6 & 0o5,
        () if in_group => file.mode >> 3 & 0o5,
        () => file.mode & 0o5,
    }
}
