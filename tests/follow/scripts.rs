//! Start scripts. Those that depend only on their arguments are also run by a real shell, for the truth.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{File, base, expect, program, script, text};

const APP: &str = "1000:1100";
const OTHER: &str = "1001:1101";

/// Each runs with the argument `server`.
const DECIDED: &[(&str, &str)] = &[
    (r#"exec "$@""#, "stays"),
    (r#"if [ "$1" = server -a "$(id -u)" = 0 ]; then exec gosu app "$@"; fi; exec "$@""#, APP),
    (r#"if [ "$1" = shell ]; then exec gosu app "$@"; fi; exec "$@""#, "stays"),
    (r#"set -- -v; [ "${1#-}" != "$1" ] && set -- gosu app server "$@"; exec "$@""#, APP),
    (r#"set -- -v; if [ "${1:0:1}" = '-' ]; then shift; fi; [ $# -eq 0 ] && exec gosu other server"#, OTHER),
    (r#"RUN="gosu ${RUN_AS:-app}"; exec $RUN "$@""#, APP),
    (r#": "${WHO:=other}"; exec gosu "$WHO" "$@""#, OTHER),
    (r#"WHO=; exec gosu "${WHO-other}${WHO:+x}app" "$@""#, APP),
    (r#"run=(gosu); run+=(other); exec "${run[@]}" "$@""#, OTHER),
    (r#"name=WHO; WHO=other; exec gosu "${!name}" "$@""#, OTHER),
    (r#"who=app; f() { local who=other; }; f; exec gosu $who "$@""#, APP),
    (r#"who=app; f() { who=other; }; f; exec gosu $who "$@""#, OTHER),
    (r#"who=app; (who=other); echo x | while read -r who; do :; done; exec gosu $who "$@""#, APP),
    (r#"who=app; who=other true; exec gosu $who "$@""#, APP),
    (r#"pick() { echo other; }; exec gosu "$(pick)" "$@""#, OTHER),
    (r#"exec gosu `echo other` "$@""#, OTHER),
    (r#"is_root() { [ "`id -u`" -eq 0 ]; }; if ! is_root; then exec "$@"; fi; exec gosu app "$@""#, APP),
    (r#"case "$1" in -*|*.conf) exec "$@";; s[a-f]rv*) exec gosu app "$@";; *) exec gosu other "$@";; esac"#, APP),
    (r#"case "$1" in "s*") exec gosu app "$@";; esac; exec "$@""#, "stays"),
    (r#"[[ $1 == serv* && ( -z $NOT_SET || $# = 5 ) ]] && exec gosu app "$@"; exec "$@""#, APP),
    (r#"if false; then :; elif [ -n "$NOT_SET" ]; then :; else exec gosu other "$@"; fi"#, OTHER),
    (r#"for arg; do [ "$arg" = --help ] && exec "$@"; done; exec gosu app "$@""#, APP),
    (r#"for who in app other; do [ $who = app ] && continue; break; done; exec gosu $who "$@""#, OTHER),
    (
        r#"set -- -a -u other server; while [ $# -gt 1 ]; do case $1 in -u) who=$2; shift;; esac; shift; done; exec gosu $who "$@""#,
        OTHER,
    ),
    (r#"eval "exec gosu app $1""#, APP),
    (r#"exec >/dev/stdout gosu app "$@""#, APP),
    (r#"true && exec gosu >/dev/stdout other "$@""#, OTHER),
    (r#"gosu app server & wait"#, APP),
    (r#"echo "$(gosu app server)""#, APP),
    (r#"cat <(gosu app server)"#, APP),
    ("cat <<END\nit says $(gosu app server)\nEND", APP),
    ("cat <<'END'\n$(gosu app server)\nEND", "stays"),
    ("cat <<END | sh\ngosu app server\nEND", APP),
    ("sh <<-END && true\n\texec gosu other server\n\tEND", OTHER),
    (r#"trap stop EXIT; stop() { gosu app server; }; server"#, APP),
    (r#"unused() { gosu other server; }; echo 'gosu other'; exec "$@" # gosu other"#, "stays"),
    (r#"gosu() { shift; "$@"; }; gosu app server"#, "stays"),
    (r#"gosu() { :; }; command gosu app server"#, APP),
    (r#"exec env WHO=other sh -c 'exec gosu "$WHO" "$0"' server"#, OTHER),
    (r#"WHO=other; exec sh -c 'exec gosu "${WHO:-app}" server'"#, APP),
    (r#"set -a; WHO=other; exec sh -c 'exec gosu "${WHO:-app}" server'"#, OTHER),
    (r##"p='#'; who='#other'; exec gosu "${who#$p}" "$@""##, OTHER),
    (r#"IFS=:; run=gosu:app; exec $run "$@""#, APP),
    (r#"if command -v su-exec >/dev/null; then exec su-exec other "$@"; else exec gosu app "$@"; fi"#, APP),
    (r#"false >/dev/null || true | false && exec gosu other server; exec gosu app server"#, APP),
    (r#"! true | false && exec gosu other server; exec gosu app server"#, OTHER),
    (r#"sourced() { [ "${FUNCNAME[1]}" = source ]; }; sourced || exec gosu app "$@""#, APP),
    (r#"if [[ "$1" = 'server' && "$(id -u)" = '0' ]]; then exec gosu app "$@"; fi"#, APP),
    ("if [[ \"$1\" = 'a.sh' && \"$(id -u)\" = '0' ]]; then\n  exit\nfi\n[[ $1 = s* ]] && exec gosu app \"$@\"", APP),
    (r#"cd /not/there || exec gosu app "$@""#, APP),
    (r#"sh -ec 'false; true' || exec gosu app "$@""#, APP),
    (r#"exit 0; gosu app server"#, "stays"),
    (r#"echo "é ü"; exec g"os"u 'ap'\p "$@""#, APP),
];

#[test]
fn decides_what_depends_only_on_the_pod() {
    expect(DECIDED.iter().map(|&(body, expected)| (script(body), expected)));
}

#[test]
fn bash_agrees_with_the_expected_answers() {
    let folder = tempfile::tempdir().unwrap();
    let link = |name: &str| std::os::unix::fs::symlink(format!("/bin/{name}"), folder.path().join(name)).unwrap();
    ["sh", "cat"].into_iter().for_each(link);
    for (name, body) in
        [("gosu", "echo \"became $1\""), ("id", "echo 0"), ("server", ":"), ("env", "exec /usr/bin/env \"$@\"")]
    {
        let path = folder.path().join(name);
        std::fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    for &(body, expected) in DECIDED {
        let mut bash = Command::new("/bin/bash");
        let output =
            bash.args(["-c", body, "start", "server"]).env_clear().env("PATH", folder.path()).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        let truth = [("became app", APP), ("became other", OTHER)].into_iter().find(|(sign, _)| printed.contains(sign));
        assert_eq!(truth.map_or("stays", |(_, ids)| ids), expected, "{body}");
    }
}

#[test]
fn takes_both_ways_at_a_test_that_it_cannot_decide() {
    let by_variable = || script(r#"[ -n "$AS_ROOT" ] && exec "$@"; exec gosu "${WHO:-app}" "$@""#);
    expect([
        (by_variable().env("AS_ROOT", Some("1")), "stays"),
        (by_variable().env("AS_ROOT", None), APP),
        (by_variable().env("A", Some("other")).env("WHO", Some("$(A)")), OTHER),
        (by_variable().env("WHO", None), "? user or group"),
        (by_variable().env_from(""), "? user or group"),
        (by_variable().env_from("DB_"), APP),
        (by_variable().env_from("").env("WHO", Some("app")), APP),
        (
            script("if [ -e /data/new ]; then exec gosu app server; fi; exec gosu other server").mount("/data"),
            "? different groups",
        ),
        (
            script("if grep -q x /etc/hosts; then who=app; else who=other; fi; exec gosu $who server"),
            "? different groups",
        ),
        (script("server; if [ -e /tmp/made ]; then exec gosu app server; fi"), APP),
        (script("touch /tmp/made; if [ -e /tmp/made ]; then exec gosu app server; fi"), APP),
        (script("until [ -e /tmp/made ]; do sleep 1; done; exec gosu app server"), APP),
        (script("n=0; while [ $n -lt 3 ]; do n=$((n+1)); done; [ $n = 0 ] || exec gosu app server"), APP),
        (script("n=0; ((n++)); [ $n = 0 ] || exec gosu app server"), APP),
        (script("who=app; while sleep 1; do gosu $who server; who=other; done"), "? "),
        (script("who=app; read -r who; exec gosu $who server"), "? user or group"),
        (script("who=app; export $(grep = /etc/hosts); exec gosu $who server"), "? user or group"),
    ]);
}

#[test]
fn follows_sourced_files_and_start_up_folders() {
    let parts = [
        ("/start.d/10-log.sh", text("#!/bin/sh\necho hello")),
        ("/start.d/20-run.sh", text("#!/bin/sh\ngosu app server")),
    ];
    let by_pattern = || script(r#"for part in /start.d/*.sh; do "$part"; done; exec "$@""#);
    let by_find = || script(r#"find /start.d/ -type f -print | sort -V | while read -r part; do . "$part"; done"#);
    let settings = || script(r#"[ -f /etc/default/app ] && . /etc/default/app; exec gosu "${WHO:-app}" "$@""#);
    expect([
        (by_pattern().with(&parts), APP),
        (by_pattern().with(&parts[..1]), "stays"),
        (by_pattern(), "stays"),
        (by_pattern().with(&parts[..1]).mount("/start.d"), "? not known"),
        (by_pattern().with(&parts[..1]).mount("/start.d/30-more.sh"), "? from a mount"),
        (by_find().with(&parts), APP),
        (by_find().with(&parts).mount("/start.d/30-more.sh"), "? not known"),
        (script("run-parts /start.d").with(&parts), APP),
        (settings(), APP),
        (
            script("mkdir $(cat /etc/hosts); who=app; test -f /etc/who && . /etc/who; gosu $who server")
                .with(&[("/etc/who", text("who=other"))]),
            OTHER,
        ),
        (settings().with(&[("/etc/default/app", text("WHO=other"))]), OTHER),
        (settings().mount("/etc/default"), "? from a mount"),
        (script(r#"cd "$(dirname "$0")/start.d"; exec ./20-run.sh"#).with(&parts), APP),
        (script("exec server").with(&parts).env("BASH_ENV", Some("/start.d/20-run.sh")), APP),
    ]);
}

#[test]
fn is_unknown_where_a_script_could_hide_a_switch() {
    let helper = [("/helper", text("#!/bin/sh\nexec server")), ("/usr/bin/wrap", program(&["execvp"]))];
    expect([
        (script("usermod -g 5 app; exec gosu app server"), "? changes its users"),
        (script("echo app:x:7:7:::>>/etc/passwd; exec gosu app server"), "? changes its users"),
        (script("sed -i.bak s/1100/7/ /etc/group; exec gosu app:app server"), "? changes its users"),
        (script("cp /tmp/passwd /etc; exec gosu app server"), "? changes its users"),
        (script("exec gosu ghost server"), "? user or group"),
        (script("exec gosu app server").mount("/etc/passwd"), "? user or group"),
        (script("echo 'gosu app server' >/helper; exec /helper").with(&helper), "? not known"),
        (script("curl -o /helper https://example.com; exec /helper").with(&helper), "? not known"),
        (script("exec /tmp/generated"), "? does not have"),
        (script("wrap /helper").with(&helper), "? hands a script"),
        (script("wrap 'su app -c server'").with(&helper), "? hands a script"),
        (script(r#"awk 'BEGIN { system("su app") }'"#), "? hands a script"),
        (script(r#"eval "$(server)""#), "? not known"),
        (script("server | sh"), "? standard input"),
        (script("alias server='gosu app server'\nserver"), "? syntax"),
        (script("if true; then exec server"), "? syntax"),
        (script(r"find / -exec gosu app server {} \;"), APP),
        (script("server | xargs -n1 timeout 5 gosu app server"), APP),
        // What follows a switch need not be understood.
        (script(r#"[ "$(id -u)" = 0 ] && exec gosu app "$0" "$@"; eval "$(server)"; usermod x; exec "$@""#), APP),
    ]);
}

#[test]
fn a_copy_that_stays_roots_makes_a_switch_unknown() {
    let copy = |then: &str| script(&format!("cp /secret/key /app/; {then}")).mount("/secret");
    expect([
        (copy("exec gosu app server"), "? copies a mounted file"),
        (copy("chown app /data; chmod 600 /app/key; exec gosu app server"), "? copies a mounted file"),
        (copy("chown -R app /app; exec gosu app server"), APP),
        (copy("exec server"), "stays"),
        (script("cp /secret/* /app; exec gosu app server").mount("/secret"), "? copies a mounted file"),
    ]);
}

#[test]
fn knows_which_shell_runs() {
    let line = ["sh", "-c", r#"[ "$EUID" = 0 ] && exec gosu app server; exec gosu other server"#];
    let container = || base().with_programs("gosu").words(&line);
    expect([(container(), OTHER), (container().with(&[("/usr/bin/sh", File::Link("bash"))]), APP)]);
}
