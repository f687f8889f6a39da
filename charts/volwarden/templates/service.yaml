apiVersion: v1
kind: Service
{{ include "volwarden.metadata" (dict "root" .) }}
spec:
  selector:
    {{- include "volwarden.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https, protocol: TCP}
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
