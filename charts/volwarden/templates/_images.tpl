{{/* Reading images. `helm upgrade --reuse-values` brings no new defaults, so every value here may be absent. */}}

{{/* The parent path of volwarden's own image, in full. Empty for `localhost/`, which names an image that no registry has. */}}
{{- define "volwarden.ownRegistry" -}}
{{- $steps := splitList "/" .Values.image.repository | initial | default (list "library") }}
{{- if regexMatch "[.:]" (first $steps) }}
{{- join "/" $steps }}
{{- else if ne (first $steps) "localhost" }}
{{- prepend $steps "docker.io" | join "/" }}
{{- end }}
{{- end }}

{{/* The policy as the server gets it, in JSON. */}}
{{- define "volwarden.policy" -}}
{{- $policy := set (.Values.policy | default dict | deepCopy) "level" (include "volwarden.defaultLevel" .) }}
{{- $images := $policy.images | default dict }}
{{- $own := include "volwarden.ownRegistry" . }}
{{- if and $own (not (kindIs "slice" $images.registries)) }}
{{- $_ := set $policy "images" (set $images "registries" (list $own)) }}
{{- end }}
{{- toJson $policy }}
{{- end }}

{{/* The Secrets that hold Docker config files, as a JSON list of names. */}}
{{- define "volwarden.credentials" -}}
{{- $names := list }}
{{- range concat ((.Values.registry).credentials | default list) (.Values.imagePullSecrets | default list) }}
{{- $names = append $names .name }}
{{- end }}
{{- $names | compact | uniq | toJson }}
{{- end }}

{{/* The ports of the registries, their mirrors and the proxy, as a JSON list. Empty where no image is read. */}}
{{- define "volwarden.registryPorts" -}}
{{- $images := (include "volwarden.policy" . | fromJson).images | default dict }}
{{- $ports := list }}
{{- with $images.registries }}
{{- $ports = concat (list 443) ($.Values.networkPolicy.registryPorts | default list) }}
{{- $proxy := ($.Values.registry).proxy | default "" | urlParse }}
{{- if and (eq $proxy.scheme "http") (not (regexMatch ":[0-9]+$" $proxy.host)) }}
{{- $ports = append $ports 80 }}
{{- end }}
{{- range concat . (values ($images.mirrors | default dict)) (list $proxy.host) }}
{{- $ports = append $ports (splitList "/" . | first | regexFind ":[0-9]+$" | trimPrefix ":") }}
{{- end }}
{{- end }}
{{- $ports | compact | toStrings | uniq | sortAlpha | toJson }}
{{- end }}

{{/* How long the API server waits for /mutate: at least a second longer than a review may wait for an image or a claim. */}}
{{- define "volwarden.mutateTimeout" -}}
{{- $wait := ((.Values.policy).images).wait | default "2s" | toString | nospace }}
{{- if not (regexMatch "^([0-9]+([.][0-9]+)?(m|s|ms))+$" $wait) }}
{{- fail (printf "policy.images.wait is %q: write a time such as 2s or 500ms" $wait) }}
{{- end }}
{{- /* Helm adds durations only to dates. The 1.999 s are that second, and round up. */}}
{{- $start := toDate "2006" "2000" }}
{{- $needed := sub ($start | mustDateModify $wait | mustDateModify "1.999s" | unixEpoch) (unixEpoch $start) }}
{{- if gt $needed 30 }}
{{- fail (printf "policy.images.wait is %s, but an API server waits for a webhook for 30s at most" $wait) }}
{{- end }}
{{- max $needed .Values.webhook.timeoutSeconds }}
{{- end }}
