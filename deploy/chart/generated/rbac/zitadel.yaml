# Written by `npm run generate`. Do not edit.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: authloom-zitadel
rules:
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - organizations
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - projects
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - identityproviders
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - loginpolicies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - passwordcomplexitypolicies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - lockoutpolicies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - oidcapps
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - machineusers
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - projectgrants
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - usergrants
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - projectmembers
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - applicationkeys
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - personalaccesstokens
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
      - hops.ops.com.ai
    resources:
      - authstacks
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - helm.m.crossplane.io
    resources:
      - providerconfigs
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - helm.m.crossplane.io
    resources:
      - clusterproviderconfigs
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - kubernetes.m.crossplane.io
    resources:
      - providerconfigs
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - kubernetes.m.crossplane.io
    resources:
      - clusterproviderconfigs
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - organizations/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - projects/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - identityproviders/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - loginpolicies/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - passwordcomplexitypolicies/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - lockoutpolicies/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - oidcapps/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - machineusers/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - projectgrants/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - usergrants/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - projectmembers/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - applicationkeys/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - personalaccesstokens/status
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
      - organizations.zitadel.truvity.io
      - projects.zitadel.truvity.io
      - identityproviders.zitadel.truvity.io
      - loginpolicies.zitadel.truvity.io
      - passwordcomplexitypolicies.zitadel.truvity.io
      - lockoutpolicies.zitadel.truvity.io
      - oidcapps.zitadel.truvity.io
      - machineusers.zitadel.truvity.io
      - projectgrants.zitadel.truvity.io
      - usergrants.zitadel.truvity.io
      - projectmembers.zitadel.truvity.io
      - applicationkeys.zitadel.truvity.io
      - personalaccesstokens.zitadel.truvity.io
    verbs:
      - get
