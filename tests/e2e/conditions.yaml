# A case for each condition of the four mutations that lab/cases.yaml lacks, written in the same way.
apiVersion: v1
kind: Secret
metadata: {name: tls}
stringData: {tls.key: key, hook.sh: "#!/bin/sh\ntrue\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {app.conf: conf, start.sh: "#!/bin/sh\ncat /etc/app/tls.key\n"}
---
# Root that cannot switch user owns the file, and needs no fsGroup. So the disk is no obstacle.
apiVersion: v1
kind: Pod
metadata:
  name: root-without-setgid
  annotations: {case/safe: works closed, case/strict: works closed}
spec:
  restartPolicy: Never
  containers:
    - name: app
      image: lab.test/busybox:root
      securityContext: {runAsUser: 0, capabilities: {drop: [ALL]}}
      command: [sh, -c, 'cat /certs/tls.key && test "$(stat -c %a:%g /disk/data)" = 700:101']
      volumeMounts: [{name: tls, mountPath: /certs}, {name: disk, mountPath: /disk}]
  volumes: [{name: tls, secret: {secretName: tls}}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
---
# An fsGroup leaves a read-only claim as it is.
apiVersion: v1
kind: Pod
metadata:
  name: read-only-disk
  annotations: {case/safe: works closed}
spec:
  restartPolicy: Never
  securityContext: {runAsUser: 101, runAsGroup: 101}
  containers:
    - name: app
      image: lab.test/busybox:user
      command: [sh, -c, 'cat /certs/tls.key && test "$(stat -c %a:%g /disk/data)" = 700:101']
      volumeMounts: [{name: tls, mountPath: /certs}, {name: disk, mountPath: /disk}]
  volumes:
    - {name: tls, secret: {secretName: tls}}
    - {name: disk, persistentVolumeClaim: {claimName: disk, readOnly: true}}
---
# A root init container copies the key for a server that is not root.
apiVersion: v1
kind: Pod
metadata:
  name: copy-for-another-user
  annotations: {case/safe: works closed, case/strict: works closed}
spec:
  restartPolicy: Never
  initContainers:
    - name: copy
      image: lab.test/busybox:root
      securityContext: {runAsUser: 0, capabilities: {drop: [ALL]}}
      command: [cp, /certs/tls.key, /work/key]
      volumeMounts: [{name: tls, mountPath: /certs}, {name: work, mountPath: /work}]
  containers:
    - name: app
      image: lab.test/busybox:user
      securityContext: {runAsNonRoot: true}
      command: [cat, /work/key]
      volumeMounts: [{name: work, mountPath: /work, readOnly: true}]
  volumes: [{name: tls, secret: {secretName: tls}}, {name: work, emptyDir: {}}]
---
# The copy's reader switches user.
apiVersion: v1
kind: Pod
metadata:
  name: copy-for-a-switcher
  annotations: {case/safe: works}
spec:
  restartPolicy: Never
  initContainers:
    - name: copy
      image: lab.test/busybox:user
      securityContext: {runAsUser: 2000}
      command: [cp, /certs/tls.key, /work/key]
      volumeMounts: [{name: tls, mountPath: /certs}, {name: work, mountPath: /work}]
  containers:
    - {name: app, image: "lab.test/busybox:root", command: [su, app, -c, cat /work/key], volumeMounts: [{name: work, mountPath: /work}]}
  volumes: [{name: tls, secret: {secretName: tls}}, {name: work, emptyDir: {}}]
---
# Root gives the copy to a group that the reader is not in.
apiVersion: v1
kind: Pod
metadata:
  name: copy-changes-hands
  annotations: {case/safe: works}
spec:
  restartPolicy: Never
  initContainers:
    - name: copy
      image: lab.test/busybox:root
      securityContext: {runAsUser: 0, capabilities: {drop: [ALL], add: [CHOWN]}}
      command: [sh, -c, cp /certs/tls.key /work/key && chown 7:7 /work/key]
      volumeMounts: [{name: tls, mountPath: /certs}, {name: work, mountPath: /work}]
  containers:
    - name: app
      image: lab.test/busybox:user
      securityContext: {runAsNonRoot: true}
      command: [cat, /work/key]
      volumeMounts: [{name: work, mountPath: /work}]
  volumes: [{name: tls, secret: {secretName: tls}}, {name: work, emptyDir: {}}]
---
# The Pod's own fsGroup is not the one that the process ends in.
apiVersion: v1
kind: Pod
metadata:
  name: ends-in-another-group
  annotations: {volwarden/fs-group: "101", case/safe: works}
spec:
  restartPolicy: Never
  securityContext: {fsGroup: 3000}
  containers:
    - {name: app, image: "lab.test/busybox:root", command: [su, app, -c, cat /certs/tls.key], volumeMounts: [{name: tls, mountPath: /certs}]}
  volumes: [{name: tls, secret: {secretName: tls}}]
---
# The policy of this test says that the image ends in group 101.
apiVersion: v1
kind: Pod
metadata:
  name: known-image
  annotations: {case/safe: works closed, case/strict: works closed tokenless}
spec:
  restartPolicy: Never
  containers:
    - {name: app, image: "lab.test/proxy:1", command: [su, app, -c, cat /certs/tls.key], volumeMounts: [{name: tls, mountPath: /certs}]}
  volumes: [{name: tls, secret: {secretName: tls}}]
---
# One container's need for an fsGroup would open the other's ssh key.
apiVersion: v1
kind: Pod
metadata:
  name: ssh-beside-non-root
  annotations: {case/safe: works, case/strict: denied}
spec:
  restartPolicy: Never
  containers:
    - name: ssh
      image: lab.test/busybox:root
      command: [sh, -c, 'test "$(stat -Lc %a /ssh/tls.key)" = 600']
      volumeMounts: [{name: key, mountPath: /ssh}]
    - name: app
      image: lab.test/busybox:user
      securityContext: {runAsNonRoot: true}
      command: [cat, /certs/tls.key]
      volumeMounts: [{name: tls, mountPath: /certs}]
  volumes: [{name: key, secret: {secretName: tls, defaultMode: 0600}}, {name: tls, secret: {secretName: tls}}]
---
# One container's need for an fsGroup would take the other's token.
apiVersion: v1
kind: Pod
metadata:
  name: switcher-reads-token
  annotations: {case/safe: works}
spec:
  restartPolicy: Never
  automountServiceAccountToken: true
  containers:
    - {name: client, image: "lab.test/busybox:root", command: [su, app, -c, cat /var/run/secrets/*/*/token]}
    - name: app
      image: lab.test/busybox:user
      securityContext: {runAsNonRoot: true}
      command: [cat, /certs/tls.key]
      volumeMounts: [{name: tls, mountPath: /certs}]
  volumes: [{name: tls, secret: {secretName: tls}}]
---
# The secret's files close, and the script beside them still runs.
apiVersion: v1
kind: Pod
metadata:
  name: projected-with-script
  annotations: {case/safe: works closed, case/strict: works closed}
spec:
  restartPolicy: Never
  securityContext: {runAsNonRoot: true}
  containers:
    - {name: app, image: "lab.test/busybox:user", command: [/etc/app/start.sh], volumeMounts: [{name: all, mountPath: /etc/app}]}
  volumes:
    - name: all
      projected:
        defaultMode: 0755
        sources: [{secret: {name: tls}}, {configMap: {name: conf, items: [{key: start.sh, path: start.sh}]}}]
---
# The API would refuse this mode, and the script's group needs to be the process's.
apiVersion: v1
kind: Pod
metadata:
  name: decimal-mode
  annotations: {case/safe: works closed, case/strict: works closed}
spec:
  restartPolicy: Never
  securityContext: {runAsUser: 2000, runAsGroup: 2000}
  containers:
    - {name: app, image: "lab.test/busybox:user", command: [/hooks/hook.sh], volumeMounts: [{name: hooks, mountPath: /hooks}]}
  volumes: [{name: hooks, secret: {secretName: tls, defaultMode: 750}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: logs-in-to-vault
  annotations: {case/safe: works, case/strict: works}
spec:
  restartPolicy: Never
  containers:
    - name: app
      image: lab.test/busybox:user
      env: [{name: VAULT_ROLE, value: app}]
      command: [sh, -c, cat /var/run/secrets/*/*/token]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: asks}
automountServiceAccountToken: true
---
apiVersion: v1
kind: Pod
metadata:
  name: account-asks-for-token
  annotations: {case/strict: works}
spec:
  restartPolicy: Never
  serviceAccountName: asks
  containers:
    - {name: app, image: "lab.test/busybox:user", command: [sh, -c, cat /var/run/secrets/*/*/token]}
---
# A merge keeps each file's mode and `optional`, and gives the other container nothing.
apiVersion: v1
kind: Pod
metadata:
  name: merge-keeps-to-itself
  annotations: {case/safe: works closed, case/strict: works closed}
spec:
  restartPolicy: Never
  securityContext: {runAsNonRoot: true}
  containers:
    - name: app
      image: lab.test/busybox:user
      command: [/etc/app/start.sh]
      volumeMounts:
        - {name: conf, mountPath: /etc/app}
        - {name: tls, mountPath: /etc/app/}
        - {name: absent, mountPath: /etc/app}
    - name: other
      image: lab.test/busybox:user
      command: [sh, -c, cat /etc/app/app.conf && test ! -e /etc/app/tls.key]
      volumeMounts: [{name: conf, mountPath: /etc/app}]
  volumes:
    - {name: conf, configMap: {name: conf, defaultMode: 0755}}
    - {name: tls, secret: {secretName: tls, items: [{key: tls.key, path: tls.key}]}}
    - {name: absent, configMap: {name: absent, optional: true, items: [{key: a, path: a}]}}
---
# Merged into the outer volume, the key would vanish behind the folder that the kubelet makes for the scratch mount.
apiVersion: v1
kind: Pod
metadata:
  name: mount-beside-nested
  annotations: {case/strict: works closed}
spec:
  restartPolicy: Never
  securityContext: {runAsNonRoot: true}
  containers:
    - name: app
      image: lab.test/busybox:user
      command: [cat, /etc/app/app.conf, /etc/app/run/certs/tls.key]
      volumeMounts:
        - {name: conf, mountPath: /etc/app}
        - {name: tls, mountPath: /etc/app/run/certs}
        - {name: work, mountPath: /etc/app/run/work}
  volumes:
    - {name: conf, configMap: {name: conf}}
    - {name: tls, secret: {secretName: tls, items: [{key: tls.key, path: tls.key}]}}
    - {name: work, emptyDir: {}}
