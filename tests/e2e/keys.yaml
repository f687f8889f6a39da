# The keys of the table of programs, each given to the real program. advice.yaml has the format.
apiVersion: v1
kind: Secret
metadata: {name: keys}
data: {tls.crt: $TLS_CRT, tls.key: $TLS_KEY, id_rsa: $SSH_KEY}
stringData: {pgpass: "*:*:*:*:open", cookie: SIXTEENLETTERSOK}
---
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: ssh-open, annotations: {case/ignore: fails, advice/finds: key-mode, advice/says: UNPROTECTED PRIVATE KEY}}
    spec: &ssh
      <<: &plain {restartPolicy: Never, automountServiceAccountToken: false}
      volumes: [&group-read {name: keys, secret: {secretName: keys, defaultMode: 0640}}]
      containers:
        - <<: &tools {name: app, image: "10.200.0.1:5000/tools:root"}
          command: [ssh-keygen, -y, -f, /keys/id_rsa]
          volumeMounts: [&keys {name: keys, mountPath: /keys}]
  - <<: *pod
    metadata: {name: ssh-owner-only, annotations: &works {case/ignore: works}}
    spec: {<<: *ssh, volumes: [&owner-only {name: keys, secret: {secretName: keys, defaultMode: 0600}}]}
  # ssh checks only a key that its user owns.
  - <<: *pod
    metadata: {name: ssh-as-another-user, annotations: *works}
    spec: {<<: *ssh, securityContext: {runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534}}

  - <<: *pod
    metadata: {name: password-file, annotations: {case/ignore: fails, advice/finds: key-mode, advice/says: has group or world access}}
    spec:
      <<: &as-user {<<: *plain, securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}}
      volumes: [*owner-only]
      containers:
        # libpq reads the file before it connects, and with no server has nothing else to say of a good one.
        - &psql
          name: app
          image: 10.200.0.1:5000/postgres:15
          command: [bash, -c, '! /usr/lib/postgresql/15/bin/psql -h 127.0.0.1 2>&1 | grep "password file"']
          env: [{name: PGPASSFILE, value: /keys/pgpass}]
          volumeMounts: [*keys]
  - <<: *pod
    metadata: {name: password-file-copied, annotations: *works}
    spec:
      <<: &with-copy
        <<: *as-user
        volumes: [*group-read, {name: copy, emptyDir: {medium: Memory, sizeLimit: 1Mi}}]
        initContainers:
          - <<: *tools
            name: copy
            command: [sh, -c, "install -m 0600 /keys/pgpass /keys/cookie /copy && install -m 0600 /keys/cookie /copy/.erlang.cookie"]
            volumeMounts: [*keys, {name: copy, mountPath: /copy}]
      containers: [{<<: *psql, volumeMounts: &copied [{name: copy, mountPath: /keys}]}]

  - <<: *pod
    metadata: {name: server-key, annotations: {case/ignore: fails, advice/finds: key-mode, advice/says: has group or world access}}
    spec:
      <<: *as-user
      volumes: [&open {name: keys, secret: {secretName: keys}}, &data {name: data, emptyDir: {sizeLimit: 1Gi}}]
      containers:
        - &postgres
          name: app
          image: 10.200.0.1:5000/postgres:15
          args: [postgres, -l, -k, /data, -c, listen_addresses=*, -c, ssl_cert_file=/keys/tls.crt, -c, ssl_key_file=/keys/tls.key]
          env: [{name: POSTGRES_PASSWORD, value: open}, {name: PGDATA, value: /data/pgdata}]
          volumeMounts: [*keys, &in-data {name: data, mountPath: /data}, {name: data, mountPath: /var/run/postgresql, subPath: run}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 2}
  # The clients share that server. One has the key as the server does, and the other open to all.
  - <<: *pod
    metadata: {name: server-and-client-key, annotations: *works}
    spec:
      <<: *as-user
      volumes: [*group-read, *data]
      containers:
        - <<: *postgres
          env: [{name: POSTGRES_PASSWORD, value: open}, {name: PGDATA, value: /data/pgdata}, &cert {name: PGSSLCERT, value: /keys/tls.crt}, &key {name: PGSSLKEY, value: /keys/tls.key}]
          readinessProbe: {exec: {command: [/usr/lib/postgresql/15/bin/psql, "host=127.0.0.1 sslmode=require", -c, select]}, periodSeconds: 2, timeoutSeconds: 10}
  - <<: *pod
    metadata: {name: client-key, annotations: {case/ignore: fails, advice/finds: key-mode, advice/says: has group or world access}}
    spec:
      <<: *as-user
      volumes: [*group-read, *data, {<<: *open, name: open}]
      initContainers: [{<<: *postgres, name: server, restartPolicy: Always, startupProbe: {tcpSocket: {port: 5432}, periodSeconds: 1, failureThreshold: 200}}]
      containers:
        - <<: *psql
          command: [/usr/lib/postgresql/15/bin/psql, "host=127.0.0.1 sslmode=require", -c, select]
          env: [*cert, *key]
          volumeMounts: [{name: open, mountPath: /keys}]

  - <<: *pod
    metadata: {name: mongo, annotations: {case/ignore: fails, advice/finds: key-mode, advice/says: too open}}
    spec:
      <<: *as-user
      volumes: [*owner-only]
      containers:
        - &mongo
          name: app
          image: 10.200.0.1:5000/mongo:8
          command: [mongod, --bind_ip_all, --keyFile, /keys/cookie]
          volumeMounts: [*keys]
          readinessProbe: {tcpSocket: {port: 27017}, periodSeconds: 2}
  - <<: *pod
    metadata: {name: mongo-copied, annotations: *works}
    spec: {<<: *with-copy, containers: [{<<: *mongo, volumeMounts: *copied}]}

  - <<: *pod
    metadata: {name: cookie, annotations: {case/ignore: fails, advice/finds: key-mode, advice/says: accessible by owner only}}
    spec:
      <<: *as-user
      volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0600, items: [{key: cookie, path: .erlang.cookie}]}}]
      containers:
        - &erlang
          name: app
          image: 10.200.0.1:5000/erlang:25
          command: [erl, -sname, node@localhost, -noshell, -eval, halt().]
          env: [{name: HOME, value: /keys}]
          volumeMounts: [*keys]
  - <<: *pod
    metadata: {name: cookie-copied, annotations: *works}
    spec: {<<: *with-copy, containers: [{<<: *erlang, volumeMounts: *copied}]}
