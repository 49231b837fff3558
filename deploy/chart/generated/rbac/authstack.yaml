# Written by `npm run generate`. Do not edit.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: authloom-authstack
rules:
  - apiGroups:
      - hops.ops.com.ai
    resources:
      - authstacks
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - hops.ops.com.ai
    resources:
      - psqlclusters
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
      - authstacks/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - namespaces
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
      - secrets
      - configmaps
      - services
      - serviceaccounts
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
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
      - pods
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods/log
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
      - patch
  - apiGroups:
      - external-secrets.io
    resources:
      - externalsecrets
      - pushsecrets
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - external-secrets.io
    resources:
      - clustersecretstores
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - external-secrets.io
    resources:
      - clusterexternalsecrets
    verbs:
      - get
      - patch
  - apiGroups:
      - generators.external-secrets.io
    resources:
      - passwords
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - postgresql.cnpg.io
    resources:
      - clusters
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.m.crossplane.io
    resources:
      - providerconfigs
      - clusterproviderconfigs
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - instances
    verbs:
      - create
      - delete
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
      - watch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - members
      - restrictions
      - secretgenerators
      - features
      - customdomains
    verbs:
      - list
  - apiGroups:
      - smtp.zitadel.m.crossplane.io
    resources:
      - configs
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
      - replicasets
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - aws.hops.ops.com.ai
    resources:
      - smtpsenders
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
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
      - delete
      - get
      - list
      - patch
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - roles
      - rolebindings
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - gateway.networking.k8s.io
    resources:
      - httproutes
      - grpcroutes
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - autoscaling
    resources:
      - horizontalpodautoscalers
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - monitoring.coreos.com
    resources:
      - servicemonitors
    verbs:
      - create
      - delete
      - get
      - list
      - patch
      - update
      - watch
  - apiGroups:
      - org.zitadel.m.crossplane.io
    resources:
      - organizations
      - orgs
      - metadata
      - members
      - idpapples
      - idpazureads
      - idpgithubs
      - idpgithubes
      - idpgitlabs
      - idpgitlabselfhosteds
      - idpgoogles
      - idpldaps
      - idpoauths
      - idpoidcs
      - idpsamls
      - idpjwts
    verbs:
      - list
  - apiGroups:
      - organization.zitadel.m.crossplane.io
    resources:
      - domains
      - metadata
    verbs:
      - list
  - apiGroups:
      - zitadel.zitadel.m.crossplane.io
    resources:
      - domains
      - actions
      - webkeys
    verbs:
      - list
  - apiGroups:
      - project.zitadel.m.crossplane.io
    resources:
      - projects
      - roles
      - grants
      - members
      - grantmembers
    verbs:
      - list
  - apiGroups:
      - user.zitadel.m.crossplane.io
    resources:
      - grants
      - humanusers
      - machineusers
      - metadata
      - keys
      - accesstokens
    verbs:
      - list
  - apiGroups:
      - application.zitadel.m.crossplane.io
    resources:
      - oidcs
      - apis
      - samls
      - keys
    verbs:
      - list
  - apiGroups:
      - default.zitadel.m.crossplane.io
    resources:
      - loginpolicies
      - labelpolicies
      - domainpolicies
      - lockoutpolicies
      - notificationpolicies
      - passwordagepolicies
      - passwordcomplexitypolicies
      - privacypolicies
      - oidcsettings
      - initmessagetexts
      - inviteusermessagetexts
      - domainclaimedmessagetexts
      - passwordchangemessagetexts
      - passwordresetmessagetexts
      - passwordlessregistrationmessagetexts
      - verifyemailmessagetexts
      - verifyemailotpmessagetexts
      - verifyphonemessagetexts
      - verifysmsotpmessagetexts
      - logintexts
      - securitysettings
    verbs:
      - list
  - apiGroups:
      - login.zitadel.m.crossplane.io
    resources:
      - policies
      - texts
    verbs:
      - list
  - apiGroups:
      - label.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - list
  - apiGroups:
      - domain.zitadel.m.crossplane.io
    resources:
      - policies
      - claimedmessagetexts
    verbs:
      - list
  - apiGroups:
      - lockout.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - list
  - apiGroups:
      - notification.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - list
  - apiGroups:
      - password.zitadel.m.crossplane.io
    resources:
      - agepolicies
      - complexitypolicies
      - changemessagetexts
      - resetmessagetexts
    verbs:
      - list
  - apiGroups:
      - privacy.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - list
  - apiGroups:
      - init.zitadel.m.crossplane.io
    resources:
      - messagetexts
    verbs:
      - list
  - apiGroups:
      - passwordless.zitadel.m.crossplane.io
    resources:
      - registrationmessagetexts
    verbs:
      - list
  - apiGroups:
      - verify.zitadel.m.crossplane.io
    resources:
      - emailmessagetexts
      - emailotpmessagetexts
      - phonemessagetexts
      - smsotpmessagetexts
    verbs:
      - list
  - apiGroups:
      - system.zitadel.m.crossplane.io
    resources:
      - features
    verbs:
      - list
  - apiGroups:
      - idp.zitadel.m.crossplane.io
    resources:
      - apples
      - azureads
      - githubs
      - githubes
      - gitlabs
      - gitlabselfhosteds
      - googles
      - ldaps
      - oauths
      - oidcs
      - samls
    verbs:
      - list
  - apiGroups:
      - email.zitadel.m.crossplane.io
    resources:
      - providersmtps
      - providerhttps
    verbs:
      - list
  - apiGroups:
      - sms.zitadel.m.crossplane.io
    resources:
      - providertwilios
      - providerhttps
    verbs:
      - list
  - apiGroups:
      - trigger.zitadel.m.crossplane.io
    resources:
      - actions
    verbs:
      - list
  - apiGroups:
      - action.zitadel.m.crossplane.io
    resources:
      - targets
      - targetpublickeys
      - executionrequests
      - executionresponses
      - executionevents
      - executionfunctions
    verbs:
      - list
  - apiGroups:
      - active.zitadel.m.crossplane.io
    resources:
      - webkeys
    verbs:
      - list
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
      - authstacks.hops.ops.com.ai
    verbs:
      - get
