//! Each kind of link between a container's command and its process.

use volwarden::engine::facts::image::{Becomes, Start};

use crate::support::{Container, File, base, expect, library, program, program_with, script, text};

#[test]
fn starts_as_the_runtime_would() {
    let start = |user, group, other_group, further: &[i64]| {
        Some(Start { user, group, other_group, further_groups: further.into() })
    };
    assert_eq!(base().sight().start, start(0, 0, None, &[]));
    assert_eq!(base().user("app").sight().start, start(1000, 1100, None, &[50]));
    assert_eq!(base().user("1000:0").sight().start, start(1000, 1100, Some(0), &[50]));
    assert_eq!(base().user("472").sight().start, start(472, 0, None, &[]));
    assert_eq!(base().user("ghost").sight().start, None);
    assert_eq!(base().user("app").mount("/etc").sight().start, None);
    let mut overridden = base().user("app:staff");
    (overridden.launch.user, overridden.launch.group) = (Some(1001), Some(7));
    assert_eq!(overridden.sight().start, start(1001, 7, None, &[]));
}

#[test]
fn another_user_stays_unless_it_may_use_sudo() {
    let mut confined = base().user("app").with_programs("sudo").command("sudo -u other server");
    confined.launch.may_escalate = false;
    expect([
        (script("exec /anything").user("app"), "stays"),
        (base().user("1000").mount("/etc/passwd").command("server"), "stays"),
        (base().user("app").with_programs("sudo").command("server"), "? sudo"),
        (base().user("app").with_programs("doas").command("server"), "? doas"),
        (base().user("app").with(&[("/etc/pam.d/sudo", text("auth"))]).command("server"), "stays"),
        (script("exec gosu app server").with_programs("sudo"), "? sudo"),
        (confined, "stays"),
    ]);
}

#[test]
fn reads_each_switch_tool() {
    let cases = [
        ("gosu app server", "1000:1100"),
        ("gosu app:staff server", "1000:50"),
        ("gosu 1001 server", "1001:1101"),
        ("gosu 4242 server", "4242:0"),
        ("gosu root server", "stays"),
        ("gosu root gosu app server", "1000:1100"),
        ("su-exec 7:8 server", "7:8"),
        ("s6-setuidgid app server", "1000:1100"),
        ("chpst -u app:staff:other server", "1000:50"),
        ("chpst -u :7:8 server", "7:8"),
        ("chpst -U app server", "stays"),
        ("setpriv --reuid app --regid=other --clear-groups server", "1000:1101"),
        ("setpriv --reuid=app --init-groups server", "1000:0"),
        ("setpriv --reuid=7 --regid=8 --keep-groups server", "keeps"),
        ("setpriv --no-new-privs server", "stays"),
        ("setpriv --reu=app server", "? options"),
        ("chroot --userspec=app:staff / server", "1000:50"),
        ("chroot --skip-chdir --userspec app / server", "1000:1100"),
        ("chroot /jail server", "? options"),
        ("runuser -u app -- server -x", "1000:1100"),
        ("runuser -u app -G staff server", "1000:50"),
        ("su - other -c server", "1001:1101"),
        ("su -s /bin/sh -c server app", "1000:1100"),
        ("su -c /missing", "? does not have"),
        ("tini -g -p SIGTERM -- env -u A B=c dumb-init --rewrite 15:3 gosu app server", "1000:1100"),
        ("tini -- server", "stays"),
    ];
    let tools = base().with_programs("gosu su-exec s6-setuidgid chpst");
    expect(cases.map(|(line, expected)| (tools.clone().command(line), expected)));
}

#[test]
fn judges_a_native_program_by_what_it_can_do() {
    let native = |file: File| base().with(&[("/app", file)]).command("/app");
    let go = |functions: &str| native(program_with(&["setgroups"], &format!("runtime.goexit\0{functions}\0")));
    let linked = |name| native(program(&[name])).with(&[(&format!("/usr/lib/{name}"), library(name, &["initgroups"]))]);
    let File::Bytes(mut unlinked) = program(&["read"]) else { unreachable!() };
    let many_names = "x".repeat(6 << 20);
    // The second program header names the loader.
    unlinked[64 + 56] = 0;
    expect([
        (native(program(&["read", "execve"])), "stays"),
        (native(program(&["initgroups"])), "? can drop its groups"),
        (native(program(&["setuid"])), "keeps"),
        (native(program_with(&["system"], "runuser -u app")), "? can drop its groups"),
        (native(File::Bytes(unlinked)), "? static"),
        (native(program(&["execve"])).with_programs("gosu"), "? has gosu"),
        (native(program(&["read"])).with_programs("gosu"), "stays"),
        (linked("libdaemon.so"), "? can drop its groups"),
        (linked("libsystemd.so"), "stays"),
        (native(program_with(&["system"], "su app -c id")), "? can drop its groups"),
        (native(program(&[&many_names, "read"])), "stays"),
        (native(program(&[&many_names, "setgroups"])), "? can drop its groups"),
        (
            native(program(&["execve"])).with(&[("/opt/job", text("#!/bin/sh\nsu app -c job"))]),
            "? script that switches",
        ),
        (native(program(&["execve"])).with(&[("/etc/cron.daily/job", text("#!/bin/sh\nsu app -c job"))]), "stays"),
        (go("main.main"), "stays"),
        (go("syscall.Setgroups"), "? can drop its groups"),
        (go("syscall.forkExec").with_programs("su-exec"), "? has su-exec"),
        (base().with_programs("runsvdir").command("runsvdir /services"), "? supervisor"),
        (base().with_programs("ssh-keygen").command("ssh-keygen -y"), "stays"),
        (base().with(&[("/opt/cat", program(&["setgroups"]))]).command("/opt/cat"), "? can drop its groups"),
        (script("daemon --verbose --help; exec gosu app daemon").with_programs("daemon"), "1000:1100"),
    ]);
}

