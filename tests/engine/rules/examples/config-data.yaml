{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {KEY: a, odd-name: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf-7h5b9kt2mf}, data: {KEY: a}}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: mutable}, spec: {volumes: [{name: v, configMap: {name: conf-7h5b9kt2mf}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: shell-name}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [{<<: *app, envFrom: [{configMapRef: {name: conf}}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: drift}, spec: {volumes: [{name: v, configMap: {name: conf}}], containers: [{<<: *app, env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: KEY}}}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-only-files}, spec: {volumes: [{name: v, configMap: {name: conf}}], containers: [*app]}}
