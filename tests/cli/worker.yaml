apiVersion: v1
kind: Pod
metadata:
  name: worker
spec:
  automountServiceAccountToken: false
  containers:
    - name: worker
      image: app.example/worker:1
      securityContext: {runAsUser: 2100, runAsGroup: 2100}
      volumeMounts:
        - {name: login, mountPath: /etc/login}
  volumes:
    - name: login
      secret:
        secretName: queue-login
        defaultMode: 0400
        items: [{key: password, path: password}]
