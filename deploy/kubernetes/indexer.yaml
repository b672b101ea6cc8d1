# It keeps its position in the database, so it needs no volume. Replicas share the partitions.
apiVersion: apps/v1
kind: Deployment
metadata: {name: tapwatch-indexer}
spec:
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/name: tapwatch-indexer}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tapwatch-indexer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: indexer
          image: tapwatch
          args: [indexer, --metrics-host, 0.0.0.0, --metrics-port, "9464"]
          ports: [{name: http, containerPort: 9464}]
          env:
            - {name: TAPWATCH_BROKER, value: "kafka-kafka-bootstrap:9093"}
            - {name: TAPWATCH_SECURITY_PROTOCOL, value: sasl_ssl}
            - {name: TAPWATCH_SSL_CA_LOCATION, value: /etc/kafka/ca.crt}
            - {name: TAPWATCH_SASL_USERNAME, value: tapwatch-indexer}
            - name: TAPWATCH_SASL_PASSWORD
              valueFrom: {secretKeyRef: {name: tapwatch-indexer, key: password}}
            - {name: TAPWATCH_DATABASE, value: "postgresql://tapwatch@tapwatch-database/tapwatch"}
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: tapwatch-database, key: password}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          startupProbe: {httpGet: {path: /live, port: http}, periodSeconds: 5, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /live, port: http}, periodSeconds: 15, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/tapwatch}
            - {name: tmp, mountPath: /tmp}
            - {name: ca, mountPath: /etc/kafka, readOnly: true}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: ca, secret: {secretName: kafka-cluster-ca-cert}}
