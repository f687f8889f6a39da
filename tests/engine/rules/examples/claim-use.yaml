{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lvm}, provisioner: topolvm.io, parameters: {csi.storage.k8s.io/fstype: xfs}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: by-hand}, spec: {storageClassName: own, accessModes: [ReadWriteOnce], hostPath: {path: /srv}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: one-node}, spec: {accessModes: [ReadWriteOnce]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: one-pod}, spec: {accessModes: [ReadWriteOncePod]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared}, spec: {accessModes: [ReadWriteOnce, ReadWriteMany]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: lvm}, spec: {accessModes: [ReadWriteOnce], storageClassName: lvm}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: by-hand}, spec: {accessModes: [ReadWriteOnce], storageClassName: own}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bound}, spec: {accessModes: [ReadWriteOnce], volumeName: old}}
---
apiVersion: v1
kind: List
items:
  - &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: default-strategy}
    spec: &one
      template:
        spec: &user
          containers: [&app {name: app, image: app, volumeMounts: [&data {name: data, mountPath: /data}]}]
          volumes: [&claim {name: data, persistentVolumeClaim: {claimName: one-node}}]
  - {<<: *deployment, metadata: {name: half-unavailable}, spec: {<<: *one, strategy: {rollingUpdate: {maxUnavailable: 50%}}}}
  - {<<: *deployment, metadata: {name: replicas}, spec: {<<: *one, replicas: 3, strategy: {type: Recreate}}}
  - {<<: *deployment, kind: DaemonSet, metadata: {name: every-node}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: parallel}, spec: {<<: *one, parallelism: 2}}
  - <<: *deployment
    metadata: {name: one-pod-on-one-node}
    spec: {template: {spec: {<<: *user, nodeName: a, volumes: [{name: data, persistentVolumeClaim: {claimName: one-pod}}]}}}
  - {<<: *deployment, metadata: {name: quiet-recreate}, spec: {<<: *one, strategy: {type: Recreate}}}
  - {<<: *deployment, metadata: {name: quiet-no-surge}, spec: {<<: *one, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}}}}
  - {<<: *deployment, metadata: {name: quiet-no-share-of-surge}, spec: {<<: *one, strategy: {rollingUpdate: {maxSurge: 0%}}}}
  - {<<: *deployment, metadata: {name: quiet-one-unavailable}, spec: {<<: *one, strategy: {rollingUpdate: {maxUnavailable: 1}}}}
  - {<<: *deployment, metadata: {name: quiet-scaled-to-zero}, spec: {<<: *one, replicas: 0}}
  - {<<: *deployment, kind: StatefulSet, metadata: {name: quiet-stateful-set}}
  - {<<: *deployment, metadata: {name: quiet-named-node}, spec: {template: {spec: {<<: *user, nodeSelector: {kubernetes.io/hostname: a}}}}}
  - <<: *deployment
    metadata: {name: quiet-affinity}
    spec:
      replicas: 2
      template: {spec: {<<: *user, affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}}}
  - {<<: *deployment, metadata: {name: quiet-shared}, spec: {template: {spec: {<<: *user, volumes: [{name: data, persistentVolumeClaim: {claimName: shared}}]}}}}
  - {<<: *deployment, metadata: {name: quiet-node-disk}, spec: {template: {spec: {<<: *user, volumes: [&lvm {name: data, persistentVolumeClaim: {claimName: lvm}}]}}}}
  - {<<: *deployment, metadata: {name: quiet-by-hand}, spec: {template: {spec: {<<: *user, volumes: [{name: data, persistentVolumeClaim: {claimName: by-hand}}]}}}}
  - {<<: *deployment, metadata: {name: quiet-unknown}, spec: {template: {spec: {<<: *user, volumes: [{name: data, persistentVolumeClaim: {claimName: other}}]}}}}

  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: twice}
    spec: {containers: [{<<: *app, volumeMounts: [*data, {name: logs, mountPath: /logs}]}], volumes: &twice [*claim, {<<: *claim, name: logs}]}
  - {<<: *pod, metadata: {name: quiet-second-volume-unused}, spec: {<<: *user, volumes: *twice}}
  - {<<: *pod, metadata: {name: rewrite}, spec: {<<: *user, securityContext: {fsGroup: 1}}}
  - {<<: *pod, metadata: {name: quiet-on-mismatch}, spec: {<<: *user, securityContext: {fsGroup: 1, fsGroupChangePolicy: OnRootMismatch}}}

  - <<: *pod
    metadata: {name: postgres}
    spec: &postgres
      volumes: [*claim]
      containers: [&db {name: db, image: "postgres:16-alpine", volumeMounts: [&pgdata {name: data, mountPath: /var/lib/postgresql/data/}]}]
  - {<<: *pod, metadata: {name: postgres-as-its-user}, spec: {<<: *postgres, securityContext: {runAsUser: 70}}}
  - {<<: *pod, metadata: {name: postgres-with-unread-settings}, spec: {<<: *postgres, containers: [{<<: *db, envFrom: [{secretRef: {name: db}}]}]}}
  - {<<: *pod, metadata: {name: postgres-by-command}, spec: {<<: *postgres, containers: [{<<: *app, command: [postgres, -D, /data]}]}}
  - {<<: *pod, metadata: {name: mysql}, spec: {<<: *postgres, containers: [&mysql {name: db, image: "mysql:5.7", volumeMounts: [{name: data, mountPath: /var/lib/mysql}]}]}}
  - {<<: *pod, metadata: {name: kafka}, spec: {<<: *postgres, containers: [{<<: *app, image: apache/kafka, env: [{name: KAFKA_LOG_DIRS, value: /data}]}]}}
  - {<<: *pod, metadata: {name: quiet-one-level-down}, spec: {<<: *postgres, containers: [{<<: *db, env: [{name: PGDATA, value: /var/lib/postgresql/data/pg}]}]}}
  - {<<: *pod, metadata: {name: quiet-sub-path}, spec: {<<: *postgres, containers: [{<<: *db, volumeMounts: [{<<: *pgdata, subPath: pg}]}]}}
  - {<<: *pod, metadata: {name: quiet-mounted-higher}, spec: {<<: *postgres, containers: [{<<: *db, volumeMounts: [{name: data, mountPath: /var/lib/postgresql}]}]}}
  - {<<: *pod, metadata: {name: quiet-client}, spec: {<<: *postgres, containers: [{<<: *db, command: [pg_dump, -U, postgres]}]}}
  - {<<: *pod, metadata: {name: quiet-other-vendor}, spec: {<<: *postgres, containers: [{<<: *db, image: chainguard/postgres}]}}
  - {<<: *pod, metadata: {name: quiet-xfs}, spec: {<<: *postgres, volumes: [*lvm]}}
  - {<<: *pod, metadata: {name: quiet-used-disk}, spec: {<<: *postgres, volumes: [{name: data, persistentVolumeClaim: {claimName: bound}}]}}
  - {<<: *pod, metadata: {name: quiet-removed}, spec: {<<: *postgres, initContainers: [{<<: *app, command: [rmdir, /data/lost+found]}]}}
  - {<<: *pod, metadata: {name: quiet-mysql-8}, spec: {<<: *postgres, containers: [{<<: *mysql, image: "mysql:8.4"}]}}
  - {<<: *pod, metadata: {name: quiet-mysql-ignores}, spec: {<<: *postgres, containers: [{<<: *mysql, args: [--ignore-db-dir=x]}]}}
