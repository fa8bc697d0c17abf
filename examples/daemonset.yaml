# Profiles all pods of each node, and pushes to Pyroscope. The image is one that you make with ./Dockerfile.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotline
spec:
  selector:
    matchLabels: { app: hotline }
  template:
    metadata:
      labels: { app: hotline }
    spec:
      hostPID: true
      containers:
        - name: hotline
          image: example.com/hotline
          securityContext: { privileged: true }
          env:
            - name: NODE
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          # The folder is kubepods, without .slice, where the kubelet does not use systemd's driver.
          command: [hotline, record, --cgroup, /host/cgroup/kubepods.slice]
          args: [-o, /profiles/pods.hotline, --rotate, 15s, --keep, "240",
                 --push, "http://pyroscope:4040", --label, service_name=pods, --label, "node=$(NODE)"]
          volumeMounts:
            - { name: cgroup, mountPath: /host/cgroup, readOnly: true }
            - { name: profiles, mountPath: /profiles }
      volumes:
        - { name: cgroup, hostPath: { path: /sys/fs/cgroup } }
        - { name: profiles, emptyDir: {} }
