# Written by `npm run generate`. Do not edit.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: authloom-trust
rules:
  - apiGroups:
      - authloom.io
    resources:
      - issuerregistrations
      - issuermirrors
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - authloom.io
    resources:
      - issuerpublishers
    verbs:
      - create
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - authloom.io
    resources:
      - issuerregistrations/status
      - issuermirrors/status
      - issuerpublishers/status
    verbs:
      - patch
  - apiGroups:
      - core.open-control-plane.io
    resources:
      - controlplanes
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - core.open-control-plane.io
    resources:
      - controlplanes/status
    verbs:
      - patch
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
  - apiGroups:
      - authentication.gardener.cloud
    resources:
      - openidconnects
    verbs:
      - create
      - delete
      - get
      - list
      - patch
  - apiGroups:
      - authentication.k8s.io
    resources:
      - tokenreviews
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - namespaces
    resourceNames:
      - kube-system
    verbs:
      - get
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    resourceNames:
      - issuerregistrations.authloom.io
      - issuermirrors.authloom.io
      - issuerpublishers.authloom.io
    verbs:
      - get
  - nonResourceURLs:
      - /metrics
      - /.well-known/openid-configuration
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trust-mirror-reader
rules:
  - apiGroups:
      - authloom.io
    resources:
      - issuermirrors
    verbs:
      - get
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
