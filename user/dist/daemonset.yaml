# pfbpf on every node. This file has not been run on a cluster.
# Build the image from the Containerfile, push it to your registry, and name it below.
# To look at a node: kubectl exec -it POD -- pfbpf top
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pfbpf
  labels:
    app.kubernetes.io/name: pfbpf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pfbpf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pfbpf
    spec:
      # It needs no API access and no host namespace. --sample also needs hostPID, SYS_PTRACE and
      # SYSLOG, to find functions' names.
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: pfbpf
          image: pfbpf
          args:
            - record
            - --config=/etc/pfbpf/pfbpf.conf
            - --host-root=/host
            - --listen=$(POD_IP):9787
            - --host-name=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 9787
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            # Kubernetes grants added capabilities to user 0 alone. Where the node's
            # kernel.perf_event_paranoid is above 2, set it to 2 or add SYS_ADMIN.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - {name: history, mountPath: /var/lib/pfbpf}
      volumes:
        - {name: sys, hostPath: {path: /sys}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: container-logs, hostPath: {path: /var/log/containers}}
        - {name: history, hostPath: {path: /var/lib/pfbpf, type: DirectoryOrCreate}}
