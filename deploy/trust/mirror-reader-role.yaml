# The chart and `authloom rbac` include this. The API server reads issuers without credentials, and so their copies.
# A copy holds an issuer's URL and public keys. Nobody may list them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trust-mirror-reader
rules:
  - apiGroups: [authloom.io]
    resources: [issuermirrors]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trust-mirror-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trust-mirror-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:anonymous
