# A Pod as most are written: no securityContext, and a Secret that every user in the container can read.
# Its image starts as root and switches user, as those of Redis and PostgreSQL do.
apiVersion: v1
kind: Pod
metadata:
  name: cache
spec:
  containers:
    - name: cache
      image: shop.example/cache:7
      volumeMounts: [{name: login, mountPath: /login}]
  volumes:
    - name: login
      secret: {secretName: cache-login}
