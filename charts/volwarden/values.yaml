# README.md and values.schema.json are generated from this file by `make generate`.
# The comment above a key documents it. A line that starts with `schema:` adds JSON Schema to the type of its default.

image:
  # The image's name. None is published: build it with `make image`, and push it to your own registry.
  # schema: {minLength: 1}
  repository: localhost/volwarden
  # The tag. `make image` writes `dev`.
  # schema: {type: [string, integer], minLength: 1}
  tag: dev
  # A digest, which takes the place of the tag.
  # schema: {pattern: "^(sha256:[0-9a-f]{64})?$"}
  digest: ""
  # When the node pulls the image.
  # schema: {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent
# Secrets for pulling the image, as in a Pod: `[{name: registry}]`. volwarden also reads images with them.
imagePullSecrets: []

# The policy file, as docs/policy.md describes it. It travels in the Pod template, so a change is a rolling update, and a
# bad policy never replaces a good one. `level` applies to namespaces without a valid `volwarden/level` label.
# Unless `images.registries` is set, it is the parent path of `image.repository`; `[]` reads no images.
policy:
  level: safe
# The lowest level that a namespace can have. A lower label, or a lower `policy.level`, counts as this one.
# schema: {enum: [ignore, audit, safe, strict]}
minimumLevel: ignore
# Namespaces that volwarden never sees, whatever their label, besides kube-system and the release's own. List those that
# volwarden itself needs in order to start, such as the network plugin's.
# schema: {items: {type: string, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}}
excludedNamespaces: []
# Refuse a misspelt `volwarden/level` label, on Kubernetes 1.30 and later.
checkLevelLabel: true

registry:
  # More logins for reading images: Secrets of type `kubernetes.io/dockerconfigjson` in the release's namespace, as
  # `[{name: registry}]`. One may be made or changed later, with no restart.
  # schema: {items: {type: object, additionalProperties: false, required: [name], properties: {name: {type: string}}}}
  credentials: []
  # CAs to trust for registries besides the public ones, in PEM: `--set-file registry.caBundle=ca.crt`.
  # schema: {pattern: "^$|-----BEGIN CERTIFICATE-----"}
  caBundle: ""
  # A proxy for reaching registries, such as `http://proxy.corp.example:3128`. For one that needs a password, set
  # `HTTPS_PROXY` from a Secret in `extraEnv`. Calls to the API server use neither.
  # schema: {pattern: "^(https?://[^@]+)?$"}
  proxy: ""
  # Hosts, domains and address ranges that are reached without the proxy.
  # schema: {items: {type: string}}
  noProxy: []

missingReference:
  # Warn at admission of a ConfigMap that does not exist. volwarden may then read all ConfigMaps, and keeps their names.
  configMaps: false
  # The same for Secrets. RBAC cannot grant names alone, so volwarden's account may then read every Secret.
  secrets: false

webhook:
  # How long the API server waits for an answer. A review takes milliseconds; if the network drops calls, every Pod
  # waits this long. `/mutate` gets at least a second more than the policy's `images.wait`.
  # schema: {minimum: 1, maximum: 30}
  timeoutSeconds: 5
  # Annotations on both webhook configurations.
  annotations: {}

tls:
  # Who makes the certificate: volwarden itself, cert-manager, or you.
  # schema: {enum: [selfManaged, certManager, secret]}
  mode: selfManaged
  selfManaged:
    # How long the CA lasts. It is replaced, with an overlap, after two thirds of that. At least `1m`.
    # schema: {pattern: "^([0-9]+h)?([0-9]+m)?([0-9]+s)?$", minLength: 2}
    caLifetime: 8760h
    # How long each replica's own certificate lasts. It is replaced after two thirds of that. At least `10s`.
    # schema: {pattern: "^([0-9]+h)?([0-9]+m)?([0-9]+s)?$", minLength: 2}
    leafLifetime: 24h
  certManager:
    # An issuer of yours that fills in `ca.crt`, such as `{kind: ClusterIssuer, name: internal}`. If empty, the chart
    # makes a CA and an Issuer.
    issuerRef: {}
  secret:
    # A Secret with `tls.crt` and `tls.key`, for the name `FULLNAME.NAMESPACE.svc`.
    name: ""
    # The CA that signed it, in PEM: `--set-file tls.secret.caBundle=ca.crt`. Leave it empty only if one of
    # `webhook.annotations` has it injected.
    caBundle: ""

