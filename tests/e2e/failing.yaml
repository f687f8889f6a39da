# Pods that fail, for `explain pod/NAME`, with the storage and variables of lab/cases.py and no webhook in their way.
#   explain/when:  text that the Pod's status or events hold once it has failed; by default, an exit code
#   explain/code:  the code of the first cause; `none` where no volume is to blame
#   explain/says:  words, separated by `|`, that the first lines must hold
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {id_rsa: $SSH_KEY}
stringData: {password: hunter2-swordfish, path: /tmp/hunter2-swordfish/key}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: files}
data: {app.yml: "port: 80", run.sh: "#!/bin/sh\nexit 0\n"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: no-class}
spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: missing-secret
      annotations: {explain/when: FailedMount, explain/code: missing-object, explain/says: 'Secret "absent"|does not exist'}
    spec: &pod
      terminationGracePeriodSeconds: 0
      containers: [&app {name: app, image: "lab.test/busybox:root", command: ["true"], volumeMounts: [{name: v, mountPath: /data}]}]
      volumes: [{name: v, secret: {secretName: absent}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: missing-key
      annotations: {explain/when: FailedMount, explain/code: missing-key, explain/says: 'key "app.yaml"|ConfigMap "files"|"app.yml"'}
    spec: {<<: *pod, volumes: [{name: v, configMap: {name: files, items: [{key: app.yaml, path: app.yaml}]}}]}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: missing-key-for-a-variable
      annotations: {explain/when: CreateContainerConfigError, explain/code: missing-key, explain/says: 'key "passwd"|Secret "login"'}
    spec:
      <<: *pod
      containers: [{<<: *app, env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: passwd}}}]}]
      volumes: &scratch [{name: v, emptyDir: {}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: missing-claim
      annotations: {explain/when: Unschedulable, explain/code: missing-claim, explain/says: 'claim "absent"|does not exist'}
    spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: unbound-claim
      annotations: {explain/when: Unschedulable, explain/code: unbound-claim, explain/says: 'claim "no-class"|StorageClass "fast"'}
    spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: no-class}}]}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: host-path-type
      annotations: {explain/when: FailedMount, explain/code: host-path-type, explain/says: '/run/lab-absent.sock|socket'}
    spec: {<<: *pod, volumes: [{name: v, hostPath: {path: /run/lab-absent.sock, type: Socket}}]}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: medium
      annotations: {explain/when: FailedMount, explain/code: mount-failed, explain/says: 'medium|Memory'}
    spec: {<<: *pod, volumes: [{name: v, emptyDir: {medium: memory}}]}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: sub-path-variable
      annotations: {explain/when: CreateContainerConfigError, explain/code: sub-path, explain/says: 'POD_NAME|subPathExpr'}
    spec: {<<: *pod, containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /data, subPathExpr: $(POD_NAME)}]}], volumes: *scratch}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: sub-path-over-a-file
      annotations: {explain/when: StartError, explain/code: sub-path, explain/says: 'subPath "group"|ConfigMap "files"'}
    spec:
      <<: *pod
      containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /etc/group, subPath: group}]}]
      volumes: &files [{name: v, configMap: {name: files}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: sub-path-is-a-folder
      annotations: {explain/code: sub-path, explain/says: 'subPath "app.yaml"|folder'}
    spec:
      <<: *pod
      containers: [{<<: *app, command: [cat, /etc/app.yaml], volumeMounts: [{name: v, mountPath: /etc/app.yaml, subPath: app.yaml}]}]
      volumes: *files

  - apiVersion: v1
    kind: Pod
    metadata:
      name: absent-file
      annotations: {explain/code: absent-file, explain/says: '/data/app.yaml|"app.yml"'}
    spec: {<<: *pod, containers: [{<<: *app, command: [cat, /data/app.yaml]}], volumes: *files}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: locked-out
      annotations: {explain/code: cannot-read, explain/says: 'cannot read|0400|fsGroup'}
    spec:
      <<: *pod
      securityContext: &user {runAsUser: 1000, runAsGroup: 1000}
      containers: [{<<: *app, command: [cat, /data/password]}]
      volumes: &closed [{name: v, secret: {secretName: login, defaultMode: 0400}}]

  # Only the log or the image shows this: the Pod names no user.
  - apiVersion: v1
    kind: Pod
    metadata:
      name: locked-out-by-the-image
      annotations: {explain/code: cannot-read, explain/says: '/data/password|0400|fsGroup'}
    spec: {<<: *pod, containers: [{<<: *app, image: "10.200.0.1:5000/tools:other-group", command: [cat, /data/password]}], volumes: *closed}

  # And only the Pod shows this: the program hides its error.
  - apiVersion: v1
    kind: Pod
    metadata:
      name: locked-out-in-silence
      annotations: {explain/code: cannot-read, explain/says: 'cannot read|0400|fsGroup'}
    spec:
      <<: *pod
      securityContext: *user
      containers: [{<<: *app, command: [sh, -c, "cat /data/password 2>/dev/null || { echo cannot log in; exit 1; }"]}]
      volumes: *closed

  - apiVersion: v1
    kind: Pod
    metadata:
      name: disk-of-root
      annotations: {explain/code: cannot-write, explain/says: 'claim "disk"|fsGroup: 1000|OnRootMismatch'}
    spec:
      <<: *pod
      securityContext: *user
      containers: [{<<: *app, command: [touch, /data/db]}]
      volumes: [{name: v, persistentVolumeClaim: {claimName: disk}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: read-only-root
      annotations: {explain/code: read-only-root, explain/says: '/tmp|readOnlyRootFilesystem|emptyDir'}
    spec: {<<: *pod, containers: [{<<: *app, command: [mktemp], securityContext: {readOnlyRootFilesystem: true}}], volumes: *scratch}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: read-only-mount
      annotations: {explain/code: read-only-mount, explain/says: '/data|read-only|emptyDir'}
    spec: {<<: *pod, containers: [{<<: *app, command: [sh, -c, "echo a >>/data/app.yml"]}], volumes: *files}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: script
      annotations: {explain/when: StartError, explain/code: cannot-run, explain/says: '/data/run.sh|0644|0755'}
    spec: {<<: *pod, containers: [{<<: *app, command: [/data/run.sh]}], volumes: *files}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: script-as-a-probe
      annotations: {explain/when: Unhealthy, explain/code: cannot-run, explain/says: '/data/run.sh|0644|0755'}
    spec:
      <<: *pod
      containers: [{<<: *app, command: [sleep, inf], readinessProbe: {exec: {command: [sh, -c, /data/run.sh]}, periodSeconds: 2}}]
      volumes: *files

  - apiVersion: v1
    kind: Pod
    metadata:
      name: hidden-program
      annotations: {explain/when: StartError, explain/code: hidden-files, explain/says: '/bin|hides'}
    spec: {<<: *pod, containers: [{<<: *app, command: [/bin/true], volumeMounts: [{name: v, mountPath: /bin}]}], volumes: *files}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: mount-in-a-read-only-mount
      annotations: {explain/when: StartError, explain/code: mount-point, explain/says: '/data/inner|read-only'}
    spec:
      <<: *pod
      containers: [{<<: *app, volumeMounts: [{name: v, mountPath: /data, readOnly: true}, {name: w, mountPath: /data/inner}]}]
      volumes: [{name: v, emptyDir: {}}, {name: w, emptyDir: {}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: full
      annotations: {explain/code: volume-full, explain/says: 'volume "v"|1Mi'}
    spec:
      <<: *pod
      containers: [{<<: *app, command: [dd, if=/dev/zero, of=/data/big, bs=1M, count=3]}]
      volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 1Mi}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: evicted
      annotations: {explain/when: '"reason": "Evicted"', explain/code: evicted, explain/says: 'volume "v"|sizeLimit|1Mi'}
    spec:
      <<: *pod
      containers: [{<<: *app, command: [sh, -c, "dd if=/dev/zero of=/data/big bs=1M count=3 && exec sleep inf"]}]
      volumes: [{name: v, emptyDir: {sizeLimit: 1Mi}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: no-token
      annotations: {explain/code: no-token, explain/says: 'token|automountServiceAccountToken'}
    spec:
      <<: *pod
      automountServiceAccountToken: false
      containers: [{<<: *app, command: [cat, /var/run/secrets/kubernetes.io/serviceaccount/token]}]
      volumes: *scratch

  - apiVersion: v1
    kind: Pod
    metadata:
      name: key-too-open
      annotations: {explain/code: key-refused, explain/says: '/data/id_rsa|too open|0644'}
    spec:
      <<: *pod
      containers: [{<<: *app, image: "10.200.0.1:5000/tools:root", command: [ssh-keygen, -y, -f, /data/id_rsa]}]
      volumes: &open [{name: v, secret: {secretName: login}}]

  - apiVersion: v1
    kind: Pod
    metadata:
      name: lost-and-found
      annotations: {explain/code: data-folder, explain/says: 'lost+found|folder inside'}
    spec:
      <<: *pod
      securityContext: {runAsUser: 999, fsGroup: 999}
      containers: [{<<: *app, image: "10.200.0.1:5000/postgres:15", command: [/usr/lib/postgresql/15/bin/initdb, /data]}]
      volumes:
        - name: v
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], storageClassName: $NAMESPACE-ext4, resources: {requests: {storage: 1Gi}}}

  # Its log, and its termination message, put a Secret's value where a path would be.
  - apiVersion: v1
    kind: Pod
    metadata:
      name: logs-its-secret
      annotations: {explain/code: read-only-root, explain/says: '/tmp'}
    spec:
      <<: *pod
      containers:
        - <<: *app
          command: [sh, -c, 'cat /data/password; echo; mkdir -p "$(cat /data/path)"']
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {readOnlyRootFilesystem: true}
      volumes: *open

  # No volume is to blame for the rest, though the open secret draws a finding.
  - apiVersion: v1
    kind: Pod
    metadata:
      name: own-fault
      annotations: {explain/code: none, explain/says: 'No volume|code 3'}
    spec:
      <<: *pod
      containers: [{<<: *app, command: [sh, -c, 'echo "FATAL: permission denied for database shop, password $(cat /data/password)"; exit 3']}]
      volumes: *open

  - apiVersion: v1
    kind: Pod
    metadata:
      name: file-of-the-image
      annotations: {explain/code: none, explain/says: No volume}
    spec: {<<: *pod, securityContext: *user, containers: [{<<: *app, command: [cat, /etc/absent]}], volumes: *open}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: no-image
      annotations: {explain/when: ErrImageNeverPull, explain/code: none, explain/says: 'No volume|image'}
    spec:
      <<: *pod
      securityContext: *user
      containers: [{<<: *app, image: "lab.test/absent:1", imagePullPolicy: Never}]
      volumes: *closed

  - apiVersion: v1
    kind: Pod
    metadata:
      name: too-large
      annotations: {explain/when: Unschedulable, explain/code: none, explain/says: 'No volume|Insufficient cpu'}
    spec: {<<: *pod, containers: [{<<: *app, resources: {requests: {cpu: 1000}}}], volumes: *open}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: healthy
      annotations: {explain/when: '"ready": true', explain/code: none, explain/says: 'No volume|running and ready'}
    spec: {<<: *pod, containers: [{<<: *app, command: [sh, -c, "cat /data/optional; exec sleep inf"]}], volumes: *open}
