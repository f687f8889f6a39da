{{- /* The replicas note here the images that they used lately. It is in the chart so that it goes when the release does. */ -}}
apiVersion: v1
kind: ConfigMap
{{ include "volwarden.metadata" (dict "root" . "suffix" "-images") }}
