# What the rules say that the kubelet does. Each Pod runs with no webhook, in an image whose /var/run is a link to /run.
#
#   claim/rule    the rule that `check --level strict` must report for the Pod
#   claim/fails   words of the event or status with which it must fail to start; without this, its script must succeed
apiVersion: v1
kind: ConfigMap
metadata: {name: one}
data: {key: one, odd-name: one}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: two}
data: {key: two}
---
# The test changes this once the Pod has started.
apiVersion: v1
kind: ConfigMap
metadata: {name: changing}
data: {key: old}
---
kind: Pod
metadata: {name: sub-path-and-env-go-stale, annotations: {claim/rule: sub-path config-data}}
spec:
  containers:
    - args: ['until grep new /whole/key; do sleep 0.2; done; grep old /file && test "$KEY" = old']
      env: [{name: KEY, valueFrom: {configMapKeyRef: {name: changing, key: key}}}]
      volumeMounts: [{name: a, mountPath: /whole}, {name: b, mountPath: /file, subPath: key}]
  volumes: [{name: a, configMap: {name: changing}}, {name: b, configMap: {name: changing}}]
---
kind: Pod
metadata: {name: sub-path-without-key-is-a-folder, annotations: {claim/rule: sub-path}}
spec:
  containers: [{args: [test -d /file], volumeMounts: [{name: a, mountPath: /file, subPath: absent}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: mount-hides-folder, annotations: {claim/rule: hidden-directory}}
spec:
  containers: [{args: [test ! -L /var/run], volumeMounts: [{name: a, mountPath: /var}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: mount-over-etc, annotations: {claim/rule: hidden-directory, claim/fails: read-only file system}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /etc}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: mount-hides-command, annotations: {claim/rule: hidden-directory, claim/fails: no such file}}
spec:
  containers: [{command: [/app/true], volumeMounts: [{name: a, mountPath: /app}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: missing-key-blocks, annotations: {claim/rule: missing-reference, claim/fails: non-existent config key}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, configMap: {name: one, items: [{key: key, path: key}, {key: absent, path: absent}]}}]
---
kind: Pod
metadata: {name: missing-env-key-blocks, annotations: {claim/rule: missing-reference, claim/fails: find key absent}}
spec:
  containers: [{env: [{name: KEY, valueFrom: {configMapKeyRef: {name: one, key: absent}}}]}]
---
kind: Pod
metadata: {name: unmounted-volume-blocks-nothing, annotations: {claim/rule: ""}}
spec:
  containers: [{args: ["true"]}]
  volumes: [{name: a, configMap: {name: one, items: [{key: absent, path: absent}]}}]
---
kind: Pod
metadata: {name: last-source-wins, annotations: {claim/rule: path-collision}}
spec:
  containers: [{args: [grep two /a/key], volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, projected: {sources: [{configMap: {name: one}}, {configMap: {name: two}}]}}]
---
kind: Pod
metadata: {name: file-where-a-folder-goes, annotations: {claim/rule: path-collision, claim/fails: SetUp failed}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, configMap: {name: one, items: [{key: key, path: x}, {key: key, path: x/y}]}}]
---
kind: Pod
metadata: {name: later-mount-hides-its-twin, annotations: {claim/rule: projected-merge}}
spec:
  containers:
    - args: [grep two /a/key && test ! -e /a/odd-name]
      volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a/}]
  volumes: [{name: a, configMap: {name: one}}, {name: b, configMap: {name: two}}]
---
kind: Pod
metadata: {name: nested-mount-hides-top-name, annotations: {claim/rule: path-collision}}
spec:
  containers: [{args: [test ! -e /a/d/key], volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a/d/work}]}]
  volumes: [{name: a, configMap: {name: one, items: [{key: key, path: d/key}]}}, {name: b, emptyDir: {sizeLimit: 1Mi}}]
---
kind: Pod
metadata: {name: file-inside-read-only, annotations: {claim/rule: path-collision sub-path, claim/fails: not a directory}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a/new, subPath: key}]}]
  volumes: [{name: a, configMap: {name: one}}, {name: b, configMap: {name: two}}]
