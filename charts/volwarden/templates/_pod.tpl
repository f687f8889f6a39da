{{/* What the webhook's Pods and the audit's have in common. */}}

{{/* A Pod template's metadata. Takes a dict: root, component, and optionally annotations. */}}
{{- define "volwarden.podMetadata" -}}
{{- $values := .root.Values }}
{{- $own := set (include "volwarden.instanceLabels" .root | fromYaml) "app.kubernetes.io/component" .component -}}
labels:
  {{- merge $own ($values.podLabels | default dict) (include "volwarden.labels" .root | fromYaml) | toYaml | nindent 2 }}
annotations:
  {{- /* Not in a ConfigMap: an old replica that is started again must get the policy that it ran with. `audit` and
  `--cluster` read the installed policy from here. */}}
  {{- merge (dict "volwarden/policy" (include "volwarden.policy" .root)) (.annotations | default dict) ($values.podAnnotations | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "volwarden.podSettings" -}}
{{- $context := .Values.podSecurityContext | default dict }}
{{- if or .Values.openshift (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- $context = omit $context "runAsUser" "runAsGroup" "fsGroup" }}
{{- end -}}
automountServiceAccountToken: true
enableServiceLinks: false
securityContext:
  {{- toYaml $context | nindent 2 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "volwarden.containerSettings" -}}
{{- with .Values.image -}}
{{- /* A tag of digits alone arrives from a values file as a float, which only JSON prints in full. */ -}}
image: {{ print .repository (ternary (print "@" .digest) (print ":" (toJson .tag | trimAll "\"")) (not (empty .digest))) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{- define "volwarden.policyVolume" -}}
- name: policy
  downwardAPI:
    items:
      - path: policy.json
        fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['volwarden/policy']"}
{{- end }}