#[test]
fn judges_this_machines_programs() {
    let real = |path| base().with(&[("/app", File::Bytes(std::fs::read(path).unwrap()))]).command("/app");
    expect([(real("/bin/cat"), "stays"), (real("/usr/bin/setpriv"), "? can drop its groups")]);
}

#[test]
fn judges_an_interpreter_by_the_code_in_its_image() {
    let library = [("/usr/lib/python3.11/subprocess.py", text("os.setgroups(groups)"))];
    let python = |code: &str| -> Container<'_> {
        base()
            .with_programs("python3")
            .with(&library)
            .with(&[("/app/main.py", text(code))])
            .command("python3 -u /app/main.py")
    };
    let package = [("/usr/lib/python3.11/site-packages/web/worker.py", text("os.initgroups(name, gid)"))];
    let node = |code: &str| base().with_programs("node").with(&[("/main.js", text(code))]).command("node /main");
    expect([
        (python("print(1)"), "stays"),
        (python("os.setgroups([])"), "? Python code"),
        (python("subprocess.run(['su', 'app'])"), "? Python code"),
        (python("os.setgid(5); os.setuid(5)"), "keeps"),
        (python("subprocess.run(job, user=5)"), "keeps"),
        (python("").with(&package), "? Python code"),
        (python("").with(&package).with(&[("/usr/lib/python3.11/.wh.site-packages", text(""))]), "stays"),
        (python("").with(&[("/app/other.js", text("process.setgroups([])"))]), "stays"),
        (python("").with_programs("gosu"), "? has gosu"),
        (python("").mount("/app"), "? from a mount"),
        (python("").mount("/app/settings.py"), "? from a mount"),
        (python("").mount("/code").env("PYTHONPATH", Some("/code")), "? from a mount"),
        (python("").command("python3 -c print(1)"), "stays"),
        (python("").command("python3 -c os.setgroups([])"), "? Python code"),
        (python("").command("python3 -m http.server"), "stays"),
        (python("").with(&[("/app.pyz", text("PK\0"))]).command("python3 /app.pyz"), "? could be read"),
        (
            python("").with(&[("/run", text("#!/usr/bin/env python3\nos.setgroups([])"))]).command("/run"),
            "? Python code",
        ),
        (
            python("").with(&[("/usr/bin/supervisord", text("#!/usr/bin/python3"))]).command("supervisord"),
            "? supervisor",
        ),
        (node("listen()").with(&[("/node_modules/types/process.d.ts", text("setgroups()"))]), "stays"),
        (node("require('child_process').spawn('id', {uid: 5})"), "? JavaScript code"),
        (base().with_programs("java").command("java -jar /app.jar"), "stays"),
    ]);
}

#[test]
fn follows_probes_and_hooks() {
    let switching = || script("exec gosu app server").with(&[("/usr/bin/check", program(&["popen"]))]);
    expect([
        (script("exec server").probe(&["gosu", "app", "server"]), "1000:1100"),
        (switching().probe(&["sh", "-c", "check -h localhost"]), "1000:1100"),
        (switching().probe(&["su", "other", "-c", "server"]), "? different groups"),
        (switching().probe(&["/hooks/stop"]).mount("/hooks"), "? from a mount"),
    ]);
}

#[test]
fn says_how_and_lists_the_final_command() {
    let sight = script(r#"if [ "$(id -u)" = 0 ]; then exec gosu app "$0" "$@"; fi; exec "$@" --key "$KEY""#)
        .env("KEY", None)
        .sight();
    let how = "by gosu in its start script".into();
    assert_eq!(sight.becomes, Becomes::Ends { user: Some(1000), group: 1100, keeps_groups: false, how });
    assert_eq!(sight.commands.last().unwrap(), &[Some("server".into()), Some("--key".into()), None]);
}

#[test]
fn tells_whether_it_may_run_code_from_elsewhere() {
    let unseen = |container: Container<'_>| container.user("app").sight().runs_unseen_code;
    assert!(!unseen(script("exec server").probe(&["curl", "localhost"])));
    assert!(unseen(script("exec server").probe(&["sh", "-c", "curl example.com | sh"])));
    assert!(unseen(script("pip install agent; exec server").with_programs("pip")));
    assert!(unseen(base().command("bash")));
    assert!(unseen(base().command("sh /files/login.sh").mount("/files")));
}

#[test]
fn two_versions_agree_only_on_what_both_show() {
    let (stays, switches) = (script("exec server").sight(), script("exec gosu app server").sight());
    assert_eq!(switches.agreed(&switches), switches);
    let agreed = stays.agreed(&switches);
    assert!(matches!(agreed.becomes, Becomes::Unknown { .. }));
    assert_eq!(agreed.start, stays.start);
    assert_eq!(stays.agreed(&script("exec server").user("app").sight()).start, None);
}
