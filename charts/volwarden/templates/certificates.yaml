{{- $name := include "volwarden.fullname" . }}
{{- if eq .Values.tls.mode "selfManaged" }}
{{- /* The replicas fill it in. It is here so that it goes when the release does. */ -}}
apiVersion: v1
kind: Secret
{{ include "volwarden.metadata" (dict "root" . "suffix" "-ca") }}
type: Opaque
{{- else if eq .Values.tls.mode "certManager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "volwarden.metadata" (dict "root" .) }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ include "volwarden.host" . }}]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.tls.certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- if not .Values.tls.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "volwarden.metadata" (dict "root" .) }}
spec:
  ca: {secretName: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "volwarden.metadata" (dict "root" . "suffix" "-root") }}
spec:
  isCA: true
  commonName: volwarden CA
  secretName: {{ $name }}-root
  duration: 43800h0m0s
  {{- /* With the same key, certificates from before and after the CA's renewal verify against either. */}}
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "volwarden.metadata" (dict "root" . "suffix" "-root") }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
