{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {KEY: a, odd-name: b}}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: same-file}, spec: {volumes: [{name: v, projected: {sources: [{configMap: {name: conf}}, {secret: {name: s, items: [{key: a, path: KEY}]}}]}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: same-mount}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v/}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: inside-read-only}, spec: {volumes: [{name: v, configMap: {name: conf}}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v/a, subPath: KEY}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: hides-file}, spec: {volumes: [{name: v, configMap: {name: conf}}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v/KEY}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: run-link}, spec: {volumes: [{name: v, secret: {secretName: s}}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /run/secrets}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-nested}, spec: {volumes: [{name: v, emptyDir: {}}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v/a, subPath: a}]}]}}
