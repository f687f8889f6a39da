apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: removed}, spec: {volumes: [{name: v, glusterfs: {path: a}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: deprecated}, spec: {volumes: [{name: v, gcePersistentDisk: {pdName: a}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: not-allowed}, spec: {volumes: [{name: v, nfs: {server: a, path: /}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-allowed}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [*app]}}
