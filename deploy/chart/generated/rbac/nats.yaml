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
      - accounts
      - accountsigningkeys
      - users
      - accountexports
      - accountimports
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - nauth.io
    resources:
      - natsclusters/status
      - systems/status
      - accounts/status
      - accountsigningkeys/status
      - users/status
      - accountexports/status
      - accountimports/status
    verbs:
      - patch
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
      - authloom.io
    resources:
      - systemmigrations/status
    verbs:
      - patch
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
