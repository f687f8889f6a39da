apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: unbounded-disk}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: unbounded-memory}, spec: {volumes: [{name: v, emptyDir: {medium: Memory}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: above-limit}, spec: {volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 1Gi}}], containers: [{<<: *app, resources: {limits: {memory: 64Mi}}}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: medium}, spec: {volumes: [{name: v, emptyDir: {medium: memory}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: megabytes}, spec: {volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 64MB}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: thousandths}, spec: {volumes: [{name: v, emptyDir: {sizeLimit: 64m}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: no-unit}, spec: {volumes: [{name: v, emptyDir: {sizeLimit: 64}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-decimal}, spec: {volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 64M}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-bounded-by-limit}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [{<<: *app, resources: {limits: {ephemeral-storage: 1Gi}}}]}}
