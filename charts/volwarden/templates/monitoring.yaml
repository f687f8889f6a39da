{{- $name := include "volwarden.fullname" . }}
{{- $metrics := .Values.metrics }}
{{- if $metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "volwarden.metadata" (dict "root" . "labels" $metrics.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "volwarden.instanceLabels" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ $metrics.serviceMonitor.interval }}}
{{- end }}
{{- if $metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "volwarden.metadata" (dict "root" . "labels" $metrics.alerts.labels) }}
spec:
  {{- /* Not a template, because Prometheus has its own use for double braces. */}}
  {{- .Files.Get "monitoring/alerts.yaml" | replace "$JOB" (printf "job=%q, namespace=%q" $name .Release.Namespace) | trim | nindent 2 }}
{{- end }}
{{- if $metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "volwarden.metadata" (dict "root" . "suffix" "-dashboard" "labels" $metrics.dashboard.labels) }}
data:
  volwarden.json: {{ .Files.Get "monitoring/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
