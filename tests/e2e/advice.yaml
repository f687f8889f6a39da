# What the rules say of disks and programs, and what they advise. The format is that of lab/cases.yaml, with no webhook.
#
#   advice/finds   the codes that `check --images` must report for the Pod; without it, none of these rules may speak
#   advice/says    words of the log or status with which the Pod must fail
#
# Each Pod that fails is followed by the same Pod with the advice followed.
apiVersion: v1
kind: ConfigMap
metadata: {name: files}
data:
  sentinel.conf: port 26379
  start.sh: "#!/bin/sh\n"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nginx}
immutable: true
data:
  nginx.conf: |
    events {}
    http { include mime.types; server { listen 8080; root /srv; } }
---
apiVersion: v1
kind: List
items:
  # ---- volume-write
  - &pod
    apiVersion: v1
    kind: Pod
    metadata:
      name: new-disk
      annotations: {case/ignore: fails, advice/finds: volume-write/root-owned, advice/says: Permission denied}
    spec: &writer
      <<: &plain {restartPolicy: Never, automountServiceAccountToken: false}
      securityContext: &user {runAsUser: 999, runAsGroup: 999}
      volumes:
        - &disk
          name: data
          ephemeral:
            volumeClaimTemplate:
              spec: {storageClassName: $NAMESPACE-ext4, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      containers:
        - &touch
          <<: &tools {name: app, image: "10.200.0.1:5000/tools:root"}
          command: [touch, /data/file]
          volumeMounts: [&data {name: data, mountPath: /data}]
  - <<: *pod
    metadata: {name: new-disk-with-fs-group, annotations: &works {case/ignore: works}}
    spec: {<<: *writer, securityContext: &grouped {<<: *user, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}}
  - <<: *pod
    metadata: {name: new-disk-prepared-by-root, annotations: *works}
    spec:
      <<: *writer
      initContainers: [{<<: *touch, name: prepare, command: [chown, "999", /data], securityContext: {runAsUser: 0}}]

  - <<: *pod
    metadata:
      name: no-tmp
      annotations: {case/ignore: fails, advice/finds: volume-write/no-tmp, advice/says: Read-only file system}
    spec: {<<: *plain, containers: [&mktemp {<<: *tools, command: [mktemp], securityContext: &sealed {readOnlyRootFilesystem: true}}]}
  - <<: *pod
    metadata: {name: no-tmp-mended, annotations: *works}
    spec:
      <<: *plain
      volumes: [&scratch {name: scratch, emptyDir: {sizeLimit: 64Mi}}]
      containers: [{<<: *mktemp, volumeMounts: [&tmp {name: scratch, mountPath: /tmp}]}]

  - <<: *pod
    metadata:
      name: nginx-sealed
      annotations: {case/ignore: fails, advice/finds: volume-write/read-only-root, advice/says: Read-only file system}
    spec:
      <<: *plain
      containers:
        - &sealed-nginx
          <<: &nginx {name: app, image: "10.200.0.1:5000/nginx:1.22", readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}}
          securityContext: *sealed
  - <<: *pod
    metadata: {name: nginx-sealed-mended, annotations: *works}
    spec:
      <<: *plain
      volumes: [*scratch]
      containers:
        - <<: *sealed-nginx
          volumeMounts: &nginx-folders
            - {name: scratch, mountPath: /var/lib/nginx, subPath: lib}
            - {name: scratch, mountPath: /var/log/nginx, subPath: log}
            - {name: scratch, mountPath: /run, subPath: run}
  - <<: *pod
    metadata:
      name: nginx-as-user
      annotations: {case/ignore: fails, advice/finds: volume-write/image-folder, advice/says: Permission denied}
    spec: {<<: *plain, securityContext: *user, containers: [*nginx]}
  - <<: *pod
    metadata: {name: nginx-as-user-mended, annotations: *works}
    spec: {<<: *plain, securityContext: *user, volumes: [*scratch], containers: [{<<: *nginx, volumeMounts: *nginx-folders}]}

  - <<: *pod
    metadata:
      name: sentinel
      annotations: {case/ignore: fails, advice/finds: volume-write/read-only-mount, advice/says: not writable}
    spec:
      <<: *plain
      volumes: [&files {name: files, configMap: {name: files, defaultMode: 0666}}]
      containers:
        - &sentinel
          name: app
          image: 10.200.0.1:5000/redis:7
          command: [redis-server, /conf/sentinel.conf, --sentinel]
          volumeMounts: [&conf {name: files, mountPath: /conf}]
          readinessProbe: {tcpSocket: {port: 26379}, periodSeconds: 2}
  - <<: *pod
    metadata: {name: sentinel-with-a-copy, annotations: *works}
    spec:
      <<: *plain
      volumes: [*files, *scratch]
      initContainers: [{<<: *tools, name: copy, command: [cp, /conf/sentinel.conf, /tmp], volumeMounts: [*conf, *tmp]}]
      containers: [{<<: *sentinel, volumeMounts: [{name: scratch, mountPath: /conf}]}]

  - <<: *pod
    metadata:
      name: chmod
      annotations: {case/ignore: fails, advice/finds: volume-write/read-only-mount, advice/says: Read-only file system}
    spec:
      <<: *plain
      volumes: [*files]
      containers: [{<<: *tools, command: [sh, -c, chmod +x /conf/start.sh && sh /conf/start.sh], volumeMounts: [*conf]}]
  - <<: *pod
    metadata: {name: chmod-by-default-mode, annotations: *works}
    spec:
      <<: *plain
      volumes: [{name: files, configMap: {name: files, defaultMode: 0755}}]
      containers: [{<<: *tools, command: [sh, -c, /conf/start.sh], volumeMounts: [*conf]}]

  - <<: *pod
    metadata:
      name: postgres-not-owner
      annotations: {case/ignore: fails, advice/finds: volume-write/not-owner, advice/says: could not change permissions}
    spec:
      <<: *plain
      securityContext: *grouped
      volumes: [{name: data, emptyDir: {sizeLimit: 1Gi}}, *scratch]
      containers:
        - &postgres
          name: app
          image: 10.200.0.1:5000/postgres:15
          args: [postgres, -c, listen_addresses=*]
          env: [&password {name: POSTGRES_PASSWORD, value: open}]
          volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data}, {name: scratch, mountPath: /var/run/postgresql}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 2}

  # ---- claim-use
  - <<: *pod
    metadata:
      name: lost-and-found
      annotations: {case/ignore: fails, advice/finds: claim-use/lost-and-found, advice/says: lost+found}
    spec: {<<: *plain, volumes: [*disk, *scratch], containers: [*postgres]}
  # It mends both Pods above, and has the read-only root that PostgreSQL's row allows.
  - <<: *pod
    metadata: {name: data-one-level-down, annotations: *works}
    spec:
      <<: *plain
      securityContext: *grouped
      volumes: [*disk, *scratch]
      containers:
        - <<: *postgres
          env: [*password, {name: PGDATA, value: /var/lib/postgresql/data/pgdata}]
          securityContext: *sealed

  # ---- empty-dir
  - <<: *pod
    metadata:
      name: thousandths
      annotations: {case/ignore: fails, advice/finds: empty-dir/tiny-size, advice/says: No space left}
    spec:
      <<: *plain
      volumes: [{name: scratch, emptyDir: {medium: Memory, sizeLimit: 64m}}]
      containers: [&filler {<<: *tools, command: [cp, /bin/sh, /tmp], volumeMounts: [*tmp]}]
  - <<: *pod
    metadata: {name: mebibytes, annotations: *works}
    spec: {<<: *plain, volumes: [{name: scratch, emptyDir: {medium: Memory, sizeLimit: 64Mi}}], containers: [*filler]}

  # ---- sub-path and hidden-directory
  - <<: *pod
    metadata:
      name: unset-variable
      # It never starts, so it neither works nor fails.
      annotations: {case/ignore: tokenless, advice/finds: sub-path/unset-variable, advice/says: missing value for POD}
    spec:
      <<: *plain
      volumes: [*scratch]
      containers: [&logger {<<: *tools, command: ["true"], volumeMounts: [{<<: *tmp, subPathExpr: $(POD)}]}]
  - <<: *pod
    metadata: {name: unset-variable-mended, annotations: *works}
    spec:
      <<: *plain
      volumes: [*scratch]
      containers: [{<<: *logger, env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]

  - <<: *pod
    metadata:
      name: hidden-mime-types
      annotations: {case/ignore: fails, advice/finds: hidden-directory/needed-file, advice/says: /etc/nginx/mime.types}
    spec:
      <<: *plain
      volumes: [&nginx-conf {name: conf, configMap: {name: nginx}}]
      containers: [{<<: *nginx, volumeMounts: [{name: conf, mountPath: /etc/nginx}]}]
  - <<: *pod
    metadata: {name: one-file-by-sub-path, annotations: *works}
    spec:
      <<: *plain
      volumes: [*nginx-conf]
      containers: [{<<: *nginx, volumeMounts: [{name: conf, mountPath: /etc/nginx/nginx.conf, subPath: nginx.conf}]}]
  # The advice on a stale subPath.
  - <<: *pod
    metadata: {name: folder-of-its-own, annotations: *works}
    spec:
      <<: *plain
      volumes: [{name: conf, configMap: {name: nginx-own}}]
      containers:
        - {<<: *nginx, args: [nginx, -g, daemon off;, -c, /etc/own/nginx.conf], volumeMounts: [{name: conf, mountPath: /etc/own}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: nginx-own}
    data: {nginx.conf: "events {} http { include /etc/nginx/mime.types; server { listen 8080; } }"}

  - <<: *pod
    metadata:
      name: hidden-script
      annotations: {case/ignore: fails, advice/finds: hidden-directory/needed-file, advice/says: /app/main.py}
    spec:
      <<: *plain
      volumes: [*files]
      containers: [{name: app, image: "10.200.0.1:5000/python:app", volumeMounts: [{name: files, mountPath: /app}]}]

  # ---- The advice on faults that claims.yaml shows
  - <<: *pod
    metadata: {name: one-file-in-etc, annotations: *works}
    spec:
      <<: *plain
      volumes: [*nginx-conf]
      containers:
        - {<<: *tools, command: [cat, /etc/passwd, /etc/app.conf], volumeMounts: [{name: conf, mountPath: /etc/app.conf, subPath: nginx.conf}]}
  - <<: *pod
    metadata: {name: one-projected-volume, annotations: *works}
    spec:
      <<: *plain
      volumes: [{name: files, projected: {sources: [{configMap: {name: files}}, {configMap: {name: nginx}}]}}]
      containers: [{<<: *tools, command: [cat, /conf/start.sh, /conf/nginx.conf], volumeMounts: [*conf]}]
  - <<: *pod
    metadata: {name: subfolder-of-run-secrets, annotations: *works}
    spec:
      <<: *plain
      automountServiceAccountToken: true
      volumes: [*files]
      containers: [{<<: *tools, command: [cat, /run/secrets/app/start.sh], volumeMounts: [{name: files, mountPath: /run/secrets/app}]}]
