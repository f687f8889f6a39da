{{- with .Values.networkPolicy }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "volwarden.metadata" (dict "root" $) }}
spec:
  podSelector:
    matchLabels:
      {{- include "volwarden.instanceLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: {{ $.Values.port }}, protocol: TCP}]
      {{- with .webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{port: {{ $.Values.metrics.port }}, protocol: TCP}]
      {{- with .metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  egress:
    - ports:
        {{- range .apiServerPorts }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
        {{- /* Some platforms give Pods the API server's name instead of its address. */}}
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- with include "volwarden.registryPorts" $ | fromJsonArray }}
    - ports:
        {{- range . }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}
