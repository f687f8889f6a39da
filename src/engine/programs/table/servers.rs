//! Web servers, proxies and applications.

use crate::engine::programs::{Build, Configuration, Identity, Program, Switch};

const fn run_as(images: &'static [&str], user: i64) -> Build {
    Build { images, user: Some(user), ..Build::PLAIN }
}

pub const ROWS: &[Program] = &[
    // nginx/nginx: src/os/unix/ngx_process_cycle.c. nginx/docker-nginx-unprivileged: stable/debian/Dockerfile.
    // nginx/pkg-oss: debian/Makefile, for the official image's folders. The last build is Debian's, by `nginx -V`.
    Program {
        name: "nginx",
        commands: &["nginx", "nginx-debug", "openresty"],
        reconfiguring_flags: &["-c", "-p"],
        builds: &[
            Build { images: &["nginx-unprivileged"], writes: &["/tmp"], user: Some(101), ..Build::PLAIN },
            Build { images: &["nginx"], writes: &["/var/cache/nginx", "/var/run"], ..Build::PLAIN },
            Build {
                marker: Some("/var/lib/nginx"),
                writes: &["/var/lib/nginx", "/var/log/nginx", "/run"],
                ..Build::PLAIN
            },
        ],
        identity: Identity::Switches(Switch {
            config_flags: &["-c"],
            directive_flags: &["-g"],
            unread_flags: &["-p"],
            config_files: &[
                "/etc/nginx/nginx.conf",
                "/usr/local/nginx/conf/nginx.conf",
                "/usr/local/openresty/nginx/conf/nginx.conf",
            ],
            user_keys: &["user"],
            include_keys: &["include"],
            default_user: Some("nobody"),
            ..Switch::PLAIN
        }),
        configuration: Some(Configuration {
            file: "/etc/nginx/nginx.conf",
            loads: &["include", "load_module"],
            neighbours: &["mime.types", "modules", "fastcgi_params", "scgi_params", "uwsgi_params"],
        }),
        ..Program::PLAIN
    },
    // apache/httpd: modules/arch/unix/mod_unixd.c. docker-library/httpd: Dockerfile, httpd-foreground.
    Program {
        name: "httpd",
        commands: &["httpd", "apache2"],
        reconfiguring_flags: &["-f", "-d"],
        builds: &[Build { images: &["httpd"], writes: &["/usr/local/apache2/logs"], ..Build::PLAIN }],
        identity: Identity::Switches(Switch {
            config_flags: &["-f"],
            directive_flags: &["-c", "-C"],
            unread_flags: &["-d"],
            config_files: &[
                "/usr/local/apache2/conf/httpd.conf",
                "/etc/apache2/apache2.conf",
                "/etc/apache2/httpd.conf",
                "/etc/httpd/conf/httpd.conf",
            ],
            user_keys: &["User"],
            group_keys: &["Group"],
            include_keys: &["Include", "IncludeOptional"],
            ..Switch::PLAIN
        }),
        configuration: Some(Configuration {
            file: "/usr/local/apache2/conf/httpd.conf",
            loads: &["Include", "TypesConfig"],
            neighbours: &["mime.types", "extra"],
        }),
        ..Program::PLAIN
    },
    // haproxy/haproxy: doc/configuration.txt, "Process management and security".
    Program {
        name: "haproxy",
        commands: &["haproxy"],
        identity: Identity::Switches(Switch {
            config_flags: &["-f"],
            user_keys: &["user", "uid"],
            group_keys: &["group", "gid"],
            ..Switch::PLAIN
        }),
        ..Program::PLAIN
    },
    // php/php-src: sapi/fpm/fpm/fpm_unix.c. docker-library/php: Dockerfile-linux.template.
    Program {
        name: "php-fpm",
        commands: &["php-fpm"],
        identity: Identity::Switches(Switch {
            config_flags: &["-y", "--fpm-config"],
            unread_flags: &["-p", "--prefix"],
            config_files: &[
                "/usr/local/etc/php-fpm.conf",
                "/etc/php/*/fpm/php-fpm.conf",
                "/etc/php*/php-fpm.conf",
                "/etc/php-fpm.conf",
            ],
            user_keys: &["user"],
            group_keys: &["group"],
            include_keys: &["include"],
            ..Switch::PLAIN
        }),
        ..Program::PLAIN
    },
    // grafana/grafana: Dockerfile.
    Program { name: "Grafana", builds: &[run_as(&["grafana"], 472)], ..Program::PLAIN },
    // prometheus/prometheus: Dockerfile, which says `nobody`. The number is from prometheus-community/helm-charts.
    Program { name: "Prometheus", builds: &[run_as(&["prometheus"], 65534)], ..Program::PLAIN },
    // grafana/loki: cmd/loki/Dockerfile.
    Program { name: "Loki", builds: &[run_as(&["loki"], 10001)], ..Program::PLAIN },
    // jenkinsci/docker: debian/Dockerfile.
    Program { name: "Jenkins", builds: &[run_as(&["jenkins"], 1000)], ..Program::PLAIN },
    // keycloak/keycloak: quarkus/container/Dockerfile.
    Program { name: "Keycloak", builds: &[run_as(&["keycloak"], 1000)], ..Program::PLAIN },
    // apache/solr-docker: 9.4/Dockerfile.
    Program { name: "Solr", builds: &[run_as(&["solr"], 8983)], ..Program::PLAIN },
];
