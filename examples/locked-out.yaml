# The author closed the key and forgot fsGroup, so the worker cannot read it.
apiVersion: v1
kind: Pod
metadata:
  name: worker
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 2100, runAsGroup: 2100}
  containers:
    - name: worker
      image: shop.example/worker:3.1
      volumeMounts: [{name: login, mountPath: /etc/worker}]
  volumes:
    - name: login
      secret:
        secretName: queue-login
        defaultMode: 0400
        items: [{key: password, path: password}]
