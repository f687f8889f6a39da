# A policy that uses every key. `volwarden check --policy`, `serve --policy` and the chart's `policy` value all take it.
level: safe
rules: {host-path: deny, sub-path: ignore}
secretMode: "0640"
fsGroup:
  default: 65534
  images: {"postgres:*alpine*": 70, postgres: 999, "corp.example/*": never}
  provisioners: [disks.corp.example]
  ranges: [{min: 1, max: 65535}]
images:
  registries: [registry.corp.example, docker.io/library]
  mirrors: {docker.io: mirror.corp.example/hub}
  wait: 2s
hostPaths: [{prefix: /var/log, readOnly: true}]
volumeTypes: [configMap, secret, projected, downwardAPI, emptyDir, persistentVolumeClaim, hostPath]
workloads: [{group: corp.example, kind: Worker, template: /spec/template}]
overrides:
  - {namespaces: ["monitoring-*"], serviceAccounts: [node-exporter], rules: {host-path: ignore}}
  - namespaces: [logging]
    selector: {app: collector}
    images: [corp.example/collector]
    hostPaths: [{prefix: /var/lib/collector}]
    reason: keeps its read positions on the node
    expires: 2030-06-30
