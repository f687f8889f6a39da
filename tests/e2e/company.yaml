# A small company's workloads, as its developers wrote them. Each is ready only while it does its job.
apiVersion: v1
kind: Secret
metadata: {name: secret}
stringData: {password: open, htpasswd: "shop:{PLAIN}open", redis.conf: requirepass open}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: nginx
          image: 10.200.0.1:5000/nginx:1.22
          volumeMounts: [{name: secret, mountPath: /secret}]
          readinessProbe:
            httpGet: {port: 8080, httpHeaders: [{name: Authorization, value: Basic c2hvcDpvcGVu}]}
            periodSeconds: 1
      volumes: [{name: secret, secret: {secretName: secret}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: 10.200.0.1:5000/redis:7
          args: [redis-server, /secret/redis.conf]
          volumeMounts: [{name: secret, mountPath: /secret}]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
      volumes: [{name: secret, secret: {secretName: secret}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: database}
spec:
  selector: {matchLabels: {app: database}}
  template:
    metadata: {labels: {app: database}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: postgres
          image: 10.200.0.1:5000/postgres:15
          env: [{name: POSTGRES_PASSWORD_FILE, value: /secret/password}]
          volumeMounts: [{name: secret, mountPath: /secret}, {name: data, mountPath: /var/lib/postgresql}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
          args: [postgres, -c, listen_addresses=*]
      volumes: [{name: secret, secret: {secretName: secret}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: company, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
# It logs in with its token, though its account has no binding.
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: orders
          image: 10.200.0.1:5000/orders:1
          command: [sleep, inf]
          env: [{name: LOGIN_ADDRESS, value: "https://login.example"}]
          readinessProbe: {exec: {command: [orders]}, periodSeconds: 2, timeoutSeconds: 10}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: logs}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: shipper
          image: 10.200.0.1:5000/tools:root
          command: [sleep, inf]
          volumeMounts: [{name: node-logs, mountPath: /logs, readOnly: true}]
          readinessProbe: {exec: {command: [ls, /logs/pods]}, periodSeconds: 2, timeoutSeconds: 10}
      volumes: [{name: node-logs, hostPath: {path: /var/log, type: Directory}}]
