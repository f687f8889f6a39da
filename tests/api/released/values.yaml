# Frozen: every value of release 0.1.0, with its default. Never edit it.
image: {repository: localhost/volwarden, tag: dev, digest: '', pullPolicy: IfNotPresent}
imagePullSecrets: []
policy: {level: safe}
minimumLevel: ignore
excludedNamespaces: []
checkLevelLabel: true
missingReference: {configMaps: false, secrets: false}
webhook:
  timeoutSeconds: 5
  annotations: {}
tls:
  mode: selfManaged
  selfManaged: {caLifetime: 8760h, leafLifetime: 24h}
  certManager:
    issuerRef: {}
  secret: {name: '', caBundle: ''}
replicaCount: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
priorityClassName: ''
strategy:
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
shutdownDelaySeconds: 5
podDisruptionBudget: {enabled: true, maxUnavailable: 1}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
extraEnv: []
log: {level: info, format: text}
port: 10250
ipv6: false
hostNetwork: false
openshift: false
aks: false
networkPolicy:
  enabled: false
  webhookFrom: []
  metricsFrom: []
  apiServerPorts: [443, 6443]
metrics:
  port: 8080
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels: {grafana_dashboard: '1'}
audit:
  enabled: false
  schedule: 17 * * * *
  secrets: false
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}
nameOverride: ''
fullnameOverride: ''
commonLabels: {}
