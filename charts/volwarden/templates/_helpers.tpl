{{- define "volwarden.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Short enough to take the suffix "-audit" within a CronJob's 52 characters. */}}
{{- define "volwarden.fullname" -}}
{{- $name := include "volwarden.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 46 | trimSuffix "-" }}
{{- end }}

{{/* Mutating configurations run in the order of their names. Ours comes last, so that it sees injected sidecars. */}}
{{- define "volwarden.configurationName" -}}
zzzz-{{ include "volwarden.fullname" . }}
{{- end }}

{{- define "volwarden.host" -}}
{{ include "volwarden.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "volwarden.instanceLabels" -}}
app.kubernetes.io/name: {{ include "volwarden.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "volwarden.selectorLabels" -}}
{{ include "volwarden.instanceLabels" . }}
app.kubernetes.io/component: webhook
{{- end }}

{{- define "volwarden.labels" -}}
{{ include "volwarden.instanceLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 }}
{{- with .Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* An object's metadata. Takes a dict: root, and optionally suffix, labels and clusterScoped. */}}
{{- define "volwarden.metadata" -}}
metadata:
  name: {{ include "volwarden.fullname" .root }}{{ .suffix }}
  {{- if not .clusterScoped }}
  namespace: {{ .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- merge (dict) (.labels | default dict) (include "volwarden.labels" .root | fromYaml) | toYaml | nindent 4 }}
{{- end }}

{{/* Binds a role to the ServiceAccount of the same name. Takes a dict: root, clusterScoped, and optionally suffix. */}}
{{- define "volwarden.binding" -}}
{{- $name := print (include "volwarden.fullname" .root) (.suffix | default "") }}
{{- $role := ternary "ClusterRole" "Role" .clusterScoped -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
{{ include "volwarden.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}
