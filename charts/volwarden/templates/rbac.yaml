{{- $selfManaged := eq .Values.tls.mode "selfManaged" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "volwarden.metadata" (dict "root" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "volwarden.metadata" (dict "root" . "clusterScoped" true) }}
rules:
  - apiGroups: [""]
    resources:
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - serviceaccounts
      {{- if .Values.missingReference.configMaps }}
      - configmaps
      {{- end }}
      {{- if .Values.missingReference.secrets }}
      - secrets
      {{- end }}
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [list, watch]
  {{- if $selfManaged }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ include "volwarden.configurationName" . }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
{{ include "volwarden.binding" (dict "root" . "clusterScoped" true) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "volwarden.metadata" (dict "root" .) }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "volwarden.fullname" . }}-images]
    verbs: [get, create, patch]
  {{- if $selfManaged }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "volwarden.fullname" . }}-ca]
    verbs: [get, list, watch, create, patch]
  {{- end }}
---
{{ include "volwarden.binding" (dict "root" . "clusterScoped" false) }}
