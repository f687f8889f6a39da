{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {KEY: a, odd-name: b}}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: key-in-volume}, spec: {volumes: [{name: v, configMap: {name: conf, items: [{key: other, path: a}]}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: key-in-env}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [{<<: *app, env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: other}}}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-optional}, spec: {volumes: [{name: v, configMap: {name: conf, optional: true, items: [{key: other, path: a}]}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-not-among-the-files}, spec: {volumes: [{name: v, configMap: {name: elsewhere}}], containers: [*app]}}
