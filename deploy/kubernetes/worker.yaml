# A Prefect worker that starts one Job for each flow run. The secret decon-prefect holds
# PREFECT_API_URL and PREFECT_API_AUTH_STRING.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: decon-worker
  namespace: decon
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: decon-worker
  namespace: decon
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods, pods/log, pods/status, events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: decon-worker
  namespace: decon
subjects:
  - kind: ServiceAccount
    name: decon-worker
    namespace: decon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: decon-worker
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: decon-worker
  namespace: decon
spec:
  replicas: 1
  selector:
    matchLabels:
      app: decon-worker
  template:
    metadata:
      labels:
        app: decon-worker
    spec:
      serviceAccountName: decon-worker
      securityContext:
        runAsNonRoot: true
      containers:
        - name: worker
          image: lineage-decon  # built with EXTRA_PACKAGES=prefect-kubernetes
          command: [prefect, worker, start, --pool, decon, --type, kubernetes]
          env:
            - name: PREFECT_INTEGRATIONS_KUBERNETES_OBSERVER_NAMESPACES
              value: decon
            # Each Job then refers to the secret, and does not hold the password itself.
            - name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_NAME
              value: decon-prefect
            - name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_KEY
              value: PREFECT_API_AUTH_STRING
          envFrom:
            - secretRef:
                name: decon-prefect
          resources:
            requests:
              cpu: 100m
              memory: 512Mi
