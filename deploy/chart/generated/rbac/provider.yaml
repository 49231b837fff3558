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
      - clusterproviderconfigs
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.m.crossplane.io
    resources:
      - providerconfigs/status
      - clusterproviderconfigs/status
    verbs:
      - patch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - instances
      - trusteddomains
      - members
      - restrictions
      - secretgenerators
      - features
      - customdomains
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - instance.zitadel.m.crossplane.io
    resources:
      - instances/status
      - trusteddomains/status
      - members/status
      - restrictions/status
      - secretgenerators/status
      - features/status
      - customdomains/status
    verbs:
      - patch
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
      - smtp.zitadel.m.crossplane.io
    resources:
      - configs/status
    verbs:
      - patch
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
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - org.zitadel.m.crossplane.io
    resources:
      - organizations/status
      - orgs/status
      - metadata/status
      - members/status
      - idpapples/status
      - idpazureads/status
      - idpgithubs/status
      - idpgithubes/status
      - idpgitlabs/status
      - idpgitlabselfhosteds/status
      - idpgoogles/status
      - idpldaps/status
      - idpoauths/status
      - idpoidcs/status
      - idpsamls/status
      - idpjwts/status
    verbs:
      - patch
  - apiGroups:
      - organization.zitadel.m.crossplane.io
    resources:
      - domains
      - metadata
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - organization.zitadel.m.crossplane.io
    resources:
      - domains/status
      - metadata/status
    verbs:
      - patch
  - apiGroups:
      - zitadel.zitadel.m.crossplane.io
    resources:
      - domains
      - actions
      - webkeys
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - zitadel.zitadel.m.crossplane.io
    resources:
      - domains/status
      - actions/status
      - webkeys/status
    verbs:
      - patch
  - apiGroups:
      - project.zitadel.m.crossplane.io
    resources:
      - projects
      - roles
      - grants
      - members
      - grantmembers
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - project.zitadel.m.crossplane.io
    resources:
      - projects/status
      - roles/status
      - grants/status
      - members/status
      - grantmembers/status
    verbs:
      - patch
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
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - user.zitadel.m.crossplane.io
    resources:
      - grants/status
      - humanusers/status
      - machineusers/status
      - metadata/status
      - keys/status
      - accesstokens/status
    verbs:
      - patch
  - apiGroups:
      - application.zitadel.m.crossplane.io
    resources:
      - oidcs
      - apis
      - samls
      - keys
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - application.zitadel.m.crossplane.io
    resources:
      - oidcs/status
      - apis/status
      - samls/status
      - keys/status
    verbs:
      - patch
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
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - default.zitadel.m.crossplane.io
    resources:
      - loginpolicies/status
      - labelpolicies/status
      - domainpolicies/status
      - lockoutpolicies/status
      - notificationpolicies/status
      - passwordagepolicies/status
      - passwordcomplexitypolicies/status
      - privacypolicies/status
      - oidcsettings/status
      - initmessagetexts/status
      - inviteusermessagetexts/status
      - domainclaimedmessagetexts/status
      - passwordchangemessagetexts/status
      - passwordresetmessagetexts/status
      - passwordlessregistrationmessagetexts/status
      - verifyemailmessagetexts/status
      - verifyemailotpmessagetexts/status
      - verifyphonemessagetexts/status
      - verifysmsotpmessagetexts/status
      - logintexts/status
      - securitysettings/status
    verbs:
      - patch
  - apiGroups:
      - login.zitadel.m.crossplane.io
    resources:
      - policies
      - texts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - login.zitadel.m.crossplane.io
    resources:
      - policies/status
      - texts/status
    verbs:
      - patch
  - apiGroups:
      - label.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - label.zitadel.m.crossplane.io
    resources:
      - policies/status
    verbs:
      - patch
  - apiGroups:
      - domain.zitadel.m.crossplane.io
    resources:
      - policies
      - claimedmessagetexts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - domain.zitadel.m.crossplane.io
    resources:
      - policies/status
      - claimedmessagetexts/status
    verbs:
      - patch
  - apiGroups:
      - lockout.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - lockout.zitadel.m.crossplane.io
    resources:
      - policies/status
    verbs:
      - patch
  - apiGroups:
      - notification.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - notification.zitadel.m.crossplane.io
    resources:
      - policies/status
    verbs:
      - patch
  - apiGroups:
      - password.zitadel.m.crossplane.io
    resources:
      - agepolicies
      - complexitypolicies
      - changemessagetexts
      - resetmessagetexts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - password.zitadel.m.crossplane.io
    resources:
      - agepolicies/status
      - complexitypolicies/status
      - changemessagetexts/status
      - resetmessagetexts/status
    verbs:
      - patch
  - apiGroups:
      - privacy.zitadel.m.crossplane.io
    resources:
      - policies
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - privacy.zitadel.m.crossplane.io
    resources:
      - policies/status
    verbs:
      - patch
  - apiGroups:
      - init.zitadel.m.crossplane.io
    resources:
      - messagetexts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - init.zitadel.m.crossplane.io
    resources:
      - messagetexts/status
    verbs:
      - patch
  - apiGroups:
      - passwordless.zitadel.m.crossplane.io
    resources:
      - registrationmessagetexts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - passwordless.zitadel.m.crossplane.io
    resources:
      - registrationmessagetexts/status
    verbs:
      - patch
  - apiGroups:
      - verify.zitadel.m.crossplane.io
    resources:
      - emailmessagetexts
      - emailotpmessagetexts
      - phonemessagetexts
      - smsotpmessagetexts
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - verify.zitadel.m.crossplane.io
    resources:
      - emailmessagetexts/status
      - emailotpmessagetexts/status
      - phonemessagetexts/status
      - smsotpmessagetexts/status
    verbs:
      - patch
  - apiGroups:
      - system.zitadel.m.crossplane.io
    resources:
      - features
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - system.zitadel.m.crossplane.io
    resources:
      - features/status
    verbs:
      - patch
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
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - idp.zitadel.m.crossplane.io
    resources:
      - apples/status
      - azureads/status
      - githubs/status
      - githubes/status
      - gitlabs/status
      - gitlabselfhosteds/status
      - googles/status
      - ldaps/status
      - oauths/status
      - oidcs/status
      - samls/status
    verbs:
      - patch
  - apiGroups:
      - email.zitadel.m.crossplane.io
    resources:
      - providersmtps
      - providerhttps
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - email.zitadel.m.crossplane.io
    resources:
      - providersmtps/status
      - providerhttps/status
    verbs:
      - patch
  - apiGroups:
      - sms.zitadel.m.crossplane.io
    resources:
      - providertwilios
      - providerhttps
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - sms.zitadel.m.crossplane.io
    resources:
      - providertwilios/status
      - providerhttps/status
    verbs:
      - patch
  - apiGroups:
      - trigger.zitadel.m.crossplane.io
    resources:
      - actions
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - trigger.zitadel.m.crossplane.io
    resources:
      - actions/status
    verbs:
      - patch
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
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - action.zitadel.m.crossplane.io
    resources:
      - targets/status
      - targetpublickeys/status
      - executionrequests/status
      - executionresponses/status
      - executionevents/status
      - executionfunctions/status
    verbs:
      - patch
  - apiGroups:
      - active.zitadel.m.crossplane.io
    resources:
      - webkeys
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - active.zitadel.m.crossplane.io
    resources:
      - webkeys/status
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
      - organizations.org.zitadel.m.crossplane.io
      - orgs.org.zitadel.m.crossplane.io
      - domains.organization.zitadel.m.crossplane.io
      - domains.zitadel.zitadel.m.crossplane.io
      - metadata.organization.zitadel.m.crossplane.io
      - metadata.org.zitadel.m.crossplane.io
      - projects.project.zitadel.m.crossplane.io
      - roles.project.zitadel.m.crossplane.io
      - grants.project.zitadel.m.crossplane.io
      - grants.user.zitadel.m.crossplane.io
      - members.instance.zitadel.m.crossplane.io
      - members.org.zitadel.m.crossplane.io
      - members.project.zitadel.m.crossplane.io
      - grantmembers.project.zitadel.m.crossplane.io
      - oidcs.application.zitadel.m.crossplane.io
      - apis.application.zitadel.m.crossplane.io
      - samls.application.zitadel.m.crossplane.io
      - humanusers.user.zitadel.m.crossplane.io
      - machineusers.user.zitadel.m.crossplane.io
      - metadata.user.zitadel.m.crossplane.io
      - loginpolicies.default.zitadel.m.crossplane.io
      - policies.login.zitadel.m.crossplane.io
      - labelpolicies.default.zitadel.m.crossplane.io
      - policies.label.zitadel.m.crossplane.io
      - domainpolicies.default.zitadel.m.crossplane.io
      - policies.domain.zitadel.m.crossplane.io
      - lockoutpolicies.default.zitadel.m.crossplane.io
      - policies.lockout.zitadel.m.crossplane.io
      - notificationpolicies.default.zitadel.m.crossplane.io
      - policies.notification.zitadel.m.crossplane.io
      - passwordagepolicies.default.zitadel.m.crossplane.io
      - agepolicies.password.zitadel.m.crossplane.io
      - passwordcomplexitypolicies.default.zitadel.m.crossplane.io
      - complexitypolicies.password.zitadel.m.crossplane.io
      - privacypolicies.default.zitadel.m.crossplane.io
      - policies.privacy.zitadel.m.crossplane.io
      - oidcsettings.default.zitadel.m.crossplane.io
      - initmessagetexts.default.zitadel.m.crossplane.io
      - messagetexts.init.zitadel.m.crossplane.io
      - inviteusermessagetexts.default.zitadel.m.crossplane.io
      - domainclaimedmessagetexts.default.zitadel.m.crossplane.io
      - claimedmessagetexts.domain.zitadel.m.crossplane.io
      - passwordchangemessagetexts.default.zitadel.m.crossplane.io
      - changemessagetexts.password.zitadel.m.crossplane.io
      - passwordresetmessagetexts.default.zitadel.m.crossplane.io
      - resetmessagetexts.password.zitadel.m.crossplane.io
      - passwordlessregistrationmessagetexts.default.zitadel.m.crossplane.io
      - registrationmessagetexts.passwordless.zitadel.m.crossplane.io
      - verifyemailmessagetexts.default.zitadel.m.crossplane.io
      - emailmessagetexts.verify.zitadel.m.crossplane.io
      - verifyemailotpmessagetexts.default.zitadel.m.crossplane.io
      - emailotpmessagetexts.verify.zitadel.m.crossplane.io
      - verifyphonemessagetexts.default.zitadel.m.crossplane.io
      - phonemessagetexts.verify.zitadel.m.crossplane.io
      - verifysmsotpmessagetexts.default.zitadel.m.crossplane.io
      - smsotpmessagetexts.verify.zitadel.m.crossplane.io
      - logintexts.default.zitadel.m.crossplane.io
      - texts.login.zitadel.m.crossplane.io
      - securitysettings.default.zitadel.m.crossplane.io
      - restrictions.instance.zitadel.m.crossplane.io
      - secretgenerators.instance.zitadel.m.crossplane.io
      - features.instance.zitadel.m.crossplane.io
      - features.system.zitadel.m.crossplane.io
      - apples.idp.zitadel.m.crossplane.io
      - azureads.idp.zitadel.m.crossplane.io
      - githubs.idp.zitadel.m.crossplane.io
      - githubes.idp.zitadel.m.crossplane.io
      - gitlabs.idp.zitadel.m.crossplane.io
      - gitlabselfhosteds.idp.zitadel.m.crossplane.io
      - googles.idp.zitadel.m.crossplane.io
      - ldaps.idp.zitadel.m.crossplane.io
      - oauths.idp.zitadel.m.crossplane.io
      - oidcs.idp.zitadel.m.crossplane.io
      - samls.idp.zitadel.m.crossplane.io
      - idpapples.org.zitadel.m.crossplane.io
      - idpazureads.org.zitadel.m.crossplane.io
      - idpgithubs.org.zitadel.m.crossplane.io
      - idpgithubes.org.zitadel.m.crossplane.io
      - idpgitlabs.org.zitadel.m.crossplane.io
      - idpgitlabselfhosteds.org.zitadel.m.crossplane.io
      - idpgoogles.org.zitadel.m.crossplane.io
      - idpldaps.org.zitadel.m.crossplane.io
      - idpoauths.org.zitadel.m.crossplane.io
      - idpoidcs.org.zitadel.m.crossplane.io
      - idpsamls.org.zitadel.m.crossplane.io
      - idpjwts.org.zitadel.m.crossplane.io
      - providersmtps.email.zitadel.m.crossplane.io
      - providerhttps.email.zitadel.m.crossplane.io
      - providertwilios.sms.zitadel.m.crossplane.io
      - providerhttps.sms.zitadel.m.crossplane.io
      - customdomains.instance.zitadel.m.crossplane.io
      - actions.zitadel.zitadel.m.crossplane.io
      - actions.trigger.zitadel.m.crossplane.io
      - targets.action.zitadel.m.crossplane.io
      - targetpublickeys.action.zitadel.m.crossplane.io
      - executionrequests.action.zitadel.m.crossplane.io
      - executionresponses.action.zitadel.m.crossplane.io
      - executionevents.action.zitadel.m.crossplane.io
      - executionfunctions.action.zitadel.m.crossplane.io
      - webkeys.zitadel.zitadel.m.crossplane.io
      - webkeys.active.zitadel.m.crossplane.io
      - keys.application.zitadel.m.crossplane.io
      - keys.user.zitadel.m.crossplane.io
      - accesstokens.user.zitadel.m.crossplane.io
    verbs:
      - get