---
kind: Pod
metadata: {name: file-over-a-key, annotations: {claim/rule: path-collision sub-path, claim/fails: not a directory}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a/key, subPath: key}]}]
  volumes: [{name: a, configMap: {name: one}}, {name: b, configMap: {name: two}}]
---
kind: Pod
metadata: {name: mount-inside-sub-path, annotations: {claim/rule: path-collision sub-path, claim/fails: read-only file system}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a, subPath: d}, {name: b, mountPath: /a/work}]}]
  volumes: [{name: a, configMap: {name: one, items: [{key: key, path: d/key}]}}, {name: b, emptyDir: {sizeLimit: 1Mi}}]
---
kind: Pod
metadata: {name: mount-inside-read-only-empty-dir, annotations: {claim/rule: path-collision, claim/fails: read-only file system}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a, readOnly: true}, {name: b, mountPath: /a/conf}]}]
  volumes: [{name: a, emptyDir: {sizeLimit: 1Mi}}, {name: b, configMap: {name: one}}]
---
kind: Pod
metadata: {name: token-under-run-secrets, annotations: {claim/rule: path-collision, claim/fails: read-only file system}}
spec:
  automountServiceAccountToken: true
  containers: [{volumeMounts: [{name: a, mountPath: /run/secrets}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: token-under-var-run-secrets, annotations: {claim/rule: ""}}
spec:
  automountServiceAccountToken: true
  containers: [{args: [cat /var/run/secrets/*/*/token], volumeMounts: [{name: a, mountPath: /var/run/secrets}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: decimal-mode, annotations: {claim/rule: mode-typo}}
spec:
  containers: [{args: ['test "$(stat -Lc %a /a/key)" = 620'], volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, configMap: {name: one, defaultMode: 400}}]
---
kind: Pod
metadata: {name: command-without-execute, annotations: {claim/rule: fs-group, claim/fails: permission denied}}
spec:
  containers: [{command: [/a/key], volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, configMap: {name: one}}]
---
kind: Pod
metadata: {name: misspelt-medium, annotations: {claim/rule: empty-dir, claim/fails: unknown storage medium}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, emptyDir: {medium: memory, sizeLimit: 1Mi}}]
---
kind: Pod
metadata: {name: memory-is-as-large-as-the-node, annotations: {claim/rule: empty-dir}}
spec:
  containers: [{args: ['test "$(stat -fc %b /a)" -gt 250000'], volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, emptyDir: {medium: Memory}}]
---
kind: Pod
metadata: {name: memory-limit-beats-size-limit, annotations: {claim/rule: empty-dir}}
spec:
  containers:
    - args: ['test "$(df -m /a | awk "NR > 1 {print \$2}")" = 64']
      resources: {limits: {memory: 64Mi}}
      volumeMounts: [{name: a, mountPath: /a}]
  volumes: [{name: a, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]
---
kind: Pod
metadata: {name: untyped-host-path-is-made, annotations: {claim/rule: host-path}}
spec:
  containers: [{args: [test -d /a], volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, hostPath: {path: $FOLDER/absent}}]
---
# The test listens on this socket, and must hear from the Pod.
kind: Pod
metadata: {name: read-only-socket-works, annotations: {claim/rule: host-path}}
spec:
  containers: [{args: [logger through-a-read-only-mount], volumeMounts: [{name: a, mountPath: /dev/log, readOnly: true}]}]
  volumes: [{name: a, hostPath: {path: $FOLDER/socket, type: Socket}}]
---
kind: Pod
metadata: {name: dead-type-never-starts, annotations: {claim/rule: volume-type, claim/fails: no volume plugin matched}}
spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, glusterfs: {endpoints: storage, path: a}}]
---
kind: Pod
metadata: {name: shell-cannot-read-the-name, annotations: {claim/rule: config-data}}
spec:
  containers: [{args: ['test "$key" = one && test "$odd-name" = -name'], envFrom: [{configMapRef: {name: one}}]}]
