{apiVersion: v1, kind: ConfigMap, metadata: {name: loads}, data: {nginx.conf: "load_module modules/js.so;\nhttp { include /etc/nginx/mime.types; }"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: whole}, data: {nginx.conf: "# include koi-utf;\nhttp { include mime.types; include conf.d/*.conf; }", mime.types: ""}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {default.conf: ""}}
---
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: loaded-files}
    spec: &nginx
      containers: [&app {name: app, image: "nginx:1.27", volumeMounts: [{name: conf, mountPath: /etc/nginx}]}]
      volumes: [{name: conf, configMap: {name: loads}}]
  - {<<: *pod, metadata: {name: main-file}, spec: &site {<<: *nginx, volumes: [{name: conf, configMap: {name: site}}]}}
  - {<<: *pod, metadata: {name: system}, spec: {<<: *site, containers: [{<<: *app, volumeMounts: [{name: conf, mountPath: /etc}]}]}}
  - {<<: *pod, metadata: {name: command}, spec: {<<: *site, containers: [{<<: *app, command: [/app/server], volumeMounts: [{name: conf, mountPath: /app}]}]}}
  - {<<: *pod, metadata: {name: authorities}, spec: {<<: *site, containers: [{<<: *app, volumeMounts: [{name: conf, mountPath: /etc/ssl/certs}]}]}}
  - {<<: *pod, metadata: {name: quiet-all-supplied}, spec: {<<: *nginx, volumes: [{name: conf, configMap: {name: whole}}]}}
  - {<<: *pod, metadata: {name: quiet-unread}, spec: {<<: *nginx, volumes: [{name: conf, configMap: {name: other}}]}}
  - {<<: *pod, metadata: {name: quiet-drop-in-folder}, spec: {<<: *site, containers: [{<<: *app, volumeMounts: [{name: conf, mountPath: /etc/nginx/conf.d}]}]}}
  - {<<: *pod, metadata: {name: quiet-other-main-file}, spec: {<<: *site, containers: [{<<: *app, command: [nginx, -c, /etc/nginx/default.conf]}]}}
  - {<<: *pod, metadata: {name: quiet-other-program}, spec: {<<: *site, containers: [{<<: *app, image: app}]}}
