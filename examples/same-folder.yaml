# A ConfigMap and a Secret in one folder. Without volwarden, the API server refuses this Pod.
apiVersion: v1
kind: Pod
metadata:
  name: mailer
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000}
  containers:
    - name: mailer
      image: shop.example/mailer:2.0
      volumeMounts:
        - {name: config, mountPath: /etc/mailer}
        - {name: login, mountPath: /etc/mailer}
  volumes:
    - name: config
      configMap: {name: mailer}
    - name: login
      secret:
        secretName: mailer-login
        items: [{key: password, path: password}]
