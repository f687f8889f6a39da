{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {key: a}}
---
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: stale}
    spec:
      containers: [{name: app, image: app, volumeMounts: [{name: conf, mountPath: /etc/key, subPath: key}]}]
      volumes: &conf [{name: conf, configMap: {name: conf}}]
  - {<<: *pod, metadata: {name: no-file}, spec: {volumes: *conf, containers: [{name: app, image: app, volumeMounts: [{name: conf, mountPath: /a, subPath: a}]}]}}
  - <<: *pod
    metadata: {name: unset}
    spec: &logs
      volumes: [{name: logs, emptyDir: {}}]
      containers: [&logger {name: app, image: app, volumeMounts: [{name: logs, mountPath: /logs, subPathExpr: by-pod/$(POD)}]}]
  - {<<: *pod, metadata: {name: empty}, spec: {<<: *logs, containers: [{<<: *logger, env: [{name: POD}]}]}}
  - {<<: *pod, metadata: {name: not-among-the-keys}, spec: {<<: *logs, containers: [{<<: *logger, envFrom: [{configMapRef: {name: conf}}]}]}}
  - {<<: *pod, metadata: {name: quiet-field}, spec: {<<: *logs, containers: [{<<: *logger, env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}}
  - {<<: *pod, metadata: {name: quiet-unread-keys}, spec: {<<: *logs, containers: [{<<: *logger, envFrom: [{secretRef: {name: other}}]}]}}
  - <<: *pod
    metadata: {name: quiet-escape-and-service}
    spec: {<<: *logs, containers: [{<<: *logger, volumeMounts: [{name: logs, mountPath: /logs, subPathExpr: $$(A)/$(DB_SERVICE_HOST)}]}]}
