# Ways to reach the API token. The words are those of lab/cases.yaml.
apiVersion: v1
kind: ConfigMap
metadata: {name: login}
data: {LOGIN_FILE: /var/run/secrets/kubernetes.io/serviceaccount/token}
---
apiVersion: v1
kind: List
items:
  # The image names the folder, so strict leaves the token too.
  - &case
    apiVersion: v1
    kind: Pod
    metadata: {name: in-pieces, annotations: &keeps {case/safe: works, case/strict: works}}
    spec: &pod {restartPolicy: Never, containers: [{name: app, image: "10.200.0.1:5000/token:in-pieces"}]}
  - <<: *case
    metadata: {name: in-utf-16, annotations: *keeps}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:in-utf-16"}]}
  - <<: *case
    metadata: {name: in-variable, annotations: *keeps}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:in-variable"}]}
  - <<: *case
    metadata: {name: behind-link, annotations: *keeps}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:behind-link"}]}
  - <<: *case
    metadata: {name: under-run, annotations: *keeps}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:under-run"}]}

  # Nothing shows the reader, and nothing proves that there is none.
  - <<: *case
    metadata: {name: in-gzip, annotations: &unharmed {case/safe: works}}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:in-gzip"}]}
  - <<: *case
    metadata: {name: in-unread-variable, annotations: *unharmed}
    spec:
      <<: *pod
      containers:
        - {name: app, image: "10.200.0.1:5000/plain:1", command: [read-login], envFrom: [{configMapRef: {name: login}}]}
  - <<: *case
    metadata: {name: by-wildcard, annotations: *unharmed}
    spec:
      <<: *pod
      containers:
        - {name: app, image: "10.200.0.1:5000/plain:1", command: [sh, -c, cat /var/run/secrets/*/*/token]}
  - <<: *case
    metadata: {name: from-an-init-container, annotations: *keeps}
    spec:
      <<: *pod
      initContainers: [{name: login, image: "10.200.0.1:5000/token:under-run"}]
      containers: [{name: app, image: "10.200.0.1:5000/plain:1", command: ["true"]}]

  # Nothing can know of it.
  - <<: *case
    metadata: {name: only-in-documentation, annotations: &loses {case/safe: works tokenless}}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:only-in-documentation"}]}
  - <<: *case
    metadata: {name: removed, annotations: *loses}
    spec: {<<: *pod, containers: [{name: app, image: "10.200.0.1:5000/token:removed"}]}
