apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {}
  initContainers: [&base {name: a, securityContext: {runAsUser: 7}, volumeMounts: [{name: s, mountPath: /s}]}]
  containers:
    - <<: *base
      name: b
      volumeMounts: [{name: s, mountPath: /s}, {name: d, mountPath: /s/}, ]
  volumes:
    - {name: s, secret: {secretName: s, defaultMode: 0o644}}
    - {name: d, downwardAPI: {items: [{path: cpu, resourceFieldRef: {resource: limits.cpu}}]}}
