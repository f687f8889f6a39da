apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: field}, spec: {volumes: [{name: v, downwardAPI: {items: [{path: node, fieldRef: {fieldPath: spec.nodeName}}]}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: resource}, spec: {volumes: [{name: v, downwardAPI: {items: [{path: gpu, resourceFieldRef: {containerName: app, resource: limits.gpu}}]}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: no-container}, spec: {volumes: [{name: v, downwardAPI: {items: [{path: cpu, resourceFieldRef: {resource: limits.cpu}}]}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-label}, spec: {volumes: [{name: v, downwardAPI: {items: [{path: app, fieldRef: {fieldPath: "metadata.labels['app']"}}]}}], containers: [*app]}}
