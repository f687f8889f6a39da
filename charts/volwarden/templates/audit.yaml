{{- if .Values.audit.enabled }}
{{- $namespaced := dict "root" . "suffix" "-audit" }}
{{- $clusterScoped := dict "root" . "suffix" "-audit" "clusterScoped" true -}}
apiVersion: v1
kind: ServiceAccount
{{ include "volwarden.metadata" $namespaced }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "volwarden.metadata" $clusterScoped }}
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - serviceaccounts
      {{- if .Values.audit.secrets }}
      - secrets
      {{- end }}
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [list]
  {{- range $group, $resources := include "volwarden.customResources" . | fromJson }}
  - apiGroups: [{{ quote $group }}]
    resources: {{ toJson $resources }}
    verbs: [list]
  {{- end }}
  - apiGroups: [openreports.io]
    resources: [reports]
    verbs: [list, create, patch, delete]
---
{{ include "volwarden.binding" $clusterScoped }}
---
apiVersion: batch/v1
kind: CronJob
{{ include "volwarden.metadata" $namespaced }}
spec:
  schedule: {{ .Values.audit.schedule | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      {{- /* A run that hangs would otherwise hold up all later ones. */}}
      activeDeadlineSeconds: 1800
      template:
        metadata:
          {{- include "volwarden.podMetadata" (dict "root" . "component" "audit") | nindent 10 }}
        spec:
          serviceAccountName: {{ include "volwarden.fullname" . }}-audit
          restartPolicy: Never
          {{- include "volwarden.podSettings" . | nindent 10 }}
          containers:
            - name: audit
              {{- include "volwarden.containerSettings" . | nindent 14 }}
              {{- with .Values.extraEnv }}
              env:
                {{- toYaml . | nindent 16 }}
              {{- end }}
              args:
                - audit
                - -A
                - --publish
                - --policy=/etc/volwarden/policy/policy.json
                - --minimum-level={{ .Values.minimumLevel }}
                {{- range include "volwarden.excludedNamespaces" . | fromJsonArray }}
                - --exclude-namespace={{ . }}
                {{- end }}
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                {{- toYaml .Values.audit.resources | nindent 16 }}
              volumeMounts:
                - {name: policy, mountPath: /etc/volwarden/policy, readOnly: true}
                - {name: tmp, mountPath: /tmp}
          volumes:
            {{- include "volwarden.policyVolume" . | nindent 12 }}
            - {name: tmp, emptyDir: {sizeLimit: 16Mi}}
{{- end }}
