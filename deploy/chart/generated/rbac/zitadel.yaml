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
      - projects
      - identityproviders
      - loginpolicies
      - passwordcomplexitypolicies
      - lockoutpolicies
      - oidcapps
      - machineusers
      - projectgrants
      - usergrants
      - projectmembers
      - applicationkeys
      - personalaccesstokens
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.truvity.io
    resources:
      - organizations/status
      - projects/status
      - identityproviders/status
      - loginpolicies/status
      - passwordcomplexitypolicies/status
      - lockoutpolicies/status
      - oidcapps/status
      - machineusers/status
      - projectgrants/status
      - usergrants/status
      - projectmembers/status
      - applicationkeys/status
      - personalaccesstokens/status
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
      - events
    verbs:
      - create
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
      - clusterproviderconfigs
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - kubernetes.m.crossplane.io
    resources:
      - providerconfigs
      - clusterproviderconfigs
    verbs:
      - get
      - list
      - watch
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
