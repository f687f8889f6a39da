apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: not-allowed}, spec: {volumes: [{name: v, hostPath: {path: /etc}}], containers: [&app {name: app, image: app, volumeMounts: [{name: v, mountPath: /v}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: writable}, spec: {volumes: [{name: v, hostPath: {path: /var/log, type: Directory}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: socket}, spec: {volumes: [{name: v, hostPath: {path: /var/run/docker.sock, type: Socket}}], containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /v, readOnly: true}]}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: no-type}, spec: {volumes: [{name: v, hostPath: {path: /srv/cache}}], containers: [*app]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: quiet-allowed}, spec: {volumes: [{name: v, hostPath: {path: /srv/cache, type: Directory}}], containers: [*app]}}
