# Each link that volwarden follows to learn who a container becomes. The words are those of lab/cases.yaml.
# Where the answer is unknown, the Pod must still work.
apiVersion: v1
kind: Secret
metadata: {name: secret}
data: {tls.crt: $TLS_CRT, tls.key: $TLS_KEY}
stringData: {password: open, logins: "shop:open\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: start-up}
data: {10-user.sh: PREFIX='gosu other', RUN_AS: other}
---
apiVersion: v1
kind: List
items:
  # A user other than root.
  - &case
    apiVersion: v1
    kind: Pod
    metadata: {name: may-not-use-doas, annotations: &closes {case/safe: works closed}}
    spec: &pod
      restartPolicy: Never
      volumes: [&secret {name: secret, secret: {secretName: secret}}]
      containers:
        - &app
          name: app
          image: 10.200.0.1:5000/switches:named
          command: [cat, /secret/password]
          securityContext: {allowPrivilegeEscalation: false}
          volumeMounts: &mounts [&mount {name: secret, mountPath: /secret}]
  - <<: *case
    metadata: {name: doas, annotations: &unharmed {case/safe: works}}
    spec: {<<: *pod, containers: [{<<: *app, securityContext: {}, command: [doas, -u, other, cat, /secret/password]}]}

  # Inits, shells and scripts.
  - <<: *case
    metadata: {name: tini-then-gosu, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - &root
          name: app
          image: 10.200.0.1:5000/switches:1
          command: [tini, --, gosu, app, cat, /secret/password]
          volumeMounts: *mounts
  - <<: *case
    metadata: {name: dumb-init-env-shell, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *root, command: [dumb-init, env, WHO=other, sh, -c, 'exec gosu $WHO cat /secret/password']}
  - <<: *case
    metadata: {name: variable-chooses-user, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *root, command: [by-variable, cat, /secret/password], env: [{name: RUN_AS, value: other}]}
  - <<: *case
    metadata: {name: unread-variable-chooses-user, annotations: *unharmed}
    spec:
      <<: *pod
      containers:
        - {<<: *root, command: [by-variable, cat, /secret/password], envFrom: [{configMapRef: {name: start-up}}]}
  - <<: *case
    metadata: {name: start-up-folder, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [with-start-up-folder, cat, /secret/password]}]}
  - <<: *case
    metadata: {name: mounted-start-up-folder, annotations: *unharmed}
    spec:
      <<: *pod
      volumes: [*secret, {name: start-up, configMap: {name: start-up}}]
      containers:
        - <<: *root
          command: [with-start-up-folder, cat, /secret/password]
          volumeMounts: [*mount, {name: start-up, mountPath: /start.d}]
  - <<: *case
    metadata: {name: only-the-probe-switches, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - <<: *root
          command: [sleep, inf]
          readinessProbe: {exec: {command: [gosu, app, cat, /secret/password]}, periodSeconds: 2, timeoutSeconds: 10}
  - <<: *case
    metadata: {name: switch-as-an-argument, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [timeout, "600", gosu, app, cat, /secret/password]}]}

  # Switch tools.
  - <<: *case
    metadata: {name: gosu-names-a-group, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [gosu, "app:other", cat, /secret/password]}]}
  - <<: *case
    metadata: {name: gosu-to-a-user-without-a-name, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [gosu, "4321", cat, /secret/password]}]}
  - <<: *case
    metadata: {name: gosu-under-another-name, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [as-app, app, cat, /secret/password]}]}
  - <<: *case
    metadata: {name: setpriv, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *root, command: [setpriv, --reuid=app, --regid=other, --init-groups, cat, /secret/password]}
  - <<: *case
    metadata: {name: setpriv-keeps-groups, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *root, command: [setpriv, --reuid=1000, --regid=1100, --keep-groups, cat, /secret/password]}
  - <<: *case
    metadata: {name: chroot, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [chroot, "--userspec=app:app", /, cat, /secret/password]}]}
  - <<: *case
    metadata: {name: runuser, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [runuser, -u, app, --, cat, /secret/password]}]}
  - <<: *case
    metadata: {name: s6-setuidgid, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [s6-setuidgid, app, cat, /secret/password]}]}
  - <<: *case
    metadata: {name: su, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *root, command: [su, app, -c, cat /secret/password]}]}
  - <<: *case
    metadata: {name: two-readers-two-groups, annotations: *unharmed}
    spec: {<<: *pod, containers: [*root, {<<: *root, name: other, command: [gosu, other, cat, /secret/password]}]}

  # Programs that switch as their configuration says.
  - <<: *case
    metadata: {name: httpd, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - &server
          name: app
          image: 10.200.0.1:5000/httpd:2
          volumeMounts: *mounts
          readinessProbe: {httpGet: {port: 8080, path: /password}, periodSeconds: 1}
  - <<: *case
    metadata: {name: haproxy, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *server, image: "10.200.0.1:5000/haproxy:2"}]}
  - <<: *case
    metadata: {name: mosquitto, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - &listener {<<: *server, image: "10.200.0.1:5000/mosquitto:2", readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}
  - <<: *case
    metadata: {name: memcached, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *listener, image: "10.200.0.1:5000/memcached:1", args: [-u, memcache, -p, "8080", -Y, /secret/logins]}
  - <<: *case
    metadata: {name: php-fpm, annotations: *closes}
    spec: {<<: *pod, containers: [{<<: *listener, image: "10.200.0.1:5000/php:8-fpm"}]}

  # Other native programs, and interpreters.
  - <<: *case
    metadata: {name: native-program, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *root, image: "10.200.0.1:5000/plain:1", command: [sha256sum, /secret/password]}
  - <<: *case
    metadata: {name: native-program-that-switches, annotations: *closes}
    spec:
      <<: *pod
      containers:
        - {<<: *root, image: "10.200.0.1:5000/services:1", command: [chpst, -u, app, cat, /secret/password]}
  - <<: *case
    metadata: {name: python-drops-groups, annotations: *unharmed}
    spec: {<<: *pod, containers: [{<<: *root, image: "10.200.0.1:5000/python:drops-groups", command: []}]}
  - <<: *case
    metadata: {name: python-keeps-groups, annotations: *unharmed}
    spec: {<<: *pod, containers: [{<<: *root, image: "10.200.0.1:5000/python:keeps-groups", command: []}]}
  - <<: *case
    metadata: {name: python-starts-gosu, annotations: *unharmed}
    spec: {<<: *pod, containers: [{<<: *root, image: "10.200.0.1:5000/python:starts-gosu", command: []}]}
