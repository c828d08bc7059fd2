# A Dask cluster that flow runs share: scheduler = "tcp://decon-dask:8786" in decon.toml.
# Resize it with: kubectl -n decon scale deployment decon-dask-worker --replicas 50
apiVersion: apps/v1
kind: Deployment
metadata:
  name: decon-dask-scheduler
  namespace: decon
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: &scheduler
      app: decon-dask
      role: scheduler
  template:
    metadata:
      labels: *scheduler
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
      containers:
        - name: scheduler
          image: lineage-decon
          command: [dask, scheduler, --port, "8786", --dashboard-address, "127.0.0.1:8787"]
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
---
apiVersion: v1
kind: Service
metadata:
  name: decon-dask
  namespace: decon
spec:
  selector:
    app: decon-dask
    role: scheduler
  ports:
    - port: 8786
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: decon-dask-worker
  namespace: decon
spec:
  replicas: 8
  selector:
    matchLabels: &worker
      app: decon-dask
      role: worker
  template:
    metadata:
      labels: *worker
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
      containers:
        - name: worker
          image: lineage-decon
          command:
            - dask
            - worker
            - tcp://decon-dask:8786
            - --nthreads=1
            - --memory-limit=0
            - --dashboard-address=127.0.0.1:0
          envFrom:
            - secretRef:
                name: decon-storage
          resources:
            requests:
              cpu: "1"
            limits:
              memory: 2Gi
---
# Whoever reaches Dask can run code with the storage credentials, so admit only this namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: decon-dask
  namespace: decon
spec:
  podSelector:
    matchLabels:
      app: decon-dask
  ingress:
    - from:
        - podSelector: {}
