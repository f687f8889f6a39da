# A build job that takes the node's Docker socket, and unbounded scratch space in memory.
apiVersion: batch/v1
kind: Job
metadata:
  name: build
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: build
          image: shop.example/builder:5
          volumeMounts:
            - {name: docker, mountPath: /var/run/docker.sock}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: docker
          hostPath: {path: /var/run/docker.sock}
        - name: scratch
          emptyDir: {medium: Memory}
