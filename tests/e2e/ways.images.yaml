# Images for switches.yaml and tokens.yaml, written as in lab/zoo/images.yaml.

switches:1:
  packages: &tools [[gosu], [passwd], [tini, dumb-init, s6, opendoas]]
  accounts: &accounts {app: [1000, 1100, 1200], other: [1001, 1101]}
  layers:
    - /etc/pam.d/runuser: &permit "auth required pam_permit.so\naccount required pam_permit.so\nsession required pam_permit.so\n"
      /etc/pam.d/su: *permit
      /usr/bin/doas: null
      /etc/nsswitch.conf: "passwd: files\ngroup: files\n"
      /usr/local/bin/as-app: {link: ../../sbin/gosu}
      /usr/local/bin/by-variable: |
        #!/bin/sh
        if [ "${RUN_AS:-root}" != root ]; then
          set -- gosu "$RUN_AS" "$@"
        fi
        exec "$@"
      /usr/local/bin/with-start-up-folder: |
        #!/bin/sh
        for script in /start.d/*.sh; do
          . "$script"
        done
        exec $PREFIX "$@"
      /start.d/10-user.sh: "PREFIX='gosu app'\n"

# This one keeps doas. Its user is in a further group by /etc/group.
switches:named:
  packages: *tools
  accounts: *accounts
  user: app
  layers:
    - /etc/pam.d/doas: *permit
      /etc/doas.conf: "permit nopass app as other\n"

httpd:2:
  packages: &servers [[apache2-bin, haproxy, memcached, mosquitto, php8.2-fpm]]
  cmd: [apache2, -DFOREGROUND]
  layers:
    - /etc/apache2/apache2.conf: |
        LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        ServerName shop
        Listen 8080
        User www-data
        Group www-data
        PidFile /tmp/pid
        DefaultRuntimeDir /tmp
        ErrorLog /tmp/log
        DocumentRoot /secret

haproxy:2:
  packages: *servers
  accounts: {haproxy: [99, 99]}
  cmd: [haproxy, -W, -f, /etc/haproxy/haproxy.cfg]
  layers:
    - /etc/haproxy/haproxy.cfg: |
        global
          user haproxy
          group haproxy
          maxconn 100
        frontend web
          mode http
          timeout client 5s
          bind :8080
          http-request return status 200 content-type text/plain file /secret/password

memcached:1:
  packages: *servers
  accounts: {memcache: [11211, 11211]}
  entrypoint: [memcached]

mosquitto:2:
  packages: *servers
  accounts: {mosquitto: [1883, 1883]}
  cmd: [mosquitto, -c, /etc/mosquitto/mosquitto.conf]
  layers:
    - /etc/mosquitto/mosquitto.conf: "listener 8080\ncertfile /secret/tls.crt\nkeyfile /secret/tls.key\n"

php:8-fpm:
  packages: *servers
  cmd: [php-fpm8.2, --nodaemonize]
  layers:
    - /etc/php/8.2/fpm/php-fpm.conf: "[global]\nerror_log = /tmp/log\ninclude = /etc/php/8.2/fpm/pool.d/*.conf\n"
      /etc/php/8.2/fpm/pool.d/www.conf: "[www]\nuser = www-data\ngroup = www-data\nlisten = 8080\npm = static\npm.max_children = 1\n"

python:drops-groups:
  packages: &python [[python3]]
  cmd: &main [python3, /app/main.py]
  layers:
    - /app/main.py: "import privileges\nprivileges.drop()\nopen('/secret/password').read()\n"
      /app/privileges.py: "import os\ndef drop():\n    os.setgroups([])\n    os.setgid(1100)\n    os.setuid(1000)\n"

# It keeps its further groups, and so an fsGroup, but it is no longer root.
python:keeps-groups:
  packages: *python
  cmd: *main
  layers:
    - /app/main.py: "import os\nos.setgid(1100)\nos.setuid(1000)\nopen('/secret/password').read()\n"

python:starts-gosu:
  packages: [[python3], [gosu]]
  accounts: *accounts
  cmd: *main
  layers:
    - /app/main.py: "import subprocess\nsubprocess.run(['gosu', 'app', 'cat', '/secret/password'], check=True)\n"

token:in-pieces:
  packages: *python
  cmd: *main
  layers:
    - /app/main.py: "import os\nopen(os.path.join('/var/run/secrets', 'kubernetes.io', 'serviceaccount', 'token')).read()\n"

token:in-utf-16:
  packages: *python
  cmd: *main
  layers:
    - /app/main.py: "open(open('/app/settings', encoding='utf-16-le').read()).read()\n"
      /app/settings: {text: &token /var/run/secrets/kubernetes.io/serviceaccount/token, encoding: utf-16-le}

token:in-gzip:
  packages: *python
  cmd: *main
  layers:
    - /app/main.py: "import gzip\nexec(gzip.open('/app/login.py.gz').read())\n"
      /app/login.py.gz: {gzip: "open('/var/run/secrets/kubernetes.io/serviceaccount/token').read()"}

token:in-variable:
  env: [LOGIN_FILE=/var/run/secrets/kubernetes.io/serviceaccount/token]
  cmd: [sh, -c, 'cat "$LOGIN_FILE"']

token:behind-link:
  cmd: [cat, /etc/login]
  layers:
    - /etc/login: {link: *token}

token:under-run:
  cmd: [/login]
  layers:
    - /var/run: {link: /run}
      /login: "#!/bin/sh\ncat /run/secrets/kubernetes.io/serviceaccount/token\n"

token:only-in-documentation:
  cmd: ["true"]
  layers:
    - /usr/share/doc/app/changelog.gz: {gzip: *token}

token:removed:
  cmd: ["true"]
  layers:
    - /etc/login: *token
    - /etc/login: null

plain:1:
  layers:
    - /usr/local/bin/read-login: "#!/bin/sh\ncat \"$LOGIN_FILE\"\n"
