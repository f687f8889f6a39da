//! Servers that switch by themselves.

use crate::support::{Container, base, expect, program_with, script, text};

const FOREIGN: &str = "? mounted, or may be written";
const UNCLEAR: &str = "? does not name one";

#[test]
fn nginx() {
    let files = |configuration: &str| {
        let built = "configure arguments: --conf-path=/etc/nginx/nginx.conf --user=other --group=staff\0";
        [("/usr/sbin/nginx", program_with(&["initgroups"], built)), ("/etc/nginx/nginx.conf", text(configuration))]
    };
    let nginx = |configuration: &str| base().with(&files(configuration)).words(&["nginx", "-g", "daemon off;"]);
    let usual = "# user nobody;\nuser  app;\nhttp { log_format main '\"$a\" }'; include conf.d/*.conf; }";
    let after = |line: &str| script(&format!("{line}\nexec nginx")).with(&files(usual));
    expect([
        (nginx(usual), "1000:1100"),
        (nginx(usual).mount("/etc/nginx/conf.d"), "1000:1100"),
        (nginx("events {} user nobody nogroup;"), "65534:65534"),
        (nginx("user root;"), "stays"),
        (nginx("events {}"), "1001:50"),
        (nginx("events {}").words(&["nginx", "-g", "user app staff;"]), "1000:50"),
        (nginx("include main.d/*;").with(&[("/etc/nginx/main.d/user.conf", text("user app;"))]), "1000:1100"),
        (nginx("include main.d/*;").mount("/etc/nginx/main.d"), FOREIGN),
        (nginx(usual).mount("/etc/nginx/nginx.conf"), FOREIGN),
        (nginx(usual).mount("/etc/nginx"), FOREIGN),
        (nginx(usual).command("nginx -c /own/nginx.conf").mount("/own"), FOREIGN),
        (nginx(usual).command("nginx -p /srv"), "? options"),
        (nginx(usual).user("other"), "stays"),
        (after("echo 'stream {}' >>/etc/nginx/nginx.conf"), "1000:1100"),
        (after("sed -i s/app/other/ /etc/nginx/nginx.conf"), FOREIGN),
        (after("cat /template >\"/etc/nginx/$(cat /etc/hostname)\""), FOREIGN),
        (after("server --render"), FOREIGN),
    ]);
}

fn configured<'c>(name: &str, files: &[(&str, &str)], line: &'c str) -> Container<'c> {
    let files: Vec<_> = files.iter().map(|&(path, content)| (path, text(content))).collect();
    base().with_programs(name).with(&files).command(line)
}

#[test]
fn httpd() {
    let main = "<IfModule unixd_module>\n  User ${RUN_USER}\n  Group #50\n</IfModule>\nIncludeOptional sites/*.conf";
    let httpd = || configured("apache2", &[("/etc/apache2/apache2.conf", main)], "apache2 -DFOREGROUND");
    expect([
        (httpd().env("RUN_USER", Some("app")), "1000:50"),
        (httpd().env("RUN_USER", None), UNCLEAR),
        (httpd().env("RUN_USER", Some("app")).mount("/etc/apache2/sites/shop.conf"), FOREIGN),
        (httpd().env("RUN_USER", Some("app")).with(&[("/etc/apache2/sites/a.conf", text("group other"))]), UNCLEAR),
    ]);
}

#[test]
fn php_fpm() {
    let files = [
        ("/usr/local/etc/php-fpm.conf", "include=etc/php-fpm.d/*.conf"),
        ("/usr/local/etc/php-fpm.d/www.conf", "[www]\n;user = x\nuser = app"),
    ];
    let fpm = || configured("php-fpm8.2", &files, "php-fpm8.2 -F");
    expect([
        (fpm(), "1000:1100"),
        (fpm().with(&[("/usr/local/etc/php-fpm.d/second.conf", text("[second]\nuser=other"))]), UNCLEAR),
        (fpm().mount("/usr/local/etc/php-fpm.d/zz.conf"), FOREIGN),
    ]);
}

#[test]
fn haproxy_memcached_and_mosquitto() {
    let haproxy =
        |configuration| configured("haproxy", &[("/etc/lb.cfg", configuration)], "haproxy -W -db -f /etc/lb.cfg");
    let mosquitto = |configuration| configured("mosquitto", &[("/m.conf", configuration)], "mosquitto -c /m.conf");
    expect([
        (haproxy("global\n  user app\n  gid 50"), "1000:50"),
        (haproxy("global\n  maxconn 5"), "stays"),
        (haproxy("global\n  user app"), UNCLEAR),
        (haproxy("global").mount("/etc/lb.cfg"), FOREIGN),
        (configured("memcached", &[], "memcached -m 64 -vu other"), "1001:1101"),
        (configured("memcached", &[], "memcached --user=app"), "1000:1100"),
        (configured("memcached", &[], "memcached"), UNCLEAR),
        (mosquitto("listener 1883"), "1883:1883"),
        (mosquitto("user app"), "1000:1100"),
        (mosquitto("include_dir /more").mount("/more"), FOREIGN),
        (mosquitto("").env("PUID", Some("5")), "? options"),
    ]);
}
