# Written by `npm run generate`. Do not edit.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: authloom-provider
rules:
  - apiGroups:
      - zitadel.m.crossplane.io
    resources:
      - providerconfigs
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.m.crossplane.io
    resources:
      - clusterproviderconfigs
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - instances
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - trusteddomains
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - smtp.zitadel.m.crossplane.io
    resources:
      - configs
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
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.m.crossplane.io
    resources:
      - providerconfigs/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.m.crossplane.io
    resources:
      - clusterproviderconfigs/status
    verbs:
      - patch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - instances/status
    verbs:
      - patch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - trusteddomains/status
    verbs:
      - patch
  - apiGroups:
      - smtp.zitadel.m.crossplane.io
    resources:
      - configs/status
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
    resourceNames:
      - kube-system
    verbs:
      - get
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    resourceNames:
      - providerconfigs.zitadel.m.crossplane.io
      - clusterproviderconfigs.zitadel.m.crossplane.io
      - instances.instance.zitadel.m.crossplane.io
      - trusteddomains.instance.zitadel.m.crossplane.io
      - configs.smtp.zitadel.m.crossplane.io
    verbs:
      - get
