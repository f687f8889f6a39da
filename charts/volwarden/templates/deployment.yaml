{{- $name := include "volwarden.fullname" . }}
{{- $tls := .Values.tls }}
{{- $registry := .Values.registry | default dict }}
{{- $credentials := include "volwarden.credentials" . | fromJsonArray }}
{{- $address := ternary "[::]" "0.0.0.0" .Values.ipv6 }}
{{- if and .Values.hostNetwork (eq (int .Values.port) 10250) }}
{{- fail "with hostNetwork, port 10250 is the kubelet's: set port to a free one, such as 10260" }}
{{- end }}
{{- if eq (int .Values.port) (int .Values.metrics.port) }}
{{- fail "port and metrics.port must differ" }}
{{- end }}
{{- if and (eq $tls.mode "secret") (not (and $tls.secret.name (or $tls.secret.caBundle .Values.webhook.annotations))) }}
{{- fail "tls.mode=secret needs tls.secret.name and tls.secret.caBundle" }}
{{- end }}
{{- if or (and $tls.secret.name (ne $tls.mode "secret")) (and $tls.certManager.issuerRef (ne $tls.mode "certManager")) }}
{{- fail (printf "tls.secret or tls.certManager is set, but would be ignored: tls.mode is %s" $tls.mode) }}
{{- end }}
{{- /* An emptyDir would otherwise keep the cluster autoscaler from removing the node. */}}
{{- $annotations := dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "cache" }}
{{- with $registry.caBundle }}
{{- $_ := set $annotations "volwarden/registry-ca" . }}
{{- end }}
{{- $env := list }}
{{- range $name, $value := dict "HTTPS_PROXY" $registry.proxy "NO_PROXY" ($registry.noProxy | default list | join ",") }}
{{- if $value }}
{{- $env = append $env (dict "name" $name "value" $value) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "volwarden.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- /* Time for every node to add a new replica to the Service, before an old one stops or `--wait` returns. */}}
  minReadySeconds: 3
  strategy:
    {{- toYaml .Values.strategy | nindent 4 }}
  selector:
    matchLabels:
      {{- include "volwarden.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      {{- include "volwarden.podMetadata" (dict "root" . "component" "webhook" "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "volwarden.podSettings" . | nindent 6 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- /* The delay, then at most 20 s to finish open reviews. */}}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 25 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "volwarden.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: volwarden
          {{- include "volwarden.containerSettings" . | nindent 10 }}
          {{- with concat $env (.Values.extraEnv | default list) }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          args:
            - serve
            - --listen={{ $address }}:{{ .Values.port }}
            - --metrics-listen={{ $address }}:{{ .Values.metrics.port }}
            - --policy=/etc/volwarden/policy/policy.json
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}
            - --minimum-level={{ .Values.minimumLevel }}
            {{- range include "volwarden.excludedNamespaces" . | fromJsonArray }}
            - --excluded-namespace={{ . }}
            {{- end }}
            - --image-cache=/tmp/images
            - --recent-images={{ $name }}-images
            {{- range $credentials }}
            - --registry-config=/etc/volwarden/credentials/{{ . }}.json
            - --registry-config=/etc/volwarden/credentials/{{ . }}.cfg
            {{- end }}
            {{- if $registry.caBundle }}
            - --registry-ca=/etc/volwarden/registry/ca.crt
            {{- end }}
            {{- if .Values.missingReference.configMaps }}
            - --watch-config-maps
            {{- end }}
            {{- if .Values.missingReference.secrets }}
            - --watch-secrets
            {{- end }}
            {{- if eq $tls.mode "selfManaged" }}
            - --ca-secret={{ $name }}-ca
            - --tls-name={{ include "volwarden.host" . }}
            - --webhook-configuration={{ include "volwarden.configurationName" . }}
            - --ca-lifetime={{ $tls.selfManaged.caLifetime }}
            - --leaf-lifetime={{ $tls.selfManaged.leafLifetime }}
            {{- else }}
            - --tls-cert=/etc/volwarden/tls/tls.crt
            - --tls-key=/etc/volwarden/tls/tls.key
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.port }}, protocol: TCP}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: policy, mountPath: /etc/volwarden/policy, readOnly: true}
            - {name: cache, mountPath: /tmp}
            {{- if $credentials }}
            - {name: credentials, mountPath: /etc/volwarden/credentials, readOnly: true}
            {{- end }}
            {{- if $registry.caBundle }}
            - {name: registry-ca, mountPath: /etc/volwarden/registry, readOnly: true}
            {{- end }}
            {{- if ne $tls.mode "selfManaged" }}
            - {name: tls, mountPath: /etc/volwarden/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- include "volwarden.policyVolume" . | nindent 8 }}
        {{- /* Twice what the server keeps there, since going over evicts the Pod. */}}
        - {name: cache, emptyDir: {sizeLimit: 512Mi}}
        {{- with $credentials }}
        - name: credentials
          projected:
            defaultMode: 0440
            sources:
              {{- /* Optional, as a pull secret is to the kubelet: one that is missing must not stop the webhook. */}}
              {{- range . }}
              - secret:
                  name: {{ quote . }}
                  optional: true
                  items: [{key: .dockerconfigjson, path: {{ . }}.json}, {key: .dockercfg, path: {{ . }}.cfg}]
              {{- end }}
        {{- end }}
        {{- if $registry.caBundle }}
        - name: registry-ca
          downwardAPI:
            items:
              - path: ca.crt
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['volwarden/registry-ca']"}
        {{- end }}
        {{- if ne $tls.mode "selfManaged" }}
        - name: tls
          secret:
            secretName: {{ $tls.secret.name | default (print $name "-tls") }}
            defaultMode: 0440
        {{- end }}
