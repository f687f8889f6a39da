{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: block}, spec: {accessModes: [ReadWriteOnce], volumeMode: Block}}
---
apiVersion: v1
kind: Pod
metadata: {name: repeated-key}
spec:
  containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
  volumes: [{name: data, emptyDir: {}}]
  volumes: []
  hostname: a
  hostname: b
---
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: renamed}
    spec:
      containers: [&app {name: app, image: app, volumeMounts: [&data {name: data, mountPath: /data}]}]
      volumes: [{name: files, emptyDir: {}}]
  - {<<: *pod, metadata: {name: device}, spec: {containers: [{name: app, image: app, volumeDevices: [{name: disk, devicePath: /dev/x}]}]}}
  - {<<: *pod, metadata: {name: repeated-name}, spec: {containers: [*app], volumes: [&scratch {name: data, emptyDir: {}}, *scratch]}}
  - {<<: *pod, metadata: {name: invalid-name}, spec: {containers: [*app], volumes: [*scratch, {name: tls.crt, emptyDir: {}}]}}
  - {<<: *pod, metadata: {name: secret-by-name}, spec: {containers: [*app], volumes: [{name: data, secret: {name: tls}}]}}
  - {<<: *pod, metadata: {name: claim-by-name}, spec: {containers: [*app], volumes: [{name: data, persistentVolumeClaim: {name: db}}]}}
  - {<<: *pod, metadata: {name: no-path}, spec: {volumes: [*scratch], containers: [{<<: *app, volumeMounts: [{name: data}]}]}}
  - {<<: *pod, metadata: {name: absolute-sub-path}, spec: {volumes: [*scratch], containers: [{<<: *app, volumeMounts: [{<<: *data, subPath: /a}]}]}}
  - {<<: *pod, metadata: {name: both-sub-paths}, spec: {volumes: [*scratch], containers: [{<<: *app, volumeMounts: [{<<: *data, subPath: a, subPathExpr: b}]}]}}
  - {<<: *pod, metadata: {name: bidirectional}, spec: {volumes: [*scratch], containers: [&both-ways {<<: *app, volumeMounts: [{<<: *data, mountPropagation: Bidirectional}]}]}}
  - {<<: *pod, metadata: {name: unknown-propagation}, spec: {volumes: [*scratch], containers: [{<<: *app, volumeMounts: [{<<: *data, mountPropagation: shared}]}]}}
  - {<<: *pod, metadata: {name: fs-group-on-container}, spec: {volumes: [*scratch], containers: [{<<: *app, securityContext: {fsGroup: 1}}]}}
  - {<<: *pod, metadata: {name: read-only-root-on-pod}, spec: {volumes: [*scratch], containers: [*app], securityContext: {readOnlyRootFilesystem: true}}}
  - {<<: *pod, metadata: {name: mounted-block}, spec: {containers: [*app], volumes: [&block {name: data, persistentVolumeClaim: {claimName: block}}]}}
  - {<<: *pod, metadata: {name: misspelt-skip, annotations: {volwarden/skip: "host-path, subpath"}}, spec: {containers: [*app], volumes: [*scratch]}}
  - {<<: *pod, metadata: {name: quiet-privileged}, spec: {volumes: [*scratch], containers: [{<<: *both-ways, securityContext: {privileged: true}}]}}
  - {<<: *pod, metadata: {name: quiet-unused-volume}, spec: {volumes: [*scratch], containers: [{name: app, image: app}]}}
  - {<<: *pod, metadata: {name: quiet-device}, spec: {volumes: [*block], containers: [{name: app, image: app, volumeDevices: [{name: data, devicePath: /dev/x}]}]}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: quiet-claim-template}
    spec: &claims {template: {spec: {containers: [*app]}}, volumeClaimTemplates: [{metadata: {name: data}}]}
  - {apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, metadata: {name: quiet-custom-claim-template}, spec: *claims}
  - {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: custom-resource}, spec: {template: {spec: {containers: [*app]}}}}
