{{/* The custom resources that hold Pod templates, built in and from the policy: a JSON list of group, kind and resource. */}}
{{- define "volwarden.customWorkloads" -}}
{{- $all := list }}
{{- range concat (.Files.Get "workloads.yaml" | fromYamlArray) ((.Values.policy).workloads | default list) }}
{{- $all = append $all (dict "group" .group "kind" .kind "resource" (.resource | default (include "volwarden.plural" .kind))) }}
{{- end }}
{{- $all | uniq | toJson }}
{{- end }}

{{/* A kind's resource, as most definitions name it. */}}
{{- define "volwarden.plural" -}}
{{- $name := lower . }}
{{- if regexMatch "(s|x|ch|sh)$" $name }}
{{- $name }}es
{{- else if regexMatch "[^aeiou]y$" $name }}
{{- trimSuffix "y" $name }}ies
{{- else }}
{{- $name }}s
{{- end }}
{{- end }}

{{/* Their resources by API group, as a JSON map. */}}
{{- define "volwarden.customResources" -}}
{{- $groups := dict }}
{{- range include "volwarden.customWorkloads" . | fromJsonArray }}
{{- $_ := set $groups .group (append (get $groups .group | default list) .resource | uniq) }}
{{- end }}
{{- toJson $groups }}
{{- end }}

{{- define "volwarden.match.workloads" -}}
{{- $owners := list "apps/Deployment" "batch/CronJob" }}
{{- range include "volwarden.customWorkloads" .root | fromJsonArray }}
{{- $owners = append $owners (print .group "/" .kind) }}
{{- end -}}
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [replicationcontrollers], scope: Namespaced}
  - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [daemonsets, deployments, replicasets, statefulsets], scope: Namespaced}
  - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs, jobs], scope: Namespaced}
  {{- range $group, $resources := include "volwarden.customResources" .root | fromJson }}
  - {apiGroups: [{{ quote $group }}], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: {{ toJson $resources }}, scope: Namespaced}
  {{- end }}
matchConditions:
  {{- /* Where the Pods share a claim, the replicas and the strategy count too: claim-use reads them. */}}
  - name: new-or-changed-template
    expression: >-
      request.operation == 'CREATE' || (
      !(request.kind.group in ['', 'apps', 'batch']) || !has(object.spec)
      ? !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec
      : request.kind.kind == 'CronJob'
      ? object.spec.jobTemplate.spec.template != oldObject.spec.jobTemplate.spec.template
      : object.spec.template != oldObject.spec.template
      || object.spec != oldObject.spec && has(object.spec.template.spec.volumes)
      && object.spec.template.spec.volumes.exists(volume, has(volume.persistentVolumeClaim)))
  - name: not-made-by-a-workload-that-was-sent
    expression: >-
      !(request.kind.kind in ['ReplicaSet', 'Job'] && has(object.metadata.ownerReferences)
      && object.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller
      && owner.apiVersion.split('/')[0] + '/' + owner.kind in {{ $owners | uniq | toJson }}))
{{- end }}