# Two keep `strict` namespaces working while one restarts or its node is drained.
# schema: {minimum: 0}
replicaCount: 2
# Requests and limits. The memory limit is for the largest Pods and floods that the server accepts; ordinary use is far
# below the request. There is no CPU limit, because throttling would delay every Pod in the cluster.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
# A PriorityClass. With `strict` namespaces, use `system-cluster-critical`, so that a full cluster makes room.
priorityClassName: ""
# The update strategy. No old replica may stop before a new one is ready: that is what contains a bad policy.
strategy:
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
# How long a replica goes on serving after it is told to stop, while the Service forgets it.
# schema: {minimum: 0}
shutdownDelaySeconds: 5
podDisruptionBudget:
  # Keep a node drain from evicting all replicas at once.
  enabled: true
  # How many replicas may be evicted at a time.
  # schema: {type: [integer, string]}
  maxUnavailable: 1
# The Pods' node selector.
nodeSelector:
  kubernetes.io/os: linux
# The Pods' tolerations.
tolerations: []
# The Pods' affinity.
affinity: {}
# If empty, replicas are spread over nodes and zones where possible.
topologySpreadConstraints: []
# More labels on the Pods.
podLabels: {}
# More annotations on the Pods.
podAnnotations: {}
# The Pods' security context. With `openshift`, the ids are left out.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# The container's security context.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# More environment variables for the container.
extraEnv: []

log:
  # The least severe lines that are written. At `debug`, every review is.
  # schema: {enum: [error, warn, info, debug]}
  level: info
  # The format of a line.
  # schema: {enum: [text, json]}
  format: text

# The webhook's port in the Pod. GKE's private clusters let the API server reach only 443 and 10250. Choose another on
# EKS Fargate and with `hostNetwork`, where the kubelet has this one.
# schema: {minimum: 1024, maximum: 65535}
port: 10250
# Listen on IPv6 as well. Needed where Pods have IPv6 addresses only.
ipv6: false
# Use the node's network, where the API server cannot reach Pods (EKS with another network plugin). Each replica then
# needs a node of its own, and an update needs one more.
hostNetwork: false
# Leave user and group ids to OpenShift. This is on by itself where the cluster serves `security.openshift.io`.
openshift: false
# Keep AKS from editing the webhooks' selectors, which shows as drift and makes server-side apply conflict.
aks: false

networkPolicy:
  # Let in only the webhook and metrics ports, and let out only to the API server's, DNS and the registries'.
  enabled: false
  # Peers that may call the webhook. Empty means any, because an API server's address depends on the platform.
  webhookFrom: []
  # Peers that may read metrics. Empty means any.
  metricsFrom: []
  # The ports of the API server's endpoints.
  # schema: {items: {type: integer}, minItems: 1}
  apiServerPorts: [443, 6443]
  # More ports to let out for reading images, such as a token service's. 443 and those that the policy's `images` and
  # `registry.proxy` name are let out already.
  # schema: {items: {type: integer}}
  registryPorts: []

metrics:
  # The port of `/metrics`, `/healthz` and `/readyz`, in plain HTTP.
  # schema: {minimum: 1024, maximum: 65535}
  port: 8080
  serviceMonitor:
    # Create a ServiceMonitor for the Prometheus Operator.
    enabled: false
    # How often to scrape.
    interval: 30s
    # Labels by which your Prometheus selects it.
    labels: {}
  alerts:
    # Create a PrometheusRule with the alerts that docs/operations.md lists.
    enabled: false
    # Labels by which your Prometheus selects it.
    labels: {}
  dashboard:
    # Create a ConfigMap with the Grafana dashboard.
    enabled: false
    # Labels by which Grafana's sidecar finds it.
    labels:
      grafana_dashboard: "1"

audit:
  # Run `volwarden audit -A --publish` as a CronJob, under an account of its own. Needs the openreports.io CRDs.
  enabled: false
  # When it runs.
  schedule: "17 * * * *"
  # Let that account list Secrets, for the findings that depend on their keys.
  secrets: false
  # Its requests and limits.
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

# Replaces the chart's name in labels and in the objects' names.
nameOverride: ""
# Replaces the objects' names.
fullnameOverride: ""
# More labels on every object.
commonLabels: {}
