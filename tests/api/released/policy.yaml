# Frozen: the example policy of release 0.1.0. Never edit it.
level: safe
rules: {host-path: deny, sub-path: ignore}
secretMode: "0640"
fsGroup:
  default: 65532
  images: {postgres: 999}
  ranges: [{min: 1, max: 65535}]
hostPaths: [{prefix: /var/log, readOnly: true}]
volumeTypes: [configMap, secret, projected, downwardAPI, emptyDir, persistentVolumeClaim, hostPath]
overrides:
  - {namespaces: ["monitoring-*"], serviceAccounts: [node-exporter], rules: {host-path: ignore}}
