apiVersion: apps/v1
kind: Deployment
metadata:
  name: hitl
spec:
  replicas: 2
  strategy:
    # A replica that refuses its settings leaves the old ones running.
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    spec:
      # Otherwise the Service would set HITL_PORT to a tcp:// address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: hitl
      containers:
        - name: hitl
          image: hitl
          ports:
            - name: http
              containerPort: 8470
          # /metrics stays closed unless the Secret has HITL_METRICS_TOKEN.
          envFrom:
            - secretRef:
                name: hitl
          env:
            # Named, so that a pod does not start without it: each would have a SQLite file of its own.
            - name: HITL_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: hitl
                  key: HITL_DATABASE_URL
            # These win over the Secret, which may have been made from another server's .env.
            - name: HITL_HOST
              value: 0.0.0.0
            - name: HITL_PORT
              value: "8470"
            - name: HITL_CONFIG
              value: /etc/hitl/hitl.yaml
          # The port opens after migrations, which may be long on a large database.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          # Not /readyz: when Slack is down it fails on every replica at once, and callers must still get in.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Gives the Service time to stop sending calls here.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/hitl, readOnly: true}
            - {name: backups, mountPath: /var/lib/hitl}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: hitl
        - name: backups
          emptyDir: {}
        - name: tmp
          emptyDir: {}
