{{/* The level of a namespace without a valid label. */}}
{{- define "volwarden.defaultLevel" -}}
{{ include "volwarden.raise" (dict "root" . "level" ((.Values.policy).level | default "safe")) }}
{{- end }}

{{/* A level, or minimumLevel if that is higher. Takes a dict: root and level. */}}
{{- define "volwarden.raise" -}}
{{- $rank := dict "ignore" 0 "audit" 1 "safe" 2 "strict" 3 }}
{{- $minimum := .root.Values.minimumLevel }}
{{- ternary $minimum .level (lt (get $rank .level) (get $rank $minimum)) }}
{{- end }}

{{/* Not empty if the policy or an override sets a rule to deny. */}}
{{- define "volwarden.policyDenies" -}}
{{- range prepend ((.Values.policy).overrides | default list) (.Values.policy | default dict) }}
{{- if has "deny" (values (.rules | default dict)) }}true{{ end }}
{{- end }}
{{- end }}

{{/* A JSON list. volwarden's own namespace is in it, so that it can start again after an outage. */}}
{{- define "volwarden.excludedNamespaces" -}}
{{ concat (list "kube-system" .Release.Namespace) (.Values.excludedNamespaces | default list) | uniq | toJson }}
{{- end }}

{{/* Selects the namespaces that are at one of some levels. Takes a dict: root and levels. */}}
{{- define "volwarden.namespaceSelector" -}}
{{- $inside := list }}
{{- $outside := list }}
{{- range $label := list "ignore" "audit" "safe" "strict" }}
{{- if has (include "volwarden.raise" (dict "root" $.root "level" $label)) $.levels }}
{{- $inside = append $inside $label }}
{{- else }}
{{- $outside = append $outside $label }}
{{- end }}
{{- end -}}
matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ include "volwarden.excludedNamespaces" .root }}
  {{- if not $inside }}
  {{- /* Below minimumLevel. The entry stays, so that it already has its caBundle if the minimum is lowered. */}}
  - {key: kubernetes.io/metadata.name, operator: DoesNotExist}
  {{- else if not (has (include "volwarden.defaultLevel" .root) .levels) }}
  - {key: volwarden/level, operator: In, values: {{ toJson $inside }}}
  {{- else if $outside }}
  {{- /* NotIn also takes in namespaces with no label, and those with a misspelt one. */}}
  - {key: volwarden/level, operator: NotIn, values: {{ toJson $outside }}}
  {{- end }}
{{- end }}

{{/* One entry. Takes a dict: root, phase, level, subject (what it matches, below), and optionally levels. */}}
{{- define "volwarden.webhook" -}}
{{- $values := .root.Values -}}
- name: {{ .subject }}.{{ .level }}.volwarden
  admissionReviewVersions: [v1]
  sideEffects: None
  {{- if and (eq .phase "mutate") (has .subject (list "pods" "workloads")) }}
  timeoutSeconds: {{ include "volwarden.mutateTimeout" .root }}
  {{- else }}
  timeoutSeconds: {{ $values.webhook.timeoutSeconds }}
  {{- end }}
  failurePolicy: {{ ternary "Fail" "Ignore" (and (eq .subject "pods") (eq .level "strict")) }}
  {{- if and (eq .phase "mutate") (eq .subject "pods") }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  clientConfig:
    service:
      name: {{ include "volwarden.fullname" .root }}
      namespace: {{ .root.Release.Namespace | quote }}
      port: 443
      path: /{{ .phase }}/{{ .level }}
    {{- /* Otherwise the field is left out, so that Helm neither wipes it nor claims it. */}}
    {{- if and (eq $values.tls.mode "secret") $values.tls.secret.caBundle }}
    caBundle: {{ b64enc $values.tls.secret.caBundle }}
    {{- end }}
  namespaceSelector:
    {{- include "volwarden.namespaceSelector" (dict "root" .root "levels" (.levels | default (list .level))) | nindent 4 }}
  {{- include (print "volwarden.match." .subject) . | nindent 2 }}
{{- end }}

{{- define "volwarden.match.pods" -}}
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers], scope: Namespaced}
{{- /* A static Pod runs whatever we answer; refusing its mirror in an outage would only hide it. The levels that fail
open go without, since a condition makes the API server convert every Pod for CEL. */}}
{{- if eq .level "strict" }}
matchConditions:
  - name: not-a-mirror-pod-from-a-node
    expression: >-
      !(has(object.metadata.annotations) && 'kubernetes.io/config.mirror' in object.metadata.annotations
      && has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups)
{{- end }}
{{- end }}

{{/* A second `kubectl apply` of a Pod that was changed would undo the change, which the API server refuses. */}}
{{- define "volwarden.match.reapplied" -}}
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods], scope: Namespaced}
matchConditions:
  - name: undoes-a-change-of-volumes
    expression: >-
      has(oldObject.metadata.annotations) && 'volwarden/changed' in oldObject.metadata.annotations
      && has(object.spec.volumes) && has(oldObject.spec.volumes) && object.spec.volumes != oldObject.spec.volumes
{{- end }}

{{- define "volwarden.match.bindings" -}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [clusterrolebindings, rolebindings], scope: "*"}
matchConditions:
  - name: covers-an-account
    expression: >-
      has(object.subjects) && object.subjects.exists(subject,
      subject.kind == 'ServiceAccount'
      || subject.kind == 'User' && subject.name.startsWith('system:serviceaccount:')
      || subject.kind == 'Group' && subject.name.matches('^system:(authenticated|serviceaccounts(:.+)?)$'))
  {{- /* It restores the built-in bindings as it starts, and must not wait for us then. */}}
  - name: not-the-api-server
    expression: request.userInfo.username != 'system:apiserver'
{{- end }}

{{- define "volwarden.configurationMetadata" -}}
{{- $annotations := .Values.webhook.annotations | default dict | deepCopy }}
{{- if .Values.aks }}
{{- $_ := set $annotations "admissions.enforcer/disabled" "true" }}
{{- end }}
{{- if eq .Values.tls.mode "certManager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace (include "volwarden.fullname" .)) }}
{{- end -}}
metadata:
  name: {{ include "volwarden.configurationName" . }}
  labels:
    {{- include "volwarden.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
