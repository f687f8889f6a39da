# A comment
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    metadata:
      annotations:
        volwarden/project: "/etc/app: conf, tls=certs"
    spec:
      containers:
      - name: web   # the app
        command:
        - |
          exec web
        securityContext:
          runAsUser: 1000
        volumeMounts:
        - name: conf
          mountPath: /etc/app
        - mountPath: /etc/certs
          name: tls

      volumes:
      - name: conf
        configMap:
          name: 'conf'
          defaultMode: 644
      - name: tls
        secret:
          secretName: tls
          items:
          - key: tls.key
            path: key
            mode: 0644
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
stringData: {tls.key: x}
