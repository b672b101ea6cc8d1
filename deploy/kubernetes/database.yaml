# One PostgreSQL server, with no replica and no backup. Where the history matters, leave this file
# out and point the indexer's TAPWATCH_DATABASE at a server that is looked after.
apiVersion: v1
kind: Service
metadata: {name: tapwatch-database}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tapwatch-database}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: tapwatch-database}
spec:
  serviceName: tapwatch-database
  selector: {matchLabels: {app.kubernetes.io/name: tapwatch-database}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tapwatch-database}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999  # The image's `postgres`.
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:17
          ports: [{name: postgres, containerPort: 5432}]
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - {name: POSTGRES_USER, value: tapwatch}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: tapwatch-database, key: password}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          readinessProbe: {exec: {command: [pg_isready, -h, 127.0.0.1, -U, tapwatch]}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
