# Written by `npm run generate`. Do not edit.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: authloom-nats
rules:
  - apiGroups:
      - nauth.io
    resources:
      - natsclusters
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - systems
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - accounts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - accountsigningkeys
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - users
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - accountexports
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - accountimports
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - authloom.io
    resources:
      - systemmigrations
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - natsclusters/status
    verbs:
      - patch
  - apiGroups:
      - nauth.io
    resources:
      - systems/status
    verbs:
      - patch
  - apiGroups:
      - nauth.io
    resources:
      - accounts/status
    verbs:
      - patch
  - apiGroups:
      - nauth.io
    resources:
      - accountsigningkeys/status
    verbs:
      - patch
  - apiGroups:
      - nauth.io
    resources:
      - users/status
    verbs:
      - patch
  - apiGroups:
      - nauth.io
    resources:
      - accountexports/status
    verbs:
      - patch
  - apiGroups:
      - nauth.io
    resources:
      - accountimports/status
    verbs:
      - patch
  - apiGroups:
      - authloom.io
    resources:
      - systemmigrations/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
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
      - natsclusters.nauth.io
      - systems.nauth.io
      - accounts.nauth.io
      - accountsigningkeys.nauth.io
      - users.nauth.io
      - accountexports.nauth.io
      - accountimports.nauth.io
      - systemmigrations.authloom.io
    verbs:
      - get
