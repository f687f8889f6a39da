# Pods that draw the help texts of secret-mode, fs-group and key-mode. Each is tried with each of help.images.yaml.
apiVersion: v1
kind: Secret
metadata: {name: secret}
data: {id_rsa: $SSH_KEY}
stringData: {password: open, hook.sh: "#!/bin/sh\ntrue\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: scripts}
data: {hook.sh: "#!/bin/sh\ntrue\n"}
---
apiVersion: v1
kind: List
items:
  - &case
    apiVersion: v1
    kind: Pod
    metadata: {name: open}
    spec: &pod
      restartPolicy: Never
      volumes: [&open {name: secret, secret: {secretName: secret}}]
      containers: [&reader {name: app, args: [cat, /secret/password], volumeMounts: [&mount {name: secret, mountPath: /secret}]}]
  - <<: *case
    metadata: {name: open-with-disk}
    spec:
      <<: *pod
      volumes: [*open, &disk {name: disk, persistentVolumeClaim: {claimName: disk}}]
      containers: [&with-disk {<<: *reader, volumeMounts: [*mount, {name: disk, mountPath: /disk}]}]
  - <<: *case
    metadata: {name: open-with-fs-group}
    spec: {<<: *pod, securityContext: {fsGroup: 3000}}
  - <<: *case
    metadata: {name: open-with-user}
    spec: {<<: *pod, securityContext: {runAsUser: 1000}}
  - <<: *case
    metadata: {name: open-with-user-and-disk}
    spec: {<<: *pod, securityContext: {runAsUser: 1000}, volumes: [*open, *disk], containers: [*with-disk]}
  - <<: *case
    metadata: {name: open-and-copied}
    spec:
      <<: *pod
      volumes: [*open, {name: work, emptyDir: {}}]
      initContainers:
        - {name: copy, args: [cp, /secret/password, /work], volumeMounts: [*mount, &work {name: work, mountPath: /work}]}
      containers: [{name: app, args: [cat, /work/password], securityContext: {runAsUser: 2000}, volumeMounts: [*work]}]

  - <<: *case
    metadata: {name: owner-only}
    spec: {<<: *pod, volumes: [&owner-only {name: secret, secret: {secretName: secret, defaultMode: 0400}}]}
  - <<: *case
    metadata: {name: owner-only-with-disk}
    spec: {<<: *pod, volumes: [*owner-only, *disk], containers: [*with-disk]}
  - <<: *case
    metadata: {name: owner-only-with-fs-group}
    spec: {<<: *pod, securityContext: {fsGroup: 3000}, volumes: [*owner-only]}

  - <<: *case
    metadata: {name: script-in-secret}
    spec:
      <<: *pod
      volumes: [{name: secret, secret: {secretName: secret, defaultMode: 0755}}]
      containers: [{<<: *reader, args: [sh, -c, /secret/hook.sh]}]
  - <<: *case
    metadata: {name: script-not-executable}
    spec:
      <<: *pod
      volumes: [{name: secret, configMap: {name: scripts}}]
      containers: [{<<: *reader, args: [sh, -c, /secret/hook.sh]}]

  - <<: *case
    metadata: {name: ssh}
    spec: &ssh
      <<: *pod
      containers: [{name: app, args: [ssh-keygen, -y, -f, /.ssh/id_rsa], volumeMounts: [{name: secret, mountPath: /.ssh}]}]
  - <<: *case
    metadata: {name: ssh-owner-only}
    spec: {<<: *ssh, volumes: [*owner-only]}
  - <<: *case
    metadata: {name: ssh-with-fs-group}
    spec: {<<: *ssh, securityContext: {fsGroup: 3000}, volumes: [*owner-only]}
