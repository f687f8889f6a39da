{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: folders}, provisioner: rancher.io/local-path}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new}, spec: {accessModes: [ReadWriteOnce]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bound}, spec: {accessModes: [ReadWriteOnce], volumeName: old}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared}, spec: {accessModes: [ReadWriteMany]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: folder}, spec: {accessModes: [ReadWriteOnce], storageClassName: folders}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: clone}, spec: {accessModes: [ReadWriteOnce], dataSource: {name: old}}}
---
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: new-claim}
    spec: &writer
      securityContext: {runAsUser: 1000, runAsGroup: 2000}
      containers: [&app {name: app, image: app, volumeMounts: [&data {name: data, mountPath: /data}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: new}}]
  - <<: *pod
    metadata: {name: ephemeral-claim-and-unnamed-user}
    spec:
      <<: *writer
      securityContext: {runAsNonRoot: true}
      volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]
  - {<<: *pod, metadata: {name: init-container-that-is-not-root}, spec: {<<: *writer, initContainers: [{<<: *app, name: init}]}}
  - <<: *pod
    metadata: {name: beside-a-used-disk}
    spec:
      <<: *writer
      containers: [{<<: *app, volumeMounts: [*data, {name: old, mountPath: /old}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: new}}, {name: old, persistentVolumeClaim: {claimName: bound}}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: unknown-claim}
    spec: {template: {spec: &unknown {<<: *writer, volumes: [{name: data, persistentVolumeClaim: {claimName: elsewhere}}]}}}
  - {<<: *pod, metadata: {name: quiet-pod-with-unknown-claim}, spec: *unknown}
  - {<<: *pod, metadata: {name: quiet-fs-group}, spec: {<<: *writer, securityContext: {runAsUser: 1000, fsGroup: 1000}}}
  - {<<: *pod, metadata: {name: user-by-image-name}, spec: {<<: *writer, securityContext: {}, containers: [{<<: *app, image: "grafana/grafana:11"}]}}
  - {<<: *pod, metadata: {name: quiet-image-run-as-root}, spec: {<<: *writer, securityContext: {runAsUser: 0}, containers: [{<<: *app, image: bitnami/redis}]}}
  - {<<: *pod, metadata: {name: quiet-image-user}, spec: {<<: *writer, securityContext: {}}}
  - <<: *pod
    metadata: {name: quiet-root-prepares}
    spec: {<<: *writer, initContainers: [{<<: *app, name: init, command: [chown, "1000", /data], securityContext: {runAsUser: 0}}]}
  - {<<: *pod, metadata: {name: quiet-read-only-mount}, spec: {<<: *writer, containers: [{<<: *app, volumeMounts: [{<<: *data, readOnly: true}]}]}}
  - {<<: *pod, metadata: {name: quiet-read-only-claim}, spec: {<<: *writer, volumes: [{name: data, persistentVolumeClaim: {claimName: new, readOnly: true}}]}}
  - {<<: *pod, metadata: {name: quiet-bound}, spec: {<<: *writer, volumes: [{name: data, persistentVolumeClaim: {claimName: bound}}]}}
  - {<<: *pod, metadata: {name: quiet-shared}, spec: {<<: *writer, volumes: [{name: data, persistentVolumeClaim: {claimName: shared}}]}}
  - {<<: *pod, metadata: {name: quiet-folder}, spec: {<<: *writer, volumes: [{name: data, persistentVolumeClaim: {claimName: folder}}]}}
  - {<<: *pod, metadata: {name: quiet-clone}, spec: {<<: *writer, volumes: [{name: data, persistentVolumeClaim: {claimName: clone}}]}}
  - {<<: *pod, metadata: {name: quiet-windows}, spec: {<<: *writer, os: {name: windows}}}

  - <<: *pod
    metadata: {name: sentinel}
    spec: &configured
      containers: [{<<: *app, command: [redis-sentinel, /data/sentinel.conf]}]
      volumes: [{name: data, configMap: {name: conf}}]
  - {<<: *pod, metadata: {name: sentinel-by-image-name}, spec: {<<: *configured, containers: [{<<: *app, image: "redis:7", args: [/data/s.conf, --sentinel]}]}}
  - {<<: *pod, metadata: {name: chmod}, spec: {<<: *configured, containers: [{<<: *app, command: [sh, -ec, "chmod +x /data/run\nexec /data/run"]}]}}
  - {<<: *pod, metadata: {name: sed}, spec: {<<: *configured, containers: [{<<: *app, command: [sh, -c], args: ["sed -i 's/a b/c/' /data/app.conf && app"]}]}}
  - {<<: *pod, metadata: {name: redirection}, spec: {<<: *configured, containers: [{<<: *app, command: [sh, -c, envsubst < /in > /data/app.conf]}]}}
  - {<<: *pod, metadata: {name: data-in-config-map}, spec: {<<: *configured, containers: [{<<: *app, command: [mongod, --dbpath=/data/db]}]}}
  - <<: *pod
    metadata: {name: keystore}
    spec: {<<: *configured, containers: [{name: app, image: "elasticsearch:8.1", volumeMounts: [{name: data, mountPath: /usr/share/elasticsearch/config}]}]}
  - {<<: *pod, metadata: {name: quiet-redis}, spec: {<<: *configured, containers: [{<<: *app, command: [redis-server, /data/redis.conf]}]}}
  - <<: *pod
    metadata: {name: quiet-script}
    spec:
      <<: *configured
      containers: [{<<: *app, command: [sh, -c, "cp /data/s.conf /tmp; sed s/a/b/ /data/a >/dev/null; chmod 600 /data/b || true; redis-sentinel /tmp/s.conf"]}]

  - {<<: *pod, metadata: {name: no-tmp}, spec: {containers: [&sealed {name: app, image: app, securityContext: {readOnlyRootFilesystem: true}}]}}
  - {<<: *pod, metadata: {name: nginx}, spec: {containers: [{<<: *sealed, image: "mirror.example/library/nginx:1.27"}]}}
  - {<<: *pod, metadata: {name: script-writes-root}, spec: {containers: [{<<: *sealed, command: [sh, -c, touch /tmp/ready; app]}]}}
  - <<: *pod
    metadata: {name: quiet-tmp}
    spec: &scratch
      volumes: [{name: data, emptyDir: {}}]
      containers: [{<<: *sealed, volumeMounts: [{name: data, mountPath: /tmp/}]}]
  - {<<: *pod, metadata: {name: quiet-tmpdir}, spec: {<<: *scratch, containers: [{<<: *sealed, env: [{name: TMPDIR, value: /data}], volumeMounts: [*data]}]}}
  - <<: *pod
    metadata: {name: quiet-nginx}
    spec: {<<: *scratch, containers: [{<<: *sealed, image: nginx, volumeMounts: [{name: data, mountPath: /var/cache/nginx}, {name: data, mountPath: /run}]}]}

  - <<: *pod
    metadata: {name: postgres-as-its-user}
    spec: &postgres
      <<: *scratch
      securityContext: {runAsUser: 999, fsGroup: 999}
      containers: [{<<: *app, image: "postgres:16", env: [{name: PGDATA, value: /data}]}]
  - {<<: *pod, metadata: {name: quiet-postgres-as-root}, spec: {<<: *postgres, securityContext: {}}}
  - {<<: *pod, metadata: {name: quiet-postgres-one-level-down}, spec: {<<: *postgres, containers: [{<<: *app, image: "postgres:16", env: [{name: PGDATA, value: /data/pg}]}]}}
