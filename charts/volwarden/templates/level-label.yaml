{{- if and .Values.checkLevelLabel (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- $metadata := include "volwarden.metadata" (dict "root" . "suffix" "-level" "clusterScoped" true) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ $metadata }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions: [{key: volwarden/level, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces], scope: "*"}
  variables:
    - name: level
      expression: object.metadata.?labels[?'volwarden/level']
  validations:
    {{- /* A label that was already wrong must not block other edits, such as the removal of a finalizer. */}}
    - expression: >-
        variables.level.orValue('safe') in ['ignore', 'audit', 'safe', 'strict']
        || oldObject != null && oldObject.metadata.?labels[?'volwarden/level'] == variables.level
      messageExpression: >-
        'the label volwarden/level is "' + variables.level.orValue('') + '": use ignore, audit, safe or strict'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ $metadata }}
spec:
  policyName: {{ include "volwarden.fullname" . }}-level
  validationActions: [Deny]
{{- end }}
