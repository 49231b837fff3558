# For --trust-registrar=configmap:NAMESPACE/authentication-config/KEY, or secret: likewise. Apply it in that
# namespace, and bind it to the worker.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trust-config-writer
rules:
  - apiGroups: ['']
    resources: [configmaps, secrets]
    resourceNames: [authentication-config]
    verbs: [get, patch]
