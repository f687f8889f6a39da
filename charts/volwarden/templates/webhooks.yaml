{{- $levels := list "audit" "safe" "strict" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "volwarden.configurationMetadata" . }}
webhooks:
  {{- range $level := $levels }}
  {{- range $subject := list "pods" "workloads" }}
  {{- include "volwarden.webhook" (dict "root" $ "phase" "mutate" "level" $level "subject" $subject) | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- include "volwarden.webhook" (dict "root" $ "phase" "mutate" "level" "safe" "subject" "bindings" "levels" $levels) | nindent 2 }}
  {{- include "volwarden.webhook" (dict "root" $ "phase" "mutate" "level" "safe" "subject" "reapplied" "levels" (rest $levels)) | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "volwarden.configurationMetadata" . }}
webhooks:
  {{- range $level := ternary (list "strict") (list "strict" "safe") (empty (include "volwarden.policyDenies" .)) }}
  {{- range $subject := list "pods" "workloads" }}
  {{- include "volwarden.webhook" (dict "root" $ "phase" "validate" "level" $level "subject" $subject) | nindent 2 }}
  {{- end }}
  {{- end }}
